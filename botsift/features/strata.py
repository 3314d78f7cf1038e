"""Missingness strata, which the outputs call levels of evidence.

A model errs more on a bare profile than on a timeline with its network, so each stratum has its
own calibration and error rates. They are measured by applying masking patterns to all held-out
accounts, regardless of their label.
"""

from collections.abc import Collection
from itertools import product
from typing import NamedTuple

import numpy as np

from botsift.core.tables import COUNT_COLUMNS
from botsift.features.groups import API_V1_ONLY_COLUMNS, SETTING_FLAGS
from botsift.features.table import NETWORK, Features, Mask, Rows
from botsift.features.timeline import MIN_TIMELINE_POSTS, TEMPLATE_COLUMNS
from botsift.features.truncation import POST_LIMITS

POST_COUNT_BANDS = (0, *POST_LIMITS)
# A timeline is complete with this fraction of the profile's post count, or with this many posts.
COMPLETE_TIMELINE_FRACTION, COMPLETE_TIMELINE_POSTS = 0.8, 200
MINOR_COUNTS = ("listed_count", "age_days")  # missing from many exports
MAJOR_COUNTS = ("followers_count", "friends_count", "statuses_count")
LIKE_COUNTS = ("favourites_count",)
NONE_MISSING, MINOR_MISSING, LIKES_MISSING, MAJOR_MISSING, ALL_MISSING = range(5)
MASKED_WITHOUT_PROFILE = (*COUNT_COLUMNS, *API_V1_ONLY_COLUMNS, *MINOR_COUNTS)
# For each value of `Stratum.missing_counts`, the sets of columns that its accounts may lack.
MISSING_COLUMN_SETS: dict[int, list[tuple[str, ...]]] = {
    NONE_MISSING: [],
    MINOR_MISSING: [*((name,) for name in MINOR_COUNTS), MINOR_COUNTS],
    LIKES_MISSING: [API_V1_ONLY_COLUMNS, (*API_V1_ONLY_COLUMNS, *MINOR_COUNTS)],
    MAJOR_MISSING: [
        *((name, *API_V1_ONLY_COLUMNS, *MINOR_COUNTS) for name in MAJOR_COUNTS),
        MASKED_WITHOUT_PROFILE,
    ],
}


class MaskingPattern(NamedTuple):
    post_limit: int | None  # None keeps all posts
    masked_columns: frozenset[str]


class Stratum(NamedTuple):
    min_posts: int  # one of POST_COUNT_BANDS; the next one is the exclusive upper bound
    has_full_profile: bool  # with the columns that Twitter's API v2 lacks
    has_network: bool
    missing_counts: int  # a key of MISSING_COLUMN_SETS, or ALL_MISSING
    has_all_posts: bool  # so the post count reflects the account, not the collection

    @property
    def name(self) -> str:
        """The value of the `evidence` output column. Bundles of format 1 use it as a key."""
        parts = [
            {0: "no posts", 1: "few posts"}.get(self.min_posts, "timeline"),
            "full profile" if self.has_full_profile else "basic profile",
        ]
        return ", ".join([*parts, NETWORK] if self.has_network else parts)

    def list_masking_patterns(self, feature_names: Collection[str]) -> list[MaskingPattern]:
        """Return the patterns that bound this stratum for a model that reads `feature_names`.

        They are both ends of its post count band, and each set of counts that it may lack.
        """
        next_limits = dict(zip(POST_COUNT_BANDS, [0, *POST_LIMITS[1:], None], strict=True))
        limits = [None] if self.has_all_posts else [self.min_posts, next_limits[self.min_posts]]
        masked = set() if self.has_full_profile else set(API_V1_ONLY_COLUMNS)
        if not self.has_network:
            masked.add(NETWORK)
        names = frozenset(feature_names)
        if self.missing_counts == ALL_MISSING:
            masked.update(MASKED_WITHOUT_PROFILE)
        patterns = [MaskingPattern(limit, names & masked) for limit in limits]
        patterns += [
            MaskingPattern(limits[0], names & {*masked, NETWORK, *missing_columns})
            for missing_columns in MISSING_COLUMN_SETS.get(self.missing_counts, [])
        ]
        return list(dict.fromkeys(patterns))


