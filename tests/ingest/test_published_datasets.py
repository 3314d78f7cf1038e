"""The layouts of the published data sets, with invented records."""

import json
from datetime import datetime

import pytest
from ingest.export_builders import (
    V2_USER,
    build_bot_repository_archive,
    build_cresci_group,
    to_tar,
    to_zip,
)


@pytest.mark.parametrize(
    "files",
    [
        {
            "E13.csv.zip": to_zip(build_cresci_group(b"1")),
            "FSF.csv.zip": to_zip(build_cresci_group(b"2")),
            "READ.ME": "terms",
        },
        {
            "c.csv.tar.gz": to_tar(
                {
                    "E13.csv.zip": to_zip(build_cresci_group(b"1")),
                    "FSF.csv.zip": to_zip(build_cresci_group(b"2")),
                }
            )
        },
        build_cresci_group(b"1", "E13/")
        | build_cresci_group(b"2", "FSF.csv/")
        | {"__MACOSX/E13/users.csv": "junk"},
        build_cresci_group(b"1", "E13/")
        | build_cresci_group(b"2", "FSF/")
        | {"E13.csv.zip": to_zip(build_cresci_group(b"1"))},
        build_cresci_group(b"1", "genuine_accounts.csv/")
        | build_cresci_group(b"2", "social_spambots_1.csv/"),
    ],
)
def test_cresci_layouts_yield_same_tables(read, files):
    dataset = read(files)
    fields = (
        "id",
        "label",
        "name",
        "default_profile",
        "verified",
        "is_translator",
        "bio",
        "collected_at",
    )
    assert dataset.accounts.select(fields).rows()[:3] == [
        ("1", 0, "A", True, False, None, "back\\", None),
        ("10", 0, None, False, False, None, "\ufffd", None),
        ("2", 1, "A", True, False, None, "back\\", None),
    ]
    assert dataset.posts.select("text", "kind").rows() == [("@a & b", "original")] * 2
    assert dataset.edges.rows() == [("1", "2")]


def test_twibot20_yields_splits_posts_and_follows(read):
    profile = {"screen_name": "ann ", "verified": "True ", "followers_count": "3 ", "url": "None "}
    labelled_record = {
        "ID": "1",
        "profile": profile,
        "tweet": ["z &amp; y\n", "@a \ud83d"],
        "neighbor": {"following": ["2"], "follower": ["3"]},
        "label": "1",
    }
    support = [
        {"ID": account_id, "profile": None, "tweet": None, "neighbor": None} for account_id in "23"
    ]
    dataset = read({"dev.json": json.dumps([labelled_record]), "support.json": json.dumps(support)})
    assert dataset.accounts.select(
        "label", "split", "screen_name", "verified", "followers_count", "url"
    ).rows()[:2] == [(1, "validation", "ann", True, 3, None), (None,) * 6]
    assert dataset.posts["text"].to_list() == ["z & y", "@a"]
    assert dataset.edges.rows() == [("1", "2"), ("3", "1")]


TWIBOT_USERS = [V2_USER | {"id": "u1"}, {"id": "u2", "public_metrics": None}, {"id": "u3"}]


@pytest.mark.parametrize(
    ("nodes", "relations"),
    [
        ({"node.json": [*TWIBOT_USERS, {"id": "t0", "text": "hi"}]}, ("friend", "follow")),
        (
            {
                "user.json": TWIBOT_USERS,
                "tweet_0.json": [{"id": "t0", "text": "hi", "author_id": 1}],
                "list.json": [{"id": "l1", "name": "x"}],
            },
            ("following", "followers"),
        ),
    ],
)
def test_twibot22_layouts_yield_same_tables(read, nodes, relations):
    edges = "source_id,relation,target_id\nu1,{},u2\nu1,{},u3\nu1,post,t0\nu2,like,t0\n".format(
        *relations
    )
    tables = {
        "edge.csv": edges,
        "label.csv": "id,label\nu2,bot\nu1,human\n",
        "split.csv": "id,split\nu3,support\nu1,val\nu2,test\n",
    }
    dataset = read(tables | {name: json.dumps(content) for name, content in nodes.items()})
    assert dataset.accounts.select("id", "label", "split").rows() == [
        ("u1", 0, "validation"),
        ("u2", 1, "test"),
        ("u3", None, None),
    ]
    assert dataset.posts.select("account_id", "text").rows() == [("u1", "hi")]
    assert dataset.edges.rows() == [("u1", "u2"), ("u3", "u1")]


def test_bot_repository_archives_are_separate_sources(read):
    dataset = read(
        {
            "a.tar.gz": build_bot_repository_archive("a", {"1": "bot", "2": "bot"}),
            "b.tar.gz": build_bot_repository_archive("b", {"2": "human", "3": "human"}),
        }
    )
    assert dataset.accounts.select("id", "label").rows() == [("1", 1), ("2", None), ("3", 0)]
    assert dataset.accounts["source"].to_list()[::2] == ["a", "b"]
    assert dataset.accounts["collected_at"][0] == datetime(2020, 1, 1, 12)
    assert dataset.posts.is_empty()


def test_cresci_2017_malformed_rows_and_survey_are_counted(read):
    files = build_cresci_group(b"1", "all/genuine_accounts.csv/")
    files["all/genuine_accounts.csv/tweets.csv"] += b'"x",,"","0","0"\nThe query was stopped\n'
    files["all/crowdflower_results.csv/detailed.csv"] = "twitter_id,class\n1,spambot\n"
    dataset = read(files)
    assert (dataset.summary.posts, dataset.summary.humans) == (1, 2)
    reasons = ("posts without an author", "broken or cut-off records", "files of Cresci's survey")
    assert [dataset.skipped[reason] for reason in reasons] == [1, 1, 1]
