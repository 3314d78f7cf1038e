"""The public result of scoring: the accounts' table, the prevalence estimates and a summary."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from botsift.api.dataset import Dataset, File
from botsift.api.groups import groups as find_groups
from botsift.core.outputs import write_frame
from botsift.decision.prevalence import PrevalenceEstimate
from botsift.labelling.labels import LABEL_NAME
from botsift.labelling.sampling import count_collected_posts
from botsift.labelling.votes import Agreement
from botsift.pipeline.scoring import ScoringResult, compute_reason_codes
from botsift.report.groups import Groups
from botsift.report.reasons import describe_abstentions, describe_reasons, join_reasons
from botsift.report.score_summary import summarize_scores


@dataclass(frozen=True)
class Scores:
    accounts: pl.DataFrame  # one row per account: in a frame's order, or else sorted by id
    bot_share: PrevalenceEstimate | None  # of the accounts; None if it is withheld
    post_share: PrevalenceEstimate | None  # of the collected posts; requires labels on a sample
    summary: list[str]
    cross_validated: dict[str, Any] | None  # the metrics after adapting to labels
    groups: Groups = field(repr=False)
    result: ScoringResult = field(repr=False)
    dataset: Dataset = field(repr=False)
    explained: pl.DataFrame = field(repr=False)  # the report's rows, with the reasons as structs
    input_paths: Sequence[Path] = field(repr=False)  # the data, the labels and the model

    @property
    def agreement(self) -> Agreement | None:
        """The agreement between the coders of the labels, or None without several coders."""
        user_labels = self.result.user_labels
        return user_labels.agreement if user_labels else None

    def write(self, path: File) -> None:
        """Write `accounts` to the .csv, .parquet or .jsonl file `path`, unless it is an input."""
        write_frame(self.accounts, Path(path), self.input_paths)

    def write_report(self, path: File) -> None:
        """Write the report to the .html file `path`, unless it is an input."""
        from botsift.report.scoring_page import write_scoring_report  # it imports Jinja

        write_scoring_report(
            Path(path),
            self.dataset.summary.name,
            self.result.bundle.manifest,
            self.dataset.tables,
            self.explained,
            self.groups,
            (self.bot_share, self.post_share),
            self.summary,
            self.input_paths,
        )

    def as_json(self) -> dict[str, Any]:
        """Return the object that `botsift score --json` prints."""
        return {
            "accounts": self.accounts.height,
            "verdicts": self.result.decisions.count_verdicts(),
            "bot_share": asdict(self.bot_share) if self.bot_share else None,
            "post_share": asdict(self.post_share) if self.post_share else None,
            "groups": self.groups.accounts["group"].n_unique(),
            "cross_validated": self.cross_validated,
            "agreement": asdict(self.agreement) if self.agreement else None,
            "summary": self.summary,
        }


def build_scores(result: ScoringResult, dataset: Dataset, input_paths: Sequence[Path]) -> Scores:
    """Return the `result` on `dataset` with its reasons, its groups and its summary."""
    reasons = describe_reasons(compute_reason_codes(result), result.features)
    groups = replace(find_groups(dataset), input_paths=input_paths)
    decisions = result.decisions.to_frame()
    explained = (
        decisions.drop("abstention_reason")
        .with_columns(
            id=dataset.accounts["id"],
            why_unsure=describe_abstentions(decisions),
            evidence=result.model_result.stratum_names,
            reasons=reasons,
            label=result.labels,
            is_user_labelled=result.is_user_labelled,
        )
        .with_columns(label=LABEL_NAME)
        .join(groups.accounts.select("id", "group"), on="id", how="left", maintain_order="left")
    )
    accounts = explained.select(
        id="id",
        screen_name=dataset.accounts["screen_name"],
        name=dataset.accounts["name"],
        bot_probability="probability",
        verdict="verdict",
        evidence="evidence",
        posts=result.used_post_counts,
        edges=result.used_edge_counts,
        unfamiliar=result.model_result.is_outlier,
        reasons=join_reasons(pl.col("reasons")),
        label="label",
        posts_collected=count_collected_posts(dataset.tables).cast(pl.Int64),
        self_declared=dataset.accounts["self_declared"],
        group="group",
        why_unsure="why_unsure",
    )
    return Scores(
        accounts=dataset.sort_as_input(accounts),
        bot_share=result.prevalence if isinstance(result.prevalence, PrevalenceEstimate) else None,
        post_share=result.adaptation.post_prevalence if result.adaptation else None,
        summary=summarize_scores(result),
        cross_validated=result.cross_validated,
        groups=groups,
        result=result,
        dataset=dataset,
        explained=explained,
        input_paths=input_paths,
    )
