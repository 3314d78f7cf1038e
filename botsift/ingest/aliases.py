"""The standard aliases of each field, which apply to every input.

Most exports follow Twitter's API v1.1, so its names are here. Names that only one tool uses are in
that tool's file under `profiles/`.
"""

from functools import cache
from typing import Literal

from botsift.core.tables import FLAG_COLUMNS
from botsift.ingest.headers import Aliases, FieldAliases

# "authors" are accounts that are known only from a table of posts.
type TableName = Literal["accounts", "authors", "posts", "edges", "labels"]

AUTHOR_PREFIX = "author."  # of the fields of a post that describe its author
OWNER_WORDS = ("user", "author", "account")


@cache
def qualify_aliases(aliases: Aliases) -> Aliases:
    """Return `aliases` as they are spelled in a table of posts: `user_bio`, `author_bio`, ..."""
    return tuple(f"{owner}_{alias}" for alias in aliases for owner in OWNER_WORDS)


def _split_aliases(names: str) -> Aliases:
    return tuple(names.split())


def _require_owner(names: str) -> Aliases:
    return qualify_aliases(_split_aliases(names))


def _allow_owner(names: str) -> Aliases:
    return tuple(alias for name in names.split() for alias in (*_require_owner(name), name))


AUTHOR_ID_ALIASES = (
    *_require_owner("rest_id id_str id did"),
    *_split_aliases("from_user_id_str from_user_id uid did twitter_id"),
)
ACCOUNT_ID_ALIASES = (*AUTHOR_ID_ALIASES, "rest_id", "id_str", "id")
HANDLE_ALIASES = (
    *_allow_owner("screen_name acct handle"),
    "twitter_handle",
    *_allow_owner("username"),
    "from_user",
    *OWNER_WORDS,
)
POST_ID_ALIASES = _split_aliases("post_id tweet_id_str tweet_id status_id toot_id")
FOLLOWER_ALIASES = _split_aliases("source_id follower_id from_id")
FOLLOWEE_ALIASES = _split_aliases("target_id followee_id followed_id following_id friend_id to_id")

LABEL_FIELDS = {
    "label": _split_aliases("label is_bot bot bot_label class account_type"),
    "split": ("split", "subset"),
}
# These describe the account in a table of accounts and in a table of posts alike.
_ACCOUNT_FIELDS = {
    **LABEL_FIELDS,
    "platform": ("platform", "source_platform"),
    "screen_name": HANDLE_ALIASES,
    "name": (*_allow_owner("display_name full_name"), "name", *_require_owner("name")),
    "bio": _allow_owner("bio description biography raw_description profile_description"),
    "collected_at": _split_aliases("collected_at crawled_at retrieved_at scraped_at"),
    "followers_count": _allow_owner("followers_count follower_count followers num_followers"),
    "friends_count": _allow_owner(
        "friends_count following_count follows_count friend_count friends num_following "
        "following follows"
    ),
    "statuses_count": (
        *_allow_owner(
            "statuses_count tweet_count tweets_count posts_count post_count status_count statuses"
        ),
        *_require_owner("tweets posts"),
        "total_tweets",
    ),
    "listed_count": (*_allow_owner("listed_count listed"), *_require_owner("list_count lists")),
    "self_declared": _allow_owner("self_declared is_automated"),
    **{flag: _allow_owner(f"{flag} is_{flag}") for flag in FLAG_COLUMNS},
    "protected": _allow_owner("protected is_protected private"),
}
# In a table of posts these names describe the post, unless they have an owner word.
_AMBIGUOUS_NAMES = {
    "created_at": "created_at created creation_date join_date joined",
    "favourites_count": "favourites_count favorites_count likes_count like_count "
    "favourites favorites likes",
    "location": "location reported_location",
    "url": "website url",
}
_POST_NAMES = {
    "text": "extended_tweet.full_text full_text text tweet_text post_text raw_content "
    "tweet_content tweet content post body selftext",
    "position": "position",
    "created_at": "tweet_created_at post_created_at created_at posted_at tweet_time "
    "timestamp_utc created_utc unix_timestamp timestamp datetime date created date_created "
    "published_at tweet_date post_date time",
    "time": "time",
    "kind": "kind post_type tweet_type",
    "is_repost": "is_repost is_retweet",
    "repost_of": "repost_of retweeted_status.id_str retweeted_status.id retweeted_id "
    "retweet_status_id retweet_tweet_id",
    "repost_handle": "retweeted_status.user.screen_name retweet_screen_name retweeted_user",
    "repost_text": "retweeted_status.extended_tweet.full_text retweeted_status.full_text "
    "retweeted_status.text retweet_text",
    "is_reply": "is_reply",
    "reply_to": "reply_to in_reply_to_status_id_str in_reply_to_status_id in_reply_to_id "
    "in_reply_to_tweet_id reply_to_status_id reply_to_sid to_tweet_id",
    "reply_to_account": "in_reply_to_user_id_str in_reply_to_user_id",
    "links": "links urls expanded_urls urls_expanded_url entities.urls entities.urls.expanded_url",
    "hashtags": "hashtags entities.hashtags.text entities.hashtags.tag",
    "app": "app client source_label source_name tweet_client_name status_source source",
    "attachments": "attachments extended_entities.media.type entities.media.type",
    "quote_of": "quote_of quoted_status_id_str quoted_status_id",
    "post_url": "permalink tweet_url status_url post_url url link",
}

