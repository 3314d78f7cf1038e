"""Whether a model's error rates hold on platforms that it has no labels from."""

from collections.abc import Sequence

from botsift.decision.thresholds import DEFAULT_FALSE_POSITIVE_RATE, MAX_SOURCE_RATE_FACTOR

MIN_HELD_OUT_PLATFORMS = 3


def is_valid_on_other_platforms(false_positive_rates: Sequence[float]) -> bool:
    """Return whether the `false_positive_rates` of wholly held-out platforms meet both bounds."""
    if len(false_positive_rates) < MIN_HELD_OUT_PLATFORMS:
        return False
    mean_rate = sum(false_positive_rates) / len(false_positive_rates)
    worst_rate = max(false_positive_rates)
    return max(mean_rate, worst_rate / MAX_SOURCE_RATE_FACTOR) <= DEFAULT_FALSE_POSITIVE_RATE
