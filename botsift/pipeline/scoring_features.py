"""The features of new data, computed as they were for a bundle's training data."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from botsift.bundle.manifest import PreprocessingConfig
from botsift.core.choices import Device
from botsift.core.errors import BotsiftError
from botsift.core.tables import Tables
from botsift.features.embed import VECTOR_COLUMNS
from botsift.features.graph import GraphSettings
from botsift.features.table import Features, Rows
from botsift.pipeline.feature_table import read_features
from botsift.pipeline.ingest import add_tables
from botsift.pipeline.sequence import run_feature_steps, run_text_steps
from botsift.pipeline.workspace import MemoryWorkspace
from botsift.text.encoder.embedder import Embedder
from botsift.text.llm.rewrite import DryRun
from botsift.text.llm.settings import RewriteSettings


def load_embedder(
    preprocessing: PreprocessingConfig, columns: Collection[str], device: Device
) -> Embedder | None:
    """Return the embedder of `preprocessing` on `device`, or None if `columns` need none."""
    if not preprocessing.encoder or set(VECTOR_COLUMNS).isdisjoint(columns):
        return None
    return Embedder(preprocessing.encoder.adapt_to_device(device), device)


def compute_scoring_features(
    tables: Tables,
    preprocessing: PreprocessingConfig,
    columns: Collection[str],
    embedder: Embedder | None,
    rewrite: RewriteSettings | None,
    successor: str | None,
    device: Device,
) -> tuple[Features, Rows]:
    """Return a graph with the `columns`, and the row in it of each account of `tables`.

    Every account is processed like a labelled account in training. If training processed
    unlabelled accounts differently, the input's labelled accounts get their rows in a second copy
    of the graph, in which the unlabelled ones are processed that way too.

    Args:
        embedder: From `load_embedder`.
        rewrite: The settings of the LLM rewrite, or None to skip it.
        successor: An LLM to ask in place of a retired one.
    """
    params = {
        "device": device,
        "data": {"max_posts": preprocessing.max_posts},
        "emoji": {"mode": preprocessing.emoji_mode},
        "rewrite": rewrite.model_dump() if rewrite else {"backend": "none"},
        "embed": {
            "posts": preprocessing.embedded_posts,
            "support_posts": preprocessing.support_posts,
        },
    }

    def compute_features(tables: Tables, graph: GraphSettings) -> Features:
        workspace = MemoryWorkspace(params | {"graph": graph.model_dump()})
        add_tables(workspace, tables)
        try:
            run_text_steps(workspace, columns, successor)
        except DryRun as stop:
            raise BotsiftError(
                f"This model reads rewritten posts. {stop.plan} "
                "Pass --rewrite send to send them, or --rewrite skip to score without rewrites."
            ) from None
        run_feature_steps(workspace, embedder)
        return read_features(workspace, columns)

    all_labelled = replace(tables, accounts=tables.accounts.with_columns(label=0))
    features = compute_features(all_labelled, GraphSettings(nodes="all"))
    rows = np.arange(len(features))
    is_labelled = tables.accounts["label"].is_not_null().to_numpy()
    if is_labelled.all() or not is_labelled.any() or not _is_label_dependent(preprocessing):
        return features, rows
    training_features = compute_features(tables, preprocessing.graph)
    labelled_rows = training_features.find_rows(tables.accounts["id"].filter(is_labelled))
    features, rows[is_labelled] = Features.stack(
        [(features, rows[:0]), (training_features, labelled_rows)]
    )
    return features, rows


def _is_label_dependent(preprocessing: PreprocessingConfig) -> bool:
    """Return whether `preprocessing` treats unlabelled accounts differently from labelled ones."""
    return (
        preprocessing.graph.nodes == "labelled"
        or preprocessing.support_posts != "same"
        or "labelled" in preprocessing.rewrite.scope
    )
