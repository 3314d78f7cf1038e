"""Attribute each account's log-odds to feature groups, and select its reason codes."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from botsift.decision.policy import DecisionPolicy
from botsift.detectors.base import Detector, FeatureGroups
from botsift.evaluation.held_out import predict_member_log_odds
from botsift.features.groups import FEATURE_GROUPS
from botsift.features.strata import STRATA
from botsift.features.table import NETWORK, Features, Floats, Rows
from botsift.runtime.progress import track_progress

MAX_REASONS = 3
MIN_ATTRIBUTION = 0.05  # log-odds
MIN_EXPLAINED_LOG_ODDS = 0.5  # beyond this magnitude, the predicted class needs a reason
ACCOUNT_BATCH_SIZE = 20_000
# The reason codes that are not names of feature groups.
ALL_FEATURES = "all_features"
USER_LABEL = "user_label"


def compute_attributions(
    detector: Detector,
    policy: DecisionPolicy,
    features: Features,
    member_log_odds: Floats,
    strata: Rows,
) -> pl.DataFrame:
    """Return one column per feature group: the log-odds, minus those with that group masked.

    `member_log_odds` were computed with the edges. The groups other than NETWORK are masked
    without the edges, so that their attributions do not include the neighbours' features.
    """
    features = features.mask_except(policy.feature_names)
    observed_columns = {column.name for column in features.table if column.count()}
    groups = {
        name: columns
        for name, columns in FEATURE_GROUPS.items()
        if not observed_columns.isdisjoint(columns)
    }
    # Masking can change an account's stratum. Its weights stay fixed, so that a change of
    # calibration is not attributed to the masked group.
    weights = policy.stacking_weights[strata, :-1]
    has_network = np.array([stratum.has_network for stratum in STRATA])[strata]

    attributions = np.zeros((len(features), len(groups) + 1))
    batches = list(_iter_batches(np.arange(len(features))))
    for rows in track_progress(batches, "Explaining", "batches"):
        batch = features.take(rows)
        if groups:
            by_member = detector.compute_attributions(batch, np.arange(len(rows)), groups)
            by_member = by_member.reshape(len(rows), len(groups), -1)
            attributions[rows, :-1] = _stack_attributions(by_member, weights[rows])
        connected_rows = rows[has_network[rows]]
        if len(connected_rows):
            without_edges = predict_member_log_odds(detector, batch, connected_rows - rows[0])
            differences = member_log_odds[connected_rows] - without_edges
            attributions[connected_rows, -1] = (differences * weights[connected_rows]).sum(axis=1)

    # If the groups are redundant, masking one changes nothing, so each is evaluated in isolation.
    log_odds = policy.calibrate(member_log_odds, strata)
    max_support = (attributions * np.sign(log_odds)[:, None]).max(axis=1)
    is_unexplained = (max_support < MIN_ATTRIBUTION) & (abs(log_odds) > MIN_EXPLAINED_LOG_ODDS)
    if groups:
        for rows in _iter_batches(np.flatnonzero(is_unexplained)):
            by_member = _compute_isolated_attributions(detector, features.take(rows), groups)
            attributions[rows, :-1] = _stack_attributions(by_member, weights[rows])
    return pl.DataFrame(attributions, [*groups, NETWORK], orient="row")


def select_reasons(
    attributions: pl.DataFrame, log_odds: Floats, labels: Floats | None = None
) -> pl.DataFrame:
    """Return 1 to MAX_REASONS rows per account: its `row`, a reason `code` and its `effect`.

    The first is the largest attribution toward the predicted class, or ALL_FEATURES if there is
    none. The others follow by magnitude. An account with a label in `labels` (1 bot, 0 human, NaN
    missing) has only USER_LABEL, with the effect 1 or -1.
    """
    if labels is None:
        labels = np.full(len(log_odds), np.nan)
    codes = [*attributions.columns, ALL_FEATURES, USER_LABEL]
    group_effects = attributions.to_numpy()
    effects = np.column_stack([group_effects, log_odds, 2 * labels - 1])

    support = group_effects * np.where(log_odds > 0, 1, -1)[:, None]
    is_labelled = ~np.isnan(labels)
    first_indices = np.select(
        [is_labelled, support.max(axis=1) >= MIN_ATTRIBUTION],
        [codes.index(USER_LABEL), support.argmax(axis=1)],
        default=codes.index(ALL_FEATURES),
    )
    magnitudes = abs(group_effects)
    is_eligible = (magnitudes >= MIN_ATTRIBUTION) & ~is_labelled[:, None]
    priorities = np.zeros(effects.shape)
    priorities[:, : attributions.width] = np.where(is_eligible, magnitudes, 0)
    priorities[np.arange(len(effects)), first_indices] = np.inf

    top_indices = np.argsort(-priorities, axis=1, kind="stable")[:, :MAX_REASONS]
    rows, ranks = np.nonzero(np.take_along_axis(priorities, top_indices, axis=1))
    code_indices = top_indices[rows, ranks]
    return pl.DataFrame(
        {
            "row": rows,
            "code": pl.Series(codes, dtype=pl.Enum(codes)).gather(code_indices),
            "effect": effects[rows, code_indices],
        }
    )


def _iter_batches(rows: Rows) -> Iterator[Rows]:
    for start in range(0, len(rows), ACCOUNT_BATCH_SIZE):
        yield rows[start : start + ACCOUNT_BATCH_SIZE]


def _stack_attributions(by_member: Floats, weights: Floats) -> Floats:
    """Return [accounts, groups] from [accounts, groups, members] and [accounts, members]."""
    return np.asarray(np.einsum("agm,am->ag", by_member, weights))


def _compute_isolated_attributions(
    detector: Detector, features: Features, groups: FeatureGroups
) -> Floats:
    """Return [accounts, groups, members]: the log-odds from one group, minus those from none."""
    rows = np.arange(len(features))
    isolated_log_odds = [
        predict_member_log_odds(detector, features.mask_except(columns), rows)
        for columns in groups.values()
    ]
    baseline = predict_member_log_odds(detector, features.mask_except([]), rows[:1])
    return np.stack(isolated_log_odds, axis=1) - baseline
