"""`embed`, `train` and `botsift score` on an idle machine, and with one busy process per core."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from joblib import cpu_count

from benchmarks.measure import Options, Result, measure_seconds
from benchmarks.projects import create_project, run_module
from botsift.features.steps import STEPS
from botsift.text.cache import get_cache_directory
from botsift.text.encoder.settings import EmbedSettings

IDEAL_SLOWDOWN = 2  # the scheduler leaves the command half of each core


@contextmanager
def run_busy_processes(count: int) -> Iterator[None]:
    """Keep `count` CPU-bound processes running. They also exit if this process is killed."""
    script = f"import os\nwhile os.getppid() == {os.getpid()}: sum(range(10**6))"
    with ExitStack() as stack:
        for _ in range(count):
            process = stack.enter_context(subprocess.Popen([sys.executable, "-c", script]))
            stack.callback(process.kill)
        yield


def time_command(directory: Path, command: list[str], busy_process_count: int) -> float:
    """Return the seconds that `python -m` with `command` takes in the project at `directory`."""
    with run_busy_processes(busy_process_count):
        seconds, _ = measure_seconds(lambda: run_module(directory, *command))
    return round(seconds, 1)


def run(options: Options) -> Result:
    """Return each command's slowdown. `ratio` is `IDEAL_SLOWDOWN` over the largest."""
    data_path = str(options.data.resolve()) if options.data else "data/demo"
    params = {
        "data.path": data_path,
        "embed.model": options.encoder or EmbedSettings().model,
        "embed.posts": max(1, round(2 * options.scale)),
        "train.runs": 1,
    }
    commands = {
        "embed": ["stages.embed"],
        "train": ["stages.train"],
        "score": ["botsift", "score", data_path, "--model", "models/detector", "-o", "scores.csv"],
    }
    timings: dict[str, dict[str, float]] = {name: {} for name in commands}
    with create_project(params) as directory:
        run_module(directory, "dvc", "repro", "depths", "split", *STEPS)
        cache_root = get_cache_directory()
        for condition, busy_process_count in (("quiet", 0), ("busy", cpu_count())):
            # A new cache per condition: empty for `embed`, which fills it for `score`.
            os.environ["BOTSIFT_CACHE"] = str(cache_root / condition)
            for name, command in commands.items():
                timings[name][condition] = time_command(directory, command, busy_process_count)
    for timing in timings.values():
        timing["slowdown"] = round(timing["busy"] / timing["quiet"], 2)
    return {
        "ratio": IDEAL_SLOWDOWN / max(timing["slowdown"] for timing in timings.values()),
        **timings,
        "data": Path(data_path).name if options.data else "the synthetic demo",
    }
