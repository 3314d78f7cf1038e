"""Why the training data's error rates do not apply, and why a prevalence is withheld, as text."""

from botsift.decision.drift import Drift, DriftReason
from botsift.decision.policy import MIN_UNSEEN_SOURCES, WithheldReason

DRIFT_TEMPLATES = {
    DriftReason.UNSUPPORTED_PLATFORM: "the model has no labels from its platform",
    DriftReason.TOO_FEW_ACCOUNTS: (
        "under {value} accounts are too few to compare with the training data"
    ),
    DriftReason.MISSING_IN_INPUT: (
        "most accounts lack {column}, so they cannot be compared with the training data"
    ),
    DriftReason.MISSING_IN_TRAINING: (
        "the training data lacked {column}, so the input cannot be compared with it"
    ),
    DriftReason.TOO_FEW_VALUES: (
        "the accounts have too few feature values to be compared with the training data"
    ),
    DriftReason.DECILE_SHIFT: (
        "the input's {column} is unlike any mix of the training data's bots and humans"
    ),
    DriftReason.MEAN_SHIFT: (
        "the input's mean {column} is unlike any mix of the training data's bots and humans"
    ),
    DriftReason.TOO_MANY_OUTLIERS: "{value:.0%} of the accounts are unlike the training data",
    DriftReason.LOW_TEST_POWER: (
        "under {value} accounts may pass the comparison with the training data by chance"
    ),
    DriftReason.TIMELINES_ONLY: (
        "accounts without profile counts cannot be compared with the training data"
    ),
}
WITHHELD_PHRASES = {
    WithheldReason.UNSUPPORTED_PLATFORM: "the model has no labels from the accounts' platform",
    WithheldReason.DRIFT: "the input differs from the training data",
    WithheldReason.TOO_FEW_SOURCES: (
        f"under {MIN_UNSEEN_SOURCES} unseen sources cannot show how the model's error rates vary"
    ),
    WithheldReason.SOURCE_VARIANCE: (
        "the model's error rates vary too much between sources to correct a count for them"
    ),
    WithheldReason.UNINFORMATIVE_SCORES: (
        "the accounts have too little data for the model to separate bots from humans"
    ),
    WithheldReason.CONTRADICTED_BY_LABELS: "the input's labels contradict the estimate",
    WithheldReason.NO_RANDOM_SAMPLE: "it requires labels on a random sample",
}


def describe_drift(drift: Drift) -> str:
    """Return `drift` as a clause."""
    return DRIFT_TEMPLATES[drift.reason].format(column=drift.column, value=drift.value)


def describe_withheld_prevalence(reason: WithheldReason, drift: Drift | None = None) -> str:
    """Return a sentence on why there is no prevalence. It names `drift` if that is the `reason`."""
    cause = WITHHELD_PHRASES[reason]
    if reason is WithheldReason.DRIFT and drift:
        cause = describe_drift(drift)
    return f"The share of bots is withheld: {cause}."
