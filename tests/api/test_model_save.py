"""`Model.save` replaces a bundle's files only, and leaves a loadable bundle if it is killed."""

import json
import os
import shutil
import signal
import sys
from itertools import count
from pathlib import Path

import pytest
from conftest import run
from synthetic_source import make_source

import botsift

# Saves the built-in model to a directory, and sends itself SIGKILL before its Nth rename or unlink.
KILLED_SAVE_SCRIPT = """
import itertools, os, signal, sys
from botsift import load
model, operations = load(), itertools.count(1)
def kill_at_limit(event, _):
    if event in ("os.rename", "os.remove") and next(operations) == int(sys.argv[2]):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(kill_at_limit)
model.save(sys.argv[1])
os._exit(0)
"""


@pytest.fixture(scope="module")
def forest():
    return botsift.fit(make_source(0, 300), params={"forest.trees": 2})


@pytest.fixture(scope="module")
def built_in_files(tmp_path_factory):
    directory = tmp_path_factory.mktemp("saved") / "built-in"
    botsift.load().save(directory)
    return read_tree(directory)


@pytest.fixture
def directory(forest, tmp_path):
    """A bundle with the user's files beside it."""
    directory = tmp_path / "model"
    forest.save(directory)
    (directory / "notes.txt").write_text("notes")
    (directory / "plots").mkdir()
    (directory / "plots/roc.csv").write_text("roc")
    return directory


USER_FILES = {"notes.txt": b"notes", "plots": None, "plots/roc.csv": b"roc"}


def read_tree(root):
    return {
        path.relative_to(root).as_posix(): path.read_bytes() if path.is_file() else None
        for path in root.rglob("*")
    }


def test_save_follows_umask(forest, tmp_path):
    previous_umask = os.umask(0o027)
    try:
        for _ in range(2):  # to a new directory, then over the bundle
            forest.save(tmp_path / "model")
            assert {path.stat().st_mode & 0o777 for path in tmp_path.glob("model/*")} == {0o640}
    finally:
        os.umask(previous_umask)


@pytest.mark.parametrize("access", ["path", "link", "working directory"])
def test_save_replaces_bundle_and_keeps_user_files(directory, built_in_files, monkeypatch, access):
    target, inode = directory, directory.stat().st_ino
    if access == "link":
        target = directory.with_name("link")
        target.symlink_to(directory)
    elif access == "working directory":
        monkeypatch.chdir(directory)
        target = Path()
    botsift.load().save(target)
    assert read_tree(directory) == built_in_files | USER_FILES
    assert directory.stat().st_ino == inode
    assert target.is_symlink() == (access == "link")
    assert botsift.load(target).bundle.manifest.detector == "general"


def test_save_accepts_empty_working_directory(built_in_files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    botsift.load().save(".")
    assert read_tree(Path()) == built_in_files


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("notes.txt", "notes"),
        ("bundle.json", json.dumps({"resourceType": "Bundle", "sha256": {"data.csv": "0"}})),
        ("bundle.json", "[]"),
        ("bundle.json", "not JSON"),
    ],
)
def test_save_refuses_directory_without_bundle(forest, tmp_path, name, content):
    (tmp_path / name).write_text(content)
    (tmp_path / "data.csv").write_text("id\n1\n")
    expected = read_tree(tmp_path)
    with pytest.raises(botsift.BotsiftError, match=r"not a model bundle|not the manifest"):
        forest.save(tmp_path)
    assert read_tree(tmp_path) == expected


def test_save_refuses_to_replace_user_file_with_same_name(directory):
    (directory / "general-2.safetensors").write_text("the user's")
    expected = read_tree(directory)
    with pytest.raises(botsift.BotsiftError, match=r"general-2\.safetensors is not part of"):
        botsift.load().save(directory)
    assert read_tree(directory) == expected


def test_killed_save_leaves_old_or_new_bundle(directory, built_in_files, tmp_path):
    detectors = []
    for operation_limit in count(1, 2):
        copy = shutil.copytree(directory, tmp_path / str(operation_limit))
        process = run(sys.executable, "-c", KILLED_SAVE_SCRIPT, copy, operation_limit, check=False)
        if process.returncode == 0:
            break
        assert process.returncode == -signal.SIGKILL, process.stderr
        assert USER_FILES.items() <= read_tree(copy).items()
        detectors.append(botsift.load(copy).bundle.manifest.detector)
        botsift.load().save(copy)
        assert read_tree(copy) == built_in_files | USER_FILES
    assert (detectors[0], detectors[-1]) == ("forest", "general")
