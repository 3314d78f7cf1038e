"""Minimal accounts tables for tests of splitting and evaluation."""

import polars as pl

UNLABELLED_COUNT = 5


def make_labelled_accounts(bot_count=100, human_count=200, **columns):
    """Return bots, then humans, then unlabelled accounts. Each id is its row index."""
    labels = [1] * bot_count + [0] * human_count + [None] * UNLABELLED_COUNT
    accounts = pl.DataFrame({"id": map(str, range(len(labels))), "label": labels})
    defaults = dict.fromkeys(("source", "split"), pl.lit(None, pl.String))
    return accounts.with_columns(**defaults | columns)
