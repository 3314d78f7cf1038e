"""The neural detectors: ablation switches, sampling, global torch state and CUDA."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from demo_task import build_demo_task, create_small_detector
from imports import ROOT

from botsift.detectors.registry import make_detector
from botsift.features.groups import FEATURE_GROUPS
from botsift.features.table import NETWORK

RESGAT_GROUPS = ("numeric", "configuration", "description", "text", "dna")
ABLATIONS = {
    "esa_botrgcn": {
        "sentiment": ["none", "basic"],
        "emoji_counts": [False],
        "fusion": ["concat"],
        "graph_layer": ["gcn", "gat", "none"],
        "layers": [1, 3],
        "counts": ["log"],
        "optimizer": ["adam"],
        "dropout": [0],
    },
    "resgat_film": {
        **{switch: [False] for switch in (*RESGAT_GROUPS, "subgraphs", "film", "residual")},
        "graph_layer": ["gcn", "gat", "han", "hgt", "none"],
        "focal_exponent": [0],
        "dna_length": [5],
    },
}
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")),
]


@pytest.fixture
def task():
    return build_demo_task()


def get_global_torch_state(device):
    return {
        "cpu_rng": torch.get_rng_state().tolist(),
        "cuda_rng": torch.cuda.get_rng_state().tolist() if device == "cuda" else None,
        "deterministic_mode": torch.get_deterministic_debug_mode(),
        "fills_memory": torch.utils.deterministic.fill_uninitialized_memory,
    }


@pytest.mark.parametrize("name", ABLATIONS)
def test_each_ablation_changes_log_odds(task, name):
    variants = [{}]
    for key, values in ABLATIONS[name].items():
        variants += [{key: value} for value in values]
    results = []
    for overrides in variants:
        detector = create_small_detector(name, epochs=2, **overrides)
        detector.fit(task)
        results.append(detector.log_odds(task.features, task.validation.rows))
    assert np.isfinite(results).all()
    assert len({log_odds.tobytes() for log_odds in results}) == len(variants)


@pytest.mark.parametrize("enabled_group", ["numeric", "dna"])
def test_resgat_ignores_disabled_feature_groups(task, enabled_group):
    switches = {group: group == enabled_group for group in RESGAT_GROUPS}
    detector = create_small_detector("resgat_film", epochs=2, **switches)
    detector.fit(task)
    rows, masked = (
        task.validation.rows,
        task.features.mask(["post_vector", "bio_vector", "verified"]),
    )
    assert np.array_equal(detector.log_odds(task.features, rows), detector.log_odds(masked, rows))


def test_auto_sampling_starts_above_max_full_batch_size(task, monkeypatch):
    def compute_curves(**overrides):
        detector = make_detector("botrgcn", {"botrgcn": {"epochs": 2}}, "cpu")
        detector.fit(replace(task, settings=task.settings.model_copy(update=overrides)))
        return detector.curves

    full_batch_curves = compute_curves(batch_size="all", neighbours="all")
    assert compute_curves() == full_batch_curves
    monkeypatch.setattr("botsift.detectors.network.MAX_FULL_BATCH_SIZE", 100)
    assert full_batch_curves != compute_curves() == compute_curves(batch_size=1024, neighbours=10)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", ["botrgcn", "esa_botrgcn", "resgat_film", "ensemble"])
def test_fit_save_load_and_explain_match_cpu_and_restore_torch_state(task, name, device, tmp_path):
    if device == "cuda":
        task = replace(task, settings=task.settings.model_copy(update={"precision": "auto"}))
    rows = task.validation.rows
    accounts, account_rows = task.features.take(rows), np.arange(len(rows))
    groups = {group: columns for group, columns in FEATURE_GROUPS.items() if group != NETWORK}

    def compute_outputs(detector):
        return [
            detector.log_odds(task.features, rows),
            detector.compute_attributions(accounts, account_rows, groups),
            *detector.compute_attention(task.features, rows).values(),
        ]

    def fit_detector():
        detector = create_small_detector(name, device)
        detector.fit(task)
        return detector

    def load_detector(params, target_device):
        detector = make_detector(name, params, target_device)
        detector.load(tmp_path)
        return detector

    initial_state = get_global_torch_state(device)
    fitted = fit_detector()
    fitted.save(tmp_path)
    expected = compute_outputs(fitted)
    np.testing.assert_equal(compute_outputs(load_detector(fitted.get_params(), device)), expected)
    cpu_outputs = compute_outputs(load_detector(fitted.get_params(), "cpu"))
    for cpu_output, expected_output in zip(cpu_outputs, expected, strict=True):
        np.testing.assert_allclose(cpu_output, expected_output, atol=1e-3, rtol=1e-3)
    assert get_global_torch_state(device) == initial_state

    torch.rand(1), torch.rand(1, device=device)  # the host's generators must not affect a fit
    np.testing.assert_equal(compute_outputs(fit_detector()), expected)


def test_pyg_is_imported_only_to_build_pyg_layers():
    code = """
import sys
from botsift.detectors.registry import make_detector
assert make_detector("ensemble", {}, "cpu").columns
for name in ("botrgcn", "esa_botrgcn"):
    make_detector(name, {}, "cpu").build_network({"numeric": 2})
print("torch_geometric" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b"False"
