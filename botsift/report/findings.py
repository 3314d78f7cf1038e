"""The findings that open the scoring report: bursts, groups, bots and concentration."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from botsift.report.excerpts import truncate_text

MAX_BURST_FINDINGS = 3
TOP_ACCOUNT_FRACTION = 0.01
MAX_DURATION_IN_SECONDS = 180  # a longer duration is given in minutes
# If this many accounts have exactly the largest number of posts, the collection was capped.
MIN_CAPPED_FRACTION = 0.2
MIN_CAPPED_ACCOUNTS = 10
NO_GROUP_CAVEAT = "Coordination that is weak, slow or outside this input can be missed."
BURST_ACTIONS = {
    "repost": "reposted one post",
    "link": "posted one link",
    "text": "posted one text",
    "hashtags": "posted the same hashtags",
}


@dataclass(frozen=True)
class Finding:
    """One result of the report. `excerpt` is users' text, and `group` is the group to link to."""

    topic: str
    headline: str
    detail: str = ""
    excerpt: str = ""
    group: int | None = None


def list_findings(accounts: pl.DataFrame, bursts: pl.DataFrame) -> list[Finding]:
    """Return the findings: first what was found, and then what was searched for in vain.

    Args:
        accounts: Each account's `category`, `group`, `self_declared` and `post_count`.
        bursts: `Groups.bursts`.
    """
    findings = [
        *_describe_bursts(bursts, accounts),
        *_describe_groups(accounts),
        *_describe_bots(accounts),
        *_describe_concentration(accounts["post_count"]),
    ]
    if not accounts["group"].count():
        findings.append(
            Finding("groups", "No group of accounts was found to act together.", NO_GROUP_CAVEAT)
        )
    if not (accounts["category"] == "bot").any():
        headline = 'The model calls no account "bot".'
        findings.append(Finding("bots", headline, _describe_unsure(accounts)))
    return findings


def describe_input(account_count: int, posts: pl.LazyFrame) -> str:
    """Return the size and the dates of an input."""
    date = pl.col("created_at").dt.date()
    post_count, first, last = (
        posts.select(pl.len(), first=date.min(), last=date.max()).collect().row(0)
    )
    text = f"{format_count(account_count, 'account')} and {format_count(post_count, 'post')}"
    if first is None:
        return f"{text}, without dates." if post_count else f"{text}."
    period = f"on {first}" if first == last else f"from {first} to {last}"
    return f"{text}, {period}. All times are UTC."


