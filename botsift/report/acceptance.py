"""The acceptance check: whether a trained model is fit for use, from its test metrics."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from botsift.bundle.manifest import Manifest
from botsift.decision.thresholds import DEFAULT_FALSE_POSITIVE_RATE, FALSE_NEGATIVE_RATE
from botsift.evaluation.audit import BASELINE_DEPTHS
from botsift.evaluation.metrics import compute_wilson_interval

MIN_AUC = 0.7
MAX_ABSTENTION_RATE = 0.5
# The metric, the class that it is a fraction of, the wrong verdict, and the target rate.
ERROR_RATE_TARGETS = (
    ("false_positive_rate", "humans", "bot", DEFAULT_FALSE_POSITIVE_RATE),
    ("bots_called_human", "bots", "human", FALSE_NEGATIVE_RATE),
)
# A rate above this multiple of its target fails even if the excess is not significant.
MAX_RATE_FACTOR = 2


@dataclass(frozen=True)
class AcceptanceResult:
    conclusion: str
    evidence: list[str]


def check_acceptance(manifest: Manifest, metrics: Mapping[str, Any]) -> AcceptanceResult:
    """Return whether the model in `manifest` is fit for use, and the figures that show it.

    Args:
        manifest: The trained bundle's manifest.
        metrics: The contents of metrics/*.json by file stem.
    """
    unseen_source_aucs = manifest.get_unseen_source_metrics("roc_auc")
    if manifest.data.synthetic:
        conclusion = "Not fit for use: it was trained on synthetic data."
    else:
        conclusion = _choose_conclusion(metrics, has_unseen_sources=bool(unseen_source_aucs))
    evidence = [
        _describe_ranking(metrics["test"]["roc_auc"], metrics["intervals"]),
        _describe_baselines(metrics["audit"]),
        _describe_verdicts(metrics["trust"]["test"]),
        _describe_unseen_sources(unseen_source_aucs),
    ]
    return AcceptanceResult(conclusion, evidence)


def _choose_conclusion(metrics: Mapping[str, Any], *, has_unseen_sources: bool) -> str:
    """Return the most severe conclusion that applies."""
    auc_low, auc_high = metrics["intervals"]["roc_auc"]
    if auc_high < MIN_AUC:
        return "Not fit for use: it hardly tells bots from humans."
    if auc_low < MIN_AUC:
        return "Not shown to be fit for use: it needs more labels to test on."
    if metrics["audit"]["beats_model"]:
        return "Not fit for use: a simple rule does better."
    scope = "accounts like those that it was trained on"
    if has_unseen_sources:
        scope = "other collections too"
    verdict_rates = metrics["trust"]["test"]
    for metric, class_name, wrong_verdict, target_rate in ERROR_RATE_TARGETS:
        errors = f'too many {class_name} "{wrong_verdict}"'
        rate_low, _ = compute_wilson_interval(
            verdict_rates[metric], metrics["intervals"][class_name]
        )
        if rate_low > target_rate:
            return f"Fit only for ranking {scope}: it calls {errors}."
        if verdict_rates[metric] > MAX_RATE_FACTOR * target_rate:
            return f"Fit only for ranking {scope}: on a small test set, it calls {errors}."
    if verdict_rates["unsure"] > MAX_ABSTENTION_RATE:
        return f'Fit mainly for ranking {scope}: most verdicts are "unsure".'
    return f"Fit for verdicts on {scope}."


def _describe_ranking(auc: float, intervals: Mapping[str, Any]) -> str:
    low, high = intervals["roc_auc"]
    return (
        f"Ranking: its ROC AUC is {auc:.3f} (95% interval {low:.2f} to {high:.2f}), on "
        f"{intervals['bots']:,} bots and {intervals['humans']:,} humans. To be of use, the whole "
        f"interval should lie above {MIN_AUC}."
    )


def _describe_baselines(audit: Mapping[str, Any]) -> str:
    best_auc = max(audit[baseline]["roc_auc"] for baseline in BASELINE_DEPTHS)
    text = f"Baselines: the best simple rule has a ROC AUC of {best_auc:.3f}."
    if audit["easy"]:
        text += " This data set is easy, so a high score on it says little about other bots."
    return text


def _describe_verdicts(rates: Mapping[str, float]) -> str:
    return (
        f'Verdicts: it calls {rates["false_positive_rate"]:.1%} of the humans "bot" (the target '
        f"is at most {DEFAULT_FALSE_POSITIVE_RATE:.0%}), and finds {rates['bots_found']:.0%} of "
        f'the bots. It calls {rates["bots_called_human"]:.1%} of the bots "human" (the target is '
        f"at most {FALSE_NEGATIVE_RATE:.0%}), and leaves {rates['unsure']:.0%} of the accounts "
        '"unsure".'
    )


def _describe_unseen_sources(aucs: list[float]) -> str:
    if not aucs:
        return (
            "Other collections: not tested, so there it gives a ranking but no verdicts. To test "
            "that, train on several sources with split.scheme=source."
        )
    return (
        "Other collections: on sources held out from training, its ROC AUC is "
        f"{min(aucs):.2f} to {max(aucs):.2f}."
    )
