"""The one function that turns scores, thresholds and guards into verdicts."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum, auto

import numpy as np
import polars as pl

from botsift.core.tables import COUNT_COLUMNS
from botsift.decision.calibration import to_probability
from botsift.features.table import Features, Floats, Mask
from botsift.features.timeline import MIN_TIMELINE_POSTS


class Verdict(StrEnum):
    BOT = auto()
    HUMAN = auto()
    UNSURE = auto()


class AbstentionReason(StrEnum):
    """Why a verdict is "unsure". If several apply, the first is reported."""

    LABEL_CONFLICT = auto()
    LABELLED_UNSURE = auto()
    INSUFFICIENT_DATA = auto()
    UNSUPPORTED_PLATFORM = auto()
    UNKNOWN_ERROR_RATES = auto()
    OUTLIER = auto()
    BETWEEN_THRESHOLDS = auto()


# For each reason, the accounts that get no verdict whatever their score.
type Guards = Mapping[AbstentionReason, Mask]


@dataclass(frozen=True)
class Decisions:
    """Each account's verdict, with the log-odds and thresholds that it was decided from."""

    log_odds: Floats
    human_thresholds: Floats
    bot_thresholds: Floats
    verdicts: pl.Series  # Verdict values
    abstention_reasons: pl.Series  # AbstentionReason values; null unless the verdict is "unsure"

    @property
    def probabilities(self) -> Floats:
        return to_probability(self.log_odds)

    def count_verdicts(self) -> dict[str, int]:
        """Return the number of accounts with each Verdict value."""
        return {verdict.value: int((self.verdicts == verdict.value).sum()) for verdict in Verdict}

    def to_frame(self) -> pl.DataFrame:
        """Return one row per account, with a column for the probability and for each field."""
        return pl.DataFrame(
            {
                "probability": self.probabilities,
                "log_odds": self.log_odds,
                "human_threshold": self.human_thresholds,
                "bot_threshold": self.bot_thresholds,
                "verdict": self.verdicts,
                "abstention_reason": self.abstention_reasons,
            }
        )


def decide_verdicts(
    log_odds: Floats,
    human_threshold: float | Floats,
    bot_threshold: float | Floats,
    guards: Guards,
    labels: Floats | None = None,
) -> Decisions:
    """Return each account's verdict: its label, else "unsure" if guarded, else by its log-odds.

    Args:
        human_threshold: The log-odds below which the verdict is "human", for all or per account.
        bot_threshold: The log-odds above which the verdict is "bot", for all or per account.
        labels: The user's labels, as 1 (bot), 0 (human) or NaN.
    """
    is_bot = log_odds > bot_threshold
    is_human = log_odds < human_threshold
    conditions = {**guards, AbstentionReason.BETWEEN_THRESHOLDS: ~(is_bot | is_human)}
    if labels is not None:
        is_unlabelled = np.isnan(labels)
        is_bot = np.where(is_unlabelled, is_bot, labels == 1)
        conditions = {reason: mask & is_unlabelled for reason, mask in conditions.items()}

    reasons = [reason for reason in AbstentionReason if reason in conditions]
    masks = [conditions[reason] for reason in reasons]
    reason_indices = np.select(masks, range(len(reasons)), default=len(reasons))
    is_unsure = reason_indices < len(reasons)
    verdict_names = pl.Series([Verdict.HUMAN.value, Verdict.BOT.value, Verdict.UNSURE.value])
    reason_names = pl.Series([*(reason.value for reason in reasons), None])
    return Decisions(
        log_odds=log_odds,
        human_thresholds=np.full(len(log_odds), human_threshold, np.float64),
        bot_thresholds=np.full(len(log_odds), bot_threshold, np.float64),
        verdicts=verdict_names.gather(np.where(is_unsure, 2, is_bot)),
        abstention_reasons=reason_names.gather(reason_indices),
    )


def has_insufficient_data(features: Features) -> Mask:
    """Return which accounts have no profile count and fewer than MIN_TIMELINE_POSTS posts.

    A name, a bio and a post or two support neither verdict.
    """
    has_few_posts = features.table["posts_seen"].fill_null(0).to_numpy() < MIN_TIMELINE_POSTS
    has_no_counts = np.isnan(features.matrix(COUNT_COLUMNS)).all(axis=1)
    return np.asarray(has_few_posts & has_no_counts)
