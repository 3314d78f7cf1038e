"""Combine the labels of several coders, and measure their agreement.

A vote is one coder's label for one account. Independent votes are in round 0. A label that was
entered over earlier votes, to settle or correct them, is in the next round, and the last round
decides.
"""

import json
from dataclasses import dataclass

import polars as pl

VOTE_FIELDS = {
    "coder": pl.String,
    "label": pl.String,  # "bot", "human", "unsure", or null if the coder removed it
    "labelled_at": pl.String,  # ISO 8601, or null
    "round": pl.Int64,
}
VOTES_SCHEMA = {"row": pl.Int64, **VOTE_FIELDS}
LABEL_NAMES = ("bot", "human", "unsure")
MAX_ROUND = 10**6


@dataclass(frozen=True)
class Agreement:
    """The agreement between coders. The field names are the keys in `botsift score --json`."""

    double_coded: int  # accounts with independent votes of two coders or more
    conflicts: int  # accounts labelled both bot and human, and not yet settled
    settled: int  # accounts whose conflict a later round resolved
    kappa: float | None  # Cohen's, before settling; None if it is undefined


def resolve_votes(votes: pl.DataFrame) -> pl.DataFrame:
    """Return `row`, `label` and `is_conflict` of each account in `votes`, by its last round.

    "bot" or "human" overrides "unsure". The label is null for a conflict, and if it was removed.
    """
    has_bot, has_human, has_unsure = (pl.col("label").eq(name).any() for name in LABEL_NAMES)
    label = (
        pl.when(has_bot & has_human)
        .then(None)
        .when(has_bot)
        .then(pl.lit("bot"))
        .when(has_human)
        .then(pl.lit("human"))
        .when(has_unsure)
        .then(pl.lit("unsure"))
    )
    last_round = votes.filter(pl.col("round") == pl.col("round").max().over("row"))
    return last_round.group_by("row").agg(label=label, is_conflict=has_bot & has_human).sort("row")


def measure_agreement(votes: pl.DataFrame) -> Agreement | None:
    """Return the agreement in `votes`, or None if they are all one coder's."""
    if votes.drop_nulls("label")["coder"].n_unique() < 2:
        return None
    independent = votes.filter(round=0).drop_nulls("label")
    pairs = independent.join(independent, "row").filter(pl.col("coder") < pl.col("coder_right"))
    open_rows = resolve_votes(votes).filter("is_conflict")
    initial_rows = resolve_votes(independent).filter("is_conflict")
    return Agreement(
        double_coded=pairs["row"].n_unique(),
        conflicts=open_rows.height,
        settled=initial_rows.join(open_rows, "row", "anti").height,
        kappa=_compute_kappa(pairs),
    )


def _compute_kappa(pairs: pl.DataFrame) -> float | None:
    """Return Cohen's kappa, with observed and expected agreement summed over pairs of coders."""
    left, right = pl.col("label"), pl.col("label_right")
    products = [left.eq(name).mean() * right.eq(name).sum() for name in LABEL_NAMES]
    counts = pairs.group_by("coder", "coder_right").agg(
        observed=left.eq(right).sum(), expected=pl.sum_horizontal(products)
    )
    observed, expected = float(counts["observed"].sum()), float(counts["expected"].sum())
    return (observed - expected) / (pairs.height - expected) if expected < pairs.height else None


def encode_votes(votes: pl.DataFrame) -> pl.DataFrame:
    """Return each account's `row`, and its `votes` as the JSON cell `earlier_labels`."""
    cells: dict[int, list[list[object]]] = {}
    for row, *vote in votes.sort("row", "round", "coder").select(*VOTES_SCHEMA).iter_rows():
        cells.setdefault(row, []).append(vote)
    rows = [(row, json.dumps(cell, separators=(",", ":"))) for row, cell in cells.items()]
    return pl.DataFrame(rows, {"row": pl.Int64, "earlier_labels": pl.String}, orient="row")


def decode_votes(cell: str) -> list[tuple[str, str | None, str | None, int]]:
    """Return the VOTE_FIELDS of each vote in an `earlier_labels` cell, or none if it is invalid."""
    try:
        votes = [tuple(vote) for vote in json.loads(cell)]
        is_valid = all(
            isinstance(coder, str)
            and label in (*LABEL_NAMES, None)
            and isinstance(labelled_at, str | None)
            and type(round_index) is int
            and 0 <= round_index < MAX_ROUND
            for coder, label, labelled_at, round_index in votes
        )
    except ValueError, TypeError:
        return []
    return votes if is_valid else []
