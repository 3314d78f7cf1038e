"""The account of `sample_account`, as the tools for Mastodon and Bluesky save it."""

import json

import pytest
from ingest.export_builders import to_csv, to_json_lines
from ingest.sample_account import (
    ACCOUNT_CREATED_AT,
    DATES,
    ESCAPED_TEXT,
    EXPECTED_PROFILE,
    IDS,
    ISO_DATES,
    LINK,
    PROFILE_FIELDS,
    REPOSTED_TEXT,
    UNIX_DATES,
    build_three_posts,
    flatten_record,
)

MASTODON_ACCOUNT = {
    "id": "41",
    "acct": "fern",
    "url": "https://moss.test/@fern",
    "display_name": "Fern",
}
MASTODON_ACCOUNT |= {
    "note": "<p>Ferns</p>",
    "created_at": ACCOUNT_CREATED_AT,
    "following_count": 22,
}
MASTODON_ACCOUNT |= {"followers_count": 11, "statuses_count": 33}
MASTODON_POSTS = build_three_posts(
    {"account": MASTODON_ACCOUNT, "application": {"name": "Sprout"}},
    {"content": "", "reblog": {"id": "5", "content": f"<p>{ESCAPED_TEXT}</p>"}},
    {"content": "<p>&amp;lt;</p>", "in_reply_to_id": "6"},
    {"content": f'<p>#<span>Unfurl</span><br><a href="x">{LINK}</a></p>'},
    id=IDS,
    created_at=ISO_DATES,
)
MASTODON = {
    "timeline": json.dumps(MASTODON_POSTS),
    "search": to_json_lines(
        {"accounts": [MASTODON_ACCOUNT], "statuses": MASTODON_POSTS, "hashtags": [{"id": "1"}]}
    ),
    "context": to_json_lines({"ancestors": MASTODON_POSTS[:1], "descendants": MASTODON_POSTS[1:]}),
    "Mastodon.py": to_json_lines(
        *({"_mastopy_version": "2", "_mastopy_data": toot} for toot in MASTODON_POSTS)
    ),
    "flattened": to_csv(*map(flatten_record, MASTODON_POSTS)),
    "pandas": to_csv(
        *(t | {"account": f"Account({[*MASTODON_ACCOUNT.items()]})"} for t in MASTODON_POSTS)
    ),
}


@pytest.mark.parametrize("shape", MASTODON)
def test_mastodon_formats_yield_same_tables(read, shape):
    dataset = read({"export": MASTODON[shape], "labels.csv": "handle,label\nfern,bot\n"})
    assert dataset.accounts.select("screen_name", "platform", "label", *PROFILE_FIELDS).rows() == [
        ("fern@moss.test", "mastodon", 1, *EXPECTED_PROFILE)
    ]
    assert dataset.posts.select("text", "kind", "repost_of", "reply_to", "links", "app").rows() == [
        (REPOSTED_TEXT, "repost", "5", None, [], "Sprout"),
        ("&lt;", "reply", None, "6", [], "Sprout"),
        (f"#Unfurl\n{LINK}", "original", None, None, [LINK], "Sprout"),
    ]


DID, URIS = "did:plc:fern", [f"at://did:plc:fern/app.bsky.feed.post/{n}" for n in "cba"]
AUTHOR = {"did": DID, "handle": "fern.test"}
RECORDS = [
    {"text": "@bo &amp;", "reply": {"parent": {"uri": "at://6"}}, "createdAt": ISO_DATES[1]},
    {"text": "a", "embed": {"external": {"uri": LINK}}, "createdAt": "2091-01-01T00:00:00Z"},
]
VIEWS = [
    {"uri": URIS[n], "author": AUTHOR, "record": RECORDS[n - 1], "indexedAt": ISO_DATES[n]}
    for n in (1, 2)
]
REPOSTED_VIEW = {
    "uri": "at://5",
    "author": {"did": "did:plc:bo", "displayName": "Bo"},
    "record": {"text": ""},
}
FEED = [
    {"post": REPOSTED_VIEW, "reason": {"by": AUTHOR, "indexedAt": ISO_DATES[0]}},
    *({"post": v} for v in VIEWS),
]


def build_jetstream_event(n, kind, record):
    commit = {"collection": f"app.bsky.feed.{kind}", "rkey": "cba"[n], "record": record}
    return {"did": DID, "time_us": UNIX_DATES[n] * 10**6, "kind": "commit", "commit": commit}


MINET_BLUESKY = build_three_posts(
    {"user_did": DID, "user_handle": "fern.test", "did": "key", "text": "reprocessed"},
    {"user_did": "did:plc:bo", "repost_by_user_did": DID, "repost_timestamp_utc": UNIX_DATES[0]},
    {"original_text": "@bo &amp;", "to_post_uri": "at://6"},
    {"original_text": "a", "links": LINK},
    uri=["at://5", *URIS[1:]],
    timestamp_utc=[0, *UNIX_DATES[1:]],
)
BLUESKY = {
    "feed": to_json_lines({"feed": FEED}),
    "SDK": to_json_lines({"feed": FEED}).replace("edAt", "ed_at").replace("yName", "y_name"),
    "thread": to_json_lines(
        {"thread": FEED[1] | {"replies": [FEED[2] | {"replies": []}]}}, FEED[0]
    ),
    "Jetstream": to_json_lines(
        build_jetstream_event(0, "like", {"subject": {"uri": "at://8"}}),
        build_jetstream_event(0, "repost", {"subject": {"uri": "at://5"}}),
        *(build_jetstream_event(n, "post", RECORDS[n - 1]) for n in (1, 2)),
    ),
    "minet": to_csv(*MINET_BLUESKY),
}


@pytest.mark.parametrize("shape", BLUESKY)
def test_bluesky_formats_yield_same_tables(read, shape):
    dataset = read({"export": BLUESKY[shape]})
    assert dataset.accounts.select("id", "platform", "name").rows() == [(DID, "bluesky", None)]
    assert dataset.posts.select("created_at", "kind", "repost_of", "reply_to", "links").rows() == [
        (DATES[0], "repost", "at://5", None, []),
        (DATES[1], "reply", None, "at://6", []),
        (DATES[2], "original", None, None, [LINK]),
    ]
    assert dataset.posts.select("text", "post_id").row(1) == ("@bo &amp;", URIS[1])
