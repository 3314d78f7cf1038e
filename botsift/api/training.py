"""Train a model in this process, by the same steps as `dvc repro`."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from botsift.api.dataset import Data, File, read
from botsift.api.model import Model
from botsift.core.choices import Device
from botsift.core.errors import BotsiftError
from botsift.detectors.registry import make_detector
from botsift.ingest.dataset import DataSettings
from botsift.pipeline import paths
from botsift.pipeline.ingest import add_tables
from botsift.pipeline.sequence import run_training
from botsift.pipeline.workspace import MemoryWorkspace
from botsift.report.card import attach_model_card

SHARED_BLOCKS = ("data", "emoji", "rewrite", "embed", "graph", "split", "train")
# Params that `fit` takes as arguments.
ARGUMENTS = {"data.path": "data", "model.name": "model", "device": "device"}


def fit(
    data: Data,
    model: str = "forest",
    *,
    posts: Any = None,
    edges: Any = None,
    labels: Any = None,
    columns: Mapping[str, str] | None = None,
    platform: str | None = None,
    profile: File | None = None,
    params: Mapping[str, Any] | None = None,
    device: Device = "auto",
) -> Model:
    """Return the detector called `model`, trained and tested on `data` in one run.

    Args:
        data, posts, edges, labels, columns, platform, profile: As for `read`.
        params: Keys of params.yaml, as in {"forest.trees": 50}. The others keep their defaults.
        device: auto, cpu or cuda.
    """
    blocks = _build_blocks(params or {})
    detector = make_detector(model, blocks, device)
    if unused_blocks := sorted(blocks.keys() - {*SHARED_BLOCKS, *detector.get_params()}):
        raise BotsiftError(f"params: {model} does not use the block {unused_blocks[0]}.")
    read_options = {"labels": labels, "columns": columns, "platform": platform, "profile": profile}
    for name in read_options.keys() & blocks["data"].keys():
        if read_options[name] is not None:
            raise BotsiftError(f"Pass either {name}= or the param data.{name}, not both.")
        read_options[name] = blocks["data"].pop(name)
    dataset = read(data, posts=posts, edges=edges, **read_options)
    workspace = MemoryWorkspace(blocks | {"model": {"name": model}, "device": device})
    add_tables(workspace, dataset.tables)
    workspace.write_json(asdict(dataset.summary), paths.INGEST_SUMMARY)
    return Model(attach_model_card(run_training(workspace, detector.columns)), device)


def _build_blocks(params: Mapping[str, Any]) -> dict[str, Any]:
    """Return `params`, whose keys are dotted or name a whole block, as blocks."""
    max_posts = DataSettings.model_fields["max_posts"].default
    blocks: dict[str, Any] = {"train": {"runs": 1}, "data": {"max_posts": max_posts}}
    for name, value in params.items():
        block, _, key = name.partition(".")
        is_block = not key and isinstance(value, Mapping)
        blocks.setdefault(block, {}).update(value if is_block else {key: value})
    for name, argument in ARGUMENTS.items():
        block, _, key = name.partition(".")
        if key in blocks.get(block, {}):
            raise BotsiftError(f"params cannot set {name}. Pass it as the argument `{argument}`.")
    return blocks
