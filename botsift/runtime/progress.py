"""Progress bars and time estimates, on standard error, for long-running work."""

import logging
import sys
import time
from collections.abc import Iterable

from tqdm import tqdm

logger = logging.getLogger(__name__)

MIN_MEASURED_SECONDS = 6
MIN_REMAINING_SECONDS = 20


def track_progress[T](
    items: Iterable[T] | None, title: str, unit: str, total: int | None = None
) -> tqdm[T]:
    """Return `items` wrapped in a progress bar, which appears only if they take long."""
    # In a log file each refresh is a new line, so the interval is longer there.
    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(  # type: ignore[return-value]
        items,
        title,
        total,
        leave=False,
        unit=f" {unit}",
        delay=max(1, interval),
        mininterval=interval,
    )


def create_progress_counter(title: str, unit: str, total: int | None = None) -> tqdm[None]:
    """Return a progress bar that the caller advances with `update`."""
    return track_progress(None, title, unit, total)


class TimeEstimator:
    """Logs the remaining time of a long task once, a few seconds after its first update."""

    def __init__(self, title: str) -> None:
        self.title = title
        self.first_update: tuple[float, float] | None = None
        self.has_estimated = False

    def update(self, done: float, total: float) -> None:
        """Record that `done` of `total` units of work are complete."""
        self.first_update = self.first_update or (time.monotonic(), done)
        start_time, done_at_start = self.first_update
        elapsed_seconds = time.monotonic() - start_time
        if self.has_estimated or elapsed_seconds <= MIN_MEASURED_SECONDS or done <= done_at_start:
            return
        self.has_estimated = True
        remaining_seconds = (total - done) * elapsed_seconds / (done - done_at_start)
        if remaining_seconds > MIN_REMAINING_SECONDS:
            minutes = max(1, round(remaining_seconds / 60))
            logger.info("%s will take about %d min.", self.title, minutes)
