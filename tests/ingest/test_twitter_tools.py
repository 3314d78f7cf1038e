"""One invented account, with a repost, a reply and an original, as each tool saves it."""

import json
from datetime import datetime

import pytest
from ingest.export_builders import to_csv, to_json_lines, to_parquet
from ingest.sample_account import (
    ACCOUNT_CREATED_AT,
    DATES,
    ESCAPED_TEXT,
    EXPECTED_PROFILE,
    IDS,
    ISO_DATES,
    LINK,
    ORIGINAL_TEXT,
    PROFILE_FIELDS,
    REPLY_TEXT,
    REPOSTED_TEXT,
    TRUNCATED_TEXT,
    UNIX_DATES,
    V1_ACCOUNT_CREATED_AT,
    V1_DATES,
    build_three_posts,
    flatten_record,
)

APP = '<a href="https://app.example">Sprout</a>'
USER = {"name": "Fern", "screen_name": "fern", "created_at": V1_ACCOUNT_CREATED_AT}
COUNTS = {"followers_count": 11, "friends_count": 22, "statuses_count": 33}
URLS = {"entities": {"urls": [{"expanded_url": LINK}], "hashtags": [{"text": "Unfurl"}]}}
V1_POSTS = build_three_posts(
    {"user": {"id_str": "41", "description": "Ferns", **USER, **COUNTS}, "source": APP},
    {
        "text": TRUNCATED_TEXT,
        "retweeted_status": {"id": 5, "text": ESCAPED_TEXT, "user": {"screen_name": "bo"}},
    },
    {"text": REPLY_TEXT, "in_reply_to_status_id_str": "6"},
    {"text": ORIGINAL_TEXT, **URLS},
    id_str=IDS,
    created_at=V1_DATES,
)
X_USERS = {
    "old": {"rest_id": "41", "id": "VXNl", "legacy": {"description": "Ferns", **USER, **COUNTS}},
    "new": {
        "rest_id": "41",
        "core": USER,
        "legacy": None,
        "profile_bio": {"description": "Ferns"},
        "relationship_counts": {"followers": 11, "following": 22},
        "tweet_counts": {"tweets": 33},
    },
}


def build_web_api_posts(user):
    original = {"rest_id": "5", "legacy": {"id_str": "5", "full_text": ESCAPED_TEXT}}
    legacy = build_three_posts(
        {"user_id_str": "41"},
        {"full_text": TRUNCATED_TEXT, "retweeted_status_result": {"result": {"tweet": original}}},
        {"full_text": REPLY_TEXT, "in_reply_to_status_id_str": "6"},
        {"full_text": ORIGINAL_TEXT, **URLS},
        created_at=V1_DATES,
    )
    authors = [{"user_results": result} for result in ({"result": user}, {}, {"result": user})]
    return build_three_posts({"source": APP}, {}, {}, {}, rest_id=IDS, legacy=legacy, core=authors)


def build_v2_page(post_noun):
    metrics = {"followers_count": 11, "following_count": 22, f"{post_noun}_count": 33}
    user = {"id": "41", "username": "fern", "name": "Fern", "description": "Ferns"}
    links = [
        {"expanded_url": LINK},
        {"expanded_url": f"https://x.com/fern/status/{IDS[2]}/photo/1"},
    ]
    posts = build_three_posts(
        {"author_id": "41", "source": "Sprout"},
        {"text": TRUNCATED_TEXT, f"referenced_{post_noun}s": [{"type": "retweeted", "id": "5"}]},
        {"text": REPLY_TEXT, f"referenced_{post_noun}s": [{"type": "replied_to", "id": "6"}]},
        {"text": "Fr…", f"note_{post_noun}": {"text": ORIGINAL_TEXT, "entities": {"urls": links}}},
        id=IDS,
        created_at=ISO_DATES,
    )
    users = [
        user | {"created_at": ACCOUNT_CREATED_AT, "public_metrics": metrics},
        {"id": "9", "username": "bo"},
    ]
    return {
        "data": posts,
        "includes": {"users": users, f"{post_noun}s": [{"id": "5", "text": ESCAPED_TEXT}]},
    }