def format_count(count: int, noun: str) -> str:
    """Return `count` with `noun`, in the plural unless `count` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_fraction(part: float, total: float) -> str:
    """Return `part` / `total` in percent. Only none rounds to 0%, and only all to 100%."""
    text = f"{part / total:.0%}"
    if text == "0%" and part:
        return "< 1%"
    return "> 99%" if text == "100%" and part < total else text


def _describe_volume(selected: pl.DataFrame, accounts: pl.DataFrame) -> str:
    """Return the part of the posts of `accounts` that the `selected` rows made."""
    part, total = int(selected["post_count"].sum()), int(accounts["post_count"].sum())
    if not total:
        return ""
    subject = "It" if selected.height == 1 else "They"
    return f"{subject} made {format_fraction(part, total)} of the posts ({part:,})."


def _describe_bursts(bursts: pl.DataFrame, accounts: pl.DataFrame) -> Iterator[Finding]:
    total = int(accounts["post_count"].sum())
    bursts = bursts.sort("account_count", descending=True, maintain_order=True)
    largest = bursts.head(MAX_BURST_FINDINGS).with_columns(truncate_text(pl.col("item", "app")))
    for burst in largest.to_dicts():
        action = BURST_ACTIONS.get(burst["item_type"], "shared one item")
        duration = _describe_duration(burst["start"], burst["end"])
        fraction = format_fraction(burst["account_count"], accounts.height)
        headline = f"A burst: {burst['account_count']:,} accounts ({fraction}) {action} {duration}."
        detail = " ".join(_iter_burst_details(burst, total))
        yield Finding("burst", headline, detail, burst["item"] or "", burst["group"])
    if (remaining_count := bursts.height - largest.height) > 0:
        headline = f"{format_count(remaining_count, 'more burst')}."
        yield Finding("bursts", headline, "The list of groups has their accounts and posts.")


def _describe_duration(start: datetime, end: datetime) -> str:
    seconds = math.ceil((end - start).total_seconds())
    # Such times may be truncated to the minute, which hides up to a minute of the duration.
    if not (start.second or end.second or start.microsecond or end.microsecond):
        return f"within {format_count(seconds // 60 + 1, 'minute')}"
    if seconds > MAX_DURATION_IN_SECONDS:
        return f"within {math.ceil(seconds / 60):,} minutes"
    return f"within {format_count(max(seconds, 1), 'second')}"


def _iter_burst_details(burst: Mapping[str, Any], total_post_count: int) -> Iterator[str]:
    fraction = format_fraction(burst["post_count"], total_post_count)
    yield f"It began on {burst['start']:%Y-%m-%d at %H:%M}, and is {fraction} of the posts."
    if burst["app"] and burst["app_fraction"]:
        yield f"{format_fraction(burst['app_fraction'], 1)} of it came from the app {burst['app']}."
    if (follower_count := burst["median_followers"]) is not None:
        yield f"The median account has {format_count(round(follower_count), 'follower')}."


def _describe_groups(accounts: pl.DataFrame) -> Iterator[Finding]:
    members = accounts.drop_nulls("group")
    if members.is_empty():
        return
    group_count = members["group"].n_unique()
    headline = (
        f"{members.height:,} accounts ({format_fraction(members.height, accounts.height)}) act "
        f"together, in {format_count(group_count, 'group')}."
    )
    detail = _describe_volume(members, accounts)
    if group_count > 1:
        detail += f" The largest group has {members.filter(group=1).height:,} accounts."
    yield Finding(
        "groups", headline, f"{detail} Acting together is not proof of automation.", group=1
    )


def _describe_bots(accounts: pl.DataFrame) -> Iterator[Finding]:
    selections = (
        ("bots", pl.col("category") == "bot", 'The model calls {} "bot".'),
        ("labelled", pl.col("category") == "labelled-bot", 'You labelled {} "bot".'),
        ("declared", pl.col("self_declared"), "{} declared automation in the profile."),
    )
    for topic, predicate, template in selections:
        if (selected := accounts.filter(predicate)).height:
            headline = template.format(format_count(selected.height, "account"))
            caveat = _describe_unsure(accounts) if topic == "bots" else ""
            yield Finding(topic, headline, f"{_describe_volume(selected, accounts)} {caveat}")


def _describe_unsure(accounts: pl.DataFrame) -> str:
    if not (unsure_count := int((accounts["category"] == "unsure").sum())):
        return ""
    fraction = format_fraction(unsure_count, accounts.height)
    return f'That is not the number of bots: {fraction} of the verdicts are "unsure".'


def _describe_concentration(post_counts: pl.Series) -> Iterator[Finding]:
    counts = post_counts.filter(post_counts > 0).sort(descending=True).to_numpy()
    if len(counts) < 2:
        return
    if counts[0] == counts[-1]:
        headline = f"Each account with posts has {format_count(counts[0], 'post')} in the input."
        yield Finding("concentration", headline)
        return
    total = int(counts.sum())
    half_count = int((2 * counts.cumsum()).searchsorted(total)) + 1
    top_count = math.ceil(TOP_ACCOUNT_FRACTION * len(counts))
    top_accounts = "account" if top_count == 1 else f"{top_count:,} accounts"
    top_fraction = format_fraction(int(counts[:top_count].sum()), total)
    detail = f"The most active {top_accounts} made {top_fraction} of them."
    capped_count = int((counts == counts[0]).sum())
    if capped_count >= max(MIN_CAPPED_ACCOUNTS, MIN_CAPPED_FRACTION * len(counts)):
        detail = (
            f"{capped_count:,} accounts have exactly {counts[0]:,} posts, and none has more. If "
            "that is a limit of the collection, posting is more concentrated than this."
        )
    yield Finding(
        "concentration",
        f"Half of the posts come from {half_count:,} of the {len(counts):,} accounts that posted.",
        detail,
    )
