"""Defaults for the numerical libraries' thread counts and spin times."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path

# An idle thread spins for milliseconds by default. On a busy machine that uses up its time slice,
# and the other threads then wait for it at every barrier.
SHORT_SPIN = {
    "GOMP_SPINCOUNT": "2000",  # GNU OpenMP, in iterations
    "KMP_BLOCKTIME": "0",  # LLVM and Intel OpenMP, in milliseconds
    "OPENBLAS_THREAD_TIMEOUT": "16",  # log2 of a cycle count
}
BUSY_MACHINE_SPIN = {"GOMP_SPINCOUNT": "300"}  # would slow small networks on an idle machine


def set_thread_defaults() -> None:
    """Set the thread variables that the user has not set. Libraries read them at import."""
    defaults = {}
    if "OMP_WAIT_POLICY" not in os.environ:
        defaults = SHORT_SPIN | (BUSY_MACHINE_SPIN if is_machine_busy() else {})
    if sys.platform == "darwin":
        # torch, LightGBM and scikit-learn each load their own OpenMP there, which crashes with a
        # second thread (pytorch#191933, LightGBM#6595).
        defaults["OMP_NUM_THREADS"] = "1"
    elif sys.platform == "linux" and (quota := get_cpu_quota()) < len(os.sched_getaffinity(0)):
        defaults["OMP_NUM_THREADS"] = defaults["LOKY_MAX_CPU_COUNT"] = str(math.ceil(quota))
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


def is_machine_busy(root: Path = Path("/")) -> bool:
    """Return whether other runnable threads number at least half of a Linux machine's cores."""
    with suppress(OSError):
        runnable_count = int((root / "proc/loadavg").read_text().split()[3].partition("/")[0])
        return 2 * (runnable_count - 1) >= (os.cpu_count() or 1)
    return False


def get_cpu_quota(root: Path = Path("/")) -> float:
    """Return the tightest CPU quota of this process's cgroups (v1 or v2), in cores."""
    quotas = [math.inf]
    with suppress(OSError):
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            file_names = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if controller else ["cpu.max"]
            cgroup = Path(path.lstrip("/"))
            for ancestor in (cgroup, *cgroup.parents):
                directory = root / "sys/fs/cgroup" / controller / ancestor
                quotas.append(_read_quota([directory / name for name in file_names]))
    return min(quotas)


def _read_quota(paths: list[Path]) -> float:
    with suppress(OSError, ValueError):  # an unlimited quota is written as "max" or -1
        quota, period = map(int, " ".join(path.read_text() for path in paths).split())
        if quota > 0:
            return quota / period
    return math.inf
