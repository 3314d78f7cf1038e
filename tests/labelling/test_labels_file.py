"""The sample as a spreadsheet, and how it is read back after users have edited it."""

import csv
import hashlib
from dataclasses import replace

import polars as pl
import pytest
from openpyxl import Workbook

import botsift
from botsift.core.errors import BotsiftError
from botsift.labelling.labels_file import read_labels
from botsift.labelling.sample import build_sample
from botsift.report.sample import write_sample

IDS = [str(10**18 + 1234567 * index) for index in range(200)]


@pytest.fixture(scope="module")
def dataset():
    """200 accounts with one post each, and 500 more for the account in row 7."""
    accounts = pl.DataFrame({"id": IDS, "screen_name": [f"user{index}" for index in range(200)]})
    accounts = accounts.with_columns(name=pl.lit("=1+1 é"), label=pl.lit("bot"))
    posts = pl.DataFrame({"account_id": [IDS[7]] * 500 + IDS, "text": map(str, range(700))})
    return botsift.read(accounts, posts=posts, platform="twitter")


@pytest.fixture
def tables(dataset):
    return dataset.tables


@pytest.fixture
def rows(tables, tmp_path):
    """The rows of a fully labelled sample of 40."""
    return fill_labels(draw_rows(tables, tmp_path / "sample.csv"))


@pytest.fixture
def save_and_read(tables, tmp_path):
    """A function that saves rows as labels.csv, and returns the Labels read from that file."""

    def save_and_read(rows, encoding="utf-8", collection=tables, **dialect):
        with (tmp_path / "labels.csv").open("w", encoding=encoding, newline="") as file:
            writer = csv.DictWriter(file, rows[0], **dialect)
            writer.writeheader()
            writer.writerows(rows)
        return read_labels(tmp_path / "labels.csv", collection)

    return save_and_read


def draw_rows(tables, path, size=40, labels=None, seed=None):
    """Write a sample to `path`, and return its rows as dictionaries."""
    write_sample(build_sample(tables, size, labels, seed), path, inputs=())
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def fill_labels(rows):
    return [row | {"label": "bot" if IDS.index(row["id"]) % 3 else "human"} for row in rows]


def test_sheet_is_determined_by_seed(tables, tmp_path):
    rows = draw_rows(tables, tmp_path / "a.csv")
    assert rows == draw_rows(tables, tmp_path / "b.csv")
    assert rows != draw_rows(tables, tmp_path / "c.csv", seed=1)
    assert len({row["id"] for row in rows}) == 40


def test_sheet_omits_input_labels_escapes_formulas_and_links_profiles(tables, tmp_path):
    rows = draw_rows(tables, tmp_path / "sample.csv")
    assert {(row["label"], row["name"]) for row in rows} == {("", "'=1+1 é")}
    assert rows[0]["profile"] == f"https://x.com/{rows[0]['screen_name']}"


def test_existing_sheet_is_not_overwritten(tables, tmp_path):
    path = tmp_path / "sample.csv"
    draw_rows(tables, path)
    contents = path.read_bytes()
    with pytest.raises(BotsiftError, match="may hold your labels"):
        draw_rows(tables, path, size=5)
    assert path.read_bytes() == contents


def test_sorting_rounding_and_resaving_preserve_sample(tables, rows, save_and_read, tmp_path):
    expected = save_and_read(rows).select_completed_sample()
    assert expected["row"].to_list() == [IDS.index(row["id"]) for row in rows]
    assert expected.filter(row=7)["inclusion_probability"].item() == 1

    without_handles = [row | {"screen_name": ""} for row in rows]
    assert save_and_read(without_handles).select_completed_sample().equals(expected)

    rows.sort(key=lambda row: row["label"])
    rounded = [row | {"id": f"{float(row['id']):.2E}".replace(".", ",")} for row in rows]
    assert (
        save_and_read(rounded, "cp1252", delimiter=";").select_completed_sample().equals(expected)
    )

    workbook = Workbook()
    workbook.active.append(["id", "label", "draw"])
    for row in rows:
        workbook.active.append([float(row["id"]), int(row["label"] == "bot"), row["draw"]])
    workbook.save(tmp_path / "labels.xlsx")
    assert read_labels(tmp_path / "labels.xlsx", tables).select_completed_sample().equals(expected)


def test_partly_labelled_sample_equals_smaller_sample(tables, rows, save_and_read, tmp_path):
    smaller_rows = fill_labels(draw_rows(tables, tmp_path / "small.csv", size=20))
    expected = save_and_read(smaller_rows).select_completed_sample()
    unlabelled_rows = [row | {"label": ""} for row in rows[20:-1]]
    labels = save_and_read([*rows[:20], *unlabelled_rows, rows[-1]])
    assert labels.select_completed_sample().equals(expected)
    assert labels.answers.height == 21


def test_skipped_and_deleted_rows_count_as_cannot_tell(rows, save_and_read):
    missing_indices = [3, 4, 17]
    with_skipped = rows.copy()
    for index in missing_indices:
        with_skipped[index] = rows[index] | {"label": ""}
    with_deleted = [row for row in with_skipped if row["label"]]
    for edited_rows in (with_skipped, with_deleted):
        sample = save_and_read(edited_rows).select_completed_sample()
        assert sample["row"].to_list() == [IDS.index(row["id"]) for row in rows]
        assert sample["label"].is_null().arg_true().to_list() == missing_indices


