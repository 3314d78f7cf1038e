"""The report on a scored input: its findings, when and what was posted, groups and accounts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import polars as pl

from botsift.bundle.manifest import SAME_SOURCE, Manifest
from botsift.core.outputs import InputPaths
from botsift.core.tables import Tables
from botsift.decision.prevalence import PrevalenceEstimate
from botsift.labelling.sampling import count_collected_posts
from botsift.report.card import SYNTHETIC_WARNING
from botsift.report.findings import describe_input, format_count, format_fraction, list_findings
from botsift.report.group_details import build_group_tables
from botsift.report.groups import Groups
from botsift.report.names import get_detector_label
from botsift.report.page import CATEGORY, CATEGORY_LABELS, AccountList, write_model_report
from botsift.report.templating import encode_script_json
from botsift.report.timeline import BIN_LABELS, TimeAxis
from botsift.report.top_items import rank_top_items

SIGNAL_LABELS = {
    "burst": "a burst of posts",
    "repost": "the same reposts",
    "link": "the same links",
    "hashtags": "the same hashtags",
    "text": "near-identical texts",
    "dna": "the same order of posts",
    "created": "created in a burst",
}
HISTOGRAM_BIN_COUNT = 10
MAX_CHARTED_GROUPS = 3  # the other groups are one series


@dataclass(frozen=True)
class HistogramBin:
    """One row of the histogram of bot probabilities."""

    label: str
    account_count: int
    widths: dict[str, float]  # by category, in percent of the largest bin


def write_scoring_report(
    path: Path,
    name: str,
    manifest: Manifest,
    tables: Tables,
    predictions: pl.DataFrame,
    groups: Groups,
    prevalences: tuple[PrevalenceEstimate | None, PrevalenceEstimate | None],
    summary: Sequence[str],
    inputs: InputPaths,
) -> None:
    """Write the HTML report on `predictions` to `path`.

    Args:
        path: The output file.
        name: The name of the scored input.
        manifest: The manifest of the model that scored it.
        tables: The input's accounts and posts.
        predictions: One row per account, with the columns that AccountList needs.
        groups: The input's coordinated groups.
        prevalences: The bot prevalence among accounts and among posts; None if withheld.
        summary: The sentences that qualify the result.
        inputs: The paths that `path` must not replace.
    """
    predictions = predictions.with_columns(CATEGORY).join(
        groups.accounts.select("id", "signals"), "id", "left", maintain_order="left"
    )
    authors = predictions.select("id", "group", "category")
    accounts = tables.accounts.select(
        "id", "self_declared", post_count=count_collected_posts(tables).cast(pl.Int64)
    ).join(authors, "id")
    posts = tables.posts.join(authors.lazy(), left_on="account_id", right_on="id")
    axis = TimeAxis.from_posts(tables.posts, groups.bursts["start"])
    script_tables = build_group_tables(groups, posts, axis) if groups.accounts.height else {}
    if axis:
        charted_group = pl.col("group").clip(upper_bound=MAX_CHARTED_GROUPS + 1)
        script_tables["bins-json"] = axis.count_posts(posts, "category", charted_group)

    account_prevalence, post_prevalence = prevalences
    category_counts = Counter(dict(predictions["category"].value_counts().rows()))
    is_mostly_unsure = category_counts["unsure"] > predictions.height / 2
    # Only a labelled sample gives a post prevalence.
    needs_labels = account_prevalence is None or (post_prevalence is None and is_mostly_unsure)
    signals = groups.evidence["signal"].unique(maintain_order=True)
    write_model_report(
        path,
        "scores.html",
        manifest,
        inputs,
        title=f"Scores for {name}",
        input_summary=describe_input(predictions.height, tables.posts),
        prevalence_summary=_describe_prevalence(predictions.height, *prevalences),
        findings=list_findings(accounts, groups.bursts),
        needs_labels=needs_labels,
        axis=axis and asdict(axis),
        bin_labels=list(BIN_LABELS.items()),
        max_charted_groups=MAX_CHARTED_GROUPS,
        total_post_count=accounts["post_count"].sum(),
        rankings=rank_top_items(posts, tables.accounts),
        format_fraction=format_fraction,
        verdict_summary=_describe_verdicts(category_counts),
        accounts=AccountList.from_predictions(predictions, tables),
        group_summary=" ".join([groups.headline, *groups.caveats]),
        signal_labels={code: SIGNAL_LABELS.get(code, code) for code in signals},
        script_tables={key: encode_script_json(table) for key, table in script_tables.items()},
        # The layout already shows this warning at the top.
        summary=[line for line in summary if line != SYNTHETIC_WARNING],
        histogram=_compute_histogram(predictions),
        model_summary=_describe_model(manifest),
    )


def _describe_prevalence(
    account_count: int,
    account_prevalence: PrevalenceEstimate | None,
    post_prevalence: PrevalenceEstimate | None,
) -> str:
    """Return the estimates as a sentence, which is empty if they are withheld."""
    if account_prevalence is None:
        return ""
    sentence = (
        f"About {account_prevalence.estimate:.0%} of these {account_count:,} accounts are bots "
        f"{_format_interval(account_prevalence)}"
    )
    if post_prevalence is not None:
        sentence += (
            f", and they made about {post_prevalence.estimate:.0%} of the posts "
            f"{_format_interval(post_prevalence)}"
        )
    return f"{sentence}."


def _format_interval(prevalence: PrevalenceEstimate) -> str:
    return f"(95% interval {prevalence.low:.0%} to {prevalence.high:.0%})"


def _describe_verdicts(counts: Counter[str]) -> str:
    """Return the `counts` of the categories as sentences."""
    if counts["unsure"] == counts.total():
        return 'Every verdict is "unsure", and each row says why.'
    sentences = [
        f'The model calls {format_count(counts["bot"], "account")} "bot" (above the bot threshold) '
        f'and {counts["human"]:,} "human" (below the human threshold).'
    ]
    if counts["labelled-bot"] + counts["labelled-human"]:
        sentences.append(
            f'Apart from those, you labelled {counts["labelled-bot"]:,} "bot" and '
            f'{counts["labelled-human"]:,} "human".'
        )
    if counts["unsure"]:
        sentences.append(
            f'That leaves {counts["unsure"]:,} "unsure", so these counts do not give the share '
            "of bots."
        )
    return " ".join(sentences)


def _describe_model(manifest: Manifest) -> str:
    if SAME_SOURCE in manifest.tested:
        protocol = (
            f"It was trained and tested on {manifest.data.name}, and will do worse on other data."
        )
    else:
        protocol = "Each row is a source that was held out of training, and then scored."
    return f"The model is {get_detector_label(manifest.detector)}. {protocol}"


def _compute_histogram(predictions: pl.DataFrame) -> list[HistogramBin]:
    """Return the bins of `probability`, the highest first."""
    bin_index = (pl.col("probability") * HISTOGRAM_BIN_COUNT).floor().cast(pl.Int64)
    cells = predictions.group_by(bin_index.clip(0, HISTOGRAM_BIN_COUNT - 1), "category").len()
    category_counts = [Counter[str]() for _ in range(HISTOGRAM_BIN_COUNT)]
    for index, category, count in cells.rows():
        category_counts[index][category] = count

    max_total = max(counts.total() for counts in category_counts)
    step = 100 // HISTOGRAM_BIN_COUNT
    bins = []
    for index, counts in enumerate(category_counts):
        widths = {name: round(100 * counts[name] / max_total, 2) for name in CATEGORY_LABELS}
        label = f"{step * index} to {step * (index + 1)}%"
        bins.append(HistogramBin(label, counts.total(), widths))
    return bins[::-1]
