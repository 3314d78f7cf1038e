"""Feature step: seven sentiment statistics per account."""

from collections.abc import Iterator

import polars as pl

from botsift.features.base import NUMBER_TYPE, FeatureStep, StepInputs
from botsift.text.sentiment import SENTIMENT_COLUMNS, compute_sentiment_statistics


def _compute_step(inputs: StepInputs) -> Iterator[pl.DataFrame]:
    timelines = inputs.iter_timelines("Sentiment", "text", apply_changes=True)
    yield compute_sentiment_statistics(timelines, inputs.engine)


STEP = FeatureStep(
    "sentiment", dict.fromkeys(SENTIMENT_COLUMNS, NUMBER_TYPE), _compute_step, SENTIMENT_COLUMNS
)
