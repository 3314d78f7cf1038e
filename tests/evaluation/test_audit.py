import numpy as np
from labelled_accounts import make_labelled_accounts

from botsift.evaluation.audit import audit_shortcuts
from botsift.report.training_summary import describe_audit_warnings
from botsift.training.splits import SplitSettings, make_splits


def run_audit(accounts, model_auc=1.0, **feature_columns):
    noise = np.random.default_rng(0).random(accounts.height)
    features = accounts.select("id", noise=noise, **feature_columns)
    return audit_shortcuts(make_splits(accounts, SplitSettings(), 1), features, model_auc)


def test_audit_names_leaking_feature():
    audit = run_audit(make_labelled_accounts(), model_auc=0.9, leak="label")
    assert audit["single_feature"]["name"] == "leak"
    easy_warning, baseline_warning = describe_audit_warnings(audit)
    assert "is easy" in easy_warning
    assert "A shortcut beats the model" in baseline_warning


def test_noise_feature_causes_no_warning():
    assert describe_audit_warnings(run_audit(make_labelled_accounts())) == []


def test_class_imbalance_is_not_easy():
    assert not run_audit(make_labelled_accounts(20, 2000))["easy"]


def test_small_test_set_is_not_easy():
    assert not run_audit(make_labelled_accounts(5, 55), leak="label")["easy"]
