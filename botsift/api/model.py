"""A model that is loaded once and scores many inputs, without DVC or params.yaml."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from botsift.api.dataset import Data, Dataset, File, read, to_path_or_frame
from botsift.api.scores import Scores, build_scores
from botsift.bundle.store import BUILT_IN, Bundle
from botsift.core.choices import Device
from botsift.core.errors import BotsiftError
from botsift.core.outputs import HTML_SUFFIXES, check_output
from botsift.core.settings import validate_settings
from botsift.core.tables import Tables
from botsift.labelling.labels_file import LabelsSource, expand_label_paths, read_labels
from botsift.pipeline.scoring import ScoringOptions, merge_labels, score_tables
from botsift.pipeline.scoring_features import load_embedder
from botsift.text.encoder.embedder import Embedder

logger = logging.getLogger(__name__)


class Model:
    """A bundle on a device. `directory` is where it was loaded from; no output may replace that."""

    def __init__(
        self, bundle: Bundle, device: Device = "auto", directory: Path | None = None
    ) -> None:
        self.bundle = bundle
        self.device = device
        self.directory = directory

    def score(
        self,
        data: Data,
        *,
        posts: Any = None,
        edges: Any = None,
        labels: Any = None,
        columns: Mapping[str, str] | None = None,
        platform: str | None = None,
        profile: File | None = None,
        report: File | None = None,
        **options: Any,
    ) -> Scores:
        """Return the scores, verdicts and reasons for the accounts of `data`.

        Args:
            labels: A file, a frame or a list of them, to which the model is adapted.
            report: An HTML file to write.
            columns, platform, profile: How to read `data`, as in `read`.
            options: The fields of ScoringOptions.
        """
        settings = validate_settings(ScoringOptions, options, "")
        label_sources = None if labels is None else _list_label_sources(labels)
        input_paths = _list_input_paths(data, *label_sources or (), self.directory)
        if report:
            check_output(Path(report), HTML_SUFFIXES, input_paths)
        dataset = read(
            data, posts=posts, edges=edges, columns=columns, platform=platform, profile=profile
        )
        user_labels = None if label_sources is None else read_labels(label_sources, dataset.tables)
        result = score_tables(
            self.bundle, dataset.tables, settings, self._embedder, self.device, user_labels
        )
        scores = build_scores(result, dataset, [*input_paths, *dataset.input_paths])
        if report:
            scores.write_report(report)
        return scores

    def evaluate(
        self,
        data: Data,
        *,
        posts: Any = None,
        edges: Any = None,
        labels: Any = None,
        columns: Mapping[str, str] | None = None,
        platform: str | None = None,
        profile: File | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """Return the metrics of the scores, verdicts and prevalence on the labels of `data`.

        Args:
            labels: A file, a frame or a list of them, which override the labels of `data`. The
                model is not adapted to them.
            columns, platform, profile: How to read `data`, as in `read`.
            options: The fields of ScoringOptions.
        """
        from botsift.api.evaluation import compute_evaluation  # it imports scikit-learn

        settings = validate_settings(ScoringOptions, options, "")
        dataset = read(
            data, posts=posts, edges=edges, columns=columns, platform=platform, profile=profile
        )
        tables = dataset.tables if labels is None else _override_labels(dataset, labels)
        if not tables.accounts["label"].count():
            raise BotsiftError(
                f"{dataset.summary.name} has no labels to evaluate on. Add --labels."
            )
        result = score_tables(self.bundle, tables, settings, self._embedder, self.device)
        return compute_evaluation(result, dataset)

    def save(self, folder: File) -> None:
        """Write the bundle to the directory `folder`, replacing only an earlier bundle's files."""
        self.bundle.save(Path(folder))

    @cached_property
    def _embedder(self) -> Embedder | None:
        manifest = self.bundle.manifest
        return load_embedder(manifest.recipe, manifest.known, self.device)

    def __repr__(self) -> str:
        manifest = self.bundle.manifest
        return f"<Model {manifest.detector}, trained on {manifest.data.name}>"


def load(model: File | Model | None = None, device: Device = "auto") -> Model:
    """Return the model in the directory `model`, or by default the built-in one."""
    if isinstance(model, Model):
        return model
    directory = BUILT_IN if model is None else Path(model)
    return Model(Bundle.load(directory, device), device, directory.absolute())


def score(
    data: Data, model: File | Model | None = None, *, device: Device = "auto", **options: Any
) -> Scores:
    """Return `load(model, device).score(data, **options)`."""
    return load(model, device).score(data, **options)


def evaluate(
    data: Data, model: File | Model | None = None, *, device: Device = "auto", **options: Any
) -> dict[str, Any]:
    """Return `load(model, device).evaluate(data, **options)`."""
    return load(model, device).evaluate(data, **options)


def _list_input_paths(*sources: Any) -> list[Path]:
    """Return the absolute paths that `sources` are read from. A frame or None has none."""
    paths = []
    for source in sources:
        if isinstance(source, Dataset):
            paths.extend(source.input_paths)
        elif isinstance(source, str | Path):
            paths.append(Path(source).absolute())
    return paths


def _list_label_sources(labels: Any) -> list[LabelsSource]:
    """Return the files and frames in `labels`, with each `*` pattern expanded."""
    sources: list[LabelsSource] = []
    for source in map(to_path_or_frame, labels if isinstance(labels, list | tuple) else [labels]):
        sources.extend(expand_label_paths([source]) if isinstance(source, Path) else [source])
    return sources


def _override_labels(dataset: Dataset, labels: Any) -> Tables:
    """Return the tables of `dataset` with `labels`, which are read as `score` reads them.

    `score` refuses some tables that are valid training labels, such as a benchmark's full list for
    a small part of its accounts. Those are matched by id, as `read` does.
    """
    sources = _list_label_sources(labels)
    try:
        user_labels = read_labels(sources, dataset.tables)
    except BotsiftError as error:
        if len(sources) != 1:
            raise
        try:
            accounts = read(dataset, labels=sources[0]).accounts
        except BotsiftError:
            raise error from None
        logger.warning("Warning: the labels are matched by id only, because %s", error)
    else:
        if conflict_count := len(user_labels.conflict_rows):
            logger.warning(
                "Warning: %s accounts with conflicting labels are left out.", conflict_count
            )
        merged_labels = merge_labels(dataset.accounts["label"], user_labels)
        accounts = dataset.accounts.with_columns(label=merged_labels)
    return replace(dataset.tables, accounts=accounts)
