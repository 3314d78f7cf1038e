"""The text stages on a real cluster of two nodes on loopback."""

import shutil
import socket
import sys

import polars as pl
import pytest
from conftest import run
from polars.testing import assert_frame_equal

NODE = {"num_cpus": 1, "object_store_memory": 200_000_000}
OUTPUTS = {
    "emoji": "data/emoji/posts.parquet",
    "sentiment": "data/features/sentiment.parquet",
    "embed": "data/features/embed.parquet",
}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if sys.version_info >= (3, 15):
        pytest.skip("Ray has no build for Python 3.15")
    home = tmp_path_factory.mktemp("ray")
    # Without this file a head asks the clouds' metadata addresses where it runs.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with pytest.MonkeyPatch.context() as patch, socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))  # and never listening
        for name, value in {
            "HOME": home,
            "BOTSIFT_CACHE": home / "cache",
            "RAY_AUTH_MODE": "token",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": 0,  # loopback only
            "RAY_USAGE_STATS_ENABLED": 0,
            "RAY_USAGE_STATS_REPORT_URL": f"http://127.0.0.1:{unused_socket.getsockname()[1]}",
        }.items():
            patch.setenv(name, str(value))
        from ray.cluster_utils import Cluster

        nodes = Cluster(initialize_head=True, head_node_args=NODE | {"include_dashboard": False})
        patch.setenv("RAY_ADDRESS", nodes.address)
        yield nodes.add_node(**NODE)
        nodes.shutdown()


@pytest.fixture
def ray_project(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    params = copy / "params.yaml"
    params.write_text(params.read_text().replace("engine: local", "engine: ray"))
    return copy


def test_ray_outputs_equal_local_outputs(cluster, project, ray_project):
    for stage, output in OUTPUTS.items():
        (ray_project / output).unlink()
        run("python", "-m", f"stages.{stage}", cwd=ray_project)
        local, remote = (
            pl.read_parquet(directory / output) for directory in (project, ray_project)
        )
        if stage == "embed":  # a cold cache: other batches can round the last bit differently
            local, remote = (
                table.with_columns(pl.exclude("id").cast(pl.Array(pl.Float32, 16)))
                for table in (local, remote)
            )
            assert_frame_equal(local, remote, abs_tol=2e-3)
        else:
            assert (project / output).read_bytes() == (ray_project / output).read_bytes()


WORKER_KILL_SCRIPT = """
import os, sys, time, ray, polars as pl
from pathlib import Path
from botsift.runtime.ray_engine import RayEngine
node, log = sys.argv[1], Path(sys.argv[2])
def double_batch(batch):
    second = ray.get_runtime_context().get_node_id() == node
    with log.open("a") as lines:
        print(second, file=lines)
    calls = log.read_text().count("True")
    if second and calls == 2:
        os.kill(os.getpid(), 9)
    time.sleep(0.1 if calls > 1 else 1)
    return batch * 2
batches = [pl.DataFrame({"n": [n]}) for n in range(16)]
engine = RayEngine()
for device in (None, "cpu"):
    log.write_text("")
    results = pl.concat(engine.map(double_batch, batches, device))
    print(results["n"].to_list(), len(log.read_text().split()))
"""


def test_killed_worker_loses_no_batch(cluster, tmp_path):
    printed = run(
        "python", "-c", WORKER_KILL_SCRIPT, cluster.node_id, tmp_path / "log"
    ).stdout.splitlines()
    as_tasks, as_actors = (line.rpartition(" ") for line in printed if line.startswith("[0"))
    for results, _, calls in (as_tasks, as_actors):
        assert results == str([*range(0, 32, 2)])
        assert int(calls) > 16


def test_missing_ray_gives_one_line_naming_python_version(ray_project):
    hide_ray = "import sys; sys.modules['ray'] = None; from stages import emoji; emoji.main()"
    process = run("python", "-c", hide_ray, cwd=ray_project, check=False)
    (line,) = process.stderr.splitlines()
    assert process.returncode == 1
    assert "Ray needs Python 3.14" in line
