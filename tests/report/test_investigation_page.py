"""The scoring report's findings, chart, rankings, claims and search, on 20 synthetic posts."""

import csv
from dataclasses import replace
from datetime import datetime, timedelta

import polars as pl
import pytest
from browser_actions import download_file, get_texts, open_page, press_keys
from selenium.webdriver import Keys

import botsift
from botsift.report import account_details, group_details
from botsift.report.findings import format_fraction
from botsift.report.timeline import TimeAxis

START = datetime(2026, 1, 5)
BURST_START = START + timedelta(hours=30, seconds=5)
FORMULA = "=1+1 <b>buy</b> this wonderful thing today"
MEMBERS = ["m0", "m1", "m2", "m3"]  # all repost in a burst, and the first two also share a link
HANDLES = {"a0": "ana", "a1": "banana", "a2": "Zoë_B", "a3": "javascript:alert(1)"}
LINK = "https://www.Example.org/a"


def create_posts():
    """Return 20 posts: 4 in the burst, 2 with the link, 10 by `a0` and 4 by others."""
    rows = [
        (account_id, f"RT @Source: {FORMULA}", BURST_START + timedelta(seconds=10 * index), "900")
        for index, account_id in enumerate(MEMBERS)
    ]
    rows += [(account_id, f"look {LINK}", START, None) for account_id in MEMBERS[:2]]
    rows += [
        ("a0", f"note {index} #Tea #tea", START + timedelta(hours=24 * (index % 3) + 9), None)
        for index in range(10)
    ]
    rows += [
        ("a1", f"RT @source: {FORMULA}", START + timedelta(hours=50), "900"),
        ("a1", "One sentence that two accounts wrote", START + timedelta(hours=1), None),
        ("a2", "one sentence  that two accounts WROTE", START + timedelta(hours=2), None),
        ("a3", "Un café à Łódź avec ana", START + timedelta(hours=3), None),
    ]
    posts = pl.DataFrame(rows, ["account_id", "text", "created_at", "repost_of"], orient="row")
    return posts.with_columns(
        post_id=pl.format("10{}", pl.int_range(pl.len())), app=pl.lit("Poster")
    )


def create_groups(scores):
    """Return the Groups of MEMBERS, which are too few for the detection to find."""
    posts = scores.dataset.tables.posts.collect().filter(pl.col("account_id").is_in(MEMBERS))
    group, is_repost = pl.lit(1, pl.Int32), pl.col("kind") == "repost"
    burst = {
        **{"item_type": "repost", "item": FORMULA, "account_count": 4, "post_count": 4},
        **{"start": BURST_START, "end": BURST_START + timedelta(seconds=30)},
        **{"app": "Poster", "app_fraction": 1.0, "median_followers": 2.0},
    }
    evidence = {"signal": ["burst", "link"], "sentence": ["Four reposted.", "Two linked."]}
    signals = ["burst link", "burst link", "burst", "burst"]
    return replace(
        scores.groups,
        accounts=pl.DataFrame({"id": MEMBERS, "signals": signals}).with_columns(group=group),
        evidence=pl.DataFrame(evidence).with_columns(group=group, examples=pl.lit([FORMULA])),
        posts=posts.with_columns(
            group=group,
            signal=pl.when(is_repost).then(pl.lit("burst")).otherwise(pl.lit("link")),
            item=pl.when(is_repost).then(pl.lit(FORMULA)).otherwise(pl.lit(LINK)),
        ),
        bursts=pl.DataFrame([burst]).with_columns(group=group),
    )


@pytest.fixture(scope="module")
def scores():
    """`m0` and `a1` passed the bot threshold, and the user labelled `a0` as a bot."""
    ids = [*HANDLES, *MEMBERS]
    accounts = pl.DataFrame(
        {"id": ids, "screen_name": [HANDLES.get(name, name) for name in ids], "platform": "twitter"}
    ).with_columns(followers_count=1234, self_declared=pl.col("id") == "a2")
    labels = pl.DataFrame({"id": ["a0"], "label": ["bot"]})
    scores = botsift.score(accounts, posts=create_posts(), labels=labels)
    account_id = pl.col("id")
    tiny_reason = pl.struct(words=pl.lit("its age"), effect=pl.lit(0.004))
    explained = scores.explained.with_columns(
        verdict=account_id.replace_strict(
            dict.fromkeys(["a0", "a1", "m0"], "bot"), default="unsure"
        ),
        # A label from the input does not set the verdict.
        label=pl.when(id="m0").then(pl.lit("bot")).otherwise("label"),
        group=pl.when(account_id.is_in(MEMBERS)).then(pl.lit(1, pl.Int32)),
        log_odds=(account_id == "a1").cast(pl.Float64),
        probability=pl.lit(0.123451),  # 12.3%, but 12.35% if it is first rounded to four decimals
        evidence=pl.lit("posts"),
        human_threshold=pl.lit(-3.0),
        bot_threshold=pl.lit(2.0),
        reasons=pl.when(id="a2").then(pl.concat_list(tiny_reason)).otherwise("reasons"),
    )
    return replace(scores, explained=explained, groups=create_groups(scores))


