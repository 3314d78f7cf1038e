"""Time `botsift groups --pairs` against coordination-network-toolkit, as commands on one file."""

import math
import os
import sqlite3
import subprocess
import sys
from contextlib import closing, redirect_stdout
from functools import reduce
from operator import add
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import Options, Result, measure_seconds, run_in_subprocess
from benchmarks.synthetic import PostGenerator
from botsift.cli.main import main as run_botsift
from botsift.core.errors import BotsiftError
from botsift.core.files import create_private_directory

POSTS_PER_MONTH = 1_000_000
SECONDS_PER_MONTH = 30 * 86_400
COMMUNITY_COUNT = 20
REPOST, LINK, COPIED_TEXT, UNIQUE_TEXT = range(4)
CONTENT_PROBABILITIES = (0.55, 0.1, 0.01, 0.34)  # in that order
TOOLKIT_NETWORKS = {"repost": "co_retweet", "link": "co_link", "text": "co_tweet"}
# The toolkit reads these columns by position, and botsift by name.
COLUMNS = ("post_id", "user_id", "username", "repost_of", "reply_to", "text", "timestamp", "urls")


def generate_uncoordinated_posts(post_count: int, month: int = 0) -> pl.DataFrame:
    """Return `post_count` synthetic posts of one `month`, without any coordination.

    A few accounts are very active, each shares only its community's items, and a few
    items go viral.
    """
    rng = np.random.default_rng(month)
    writer = PostGenerator(rng)
    account_count = item_count = post_count // 10
    account = (account_count * rng.random(post_count) ** 2).astype(np.int64)
    item_rank = (item_count // COMMUNITY_COUNT * rng.random(post_count) ** 3).astype(np.int64)
    item = item_rank * COMMUNITY_COUNT + account % COMMUNITY_COUNT
    content = rng.choice(len(CONTENT_PROBABILITIES), post_count, p=CONTENT_PROBABILITIES)
    published_at = rng.uniform(0, SECONDS_PER_MONTH, item_count)[item]
    shared_at = published_at + rng.lognormal(np.log(3600), 1.5, post_count)
    written_at = rng.uniform(0, SECONDS_PER_MONTH, post_count)
    seconds = np.where(content == UNIQUE_TEXT, written_at, shared_at) + month * SECONDS_PER_MONTH

    item_texts = writer.generate_posts(item_count)[item]
    # The toolkit pairs equal texts of any length. With this suffix, botsift pairs them too.
    suffixes = reduce(add, (" " + writer.handles.shuffle(seed) for seed in range(6)))[item]
    text = (
        pl.when(content=REPOST)
        .then(item_texts)
        .when(content=COPIED_TEXT)
        .then(item_texts + suffixes)
        .otherwise(writer.generate_posts(post_count))
    )
    post_index = pl.int_range(month * post_count, (month + 1) * post_count)
    # The toolkit treats an empty cell as a link that all such posts share, so each gets its own.
    url = (
        pl.when(content=LINK)
        .then(pl.format("https://example.org/news/{}", "item"))
        .when(pl.col("content") != REPOST)
        .then(pl.format("https://example.org/{}", post_index))
    )
    posts = pl.DataFrame(
        {"account": account, "item": item + month * item_count, "content": content}
    )
    return posts.with_columns(
        post_id=pl.format("p{}", post_index),
        user_id=pl.format("a{}", "account"),
        username=pl.format("user{}", "account"),
        repost_of=pl.when(content=REPOST).then(pl.format("o{}", "item")),
        reply_to=pl.lit(None, pl.String),
        text=text.str.replace("^RT ", ""),
        timestamp=1_600_000_000 + seconds.astype(np.int64),
        urls=url,
    ).select(COLUMNS)


def write_posts(path: Path, post_count: int) -> None:
    """Write at least `post_count` posts to the CSV file `path`, one month at a time."""
    with path.open("wb") as file:
        for month in range(math.ceil(post_count / POSTS_PER_MONTH)):
            posts = generate_uncoordinated_posts(min(post_count, POSTS_PER_MONTH), month)
            posts.write_csv(file, include_header=month == 0)


def time_module(*arguments: object) -> float:
    """Return the seconds that `python -m` takes with `arguments`."""
    command = [sys.executable, "-m", *map(str, arguments)]
    return measure_seconds(lambda: subprocess.run(command, check=True, capture_output=True))[0]


def time_toolkit(posts_path: Path, database_path: Path) -> tuple[float, float]:
    """Return the toolkit's seconds to read the posts and compute the pairs, and to export them."""
    toolkit = ("coordination_network_toolkit", database_path)
    compute_options = ("--time_window", 60, "--min_edge_weight", 1)
    graphml_path = database_path.with_suffix(".graphml")
    compute_seconds = time_module(*toolkit, "preprocess", posts_path)
    export_seconds = 0.0
    for network in TOOLKIT_NETWORKS.values():
        compute_seconds += time_module(*toolkit, "compute", network, *compute_options)
        export_seconds += time_module(*toolkit, "export_network", graphml_path, network)
    return compute_seconds, export_seconds


def count_extra_pairs(pairs: pl.DataFrame, database_path: Path) -> int:
    """Return how many `pairs` the toolkit lacks. Raise unless all are near-duplicate texts."""
    extra_count = 0
    with closing(sqlite3.connect(database_path)) as connection:
        for signal, network in TOOLKIT_NETWORKS.items():
            rows = connection.execute(f"select user_1, user_2 from {network}_network")
            expected = {(a, b) for a, b in rows if a < b}
            actual = set(pairs.filter(signal=signal)["a", "b"].rows())
            if expected - actual or (signal != "text" and actual != expected):
                raise BotsiftError(f"The {signal} pairs differ from the toolkit's {network} pairs.")
            extra_count += len(actual - expected)
    return extra_count


def run_silently(*arguments: object) -> None:
    """Run the botsift command with `arguments`, discarding its standard output."""
    with Path(os.devnull).open("w") as devnull, redirect_stdout(devnull):
        run_botsift([*map(str, arguments)])


def run(options: Options) -> Result:
    """Return time and memory, and up to POSTS_PER_MONTH posts the comparison with the toolkit.

    Both programs write GraphML for the comparison, since the toolkit's CSV export fails in 1.5.2.
    """
    post_count = int(POSTS_PER_MONTH * options.scale)
    with create_private_directory() as directory:
        posts_path, groups_path = directory / "posts.csv", directory / "groups.csv"
        pairs_path, database_path = directory / "pairs.csv", directory / "toolkit.db"
        run_in_subprocess(write_posts, posts_path, post_count)
        command = ("groups", posts_path, "-o", groups_path, "--pairs")
        seconds, (_, peak_gb) = measure_seconds(
            lambda: run_in_subprocess(run_silently, *command, pairs_path)
        )
        pairs = pl.read_csv(pairs_path)
        result = {
            "peak_gb": peak_gb,
            "posts": f"{post_count:,} synthetic",
            "seconds": seconds,
            "pairs": pairs.height,
            "accounts_in_groups": pl.read_csv(groups_path).height,
        }
        if post_count > POSTS_PER_MONTH:
            return result
        result["seconds"] = seconds = time_module("botsift", *command, directory / "pairs.graphml")
        compute_seconds, export_seconds = time_toolkit(posts_path, database_path)
        result["pairs_of_texts_only_nearly_equal"] = count_extra_pairs(pairs, database_path)
    return {
        "ratio": (compute_seconds + export_seconds) / seconds,
        **result,
        "toolkit_seconds": compute_seconds + export_seconds,
        "toolkit_processes": os.cpu_count(),
        "ratio_if_the_toolkit_writes_nothing": compute_seconds / seconds,
    }
