"""Feature step: behavioural DNA, one letter per post, newest first (ResGAT-FiLM, eq. 4)."""

from collections.abc import Iterable, Iterator

import polars as pl

from botsift.features.base import FeatureStep, StepInputs

DNA_LETTERS = {"repost": "A", "reply": "T", "original": "C"}
DNA_PADDING = "G"


def compute_dna_sequences(timelines: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Return `id` and the unpadded `dna` of each account in `timelines`."""
    letters = pl.col("kind").replace_strict(DNA_LETTERS, return_dtype=pl.String)
    return pl.concat(
        posts.select(id="account_id", dna=letters)
        .group_by("id", maintain_order=True)
        .agg(pl.col("dna").str.join())
        for posts in timelines
    )


def _compute_step(inputs: StepInputs) -> Iterator[pl.DataFrame]:
    yield compute_dna_sequences(inputs.iter_timelines("DNA", "kind"))


STEP = FeatureStep("dna", {"dna": pl.String()}, _compute_step)
