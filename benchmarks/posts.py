"""Input posts for the text benchmarks: from a data set, or synthetic."""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.synthetic import PostGenerator
from botsift.core.files import create_private_directory


def sample_posts(data_path: Path | None, count: int) -> tuple[list[str], str]:
    """Return up to `count` distinct posts from `data_path` (synthetic if None), and its name."""
    if data_path is None:
        texts = PostGenerator(np.random.default_rng(0)).generate_posts(count)
        return texts.unique(maintain_order=True).to_list(), "synthetic"
    from botsift.ingest.dataset import ingest_dataset

    with create_private_directory() as temporary_directory:
        tables_directory = temporary_directory / "tables"
        ingest_dataset(data_path, tables_directory)
        texts = pl.read_parquet(tables_directory / "posts.parquet")["text"].unique().sort()
    texts = texts.filter(texts != "")
    sample = texts.sample(min(count, len(texts)), shuffle=True, seed=0)
    return sample.to_list(), data_path.name