# Bundles store arrays in this order, so changing it changes their format.
_AXES = (POST_COUNT_BANDS, (False, True), (False, True), MISSING_COLUMN_SETS, (False, True))
# A timeline without any profile count. Only a model that reads TEMPLATE_COLUMNS has these strata.
TIMELINE_ONLY_STRATA = [
    Stratum(min_posts, False, False, ALL_MISSING, False)
    for min_posts in POST_COUNT_BANDS
    if min_posts >= MIN_TIMELINE_POSTS
]
STRATA = [*(Stratum(*values) for values in product(*_AXES)), *TIMELINE_ONLY_STRATA]


def list_possible_strata(feature_names: Collection[str]) -> list[Stratum]:
    """Return the strata that can occur for a model that reads `feature_names`."""
    names = set(feature_names)
    can_be_missing = {
        NONE_MISSING: True,
        MINOR_MISSING: not names.isdisjoint(MINOR_COUNTS),
        LIKES_MISSING: not names.isdisjoint(LIKE_COUNTS),
        MAJOR_MISSING: not names.isdisjoint(MAJOR_COUNTS),
        ALL_MISSING: _has_timeline_only_strata(names),
    }
    return [
        stratum
        for stratum in STRATA
        if (not stratum.min_posts or "posts_seen" in names)
        and (not stratum.has_full_profile or _list_full_profile_columns(names))
        and (not stratum.has_network or NETWORK in names)
        and (not stratum.has_all_posts or stratum.min_posts)
        and can_be_missing[stratum.missing_counts]
        and (stratum.has_full_profile or stratum.missing_counts != LIKES_MISSING)
    ]


def assign_strata(features: Features, feature_names: Collection[str]) -> Rows:
    """Return each account's index into STRATA, for a model that reads `feature_names`.

    `features` must have the unmasked profile columns.
    """

    def find_missing(columns: Collection[str]) -> Mask:
        return np.isnan(features.matrix([name for name in columns if name in feature_names]))

    collected_counts, profile_counts = features.matrix(["posts_seen", "statuses_count"]).T
    post_counts = np.nan_to_num(collected_counts) * ("posts_seen" in feature_names)
    band_indices = np.searchsorted(POST_COUNT_BANDS, post_counts, side="right") - 1
    has_full_profile = ~find_missing(_list_full_profile_columns(feature_names)).all(axis=1)
    has_network = (features.compute_degrees() > 0) & (NETWORK in feature_names)
    conditions = {
        MAJOR_MISSING: find_missing(MAJOR_COUNTS).any(axis=1),
        LIKES_MISSING: find_missing(LIKE_COUNTS).any(axis=1) & has_full_profile,
        MINOR_MISSING: find_missing(MINOR_COUNTS).any(axis=1),
    }
    missing_counts = np.select([*conditions.values()], [*conditions], NONE_MISSING)
    complete_counts = np.fmin(COMPLETE_TIMELINE_FRACTION * profile_counts, COMPLETE_TIMELINE_POSTS)
    has_all_posts = (post_counts > 0) & (post_counts >= complete_counts)
    indices = (band_indices, has_full_profile, has_network, missing_counts, has_all_posts)
    strata = np.asarray(np.ravel_multi_index(indices, [len(axis) for axis in _AXES]))
    if _has_timeline_only_strata(feature_names):
        has_only_posts = find_missing(COUNT_COLUMNS).all(axis=1) & ~has_network
        for stratum in TIMELINE_ONLY_STRATA:
            strata[has_only_posts & (post_counts >= stratum.min_posts)] = STRATA.index(stratum)
    return strata


def is_timeline_only(strata: Rows) -> Mask:
    """Return which of `strata`, which are indices into STRATA, are in TIMELINE_ONLY_STRATA."""
    return np.isin(strata, [STRATA.index(stratum) for stratum in TIMELINE_ONLY_STRATA])


def _has_timeline_only_strata(feature_names: Collection[str]) -> bool:
    # Without counts, every input is a timeline only, so the other strata already describe it.
    names = set(feature_names)
    return not names.isdisjoint(TEMPLATE_COLUMNS) and not names.isdisjoint(MAJOR_COUNTS)


def _list_full_profile_columns(feature_names: Collection[str]) -> list[str]:
    """Return the columns among `feature_names` of which any one makes a profile full."""
    flags = [name for name in SETTING_FLAGS if name in feature_names]
    return flags or [name for name in LIKE_COUNTS if name in feature_names]
