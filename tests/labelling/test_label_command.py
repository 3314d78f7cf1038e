"""`botsift label`: its output paths, its options, and the sample that a seed draws."""

import shlex
from hashlib import sha256
from pathlib import Path

import polars as pl
import pytest

from botsift.cli.main import main


@pytest.fixture(autouse=True)
def _inputs(tmp_path, monkeypatch):
    """accounts.csv and labels.csv, each also reached through a link in a directory."""
    monkeypatch.chdir(tmp_path)
    accounts = pl.DataFrame({"id": [f"a{index}" for index in range(20)], "followers_count": 1})
    accounts.write_csv("accounts.csv")
    Path("labels.csv").write_text("id,label\na0,bot\na1,human\n")
    for directory, name in (("input", "accounts.csv"), ("labels", "labels.csv")):
        Path(directory).mkdir()
        Path(directory, name).symlink_to(tmp_path / name)


def read_files(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "output",
    [
        "accounts.csv",
        "labels.csv",
        "input/sample.csv",
        "input/sample.html",
        "labels/sample.csv",
        "labels/sample.html",
    ],
)
def test_output_must_not_replace_or_join_inputs(tmp_path, output):
    files_before = read_files(tmp_path)
    with pytest.raises(SystemExit, match="overwrite or become part of the input"):
        main(["label", "input", "--labels", "labels", "-o", output])
    assert read_files(tmp_path) == files_before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-n", "0"], "-n must be at least 1, not 0"),
        (["--seed", "-1"], "--seed must be between 0 and 4294967295, not -1"),
        (["-o", "sample.parquet"], r"\.html.*\.csv"),
    ],
)
def test_invalid_options_write_nothing(tmp_path, options, message):
    files_before = read_files(tmp_path)
    with pytest.raises(SystemExit, match=message):
        main(["label", "accounts.csv", "-o", "sample.csv", *options])
    assert read_files(tmp_path) == files_before


def test_further_batch_rejects_different_seed():
    main(["label", "accounts.csv", "-o", "first.csv", "-n", "3", "--seed", "5"])
    pl.read_csv("first.csv").with_columns(label=pl.lit("bot")).write_csv("first.csv")
    with pytest.raises(SystemExit, match="--seed 6 differs from seed 5"):
        main(["label", "accounts.csv", "-o", "next.csv", "--labels", "first.csv", "--seed", "6"])


def test_summary_counts_accounts_and_prints_next_command(capsys):
    main(["label", "accounts.csv", "-o", "my sample.html", "-n", "3", "--labels", "labels.csv"])
    output = capsys.readouterr().out
    assert "3 of 20 accounts to label, and your 2 labels so far" in output
    assert "score accounts.csv --labels labels.csv --labels 'my sample-labels*.csv' -o" in output


def test_draw_cells_follow_documented_hash():
    main(["label", "accounts.csv", "-o", "sample.csv", "-n", "3", "--seed", "7"])
    hashes = sorted(sha256(f"7:a{index}".encode()).hexdigest()[:15] for index in range(20))
    expected = [f"d2_7_000{rank}_{hashes[rank - 1]}" for rank in (1, 2, 3)]
    assert pl.read_csv("sample.csv")["draw"].to_list() == expected


def test_further_batch_continues_sample_of_release_0_3():
    Path("first.csv").write_text("id,label,draw\na18,bot,d1_7_0001_10_1.0_0.1064_324f10e9\n")
    main(["label", "accounts.csv", "-o", "sample.csv", "-n", "2", "--labels", "first.csv"])
    assert pl.read_csv("sample.csv")["id", "label", "draw"].rows() == [
        ("a18", "bot", "d1_7_0001_10_1.0_0.1064_324f10e9"),
        ("a8", None, "d1_7_0002_18_1.0_0.1428_324f10e9"),
        ("a7", None, "d1_7_0003_17_1.0_0.22962_324f10e9"),
    ]


def test_parts_cover_sample_and_share_only_overlap():
    main(["label", "accounts.csv", "-o", "all.csv", "-n", "10"])
    for index in (1, 2):
        options = ["-n", "10", "--part", f"{index}/2", "--overlap", "4"]
        main(["label", "accounts.csv", "-o", f"{index}.csv", *options])
    ids, first, second = (pl.read_csv(f"{name}.csv")["id"].to_list() for name in ("all", 1, 2))
    assert (first, second) == (ids[:4] + ids[4::2], ids[:4] + ids[5::2])


def test_data_options_are_used_and_repeated_in_printed_command(capsys):
    Path("other.csv").write_text("wer,followers_count\nx1,5\nx2,6\n")
    options = ["--column", "account.id=wer", "--platform", "reddit"]
    main(["label", "other.csv", "-o", "sample.csv", *options])
    command = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert command[3:7] == options
    pl.read_csv("sample.csv").with_columns(label=pl.lit("bot")).write_csv("sample.csv")
    main(command[1:])
    assert pl.read_csv("scores.csv")["id", "verdict"].rows() == [("x1", "bot"), ("x2", "bot")]
    main(["evaluate", "other.csv", "--labels", "sample.csv", *options])
    assert "On 2 bots and 0 humans" in capsys.readouterr().out


def test_pattern_without_matches_is_reported():
    with pytest.raises(SystemExit, match=r"No labels file matches sample-labels\*.csv"):
        main(["label", "accounts.csv", "-o", "next.csv", "--labels", "sample-labels*.csv"])
