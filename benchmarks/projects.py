"""Temporary DVC projects, and the time and memory that their stages use."""

import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
from ruamel.yaml import YAML

from botsift.cli.project.init import init_project
from botsift.cli.project.programs import build_stage_environment
from botsift.core.errors import BotsiftError
from botsift.core.files import create_private_directory

POLL_INTERVAL_SECONDS = 0.1

type StageCost = dict[str, float]


@dataclass
class _StageUsage:
    seconds: float = 0
    peak_bytes: int = 0
    cpu_seconds_by_pid: dict[int, float] = field(default_factory=dict)

    def to_cost(self) -> StageCost:
        return {
            "seconds": round(self.seconds, 1),
            "cpu_seconds": round(sum(self.cpu_seconds_by_pid.values()), 1),
            "peak_gb": round(self.peak_bytes / 1e9, 2),
        }


@contextmanager
def create_project(overrides: Mapping[str, object]) -> Iterator[Path]:
    """Yield the directory of a temporary project, with the dotted keys in `overrides` set."""
    with create_private_directory() as directory:
        init_project(directory)
        params = YAML().load(directory / "params.yaml")
        for name, value in overrides.items():
            block, key = name.split(".")
            params[block][key] = value
        YAML().dump(params, directory / "params.yaml")
        yield directory


def run_module(directory: Path, *arguments: str) -> None:
    """Run `python -m` with `arguments` in the project at `directory`."""
    _wait_for_success(_start_module(directory, *arguments))


def measure_stages(directory: Path, *targets: str) -> dict[str, StageCost]:
    """Run `dvc repro` on `targets`, and return each stage's cost. Memory includes DVC's own."""
    usages = defaultdict[str, _StageUsage](_StageUsage)
    dvc_process = _start_module(directory, "dvc", "repro", *targets)
    sample_time = time.perf_counter()
    while dvc_process.poll() is None:
        time.sleep(POLL_INTERVAL_SECONDS)
        previous_time, sample_time = sample_time, time.perf_counter()
        with suppress(psutil.Error):  # a process may exit between two calls
            descendants = dvc_process.children(recursive=True)
            if stage := _find_running_stage(descendants):
                usage = usages[stage]
                usage.seconds += sample_time - previous_time
                rss = sum(process.memory_info().rss for process in [dvc_process, *descendants])
                usage.peak_bytes = max(usage.peak_bytes, rss)
                for process in descendants:
                    cpu_times = process.cpu_times()
                    usage.cpu_seconds_by_pid[process.pid] = cpu_times.user + cpu_times.system
    _wait_for_success(dvc_process)
    return {stage: usage.to_cost() for stage, usage in usages.items()}


def _find_running_stage(processes: Sequence[psutil.Process]) -> str | None:
    """Return NAME from a command `python -m stages.NAME`."""
    for process in processes:
        _, _, stage = " ".join(process.cmdline()).partition("-m stages.")
        if stage:
            return stage
    return None


def _start_module(directory: Path, *arguments: str) -> psutil.Popen:
    environment = build_stage_environment() | {"PYTHONPATH": str(directory)}
    # This process chose it for the load at its own start. The child must choose again.
    environment.pop("GOMP_SPINCOUNT", None)
    command = [sys.executable, "-m", *arguments]
    return psutil.Popen(command, cwd=directory, env=environment, stdout=subprocess.DEVNULL)


def _wait_for_success(process: psutil.Popen) -> None:
    if process.wait():
        raise BotsiftError(f"{' '.join(process.args)} failed.")
