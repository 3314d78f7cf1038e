"""Step: fit the detector once per run, and build run 0's bundle."""

from typing import Any

from botsift.bundle.manifest import PreprocessingConfig
from botsift.bundle.store import Bundle
from botsift.detectors.base import TrainSettings
from botsift.detectors.registry import ModelSettings, make_detector
from botsift.features.graph import GraphSettings
from botsift.features.table import Features
from botsift.features.truncation import TruncatedFeatures
from botsift.pipeline import paths
from botsift.pipeline.embed import read_encoder
from botsift.pipeline.feature_table import read_features
from botsift.pipeline.workspace import Workspace
from botsift.runtime.devices import choose_device, choose_precision
from botsift.text.emojis import EmojiSettings
from botsift.text.encoder.settings import EmbedSettings
from botsift.training.bundling import TrainingResult, summarize_training_data, train_bundle
from botsift.training.splits import SplitSettings, describe_splits


def run_train(workspace: Workspace) -> Bundle:
    """Store the predictions, learning curves and record, and return the bundle without its card."""
    name = workspace.get_settings("model", ModelSettings).name
    detector = make_detector(name, workspace.params, workspace.device)
    features = read_features(workspace, detector.columns)
    accounts = workspace.scan_table(paths.ACCOUNTS).select("label", "platform", "source").collect()
    result = train_bundle(
        name,
        workspace.params,
        workspace.device,
        features,
        TruncatedFeatures(workspace.scan_table(paths.TRUNCATED_FEATURES)),
        workspace.read_table(paths.SPLITS),
        _build_preprocessing_config(workspace),
        summarize_training_data(workspace.read_json(paths.INGEST_SUMMARY), accounts),
    )
    workspace.write_table(result.predictions, paths.PREDICTIONS)
    workspace.write_table(result.learning, paths.LEARNING_CURVES)
    workspace.write_json(_build_record(workspace, result, features), paths.TRAINING_RECORD)
    return result.bundle


def _build_preprocessing_config(workspace: Workspace) -> PreprocessingConfig:
    embed_settings = workspace.get_settings("embed", EmbedSettings)
    return PreprocessingConfig(
        max_posts=workspace.params["data"]["max_posts"],
        emoji_mode=workspace.get_settings("emoji", EmojiSettings).mode,
        rewrite=workspace.read_json(paths.REWRITE_RECORD)["config"],
        encoder=read_encoder(workspace),
        embedded_posts=embed_settings.posts,
        support_posts=embed_settings.support_posts,
        graph=workspace.get_settings("graph", GraphSettings),
    )


def _build_record(
    workspace: Workspace, result: TrainingResult, features: Features
) -> dict[str, Any]:
    """Return the content of metrics/record.json."""
    manifest = result.bundle.manifest
    config = manifest.recipe
    rewrite_record = workspace.read_json(paths.REWRITE_RECORD)
    split_settings = workspace.get_settings("split", SplitSettings).model_dump(mode="json")
    post_limits = {"posts": config.embedded_posts, "support_posts": config.support_posts}
    device_type, precision = "cpu", None
    if result.learning.height:  # only the networks have epochs, and only they use torch
        device = choose_device(workspace.device)
        requested_precision = workspace.get_settings("train", TrainSettings).precision
        device_type, precision = device.type, choose_precision(requested_precision, device)
    return {
        "model": manifest.detector,
        "data": manifest.data.model_dump(),
        "split": split_settings | describe_splits(workspace.read_table(paths.SPLITS)),
        "training_accounts": result.train_counts,
        "graph": {"nodes": len(features), "edges": features.follows.shape[1]},
        "emoji": config.emoji_mode,
        "rewrite": config.rewrite.describe(),
        "rewrites": {"used": rewrite_record["rewritten"], "rejected": rewrite_record["rejected"]},
        "encoder": config.encoder and config.encoder.model_dump() | post_limits,
        "device": device_type,
        "precision": precision,
        "tested": manifest.tested,
    }
