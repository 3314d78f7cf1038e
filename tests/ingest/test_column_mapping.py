"""Mappings from the user, from profiles and from values. All data is invented."""

import json
import random
from compression import zstd
from datetime import datetime, timedelta

import polars as pl
import pytest
from ingest.export_builders import to_csv, to_json_lines

import botsift
from botsift.core.errors import BotsiftError
from botsift.ingest.inference import MappingError
from botsift.ingest.options import MappingOptions

WORDS = ["fern", "moss", "kettle", "river", "stone", "cloud", "meadow", "lantern", "harbour"]
START = datetime(2024, 1, 31, 9)


def generate_posts(rng):
    return [
        {
            "account_id": f"writer_{index % 4}",
            "post_id": str(10**18 + index),
            "text": " ".join(rng.sample(WORDS, 6)),
            "created_at": START + timedelta(minutes=index),
        }
        for index in range(12)
    ]


POSTS = generate_posts(random.Random(0))
# Name -> the value in a row.
DECOYS = {
    "counter": lambda index: index + 1,
    "thread": lambda index: 10**17 + index % 3,
    "topic": lambda index: WORDS[index % 5],
    "flag": lambda index: index % 2 == 0,
    "bio": lambda index: f"I write about {WORDS[index % 4]} every day",
    "teaser": lambda index: f"A teaser of article number {index}",
    "joined": lambda index: datetime(2015, 1, 1 + index % 4),
    "checked": lambda index: datetime(2025, 1, 1 + index),
}


def assert_posts_equal(dataset, posts):
    fields = ("account_id", "text", "created_at")
    expected = sorted(tuple(post[field] for field in fields) for post in posts)
    actual = dataset.posts.with_columns(pl.col("account_id").str.strip_prefix("@"))
    assert sorted(actual.select(fields).rows()) == expected


@pytest.mark.parametrize("seed", range(16))
def test_meaningless_headers_are_read_right_or_refused(read, seed):
    rng = random.Random(seed)
    posts = generate_posts(rng)
    decoys = rng.sample(sorted(DECOYS), rng.randrange(4))
    names = rng.sample([*posts[0], *decoys], 4 + len(decoys))
    headers = {name: "".join(rng.sample("bcdfgjklmpqvwz", 6)) for name in names}
    # An author is never inferred from values alone, so half of the tables keep that header.
    if seed % 2:
        headers["account_id"] = "author"
    rows = [
        {headers[name]: post[name] if name in post else DECOYS[name](index) for name in names}
        for index, post in enumerate(posts)
    ]
    is_json = seed % 4 > 1
    content = json.dumps(rows, default=str) if is_json else to_csv(*rows)
    files = {"a.json" if is_json else "a.csv": content}
    try:
        dataset = read(files)
    except MappingError as error:
        assert seed % 2 == 0 or decoys
        if not decoys:
            assert_posts_equal(read(files, options=MappingOptions(columns=error.columns)), posts)
    else:
        assert_posts_equal(dataset, posts)
    columns = {field: headers[field] for field in posts[0]}
    assert_posts_equal(read(files, options=MappingOptions(columns=columns)), posts)


def build_youtube_comment(author, post_id, text, date):
    snippet = {"authorChannelId": {"value": author}, "textOriginal": text, "publishedAt": date}
    return {"id": post_id, "snippet": snippet | {"authorDisplayName": f"@{author}"}}


