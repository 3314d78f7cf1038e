"""Compare headers with aliases, whatever their letter case, punctuation and wrapper objects.

A header is the name of a table's column, or the dotted path of a value in a nested record.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache

type Aliases = tuple[str, ...]  # in order of preference
type FieldAliases = Mapping[str, Aliases]

MAX_HEADER_LENGTH = 200
# Path segments that carry no meaning: X's wrapper objects, and list indices.
WRAPPER_SEGMENT = re.compile(
    r"(_results?|\b(public_metrics|legacy|core|result[./]tweet|result)|/\d+)(?![^./])"
    r"|^(data|post)[./]"
)


@lru_cache(maxsize=2**14)
def normalize_header(header: str) -> str:
    """Return the comparison key of `header`.

    "Followers Count", "followersCount" and "public_metrics.followers_count" have the same key.
    """
    return re.sub(r"[\W_]", "", WRAPPER_SEGMENT.sub("", header[:MAX_HEADER_LENGTH].lower()))


def normalize_headers(headers: Iterable[str]) -> set[str]:
    """Return the comparison keys of `headers`."""
    return set(map(normalize_header, headers))


def simplify_path(path: str) -> str:
    """Return the dotted `path` without its wrapper segments."""
    return ".".join(filter(None, WRAPPER_SEGMENT.sub("", path).split(".")))


def match_all_headers(headers: Iterable[str], fields: FieldAliases) -> dict[str, list[str]]:
    """Return, for each of `fields` that has any, the `headers` that match it, best first."""
    headers_by_key: dict[str, list[str]] = {}
    for header in headers:
        headers_by_key.setdefault(normalize_header(header), []).append(header)
    matches: dict[str, list[str]] = {}
    for field, aliases in fields.items():
        ranking = _rank_aliases(aliases)
        for key in sorted(ranking.keys() & headers_by_key.keys(), key=ranking.__getitem__):
            _, alias = ranking[key]
            exact_first = sorted(headers_by_key[key], key=alias.__ne__)
            matches.setdefault(field, []).extend(exact_first)
    return matches


def match_best_headers(headers: Iterable[str], fields: FieldAliases) -> dict[str, str]:
    """Return, for each of `fields`, the best of `headers` that no earlier field has taken."""
    matches: dict[str, str] = {}
    for field, candidates in match_all_headers(headers, fields).items():
        if available := [header for header in candidates if header not in matches.values()]:
            matches[field] = available[0]
    return matches


def has_alias(headers: Iterable[str], aliases: Iterable[str]) -> bool:
    """Return whether any of `headers` matches one of `aliases`."""
    return not normalize_headers(headers).isdisjoint(map(normalize_header, aliases))


@lru_cache(maxsize=1024)
def _rank_aliases(aliases: Aliases) -> dict[str, tuple[int, str]]:
    """Return the rank and the spelling of the first of `aliases` with each key."""
    ranking: dict[str, tuple[int, str]] = {}
    for rank, alias in enumerate(aliases):
        ranking.setdefault(normalize_header(alias), (rank, alias))
    return ranking
