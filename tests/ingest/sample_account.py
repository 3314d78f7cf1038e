"""The values of one invented account and its three posts, shared by the tests of all tools."""

from datetime import datetime

ACCOUNT_CREATED_AT = "2014-05-06T07:08:09Z"
V1_ACCOUNT_CREATED_AT = "Tue May 06 07:08:09 +0000 2014"
PROFILE_FIELDS = ("name", "bio", "created_at", "followers_count", "friends_count", "statuses_count")
EXPECTED_PROFILE = ("Fern", "Ferns", datetime(2014, 5, 6, 7, 8, 9), 11, 22, 33)

# The repost, the reply and the original, in this order.
IDS = ["1800000000000000003", "1800000000000000002", "1800000000000000001"]
DATES = [datetime(2024, 6, day, 12, 30) for day in (3, 2, 1)]
ISO_DATES = [f"{date.isoformat()}Z" for date in DATES]
V1_DATES = [f"{date:%a %b %d %H:%M:%S +0000 %Y}" for date in DATES]
UNIX_DATES = [1717417800, 1717331400, 1717245000]
LINK = "https://ferns.example/a"
REPOSTED_TEXT = "Moss & more"
ESCAPED_TEXT = "Moss &amp; more"
TRUNCATED_TEXT = "RT @bo: Mo…"
REPLY_TEXT = "@bo so true"
ORIGINAL_TEXT = "Fronds #Unfurl\nhttps://t.co/x"


def flatten_record(record, separator=".", path=""):
    """Return `record` by path: as pandas flattens it, or with list indices for Apify's "/"."""
    if isinstance(record, dict):
        children = record.items()
    elif isinstance(record, list) and separator == "/":
        children = enumerate(record)
    else:
        return {path.removeprefix(separator): record}
    row = {}
    for key, child in children:
        row |= flatten_record(child, separator, f"{path}{separator}{key}")
    return row


def build_three_posts(shared_fields, *overrides, **columns):
    """Return three records with `shared_fields`, a value of each of `columns`, and `overrides`."""
    return [
        shared_fields | {name: values[index] for name, values in columns.items()} | overrides[index]
        for index in range(3)
    ]
