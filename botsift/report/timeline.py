"""The time axis that the charts of the scoring report share, and the post counts along it."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from botsift.report.account_details import HAS_TIME_OF_DAY

MAX_BIN_COUNT = 120
TAIL_FRACTION = 0.01  # of the posts, at each end
MAX_TAIL_STRETCH = 2  # the tails are left out if they would lengthen the axis by a larger factor
MINUTE, HOUR, DAY = 60, 3600, 86_400
BIN_LABELS = {
    1: "second",
    10: "10 seconds",
    MINUTE: "minute",
    **{count * MINUTE: f"{count} minutes" for count in (2, 5, 15, 30)},
    HOUR: "hour",
    **{count * HOUR: f"{count} hours" for count in (3, 6, 12)},
    DAY: "day",
    **{count * DAY: f"{count:,} days" for count in (2, 7, 14, 28, 91, 364, 3640, 36_400)},
}
POST_SECONDS = pl.col("created_at").dt.epoch("s")


@dataclass(frozen=True)
class TimeAxis:
    """`bin_count` consecutive bins of `bin_seconds`, from the Unix time `start_seconds`."""

    start_seconds: int
    bin_seconds: int
    bin_count: int

    @classmethod
    def from_posts(cls, posts: pl.LazyFrame, required_times: pl.Series) -> Self | None:
        """Return an axis over `posts` and the datetimes `required_times`; None if none is dated."""
        first, low, high, last, has_time_of_day = (
            posts.select(
                first=POST_SECONDS.min(),
                low=POST_SECONDS.quantile(TAIL_FRACTION, "lower").cast(pl.Int64),
                high=POST_SECONDS.quantile(1 - TAIL_FRACTION, "higher").cast(pl.Int64),
                last=POST_SECONDS.max(),
                has_time_of_day=HAS_TIME_OF_DAY.any(),
            )
            .collect()
            .row(0)
        )
        if first is None:
            return None
        # A few old posts, such as pinned ones, would otherwise squeeze all others into one bin.
        if last - first > MAX_TAIL_STRETCH * (high - low):
            times = [low, high, *required_times.drop_nulls().dt.epoch("s")]
            first, last = min(times), max(times)
        widths = [width for width in BIN_LABELS if has_time_of_day or width >= DAY]
        width = next(
            (width for width in widths if last // width - first // width < MAX_BIN_COUNT),
            widths[-1],
        )
        return cls(first // width * width, width, last // width - first // width + 1)

    def count_posts(self, posts: pl.LazyFrame, *keys: str | pl.Expr) -> pl.DataFrame:
        """Return `keys`, `bin` and `post_count` for the `posts` that are on the axis."""
        bin_index = (POST_SECONDS - self.start_seconds) // self.bin_seconds
        return (
            posts.with_columns(bin=bin_index)
            .filter(pl.col("bin").is_between(0, self.bin_count - 1))
            .group_by(*keys, "bin")
            .len("post_count")
            .sort(pl.all())
            .collect(engine="streaming")
        )
