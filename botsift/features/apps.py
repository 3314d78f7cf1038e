"""Classify the app that published a post: a platform's own client, a scheduler, or neither."""

import polars as pl

FIRST_PARTY_PATTERN = (
    r"^(?:web|mobile web.*|tweetdeck.*|twitter (?:for .+|web (?:app|client)|lite)"
    r"|(?:mastodon|bluesky|x) for .+|微博 ?weibo\.com|.+客户端)$"
)
SCHEDULER_PATTERN = (
    r"^(?:ifttt|dlvr\.it|buffer|hootsuite|zapier|twitterfeed|twittbot|botbird|cheap bots"
    r"|socialoomph|socialflow|sprout social|sprinklr|later(?:media)?$|echobox|roundteam"
    r"|wordpress|jetpack|mastofeed|feed2toot|rss|n8n|make\.com|integromat|publer|fedica)"
)


def build_app_flags() -> dict[str, pl.Expr]:
    """Return each post's flags, named after their per-account means. Null without an `app`."""
    app = pl.col("app").str.to_lowercase()
    return {
        "first_party_fraction": app.str.contains(FIRST_PARTY_PATTERN),
        "scheduler_fraction": app.str.contains(SCHEDULER_PATTERN),
    }
