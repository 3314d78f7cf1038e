"""The output files of `botsift groups` and of `botsift.groups`."""

import os
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import networkx as nx
import polars as pl
import pytest

import botsift
from botsift.cli.main import main
from botsift.coordination import pairs

ID_TO_ESCAPE = '=a<b>&"c"\x01'
MEMBER_IDS = [ID_TO_ESCAPE, *(f"r{index}" for index in range(7))]
COMMAND = ["groups", "posts.csv", "-o", "groups.csv"]
INPUT_ERROR = "overwrite or become part of the input"


@pytest.fixture(autouse=True)
def posts_path(tmp_path, monkeypatch):
    """posts.csv in the working directory, in which MEMBER_IDS share five links."""
    monkeypatch.chdir(tmp_path)
    start = 1_600_000_000
    rows = [(f"s{index % 200}", start + 977 * index, f"own post {index}") for index in range(600)]
    for item in range(5):
        for index, member_id in enumerate(MEMBER_IDS):
            timestamp = start + 5000 * item + 3 * index
            rows.append((member_id, timestamp, f"look https://example.org/{item}"))
    pl.DataFrame(rows, ["user_id", "timestamp", "text"], orient="row").write_csv("posts.csv")
    return tmp_path / "posts.csv"


@pytest.fixture
def input_directory(posts_path):
    """A directory that reaches posts.csv through a symbolic link."""
    directory = Path("input")
    directory.mkdir()
    (directory / "posts.csv").symlink_to(posts_path)
    return directory


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def test_command_writes_groups_and_graphml(capsys):
    main([*COMMAND, "--pairs", "pairs.graphml"])
    output = capsys.readouterr().out
    assert "8 accounts posted the same 5 links within 60 s of each other." in output
    assert "not the same as being automated" in output
    csv_ids = [f"'{ID_TO_ESCAPE}", *MEMBER_IDS[1:]]
    assert pl.read_csv("groups.csv")[:, :2].rows() == [(csv_id, 1) for csv_id in csv_ids]
    graph = nx.read_graphml("pairs.graphml")
    node_ids = [member_id.replace("\x01", "\ufffd") for member_id in MEMBER_IDS]
    assert dict(graph.nodes(data="group")) == dict.fromkeys(node_ids, 1)
    edge_attributes = [attributes for *_, attributes in graph.edges(data=True)]
    assert edge_attributes == 28 * [{"signal": "link", "shared": 5, "weight": 5, "link": 5}]


def test_narrow_window_pairs_only_adjacent_accounts():
    main([*COMMAND, "--pairs", "pairs.parquet", "--window", "3"])
    expected = [(a, b, "link", 5) for a, b in pairwise(MEMBER_IDS)]
    assert pl.read_parquet("pairs.parquet").rows() == expected


def test_input_without_posts_writes_empty_files_without_slow_imports(posts_path):
    posts_path.write_text("id,followers_count\na,1\nb,2\n")
    program = [sys.executable, "-X", "importtime", "-m", "botsift"]
    process = subprocess.run(
        [*program, *COMMAND, "--pairs", "pairs.csv"], capture_output=True, text=True, check=True
    )
    assert "No group among 2 accounts" in process.stdout
    assert Path("groups.csv").read_text().startswith("id,group,")
    assert Path("pairs.csv").read_text() == "a,b,signal,shared\n"
    assert {"torch", "scipy", "sklearn", "jinja2"}.isdisjoint(process.stderr.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--window", "-1"], "window must be"),
        (["--window", "nan"], "window must be"),
        (["--pairs", "pairs.gexf"], r"\.graphml"),
        (["--pairs", "groups.csv"], "two outputs"),
        (["--pairs", "posts.csv"], INPUT_ERROR),
        (["-o", "posts.csv"], INPUT_ERROR),
        (["-o", "groups.txt"], r"\.csv"),
    ],
)
def test_invalid_options_fail_before_any_output(tmp_path, options, message):
    files_before = read_files(tmp_path)
    with pytest.raises(SystemExit, match=message):
        main([*COMMAND, *options])
    assert read_files(tmp_path) == files_before


@pytest.mark.parametrize(
    "options",
    [
        ["-o", "posts.csv"],
        ["-o", "input/groups.csv"],
        ["-o", "groups.csv", "--pairs", "posts.csv"],
        ["-o", "groups.csv", "--pairs", "input/pairs.graphml"],
    ],
)
def test_command_protects_input_directory_and_link_target(tmp_path, input_directory, options):
    files_before = read_files(tmp_path)
    with pytest.raises(SystemExit, match=INPUT_ERROR):
        main(["groups", str(input_directory), *options])
    assert read_files(tmp_path) == files_before


@pytest.mark.parametrize(
    ("method", "output"),
    [
        ("write", "posts.csv"),
        ("write", "labels.csv"),
        ("write", "input/groups.csv"),
        ("write_pairs", "posts.csv"),
        ("write_pairs", "labels.csv"),
        ("write_pairs", "input/pairs.parquet"),
        ("write_pairs", "input/pairs.graphml"),
    ],
)
def test_write_methods_protect_inputs(tmp_path, input_directory, method, output):
    Path("labels.csv").write_text("id,label\nr0,bot\n")
    groups = botsift.groups(botsift.read(input_directory, labels="labels.csv"))
    files_before = read_files(tmp_path)
    with pytest.raises(botsift.BotsiftError, match=INPUT_ERROR):
        getattr(groups, method)(output)
    assert read_files(tmp_path) == files_before


def test_write_protects_input_file(posts_path):
    contents = posts_path.read_bytes()
    with pytest.raises(botsift.BotsiftError, match=INPUT_ERROR):
        botsift.groups("posts.csv").write("posts.csv")
    assert posts_path.read_bytes() == contents


def test_closed_stdout_loses_no_file():
    read_descriptor, write_descriptor = os.pipe()
    os.close(read_descriptor)
    # With -u, the first print fails, not the flush at exit.
    command = [sys.executable, "-u", "-m", "botsift", *COMMAND, "--pairs", "pairs.csv"]
    with os.fdopen(write_descriptor, "wb") as closed_pipe:
        process = subprocess.run(command, stdout=closed_pipe, stderr=subprocess.PIPE, text=True)
    assert "Traceback" not in process.stderr
    assert pl.read_csv("groups.csv").height == 8
    assert pl.read_csv("pairs.csv").height == 28


def test_pair_limit_keeps_groups_file_and_summary(monkeypatch, capsys):
    monkeypatch.setattr(pairs, "MAX_COOCCURRENCES", 100)
    with pytest.raises(SystemExit, match="140 pairs of posts"):
        main([*COMMAND, "--pairs", "pairs.csv"])
    assert "Wrote groups.csv." in capsys.readouterr().out
    assert pl.read_csv("groups.csv").height == 8
    assert not Path("pairs.csv").exists()


@pytest.mark.parametrize(
    ("date", "caveat"), [("", "2 posts have no time"), ("2024-05-01", "no time of day")]
)
def test_summary_reports_missing_times(posts_path, capsys, date, caveat):
    posts_path.write_text(f"user_id,text,date\na,hello,{date}\nb,hello,{date}\n")
    main(COMMAND)
    assert caveat in capsys.readouterr().out
