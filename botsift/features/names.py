"""An account's names, as several feature steps read them."""

import polars as pl

# Without the host that Bluesky and Mastodon append, which would make every handle look long.
HANDLE = pl.col("screen_name").str.strip_prefix("@").str.replace(r"[.@].*", "")


def join_names(separator: str) -> pl.Expr:
    """Return the display name and the handle joined by `separator`, or null without either."""
    return pl.concat_str("name", HANDLE, separator=separator, ignore_nulls=True).replace("", None)
