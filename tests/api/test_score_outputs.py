"""The files that scoring writes: no output replaces an input, and none is left incomplete."""

import csv
import os
import signal
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from conftest import run
from synthetic_source import make_source

import botsift
from botsift.cli.main import main

SCORE_ARGUMENTS = ["score", "in.csv", "-o", "scores.csv", "--report", "scores.html"]
# Runs the command, and sends itself SIGTERM after writing the first bytes of the page.
TERMINATED_REPORT_SCRIPT = """
import signal, sys
from jinja2.environment import TemplateStream
from botsift.cli.main import main
read_chunk = TemplateStream.__next__
def read_chunk_then_terminate(stream):
    if hasattr(stream, "has_started"):
        signal.raise_signal(signal.SIGTERM)
    stream.has_started = True
    return read_chunk(stream)
TemplateStream.__next__ = read_chunk_then_terminate
main(sys.argv[1:])
"""


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    """Fail the test if it changes in.csv or labels.csv in the working directory."""
    monkeypatch.chdir(tmp_path)
    accounts = make_source(0, 20)
    contents = {
        tmp_path / "in.csv": accounts.drop("label").write_csv(),
        tmp_path / "labels.csv": accounts.select("id", "label").head(4).write_csv(),
    }
    for path, content in contents.items():
        path.write_text(content)
    yield
    assert {path: path.read_text() for path in contents} == contents


def list_names():
    return {path.name for path in Path().iterdir()}


def test_command_writes_each_format_and_escapes_formulas():
    Path("names.csv").write_text("id,name,followers_count\n1,=1+1,5\n2,@sum(A1),\n")
    for suffix in ("csv", "parquet", "jsonl"):
        main(["score", "names.csv", "-o", f"out.{suffix}"])
    with Path("out.csv").open() as stream:
        assert [row["name"] for row in csv.DictReader(stream)] == ["'=1+1", "'@sum(A1)"]
    assert pl.read_parquet("out.parquet")["name"][0] == "=1+1"
    assert pl.read_ndjson("out.jsonl")["verdict"][1] == "unsure"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("in.csv -o in.csv", "would overwrite"),
        ("linked -o in.csv", "would overwrite"),
        ("in.csv --labels labels.csv -o labels.csv", "would overwrite"),
        ("in.csv --model model -o model/references.parquet", "would overwrite"),
        ("in.csv -o out.txt", "must end in"),
        ("in.csv -o out.csv --report labels.csv", "must end in"),
        ("in.csv --labels labels.csv -o out.csv --report labels.csv", "must end in"),
    ],
)
def test_command_refuses_unsafe_output_before_writing(arguments, message):
    Path("linked").mkdir()
    Path("linked/accounts.csv").symlink_to(Path("in.csv").absolute())
    botsift.load().save("model")
    with pytest.raises(SystemExit, match=message):
        main(["score", *arguments.split()])
    assert list_names() == {"in.csv", "labels.csv", "linked", "model"}
    assert botsift.load("model").bundle.manifest.detector == "general"


@pytest.mark.parametrize("is_dataset", [False, True])
def test_write_refuses_data_labels_and_model(tmp_path, monkeypatch, is_dataset):
    botsift.load().save("model")
    data = botsift.read("in.csv") if is_dataset else "in.csv"
    scores = botsift.score(data, "model", labels="labels.csv")
    monkeypatch.chdir(tmp_path.parent)
    for name in ("in.csv", "labels.csv", "model/references.parquet"):
        with pytest.raises(botsift.BotsiftError, match="would overwrite"):
            scores.write(tmp_path / name)


def test_write_report_refuses_input_and_wrong_suffix():
    Path("page.html").symlink_to("in.csv")
    scores = botsift.score("in.csv")
    for name, message in (("page.html", "would overwrite"), ("labels.csv", "must end in")):
        with pytest.raises(botsift.BotsiftError, match=message):
            scores.write_report(name)


def test_report_path_is_checked_before_input_is_read():
    with pytest.raises(botsift.BotsiftError, match=r"labels\.csv: the file name must end in"):
        botsift.score("missing.csv", report="labels.csv")


def test_closed_pipe_keeps_scores_and_report():
    read_end, write_end = os.pipe()
    os.close(read_end)
    command = [sys.executable, "-u", "-m", "botsift", *SCORE_ARGUMENTS]
    process = subprocess.run(command, stdout=write_end, stderr=subprocess.PIPE, text=True)
    os.close(write_end)
    assert "Traceback" not in process.stderr
    assert pl.read_csv("scores.csv").height == 20
    assert "s0-19" in Path("scores.html").read_text(encoding="utf-8")


def test_sigterm_during_report_leaves_only_scores():
    process = run(sys.executable, "-c", TERMINATED_REPORT_SCRIPT, *SCORE_ARGUMENTS, check=False)
    assert process.returncode == 128 + signal.SIGTERM, process.stderr
    assert list_names() == {"in.csv", "labels.csv", "scores.csv"}