# Within a table, an earlier field takes a header before a later one.
STANDARD_ALIASES: dict[TableName, FieldAliases] = {
    "accounts": {
        "id": ACCOUNT_ID_ALIASES,
        **_ACCOUNT_FIELDS,
        **{field: _allow_owner(names) for field, names in _AMBIGUOUS_NAMES.items()},
        "statuses_count": (*_ACCOUNT_FIELDS["statuses_count"], "tweets", "posts"),
        "listed_count": (*_ACCOUNT_FIELDS["listed_count"], "lists"),
        "source": ("source", "dataset"),
    },
    "posts": {
        "account_id": (*AUTHOR_ID_ALIASES, "owner_id"),
        "post_id": (*POST_ID_ALIASES, "id_str", "rest_id", "id", "uri"),
        **{field: _split_aliases(names) for field, names in _POST_NAMES.items()},
        **{AUTHOR_PREFIX + field: aliases for field, aliases in _ACCOUNT_FIELDS.items()},
        **{
            AUTHOR_PREFIX + field: _require_owner(names)
            for field, names in _AMBIGUOUS_NAMES.items()
        },
    },
    "edges": {
        "source_id": (*FOLLOWER_ALIASES, "source", "follower", "from", "src", *AUTHOR_ID_ALIASES),
        "target_id": (
            *FOLLOWEE_ALIASES,
            *_split_aliases("target followee followed to dst"),
            *AUTHOR_ID_ALIASES,
        ),
        "relation": _split_aliases("relation relationship relation_type edge_type"),
    },
    "labels": {"id": ACCOUNT_ID_ALIASES, "screen_name": HANDLE_ALIASES, **LABEL_FIELDS},
}
# Records of one file may fill different aliases of these fields, so all matches are used.
MULTI_HEADER_FIELDS = frozenset(
    {
        "account_id",
        "post_id",
        "text",
        "repost_of",
        "repost_text",
        "reply_to",
        "links",
        "attachments",
    }
)


def get_account_prefix(table_name: TableName) -> str:
    """Return the prefix of the fields that describe the account in `table_name`."""
    return AUTHOR_PREFIX if table_name == "posts" else ""


def get_account_id_field(table_name: TableName) -> str:
    """Return the field that holds the account's id in `table_name`."""
    return "account_id" if table_name == "posts" else "id"
