"""The scoring and training reports in headless Chromium, by keyboard and at a phone's width."""

import csv
import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from browser_actions import download_file, get_texts, open_page, press_keys
from conftest import DEMO
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By

import botsift
from benchmarks.rings import plant_group
from botsift.coordination.signals import SIGNALS
from botsift.decision.prevalence import PrevalenceEstimate
from botsift.report import page

MARKUP = "=1</script><img src=x onerror=\"document.title='run'\"><!-- {{ 7 * 7 }}"
LONG_MARKUP = MARKUP + "x" * 400
ACCOUNT_PREVALENCE = PrevalenceEstimate(0.4, 0.3, 0.5)
POST_PREVALENCE = PrevalenceEstimate(0.7, 0.6, 0.8)
FIND_OVERFLOW_SCRIPT = """
const exceedsViewport = (element) => element.getBoundingClientRect().right > 375;
const clipsContent = (element) =>
  element.clientWidth && element.scrollWidth > element.clientWidth + 1;
return [...document.querySelectorAll("main *")]
  .filter((element) => exceedsViewport(element) || clipsContent(element))
  .map((element) => element.outerHTML.slice(0, 80));
"""
SEARCH_AND_EXPAND_SCRIPT = """
updateView({ search: arguments[0] });
for (const element of document.querySelectorAll(".account, summary")) element.click();
"""


@pytest.fixture(scope="module")
def scores():
    """The built-in model's scores of the demo, with two planted groups per signal."""
    demo, rng = botsift.read(DEMO), np.random.default_rng(0)
    tables = demo.tables
    for signal in SIGNALS:
        for group_name in "ab":
            member_ids = [f"{signal}-{group_name}{index}" for index in range(8)]
            tables, _ = plant_group(tables, signal, rng, member_ids)
    has_markup = pl.col("id") == "repost-a0"
    accounts = tables.accounts.select(
        *("id", "created_at", "followers_count", "friends_count", "statuses_count"),
        screen_name=pl.when(has_markup)
        .then(pl.lit(MARKUP))
        .when(pl.col("id") < "demo0300")
        .then(pl.col("screen_name").str.to_uppercase())
        .otherwise("screen_name"),
        bio=pl.when(has_markup).then(pl.lit(LONG_MARKUP)).otherwise("bio"),
    )
    posts = tables.posts.collect().with_columns(
        pl.col("links", "hashtags").list.join(" "),
        text=pl.when(pl.col("repost_of").is_not_null()).then(pl.lit(LONG_MARKUP)).otherwise("text"),
    )
    return botsift.score(accounts, posts=posts)


