"""python -m benchmarks.twibot DIRECTORY: write synthetic files in TwiBot-20's format and shape.

The labels are random, so the files measure speed and memory, not accuracy.
"""

import argparse
import json
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from benchmarks import graphs
from benchmarks.synthetic import PostGenerator
from botsift.core.errors import BotsiftError
from botsift.core.files import write_atomically
from botsift.core.tables import COUNT_COLUMNS, FLAG_COLUMNS
from botsift.runtime.process import run_as_program
from botsift.runtime.progress import track_progress

MIN_ACCOUNTS = 200
MAX_POSTS_PER_ACCOUNT = 200
ACCOUNT_BATCH_SIZE = 1000
DEV_ACCOUNTS = 2365
# In the real data set, the index after each file's last account.
FILE_ENDS = {
    "train": graphs.TRAINING,
    "dev": graphs.TRAINING + DEV_ACCOUNTS,
    "test": graphs.LABELLED,
    "support": graphs.ACCOUNTS,
}

type Record = dict[str, Any]


class DatasetSize(NamedTuple):
    accounts: int
    posts: int
    follows: int

    def scale(self, factor: float) -> DatasetSize:
        """Return each count multiplied by `factor`."""
        return DatasetSize(*(round(count * factor) for count in self))


TWIBOT_20_SIZE = DatasetSize(graphs.ACCOUNTS, graphs.POSTS, graphs.FOLLOWS)


def write_twibot(directory: Path, size: DatasetSize, seed: int = 0) -> None:
    """Create `directory` with the four JSON files of a synthetic data set of `size`."""
    if directory.exists():
        raise BotsiftError(f"{directory} exists already. Name a new directory.")
    if size.accounts < MIN_ACCOUNTS or not 0 <= size.posts <= size.accounts * MAX_POSTS_PER_ACCOUNT:
        raise BotsiftError(
            f"The data set needs {MIN_ACCOUNTS} accounts or more, with up to "
            f"{MAX_POSTS_PER_ACCOUNT} posts each, not {size.accounts} with {size.posts} posts."
        )
    ends = {name: size.accounts * end // graphs.ACCOUNTS for name, end in FILE_ENDS.items()}
    records = _generate_records(size, ends["test"], np.random.default_rng(seed))
    records = iter(track_progress(records, "Writing", "accounts", size.accounts))
    with write_atomically(directory) as temporary_directory:
        temporary_directory.mkdir()
        start = 0
        for name, end in ends.items():
            _write_json_array(temporary_directory / f"{name}.json", islice(records, end - start))
            start = end


def _write_json_array(path: Path, records: Iterable[Record]) -> None:
    """Stream `records`, which at full size do not fit in memory."""
    with path.open("w", encoding="ascii") as file:
        file.write("[")
        for index, record in enumerate(records):
            if index > 0:
                file.write(",")
            file.write(json.dumps(record))
        file.write("]")


def _generate_records(
    size: DatasetSize, labelled_count: int, rng: np.random.Generator
) -> Iterator[Record]:
    """Yield one record per account, the `labelled_count` labelled ones first."""
    writer = PostGenerator(rng)
    ids = [str(number) for number in rng.permutation(size.accounts) * 7919 + 10**7]
    neighbours = _group_neighbours(
        graphs.generate_follow_graph(size.accounts, size.follows, rng), ids
    )
    timeline_lengths = _sample_timeline_lengths(size, rng)
    labels = rng.permutation(labelled_count) % 2
    for batch_start in range(0, size.accounts, ACCOUNT_BATCH_SIZE):
        lengths = timeline_lengths[batch_start : batch_start + ACCOUNT_BATCH_SIZE]
        texts = writer.generate_posts(lengths.sum()) + "\n"
        bios = writer.generate_posts(len(lengths)).str.head(160)
        for index, (length, end) in enumerate(zip(lengths, lengths.cumsum(), strict=True)):
            row = batch_start + index
            handle = f"{writer.handles[row % len(writer.handles)]}{row}"
            record = {
                "ID": ids[row],
                "profile": _generate_profile(ids[row], handle, bios[index], rng),
                "tweet": texts.slice(end - length, length).to_list() or None,
                "neighbor": {
                    relation: ids_by_row.get(row, []) for relation, ids_by_row in neighbours.items()
                },
                "domain": ["Politics"],
                "source": "synthetic-twibot",  # marks any model trained on it as synthetic
            }
            if row < labelled_count:
                record["label"] = str(labels[row])
            yield record


def _sample_timeline_lengths(size: DatasetSize, rng: np.random.Generator) -> np.ndarray:
    """Return exponential lengths, capped at `MAX_POSTS_PER_ACCOUNT`, that sum to `size.posts`."""
    weights = rng.exponential(size=size.accounts) + 1e-3

    def compute_lengths(factor: float) -> np.ndarray:
        return np.asarray(np.minimum(weights * factor, MAX_POSTS_PER_ACCOUNT), dtype=int)

    factors = np.geomspace(1e-3, 1e6, 400)
    totals = [compute_lengths(factor).sum() for factor in factors]
    largest_fitting_index = max(0, int(np.searchsorted(totals, size.posts, "right")) - 1)
    lengths = compute_lengths(factors[largest_fitting_index])
    while shortfall := size.posts - lengths.sum():
        lengths[np.flatnonzero(lengths < MAX_POSTS_PER_ACCOUNT)[:shortfall]] += 1
    return lengths


def _group_neighbours(edges: np.ndarray, ids: list[str]) -> dict[str, dict[int, list[str]]]:
    """Return the neighbours' ids by relation and row.

    Each edge is listed once, under its lower row, which is the labelled account if there is one.
    """
    table = pl.DataFrame({"row": edges.min(axis=0), "id": pl.Series(ids)[edges.max(axis=0)]})
    masks = {"following": edges[0] < edges[1], "follower": edges[0] > edges[1]}
    return {
        relation: dict(table.filter(pl.Series(mask)).group_by("row").agg("id").rows())
        for relation, mask in masks.items()
    }


def _generate_profile(
    account_id: str, handle: str, bio: str, rng: np.random.Generator
) -> dict[str, str]:
    created_at = datetime(2020, 9, 1) - timedelta(seconds=int(rng.integers(4 * 10**8)))
    counts = rng.lognormal(6, 2, len(COUNT_COLUMNS)).astype(int).tolist()
    flags = (rng.random(len(FLAG_COLUMNS)) < 0.2).tolist()
    fields = {
        "id_str": account_id,
        "name": f"Synthetic {handle.title()}",
        "screen_name": handle,
        "description": bio,
        "location": "",
        "url": None,
        "created_at": created_at.strftime("%a %b %d %H:%M:%S +0000 %Y"),
        **dict(zip(COUNT_COLUMNS, counts, strict=True)),
        **dict(zip(FLAG_COLUMNS, flags, strict=True)),
    }
    # In the real files, every value is a string with a trailing space.
    return {name: f"{value} " for name, value in fields.items()}


@run_as_program()
def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.twibot",
        description=__doc__,
        epilog="example: python -m benchmarks.twibot data/raw/synthetic-twibot --scale 0.01",
    )
    parser.add_argument("directory", type=Path, help="a directory that does not exist yet")
    parser.add_argument("--scale", type=float, default=1, help="1 is the real size, about 6 GB")
    parser.add_argument("--seed", type=int, default=0, help="default: 0")
    args = parser.parse_args()
    write_twibot(args.directory, TWIBOT_20_SIZE.scale(args.scale), args.seed)


if __name__ == "__main__":
    main()
