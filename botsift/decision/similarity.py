"""The kernel between the accounts of one collection, by feature group."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfTransformer

from botsift.core.tables import COUNT_COLUMNS
from botsift.features import activity, profile, timeline
from botsift.features.description import WORD_BUCKET_COUNT, WORD_COLUMNS
from botsift.features.groups import FEATURE_GROUPS
from botsift.features.ratios import RATES, compute_log_ratio
from botsift.features.table import Features, Floats, Rows

NUMERIC_COLUMNS = (*profile.COLUMNS, *activity.NUMERIC_COLUMNS, *timeline.MODEL_COLUMNS)
# The norm of each text's vector. Two timelines share most n-grams, so their differences are small.
TEXT_NORMS = {**dict.fromkeys(WORD_COLUMNS.values(), 1.0), "post_ngrams": 3.0}
KERNEL_COLUMNS = (*NUMERIC_COLUMNS, *TEXT_NORMS)
LOG_RATIOS = (  # (numerator, denominator)
    ("favourites_count", "statuses_count"),
    ("followers_count", "statuses_count"),
    ("friends_count", "statuses_count"),
    ("listed_count", "followers_count"),
)
LOG_RATIO_DECIMALS = 9  # equal ratios must share a rank despite the logarithms' rounding errors
MAJOR_GROUPS = ("followers", "following", "post_count", "likes", "lists", "age")
MINOR_GROUP_WEIGHT = 0.5
MEAN_DISTANCE = 1.5  # between two random accounts, after scaling


@dataclass(frozen=True)
class SimilarityKernel:
    # By feature group, [accounts, features]. Ranks within the collection are scale-free, so they
    # suit any platform.
    ranks: dict[str, Floats]
    word_vectors: dict[str, csr_array]  # by feature group, TF-IDF of [accounts, hashed words]

    @classmethod
    def fit(cls, features: Features) -> Self:
        """Return the kernel of the accounts of `features`, which must have KERNEL_COLUMNS."""
        table = features.table
        ratios = _compute_ratios(table)
        ranks, word_vectors = {}, {}
        for group, names in FEATURE_GROUPS.items():
            columns = [table[name] for name in names if name in NUMERIC_COLUMNS]
            columns += [ratio for numerator, ratio in ratios if numerator in names]
            column_ranks = [_rank(column) for column in columns if column.n_unique() > 1]
            if column_ranks:
                weight = 1 if group in MAJOR_GROUPS else MINOR_GROUP_WEIGHT
                ranks[group] = np.column_stack(column_ranks) * weight
            for name, norm in TEXT_NORMS.items():
                if name in names and table[name].count():
                    word_vectors[group] = _compute_tfidf(table[name]) * norm

        random_rows = np.random.default_rng(0).permutation(table.height)
        total_distance = sum(np.abs(part - part[random_rows]).sum() for part in ranks.values())
        mean_distance = total_distance / table.height or 1
        scaled = {group: part * MEAN_DISTANCE / mean_distance for group, part in ranks.items()}
        return cls(scaled, word_vectors)

    def compute_numeric_similarity(
        self, rows: Rows, other_rows: Rows, group: str | None = None
    ) -> Floats:
        """Return the Laplacian kernel of the ranks in `group`, as [rows, other_rows].

        Without a `group`, return the product over all groups.
        """
        parts = [self.ranks[group]] if group else list(self.ranks.values())
        if not parts:
            return np.ones((len(rows), len(other_rows)))
        ranks = np.hstack([part[rows] for part in parts])
        other_ranks = np.hstack([part[other_rows] for part in parts])
        return np.asarray(np.exp(-cdist(ranks, other_ranks, "cityblock")))

    def compute_word_similarity(self, rows: Rows) -> Floats:
        """Return the summed similarity of the names, the bios and the posts, as [rows, rows]."""
        similarity = np.zeros((len(rows), len(rows)))
        for vectors in self.word_vectors.values():
            similarity += (vectors[rows] @ vectors[rows].T).toarray()
        return similarity


def _compute_ratios(table: pl.DataFrame) -> list[tuple[str, pl.Series]]:
    """Return each ratio with the name of its numerator, which determines its feature group."""
    ratios = [
        (rate.meta.root_names()[0], table.select(rate).to_series()) for rate in RATES.values()
    ]
    counts = table.select(COUNT_COLUMNS).cast(pl.Float64)
    for numerator, denominator in LOG_RATIOS:
        log_ratio = compute_log_ratio(numerator, denominator).round(LOG_RATIO_DECIMALS)
        ratios.append((numerator, counts.select(log_ratio).to_series()))
    return ratios


def _rank(column: pl.Series) -> Floats:
    """Return the ranks of `column` in (0, 1], with missing values lowest."""
    return (column.fill_null(-np.inf).rank() / len(column)).to_numpy()


def _compute_tfidf(bucket_lists: pl.Series) -> csr_array:
    buckets = bucket_lists.explode().drop_nulls().to_numpy()
    row_ends = bucket_lists.list.len().fill_null(0).to_numpy().cumsum(dtype=np.int64)
    occurrences = csr_array(
        (np.ones(len(buckets), np.float32), buckets, np.hstack([0, row_ends])),
        shape=(len(bucket_lists), WORD_BUCKET_COUNT),
    )
    return csr_array(TfidfTransformer().fit(occurrences).transform(occurrences, copy=False))
