"""Synthetic labelled accounts, on which a small forest trains in a second."""

import numpy as np
import polars as pl

FOREST_PARAMS = {"forest.trees": 40}
# How far the mean log count of a bot lies above the overall mean, and that of a human below it.
CLASS_OFFSETS = {"followers_count": -1.2, "friends_count": 1.2, "statuses_count": 0.3}


def make_source(seed, count=1500, prevalence=0.4, *, inverted=False, scale=1.0):
    """Return `count` accounts. If `inverted`, the bots resemble the humans of other sources."""
    rng = np.random.default_rng(seed)
    is_bot = rng.random(count) < prevalence
    signs = np.where(is_bot != inverted, 1, -1)
    counts = {
        name: (scale * np.exp(rng.normal(6 + offset * signs))).astype(int)
        for name, offset in CLASS_OFFSETS.items()
    }
    ids = [f"s{seed}-{index}" for index in range(count)]
    return pl.DataFrame({"id": ids, "label": is_bot.astype(int), "source": "synthetic", **counts})
