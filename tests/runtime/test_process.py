"""Process-wide settings: who applies them, and their values on different machines."""

import math
import os
import re
import subprocess
import sys

import pytest
import torch
from conftest import DEMO, run
from imports import ROOT

from botsift.core.errors import BotsiftError
from botsift.runtime import devices, threads

CGROUP_V1 = "4:cpu,cpuacct:/docker/abc\n3:memory:/docker/abc\n0::/"


@pytest.mark.parametrize(
    ("cgroups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 1.5),
        ("0::/", {"cpu.max": "max 100000\n"}, math.inf),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "300000 100000"}, 0.5),
        (
            CGROUP_V1,
            {"cpu,cpuacct/cpu.cfs_quota_us": "200", "cpu,cpuacct/cpu.cfs_period_us": "100"},
            2,
        ),
        (
            CGROUP_V1,
            {"cpu,cpuacct/cpu.cfs_quota_us": "-1", "cpu,cpuacct/cpu.cfs_period_us": "1"},
            math.inf,
        ),
    ],
)
def test_cpu_quota_is_minimum_over_cgroups(tmp_path, cgroups, files, expected):
    mounted = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (mounted | {"proc/self/cgroup": cgroups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert threads.get_cpu_quota(tmp_path) == expected


@pytest.mark.parametrize(
    ("platform", "quota", "user_value", "expected"),
    [
        ("linux", 1.5, None, "2"),
        ("linux", 64, None, None),
        ("linux", 1.5, "6", "6"),
        ("darwin", math.inf, None, "1"),
    ],
)
def test_thread_count_follows_quota_unless_set(monkeypatch, platform, quota, user_value, expected):
    monkeypatch.setattr(os, "environ", {"OMP_NUM_THREADS": user_value} if user_value else {})
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setattr(threads, "get_cpu_quota", lambda: quota)
    threads.set_thread_defaults()
    assert os.environ.get("OMP_NUM_THREADS") == expected


@pytest.mark.skipif(sys.platform != "linux", reason="asks GNU's OpenMP")
def test_stages_shorten_openmp_spin():
    command = [sys.executable, "-c", "import stages, pydivsufsort"]  # its OpenMP loads fastest
    process = subprocess.run(
        command, cwd=ROOT, env={"OMP_DISPLAY_ENV": "verbose"}, capture_output=True
    )
    assert int(re.findall(rb"GOMP_SPINCOUNT = '(\d+)'", process.stderr)[0]) <= 2000  # from 300,000


@pytest.mark.parametrize(("running", "expected"), [(1, False), (4, False), (5, True)])
def test_machine_is_busy_from_half_of_cores(tmp_path, monkeypatch, running, expected):
    (tmp_path / "proc").mkdir()
    (tmp_path / "proc/loadavg").write_text(f"9.00 9.00 9.00 {running}/321 4567\n")
    monkeypatch.setattr(os, "cpu_count", lambda: 8)
    assert threads.is_machine_busy(tmp_path) == expected


def test_unsupported_device_falls_back_to_cpu_with_one_warning(monkeypatch, caplog, request):
    def launch_kernel(*_, **__):
        raise torch.AcceleratorError("CUDA error: no kernel image is available\nmore")

    devices._has_usable_gpu.cache_clear()
    request.addfinalizer(devices._has_usable_gpu.cache_clear)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", launch_kernel)
    assert [devices.choose_device("auto").type for _ in range(2)] == ["cpu", "cpu"]
    assert caplog.text.count("no kernel image") == 1
    with pytest.raises(BotsiftError, match=r"no kernel image.*Install a build.*device to cpu"):
        devices.choose_device("cuda")


HOST_SCRIPT = """
import gc, os, signal, sys
import lightgbm, polars, sklearn, torch
import botsift.networks.pyg, transformers.modeling_utils  # libraries may set variables at import

def get_state():
    return {
        "environment": dict(os.environ),
        "switch interval": sys.getswitchinterval(),
        "gc": gc.get_threshold(),
        "SIGTERM": signal.getsignal(signal.SIGTERM),
        "torch RNG": torch.get_rng_state().tolist(),
        "torch threads": torch.get_num_threads(),
        "determinism": torch.are_deterministic_algorithms_enabled(),
    }

before = get_state()
params = {"embed.model": sys.argv[2], "embed.posts": 1, "botrgcn.epochs": 1, "split.folds": 2}
botsift.fit(sys.argv[1], "botrgcn", params=params).score(sys.argv[1])
print([name for name, value in get_state().items() if value != before[name]])
"""


def test_python_calls_leave_host_process_unchanged_and_print_nothing(encoder):
    process = run("python", "-c", HOST_SCRIPT, DEMO, encoder)
    assert process.stdout == "[]\n"
    assert "Warning" not in process.stderr


def test_import_sets_no_environment_variable():
    script = "import os; before = {**os.environ}; import botsift; print(before == {**os.environ})"
    process = subprocess.run([sys.executable, "-c", script], cwd=ROOT, env={}, capture_output=True)
    assert process.stdout.strip() == b"True"
