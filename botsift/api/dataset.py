"""An input that is read once, for any number of calls."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from botsift.core.errors import BotsiftError
from botsift.core.files import create_owned_directory
from botsift.core.settings import validate_settings
from botsift.core.tables import Tables
from botsift.ingest.dataset import ingest_dataset
from botsift.ingest.identity import resolve_account_ids
from botsift.ingest.options import MappingOptions
from botsift.io.raw_table import cast_to_text
from botsift.pipeline.ingest import log_summary

Data = Any  # a path in any known format, a Polars or pandas frame of accounts, or a Dataset
File = str | Path


class Dataset:
    """The accounts, posts and edges. The posts stay in a private directory while it exists.

    Attributes:
        summary: What was read and what was skipped.
        input_paths: The files and directories that it was read from, which no output may replace.
    """

    def __init__(
        self,
        source: Path | dict[str, pl.DataFrame],
        labels: Path | pl.DataFrame | None,
        options: MappingOptions,
    ) -> None:
        directory = create_owned_directory(self) / "tables"
        self.summary = ingest_dataset(source, directory, labels, options=options)
        self.tables = Tables.load(directory)
        self.input_paths = [path.absolute() for path in (source, labels) if isinstance(path, Path)]
        if options.profile and Path(options.profile).is_file():
            self.input_paths.append(Path(options.profile).absolute())
        self._labels = labels.absolute() if isinstance(labels, Path) else labels
        self._options = options
        self._source = source.absolute() if isinstance(source, Path) else source
        log_summary(self.summary)

    @property
    def accounts(self) -> pl.DataFrame:
        return self.tables.accounts

    @property
    def posts(self) -> pl.DataFrame:
        return self.tables.posts.collect()

    @property
    def edges(self) -> pl.DataFrame:
        return self.tables.edges

    def sort_as_input(self, table: pl.DataFrame) -> pl.DataFrame:
        """Return `table`, one row per account `id`, in the row order of the accounts frame.

        Accounts that the frame lacks come last. If the data is a path, the order is unchanged.
        """
        if isinstance(self._source, Path):
            return table
        frame = self._source["accounts"]
        mapping = next(iter(self.summary.mapping.values()), {})
        id_fields = ("account.id", "account_id", "account.screen_name")
        id_column = next((mapping[name].source for name in id_fields if name in mapping), None)
        if id_column is None or id_column not in frame:
            return table
        text = cast_to_text(frame[id_column]).str.strip_chars().str.replace(r"^(\d+)\.0$", "$1")
        references = text.to_frame("id")
        ids = references.select(id=resolve_account_ids(references, "id", self.accounts))
        ranks = ids.unique(maintain_order=True).with_row_index("rank")
        ranked = table.join(ranks, on="id", how="left", maintain_order="left")
        return ranked.sort("rank", nulls_last=True, maintain_order=True).drop("rank")

    def __repr__(self) -> str:
        return f"<Dataset {self.summary.name}: {self.summary.describe_counts()}>"


def read(
    data: Data,
    *,
    posts: Any = None,
    edges: Any = None,
    labels: Any = None,
    columns: Mapping[str, str] | None = None,
    platform: str | None = None,
    profile: File | None = None,
) -> Dataset:
    """Return `data` as a Dataset.

    Args:
        data: A path in any known format, a Polars or pandas frame of accounts, or a Dataset.
        posts, edges: Frames that go with a frame of accounts.
        labels: A file or frame of ids with labels or splits, which override the data's.
        columns: The header or dotted path of each field, as in {"text": "Message", "account.bio":
            "About"}. An empty one leaves the field unmapped.
        platform: The platform of all accounts.
        profile: An export profile: a TOML file, or the name of a built-in one.

    With any of the last four, the source of a Dataset is read again.
    """
    if isinstance(data, str | Path | Dataset) and (posts is not None or edges is not None):
        raise BotsiftError("posts and edges go with a frame of accounts, not with a path.")
    labels_source = None if labels is None else to_path_or_frame(labels)
    choices = {"columns": columns, "platform": platform, "profile": profile}
    choices = {name: value for name, value in choices.items() if value is not None}
    if isinstance(data, Dataset):
        if labels_source is None and not choices:
            return data
        choices = data._options.model_dump() | choices
        labels_source = data._labels if labels_source is None else labels_source
    options = validate_settings(MappingOptions, choices, "")
    if isinstance(data, Dataset):
        return Dataset(data._source, labels_source, options)
    if isinstance(data, str | Path):
        return Dataset(Path(data), labels_source, options)
    frames = {"accounts": data, "posts": posts, "edges": edges}
    source = {name: to_polars(frame) for name, frame in frames.items() if frame is not None}
    return Dataset(source, labels_source, options)


def to_path_or_frame(source: Any) -> Path | pl.DataFrame:
    """Return the file name `source` as a Path, or the frame `source` as a Polars frame."""
    return Path(source) if isinstance(source, str | Path) else to_polars(source)


def to_polars(frame: Any) -> pl.DataFrame:
    """Return the Polars or pandas `frame` as a Polars frame. A named index becomes a column."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not hasattr(frame, "reset_index"):
        raise BotsiftError(f"Expected a path or a data frame, not {type(frame).__name__}.")
    drops_index = frame.index.name is None or frame.index.name in frame.columns
    # A pandas column may mix types, so all are converted to text.
    return pl.DataFrame(frame.reset_index(drop=drops_index).astype("string"))
