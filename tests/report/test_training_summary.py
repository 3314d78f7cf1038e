import pytest

from botsift.report.training_summary import describe_training_run


@pytest.mark.parametrize(
    ("scheme", "is_synthetic", "data_label", "method"),
    [
        ("kfold", True, "synthetic data demo", "Cross-validated"),
        ("random", False, "demo", "Tested"),
    ],
)
def test_training_run_log_lines(scheme, is_synthetic, data_label, method):
    data = {"name": "demo", "synthetic": is_synthetic}
    metrics = {
        "record": {"model": "forest", "data": data, "split": {"scheme": scheme}},
        "test": {"accuracy": 0.9, "roc_auc": 0.95},
        "intervals": {"bots": 5, "humans": 7, "accuracy": [0.6, 0.98], "roc_auc": [0.7, 1]},
    }
    assert describe_training_run(metrics) == [
        f"forest on {data_label}, test: accuracy 0.9000, roc_auc 0.9500.",
        f"{method} on 5 bots and 7 humans. "
        "95% intervals: accuracy 0.600 to 0.980, roc_auc 0.700 to 1.000.",
    ]
