"""An input as a PyTorch Geometric graph, for users' own models."""

from collections.abc import Mapping
from typing import Any

import torch

from botsift.api.dataset import Data, File, read
from botsift.core.tables import SPLITS
from botsift.features.base import NUMBER_TYPE
from botsift.features.steps import STEPS
from botsift.networks import pyg
from botsift.pipeline.feature_table import read_features
from botsift.pipeline.ingest import add_tables
from botsift.pipeline.sequence import run_feature_steps, run_text_steps
from botsift.pipeline.workspace import MemoryWorkspace

MASK_NAMES = ("train_mask", "val_mask", "test_mask")  # in the order of SPLITS


def graph(
    data: Data,
    *,
    posts: Any = None,
    edges: Any = None,
    labels: Any = None,
    columns: Mapping[str, str] | None = None,
    platform: str | None = None,
    profile: File | None = None,
) -> pyg.Data:
    """Return a graph with one node per account, sorted by id. The arguments are as for `read`.

    An edge runs from a follower to the followed account. `x` has the `feature_names`: the numeric
    features that need no text model, unscaled, and 0 where `known` is false. `y` is 1 for a bot, 0
    for a human and -1 without a label.
    """
    dataset = read(
        data,
        posts=posts,
        edges=edges,
        labels=labels,
        columns=columns,
        platform=platform,
        profile=profile,
    )
    feature_names = [
        name
        for step in STEPS.values()
        if not step.changed_text_columns
        for name, dtype in step.column_types.items()
        if dtype == NUMBER_TYPE
    ]
    workspace = MemoryWorkspace({"data": {"max_posts": "all"}})
    add_tables(workspace, dataset.tables)
    run_text_steps(workspace, feature_names)
    run_feature_steps(workspace)
    features = read_features(workspace, feature_names)
    values = torch.tensor(features.matrix(feature_names)).contiguous()
    account_splits = dataset.accounts["split"]
    masks = {
        name: torch.tensor(account_splits.eq_missing(split).to_numpy())
        for name, split in zip(MASK_NAMES, SPLITS, strict=True)
        if account_splits.count()
    }
    return pyg.Data(
        x=values.nan_to_num(),
        known=~values.isnan(),
        edge_index=torch.tensor(features.follows),
        y=torch.tensor(dataset.accounts["label"].fill_null(-1).to_numpy()).long(),
        id=dataset.accounts["id"].to_list(),
        feature_names=feature_names,
        **masks,
    )
