"""Detect coordinated groups of accounts. This needs no trained model, and changes no score."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from botsift.coordination.activity import Activity, extract_activity
from botsift.coordination.baseline import compute_baseline
from botsift.coordination.bursts import BURST_WINDOWS_MS, find_share_bursts
from botsift.coordination.cooccurrence import find_cooccurrence_clusters
from botsift.coordination.creation_bursts import find_creation_clusters
from botsift.coordination.dna import find_dna_clusters
from botsift.coordination.evidence import Evidence, collect_evidence
from botsift.coordination.merging import merge_clusters
from botsift.coordination.share_events import ShareEvents
from botsift.coordination.signals import SIGNALS, ShareSignal, Signal
from botsift.coordination.supporting_posts import collect_supporting_posts, summarize_bursts
from botsift.coordination.timestamps import HOUR_MS, SECOND_MS, drop_scheduled_events
from botsift.coordination.untimed_texts import find_untimed_text_clusters
from botsift.core.errors import BotsiftError
from botsift.core.tables import Tables

DEFAULT_WINDOW_SECONDS = 60.0  # of the pairs
COOCCURRENCE_WINDOWS_MS = (60 * SECOND_MS, 600 * SECOND_MS)
MAX_WINDOW_SECONDS = 365 * 86_400


@dataclass(frozen=True)
class DetectionResult:
    """The coordinated groups of one input, as codes and numbers."""

    members: pl.DataFrame  # id, group, screen_name, signals; sorted by group and id
    evidence: list[Evidence]
    posts: pl.DataFrame  # see collect_supporting_posts
    bursts: pl.DataFrame  # see summarize_bursts
    activity: Activity
    window_seconds: float


def check_window(window_seconds: float | None) -> None:
    """Raise BotsiftError unless `window_seconds` is None or between 0 and MAX_WINDOW_SECONDS."""
    if window_seconds is not None and not 0 <= window_seconds <= MAX_WINDOW_SECONDS:
        raise BotsiftError(
            f"The window must be between 0 and {MAX_WINDOW_SECONDS:,} seconds, "
            f"not {window_seconds:g}."
        )


def detect_groups(tables: Tables, window_seconds: float | None = None) -> DetectionResult:
    """Return the significant groups in `tables`, at `window_seconds` or at several time scales."""
    check_window(window_seconds)
    activity = extract_activity(tables)
    rows = merge_clusters(_find_clusters(tables, activity, window_seconds))
    posts = collect_supporting_posts(rows, tables)
    bursts = summarize_bursts(posts, tables.accounts)
    return DetectionResult(
        members=_list_members(rows, activity),
        evidence=collect_evidence(rows, posts, bursts, tables, activity),
        posts=posts,
        bursts=bursts,
        activity=activity,
        window_seconds=DEFAULT_WINDOW_SECONDS if window_seconds is None else window_seconds,
    )


def _list_members(rows: pl.DataFrame, activity: Activity) -> pl.DataFrame:
    signals = pl.col("signal").cast(pl.Enum(SIGNALS)).unique().sort().cast(pl.String)
    members = rows.group_by("group", "account").agg(signals=signals.str.join(" "))
    members = members.sort("group", "account")
    ids, screen_names = activity.account_names[members["account"]]
    return members.select(ids, "group", screen_names, "signals")


def _find_clusters(
    tables: Tables, activity: Activity, window_seconds: float | None
) -> dict[Signal, pl.DataFrame]:
    """Return each signal's significant clusters, as rows with `account` and `cluster_id`."""
    windows_ms: Sequence[int] = COOCCURRENCE_WINDOWS_MS
    burst_windows_ms: Sequence[int] = BURST_WINDOWS_MS
    if window_seconds is not None:
        windows_ms = [round(SECOND_MS * window_seconds)]
        burst_windows_ms = [min(windows_ms[0], BURST_WINDOWS_MS[-1])]

    timed_events = _index_timed_events(activity, windows_ms[0])
    bursts = find_share_bursts(timed_events, burst_windows_ms, activity, tables)
    burst_posts = bursts.select("account", "post").unique()
    clusters: dict[Signal, pl.DataFrame] = {"burst": bursts}
    for signal, events in timed_events.items():
        baseline = compute_baseline(
            activity.share_events[signal], activity.post_counts, burst_posts
        )
        rows = find_cooccurrence_clusters(events, baseline, windows_ms)
        if signal == "text":
            rows = pl.concat([rows, find_untimed_text_clusters(activity, burst_posts)])
        clusters[signal] = rows.with_columns(item_type=pl.lit(signal))
    clusters["dna"] = find_dna_clusters(activity.post_types, activity.post_authors)
    clusters["created"] = find_creation_clusters(tables.accounts)
    return clusters


def _index_timed_events(activity: Activity, window_ms: int) -> dict[ShareSignal, ShareEvents]:
    """Return the share events whose times are evidence at the scale of `window_ms`."""
    tables = dict(activity.share_events)
    unit_ms = activity.coarse_unit_ms
    if unit_ms and unit_ms > window_ms:
        is_precise = pl.col("time") % unit_ms != 0
        tables = {signal: table.filter(is_precise) for signal, table in tables.items()}
    if activity.resolution_ms < HOUR_MS:
        tables["hashtags"] = drop_scheduled_events(tables["hashtags"])
    return {signal: ShareEvents.from_table(table, window_ms) for signal, table in tables.items()}
