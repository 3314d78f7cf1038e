"""Ingest a data set in any known format into the accounts, posts and edges tables."""

import logging
import tempfile
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Literal

import polars as pl
from pydantic import PositiveInt

from botsift.core.errors import BotsiftError
from botsift.core.files import create_private_directory, write_atomically, write_json
from botsift.core.tables import PLATFORM, write_table
from botsift.ingest.accounts import merge_accounts, override_labels
from botsift.ingest.collector import Collector
from botsift.ingest.edges import merge_edges
from botsift.ingest.export_profile import GENERIC_PROFILE
from botsift.ingest.headers import has_alias
from botsift.ingest.inputs import load_frames, load_labels, load_path
from botsift.ingest.mapping import Origin
from botsift.ingest.options import MappingOptions
from botsift.ingest.posts import write_posts
from botsift.ingest.summary import IngestSummary

logger = logging.getLogger(__name__)


class DataSettings(MappingOptions):
    """The `data` block of params.yaml."""

    path: Path
    labels: Path
    max_posts: PositiveInt | Literal["all"] = 200


def inspect_dataset(
    path: Path, labels: Path | None = None, options: MappingOptions | None = None
) -> IngestSummary:
    """Return the summary of ingesting `path` with `labels`, and keep no tables."""
    with create_private_directory() as directory:
        return ingest_dataset(path, directory / "tables", labels, options=options)


def ingest_dataset(
    data: Path | Mapping[str, pl.DataFrame],
    directory: Path,
    labels: Path | pl.DataFrame | None = None,
    max_posts: int | Literal["all"] = "all",
    options: MappingOptions | None = None,
) -> IngestSummary:
    """Write the three tables and summary.json to `directory`, and return the summary.

    `data` is a path or named frames. `labels` overrides its labels and splits. Only the newest
    `max_posts` posts of each account are kept.
    """
    with (
        write_atomically(directory) as output_directory,
        tempfile.TemporaryDirectory(dir=output_directory.parent) as temporary_directory,
    ):
        collector = Collector(Path(temporary_directory), options or MappingOptions())
        accounts = _load_accounts(data, labels, collector)
        edges = merge_edges(accounts, collector)
        posts_path = output_directory / "posts.parquet"
        write_posts(accounts, collector, None if max_posts == "all" else max_posts, posts_path)
        name = data.absolute().name if isinstance(data, Path) else "frames"
        posts = pl.scan_parquet(posts_path, glob=False)
        summary = _build_summary(name, accounts, posts, edges, collector)
        write_table(accounts, output_directory / "accounts.parquet")
        write_table(edges, output_directory / "edges.parquet")
        write_json(asdict(summary), output_directory / "summary.json")
    for warning in summary.warnings:
        logger.warning("Warning: %s", warning)
    return summary


def _load_accounts(
    data: Path | Mapping[str, pl.DataFrame],
    labels: Path | pl.DataFrame | None,
    collector: Collector,
) -> pl.DataFrame:
    """Return the accounts table of `data`. Its posts and edges remain in `collector`."""
    with collector.progress_bar:
        if isinstance(data, Path):
            load_path(data, collector)
        else:
            load_frames(data, collector)
    accounts = merge_accounts(collector)
    if accounts.is_empty():
        name = data if isinstance(data, Path) else "The input"
        raise BotsiftError(f"{name} holds no accounts. It needs a table of accounts or posts.")
    _check_user_columns(collector)
    if labels is None:
        return accounts
    load_labels(labels, collector)
    return override_labels(accounts, collector)


def _check_user_columns(collector: Collector) -> None:
    """A source that no table has is a typing error, and the field was inferred instead."""
    columns = [column for mapping in collector.mappings.values() for column in mapping.values()]
    sources = [column.source for column in columns if column.origin == Origin.USER]
    for field, source in collector.options.columns.items():
        if source and not has_alias(sources, [source]):
            raise BotsiftError(
                f"--column {field}={source}: no table of that field has a column {source!r}."
            )


def _build_summary(
    name: str,
    accounts: pl.DataFrame,
    posts: pl.LazyFrame,
    edges: pl.DataFrame,
    collector: Collector,
) -> IngestSummary:
    post_counts = posts.select(
        posts=pl.len(),
        reposts=(pl.col("kind") == "repost").sum(),
        replies=(pl.col("kind") == "reply").sum(),
        dated_posts=pl.col("created_at").count(),
    )
    return IngestSummary(
        name=name,
        format=" + ".join(collector.formats) or GENERIC_PROFILE,
        accounts=accounts.height,
        bots=int((accounts["label"] == 1).sum()),
        humans=int((accounts["label"] == 0).sum()),
        **post_counts.collect(engine="streaming").row(0, named=True),
        edges=edges.height,
        sources=dict(accounts["source"].drop_nulls().value_counts().sort("source").rows()),
        platforms=accounts.select(PLATFORM.unique().sort()).to_series().to_list(),
        fields={column.name: column.count() for column in accounts if column.count()},
        mapping=collector.mappings,
        unused_columns={file: names for file, names in collector.unused_columns.items() if names},
        skipped=collector.skipped,
        warnings=collector.warnings,
    )
