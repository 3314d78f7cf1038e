"""Step: the labelled accounts' post features on truncated timelines."""

from functools import partial

from botsift.features.steps import STEPS
from botsift.features.truncation import compute_truncated_features
from botsift.pipeline import paths
from botsift.pipeline.embed import add_embedder, read_encoder
from botsift.pipeline.feature_step import read_planned_columns, read_step_inputs
from botsift.pipeline.workspace import Workspace
from botsift.text.encoder.embedder import Embedder


def run_truncation(workspace: Workspace) -> None:
    """Store the planned post columns for each post limit."""
    columns = [name for step in STEPS.values() for name in read_planned_columns(workspace, step)]
    inputs = read_step_inputs(workspace, columns, workspace.read_json(paths.TEXT_PLAN))
    if encoder := read_encoder(workspace):
        device = workspace.device
        encoder = workspace.engine.call(partial(encoder.adapt_to_device, device), device)
        inputs = add_embedder(workspace, inputs, Embedder(encoder, device))
    workspace.write_batches(compute_truncated_features(inputs), paths.TRUNCATED_FEATURES)
