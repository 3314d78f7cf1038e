"""The steps in dvc.yaml's order, run in one process for `fit`, scoring and the dry run."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from botsift.features import embed
from botsift.features.steps import STEPS
from botsift.pipeline.embed import run_embed
from botsift.pipeline.emoji import run_emoji
from botsift.pipeline.feature_step import run_feature_step
from botsift.pipeline.graph import run_graph
from botsift.pipeline.plan import run_plan
from botsift.pipeline.rewrite import run_rewrite
from botsift.pipeline.workspace import Workspace
from botsift.text.encoder.embedder import Embedder

if TYPE_CHECKING:
    from botsift.bundle.store import Bundle


def run_text_steps(
    workspace: Workspace, columns: Collection[str] | None = None, successor: str | None = None
) -> None:
    """Plan the `columns` (see `run_plan`), convert the emojis, and rewrite (see `run_rewrite`)."""
    run_plan(workspace, columns)
    run_emoji(workspace)
    run_rewrite(workspace, successor)


def run_feature_steps(workspace: Workspace, embedder: Embedder | None = None) -> None:
    """Build the graph and compute the planned features. `embedder` replaces `embed.model`."""
    run_graph(workspace)
    for step in STEPS.values():
        if step is embed.STEP:
            run_embed(workspace, embedder)
        else:
            run_feature_step(workspace, step)


def run_training(workspace: Workspace, columns: Collection[str]) -> Bundle:
    """Run every step from the ingested tables to the bundle, for a detector's `columns`."""
    # Training imports scikit-learn, which scoring does not need.
    from botsift.pipeline.split import run_split
    from botsift.pipeline.train import run_train
    from botsift.pipeline.truncation import run_truncation

    run_split(workspace)  # first, so that too few labels stop the run before any paid rewrite
    run_text_steps(workspace, columns)
    run_feature_steps(workspace)
    run_truncation(workspace)
    return run_train(workspace)
