"""Step: the `embed` feature step, with the encoder that it pins."""

from dataclasses import replace

from botsift.features import embed
from botsift.features.base import StepInputs
from botsift.pipeline import paths
from botsift.pipeline.feature_step import read_planned_columns, run_feature_step
from botsift.pipeline.workspace import Workspace
from botsift.text.emojis import EmojiSettings
from botsift.text.encoder.embedder import Embedder, create_embedder
from botsift.text.encoder.pinning import PinnedEncoder
from botsift.text.encoder.settings import EmbedSettings


def run_embed(workspace: Workspace, embedder: Embedder | None = None) -> None:
    """Store the text vectors. Without an `embedder`, pin `embed.model` and record it."""
    if embedder is None:
        if read_planned_columns(workspace, embed.STEP):
            settings = workspace.get_settings("embed", EmbedSettings)
            embedder = create_embedder(settings, workspace.device, workspace.engine)
        workspace.write_json(embedder and embedder.pinned.model_dump(), paths.ENCODER)
    run_feature_step(
        workspace, embed.STEP, lambda inputs: add_embedder(workspace, inputs, embedder)
    )


def read_encoder(workspace: Workspace) -> PinnedEncoder | None:
    """Return the encoder that `run_embed` pinned, or None if the step was skipped."""
    fields = workspace.read_json(paths.ENCODER)
    return PinnedEncoder(**fields) if fields else None


def add_embedder(workspace: Workspace, inputs: StepInputs, embedder: Embedder | None) -> StepInputs:
    """Return `inputs` with the `embedder`, restricted to the accounts that are graph nodes."""
    if embedder is None:
        return inputs
    accounts = inputs.tables.accounts.join(
        workspace.read_table(paths.NODES), on="id", how="semi", maintain_order="left"
    )
    embedding = embed.EmbeddingInputs(
        embedder,
        workspace.get_settings("embed", EmbedSettings).select_embedded_posts(accounts),
        workspace.get_settings("emoji", EmojiSettings).mode,
    )
    return replace(inputs, tables=replace(inputs.tables, accounts=accounts), embedding=embedding)
