import json

import pandas as pd
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from synthetic_source import make_source

import botsift
from botsift.cli.main import main

ACCOUNTS = make_source(1, 300)
UNLABELLED = ACCOUNTS.drop("label")
LABELS = ACCOUNTS.select("id", "label")


@pytest.fixture(scope="module")
def expected():
    return botsift.evaluate(ACCOUNTS)


def test_command_matches_scikit_learn(tmp_path, capsys):
    UNLABELLED.write_csv(tmp_path / "in.csv")
    LABELS.write_csv(tmp_path / "labels.csv")
    command = ["evaluate", str(tmp_path / "in.csv")]
    main([*command, "--labels", str(tmp_path / "labels.csv"), "--json"])
    metrics, scores = json.loads(capsys.readouterr().out), botsift.score(ACCOUNTS).accounts
    expected_auc = roc_auc_score(scores["label"] == "bot", scores["bot_probability"])
    assert metrics["roc_auc"] == pytest.approx(expected_auc)
    assert metrics["bots"] == ACCOUNTS["label"].sum()
    with pytest.raises(SystemExit, match="no labels"):
        main(command)


@pytest.mark.parametrize("labels", [LABELS, LABELS.lazy(), pd.DataFrame(LABELS.to_dict())])
def test_labels_frame_equals_label_column(expected, labels):
    assert botsift.evaluate(UNLABELLED, labels=labels) == expected


def test_labels_override_dataset_without_changing_dataset(expected, tmp_path):
    dataset = botsift.read(ACCOUNTS.with_columns(label=1))
    LABELS.write_csv(tmp_path / "labels.csv")
    assert botsift.evaluate(dataset, labels=tmp_path / "labels.csv") == expected
    assert set(dataset.accounts["label"]) == {1}


def test_sample_with_ids_rounded_by_spreadsheet_is_matched_by_draw(tmp_path):
    long_ids = (1_200_791_913_171_300_000 + pl.int_range(pl.len())).cast(pl.String)
    accounts = ACCOUNTS.with_columns(id=long_ids)
    accounts.drop("label").write_csv(tmp_path / "in.csv")
    main(["label", str(tmp_path / "in.csv"), "-o", str(tmp_path / "sample.csv")])
    sample = pl.read_csv(tmp_path / "sample.csv", infer_schema=False).select("id", "draw")
    labels = sample.join(accounts.select("id", "label"), on="id")
    labels.with_columns(id=pl.lit("1.20079E+18")).write_csv(tmp_path / "labels.csv")
    metrics = botsift.evaluate(tmp_path / "in.csv", labels=tmp_path / "labels.csv")
    assert metrics["bots"] + metrics["humans"] == 100
    assert metrics == botsift.evaluate(tmp_path / "in.csv", labels=labels.drop("draw"))


def test_labels_of_much_larger_collection_are_matched_by_id(expected, tmp_path):
    other_labels = make_source(2, 5000).select("id", "label")
    pl.concat([LABELS, other_labels]).write_csv(tmp_path / "labels.csv")
    assert botsift.evaluate(UNLABELLED, labels=tmp_path / "labels.csv") == expected
    with pytest.raises(botsift.BotsiftError, match="from another collection"):
        botsift.evaluate(UNLABELLED, labels=other_labels)


@pytest.mark.parametrize(("bot_count", "human_count"), [(5, 5), (1, 1), (5, 0), (0, 1)])
def test_command_accepts_few_labels(tmp_path, capsys, bot_count, human_count):
    bots, humans = ACCOUNTS.filter(label=1), ACCOUNTS.filter(label=0)
    pl.concat([bots.head(bot_count), humans.head(human_count)]).write_csv(tmp_path / "in.csv")
    main(["evaluate", str(tmp_path / "in.csv")])
    assert f"On {bot_count} bots and {human_count} humans:" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--token-budget=-1", "token_budget is -1: it must be greater than or equal to 0"),
        ("--false-positive-rate=5", "false_positive_rate is 5.0: it must be less than 1"),
        ("--false-positive-rate=nan", "false_positive_rate is nan"),
    ],
)
@pytest.mark.parametrize("command", [["evaluate"], ["score", "-o", "scores.csv"]])
def test_invalid_option_is_reported_before_input_is_read(command, option, message):
    with pytest.raises(SystemExit, match=message):
        main([*command, "missing.csv", option])
