import polars as pl
import pytest
from conftest import DEMO
from labelled_accounts import make_labelled_accounts

import botsift
from botsift.core.errors import BotsiftError
from botsift.detectors.forest import ForestDetector
from botsift.training.splits import SplitSettings, make_splits

ROW_INDEX = pl.int_range(pl.len())


def split_accounts(accounts, scheme="auto", runs=1):
    return make_splits(accounts, SplitSettings(scheme=scheme), runs)


def test_random_split_is_stratified():
    splits = split_accounts(make_labelled_accounts(), "random")
    counts = splits.group_by("split").agg(pl.len(), pl.col("label").sum()).sort("split")
    assert counts.rows() == [("test", 30, 10), ("train", 240, 80), ("validation", 30, 10)]


def test_random_split_depends_on_run_not_row_order():
    accounts = make_labelled_accounts()
    splits = split_accounts(accounts, "random", runs=2)
    assert splits.equals(split_accounts(accounts.reverse(), "random", runs=2))
    assert not splits.filter(run=0)["split"].equals(splits.filter(run=1)["split"])


@pytest.mark.parametrize(("scheme", "boundary_count"), [("random", 1), ("kfold", 4)])
def test_label_change_moves_one_account_per_boundary(scheme, boundary_count):
    def get_test_assignments(accounts):
        splits = split_accounts(accounts, scheme)
        return set(splits.filter(split="test").select("fold", "id").rows())

    accounts = make_labelled_accounts(400, 400)
    moved = get_test_assignments(accounts[1:]) - get_test_assignments(accounts)
    assert len(moved) <= boundary_count


@pytest.mark.parametrize(("bot_count", "expected"), [(5, "kfold"), (199, "kfold"), (200, "random")])
def test_auto_scheme_depends_on_minority_size(bot_count, expected):
    assert split_accounts(make_labelled_accounts(bot_count, 900))["scheme"][0] == expected


def test_kfold_tests_each_account_once_per_run():
    splits = split_accounts(make_labelled_accounts(), "kfold", runs=2)
    assert splits.filter(split="test")["id"].value_counts()["count"].to_list() == [2] * 300
    assert splits.select("run", "fold", "id").is_unique().all()


def test_predefined_split_takes_validation_from_training():
    split = pl.when(ROW_INDEX % 5 == 0).then(pl.lit("test")).otherwise(pl.lit("train"))
    splits = split_accounts(make_labelled_accounts(split=split))
    assert sorted(splits.filter(split="test")["id"].cast(int)) == list(range(0, 300, 5))
    assert splits.filter(split="validation").height == 27


def test_source_scheme_holds_out_each_two_class_source():
    parity = (ROW_INDEX % 2).cast(pl.String)
    source = pl.when(ROW_INDEX < 20).then(pl.lit("bots only")).otherwise(parity)
    splits = split_accounts(make_labelled_accounts(source=source), "source")
    assert splits["fold"].unique(maintain_order=True).to_list() == ["all", "0", "1"]
    assert ((splits["split"] == "test") == (splits["source"] == splits["fold"])).all()


@pytest.mark.parametrize("sources", [["all", "other"], ["all", "all sources"]])
def test_full_data_fold_differs_from_source_names(sources):
    source = (ROW_INDEX % 2).replace_strict(dict(enumerate(sources)))
    splits = split_accounts(make_labelled_accounts(source=source), "source")
    full_data_fold, *source_folds = splits.partition_by("fold", maintain_order=True)
    assert full_data_fold.height == 300
    assert "test" not in full_data_fold["split"]
    assert [fold["fold"][0] for fold in source_folds] == sources


@pytest.mark.parametrize(
    ("bot_count", "scheme", "message"),
    [
        (0, "auto", "both classes.*0 bots and 50 humans"),
        (1, "auto", "2 or more of each"),
        (3, "random", "Too few labels"),
        (100, "given", "Too few labels"),
        (100, "source", "two or more sources"),
    ],
)
def test_impossible_split_raises(bot_count, scheme, message):
    with pytest.raises(BotsiftError, match=message):
        split_accounts(make_labelled_accounts(bot_count, 50), scheme)


def test_empty_source_name_counts_as_missing():
    def split_with_first_source(name):
        source = pl.when(ROW_INDEX % 2 == 0).then(pl.lit(name, pl.String)).otherwise(pl.lit("b"))
        return split_accounts(make_labelled_accounts(source=source), "source")

    splits = split_with_first_source("")
    assert splits["fold"].unique(maintain_order=True).to_list() == ["all", "b"]
    assert splits.equals(split_with_first_source(None))


@pytest.mark.parametrize("validation_count", [40, 300])
def test_given_training_set_is_not_extended(validation_count, monkeypatch):
    accounts = (
        pl.read_csv(DEMO / "accounts.csv")
        .drop_nulls("label")
        .sample(fraction=1, shuffle=True, seed=0)
    )
    splits = ["train"] * 60 + ["validation"] * validation_count + ["test"] * 60
    accounts = accounts.head(len(splits)).with_columns(split=pl.Series(splits))
    trained_ids, fit = [], ForestDetector.fit

    def record_fit(detector, task):
        trained_ids.append(set(task.features.table["id"].gather(task.train.rows)))
        fit(detector, task)

    monkeypatch.setattr(ForestDetector, "fit", record_fit)
    monkeypatch.setattr(ForestDetector, "refits", True)
    botsift.fit(accounts, params={"forest.trees": 5})
    assert set.union(*trained_ids) == trained_ids[-1] == set(accounts["id"].head(60))
