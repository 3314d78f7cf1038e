"""The labelled accounts' post features on truncated timelines, as if fewer posts were collected."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import polars as pl

from botsift.features.base import StepInputs
from botsift.features.groups import POST_COLUMNS
from botsift.features.steps import compute_account_features
from botsift.features.table import Features

POST_LIMITS = (1, 4, 16, 64)
ACCOUNT_BATCH_SIZE = 20_000


def compute_truncated_features(inputs: StepInputs) -> Iterator[pl.DataFrame]:
    """Yield `id`, the post columns in `inputs.columns` and `post_limit`, for each of POST_LIMITS.

    An account has a row only for the limits that truncate its timeline.
    """
    columns = [name for name in POST_COLUMNS if name in inputs.columns]
    posts = inputs.tables.posts if columns else inputs.tables.posts.clear()
    labelled_accounts = inputs.tables.accounts.drop_nulls("label")
    for post_limit in POST_LIMITS:
        ids = posts.filter(position=post_limit).select(id="account_id").collect(engine="streaming")
        truncated = labelled_accounts.join(ids, on="id", how="semi", maintain_order="left")
        # An empty batch still gives the output its schema.
        for accounts in [*truncated.iter_slices(ACCOUNT_BATCH_SIZE)] or [truncated]:
            newest_posts = posts.filter(
                pl.col("account_id").is_in(accounts["id"].implode()),
                pl.col("position") < post_limit,
            ).collect(engine="streaming")
            tables = replace(inputs.tables, accounts=accounts, posts=newest_posts.lazy())
            features = compute_account_features(replace(inputs, tables=tables, columns=columns))
            yield features.table.select(
                "id",
                *dict.fromkeys(["posts_seen", *columns]),
                post_limit=pl.lit(post_limit, pl.Int32),
            )


@dataclass(frozen=True)
class TruncatedFeatures:
    """A lookup into the rows of `compute_truncated_features`."""

    table: pl.LazyFrame

    def truncate(self, features: Features, post_limit: int | None) -> Features:
        """Return `features` from each labelled account's newest `post_limit` posts (None: all)."""
        if post_limit is None:
            return features
        if post_limit == 0:
            return features.mask(POST_COLUMNS)
        table = features.table
        is_requested = pl.col("id").is_in(table["id"].implode())
        truncated = self.table.filter(is_requested, post_limit=post_limit).collect()
        if truncated.is_empty():
            return features
        # Each account's row in the concatenation of the full and the truncated column.
        source_rows = pl.int_range(table.height, eager=True).scatter(
            features.find_rows(truncated["id"]),
            pl.int_range(truncated.height, eager=True) + table.height,
        )
        columns = (
            pl.concat([column, truncated[column.name]]).gather(source_rows)
            for column in table.drop("id")
            if column.name in truncated and column.count()
        )
        return Features(table.with_columns(columns), features.follows)
