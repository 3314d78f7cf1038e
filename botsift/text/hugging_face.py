"""Load models from Hugging Face without its logs, warnings and progress bars.

Only a call imports the libraries, which are slow to import.
"""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from botsift.core.choices import EncoderPrecision
from botsift.core.errors import BotsiftError, get_first_line

if TYPE_CHECKING:
    import torch


def download_config(model: str, revision: str) -> Path:
    """Return the path of config.json in the local snapshot of `model` at `revision`."""
    from huggingface_hub import hf_hub_download

    with _suppress_hub_output():
        return Path(hf_hub_download(model, "config.json", revision=revision))


def load_pretrained(
    auto_class: Any,
    name: str,
    revision: str | None,
    precision: EncoderPrecision,
    device: torch.device,
) -> tuple[Any, Any]:
    """Return the tokenizer and the `auto_class` model of `name`, a hub id or a directory.

    Only safetensors are read, and no code from the repository runs. int8 loads as fp32.
    """
    import torch
    from transformers import AutoTokenizer

    options = {"revision": revision, "trust_remote_code": False}
    dtype = torch.bfloat16 if precision == "bf16" else torch.float32
    # Weights that the checkpoint lacks, such as a pooler's, are drawn from the global generator.
    with suppress_transformers_output(), torch.random.fork_rng(devices=[]):
        try:
            tokenizer = AutoTokenizer.from_pretrained(name, **options)
            model = auto_class.from_pretrained(name, dtype=dtype, use_safetensors=True, **options)
        except Exception as error:  # the hub, HTTP and safetensors errors share no base class
            message = f"Cannot load the model {name!r}: {get_first_line(error)}"
            raise BotsiftError(message) from error
        return tokenizer, model.to(device)


@contextmanager
def suppress_transformers_output() -> Iterator[None]:
    """Hide warnings, logs and progress bars, and restore their settings on exit.

    The settings are process-wide, so do not enter this from concurrent threads.
    """
    from transformers.utils.logging import set_tqdm_hook

    previous_hook = set_tqdm_hook(_create_disabled_progress_bar)
    try:
        with _suppress_hub_output(), _suppress_logger("transformers"):
            yield
    finally:
        set_tqdm_hook(previous_hook)


@contextmanager
def _suppress_hub_output() -> Iterator[None]:
    from huggingface_hub.utils.tqdm import disable_progress_bars

    with (
        warnings.catch_warnings(action="ignore"),
        disable_progress_bars(),
        _suppress_logger("huggingface_hub"),
    ):
        yield


@contextmanager
def _suppress_logger(name: str) -> Iterator[None]:
    """Import the library `name` first, because importing it sets its logger's level."""
    library_logger = logging.getLogger(name)
    previous_level = library_logger.level
    library_logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        library_logger.setLevel(previous_level)


def _create_disabled_progress_bar(
    factory: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    return factory(*args, **kwargs | {"disable": True})
