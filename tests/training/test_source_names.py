"""Source names that equal an internal marker, under `split.scheme=source`."""

import numpy as np
import polars as pl
import pytest

import botsift

PARAMS = {"split.scheme": "source", "split.folds": 2, "forest.trees": 10}
SOURCE_SIZE = 60


def fit_with_sources(sources):
    rng = np.random.default_rng(0)
    labels = np.arange(SOURCE_SIZE * len(sources)) % 2
    accounts = pl.DataFrame(
        {
            "id": [f"account{index}" for index in range(len(labels))],
            "label": labels,
            "source": np.repeat(sources, SOURCE_SIZE).tolist(),
            "followers_count": rng.lognormal(5 - 2 * labels).astype(int),
            "statuses_count": rng.lognormal(5 + labels).astype(int),
        }
    )
    return botsift.fit(accounts, "forest", params=PARAMS).bundle.manifest


@pytest.fixture(scope="module")
def expected_manifest():
    return fit_with_sources(["first", "zeta"])


@pytest.mark.parametrize(
    ("source", "expected_key"), [("all", "all"), ("test accounts", "test accounts (source)")]
)
def test_source_name_changes_no_metric(expected_manifest, source, expected_key):
    manifest = fit_with_sources([source, "zeta"])
    expected = expected_manifest.tested
    assert manifest.tested == {expected_key: expected["first"], "zeta": expected["zeta"]}
    assert len(manifest.get_unseen_source_metrics("roc_auc")) == 2
