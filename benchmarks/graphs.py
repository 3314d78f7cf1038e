"""Synthetic follow graphs of TwiBot-20's shape."""

import numpy as np
from numpy.typing import NDArray

# TwiBot-20's sizes.
ACCOUNTS = 229_580
LABELLED = 11_826
TRAINING = 8_278
FOLLOWS = 227_979
POSTS = 33_488_192


def generate_follow_graph(
    account_count: int, follow_count: int, rng: np.random.Generator
) -> NDArray[np.int64]:
    """Return [2, `follow_count`] random edges among `account_count` accounts.

    The labelled accounts come first, and each other account is a neighbour of one of them. Edges
    beyond TwiBot-20's density go from any account to a popular one, as in TwiBot-22.
    """
    labelled_count = max(1, account_count * LABELLED // ACCOUNTS)
    crawled_count = min(follow_count, account_count * FOLLOWS // ACCOUNTS)
    support_accounts = np.arange(labelled_count, account_count)
    neighbours = np.hstack([support_accounts, rng.integers(labelled_count, size=crawled_count)])
    crawled = np.stack(
        [rng.integers(labelled_count, size=crawled_count), neighbours[:crawled_count]]
    )
    crawled = np.where(rng.random(crawled_count) < 0.5, crawled, crawled[::-1])

    extra_count = follow_count - crawled_count
    accounts_by_popularity = rng.permutation(account_count)
    popularity_ranks = (account_count * rng.random(extra_count) ** 3).astype(int)
    followers = rng.integers(account_count, size=extra_count)
    return np.hstack([crawled, [followers, accounts_by_popularity[popularity_ranks]]])
