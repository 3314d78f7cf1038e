"""Convert a bundle of format 1 to format 2, without changing any probability."""

import shutil
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

from botsift.bundle.policy_files import ARRAYS_FILE, DRIFT_ARRAY_NAMES, HISTOGRAMS_FILE
from botsift.core.files import write_json
from botsift.decision.score_histograms import IN_DISTRIBUTION, CalibrationScores, build_histogram
from botsift.features.strata import (
    MAJOR_COUNTS,
    POST_COUNT_BANDS,
    STRATA,
    Stratum,
    list_possible_strata,
)

type Arrays = dict[str, NDArray[Any]]

# Format 1 did not store the order of its trees' input columns.
PROFILE = """
followers_count friends_count statuses_count favourites_count listed_count age_days
screen_name_length screen_name_digits name_length name_digits bio_length has_location has_url
verified protected geo_enabled contributors_enabled is_translator is_translation_enabled
profile_background_tile profile_use_background_image has_extended_profile default_profile
default_profile_image
"""
POSTS = """
positive negative neutral complexity span volatility consistency url_share emojis_per_post
emoji_variety top_emoji_share post_length hashtags_per_post mentions_per_post capital_share
digit_share repost_share reply_share repeat_share opening_repeat_share length_spread
kind_switch_share median_gap gap_spread burst_share hour_entropy same_minute_share
"""
TEXTS = "bio_vector post_vector name_ngrams bio_ngrams post_ngrams"
TRAITS = "followers_count friends_count statuses_count age_days default_profile url_share"
RATIOS = """
followers_count_per_day friends_count_per_day statuses_count_per_day favourites_count_per_day
listed_count_per_day followers_per_friend likes_per_post posts_per_follower lists_per_follower
"""
# The counts that a detector does not read, so that its manifest does not show if the data had them.
UNREAD_COUNTS: dict[str, Collection[str]] = {
    "resgat_film": ["statuses_count"],
    "dna_lcs": MAJOR_COUNTS,
}


def migrate_format_1(
    content: dict[str, Any], source_directory: Path, output_directory: Path
) -> dict[str, Any]:
    """Write the format-2 files to `output_directory`, and return the converted `content`."""
    for path in filter(Path.is_file, source_directory.iterdir()):
        shutil.copyfile(path, output_directory / path.name)
    detector_name, feature_names = content["detector"], content["known"]
    _migrate_detector_files(detector_name, output_directory)

    old_arrays = load_file(source_directory / ARRAYS_FILE)
    arrays = {name: array for name, array in old_arrays.items() if name.startswith("familiarity/")}
    old_names = [_find_old_stratum_name(stratum, old_arrays) for stratum in STRATA]
    arrays["blends"] = np.stack([old_arrays[f"blend/{name}"] for name in old_names])
    arrays |= _build_drift_arrays(detector_name, feature_names)
    save_file(arrays, output_directory / ARRAYS_FILE)
    _build_histograms(old_arrays, feature_names).write_parquet(output_directory / HISTOGRAMS_FILE)
    return _migrate_manifest(content)


def _migrate_manifest(content: dict[str, Any]) -> dict[str, Any]:
    migrated: dict[str, Any] = content | {"compared": MAJOR_COUNTS}
    migrated["recipe"] = migrated.pop("text") | {"support_posts": "same", "graph": {"nodes": "all"}}
    # Format 1 also listed the platforms of unlabelled accounts.
    if "twitter" in content["data"]["platforms"]:
        migrated["data"] = content["data"] | {"platforms": ["twitter"]}
    return migrated


def _migrate_detector_files(detector_name: str, directory: Path) -> None:
    if detector_name == "ensemble":
        network_columns = ["following", "follower"]
        for side in ("following", "follower"):
            network_columns += [f"{side}_{trait}" for trait in TRAITS.split()]
        account_columns = f"{PROFILE} {POSTS} {TEXTS}".split()
        write_json([*account_columns, *network_columns, *RATIOS.split()], directory / "trees.json")
        write_json(f"{PROFILE} {RATIOS}".split(), directory / "specialists.json")
        (directory / "wording.safetensors").rename(directory / "text_scores.safetensors")
    if detector_name == "forest":  # it did not impute missing values
        save_file({"medians": np.full(1, np.nan, np.float32)}, directory / "forest.safetensors")


def _build_drift_arrays(detector_name: str, feature_names: Collection[str]) -> Arrays:
    """Return drift statistics without deciles, which only record which counts were observed."""
    observed_fractions = np.zeros((2, len(MAJOR_COUNTS)))
    for index, name in enumerate(MAJOR_COUNTS):
        if name in feature_names:
            observed_fractions[:, index] = 1
        elif name in UNREAD_COUNTS.get(detector_name, ()):
            observed_fractions[:, index] = 0.5  # passes the test with or without this count
    fields = {
        "bin_edges": np.zeros(0),
        "cumulative_counts": np.zeros(0),
        "observed_counts": observed_fractions,
        "class_sizes": np.ones(2),
    }
    return {DRIFT_ARRAY_NAMES[field]: array for field, array in fields.items()}


def _build_histograms(old_arrays: Arrays, feature_names: Collection[str]) -> pl.DataFrame:
    histograms = []
    for stratum in list_possible_strata(feature_names):
        stratum_index = STRATA.index(stratum)
        for pattern_index, bounding_stratum in enumerate(_list_bounding_strata(stratum)):
            name = _find_old_stratum_name(bounding_stratum, old_arrays)
            scores = CalibrationScores(
                _to_log_odds(old_arrays[f"humans/{name}"]), _to_log_odds(old_arrays[f"bots/{name}"])
            )
            histograms.append(
                build_histogram(scores, IN_DISTRIBUTION, stratum_index, pattern_index)
            )
    return pl.concat(histograms)


def _list_bounding_strata(stratum: Stratum) -> list[Stratum]:
    """Format 1 measured one post and full timelines only, and a short timeline lies between."""
    if 1 < stratum.min_posts < POST_COUNT_BANDS[-1] and not stratum.has_all_posts:
        return [stratum, stratum._replace(min_posts=1, has_network=False)]
    return [stratum]


def _find_old_stratum_name(stratum: Stratum, old_arrays: Arrays) -> str:
    """Return the name of the format-1 stratum that the accounts of `stratum` were assigned to.

    In format 1, only the highest stratum had a variant with edges, and a count of likes alone did
    not make a full profile.
    """
    without_network = stratum._replace(has_network=False)
    if f"blend/{without_network.name}" in old_arrays:
        candidates = [stratum, without_network]
    else:
        candidates = [
            stratum,
            stratum._replace(has_full_profile=False),
            without_network._replace(has_full_profile=False),
        ]
    for candidate in candidates:
        if f"blend/{candidate.name}" in old_arrays:
            return candidate.name
    return "no posts, basic profile"


def _to_log_odds(probabilities: NDArray[Any]) -> NDArray[Any]:
    clipped = np.clip(probabilities, 1e-300, 1 - 1e-16)
    return np.asarray(np.log(clipped / (1 - clipped)))
