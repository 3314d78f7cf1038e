"""The check that every requested output passes."""

import polars as pl
import pytest

from botsift.core.errors import BotsiftError
from botsift.core.outputs import HTML_SUFFIXES, check_distinct_outputs, check_output, write_frame

TABLE = pl.DataFrame({"id": ["=1+1"]})


@pytest.fixture
def linked_input(tmp_path, monkeypatch):
    """An input directory that reaches one file and one directory through links, and itself."""
    monkeypatch.chdir(tmp_path)
    for name in ("input/direct.csv", "elsewhere/linked.csv", "shelf/nested.csv"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text("original")
    links = {
        "input/link.csv": "elsewhere/linked.csv",
        "input/subdirectory": "shelf",
        "input/loop": "input",
        "input/broken.csv": "nowhere.csv",
        "alias": "input",
        "alias.csv": "input/direct.csv",
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    return tmp_path / "input"


@pytest.mark.parametrize(
    "output",
    [
        "input/direct.csv",
        "input/new/scores.csv",
        "input/link.csv",
        "elsewhere/linked.csv",
        "shelf/nested.csv",
        "shelf/new.csv",
        "alias/direct.csv",
        "alias.csv",
        "missing/../elsewhere/linked.csv",
    ],
)
def test_output_within_input_is_refused(linked_input, tmp_path, output):
    paths_before = set(tmp_path.rglob("*"))
    with pytest.raises(BotsiftError, match="would overwrite or become part of the input"):
        write_frame(TABLE, tmp_path / output, [None, linked_input])
    assert set(tmp_path.rglob("*")) == paths_before
    assert {path.read_text() for path in tmp_path.rglob("*.csv") if path.exists()} == {"original"}


@pytest.mark.parametrize("output", ["elsewhere/new.csv", "input.csv", "new/scores.CSV"])
def test_output_beside_input_is_written_and_replaced(linked_input, tmp_path, output):
    for _ in range(2):
        write_frame(TABLE, tmp_path / output, [linked_input])
    assert (tmp_path / output).read_text() == "id\n'=1+1\n"


def test_suffix_must_match_format(tmp_path):
    with pytest.raises(BotsiftError, match=r"labels\.csv: .* end in one of \.html"):
        check_output(tmp_path / "labels.csv", HTML_SUFFIXES, [])


def test_directory_is_refused_as_output(tmp_path):
    (tmp_path / "page.html").mkdir()
    with pytest.raises(BotsiftError, match="is a directory"):
        check_output(tmp_path / "page.html", HTML_SUFFIXES, [])


def test_duplicate_outputs_are_refused(linked_input, tmp_path):
    with pytest.raises(BotsiftError, match="two outputs"):
        check_distinct_outputs(tmp_path / "alias/out.csv", None, linked_input / "out.csv")
