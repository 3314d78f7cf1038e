"""Atomic writes and private directories, under errors, concurrency and signals."""

import os
import resource
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import contextmanager

import numpy as np
import polars as pl
import psutil
import pytest
from safetensors.numpy import save_file

from botsift.core.errors import BotsiftError
from botsift.core.files import (
    create_owned_directory,
    create_private_directory,
    write_atomically,
    write_json,
)
from botsift.core.outputs import write_frame
from botsift.core.tables import write_batches, write_table

TABLE = pl.DataFrame({"x": np.random.default_rng(0).random(100_000)})
WRITER_SCRIPT = """
import sys
from pathlib import Path
from botsift.core.files import create_private_directory, write_atomically
from botsift.core.outputs import write_output
output = Path(sys.argv[1], "page.html")
with {context} as path:
    (path / "posts" if path.is_dir() else path).write_text("private")
    print(flush=True)
    input()
"""
PRIVATE_DIRECTORY = "create_private_directory()"
USER_OUTPUT = "write_output(output, ['.html'], [])"
STAGE_OUTPUT = "write_atomically(output)"


def read_directory(directory):
    return {path.name: path.read_text() for path in directory.iterdir()}


def count_private_files(directory):
    return sum(path.read_text() == "private" for path in directory.rglob("*") if path.is_file())


def write_and_interrupt(path):
    with write_atomically(path) as temporary_path:
        temporary_path.write_text("partial")
        raise KeyboardInterrupt


def write_weights(table, path):
    with write_atomically(path) as temporary_path:
        save_file({"x": table.to_numpy()}, temporary_path)


@contextmanager
def start_writer(context, directory):
    """Yield a process that is blocked inside `context`, with one private file in `directory`."""
    with psutil.Popen(
        [sys.executable, "-c", WRITER_SCRIPT.format(context=context), directory],
        env=os.environ | {"TMPDIR": str(directory)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        process.stdout.readline()
        assert count_private_files(directory) == 1
        yield process


def test_interrupted_write_keeps_old_output(tmp_path):
    (tmp_path / "out").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_and_interrupt(tmp_path / "out")
    assert read_directory(tmp_path) == {"out": "old"}


@pytest.mark.parametrize("first_name", ["run-2", "run"])
def test_concurrent_writes_both_succeed(tmp_path, first_name):
    with write_atomically(tmp_path / first_name) as first_path:
        first_path.write_text("first")
        with write_atomically(tmp_path / "run") as second_path:
            second_path.write_text("second")
    assert read_directory(tmp_path) == {"run": "second"} | {first_name: "first"}


def test_cleanup_keeps_unrelated_directory_with_same_prefix(tmp_path):
    (tmp_path / ".partial-run-notes").mkdir()
    write_json({}, tmp_path / "run")
    assert (tmp_path / ".partial-run-notes").is_dir()


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("out.parquet", write_table),
        ("out.parquet", lambda table, path: write_batches([table], path)),
        ("out.json", lambda table, path: write_json(table.rows(), path)),
        ("out.safetensors", write_weights),
        ("out.csv", lambda table, path: write_frame(table, path, ())),
        ("out.parquet", lambda table, path: write_frame(table, path, ())),
        ("out.jsonl", lambda table, path: write_frame(table, path, ())),
    ],
)
def test_full_disk_names_file_and_keeps_old_output(tmp_path, name, write):
    (tmp_path / name).write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        with pytest.raises(BotsiftError, match=f"Cannot write .*{name}: .* Free some space"):
            write(TABLE, tmp_path / name)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert read_directory(tmp_path) == {name: "old"}


def test_unwritable_directory_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BotsiftError, match=r"Cannot write .*out\.json: .* must be writable"):
        write_json({}, tmp_path / "file/out.json")


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("context", [PRIVATE_DIRECTORY, USER_OUTPUT])
def test_killed_process_leaves_no_file(tmp_path, context, signal_number):
    with start_writer(context, tmp_path) as process:
        os.killpg(process.pid, signal_number)
        process.stdout.read()  # returns once the cleanup process has exited too
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("context", [PRIVATE_DIRECTORY, STAGE_OUTPUT])
def test_abandoned_files_are_removed_only_after_owner_exits(tmp_path, monkeypatch, context):
    def trigger_cleanup():
        with create_private_directory() as directory:
            assert directory.parent.stat().st_mode & 0o077 == 0
        write_json({}, tmp_path / "other.json")

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with start_writer(context, tmp_path) as process:
        trigger_cleanup()
        for member in (*process.children(), process):  # as in a power failure
            member.kill()
        process.wait()
    assert count_private_files(tmp_path) == 1
    trigger_cleanup()
    assert [path.name for path in tmp_path.iterdir()] == ["other.json"]


def test_owned_directory_is_removed_with_owner():
    owner = threading.Event()
    directory = create_owned_directory(owner)
    with create_private_directory():
        assert directory.is_dir()
    del owner
    assert not directory.parent.exists()
