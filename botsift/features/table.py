"""All features of a data set in one table, with the follow edges among its rows."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

Rows = NDArray[np.int64]
Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

VECTOR_BATCH_SIZE = 50_000
NETWORK = "network"  # names the edges in a list of columns


@dataclass(frozen=True)
class Features:
    """Accounts' features and the graph among them.

    Attributes:
        table: One row per account, with its `id` and its features. Missing values are null.
        follows: [2, edges] row indices. The first account follows the second.
    """

    table: pl.DataFrame
    follows: Rows

    @classmethod
    def join(
        cls, nodes: pl.DataFrame, edges: pl.DataFrame, parts: Iterable[pl.DataFrame]
    ) -> Features:
        """Return the tables `parts` joined by id to `nodes`, with `edges` as row indices."""
        table = nodes.select("id")
        for part in parts:
            if part["id"].equals(table["id"]):  # a join would copy gigabytes of vectors
                table = table.hstack(part.drop("id"))
            else:
                table = table.join(part, on="id", how="left", maintain_order="left")
        features = cls(table, np.empty((2, 0), np.int64))
        if edges.is_empty():
            return features
        return replace(features, follows=np.stack([features.find_rows(ids) for ids in edges]))

    @classmethod
    def stack(cls, parts: Sequence[tuple[Features, Rows]]) -> tuple[Features, Rows]:
        """Return the disjoint union of the graphs in `parts`, and their given rows within it."""
        follows, rows, offset = [], [], 0
        for features, part_rows in parts:
            follows.append(features.follows + offset)
            rows.append(part_rows + offset)
            offset += len(features)
        table = pl.concat(features.table for features, _ in parts)
        return cls(table, np.concatenate(follows, axis=1)), np.concatenate(rows)

    def __len__(self) -> int:
        return self.table.height

    def find_rows(self, ids: pl.Series) -> Rows:
        """Return the row index of each of the `ids`."""
        indices = self.table.select("id").with_row_index()
        joined = ids.to_frame("id").join(indices, on="id", how="left", maintain_order="left")
        return joined["index"].to_numpy().astype(np.int64)

    def take(self, rows: Rows) -> Features:
        """Return only these `rows`, without edges."""
        is_identity = len(rows) == len(self) and np.array_equal(rows, np.arange(len(self)))
        return Features(self.table if is_identity else self.table[rows], self.follows[:, :0])

    def extract_subgraph(self, rows: Rows, hops: int) -> tuple[Features, Rows]:
        """Return the subgraph within `hops` edges of `rows`, and the indices of `rows` in it."""
        is_included = np.zeros(len(self), bool)
        is_included[rows] = True
        for _ in range(hops):
            touching_edges = self.follows[:, is_included[self.follows].any(axis=0)]
            is_included[touching_edges] = True
        inner_edges = self.follows[:, is_included[self.follows].all(axis=0)]
        new_indices = is_included.cumsum() - 1
        table = self.take(np.flatnonzero(is_included)).table
        return Features(table, new_indices[inner_edges]), new_indices[rows]

    def compute_degrees(self) -> Rows:
        """Return each account's number of edges, in both directions."""
        return np.bincount(self.follows.ravel(), minlength=len(self))

    def list_observed_columns(self, rows: Rows) -> list[str]:
        """Return the columns with a value in any of `rows`, and NETWORK if any has an edge."""
        is_observed = self.table.select(pl.exclude("id").is_not_null())[rows]
        columns = [column.name for column in is_observed if column.any()]
        return [*columns, NETWORK] if self.compute_degrees()[rows].any() else columns

    def mask(self, columns: Collection[str]) -> Features:
        """Return these features with `columns` set to null. NETWORK removes the edges."""
        null_columns = [
            pl.lit(None, column.dtype).alias(column.name)
            for column in self.table
            if column.name in columns and column.count()
        ]
        follows = self.follows[:, :0] if NETWORK in columns else self.follows
        return Features(self.table.with_columns(null_columns), follows)

    def mask_except(self, columns: Collection[str]) -> Features:
        """Return these features with everything but `id` and `columns` masked."""
        return self.mask({*self.table.columns, NETWORK} - {"id", *columns})

    def select(self, columns: Collection[str]) -> Features:
        """Return only `id` and `columns`, so that copies of the table are small."""
        names = [name for name in self.table.columns if name in columns or name == "id"]
        return Features(self.table.select(names), self.follows)

    def matrix(self, columns: Sequence[str]) -> NDArray[np.float32]:
        """Return the scalar `columns` as [accounts, columns], with NaN for missing values."""
        if not columns:
            return np.empty((len(self), 0), np.float32)
        return self.table.select(pl.col(name).cast(pl.Float32) for name in columns).to_numpy()

    def to_vectors(self, column: str) -> NDArray[np.float16]:
        """Return the vector `column` as [accounts, width], with NaN for missing vectors."""
        series = self.table[column]
        assert isinstance(series.dtype, pl.Array)
        is_observed = series.is_not_null().to_numpy()
        vectors = np.full((len(self), series.dtype.size), np.nan, np.float16)
        for start in range(0, len(self), VECTOR_BATCH_SIZE):
            batch = slice(start, start + VECTOR_BATCH_SIZE)
            vectors[batch][is_observed[batch]] = series[batch].drop_nulls().to_numpy()
        return vectors