# Profile -> a record of (author, post id, text, date).
RECORD_BUILDERS = {
    "meltwater": lambda a, i, t, d: {
        "Date": d,
        "Opening Text": t[:9],
        "Hit Sentence": t,
        "Influencer": f"@{a}",
        "Tweet Id": f'"{i}"',
    },
    "brandwatch": lambda a, i, t, d: {
        "Query Id": 1,
        "Date": d,
        "Page Type": "twitter",
        "Author": a,
        "Full Text": t,
    },
    "nodexl": lambda a, i, t, d: {
        "Vertex 1": a,
        "Vertex 2": "other",
        "Tweet": t,
        "Tweet Date (UTC)": d,
        "Imported ID": i,
    },
    "crowdtangle": lambda a, i, t, d: {
        "Facebook Id": a,
        "Post Created": d,
        "Message": t,
        "Description": "The teaser of a link",
    },
    "meta-content-library": lambda a, i, t, d: {
        "id": i,
        "post_owner.id": a,
        "creation_time": d,
        "text": t,
    },
    "coordination-network-toolkit": lambda a, i, t, d: {
        "message_id": i,
        "user_id": a,
        "repost_id": "",
        "reply_id": "",
        "message": t,
        "timestamp": d,
    },
    "reddit": lambda a, i, t, d: {"author": a, "subreddit": "tea", "body": t, "created_utc": d},
    "youtube": build_youtube_comment,
    "telethon": lambda a, i, t, d: {
        "id": i,
        "peer_id": {"channel_id": 5},
        "from_id": {"user_id": a},
        "post": False,
        "message": t,
        "date": d,
    },
    "telegram-desktop": lambda a, i, t, d: {
        "id": i,
        "type": "message",
        "from": "A Writer",
        "from_id": a,
        "text": [t],
        "date": d,
    },
    "tiktok": lambda a, i, t, d: {"id": i, "authorMeta": {"id": a}, "text": t, "createTime": d},
    "tiktok-research": lambda a, i, t, d: {
        "id": i,
        "username": a,
        "video_description": t,
        "create_time": d,
    },
    "tables": lambda a, i, t, d: {
        "post_id": "thread",
        "post_author": "host",
        "post_text": "The post that they all answer",
        "Comment Author": a,
        "commentBody": t,
        "comment_published_at": d,
    },
}


@pytest.mark.parametrize("profile", RECORD_BUILDERS)
def test_profile_maps_posts(read, profile):
    records = [RECORD_BUILDERS[profile](*map(str, post.values())) for post in POSTS]
    dataset = read({"a.jsonl.zst": zstd.compress(to_json_lines(*records).encode())})
    assert dataset.summary.format == profile
    assert_posts_equal(dataset, POSTS)


def test_youtube_thread_includes_nested_replies(read):
    first, *others = (build_youtube_comment(*map(str, post.values())) for post in POSTS)
    thread = {"id": "t", "snippet": {"topLevelComment": first}, "replies": {"comments": others}}
    assert_posts_equal(read({"a.json": json.dumps({"items": [thread]})}), POSTS)


def test_values_override_names(read):
    rows = [
        post | {"Tweet_count": index + 1, "hashtags": 2, "post": False, "post_id": 10**17}
        for index, post in enumerate(POSTS)
    ]
    dataset = read({"a.csv": to_csv(*rows)})
    assert_posts_equal(dataset, POSTS)
    assert [*dataset.summary.unused_columns.values()] == [
        ["post_id", "Tweet_count", "hashtags", "post"]
    ]


def test_handles_match_in_any_case_and_copies_count_once(read):
    authors = ["@Ann", "ann", "ANN", "None", "[deleted]"]
    content = "author,date,text\n" + "".join(f"{author},2024-01-31,hi\n" for author in authors)
    dataset = read({"a.csv": content})
    assert dataset.posts["account_id"].to_list() == ["None", "ann"]
    assert dataset.skipped == {"posts without an author": 1, "posts collected twice": 2}


def test_mastodon_identity_across_servers(read):
    def build_status(status_id, account_id, acct, name):
        account = {"id": account_id, "acct": acct, "url": f"https://{name}.test/@{name}"}
        return {"id": status_id, "uri": name, "content": "<p>hi</p>", "account": account}

    server_a = [build_status("1", "7", "al", "al"), build_status("2", "8", "bo@bo.test", "bo")]
    server_b = [build_status("3", "9", "al@al.test", "al"), build_status("4", "8", "cy", "cy")]
    dataset = read({"a.json": json.dumps(server_a), "b.json": json.dumps(server_b)})
    assert dataset.posts["account_id"].to_list() == ["7", "bo@bo.test", "cy@cy.test"]


