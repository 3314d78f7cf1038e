"""The default params, as the code defines them. An experiment rewrites those in params.yaml."""

from typing import Any

from botsift.core.settings import Settings
from botsift.detectors.base import TrainSettings
from botsift.detectors.registry import DETECTORS, ModelSettings, make_detector
from botsift.features.graph import GraphSettings
from botsift.ingest.dataset import DataSettings
from botsift.pipeline.workspace import RuntimeSettings
from botsift.text.emojis import EmojiSettings
from botsift.text.encoder.settings import EmbedSettings
from botsift.text.llm.settings import RewriteSettings
from botsift.training.splits import SplitSettings


def get_default_params() -> dict[str, Any]:
    """Return every param's default, in the blocks and spelling of params.yaml."""
    blocks: dict[str, Settings] = {
        "data": DataSettings(path="data/demo", labels="data/no-labels.csv"),
        "emoji": EmojiSettings(),
        "rewrite": RewriteSettings(),
        "embed": EmbedSettings(),
        "graph": GraphSettings(),
        "split": SplitSettings(),
        "model": ModelSettings(),
        "train": TrainSettings(),
    }
    params = RuntimeSettings().model_dump(mode="json")
    params |= {name: settings.model_dump(mode="json") for name, settings in blocks.items()}
    # params.yaml spells an absent choice "none", because `dvc exp run -S` drops a null.
    params["data"] = {key: value or "none" for key, value in params["data"].items()}
    for name in DETECTORS:
        params |= make_detector(name, {}, "cpu").get_params()
    return params
