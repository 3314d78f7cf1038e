"""A training task on the demo data, built in process without DVC or a text encoder."""

from functools import cache

import numpy as np
import polars as pl
from conftest import DEMO, QUICK

import botsift
from botsift.detectors.base import LabelledAccounts, Task, TrainSettings
from botsift.detectors.registry import make_detector
from botsift.features.base import StepInputs
from botsift.features.embed import VECTOR_COLUMNS
from botsift.features.graph import GraphSettings, build_follow_graph
from botsift.features.steps import COLUMN_TYPES, compute_account_features
from botsift.features.table import Features
from botsift.features.truncation import TruncatedFeatures, compute_truncated_features

VECTOR_WIDTH = 16
VALIDATION_STRIDE = 5


@cache
def build_demo_task():
    """Return a task whose text vectors are noise plus a small shift for bots."""
    dataset = botsift.read(DEMO)
    columns = [name for name in COLUMN_TYPES if name not in VECTOR_COLUMNS]
    inputs = StepInputs(dataset.tables, columns)
    nodes, edges = build_follow_graph(dataset.accounts, dataset.edges, GraphSettings())
    features = Features.join(nodes, edges, [compute_account_features(inputs).table])
    truncated_features = TruncatedFeatures(pl.concat(compute_truncated_features(inputs)).lazy())

    labelled = dataset.accounts.drop_nulls("label")
    rows = features.find_rows(labelled["id"])
    labels = labelled["label"].to_numpy().astype(np.int64)
    rng = np.random.default_rng(0)
    table = features.table
    for name in VECTOR_COLUMNS:
        vectors = rng.normal(size=(len(features), VECTOR_WIDTH))
        vectors[rows] += 0.2 * labels[:, None]
        table = table.with_columns(pl.Series(name, vectors, pl.Array(pl.Float16, VECTOR_WIDTH)))

    def select_accounts(mask):
        return LabelledAccounts(rows[mask], labels[mask], pl.Series([""] * mask.sum()))

    is_validation = rng.permutation(len(rows)) % VALIDATION_STRIDE == 0
    return Task(
        Features(table, features.follows),
        truncated_features,
        select_accounts(~is_validation),
        select_accounts(is_validation),
        seed=0,
        settings=TrainSettings(precision="fp32"),
    )


def create_small_detector(name, device="cpu", **overrides):
    """Return the detector `name` with the QUICK params, and `overrides` in its block."""
    params = {name: {}}
    for dotted_key, value in QUICK.items():
        block, key = dotted_key.split(".")
        params.setdefault(block, {})[key] = value
    params[name] |= overrides
    return make_detector(name, params, device)
