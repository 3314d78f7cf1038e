"""A user's labels, and the sample on which they were made."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from botsift.labelling.votes import VOTES_SCHEMA, Agreement, measure_agreement, resolve_votes

LABEL_NAME = pl.col("label").replace_strict({0: "human", 1: "bot"}, return_dtype=pl.String)


@dataclass(frozen=True)
class Labels:
    """The contents of one or more labels files, matched to a collection.

    Attributes:
        answers: For each answered account, its `row` in the collection and its `label`: 1 for bot,
            0 for human, null for "cannot tell" or a conflict between coders.
        drawn: The DRAW_FIELDS of the sample from rank 1 on, answered or not. It is empty if no
            `draw` cell applies to this collection.
        unmatched_count: The number of labels whose account is not in the collection.
        post_counts: The number of collected posts of each account in the collection.
        votes: Each coder's labels, from which `answers` are resolved.
    """

    answers: pl.DataFrame
    drawn: pl.DataFrame
    unmatched_count: int
    post_counts: pl.Series
    votes: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=VOTES_SCHEMA))

    @property
    def conflict_rows(self) -> pl.Series:
        """The rows of the accounts that are labelled both bot and human, and not yet settled."""
        return resolve_votes(self.votes).filter("is_conflict")["row"]

    @property
    def agreement(self) -> Agreement | None:
        """The agreement between the coders, or None with one coder."""
        return measure_agreement(self.votes)

    def select_completed_sample(self) -> pl.DataFrame:
        """Return the completed prefix of `drawn`, with `label`, `skipped`, `inclusion_probability`.

        An unanswered account in the prefix may be missing not at random, so it counts as "cannot
        tell" and widens the prevalence interval. The prefix is the one with the narrowest interval.
        """
        answers = self.answers.with_columns(skipped=False)
        rows = self.drawn.join(answers, "row", "left", maintain_order="left")
        rows = rows.with_columns(pl.col("skipped").fill_null(True))
        is_skipped = rows["skipped"].to_numpy()
        if is_skipped.all():
            return rows.clear().with_columns(inclusion_probability=1.0)
        sizes = np.arange(1, rows.height + 1)
        # 2 / √n is the largest width of a 95% interval for a proportion.
        interval_widths = is_skipped.cumsum() / sizes + 2 / np.sqrt(sizes)
        prefix_size = int(np.where(is_skipped, np.inf, interval_widths).argmin()) + 1
        probability = (pl.col("weight") * pl.col("threshold").last()).clip(upper_bound=1)
        return rows.head(prefix_size).with_columns(inclusion_probability=probability)


def compute_answers(votes: pl.DataFrame) -> pl.DataFrame:
    """Return the `answers` of Labels that follow from `votes`."""
    resolved = resolve_votes(votes).filter(pl.col("label").is_not_null() | pl.col("is_conflict"))
    label = pl.col("label").replace_strict({"human": 0, "bot": 1}, default=None)
    return resolved.select("row", label.cast(pl.Int8))
