"""Labels from several coders, and labels on a collection that grows."""

import json
from pathlib import Path

import polars as pl
import pytest
from sklearn.metrics import cohen_kappa_score

import botsift
from botsift.cli.main import main
from botsift.labelling.labels_file import read_labels
from botsift.labelling.sample import build_sample
from botsift.report.sample import write_sample

ACCOUNTS = pl.select(id=pl.format("a{}", pl.int_range(600)), followers_count=pl.int_range(600) % 7)
INDEX = pl.col("id").str.slice(1).cast(int)
# A fifth of the first 300 accounts are bots, and three fifths of the others.
IS_BOT = INDEX.mod(5).lt(pl.when(INDEX < 300).then(1).otherwise(3))
TRUE_LABEL = pl.when(IS_BOT).then(pl.lit("bot")).otherwise(pl.lit("human"))


@pytest.fixture(scope="module")
def dataset():
    return botsift.read(ACCOUNTS)


@pytest.fixture(autouse=True)
def _enter_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def draw_sheet(dataset, size, *sources):
    """Return the sheet with `size` new accounts that continues the labels in `sources`."""
    labels = read_labels(sources, dataset.tables) if sources else None
    path = Path("sheet.csv")
    path.unlink(missing_ok=True)
    write_sample(build_sample(dataset.tables, size, labels), path, inputs=())
    return pl.read_csv(path, infer_schema=False)


def fill_sheet(sheet, flipped_indices=()):
    label = pl.col("label").fill_null(TRUE_LABEL)
    is_flipped = pl.int_range(pl.len()).is_in(list(flipped_indices))
    flipped_label = label.replace({"bot": "human", "human": "bot"})
    return sheet.with_columns(pl.when(is_flipped).then(flipped_label).otherwise(label))


def save_sheet(sheet, name):
    Path(name).parent.mkdir(exist_ok=True)
    sheet.write_csv(name)
    return Path(name)


@pytest.fixture
def coded_sheets(dataset):
    """Two coders' sheets of 60 accounts, which conflict at the indices 3, 10 and 50."""
    sheet = draw_sheet(dataset, 60)
    return fill_sheet(sheet, [3, 7]), fill_sheet(sheet, [7, 10, 50])


def test_repeated_labels_option_reports_agreement(coded_sheets, capsys):
    first, second = coded_sheets
    paths = [save_sheet(first, "a/sample.csv"), save_sheet(second, "b/sample.csv")]
    options = [f"--labels={path}" for path in paths]
    main(["score", str(save_sheet(ACCOUNTS, "in.csv")), *options, "-o", "out.csv", "--json"])
    result = json.loads(capsys.readouterr().out)
    kappa = pytest.approx(cohen_kappa_score(first["label"], second["label"]))
    assert result["agreement"] == {"double_coded": 60, "conflicts": 3, "settled": 0, "kappa": kappa}
    summary = " ".join(result["summary"])
    assert "0 cannot tell, 3 in conflict" in summary
    assert "settle the conflicts (3)" in summary
    assert "more labels" not in summary.lower()


def test_concatenated_files_equal_separate_files(dataset, coded_sheets):
    Path("both.csv").write_text("".join(sheet.write_csv() for sheet in coded_sheets))
    concatenated = read_labels(Path("both.csv"), dataset.tables)
    assert concatenated.agreement == read_labels(coded_sheets, dataset.tables).agreement
    assert concatenated.agreement.conflicts == 3


def test_repeated_file_is_one_coder(dataset, coded_sheets):
    path = save_sheet(coded_sheets[0], "first.csv")
    assert read_labels([path, path.absolute()], dataset.tables).agreement is None


def test_split_sample_is_complete_when_merged(dataset, coded_sheets):
    parts = [coded_sheets[0][::2], coded_sheets[0][1::2]]
    scores = botsift.score(dataset, labels=parts)
    assert scores.bot_share == botsift.score(dataset, labels=coded_sheets[0]).bot_share is not None
    assert (scores.agreement.double_coded, scores.agreement.kappa) == (0, None)