def test_jetstream_v2_post_keeps_attachments(read):
    embed = {"$type": "app.bsky.embed.recordWithMedia", "media": {"$type": "app.bsky.embed.images"}}
    payload = {
        "did": "did:plc:a",
        "time": "2024-01-31T09:00:00Z",
        "collection": "app.bsky.feed.post",
        "rkey": "1",
        "record": {"text": "hi", "embed": embed},
    }
    posts = read({"a.jsonl": to_json_lines({"$type": "message", "payload": payload})}).posts
    assert posts.select("created_at", "attachments").rows() == [(START, ["quote", "image"])]


def test_reddit_submission_joins_title_and_sparse_selftext(read):
    rows = [
        {"author": "al", "title": "Tea", "selftext": text} for text in ("More", "", "[removed]")
    ]
    assert read({"a.csv": to_csv(*rows)}).posts["text"].to_list() == ["Tea\n\nMore", "Tea", "Tea"]


def test_bluesky_bot_label_is_self_declared_only_from_its_account(read):
    profiles = [
        {"did": did, "handle": f"{did[-1]}.test", "labels": [{"src": "did:plc:a", "val": "bot"}]}
        for did in ("did:plc:a", "did:plc:b")
    ]
    accounts = read({"a.jsonl": to_json_lines(*profiles)}).accounts
    assert accounts["self_declared"].to_list() == [True, False]


def test_bluesky_thread_includes_parent_but_not_blocked_post(read):
    def build_view(name):
        uri = f"at://did:plc:{name}/app.bsky.feed.post/1"
        return {"uri": uri, "author": {"did": f"did:plc:{name}"}, "record": {"text": name}}

    blocked = {"uri": "at://did:plc:c/x/1", "blocked": True, "author": {"did": "did:plc:c"}}
    thread = {"post": build_view("a"), "parent": {"post": build_view("b"), "parent": blocked}}
    posts = read({"a.jsonl": to_json_lines({"thread": thread})}).posts
    assert posts["text"].to_list() == ["a", "b"]


def test_mastodon_hidden_counts_and_inline_quote_are_dropped(read):
    account = {"id": "7", "acct": "al@a.test", "hide_collections": True, "followers_count": 0}
    content = '<p class="quote-inline">RE: <a>https://b.test/1</a></p><p>hi</p>'
    status = {"id": "1", "content": content, "account": account | {"following_count": 3}}
    dataset = read({"a.jsonl": to_json_lines(status)})
    assert dataset.accounts.select("followers_count", "friends_count").rows() == [(None, 3)]
    assert dataset.posts.select("text", "links").rows() == [("hi", [])]


def test_namesakes_with_different_bios_are_accounts(read):
    content = "id,handle,bio,followers\n1,al,I keep four hives,5\n2,al,I sell old kettles,5\n"
    assert read({"a.csv": content}).accounts["id"].to_list() == ["1", "2"]


def test_total_is_valid_last_handle(read):
    accounts = read({"a.csv": "handle,followers\nann,2\nTotal,5\n"}).accounts
    assert accounts["id"].to_list() == ["Total", "ann"]


def test_read_applies_columns_and_platform():
    frame = pl.DataFrame({"who": ["al"], "text": ["a"], "note": ["b"], "date": ["2024-01-31"]})
    columns = {"account_id": "who", "text": "note", "created_at": ""}
    dataset = botsift.read(frame, columns=columns, platform="Reddit")
    assert dataset.posts.select("account_id", "text", "created_at").rows() == [("al", "b", None)]
    assert dataset.summary.platforms == ["reddit"]
    with pytest.raises(BotsiftError, match=r"account\.bio=abot: no table"):
        botsift.read(frame, columns=columns | {"account.bio": "abot"})
    with pytest.raises(BotsiftError, match="'txet' is not one of"):
        botsift.read(frame, columns={"txet": "note"})
