"""Files that a release wrote must open in every later release. Never rewrite the archives."""

import zipfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import botsift
from botsift.text.llm.rewrite import rewrite_posts
from botsift.text.llm.settings import RewriteSettings

ARCHIVES = ("format-1.zip", "format-1-more.zip", "format-2.zip")
# The bundle, its input, and the file and the column with the probabilities that it gave.
FORMAT_1_CASES = [
    ("bundle", "full", "synthetic-scores.csv", "bot_probability"),
    ("bundle", "partial", "synthetic-scores-more.csv", "bundle thin"),
    ("forest", "full", "synthetic-scores-more.csv", "forest"),
    ("forest", "partial", "synthetic-scores-more.csv", "forest thin"),
    ("resgat_film", "full", "synthetic-scores-more.csv", "resgat_film"),
    ("resgat_film", "partial", "synthetic-scores-more.csv", "resgat_film thin"),
    ("dna_lcs", "full", "synthetic-scores-more.csv", "dna_lcs"),
    ("dna_lcs", "partial", "synthetic-scores-more.csv", "dna_lcs thin"),
]


@pytest.fixture
def stored(tmp_path, cold_cache):
    for name in ARCHIVES:
        with zipfile.ZipFile(Path(__file__).with_name(name)) as archive:
            archive.extractall(tmp_path)
    return tmp_path


@pytest.fixture(scope="module")
def demo_directory(tmp_path_factory):
    """The demo data set as it was when the stored scores were computed."""
    directory = tmp_path_factory.mktemp("inputs")
    with zipfile.ZipFile(Path(__file__).with_name("inputs.zip")) as archive:
        archive.extractall(directory)
    return directory / "demo"


@pytest.fixture(scope="module")
def datasets(demo_directory):
    """The demo, and the demo with two posts per account and without some profile fields."""
    missing_columns = ("favourites_count", "listed_count", "geo_enabled", "^default_profile.*$")
    accounts = pl.read_csv(demo_directory / "accounts.csv").drop(missing_columns)
    posts = (
        pl.read_csv(demo_directory / "posts.csv")
        .group_by("account_id", maintain_order=True)
        .head(2)
    )
    partial = botsift.read(accounts, posts=posts, edges=pl.read_csv(demo_directory / "edges.csv"))
    return {"full": botsift.read(demo_directory), "partial": partial}


@pytest.mark.parametrize(("bundle_name", "dataset_name", "file_name", "column"), FORMAT_1_CASES)
def test_format_1_keeps_probabilities_before_and_after_saving(
    stored, datasets, bundle_name, dataset_name, file_name, column
):
    expected = pl.read_csv(stored / file_name)[column]
    migrated = botsift.load(stored / bundle_name)
    migrated.save(stored / bundle_name)
    for model in (migrated, botsift.load(stored / bundle_name)):
        probabilities = model.score(datasets[dataset_name]).accounts["bot_probability"]
        np.testing.assert_allclose(probabilities, expected, atol=1e-4)


def test_every_stored_column_has_test_case(stored):
    file_name = "synthetic-scores-more.csv"
    tested_columns = {column for _, _, name, column in FORMAT_1_CASES if name == file_name}
    assert tested_columns == set(pl.read_csv(stored / file_name).columns)


def test_format_1_abstains_on_shifted_input(stored, demo_directory):
    model, accounts = botsift.load(stored / "forest"), pl.read_csv(demo_directory / "accounts.csv")
    assert model.score(accounts).bot_share
    shifted = model.score(accounts.with_columns(pl.col("statuses_count") * 2))
    assert (set(shifted.accounts["verdict"]), shifted.bot_share) == ({"unsure"}, None)


def test_format_2_keeps_scores_and_stored_sample_gives_prevalence(stored, datasets):
    model, dataset = botsift.load(stored / "general"), datasets["full"]
    scores, expected = model.score(dataset).accounts, pl.read_csv(stored / "synthetic-scores-2.csv")
    np.testing.assert_allclose(scores["bot_probability"], expected["bot_probability"], atol=1e-4)
    assert scores["verdict"].equals(expected["verdict"])
    prevalence = model.score(dataset, labels=stored / "synthetic-labels-1.csv").bot_share
    true_prevalence = dataset.accounts["label"].mean()
    assert prevalence.low < true_prevalence < prevalence.high < prevalence.low + 0.4


def test_format_2_calibration_file_is_rewritten_identically(stored):
    botsift.load(stored / "general").save(stored / "copy")
    name = "calibration.safetensors"
    assert (stored / "copy" / name).read_bytes() == (stored / "general" / name).read_bytes()


def test_stored_rewrite_needs_no_request(stored):
    posts = pl.LazyFrame({"text": ["So funny face with tears of joy"]})
    settings = RewriteSettings(backend="openai", model="gpt-4o", dry_run=True)
    assert rewrite_posts(posts, pl.lit(True), settings)[0].collect().item() == "That was so funny"
