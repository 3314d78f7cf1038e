"""Copies of labelled accounts with features masked, so that a model learns to do without them.

In real data a feature is often missing for one class only. Missing values are therefore imputed
from the same class first, so that a model sees only masks that are independent of the label.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl

from botsift.features.groups import API_V1_ONLY_COLUMNS, FEATURE_GROUPS, POST_COLUMNS
from botsift.features.table import NETWORK, Floats, Mask, Rows

MIN_DONOR_COUNT = 30  # per class, or a quarter of a small class; with fewer, the column is dropped
SINGLE_COLUMN_MASK_RATE = 0.05


def create_masked_copies(
    full_table: pl.DataFrame, one_post_table: pl.DataFrame, labels: Rows, rng: np.random.Generator
) -> list[pl.DataFrame]:
    """Return masked copies of `full_table`, in its row order. Only the first keeps its network.

    `one_post_table` has the same accounts' features from their newest post alone.
    """
    imputed = _impute_by_class(full_table, labels, rng)
    without_network = _mask_columns(imputed, {NETWORK: True})
    copies = [imputed, _mask_at_random(without_network, 0.5, rng)]
    api_v2_masks = dict.fromkeys([NETWORK, *API_V1_ONLY_COLUMNS], True)
    if not any(imputed[name].count() for name in POST_COLUMNS if name in imputed.columns):
        as_api_v2 = _mask_columns(without_network, api_v2_masks)
        return [*copies, as_api_v2, _mask_at_random(without_network, 1.0, rng)]
    one_post = _mask_columns(_impute_by_class(one_post_table, labels, rng), {NETWORK: True})
    without_posts = _mask_columns(without_network, dict.fromkeys(POST_COLUMNS, True))
    random_half = rng.random(len(labels)) < 0.5
    return [
        *copies,
        _mask_columns(one_post, api_v2_masks),
        _mask_columns(without_posts, dict.fromkeys(API_V1_ONLY_COLUMNS, random_half)),
        _mask_at_random(one_post, 1.0, rng),
    ]


def _impute_by_class(table: pl.DataFrame, labels: Rows, rng: np.random.Generator) -> pl.DataFrame:
    # One number per account for all columns, so that related columns get the same donor.
    donor_quantiles = rng.random(len(labels))
    return pl.DataFrame([_impute_column(column, labels, donor_quantiles) for column in table])


def _impute_column(column: pl.Series, labels: Rows, donor_quantiles: Floats) -> pl.Series:
    is_observed = column.is_not_null().to_numpy()
    source_rows = np.arange(len(labels))
    for in_class in (labels == 0, labels == 1):
        donors, is_missing = np.flatnonzero(in_class & is_observed), in_class & ~is_observed
        if len(donors) < min(MIN_DONOR_COUNT, in_class.sum() / 4):
            return column.clear(len(labels))
        source_rows[is_missing] = donors[(donor_quantiles[is_missing] * len(donors)).astype(int)]
    return column if is_observed.all() else column.gather(source_rows)


def _mask_at_random(table: pl.DataFrame, max_rate: float, rng: np.random.Generator) -> pl.DataFrame:
    """Mask each feature group at a rate that is drawn per account, up to `max_rate`."""
    rates = rng.random(table.height) * max_rate
    masks: dict[str, Mask] = {}
    for columns in FEATURE_GROUPS.values():
        is_group_masked = rng.random(table.height) < rates
        for name in columns:
            masks[name] = is_group_masked | (rng.random(table.height) < SINGLE_COLUMN_MASK_RATE)
    return _mask_columns(table, masks)


def _mask_columns(table: pl.DataFrame, masks: Mapping[str, bool | Mask]) -> pl.DataFrame:
    return table.with_columns(
        pl.when(~pl.Series(np.broadcast_to(is_masked, table.height))).then(name)
        for name, is_masked in masks.items()
        if name in table.columns
    )
