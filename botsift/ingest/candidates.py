"""Rank the headers that may hold each field: the user's, a profile's, aliases, then patterns."""

import re
import tomllib
from collections.abc import Collection
from functools import cache
from pathlib import Path

from botsift.ingest.aliases import AUTHOR_PREFIX, STANDARD_ALIASES, TableName
from botsift.ingest.export_profile import ExportProfile
from botsift.ingest.headers import match_all_headers, normalize_header, normalize_headers
from botsift.ingest.mapping import Origin
from botsift.ingest.options import MappingOptions

PATTERNS = tomllib.loads(Path(__file__).with_name("header_patterns.toml").read_text("utf-8"))
MAX_PATTERN_KEY_LENGTH = 60

type Candidates = dict[str, dict[str, Origin]]  # field -> header -> origin, best first


def list_candidates(
    headers: Collection[str], table_name: TableName, profile: ExportProfile, options: MappingOptions
) -> Candidates:
    """Return the `headers` whose names suit each field of `table_name`.

    A field that `options` or `profile` names has no other candidates, and none if it is off.
    """
    sources = options.get_sources(table_name)
    unavailable = normalize_headers([*profile.ignore, *options.columns.values()])
    available = [header for header in headers if normalize_header(header) not in unavailable]
    candidates: Candidates = {
        field: dict.fromkeys(matches, Origin.ALIAS)
        for field, matches in match_all_headers(available, STANDARD_ALIASES[table_name]).items()
    }
    for field, pattern in _compile_patterns(table_name):
        for header in available:
            if pattern.fullmatch(normalize_header(header)[:MAX_PATTERN_KEY_LENGTH]):
                candidates.setdefault(field, {}).setdefault(header, Origin.PATTERN)
    unclaimed = [header for header in headers if header not in options.columns.values()]
    for field, matches in match_all_headers(unclaimed, profile.get_aliases(table_name)).items():
        candidates[field] = dict.fromkeys(matches, Origin.PROFILE)
    for field, source in sources.items():
        matches = match_all_headers(headers, {field: (source,)}).get(field, []) if source else []
        if matches or not source:
            candidates[field] = dict.fromkeys(matches[:1], Origin.USER)
    return candidates


@cache
def _compile_patterns(table_name: TableName) -> list[tuple[str, re.Pattern[str]]]:
    if table_name not in ("posts", "accounts"):
        return []
    words = {name: f"(?:{pattern})" for name, pattern in PATTERNS["words"].items()}
    words["self"] = words["owner"] + ("" if table_name == "posts" else "?")
    fields = PATTERNS["accounts"]
    if table_name == "posts":
        author_fields = {AUTHOR_PREFIX + name: fields[name] for name in fields if name != "id"}
        fields = PATTERNS["posts"] | author_fields
    filler = words["filler"] + "{0,4}"
    return [
        (field, re.compile(f"{filler}(?:{pattern.format_map(words)}){filler}"))
        for field, patterns in fields.items()
        for pattern in patterns
    ]