@pytest.fixture(scope="module")
def report(scores, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "scores.html"
    scores.write_report(path)
    return path


def download_rows(browser, selector, path):
    download_file(browser, path, Keys.ENTER, focus=selector)
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def search_titles(browser, query):
    browser.execute_script("updateView({ search: arguments[0] })", query)
    return get_texts(browser, ".account > td > button")


def test_findings_give_counts_and_fractions_of_posts(browser, report):
    open_page(browser, report)
    expected_parts = {
        "burst": [
            "4 accounts (50%) reposted one post within 30 seconds",
            "20% of",
            FORMULA,
            "2 follow",
        ],
        "groups": ["4 accounts (50%)", "30% of the posts (6)"],
        "bots": ['calls 2 accounts "bot"', "20% of the posts (4)"],
        "labelled": ['You labelled 1 account "bot"', "50% of the posts (10)"],
        "declared": ["1 account declared", "5% of the posts (1)"],
        "concentration": ["from 1 of the 8 accounts", "account made 50%"],
    }
    findings = get_texts(browser, ".findings li")
    for finding, parts in zip(findings, expected_parts.values(), strict=True):
        assert [part for part in parts if part not in finding] == []
    (summary,) = get_texts(browser, "#verdict-summary")
    assert '2 accounts "bot"' in summary
    assert 'you labelled 1 "bot"' in summary


def test_timeline_splits_posts_and_marks_burst(browser, report, tmp_path):
    open_page(browser, report)
    assert get_texts(browser, "#timeline .swatch") == ["group 1: 6", "no group: 14"]
    assert len(get_texts(browser, "#timeline .marker")) == 1
    # The bins are 30 minutes wide, and the burst is 30 hours after the start.
    press_keys(browser, Keys.HOME, Keys.RIGHT * 60, focus="#timeline .plot")
    (readout,) = get_texts(browser, "#timeline .readout")
    assert "2026-01-06 06:00: 4 posts (group 1: 4). A burst of 4 accounts" in readout
    press_keys(browser, Keys.UP, focus="#split")
    rows = download_rows(browser, "#timeline-download", tmp_path / "timeline.csv")
    assert rows[60]["start"] == "2026-01-06T06:00:00.000Z"
    totals = {name: sum(int(row[name]) for row in rows) for name in list(rows[0])[1:]}
    assert totals == {"bot": 4, "bot (your label)": 10, "unsure": 6, "human": 0}


def test_rankings_count_posts_accounts_groups_and_bots(browser, report):
    open_page(browser, report)
    expected_rows = {
        "reposts": [f"RT @Source: {FORMULA}", "5", "5", "80%", "40%", "60%", "0%"],
        "texts": ["One sentence that two accounts wrote", "2", "2", "0%", "50%", "50%", "0%"],
        "hashtags": ["#tea", "10", "1", "0%", "0%", "0%", "100%"],
        "domains": ["example.org", "2", "2", "100%", "50%", "50%", "0%"],
        "amplified": ["@Source", "5", "5", "80%", "40%", "60%", "0%"],
    }
    rows = {name: get_texts(browser, f"#top-{name} tbody td") for name in expected_rows}
    assert rows == expected_rows


def test_claim_downloads_filter_by_member_signal(browser, report, tmp_path):
    open_page(browser, report)
    press_keys(browser, Keys.ENTER, focus=".findings .burst button")
    assert browser.switch_to.active_element.text == "Group 1: 4 accounts"
    assert "6 of the input's 20 posts" in get_texts(browser, ".group .volume")[0]
    assert get_texts(browser, ".claim figcaption") == ["These posts per second, up to 1"]

    path = tmp_path / "group-1-burst-posts.csv"
    rows = download_rows(browser, "[data-signal=burst] .download-posts", path)
    assert [(row["account_id"], row["created_at"], row["item"]) for row in rows] == [
        (f"m{index}", f"2026-01-06T06:00:{index}5Z", f"'{FORMULA}") for index in range(4)
    ]
    path = tmp_path / "group-1-link.csv"
    rows = download_rows(browser, "[data-signal=link] .download-accounts", path)
    assert [row["id"] for row in rows] == ["m0", "m1"]
    press_keys(browser, Keys.ENTER, focus="[data-signal=link] .show")
    assert get_texts(browser, ".account > td > button") == ["m0", "m1"]
    press_keys(browser, "the same links", focus="#signal")
    rows = download_rows(browser, "#groups-download", tmp_path / "groups.csv")
    assert [row["id"] for row in rows] == ["m0", "m1"]

    press_keys(browser, Keys.ENTER, "m3", focus="#group")
    press_keys(browser, Keys.ENTER, focus=".account button")
    (membership,) = get_texts(browser, ".membership")
    assert "Four reposted." in membership
    assert "Two linked." not in membership


def test_search_ranks_exact_handle_then_profile_then_post(browser, report):
    open_page(browser, report)
    expected_titles = {
        "ana": ["ana", "banana", HANDLES["a3"]],
        "@ANA": ["ana", "banana"],
        "https://twitter.com/Ana/status/1?s=20": ["ana"],
        "x.com/i/user/a1": ["banana"],
        "https://example.net/ana": [],
        "zoe": ["Zoë_B"],
        "cafe a lodz": [HANDLES["a3"]],
    }
    assert {query: search_titles(browser, query) for query in expected_titles} == expected_titles
    assert "Un café" in get_texts(browser, ".account .match")[0]


def test_account_shows_activity_and_links_only_safe_names(browser, report):
    open_page(browser, report)
    search_titles(browser, "ana")
    browser.execute_script("for (const row of document.querySelectorAll('.account')) row.click()")
    assert get_texts(browser, ".detail .counts")[0] == "Profile: followers 1,234"
    expected_activity = "10 posts · 2026-01-05 to 2026-01-07 · 10 from the app Poster"
    assert get_texts(browser, ".detail .activity")[0] == expected_activity
    assert get_texts(browser, ".detail .readout")[0] == "Peak, 9:00 to 10:00: 10 posts."
    assert "bot (your label)" in get_texts(browser, ".account")[0]
    links = browser.execute_script("return [...document.links].map((a) => a.getAttribute('href'))")
    external_links = [link for link in links if not link.startswith("#")]
    assert external_links == ["https://x.com/ana", "https://x.com/banana"]


def test_values_are_rounded_once_and_thresholds_are_shown(browser, report, tmp_path):
    open_page(browser, report)
    assert get_texts(browser, "#thresholds td") == ["posts", "8", "4.7%", "88.1%"]
    search_titles(browser, "zoe")
    press_keys(browser, Keys.ENTER, focus=".account button")
    assert get_texts(browser, ".account td")[1] == "12.3%"
    assert "human threshold 4.7%, bot threshold 88.1%" in get_texts(browser, ".thresholds")[0]
    (row,) = download_rows(browser, "#download", tmp_path / "accounts.csv")
    assert row["bot_probability"] == "0.123451"
    assert get_texts(browser, ".effect.bot") == [row["reasons"]]


def test_size_limits_omit_whole_claims(browser, scores, tmp_path, monkeypatch):
    monkeypatch.setattr(group_details, "MAX_CLAIM_POSTS", 3)
    monkeypatch.setattr(account_details, "MAX_EMBEDDED_POSTS", 15)
    scores.write_report(tmp_path / "page.html")
    assert "Search covers 15 of 20 posts" in open_page(browser, tmp_path / "page.html")
    press_keys(browser, Keys.ENTER, focus=".group summary")
    assert get_texts(browser, ".download-posts") == ["Download the 2 posts"]
    assert "4 posts do not fit" in get_texts(browser, "[data-signal=burst]")[0]


@pytest.mark.parametrize(
    ("post_counts", "expected"),
    [([1, 2, 0], [1, 2, 0]), ([1, 50, 50], [1, 4, 4]), ([5, 5, 5, 5], [3, 3, 3, 0])],
)
def test_post_quotas_stay_within_limit(monkeypatch, post_counts, expected):
    monkeypatch.setattr(account_details, "MAX_EMBEDDED_POSTS", 10)
    assert account_details.allocate_post_quotas(pl.Series(post_counts)).to_list() == expected


def test_time_axis_omits_old_posts_but_not_bursts():
    old_time = START - timedelta(days=100)
    times = [old_time, *(START + timedelta(seconds=30 * index) for index in range(200))]
    posts, no_times = pl.LazyFrame({"created_at": times}), pl.Series([], dtype=pl.Datetime)
    assert TimeAxis.from_posts(posts, no_times).bin_seconds == 60
    assert TimeAxis.from_posts(posts, pl.Series([old_time])).bin_seconds == 86_400
    dates = pl.LazyFrame({"created_at": [START, START + timedelta(days=2)]})
    assert TimeAxis.from_posts(dates, no_times).bin_count == 3
    assert TimeAxis.from_posts(dates.clear(), no_times) is None


def test_fraction_rounds_to_extremes_only_when_exact():
    texts = [format_fraction(part, 1000) for part in (0, 1, 504, 999, 1000)]
    assert texts == ["0%", "< 1%", "50%", "> 99%", "100%"]