def test_further_batch_keeps_labels_and_continues_sample(tables, rows, save_and_read, tmp_path):
    all_rows = draw_rows(tables, tmp_path / "all.csv", size=200)
    added_rows = [
        {"id": all_rows[45]["id"], "label": "?"},
        {"screen_name": all_rows[-1]["screen_name"], "label": "Bot"},
    ]
    labels = save_and_read([*rows, *added_rows])
    assert labels.select_completed_sample().height == 40

    batch = draw_rows(tables, tmp_path / "more.csv", size=10, labels=labels)
    assert [row["draw"] for row in batch] == [row["draw"] for row in all_rows[:51] + all_rows[-1:]]
    expected_labels = [*(row["label"] for row in rows), *[""] * 5, "unsure", *[""] * 5, "bot"]
    assert [row["label"] for row in batch] == expected_labels
    concatenated_rows = [*fill_labels(batch), *rows]
    assert save_and_read(concatenated_rows).select_completed_sample().height == 51


def test_file_without_draw_column_has_no_sample(save_and_read):
    cells = [(IDS[1], "1"), (IDS[2], "0"), (IDS[3], "bot"), (IDS[3], "human"), ("nobody", "bot")]
    labels = save_and_read([{"user_id": user_id, "is_bot": label} for user_id, label in cells])
    assert labels.answers.rows() == [(1, 1), (2, 0), (3, None)]
    assert labels.unmatched_count == 1
    assert labels.select_completed_sample().is_empty()


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"label": "maybe"}, "line 3, column 'label': 'maybe'"),
        ({"draw": "d2_0_0001"}, "line 3, column 'draw'.* not as this release"),
        ({"draw": "d1_0_0002_7_0.0_0.011_539a1d17"}, "line 3, column 'draw'.* Restore it"),
        ({"draw": "d1_0_0002_7_1.0_0.0_539a1d17"}, "line 3, column 'draw'.* Restore it"),
        ({"draw": "d1_0_0002_7_1e+999_0.011_539a1d17"}, "line 3, column 'draw'.* Restore it"),
        ({"draw": "d1_0_0002_7_1.0_0.9_539a1d17"}, "line 3, column 'draw'.* Restore it"),
        ({"draw": "d2_0_0002_0123456789abcde"}, "line 3, column 'id'.* do not edit that cell"),
        ({"id": IDS[8]}, "line 3, column 'id'.* Sort all columns together"),
        ({"id": "1E+18", "draw": ""}, "line 3, column 'id'.* rounded"),
    ],
)
def test_invalid_cell_error_names_line_and_column(rows, save_and_read, edit, message):
    with pytest.raises(BotsiftError, match=message):
        save_and_read([rows[0], rows[1] | edit, *rows[2:]])


def test_labels_from_another_collection_are_rejected(tables, rows, save_and_read):
    rows_without_draw = [row | {"draw": ""} for row in rows]
    for label_rows, other_accounts in (
        (rows, tables.accounts.with_columns(pl.col("id") + "0")),
        (rows, tables.accounts.with_columns(pl.col("screen_name") + "x")),
        (rows_without_draw, tables.accounts.with_columns(pl.col("id") + "0")),
    ):
        with pytest.raises(BotsiftError, match="another collection"):
            save_and_read(label_rows, collection=replace(tables, accounts=other_accounts))


def test_stored_draw_cells_determine_inclusion_probabilities(tables, tmp_path):
    """The file's weights and thresholds apply, even if this release would draw other ones."""
    (tmp_path / "stored.csv").write_text(
        "id,label,draw\n"
        f"{IDS[7]},bot,d1_0_0001_7_71.571_0.011_539a1d17\n"
        f"{IDS[150]},unsure,d1_0_0002_150_1.0_1.25e-2_539a1d17\n"
        f"{IDS[3]},,d1_0_0003_3_1.0_0.02_539a1d17\n"
    )
    sample = read_labels(tmp_path / "stored.csv", tables).select_completed_sample()
    assert sample["row", "label"].rows() == [(7, 1), (150, None)]
    assert sample["inclusion_probability"].to_list() == pytest.approx([71.571 * 0.0125, 0.0125])


def test_stored_sample_of_prefixed_handles_remains_sample(tmp_path):
    (tmp_path / "posts.csv").write_text("username,text\n@al,tea\n@bo,maps\n@al,rain\n")
    collection_hash = hashlib.sha256(b"@al\n@bo").hexdigest()[:8]
    stored = f"id,label,draw\n'@bo,bot,d1_0_0001_1_1.0_0.5_{collection_hash}\n"
    (tmp_path / "stored.csv").write_text(stored)
    dataset = botsift.read(tmp_path / "posts.csv")
    labels = read_labels(tmp_path / "stored.csv", dataset.tables)
    assert labels.select_completed_sample()["row", "label"].rows() == [(1, 1)]
