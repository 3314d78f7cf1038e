import math

import polars as pl
import pytest
from labelled_accounts import make_labelled_accounts

from botsift.evaluation import summary
from botsift.evaluation.metrics import METRICS
from botsift.training.splits import SplitSettings, make_splits

NO_LEARNING_CURVES = pl.DataFrame(
    schema={"curve": pl.String, "epoch": pl.Int64, "loss": pl.Float64}
)


def make_predictions(class_size):
    """Return held-out predictions of 0.75 for each bot and 0.25 for each human."""
    splits = make_splits(make_labelled_accounts(class_size, class_size), SplitSettings(), 1)
    return splits.filter(pl.col("split") != "train").with_columns(
        probability=0.25 + 0.5 * pl.col("label"),
        verdict=pl.col("label").replace_strict({0: "unsure", 1: "bot"}),
    )


def test_decision_metrics_match_manual_values():
    assert summary.compute_decision_metrics(make_predictions(20)) == {
        "calibration_error": 0.25,
        "false_positive_rate": 0,
        "bots_found": 1,
        "bots_called_human": 0,
        "unsure": 0.5,
    }


def test_final_loss_matches_manual_value():
    curves = summary.append_final_loss(NO_LEARNING_CURVES, make_predictions(20))
    assert curves["loss"].to_list() == pytest.approx([-math.log(0.75)])


def test_five_labels_per_class_give_null_validation_metrics():
    predictions = make_predictions(5)
    validation = predictions.filter(split="validation")
    assert validation.is_empty()
    assert set(summary.compute_decision_metrics(validation).values()) == {None}
    assert summary.append_final_loss(NO_LEARNING_CURVES, predictions).is_empty()
    run_metrics = summary.compute_run_metrics(summary.pool_folds(predictions))
    assert summary.compute_mean_metrics(run_metrics, "validation") == dict.fromkeys(METRICS)
    assert summary.compute_mean_metrics(run_metrics, "test") == dict.fromkeys(METRICS, 1)
