"""The `draw` cell of a labels file, a stored format that any spreadsheet treats as text.

d1_SEED_RANK_ROW_WEIGHT_THRESHOLD_COLLECTION applies only to the collection that it was drawn from.
d2_SEED_RANK_HASH identifies its account in any collection. Its RANK only serves sorting.
"""

import polars as pl

from botsift.io.raw_table import SourceLocation
from botsift.labelling.sampling import DRAW_FIELDS, hash_account_ids, hash_each_id

VERSION_1_PATTERN = r"d1(_\d{1,10}){3}(_\d+(\.\d+)?(e[+-]\d+)?){2}_[0-9a-f]{8}"
VERSION_2_PATTERN = r"d2(_\d{1,10}){2}_[0-9a-f]{15}"
INVALID_CELL_REASON = "is not as this release of botsift writes it. Restore it, or clear it."
MIN_THRESHOLD = 1e-15


def encode_draw_cells(sample: pl.DataFrame, account_ids: pl.Series) -> pl.Series:
    """Return the cell of each row of `sample`, which `draw_sample` drew from `account_ids`."""
    if sample["version"][0] == 1:
        suffix = [
            pl.col("row"),
            pl.col("weight", "threshold").round_sig_figs(5),
            pl.lit(hash_account_ids(account_ids)),
        ]
    else:
        suffix = [pl.lit(hash_each_id(account_ids.gather(sample["row"]), sample["seed"][0]))]
    # Padded, so that sorting a spreadsheet by this column restores the order.
    rank = pl.col("rank").cast(pl.String).str.zfill(4)
    cell = pl.concat_str(pl.format("d{}", "version"), "seed", rank, *suffix, separator="_")
    return sample.select(draw=cell).to_series()


def decode_draw_cells(
    rows: pl.DataFrame, location: SourceLocation, account_ids: pl.Series
) -> pl.DataFrame:
    """Return `rows` with the DRAW_FIELDS of their `draw` cells, in the collection `account_ids`.

    `row` is null if the cell names no account of this collection. All fields are null for an empty
    cell, and for a version 1 cell of another collection.
    """
    cell = pl.col("draw").str.to_lowercase()
    is_valid = cell.str.contains(f"^({VERSION_1_PATTERN}|{VERSION_2_PATTERN})$")
    location.reject_rows(rows, "draw", ~is_valid, INVALID_CELL_REASON)

    parts = cell.str.strip_prefix("d").str.split("_").list
    is_version_1 = cell.str.starts_with("d1") & (parts.last() == hash_account_ids(account_ids))
    is_version_2 = cell.str.starts_with("d2")
    fields = {}
    for index, (name, dtype) in enumerate(DRAW_FIELDS.items()):
        has_field = is_version_1 | (is_version_2 & (name in ("version", "seed", "rank")))
        fields[name] = pl.when(has_field).then(parts.get(index, null_on_oob=True)).cast(dtype)
    rows = rows.with_columns(**fields)
    is_impossible = is_version_1 & ~_has_possible_values(len(account_ids))
    location.reject_rows(rows, "draw", is_impossible, INVALID_CELL_REASON)

    for seed in rows.filter(version=2)["seed"].unique():
        hashes, indices = (
            hash_each_id(account_ids, seed),
            pl.int_range(len(account_ids), eager=True),
        )
        row = parts.last().replace_strict(hashes, indices, default=None)
        rows = rows.with_columns(row=pl.when(version=2, seed=seed).then(row).otherwise("row"))
    return rows


def _has_possible_values(account_count: int) -> pl.Expr:
    """Return whether a collection of `account_count` accounts can give a row's DRAW_FIELDS."""
    rank = pl.col("rank")
    # At least threshold × account_count keys are expected below a threshold, and `rank` are.
    max_threshold = ((rank + 8 * rank.sqrt() + 20) / account_count).clip(upper_bound=1)
    return (
        rank.is_between(1, account_count)
        & (pl.col("row") < account_count)
        & pl.col("weight").is_between(1, account_count)
        & pl.col("threshold").is_between(MIN_THRESHOLD, max_threshold)
    )
