"""The whole of `botsift score`, with the built-in model and reasons, against `botsift inspect`."""

import io
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.measure import Options, Result, measure_seconds, run_in_subprocess
from benchmarks.synthetic import PostGenerator
from botsift.cli.main import main
from botsift.core.files import create_private_directory
from botsift.core.tables import COUNT_COLUMNS

SMALL_ACCOUNT_COUNT = 1000
LARGE_ACCOUNT_COUNT = 100_000
MEMORY_ACCOUNT_COUNT = 1_000_000
SUFFIXES = (".csv", ".jsonl")
QUOTED_ACCOUNTS_PER_SECOND = 10_000  # by BotometerLite's authors, without reasons
TWITTER_DATE_FORMAT = "%a %b %d %H:%M:%S +0000 %Y"


def write_export(path: Path, account_count: int) -> None:
    """Write synthetic profiles: a table for a .csv `path`, else one API v1.1 tweet per account."""
    rng = np.random.default_rng(0)
    writer = PostGenerator(rng)
    first_names = writer.handles.sample(account_count, with_replacement=True, seed=0)
    last_names = writer.handles.sample(account_count, with_replacement=True, seed=1)
    collected_at = pl.datetime(2022, 6, 1)
    counts = {name: rng.lognormal(5, 2.5, account_count).astype(int) for name in COUNT_COLUMNS}
    flags = {name: rng.random(account_count) < 0.4 for name in ("default_profile", "geo_enabled")}
    profiles = pl.DataFrame({**counts, **flags}).with_columns(
        id=pl.int_range(account_count) * 7919 + 10**7,
        screen_name=first_names + last_names,
        name=(first_names + " " + last_names).str.to_titlecase(),
        description=writer.generate_posts(account_count).str.head(160),
        created_at=collected_at - pl.duration(days=pl.lit(rng.integers(1, 5000, account_count))),
    )
    if path.suffix == ".csv":
        profiles.with_columns(collected_at=collected_at).write_csv(path)
        return
    users = profiles.with_columns(pl.col("created_at").dt.strftime(TWITTER_DATE_FORMAT))
    tweets = users.select(
        id=pl.col("id") + 10**18,
        created_at=collected_at.dt.strftime(TWITTER_DATE_FORMAT),
        text=writer.generate_posts(account_count),
        user=pl.struct(pl.all()),
    )
    tweets.write_ndjson(path)


def time_command(*arguments: str | Path) -> float:
    """Return the seconds of the faster of two runs of `botsift` with `arguments`."""
    command = [sys.executable, "-m", "botsift", *arguments]
    seconds, _ = measure_seconds(
        lambda: subprocess.run(command, check=True, capture_output=True), repeats=2
    )
    return seconds


def measure_export(export_path: Path, scores_path: Path) -> Result:
    """Return the time to score `export_path`, also relative to the time to inspect it."""
    inspect_seconds = time_command("inspect", export_path)
    score_seconds = time_command("score", export_path, "-o", scores_path)
    account_count = pl.read_csv(scores_path, columns=["id"]).height
    return {
        "seconds": round(score_seconds, 2),
        "times_inspect": round(score_seconds / inspect_seconds, 2),
        "accounts_per_second": round(account_count / score_seconds),
    }


def score_without_stdout(export_path: Path, scores_path: Path) -> None:
    with redirect_stdout(io.StringIO()):
        main(["score", str(export_path), "-o", str(scores_path)])


def run(options: Options) -> Result:
    """Return each export's timing. `ratio` is the slowest large one's rate over the quoted rate."""
    with create_private_directory() as directory:

        def create_export(suffix: str, unscaled_count: int) -> Path:
            account_count = max(1, round(unscaled_count * options.scale))
            path = directory / f"synthetic-{account_count}{suffix}"
            run_in_subprocess(write_export, path, account_count)
            return path

        if options.data:
            small_paths, large_paths, memory_path = [], [options.data], options.data
        else:
            small_paths = [create_export(suffix, SMALL_ACCOUNT_COUNT) for suffix in SUFFIXES]
            large_paths = [create_export(suffix, LARGE_ACCOUNT_COUNT) for suffix in SUFFIXES]
            memory_path = create_export(".csv", MEMORY_ACCOUNT_COUNT)
        scores_path = directory / "scores.csv"
        timings = {
            path.name: measure_export(path, scores_path) for path in small_paths + large_paths
        }
        _, peak_gb = run_in_subprocess(score_without_stdout, memory_path, scores_path)
    min_rate = min(timings[path.name]["accounts_per_second"] for path in large_paths)
    return {"ratio": min_rate / QUOTED_ACCOUNTS_PER_SECOND, "peak_gb": peak_gb, **timings}
