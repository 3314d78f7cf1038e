"""Coordinated groups as users see them: tables, evidence in sentences, and output files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import polars as pl

from botsift.coordination.activity import Activity
from botsift.coordination.detection import DetectionResult
from botsift.coordination.pairs import list_pairs
from botsift.coordination.supporting_posts import POST_COLUMNS
from botsift.coordination.timestamps import DAY_MS, SECOND_MS
from botsift.core.outputs import TABLE_SUFFIXES, check_output, write_frame
from botsift.report.excerpts import truncate_text
from botsift.report.graphml import GRAPHML_SUFFIX, write_graphml
from botsift.report.group_evidence import describe_evidence

PAIRS_SUFFIXES = (*TABLE_SUFFIXES, GRAPHML_SUFFIX)
MAX_SUMMARY_GROUPS = 5
AUTOMATION_CAVEAT = (
    "Acting together is not the same as being automated: campaigners, fans and the users of one "
    "app do it too."
)
ITEM_TEXT = pl.coalesce("content", "post " + pl.col("repost_of")).alias("item")
BURST_COLUMNS = (
    "start",
    "end",
    "account_count",
    "post_count",
    "app",
    "app_fraction",
    "median_followers",
)
EVIDENCE_SCHEMA = pl.Schema(
    {
        "group": pl.Int32(),
        "signal": pl.String(),
        "sentence": pl.String(),
        "examples": pl.List(pl.String()),
    }
)


@dataclass(frozen=True)
class Groups:
    """Disjoint groups of accounts that act together, numbered from 1 with the largest first.

    Attributes:
        accounts: The members' `id`, `group`, `screen_name` and own `signals`, by group and id.
        evidence: `group`, `signal`, `sentence` and `examples`, for each signal of each group.
        posts: One row per post behind a claim: `group`, `signal`, `item` and POST_COLUMNS.
        bursts: One row per burst: `group`, `item_type`, `item` and BURST_COLUMNS.
        window: The window of `pairs`, in seconds.
        activity: The share events that `pairs` reads.
        input_paths: The paths that no output may replace or be written into.
    """

    accounts: pl.DataFrame
    evidence: pl.DataFrame
    posts: pl.DataFrame = field(repr=False)
    bursts: pl.DataFrame
    window: float
    activity: Activity = field(repr=False)
    input_paths: Sequence[Path] = field(repr=False)

    @classmethod
    def from_detection(cls, result: DetectionResult, input_paths: Sequence[Path]) -> Self:
        """Return the groups of `result`, which was computed from `input_paths`."""
        rows = [
            (record.group, record.signal, *describe_evidence(record)) for record in result.evidence
        ]
        evidence = pl.DataFrame(rows, EVIDENCE_SCHEMA, orient="row").with_columns(
            pl.col("examples").list.eval(truncate_text(pl.element()))
        )
        return cls(
            accounts=result.members,
            evidence=evidence,
            posts=result.posts.select("group", "signal", ITEM_TEXT, *POST_COLUMNS),
            bursts=result.bursts.select("group", "item_type", ITEM_TEXT, *BURST_COLUMNS),
            window=result.window_seconds,
            activity=result.activity,
            input_paths=input_paths,
        )

    @property
    def headline(self) -> str:
        """One sentence with the number of groups and of their members."""
        group_count = self.accounts["group"].n_unique()
        account_count = self.activity.account_names.height
        if not group_count:
            return f"No group among {account_count:,} accounts is statistically significant."
        noun = "group" if group_count == 1 else "groups"
        return (
            f"{self.accounts.height:,} of {account_count:,} accounts are in {group_count:,} "
            f"statistically significant {noun}."
        )

    @property
    def caveats(self) -> list[str]:
        """The sentences that qualify the result for this input."""
        caveats = []
        if self.accounts.height:
            caveats.append(AUTOMATION_CAVEAT)
        if not self.activity.post_counts.any():
            caveats.append("The input has no posts, so only profiles were compared.")
        if undated_count := self.activity.post_times.null_count():
            caveats.append(
                f"{undated_count:,} posts have no time, so only their text and order were compared."
            )
        if unit_ms := self.activity.coarse_unit_ms:
            coarse_count = (self.activity.post_times % unit_ms == 0).sum()
            precision = "no time of day" if unit_ms == DAY_MS else "times to the hour only"
            caveats.append(
                f"{coarse_count:,} posts have {precision}, so their timing counts only with a "
                f"window of {unit_ms // SECOND_MS:,} s or more."
            )
        return caveats

    @property
    def summary(self) -> list[str]:
        """The headline, the evidence of the largest groups, and the caveats, as lines."""
        largest = self.evidence.filter(pl.col("group") <= MAX_SUMMARY_GROUPS)
        evidence_lines = largest.select(pl.format("  Group {}: {}", "group", "sentence"))
        return [self.headline, *evidence_lines.to_series(), *self.caveats]

    def to_table(self) -> pl.DataFrame:
        """Return `accounts` with the group's `size`, and each member's `evidence` and `examples`.

        A member has the sentences of its own `signals` only.
        """
        evidence = (
            self.accounts.select("group", "signals")
            .unique()
            .join(self.evidence, on="group", maintain_order="right")
            .filter(pl.col("signals").str.split(" ").list.contains(pl.col("signal")))
            .group_by("group", "signals")
            .agg(
                evidence=pl.col("sentence").str.join(" "),
                examples=pl.col("examples").list.join(" | ").str.join(" | "),
            )
        )
        members = self.accounts.select(
            "id", "group", "screen_name", pl.len().over("group").alias("size"), "signals"
        )
        return members.join(evidence, on=["group", "signals"], maintain_order="left")

    def pairs(self) -> pl.DataFrame:
        """Return `a`, `b`, `signal` and `shared` for each co-occurring pair, significant or not."""
        return list_pairs(self.activity, self.window)

    def write(self, path: str | Path) -> None:
        """Write `to_table()` to `path`, in the table format that its suffix names."""
        write_frame(self.to_table(), Path(path), self.input_paths)

    def write_posts(self, path: str | Path) -> None:
        """Write `posts` to `path`, in the table format that its suffix names."""
        write_frame(self.posts, Path(path), self.input_paths)

    def write_pairs(self, path: str | Path) -> int:
        """Write `pairs()` to `path` as a table or as GraphML, and return the number of pairs."""
        path = Path(path)
        check_output(path, PAIRS_SUFFIXES, self.input_paths)
        pairs = self.pairs()
        if path.suffix.lower() == GRAPHML_SUFFIX:
            write_graphml(pairs, self.activity.account_names, self.accounts, path, self.input_paths)
        else:
            write_frame(pairs, path, self.input_paths)
        return pairs.height
