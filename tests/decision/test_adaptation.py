"""Adaptation to labels, on a synthetic collection whose bots differ from the training bots."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel
from sklearn.metrics import roc_auc_score

import botsift
from botsift.cli.main import main
from botsift.decision.gaussian_process import assign_partners, fit_laplace

ACCOUNT_COUNT = 1000
IS_BOT = np.arange(ACCOUNT_COUNT) % 10 < 3
IDS = [f"a{index:04}" for index in range(ACCOUNT_COUNT)]


def make_accounts(informative_column):
    rng = np.random.default_rng(len(informative_column))
    counts = {
        name: np.exp(rng.normal(6 + 3 * IS_BOT * (name == informative_column), 1)).astype(int)
        for name in ("followers_count", "friends_count", "statuses_count")
    }
    return pl.DataFrame({"id": IDS, **counts})


def add_true_labels(table):
    return table.with_columns(label=IS_BOT[table["id"].str.slice(1).cast(int)])


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("adaptation")
    training_accounts = make_accounts("friends_count").with_columns(label=IS_BOT)
    botsift.fit(training_accounts, "forest", params={"forest.trees": 10}).save(directory / "model")
    accounts = make_accounts("statuses_count").with_columns(platform=pl.lit("bluesky"))
    authors = accounts["id"].gather(np.repeat(np.arange(ACCOUNT_COUNT), 1 + 3 * IS_BOT))
    suffix = pl.int_range(pl.len()).cast(pl.String).str.replace_all(".", "x")
    posts = authors.to_frame("account_id").with_columns(text=pl.lit("post ") + suffix)
    (directory / "data").mkdir()
    accounts.write_csv(directory / "data/accounts.csv")
    posts.write_csv(directory / "data/posts.csv")
    return directory


def test_labelled_sample_gives_verdicts_and_prevalences_on_new_platform(
    directory, tmp_path, capsys
):
    sample_path, labels_path = tmp_path / "sample.csv", tmp_path / "labels.csv"
    output_path = tmp_path / "scores.csv"
    main(["label", str(directory / "data"), "-o", str(sample_path)])
    labels = add_true_labels(pl.read_csv(sample_path)).cast({"label": pl.String})
    labels[0, "label"], labels[1, "label"], labels[2, "label"] = "?", "bot", "bot"
    labels.write_csv(labels_path)
    capsys.readouterr()
    options = ["--model", directory / "model", "--labels", labels_path, "-o", output_path, "--json"]
    main(["score", str(directory / "data"), *map(str, options)])
    result, scores = json.loads(capsys.readouterr().out), pl.read_csv(output_path)
    for key, expected in (("bot_share", 0.3), ("post_share", 1.2 / 1.9)):
        low, high = result[key]["low"], result[key]["high"]
        assert expected - 0.12 < low < expected < high < expected + 0.12
    assert "more labels would halve" in result["summary"][-1]

    labelled = labels.select("id", answer="label").join(scores, "id", maintain_order="left")
    verdict_names = {"true": "bot", "false": "human", "?": "unsure"}
    assert labelled["verdict"].equals(labelled["answer"].replace(verdict_names))
    assert labelled["why_unsure"][0] == "you could not tell"
    assert labelled["reasons"][1].startswith("your label")

    unlabelled = add_true_labels(scores.join(labels, "id", "anti"))
    assert roc_auc_score(unlabelled["label"], unlabelled["bot_probability"]) > 0.95
    positives = unlabelled.filter(verdict="bot")
    assert (~positives["label"]).sum() <= 0.03 * (~unlabelled["label"]).sum()
    assert positives["label"].sum() > 0.4 * unlabelled["label"].sum()
    informative_reason = "^(the wording of its posts|how much it has posted)[^;]* to bot"
    assert positives["reasons"].str.contains(informative_reason).mean() > 0.9


def test_too_few_labels_keep_model_and_guards(directory):
    model, dataset = botsift.load(directory / "model"), botsift.read(directory / "data")
    labels = add_true_labels(dataset.accounts.select("id").slice(2, 8))
    before, after = model.score(dataset), model.score(dataset, labels=labels)
    assert after.accounts["bot_probability"].equals(before.accounts["bot_probability"])
    assert after.accounts["verdict"][:4].to_list() == ["unsure", "unsure", "bot", "human"]
    assert after.accounts["label"][:4].to_list() == [None, None, "bot", "human"]
    assert set(after.accounts["why_unsure"][10:]) == {"the model has no labels from its platform"}
    assert after.bot_share is after.post_share is None
    assert "the model is kept" in " ".join(after.summary)
    assert not dataset.accounts["label"].count()


def test_random_labels_give_chance_auc_and_few_bot_verdicts(directory):
    labels = pl.DataFrame({"id": IDS[:200], "label": np.random.default_rng(0).random(200) < 0.5})
    scores = botsift.score(directory / "data", directory / "model", labels=labels)
    low, high = scores.as_json()["cross_validated"]["intervals"]["roc_auc"]
    assert low < 0.5 < high
    assert (scores.accounts["verdict"][200:] == "bot").mean() < 0.03


def test_labels_do_not_lift_insufficient_data_guard():
    """The first 500 accounts have counts, and the others only a name and a bio."""
    bios = np.where(IS_BOT, "Automated feed of daily deals, a bot", "Teacher and mum. Views my own")
    has_counts = pl.int_range(pl.len()) < 500
    accounts = make_accounts("statuses_count").with_columns(
        pl.when(has_counts).then(pl.col("^.*_count$")), name="id", bio=bios
    )
    labels = add_true_labels(pl.DataFrame({"id": [*IDS[:100], IDS[-10], IDS[-1]]}))
    scores = botsift.score(accounts, labels=labels)

    assert "bot" in scores.accounts["verdict"][100:500]
    without_counts = scores.accounts[500:].filter(pl.col("label").is_null())
    assert without_counts["verdict"].to_list() == ["unsure"] * 498
    assert without_counts["why_unsure"].str.contains("too little data").all()
    assert scores.accounts["verdict"][[990, 999]].to_list() == ["bot", "human"]
    assert "under 4 posts (498)" in " ".join(scores.summary)


def test_cross_validated_recall_counts_guarded_accounts_as_missed():
    accounts = pl.DataFrame({"id": IDS, "bio": np.where(IS_BOT, "Automated feed", "Teacher")})
    scores = botsift.score(accounts, labels=add_true_labels(accounts.select("id").head(100)))
    assert scores.cross_validated["roc_auc"] == 1
    assert scores.cross_validated["bots_found"] == 0
    assert "with or without labels" in scores.summary[0]
    assert "For verdicts" not in botsift.score(accounts).summary[0]


def test_posts_are_sufficient_after_adaptation_even_if_detector_ignores_them(directory):
    authors = np.repeat(IDS, 5)
    texts = np.where(IS_BOT.repeat(5), "BUY NOW #deal https://example.com", "a quiet morning")
    lengths = np.random.default_rng(0).integers(30, size=len(texts))
    texts = [f"{text} {'x' * length}" for text, length in zip(texts, lengths, strict=True)]
    posts = pl.DataFrame({"account_id": authors, "text": texts})
    accounts, model = pl.DataFrame({"id": IDS}), botsift.load(directory / "model")
    dataset = botsift.read(accounts, posts=posts)
    assert model.score(dataset).accounts["why_unsure"].str.contains("too little data").all()
    adapted = model.score(dataset, labels=add_true_labels(accounts.head(100))).accounts[100:]
    assert not adapted["why_unsure"].str.contains("too little data").any()
    assert set(add_true_labels(adapted.filter(verdict="bot"))["label"]) == {True}


def test_laplace_fit_matches_scikit_learn_and_explicit_leave_one_out():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40, 2))
    labels = (rng.random(40) < expit(2 * points[:, 0])).astype(int)
    kernel = ConstantKernel(3, "fixed") * RBF(1.5, "fixed")
    fit = fit_laplace(kernel(points), np.zeros(40), labels)
    expected = GaussianProcessClassifier(kernel).fit(points, labels).log_marginal_likelihood()
    assert fit.log_marginal_likelihood == pytest.approx(expected, abs=0.01)

    def predict_without(excluded_rows):
        classifier = GaussianProcessClassifier(kernel).fit(
            np.delete(points, excluded_rows, axis=0), np.delete(labels, excluded_rows)
        )
        means, _ = classifier.latent_mean_and_variance(points[excluded_rows[:1]])
        return means[0]

    for row, partner in enumerate(assign_partners(labels)[:4]):
        assert labels[row] != labels[partner]
        assert fit.leave_one_out[row] == pytest.approx(predict_without([row]), abs=0.05)
        assert fit.leave_pair_out[row] == pytest.approx(predict_without([row, partner]), abs=0.05)
