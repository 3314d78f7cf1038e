"""A detector's log-odds for held-out accounts, unmasked and under each masking pattern."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from botsift.core.tables import COUNT_COLUMNS
from botsift.detectors.base import Detector, LabelledAccounts
from botsift.features.strata import MaskingPattern, list_possible_strata
from botsift.features.table import NETWORK, Features, Floats, Mask, Rows
from botsift.features.truncation import TruncatedFeatures

MAX_MASKED_ACCOUNTS_PER_CLASS = 5000
PREDICTION_BATCH_SIZE = 20_000  # feature rows, neighbours included

UNMASKED = MaskingPattern(None, frozenset())
ONE_POST_WITHOUT_EDGES = MaskingPattern(1, frozenset({NETWORK}))

# A feature table, and its rows to predict. The other rows are their neighbours.
type Subgraph = tuple[Features, Rows]


@dataclass(frozen=True)
class HeldOutPredictions:
    """Uncalibrated log-odds, as [accounts, members], of accounts excluded from training."""

    rows: Rows
    labels: Rows
    log_odds: Floats
    one_post_log_odds: Floats  # from the newest post alone, without edges
    masked_labels: Rows  # of the subsample in `masked_log_odds`
    masked_log_odds: dict[MaskingPattern, Floats]
    # The data that each account of that subsample has before masking.
    post_counts: Floats
    has_counts: Mask

    @classmethod
    def concat(cls, parts: Sequence[HeldOutPredictions]) -> HeldOutPredictions:
        """Return the accounts of all `parts`, which must have the same masking patterns."""
        return cls(
            rows=np.concatenate([part.rows for part in parts]),
            labels=np.concatenate([part.labels for part in parts]),
            log_odds=np.concatenate([part.log_odds for part in parts]),
            one_post_log_odds=np.concatenate([part.one_post_log_odds for part in parts]),
            masked_labels=np.concatenate([part.masked_labels for part in parts]),
            post_counts=np.concatenate([part.post_counts for part in parts]),
            has_counts=np.concatenate([part.has_counts for part in parts]),
            masked_log_odds={
                pattern: np.concatenate([part.masked_log_odds[pattern] for part in parts])
                for pattern in parts[0].masked_log_odds
            },
        )


def predict_member_log_odds(detector: Detector, features: Features, rows: Rows) -> Floats:
    """Return the log-odds of `rows` as [rows, members], also for a detector without members."""
    return detector.log_odds(features, rows).reshape(len(rows), -1)


def predict_held_out(
    detector: Detector,
    features: Features,
    truncated_features: TruncatedFeatures,
    accounts: LabelledAccounts,
    feature_names: Collection[str],
    *,
    with_masking: bool,
) -> HeldOutPredictions:
    """Return the predictions of the fitted `detector` for `accounts`.

    Args:
        detector: A detector that did not train on `accounts`.
        features: The features of the whole data set.
        truncated_features: The post features of truncated timelines.
        accounts: The accounts to predict.
        feature_names: The features that `detector` trained on. All others are masked.
        with_masking: Whether to fill `masked_log_odds`, which calibration needs.
    """
    subsample = accounts.subsample(MAX_MASKED_ACCOUNTS_PER_CLASS)
    counts = features.matrix(["posts_seen", *COUNT_COLUMNS])[subsample.rows]
    features = features.select([*detector.columns, *feature_names]).mask_except(feature_names)
    log_odds = _predict_masked(
        detector, features, truncated_features, accounts.rows, [UNMASKED, ONE_POST_WITHOUT_EDGES]
    )
    masked_log_odds = {}
    if with_masking:
        patterns = [
            pattern
            for stratum in list_possible_strata(feature_names)
            for pattern in stratum.list_masking_patterns(feature_names)
        ]
        masked_log_odds = _predict_masked(
            detector, features, truncated_features, subsample.rows, patterns
        )
    return HeldOutPredictions(
        rows=accounts.rows,
        labels=accounts.labels,
        log_odds=log_odds[UNMASKED],
        one_post_log_odds=log_odds[ONE_POST_WITHOUT_EDGES],
        masked_labels=subsample.labels,
        masked_log_odds=masked_log_odds,
        post_counts=np.nan_to_num(counts[:, 0]).astype(np.float64),
        has_counts=np.asarray(~np.isnan(counts[:, 1:]).all(axis=1)),
    )


def _predict_masked(
    detector: Detector,
    features: Features,
    truncated_features: TruncatedFeatures,
    rows: Rows,
    patterns: Sequence[MaskingPattern],
) -> dict[MaskingPattern, Floats]:
    """Return the log-odds of `rows` under each pattern, predicting equivalent patterns once."""
    with_edges = features.extract_subgraph(rows, detector.hops)
    without_edges = features.take(rows), np.arange(len(rows))
    max_post_count = _get_max_post_count(with_edges[0])
    equivalents = {pattern: _drop_unused_limit(pattern, max_post_count) for pattern in patterns}
    # Sorting makes the patterns that share a truncated table adjacent. `str` orders None too.
    distinct_patterns = sorted(
        dict.fromkeys(equivalents.values()), key=lambda pattern: str(_get_table_key(pattern))
    )

    def iter_masked_subgraphs() -> Iterator[Subgraph]:
        for (post_limit, masks_edges), group in groupby(distinct_patterns, _get_table_key):
            table, table_rows = without_edges if masks_edges else with_edges
            truncated = truncated_features.truncate(table, post_limit)
            for pattern in group:
                yield truncated.mask(pattern.masked_columns), table_rows

    stacked_log_odds = np.concatenate(
        [
            predict_member_log_odds(detector, *Features.stack(batch))
            for batch in _batch_subgraphs(iter_masked_subgraphs())
        ]
    )
    parts = np.split(stacked_log_odds, len(distinct_patterns))
    log_odds = dict(zip(distinct_patterns, parts, strict=True))
    return {pattern: log_odds[equivalent] for pattern, equivalent in equivalents.items()}


def _get_max_post_count(features: Features) -> int:
    if "posts_seen" not in features.table:
        return 0
    return int(np.nan_to_num(features.matrix(["posts_seen"])).max(initial=0))


def _drop_unused_limit(pattern: MaskingPattern, max_post_count: int) -> MaskingPattern:
    """Return `pattern` without its `post_limit` if that truncates no timeline."""
    if pattern.post_limit is not None and pattern.post_limit >= max_post_count:
        return pattern._replace(post_limit=None)
    return pattern


def _get_table_key(pattern: MaskingPattern) -> tuple[int | None, bool]:
    return pattern.post_limit, NETWORK in pattern.masked_columns


def _batch_subgraphs(subgraphs: Iterable[Subgraph]) -> Iterator[list[Subgraph]]:
    """Group small subgraphs, since each call of a detector has a fixed cost."""
    batch: list[Subgraph] = []
    for subgraph in subgraphs:
        batch.append(subgraph)
        if sum(len(table) for table, _ in batch) >= PREDICTION_BATCH_SIZE:
            yield batch
            batch = []
    if batch:
        yield batch
