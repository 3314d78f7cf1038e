"""Records of the Twitter, Bluesky and Mastodon APIs. All are invented."""

import bz2
import gzip
import json
from datetime import datetime

import pytest
from ingest.export_builders import (
    V1_POSTS,
    V2_USER,
    to_json_lines,
)

V2_POSTS = [
    {
        "id": "10000000003",
        "text": "cu…",
        "note_tweet": {"text": "@bob cut &amp; whole"},
        "conversation_id": "1",
    },
    {
        "id": "10000000002",
        "text": "RT @bob: sh…",
        "referenced_tweets": [{"type": "retweeted", "id": "5"}],
    },
    {"id": "10000000001", "text": "yes", "referenced_tweets": [{"type": "replied_to", "id": "6"}]},
]
V2_POSTS = [
    tweet | {"author_id": "7", "created_at": "2020-01-01T12:00:00.000Z"} for tweet in V2_POSTS
]
INCLUDES = {
    "users": [V2_USER, {"id": "8", "username": "bob"}],
    "tweets": [{"id": "5", "text": "shared"}],
}


def to_web_api_post(tweet):
    user = {
        "rest_id": tweet["user"]["id_str"],
        "legacy": {k: v for k, v in tweet["user"].items() if k != "id_str"},
    }
    result = {
        "core": {"user_results": {"result": user}},
        "legacy": {
            k: v
            for k, v in tweet.items()
            if k not in ("user", "extended_tweet", "retweeted_status")
        },
    }
    if "extended_tweet" in tweet:
        result["note_tweet"] = {
            "note_tweet_results": {"result": {"text": tweet["extended_tweet"]["full_text"]}}
        }
    if "retweeted_status" in tweet:
        result["legacy"]["retweeted_status_result"] = {
            "result": to_web_api_post(tweet["retweeted_status"])
        }
    return result


V2_FLATTENED_POSTS = [tweet | {"author": V2_USER} for tweet in V2_POSTS]
V2_FLATTENED_POSTS[1]["referenced_tweets"] = [{"type": "retweeted", "id": "5", "text": "shared"}]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("twitter-v1", to_json_lines(*V1_POSTS, V1_POSTS[0], {"delete": {}})),
        ("twitter-v1", gzip.compress(to_json_lines(*V1_POSTS[::-1]).encode())),
        ("twitter-v1", json.dumps({"statuses": V1_POSTS}, indent=1)),
        (
            "twitter-v2",
            bz2.compress(
                to_json_lines({"data": V2_POSTS, "includes": INCLUDES}, {"meta": {}}).encode()
            ),
        ),
        (
            "twitter-v2",
            to_json_lines(*({"data": tweet, "includes": INCLUDES} for tweet in V2_POSTS)),
        ),
        ("twitter-v2", to_json_lines(*V2_FLATTENED_POSTS)),
        (
            "zeeschuimer",
            to_json_lines(
                *({"source_platform": "twitter.com", "data": to_web_api_post(t)} for t in V1_POSTS)
            ),
        ),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_twitter_exports_yield_full_texts_and_post_types(read, name, content):
    dataset = read({"export": content})
    assert dataset.summary.format == name
    fields = (
        "id",
        "screen_name",
        "bio",
        "has_bio",
        "has_url",
        "followers_count",
        "friends_count",
        "verified",
    )
    assert dataset.accounts.select(fields).rows() == [
        ("7", "ann", None, False, None, 3, None, False)
    ]
    assert sorted(dataset.posts.select("text", "kind").rows()) == [
        ("@bob cut & whole", "original"),
        ("RT @bob: shared", "repost"),
        ("yes", "reply"),
    ]
    assert dataset.posts["created_at"].unique().to_list() == [datetime(2020, 1, 1, 12)]


def test_bluesky_feed_attributes_reposts_and_replaces_invalid_dates(read):
    ann, bob = {"did": "did:a", "handle": "ann.test"}, {"did": "did:b", "handle": "bob.test"}
    post = {
        "uri": "at://1",
        "author": bob,
        "indexedAt": "2024-05-02T00:00:00Z",
        "record": {"text": "hi", "createdAt": "0000-01-01T00:00:00Z"},
    }
    feed = [
        {"post": post},
        {"post": post, "reason": {"by": ann, "indexedAt": "2024-05-03T00:00:00Z"}},
    ]
    dataset = read(
        {
            "feed.json": json.dumps({"feed": feed}),
            "profiles.json": json.dumps(
                [ann | {"followsCount": 4, "createdAt": "0001-01-01T00:00:00Z"}]
            ),
        }
    )
    assert dataset.summary.platforms == ["bluesky"]
    assert dataset.accounts.select("id", "friends_count").rows() == [("did:a", 4), ("did:b", None)]
    assert dataset.posts.select("kind", "created_at").rows() == [
        ("repost", datetime(2024, 5, 3)),
        ("original", datetime(2024, 5, 2)),
    ]


def test_mastodon_html_is_stripped_and_bot_flag_is_not_label(read):
    account = {
        "id": "1",
        "acct": "ann@x.test",
        "note": "<p>a &lt;b&gt;</p>",
        "bot": True,
        "followers_count": -1,
    }
    content = '<p>one<br>two <a href="x"><span>#</span>tag</a></p><p>three</p>'
    statuses = [{"id": "2", "account": account, "content": "", "reblog": {"content": content}}]
    dataset = read({"timeline.json": json.dumps(statuses)})
    assert dataset.accounts.select("bio", "label", "followers_count").rows() == [
        ("a <b>", None, None)
    ]
    assert dataset.posts.select("text", "kind").rows() == [("one\ntwo #tag\n\nthree", "repost")]
