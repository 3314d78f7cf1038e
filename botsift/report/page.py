"""What the scoring and training reports share: the layout, and the list of accounts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import polars as pl

from botsift.bundle.manifest import Manifest
from botsift.core.outputs import InputPaths
from botsift.core.tables import Tables
from botsift.report import account_details, card
from botsift.report.reasons import join_reasons
from botsift.report.templating import encode_script_json, write_html

MAX_LISTED_ACCOUNTS = 250_000  # keeps the page small enough for a browser to open
MAX_LOG_ODDS = 700  # the exponential of a larger value overflows
PRIORITY = "first those in groups and then the highest scores"
THRESHOLD_KEYS = ("evidence", "human_threshold", "bot_threshold")

# A category is a verdict, with the user's labels apart from the verdicts that passed a threshold.
CATEGORY = (
    pl.when("is_user_labelled").then(pl.format("labelled-{}", "verdict")).otherwise("verdict")
).alias("category")
CATEGORY_LABELS = {
    "bot": "bot",
    "labelled-bot": "bot (your label)",
    "unsure": "unsure",
    "labelled-human": "human (your label)",
    "human": "human",
}


@dataclass(frozen=True)
class AccountList:
    """The input of the `account_list` macro in templates/parts.html."""

    json: str
    posts_json: str
    thresholds_json: str  # the rows that an account's `threshold_index` refers to
    category_labels: dict[str, str]  # the three verdicts, and any categories of the user's labels
    optional_columns: list[str]  # those of `label` and `group` that have a value
    truncation_notice: str  # empty if nothing was omitted

    @classmethod
    def from_predictions(cls, predictions: pl.DataFrame, tables: Tables) -> Self:
        """Return the list of `predictions`, with profiles and posts from `tables`.

        `predictions` has `id`, `log_odds`, `probability`, `human_threshold`, `bot_threshold`,
        `verdict`, `why_unsure`, `evidence`, `reasons` (structs of `words` and `effect`), `label`
        (as text), `is_user_labelled` and `group`. It may have `signals`, those of each member of
        a group.
        """
        predictions = predictions.with_columns(CATEGORY)
        thresholds = _list_thresholds(predictions)
        rows = _select_listed_rows(predictions, thresholds)
        rows = account_details.add_account_details(rows, tables)
        rows = rows.with_columns(account_details.allocate_post_quotas(rows["post_count"]))
        dna_sequences = account_details.collect_dna_sequences(rows, tables.posts)
        categories = {*predictions["category"].unique(), "bot", "unsure", "human"}
        return cls(
            json=encode_script_json(
                rows.drop("quota").join(dna_sequences, on="id", how="left").sort("rank")
            ),
            posts_json=encode_script_json(account_details.collect_newest_posts(rows, tables.posts)),
            thresholds_json=encode_script_json(thresholds),
            category_labels={
                name: label for name, label in CATEGORY_LABELS.items() if name in categories
            },
            optional_columns=[name for name in ("label", "group") if rows[name].count()],
            truncation_notice=_describe_truncation(predictions.height, rows),
        )


def write_model_report(
    path: Path, template: str, manifest: Manifest, inputs: InputPaths = (), **content: Any
) -> None:
    """Write a report on the model of `manifest` to `path`.

    Args:
        path: The output file.
        template: The name of a template that extends page.html.
        manifest: The source of the test metrics (`tested`) and the synthetic-data warning.
        inputs: The paths that `path` must not replace.
        **content: The template's other variables, including `title` and `accounts`.
    """
    headings = ["tested on", *card.METRIC_LABELS.values()]
    rows = [[name, *card.format_metrics_row(metrics)] for name, metrics in manifest.tested.items()]
    write_html(
        path,
        template,
        inputs,
        synthetic_warning=card.SYNTHETIC_WARNING if manifest.data.synthetic else None,
        tested=(headings, rows),
        **content,
    )


def _list_thresholds(predictions: pl.DataFrame) -> pl.DataFrame:
    """Return the distinct THRESHOLD_KEYS, with their `account_count`, the most frequent first.

    The thresholds are in log-odds. JSON encodes an infinite one, which no score passes, as null.
    """
    return (
        predictions.group_by(THRESHOLD_KEYS, maintain_order=True)
        .len("account_count")
        .sort("account_count", descending=True, maintain_order=True)
        .with_row_index("threshold_index")
    )


def _select_listed_rows(predictions: pl.DataFrame, thresholds: pl.DataFrame) -> pl.DataFrame:
    """Return at most MAX_LISTED_ACCOUNTS rows: group members first, and then by `rank` of score.

    `probability` is not rounded, because the page rounds it for display.
    """
    rows = (
        predictions.join(thresholds, THRESHOLD_KEYS, nulls_equal=True, maintain_order="left")
        .sort("log_odds", descending=True, maintain_order=True)
        .select(
            *("id", "probability", "category", "why_unsure", "threshold_index", "reasons"),
            *("label", "group", pl.col("^signals$")),
        )
        .with_row_index("rank")
        .sort(pl.col("group").is_null(), "rank")
        .head(MAX_LISTED_ACCOUNTS)
    )
    return rows.drop("reasons").join(_format_reasons(rows), "rank", "left", maintain_order="left")


def _format_reasons(rows: pl.DataFrame) -> pl.DataFrame:
    """Return by `rank` the lists `reasons`, worded as in the scores file, and `odds_ratios`.

    An odds ratio is at least 1 in magnitude, and negative if the reason points to "human", so
    rounding cannot change its direction.
    """
    effect = pl.col("reasons").struct.field("effect")
    odds_ratio = effect.abs().clip(upper_bound=MAX_LOG_ODDS).exp().round(1)
    return (
        rows.select("rank", "reasons")
        .explode("reasons", empty_as_null=False)
        .select(
            "rank",
            reasons=join_reasons(pl.concat_list("reasons")),
            odds_ratios=pl.when(effect > 0).then(odds_ratio).otherwise(-odds_ratio),
        )
        .group_by("rank")
        .agg("reasons", "odds_ratios")
    )


def _describe_truncation(account_count: int, rows: pl.DataFrame) -> str:
    sentences = []
    if account_count > rows.height:
        sentences.append(f"This page lists {rows.height:,} accounts, {PRIORITY}.")
    quotas, post_counts = rows["quota"], rows["post_count"]
    if (quotas < post_counts).any():
        covered_count = (quotas > 0).sum()
        is_complete = covered_count == (post_counts > 0).sum()
        scope = "each account" if is_complete else f"{covered_count:,} accounts, {PRIORITY}"
        sentences.append(
            f"Search covers {quotas.sum():,} of {post_counts.sum():,} posts: up to the newest "
            f"{quotas.to_numpy().max():,} of {scope}."
        )
    return " ".join(sentences)