SNSCRAPE_USER = {"id": 41, "username": "fern", "displayname": "Fern", "rawDescription": "Ferns"}
SNSCRAPE_USER |= {
    "followersCount": 11,
    "friendsCount": 22,
    "statusesCount": 33,
    "created": ACCOUNT_CREATED_AT,
}
SNSCRAPE = build_three_posts(
    {"user": SNSCRAPE_USER | {"url": "https://x.com/fern"}, "sourceLabel": "Sprout"},
    {"rawContent": TRUNCATED_TEXT, "retweetedTweet": {"id": 5, "rawContent": ESCAPED_TEXT}},
    {"rawContent": REPLY_TEXT, "inReplyToTweetId": 6},
    {"rawContent": ORIGINAL_TEXT, "links": [{"url": LINK}], "hashtags": ["Unfurl"]},
    id=IDS,
    date=ISO_DATES,
)
APIFY_USER = {
    "id": "41",
    "userName": "fern",
    "name": "Fern",
    "createdAt": V1_ACCOUNT_CREATED_AT,
    "canDm": False,
}
APIFY_USER |= {"followers": 11, "following": 22, "statusesCount": 33, "description": ""}
APIFY = build_three_posts(
    {"author": APIFY_USER | {"profile_bio": {"description": "Ferns"}}, "source": "Sprout"},
    {
        "text": TRUNCATED_TEXT,
        "retweet": {"id": "5", "text": REPOSTED_TEXT, "author": {"userName": "bo"}},
    },
    {"text": REPLY_TEXT, "isReply": True, "inReplyToId": "6"},
    {"text": ORIGINAL_TEXT, **URLS},
    id=IDS,
    createdAt=V1_DATES,
)
RTWEET = build_three_posts(
    {
        "user_id": "x41",
        **USER,
        **COUNTS,
        "description": "Ferns",
        "account_created_at": ACCOUNT_CREATED_AT,
    },
    {"text": ESCAPED_TEXT, "retweet_status_id": "x5", "retweet_screen_name": "bo"},
    {"text": REPLY_TEXT, "reply_to_status_id": "x6", "urls_expanded_url": "NA"},
    {"text": ORIGINAL_TEXT.replace("U", "<U+0055>"), "urls_expanded_url": LINK},
    status_id=[f"x{post_id}" for post_id in IDS],
    created_at=DATES,
    source=["Sprout"] * 3,
)
PREFIXED_USER_FIELDS = {
    "user_name": "Fern",
    "user_description": "Ferns",
    "user_created_at": ACCOUNT_CREATED_AT,
}
MINET = build_three_posts(
    {"user_id": 41, "user_screen_name": "fern", **PREFIXED_USER_FIELDS, "source_name": "Sprout"}
    | {"user_followers": 11, "user_friends": 22, "user_tweets": 33, "local_time": "2024-01-01"},
    {"text": f"RT @bo: {REPOSTED_TEXT}", "retweeted_id": 5},
    {"text": REPLY_TEXT, "to_tweetid": 6},
    {"text": ORIGINAL_TEXT, "links": f"{LINK}|{LINK}"},
    id=IDS,
    timestamp_utc=UNIX_DATES,
)
ACADEMICTWITTER_TIDY = build_three_posts(
    {"author_id": 41, "user_username": "fern", **PREFIXED_USER_FIELDS, "source": "Sprout"}
    | {"user_followers_count": 11, "user_following_count": 22, "user_tweet_count": 33},
    {
        "text": TRUNCATED_TEXT,
        "sourcetweet_type": "retweeted",
        "sourcetweet_id": 5,
        "sourcetweet_text": REPOSTED_TEXT,
    },
    {"text": REPLY_TEXT, "reply_to": 6},
    {"text": ORIGINAL_TEXT, "sourcetweet_type": "quoted", "sourcetweet_id": 7, "links": LINK},
    tweet_id=IDS,
    created_at=ISO_DATES,
)
TWARC_CSV = build_three_posts(
    flatten_record({"author": build_v2_page("tweet")["includes"]["users"][0]})
    | {"source": "Sprout"},
    {"text": ESCAPED_TEXT, "referenced_tweets.retweeted.id": 5, "retweeted_username": "bo"},
    {"text": REPLY_TEXT, "referenced_tweets.replied_to.id": 6, "retweeted_user_id": ""},
    {"text": ORIGINAL_TEXT.replace("\n", "\\n"), "entities.urls": json.dumps([LINK])},
    id=IDS,
    created_at=ISO_DATES,
)


def with_datetime_repr(post):
    return post | {"user": post["user"] | {"created": datetime(2014, 5, 6, 7, 8, 9)}}