@pytest.fixture(scope="module")
def scoring_report(scores, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "scores.html"
    scores.write_report(path)
    return path


@pytest.fixture
def training_report(project):
    return project / "data/report/report.html"


@pytest.fixture(params=["scoring_report", "training_report"])
def report(request):
    return request.getfixturevalue(request.param)


def find_elements(browser, selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def download_rows(browser, button_selector, path):
    download_file(browser, path, Keys.ENTER, focus=button_selector)
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def test_keyboard_expands_and_paginates_accounts(browser, report):
    open_page(browser, report)
    press_keys(browser, Keys.ENTER, focus=".account button")
    assert get_texts(browser, ".detail .effect")
    press_keys(browser, Keys.SPACE, Keys.TAB, Keys.SPACE)
    assert len(find_elements(browser, ".detail")) == 1
    assert len(find_elements(browser, ".account + .account + .detail")) == 1

    browser.execute_script("onkeydown = (event) => { wasPrevented = event.defaultPrevented }")
    ActionChains(browser).key_down(Keys.CONTROL).send_keys("c").key_up(Keys.CONTROL).perform()
    assert browser.execute_script("return wasPrevented") is False

    press_keys(browser, Keys.ENTER, focus="#next")
    assert get_texts(browser, "#count")[0].startswith("21 to 40 of ")
    press_keys(browser, Keys.ENTER, Keys.ENTER, focus="#previous")
    assert browser.switch_to.active_element.get_attribute("aria-disabled") == "true"
    assert get_texts(browser, "#count")[0].startswith("1 to 20 of ")


def test_back_and_reload_restore_filters_and_rows(browser, report):
    open_page(browser, report)
    press_keys(browser, "ka", Keys.TAB, "u", focus="#search")
    rows = get_texts(browser, ".account")
    assert rows
    assert all("unsure" in row for row in rows)
    browser.get("about:blank")
    for navigate in (browser.back, browser.refresh):
        navigate()
        controls = find_elements(browser, "#search, #verdict")
        assert [control.get_attribute("value") for control in controls] == ["ka", "unsure"]
        assert get_texts(browser, ".account") == rows


def test_no_overflow_at_375_pixels(browser, report):
    metrics = {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        open_page(browser, report)
        for query in ("", "repost-a0", "dna-a0"):
            browser.execute_script(SEARCH_AND_EXPAND_SCRIPT, query)
            assert browser.execute_script(FIND_OVERFLOW_SCRIPT) == []
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_accounts_sort_by_score_and_by_handle_ignoring_case(browser, scoring_report, scores):
    open_page(browser, scoring_report)
    ranked = scores.accounts.sort("bot_probability", descending=True, maintain_order=True)
    expected_titles = ranked.select(pl.coalesce("screen_name", "id")).to_series().head(20)
    assert get_texts(browser, ".account button") == expected_titles.to_list()
    press_keys(browser, "demo0", focus="#search")
    press_keys(browser, Keys.ENTER, focus="th[data-key=title] button")
    names = [title.rstrip("0123456789") for title in get_texts(browser, ".account button")]
    assert names == sorted(names, key=str.lower)
    assert names != sorted(names)


def test_group_list_shows_every_group_with_evidence(browser, scoring_report, scores):
    assert "not the same as being automated" in open_page(browser, scoring_report)
    cards = get_texts(browser, ".group")
    press_keys(browser, Keys.ENTER, focus="#groups-next")
    cards += get_texts(browser, ".group")
    assert set(scores.groups.evidence["signal"]) == set(SIGNALS)
    assert len(cards) == scores.groups.accounts["group"].n_unique() > 10
    for group, sentence in scores.groups.evidence["group", "sentence"].rows():
        assert sentence in cards[group - 1]


def test_group_button_filters_accounts_and_back_reverts(browser, scoring_report, scores):
    open_page(browser, scoring_report)
    press_keys(browser, "the same links", Keys.TAB * 4, Keys.ENTER, focus="#signal")
    assert "example.org/" in get_texts(browser, ".group")[0]
    press_keys(browser, Keys.ENTER, focus=".group .members .show")
    member_ids = [f"link-a{index}" for index in range(8)]
    assert sorted(get_texts(browser, ".account button")) == member_ids
    assert browser.switch_to.active_element.text == "Which accounts?"
    browser.back()
    assert get_texts(browser, "#count") == [f"1 to 20 of {scores.accounts.height}"]


def test_account_shows_abstention_reason_reposts_and_markup_as_text(
    browser, scoring_report, scores
):
    open_page(browser, scoring_report)
    press_keys(browser, "REPOST-a0", focus="#search")
    press_keys(browser, Keys.ENTER, focus=".account button")
    abstention_reason = scores.accounts.filter(id="repost-a0")["why_unsure"].item()
    assert f"Unsure: {abstention_reason}" in get_texts(browser, ".account")[0]
    assert get_texts(browser, ".account button") == [MARKUP]
    assert set(get_texts(browser, ".detail .text")) == {LONG_MARKUP[:280] + "… [truncated]"}
    assert get_texts(browser, ".detail .post")[0].startswith("Repost of someone else's words")
    evidence = scores.groups.to_table().filter(id="repost-a0")["evidence"].item()
    assert evidence.partition(". ")[0] in get_texts(browser, ".detail .membership")[0]
    assert browser.title != "run"


def test_downloads_match_filtered_accounts_and_groups(browser, scoring_report, scores, tmp_path):
    open_page(browser, scoring_report)
    press_keys(browser, "u", focus="#verdict")
    rows = download_rows(browser, "#download", tmp_path / "accounts.csv")
    unsure = scores.accounts.filter(verdict="unsure")
    assert {row["id"]: row["reasons"] for row in rows} == dict(unsure["id", "reasons"].rows())
    assert f"'{MARKUP}" in [row["screen_name"] for row in rows]
    rows = download_rows(browser, "#groups-download", tmp_path / "groups.csv")
    expected = set(scores.groups.to_table()["id", "group", "evidence"].rows())
    assert {(row["id"], int(row["group"]), row["evidence"]) for row in rows} == expected


@pytest.mark.parametrize(
    ("bot_share", "post_share", "expected_ending"),
    [
        (None, None, None),
        (ACCOUNT_PREVALENCE, None, "accounts are bots (95% interval 30% to 50%)."),
        (ACCOUNT_PREVALENCE, POST_PREVALENCE, "70% of the posts (95% interval 60% to 80%)."),
    ],
)
def test_headline_states_prevalence(
    browser, scores, tmp_path, bot_share, post_share, expected_ending
):
    replace(scores, bot_share=bot_share, post_share=post_share).write_report(tmp_path / "page.html")
    text = open_page(browser, tmp_path / "page.html")
    headlines = get_texts(browser, ".answer")
    if expected_ending is None:
        assert headlines == []
    else:
        assert headlines[0].startswith(f"About 40% of these {scores.accounts.height} accounts")
        assert headlines[0].endswith(expected_ending)
    assert ("Next step" in text) == (post_share is None)


def test_truncated_list_keeps_group_members_and_shows_notice(
    browser, scores, tmp_path, monkeypatch
):
    monkeypatch.setattr(page, "MAX_LISTED_ACCOUNTS", 100_000)
    ungrouped = scores.explained.filter(pl.col("group").is_null())
    copies = ungrouped.sample(100_000, with_replacement=True, seed=0)
    copies = copies.with_columns(id=pl.format("n{}x", pl.int_range(pl.len())))
    replace(scores, explained=copies.vstack(scores.explained)).write_report(tmp_path / "large.html")
    text = open_page(browser, tmp_path / "large.html")
    assert "This page lists 100,000 accounts" in text
    assert get_texts(browser, "#count") == ["1 to 20 of 100,000"]
    assert len(find_elements(browser, ".account")) == 20
    press_keys(browser, "link-b", focus="#search")
    assert sorted(get_texts(browser, ".account button")) == [f"link-b{index}" for index in range(8)]


@pytest.mark.parametrize(
    ("output", "message"),
    [("input/report.html", "become part of the input"), ("labels.csv", r"must end in .*\.html")],
)
def test_write_report_rejects_input_directory_and_other_suffixes(tmp_path, output, message):
    (tmp_path / "input").mkdir()
    (tmp_path / "input/accounts.csv").write_text("id,followers_count\na,1\nb,2\n")
    with pytest.raises(botsift.BotsiftError, match=message):
        botsift.score(tmp_path / "input").write_report(tmp_path / output)
    assert not (tmp_path / output).exists()


def test_training_report_explains_metrics_and_ends_with_acceptance_check(
    browser, project, training_report
):
    text = open_page(browser, training_report)
    accuracy = json.loads((project / "metrics/test.json").read_text())["accuracy"]
    for expected in (
        f"{accuracy:.1%}",
        "After ± comes the standard deviation",
        "about 80% should be bots",
        "a rule with two questions",
        "How much weight the network gives",
        "most point to bot",
    ):
        assert expected in text
    assert "_" not in text
    assert text.endswith("Not fit for use: it was trained on synthetic data.")
