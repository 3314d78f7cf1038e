"""Find the accounts that act together."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from botsift.api.dataset import Data, read
from botsift.coordination.detection import detect_groups
from botsift.report.groups import Groups


def groups(
    data: Data,
    *,
    posts: Any = None,
    window: float | None = None,
    columns: Mapping[str, str] | None = None,
    platform: str | None = None,
    profile: str | Path | None = None,
) -> Groups:
    """Return the coordinated groups of accounts in `data`.

    Args:
        data: A path, a frame of accounts, or a Dataset.
        posts: A frame of posts, if `data` is a frame of accounts.
        window: The longest time in seconds between two posts that count as simultaneous.
            By default several time scales are tried, and the pairs use 60 s.
        columns, platform, profile: How to read `data`, as in `read`.
    """
    dataset = read(data, posts=posts, columns=columns, platform=platform, profile=profile)
    return Groups.from_detection(detect_groups(dataset.tables, window), dataset.input_paths)
