"""The `embed` block of params.yaml: which encoder embeds which posts."""

from typing import Literal

import polars as pl
from pydantic import Field, NonNegativeInt

from botsift.core.choices import EncoderPrecision
from botsift.core.settings import Settings
from botsift.core.tables import select_newest_posts

PostLimit = NonNegativeInt | Literal["all"]


class EmbedSettings(Settings):
    """`posts` is the post limit per labelled account, and `support_posts` per unlabelled one."""

    model: str = Field("FacebookAI/roberta-base", min_length=1)
    revision: str = "main"
    posts: PostLimit = 20
    support_posts: PostLimit | Literal["same"] = "same"
    precision: EncoderPrecision | Literal["auto"] = "auto"

    def select_embedded_posts(self, accounts: pl.DataFrame) -> pl.Expr:
        """Return a predicate for the posts to embed, given the labels in `accounts`."""
        if self.support_posts == "same":
            return select_newest_posts(self.posts)
        is_labelled = pl.col("account_id").is_in(accounts.drop_nulls("label")["id"].implode())
        return (
            pl.when(is_labelled)
            .then(select_newest_posts(self.posts))
            .otherwise(select_newest_posts(self.support_posts))
        )