def test_conflicts_are_offered_first_and_settling_keeps_kappa(dataset, coded_sheets):
    batch = draw_sheet(dataset, 5, *coded_sheets)
    assert batch["id"].head(3).equals(coded_sheets[0]["id"][[3, 10, 50]])
    assert batch["label"].is_null().arg_true().to_list() == [0, 1, 2, *range(60, 65)]
    assert draw_sheet(dataset, 0, *coded_sheets)["label"].null_count() == 3
    before = read_labels(coded_sheets, dataset.tables).agreement
    assert read_labels(batch, dataset.tables).agreement == before

    settled = fill_sheet(batch)
    for sources in ([settled], [*coded_sheets, settled]):
        labels = read_labels(sources, dataset.tables)
        assert labels.answers["label"].count() == labels.select_completed_sample().height == 65
        assert vars(labels.agreement) == vars(before) | {"conflicts": 0, "settled": 3}


@pytest.mark.parametrize("edited_name", ["first.csv", "more.csv"])
@pytest.mark.parametrize(("label", "expected"), [("unsure", [None]), (None, [])])
def test_edit_after_further_batch_applies_in_either_file(dataset, edited_name, label, expected):
    first_path = save_sheet(fill_sheet(draw_sheet(dataset, 5)), "first.csv")
    more_path = save_sheet(fill_sheet(draw_sheet(dataset, 5, first_path)), "more.csv")
    sheet = pl.read_csv(edited_name, infer_schema=False)
    sheet[0, "label"] = label
    save_sheet(sheet, edited_name)
    for paths in ([first_path, more_path], [more_path, first_path]):
        labels = read_labels(paths, dataset.tables)
        row = dataset.accounts["id"].index_of(sheet["id"][0])
        assert labels.answers.filter(row=row)["label"].to_list() == expected
        assert labels.conflict_rows.is_empty()


def test_invalid_earlier_labels_error_names_line(dataset, coded_sheets):
    batch = draw_sheet(dataset, 1, *coded_sheets)
    batch[1, "earlier_labels"] = '[["a","robot",null,0]]'
    with pytest.raises(botsift.BotsiftError, match="line 3, column 'earlier_labels'"):
        read_labels(save_sheet(batch, "more.csv"), dataset.tables)


def test_grown_collection_is_topped_up_from_new_accounts(dataset):
    first = fill_sheet(draw_sheet(botsift.read(ACCOUNTS.head(300)), 60))
    scores = botsift.score(dataset, labels=first)
    assert scores.cross_validated
    assert scores.bot_share is None
    assert "label the accounts that the sample lacks" in " ".join(scores.summary)

    batch = draw_sheet(dataset, 40, first)
    assert batch.filter(pl.col("label").is_null()).select(INDEX.min()).item() >= 300
    assert set(batch.drop_nulls("label")["id"]) == set(first["id"])
    share = botsift.score(dataset, labels=fill_sheet(batch)).bot_share
    assert 0.2 < share.low < 0.4 < share.high < 0.6


def test_labels_of_removed_accounts_are_counted_and_left_out(dataset, coded_sheets):
    smaller = botsift.read(ACCOUNTS.head(300))
    labels = read_labels(coded_sheets[0], smaller.tables)
    kept_count = coded_sheets[0].filter(INDEX < 300).height
    assert labels.unmatched_count == 60 - kept_count > 0
    assert labels.select_completed_sample()["skipped"].to_list() == [False] * kept_count


def test_release_0_3_labels_of_smaller_collection_are_kept(dataset):
    first = pl.DataFrame(
        {"id": ["a18"], "label": ["bot"], "draw": ["d1_7_0001_10_1.0_0.1064_324f10e9"]}
    )
    assert read_labels(first, dataset.tables).drawn.is_empty()
    assert draw_sheet(dataset, 5, first).drop_nulls("label")["id", "label"].rows() == [
        ("a18", "bot")
    ]


def test_marking_only_bots_gives_no_share(dataset):
    sheet = draw_sheet(dataset, 100).with_columns(label=pl.when(IS_BOT).then(pl.lit("bot")))
    scores = botsift.score(dataset, labels=sheet)
    assert scores.bot_share is None
    assert "humans and bots" in " ".join(scores.summary)


def test_conflict_has_own_abstention_reason(dataset, coded_sheets):
    reasons = botsift.score(dataset, labels=list(coded_sheets)).accounts["why_unsure"]
    assert (reasons == "its labels conflict").sum() == 3
