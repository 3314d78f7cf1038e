"""Infer the platform of a table from the evidence that platforms.toml lists."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path

from botsift.ingest.columns import Column
from botsift.ingest.headers import normalize_header
from botsift.ingest.mapping import ColumnMapping

EVIDENCE = tomllib.loads(Path(__file__).with_name("platforms.toml").read_text(encoding="utf-8"))
ADDRESS_PATTERNS = {
    platform: rf"^(https?://)?([\w-]+\.)*({patterns['hosts']})/"
    for platform, patterns in EVIDENCE.items()
    if "hosts" in patterns
}
PLATFORM_NAME = rf"(?i)^({'|'.join(EVIDENCE)}|x)(\.com)?$"
ID_FIELDS = ("id", "account_id", "screen_name", "author.screen_name", "post_id", "reply_to")
MIN_MATCHING_FRACTION = 0.8  # of the ids, addresses or HTML texts of a column
MIN_TWITTER_TEXT_FRACTION = 0.1  # only some posts have a t.co link or a repost's prefix


def infer_platform(columns: Mapping[str, Column], mapping: ColumnMapping) -> str | None:
    """Return the platform that ids, else addresses, headers or texts show, or None."""

    def get_columns(fields: Iterable[str]) -> list[Column]:
        return [columns[name] for field in fields for name in mapping.field_headers.get(field, ())]

    linked = get_columns(("links", "text", "url", "author.url", "bio", "author.bio"))
    addresses = [column for column in columns.values() if column not in linked and column.is_dense]
    keys = [normalize_header(header) for header in columns]

    def has_evidence(platform: str, evidence_type: str) -> bool:
        pattern, min_fraction = EVIDENCE[platform][evidence_type], MIN_MATCHING_FRACTION
        if evidence_type == "headers":
            return any(map(re.compile(pattern).search, keys))
        if evidence_type == "ids":
            pattern, candidates = f"^({pattern})$", get_columns(ID_FIELDS)
        elif evidence_type == "hosts":
            pattern, candidates = ADDRESS_PATTERNS[platform], addresses
        else:
            candidates = get_columns(("text", "app", "bio"))
            min_fraction = MIN_TWITTER_TEXT_FRACTION if platform == "twitter" else 0.5
        return any(column.compute_match_fraction(pattern) >= min_fraction for column in candidates)

    # Mastodon shares some of Twitter's names, so those count last.
    checks = [(name, kind) for kind in ("ids", "hosts", "headers", "texts") for name in EVIDENCE]
    checks.sort(key=lambda check: check == ("twitter", "headers"))
    return next(
        (name for name, kind in checks if kind in EVIDENCE[name] and has_evidence(name, kind)), None
    )