TWITTER = {
    "twitter-v1": to_json_lines(*V1_POSTS),
    "twitter-v1 in UTF-16": json.dumps(V1_POSTS, indent=2).encode("utf-16"),
    "twitter-v1 flattened": to_csv(*map(flatten_record, V1_POSTS)),
    "twitter-v1 in Parquet": to_parquet(V1_POSTS),
    "twitter-v1 as fox8-23": to_json_lines(
        {"user_id": 41, "label": "bot", "user_tweets": V1_POSTS}
    ),
    "twitter-v2": to_json_lines(build_v2_page("tweet")),
    "twitter-v2 with new names": to_json_lines(build_v2_page("post")),
    "zeeschuimer": to_json_lines(
        *({"id": 1, "data": post} for post in build_web_api_posts(X_USERS["new"]))
    ),
    "zeeschuimer in 4CAT": to_json_lines(*build_web_api_posts(X_USERS["old"])),
    "snscrape": to_json_lines(*SNSCRAPE),
    "snscrape through pandas": to_csv(*map(with_datetime_repr, SNSCRAPE)),
    "apify": json.dumps(APIFY),
    "apify as CSV": to_csv(*(flatten_record(post, "/") for post in APIFY)),
    "rtweet": to_csv(*RTWEET),
    "minet": to_csv(*MINET),
    "academictwitteR tidy": to_csv(*ACADEMICTWITTER_TIDY),
    "academictwitteR": {
        "data_1.json": json.dumps(build_v2_page("tweet")["data"]),
        "users_1.json": json.dumps(build_v2_page("tweet")["includes"]),
    },
    "twarc-csv": to_csv(*TWARC_CSV),
}


@pytest.mark.parametrize("tool", TWITTER)
def test_twitter_tools_yield_same_tables(read, tool):
    dataset = read(TWITTER[tool] if isinstance(TWITTER[tool], dict) else {"export": TWITTER[tool]})
    assert (dataset.summary.format, dataset.summary.warnings) == (tool.split()[0], [])
    assert dataset.accounts.select("id", "screen_name", "url", *PROFILE_FIELDS).rows() == [
        ("41", "fern", None, *EXPECTED_PROFILE)
    ]
    assert dataset.posts.drop("account_id", "position", "attachments").rows() == [
        (f"RT @bo: {REPOSTED_TEXT}", DATES[0], "repost", IDS[0], "5", None, [], [], "Sprout"),
        (REPLY_TEXT, DATES[1], "reply", IDS[1], None, "6", [], [], "Sprout"),
        (ORIGINAL_TEXT, DATES[2], "original", IDS[2], None, None, [LINK], ["Unfurl"], "Sprout"),
    ]
    assert (dataset.summary.reposts, dataset.summary.replies, dataset.summary.dated_posts) == (
        1,
        1,
        3,
    )


@pytest.mark.parametrize(
    "date_fields",
    [
        {"date": "2024-06-03", "time": "18:00:00", "timezone": "+0530", "created_at": "18:00 IST"},
        {"date": "2024-06-03", "time": "08:30:00", "timezone": "-400.0"},
        {"date": "2024-06-03", "time": "12:30:00", "timezone": "UTC"},
        {
            "date": "2024-06-03",
            "time": "14:30:00",
            "timezone": "CEST",
            "created_at": UNIX_DATES[0] * 1000,
        },
    ],
)
def test_twint_dates_are_converted_to_utc(read, date_fields):
    post = {"id": IDS[0], "conversation_id": 6, "user_id": 41, "tweet": "hi", "reply_to": []}
    dataset = read({"t.csv": to_csv(post | date_fields)})
    assert dataset.posts.select("created_at", "kind").rows() == [(DATES[0], "reply")]


@pytest.mark.parametrize(
    "user",
    [
        {"rest_id": "1", "affiliates_highlighted_label": {"label": {"userLabelType": "Automated"}}},
        SNSCRAPE_USER | {"label": {"description": "Automated"}},
        APIFY_USER | {"isAutomated": True},
        {"did": "did:plc:a", "handle": "a.test", "labels": [{"val": "x"}, {"val": "bot"}]},
        {"id": "1", "acct": "a@b.test", "bot": True},
    ],
)
def test_platform_badge_sets_self_declared_and_not_label(read, user):
    accounts = read({"users.jsonl": to_json_lines(user)}).accounts
    assert accounts.select("self_declared", "label").rows() == [(True, None)]


def test_api_v2_without_references_infers_post_type_from_text(read):
    posts = [{"text": "RT @bo: a"}, {"text": "b", "in_reply_to_user_id": "9"}, {"text": "c"}]
    posts = build_three_posts({"author_id": "41", "conversation_id": "1"}, *posts, id=IDS)
    converted = [post | {"id": f"t{post['id']}", "referenced_tweets": None} for post in posts]
    twibot = {"user.json": '[{"id": "u41"}]', "tweet_0.json": json.dumps(converted)}
    for files in ({"page.json": to_json_lines({"data": posts})}, twibot):
        assert read(files).posts["kind"].to_list() == ["repost", "reply", "original"]
