"""A study's table, as Markdown, CSV and LaTeX, and its figure."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

import polars as pl
from matplotlib.figure import Figure

from botsift.core.outputs import check_output, write_frame, write_output
from botsift.evaluation.significance import compute_paired_p_value, compute_welch_p_value
from botsift.evaluation.summary import HEADLINE_METRICS, MODEL
from botsift.report.markup import render_latex_table, render_markdown_table
from botsift.report.style import COLOURS, FOREGROUND_COLOUR, create_figure, use_figure_style
from botsift.report.training_summary import describe_training_data

SIGNIFICANCE_LEVEL = 0.05
TESTS_DESCRIPTION = (
    "The difference and both tests compare accuracy with the first row's. The paired test has "
    f"Nadeau and Bengio's correction, and decides what counts as noise (p ≥ {SIGNIFICANCE_LEVEL})."
)
SOURCE_DESCRIPTION = (
    "The difference compares accuracy with the first variant's on the same source. There are no "
    "significance tests, because every run tests on the same accounts."
)
# By figure format, the metadata key to omit so that equal results give identical files.
VOLATILE_METADATA = {".png": "Software", ".svg": "Date", ".pdf": "CreationDate"}
OUTPUT_SUFFIXES = (".md", ".csv", ".tex", *VOLATILE_METADATA)
QUOTED_SUFFIX = " (quoted)"  # of the columns with published figures


@dataclass(frozen=True)
class VariantResult:
    """The outputs of one variant's DVC experiment."""

    name: str
    experiment: str
    run_metrics: pl.DataFrame  # metrics/runs.csv
    record: dict[str, Any]  # metrics/record.json
    published: dict[str, str]  # quoted figures by data set
    changed_params: list[str]  # KEY=VALUE for each param that differs from its default
    source: str | None = None  # the held-out source that `run_metrics` is restricted to

    @property
    def label(self) -> str:
        return f"{self.name}, tested on {self.source}" if self.source else self.name

    def split_by_source(self) -> list[VariantResult]:
        """Return one result per held-out source, or only this one under another split scheme."""
        if self.record["split"]["scheme"] != "source":
            return [self]
        folds = self.run_metrics.filter(split="test").partition_by("fold")
        return [replace(self, run_metrics=fold, source=fold["fold"][0]) for fold in folds]

    def get_test_scores(self, metric: str = "accuracy") -> pl.Series:
        """Return each fit's `metric` on its test set, in percent."""
        return 100 * self.run_metrics.filter(split="test", member=MODEL)[metric]


@dataclass(frozen=True)
class _Comparison:
    """A variant's accuracy against the reference's. The fields are columns of the CSV file."""

    difference: float | None = None
    welch_p: float | None = None
    paired_p: float | None = None
    reading: str = "reference"


def check_study_outputs(stem: Path, inputs: Collection[Path]) -> dict[str, Path]:
    """Return the paths of a study's files by suffix, after `check_output` has accepted each."""
    paths = {suffix: stem.with_name(stem.name + suffix) for suffix in OUTPUT_SUFFIXES}
    for path in paths.values():
        check_output(path, OUTPUT_SUFFIXES, inputs)
    return paths


def write_study(
    stem: Path,
    results: Sequence[VariantResult],
    *,
    title: str,
    citation: str,
    notes: Sequence[str],
    inputs: Collection[Path],
) -> list[Path]:
    """Write a study's tables and figures, and return their paths, the Markdown file first.

    Args:
        stem: The path of each file, without its suffix.
        results: The variants' results. The first is the reference.
        title: The heading of the tables and the figure.
        citation: What the published figures in `results` are, and where they come from.
        notes: Sentences to print below the table.
        inputs: The files and directories that no output may replace.
    """
    paths = check_study_outputs(stem, inputs)
    notes = [*notes, *_describe_changed_params(results)]
    results = [row for result in results for row in result.split_by_source()]
    table = _build_table(results)
    header, rows = _format_table(table, [result.label for result in results])
    method = _describe_method(results[0])
    footer = [SOURCE_DESCRIPTION if results[0].source else TESTS_DESCRIPTION]
    if any(result.published for result in results):
        footer.append(f"Quoted, not measured here: {citation}")

    paragraphs = [f"# {title}", method, render_markdown_table(header, rows), *footer]
    if notes:
        paragraphs.append("\n".join(f"- {note}" for note in notes))
    paragraphs.append(f"![Accuracy by variant]({paths['.png'].name})")
    caption = " ".join([f"{title}.", method, *footer, *notes])
    documents = {
        ".md": "\n\n".join(paragraphs),
        ".tex": render_latex_table(header, rows, caption, stem.name),
    }
    for suffix, document in documents.items():
        with write_output(paths[suffix], [suffix], inputs) as temporary_path:
            temporary_path.write_text(document + "\n", encoding="utf-8")
    write_frame(table.with_columns(pl.col(pl.Float64).round_sig_figs(6)), paths[".csv"], inputs)
    with use_figure_style():
        figure = _plot_accuracies(results, title)
        for suffix, metadata_key in VOLATILE_METADATA.items():
            with write_output(paths[suffix], [suffix], inputs) as temporary_path:
                figure.savefig(temporary_path, metadata={metadata_key: None})
    return list(paths.values())


def _describe_method(reference: VariantResult) -> str:
    record = reference.record
    text = (
        f"On {describe_training_data(record)} ({record['data']['accounts']:,} accounts): "
        f"test scores in %, mean ± standard deviation of {len(reference.get_test_scores())} fits, "
        f"{_describe_split(record['split'])}."
    )
    if encoder := record["encoder"]:
        text += (
            f" The first row uses {encoder['model']} in {encoder['precision']} on "
            f"{encoder['posts']} posts per account; LLM rewrite: {record['rewrite']}."
        )
    return text


