"""The training report's acceptance check."""

import pytest

import botsift
from botsift.bundle.manifest import SAME_SOURCE
from botsift.report.acceptance import check_acceptance


@pytest.fixture(scope="module")
def manifest():
    return botsift.load().bundle.manifest


def make_metrics(
    auc_interval=(0.9, 0.95),
    baseline_wins=False,
    false_positive_rate=0.01,
    false_negative_rate=0.05,
    human_count=500,
    abstention_rate=0.1,
):
    baseline = {"roc_auc": 0.8}
    verdict_rates = {
        "false_positive_rate": false_positive_rate,
        "bots_called_human": false_negative_rate,
        "bots_found": 0.5,
        "unsure": abstention_rate,
    }
    return {
        "test": {"roc_auc": sum(auc_interval) / 2},
        "intervals": {"roc_auc": auc_interval, "bots": 100, "humans": human_count},
        "audit": {
            "beats_model": baseline_wins,
            "easy": False,
            "depth_2_tree": baseline,
            "single_feature": baseline,
        },
        "trust": {"test": verdict_rates},
    }


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, "Fit for verdicts on accounts like those"),
        ({"auc_interval": (0.5, 0.65)}, "Not fit for use: it hardly tells"),
        ({"auc_interval": (0.6, 1)}, "Not shown to be fit"),
        ({"baseline_wins": True}, "Not fit for use: a simple rule"),
        ({"false_positive_rate": 0.04}, "Fit only for ranking"),
        ({"false_positive_rate": 0.043, "human_count": 23}, "Fit only for ranking"),
        ({"false_positive_rate": 0.014, "human_count": 140}, "Fit for verdicts"),
        ({"false_negative_rate": 0.3}, "Fit only for ranking"),
        ({"abstention_rate": 0.8}, "Fit mainly for ranking"),
    ],
)
def test_conclusion_names_most_severe_failure(manifest, changes, expected):
    manifest = manifest.model_copy(update={"tested": {SAME_SOURCE: {}}})
    result = check_acceptance(manifest, make_metrics(**changes))
    assert result.conclusion.startswith(expected)
    assert "not tested" in result.evidence[-1]


def test_held_out_sources_extend_conclusion(manifest):
    metrics_by_source = {"one": {"roc_auc": 0.75}, "other": {"roc_auc": 0.9}}
    manifest = manifest.model_copy(update={"tested": metrics_by_source})
    result = check_acceptance(manifest, make_metrics())
    assert result.conclusion == "Fit for verdicts on other collections too."
    assert "0.75 to 0.90" in result.evidence[-1]
