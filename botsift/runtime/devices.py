"""Which device and precision to compute in. torch is imported only when a function is called."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Literal

from botsift.core.choices import Device, EncoderPrecision, Precision
from botsift.core.errors import BotsiftError, get_first_line

if TYPE_CHECKING:
    import torch

logger = logging.getLogger(__name__)


def choose_device(name: Device) -> torch.device:
    """Return the device for the setting `name`. `auto` is the GPU if torch can run on it."""
    import torch

    if name == "cpu" or (name == "auto" and not _has_usable_gpu()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise BotsiftError("device is cuda, but torch finds no GPU. Set it to auto or cpu.")
    if message := _probe_gpu():
        raise BotsiftError(f"device is cuda, but {message}, or set device to cpu.")
    return torch.device("cuda")


@cache
def _has_usable_gpu() -> bool:
    import torch

    if not torch.cuda.is_available():
        return False
    if message := _probe_gpu():
        logger.warning("Using the CPU, since %s.", message)
    return not message


def _probe_gpu() -> str | None:
    """Run a kernel and return its error, if any: torch lists GPUs that it has no kernels for."""
    import torch

    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        return (
            f"torch {torch.__version__} cannot run on the GPU ({get_first_line(error)}). "
            "Install a build of torch that supports it"
        )
    return None


@contextmanager
def use_single_thread() -> Iterator[int]:
    """Limit torch to one thread per operation, and yield the previous thread count."""
    import torch

    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield thread_count
    finally:
        torch.set_num_threads(thread_count)


def get_fast_precisions(device: torch.device) -> list[EncoderPrecision]:
    """Return the precisions that `device` multiplies faster than fp32, the fastest first."""
    import torch

    if device.type == "cuda":
        return ["bf16"] if torch.cuda.is_bf16_supported(including_emulation=False) else []
    capabilities = torch.cpu.get_capabilities()
    precisions: list[EncoderPrecision] = []
    if capabilities.get("avx2") and torch.backends.mkldnn.is_available():
        precisions.append("int8")
    if capabilities.get("avx512_bf16"):
        precisions.append("bf16")
    return precisions


def choose_precision(name: Precision | Literal["auto"], device: torch.device) -> Precision:
    """Return the precision for a network or LLM. `auto` is bf16 if `device` is faster in it."""
    if name != "auto":
        return name
    return "bf16" if "bf16" in get_fast_precisions(device) else "fp32"