def _describe_split(split: Mapping[str, Any]) -> str:
    match split["scheme"]:
        case "random":
            return f"on random splits in the ratio {split['ratios']}"
        case "kfold":
            return f"from {split['folds']}-fold cross-validation"
        case "given":
            return "on the data set's own split, so the runs differ only in their seed"
        case _:
            return "with the named source held out from training"


def _describe_changed_params(results: Sequence[VariantResult]) -> list[str]:
    """Return the non-default params that all `results` share, then each variant's own."""
    shared = [
        param
        for param in results[0].changed_params
        if all(param in result.changed_params for result in results)
    ]
    notes = [f"Non-default params of every variant: {', '.join(shared) or 'none'}."]
    for result in results:
        if variant_params := [param for param in result.changed_params if param not in shared]:
            notes.append(f"Those of {result.name}: {', '.join(variant_params)}.")
    return notes


def _build_table(results: Sequence[VariantResult]) -> pl.DataFrame:
    """Return one row of numbers per result, as the CSV file holds them."""
    references: dict[str | None, VariantResult] = {}  # by held-out source
    quoted_datasets = dict.fromkeys(name for result in results for name in result.published)
    rows = []
    for result in results:
        reference = references.setdefault(result.source, result)
        row: dict[str, Any] = {
            "variant": result.name,
            "experiment": result.experiment,
            "data": describe_training_data(result.record),
            "fits": len(result.get_test_scores()),
        }
        for metric in HEADLINE_METRICS:
            scores = result.get_test_scores(metric)
            row |= {metric: scores.mean(), f"{metric}_sd": scores.std()}
        row |= asdict(_Comparison() if result is reference else _compare(result, reference))
        row |= {name + QUOTED_SUFFIX: result.published.get(name) for name in quoted_datasets}
        rows.append(row | {"source": result.source, "params": " ".join(result.changed_params)})
    return pl.DataFrame(rows, infer_schema_length=None)


def _compare(result: VariantResult, reference: VariantResult) -> _Comparison:
    scores = result.get_test_scores().to_list()
    reference_scores = reference.get_test_scores().to_list()
    difference = fmean(scores) - fmean(reference_scores)
    if result.source:
        return _Comparison(difference, reading="not tested")
    welch_p = compute_welch_p_value(scores, reference_scores)
    deciding_p, paired_p = welch_p, None
    has_same_splits = all(result.record[key] == reference.record[key] for key in ("data", "split"))
    if has_same_splits:
        test_to_train_ratio = reference.record["split"]["test_to_train"]
        paired_p = compute_paired_p_value(scores, reference_scores, test_to_train_ratio)
        deciding_p = paired_p
    if scores == reference_scores:
        reading = "same accuracy"
    elif deciding_p is None:
        reading = "too few runs to tell"
    elif deciding_p >= SIGNIFICANCE_LEVEL:
        reading = "noise"
    else:
        reading = "better" if difference > 0 else "worse"
    return _Comparison(difference, welch_p, paired_p, reading)


def _format_table(table: pl.DataFrame, labels: Sequence[str]) -> tuple[list[str], list[list[str]]]:
    """Return the header and the rows of `table` as they are printed, with one label per row."""
    quoted_columns = [name for name in table.columns if name.endswith(QUOTED_SUFFIX)]
    comparison_header = ["difference", "Welch p", "paired p", "reading"]
    header = ["variant", *HEADLINE_METRICS.values(), *comparison_header, *quoted_columns]
    rows = []
    for label, row in zip(labels, table.iter_rows(named=True), strict=True):
        scores = [_format_score(row[name], row[f"{name}_sd"]) for name in HEADLINE_METRICS]
        published = [row[name] or "" for name in quoted_columns]
        rows.append([label, *scores, *_format_comparison(row), *published])
    return header, rows


def _format_score(mean: float | None, standard_deviation: float | None) -> str:
    return " ± ".join(f"{value:.2f}" for value in (mean, standard_deviation) if value is not None)


def _format_comparison(row: Mapping[str, Any]) -> list[str]:
    if row["difference"] is None:
        return ["", "", "", row["reading"]]
    p_values = [_format_p_value(row["welch_p"]), _format_p_value(row["paired_p"])]
    return [f"{row['difference']:+z.2f}", *p_values, row["reading"]]


def _format_p_value(p_value: float | None) -> str:
    if p_value is None:
        return "n/a"
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def _plot_accuracies(results: Sequence[VariantResult], title: str) -> Figure:
    figure, axes = create_figure(
        xlabel="test accuracy, %: each fit, mean and standard deviation",
        height=1.3 + 0.35 * len(results),
        width=7,
    )
    for index, result in enumerate(results):
        scores = result.get_test_scores().to_list()
        standard_deviation = stdev(scores) if len(scores) > 1 else 0
        axes.scatter(
            scores, [index] * len(scores), s=14, color=COLOURS["human"], alpha=0.4, linewidths=0
        )
        axes.errorbar(
            fmean(scores),
            index,
            xerr=standard_deviation,
            fmt="o",
            color=FOREGROUND_COLOUR,
            capsize=3,
        )
    for result in results:
        if result.name == results[0].name:
            axes.axvline(fmean(result.get_test_scores()), color=COLOURS["unsure"], linestyle=":")
    axes.set_yticks(range(len(results)), [result.label for result in results])
    axes.set_ylim(len(results) - 0.5, -0.5)
    figure.suptitle(f"{title}\non {describe_training_data(results[0].record)}")
    return figure
