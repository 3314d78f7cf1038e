"""The evidence of each coordinated group, in sentences."""

import math

from botsift.coordination.evidence import (
    BurstEvidence,
    CreationEvidence,
    DnaEvidence,
    Evidence,
    SharedItem,
    ShareEvidence,
)
from botsift.coordination.signals import ShareSignal
from botsift.coordination.timestamps import SECOND_MS

MIN_APP_FRACTION = 0.75  # of a burst's posts, for the app to be named
SHARE_VERBS_AND_NOUNS: dict[ShareSignal, tuple[str, str]] = {
    "repost": ("reposted", "post"),
    "link": ("posted", "link"),
    "hashtags": ("posted", "hashtag sequence"),
    "text": ("posted", "text"),
}
COUNT_LABELS = {
    "followers_count": "followers",
    "friends_count": "following",
    "statuses_count": "posts",
}


def describe_evidence(evidence: Evidence) -> tuple[str, list[str]]:
    """Return the sentence and the examples for `evidence`."""
    match evidence:
        case ShareEvidence():
            return _describe_shares(evidence), _list_examples(evidence.examples)
        case BurstEvidence():
            return _describe_bursts(evidence), _list_examples(evidence.examples)
        case DnaEvidence():
            return _describe_dna(evidence), [evidence.longest_substring]
        case CreationEvidence():
            return _describe_creation(evidence), [_describe_median_counts(evidence)]


def _list_examples(items: list[SharedItem]) -> list[str]:
    return [item.content or f"post {item.repost_of}" for item in items]


def _describe_bursts(evidence: BurstEvidence) -> str:
    burst = evidence.largest
    verb, noun = SHARE_VERBS_AND_NOUNS[burst["item_type"]]
    seconds = (burst["end"] - burst["start"]).total_seconds() + evidence.resolution_ms / SECOND_MS
    sentence = (
        f"{burst['account_count']:,} accounts {verb} one {noun} within "
        f"{max(math.ceil(seconds), 1):,} s, from {burst['start'].isoformat(' ', 'seconds')} UTC."
    )
    if evidence.burst_count > 1:
        sentence = (
            f"{evidence.account_count:,} accounts took part in one or more of "
            f"{evidence.burst_count:,} bursts. In the largest, {sentence}"
        )
    if (burst["app_fraction"] or 0) >= MIN_APP_FRACTION:
        app = "".join(filter(str.isprintable, burst["app"]))  # the sentence reaches terminals
        sentence += f" {int(round(100 * burst['app_fraction'], 6))}% of them used {app}."
    if burst["median_followers"] is not None:
        sentence += f" Their median follower count is {burst['median_followers']:,.0f}."
    return sentence


def _describe_shares(evidence: ShareEvidence) -> str:
    verb, noun = SHARE_VERBS_AND_NOUNS[evidence.signal]
    opening = f"{evidence.account_count:,} accounts {verb} the same"
    qualifier = f" within {evidence.window_ms / SECOND_MS:g} s of each other"
    if evidence.signal == "text":
        qualifier = ", or nearly"
    min_count, max_count = evidence.min_posts_per_account, evidence.max_posts_per_account
    if min_count == max_count == evidence.item_count:
        return f"{opening} {evidence.item_count:,} {noun}s{qualifier}."
    items = noun if evidence.item_count == 1 else f"{noun}s ({evidence.item_count:,} in all)"
    repetitions = f"{max_count:,}" if min_count == max_count else f"{min_count:,} to {max_count:,}"
    return f"{opening} {items}{qualifier}, {repetitions} times each."


def _describe_dna(evidence: DnaEvidence) -> str:
    return (
        f"{evidence.account_count:,} accounts posted (C), replied (T) and reposted (A) in the same "
        f"irregular order, some for {len(evidence.longest_substring)} posts or more."
    )


def _describe_creation(evidence: CreationEvidence) -> str:
    first = evidence.first_created_at.isoformat(" ", "minutes")
    last = evidence.last_created_at.isoformat(" ", "minutes")
    period = f"at {first}" if first == last else f"from {first} to {last}"
    return (
        f"{evidence.account_count:,} accounts with similar profiles were created in a burst, "
        f"{period} UTC."
    )


def _describe_median_counts(evidence: CreationEvidence) -> str:
    medians = [
        f"{COUNT_LABELS[column]} {median}"
        for column, median in evidence.median_counts.items()
        if median is not None
    ]
    return f"Median counts: {', '.join(medians)}"
