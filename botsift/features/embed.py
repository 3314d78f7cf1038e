"""Feature step: the vector of each account's bio, and the mean vector of its newest posts."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from botsift.features.base import FeatureStep, StepInputs
from botsift.text.emojis import EmojiMode
from botsift.text.encoder.embedder import Embedder
from botsift.text.encoder.embedding import compute_account_vectors

VECTOR_COLUMNS = ("bio_vector", "post_vector")
VECTOR_TYPE = pl.Array(pl.Float16, 1)  # of a null column; otherwise the encoder sets the width


@dataclass(frozen=True)
class EmbeddingInputs:
    """The `embedder`, the expression that `is_embedded` posts satisfy, and the `emoji_mode`."""

    embedder: Embedder
    is_embedded: pl.Expr
    emoji_mode: EmojiMode


def _compute_step(inputs: StepInputs) -> Iterator[pl.DataFrame]:
    assert inputs.embedding
    assert inputs.text_changes is not None
    embeds_bios, embeds_posts = (name in inputs.columns for name in VECTOR_COLUMNS)
    posts = inputs.tables.posts.select("account_id", "position", "text")
    yield compute_account_vectors(
        inputs.tables.accounts.with_columns(pl.when(embeds_bios).then("bio")),
        posts.filter(inputs.embedding.is_embedded, embeds_posts),
        inputs.text_changes,
        inputs.embedding.embedder,
        inputs.embedding.emoji_mode,
        inputs.engine,
    )


STEP = FeatureStep(
    "embed", dict.fromkeys(VECTOR_COLUMNS, VECTOR_TYPE), _compute_step, ("post_vector",)
)
