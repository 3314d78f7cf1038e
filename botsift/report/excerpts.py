"""Shorten users' texts for display."""

import polars as pl

MAX_EXCERPT_LENGTH = 280


def truncate_text(text: pl.Expr) -> pl.Expr:
    """Return `text`, truncated and marked as such if it exceeds MAX_EXCERPT_LENGTH characters."""
    truncated = text.str.head(MAX_EXCERPT_LENGTH) + "… [truncated]"
    return pl.when(text.str.len_chars() > MAX_EXCERPT_LENGTH).then(truncated).otherwise(text)
