"""Measure a call's wall-clock time and peak memory."""

import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from botsift.runtime.process import configure_process, run_as_program

type Result = dict[str, Any]


@dataclass(frozen=True)
class Options:
    """The command-line options that every benchmark receives."""

    data: Path | None
    scale: float
    encoder: str | None


def measure_seconds[T](function: Callable[[], T], repeats: int = 1) -> tuple[float, T]:
    """Return the shortest duration of `repeats` calls of `function`, and the last call's value."""
    durations = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = function()
        durations.append(time.perf_counter() - start)
    return min(durations), value


def format_thread_count(count: int) -> str:
    """Return a phrase such as "on 2 threads"."""
    return "on 1 thread" if count == 1 else f"on {count} threads"


def run_in_subprocess[T](function: Callable[..., T], *arguments: object) -> tuple[T, float]:
    """Return `function(*arguments)` from a new process, and that process's peak memory in GB."""
    # A process forked from this one would inherit its peak. The initializer runs before
    # `function` is unpickled, which imports its module.
    with ProcessPoolExecutor(1, get_context("forkserver"), initializer=configure_process) as pool:
        return pool.submit(_measure_peak_memory, function, *arguments).result()


def _measure_peak_memory[T](function: Callable[..., T], *arguments: object) -> tuple[T, float]:
    with run_as_program():
        value = function(*arguments)
    bytes_per_unit = 1 if sys.platform == "darwin" else 1024
    return value, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e9
