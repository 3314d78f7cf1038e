"""Context managers that make torch reproducible, and restore its global state on exit."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch


@contextmanager
def use_seed(seed: int, device: torch.device) -> Iterator[None]:
    """Fork and seed the generators of the CPU and of `device`, with deterministic algorithms."""
    cuda_devices = [device] if device.type == "cuda" else []
    with (
        torch.random.fork_rng(cuda_devices, device_type="cuda"),
        use_deterministic_algorithms(device),
    ):
        # torch.manual_seed would also seed the devices whose generators were not forked.
        torch.default_generator.manual_seed(seed)
        if cuda_devices:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


@contextmanager
def use_deterministic_algorithms(device: torch.device) -> Iterator[None]:
    """Fix the summation order of scatter operations if `device` is a GPU. A CPU's is fixed."""
    if device.type != "cuda":
        yield
        return
    options: Any = torch.utils.deterministic  # its attributes are untyped
    previous_mode = torch.get_deterministic_debug_mode()
    previous_fill = options.fill_uninitialized_memory
    torch.set_deterministic_debug_mode("warn")
    options.fill_uninitialized_memory = False  # no layer reads uninitialized memory
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(previous_mode)
        options.fill_uninitialized_memory = previous_fill
