"""Histograms of the calibration accounts' scores, on which every stated error rate is based.

A histogram table has the columns that bundles store: `source`, `level` (an index into STRATA),
`view` (the index of a masking pattern of that stratum), `bot`, `bin` and `accounts`.
"""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from botsift.decision.calibration import stack_log_odds
from botsift.evaluation.held_out import HeldOutPredictions
from botsift.features.strata import ALL_MISSING, STRATA, Stratum, list_possible_strata
from botsift.features.table import Floats, Mask

BIN_WIDTH = 0.02  # log-odds; a bundle stores counts per bin, and no account's score
MIN_TIMELINE_SOURCE_HUMANS = 50
IN_DISTRIBUTION = ""  # the source name of accounts held out from the training sources


@dataclass(frozen=True)
class CalibrationScores:
    """The log-odds of one source's accounts under one masking pattern, by class."""

    humans: Floats
    bots: Floats


def build_histogram(
    scores: CalibrationScores, source: str, stratum_index: int, pattern_index: int
) -> pl.DataFrame:
    """Return the histogram table of `scores`.

    Each class is rounded toward the other, so binning never understates an error rate.
    """
    human_bins, human_counts = np.unique(np.ceil(scores.humans / BIN_WIDTH), return_counts=True)
    bot_bins, bot_counts = np.unique(np.floor(scores.bots / BIN_WIDTH), return_counts=True)
    return pl.DataFrame(
        {
            "bot": np.repeat([False, True], [len(human_bins), len(bot_bins)]),
            "bin": np.concatenate([human_bins, bot_bins]).astype(np.int32),
            "accounts": np.concatenate([human_counts, bot_counts]).astype(np.int32),
        }
    ).with_columns(
        source=pl.lit(source),
        level=pl.lit(stratum_index, pl.Int32),
        view=pl.lit(pattern_index, pl.Int32),
    )


def build_score_histograms(
    held_out: HeldOutPredictions,
    stacking_weights: Floats,
    feature_names: Collection[str],
    source: str,
) -> pl.DataFrame:
    """Return the histogram table of `held_out` for every stratum and masking pattern.

    An unseen `source` has no rows for a stratum whose data one of its classes lacks.
    """
    is_bot = held_out.masked_labels == 1
    strata = list_possible_strata(feature_names)
    has_timeline_strata = any(stratum.missing_counts == ALL_MISSING for stratum in strata)
    no_scores = CalibrationScores(np.empty(0), np.empty(0))
    histograms = [build_histogram(no_scores, source, 0, 0)]
    for stratum in strata:
        is_included = _has_stratum_data(held_out, stratum) | (not has_timeline_strata)
        # Few sources have timelines, so a handful of accounts would determine the threshold.
        is_timeline_only = stratum.missing_counts == ALL_MISSING and source != IN_DISTRIBUTION
        min_human_count = MIN_TIMELINE_SOURCE_HUMANS if is_timeline_only else 1
        if (is_included & ~is_bot).sum() < min_human_count or not is_bot[is_included].any():
            if source != IN_DISTRIBUTION:
                continue
            is_included = np.ones_like(is_bot)
        stratum_index = STRATA.index(stratum)
        weights = stacking_weights[stratum_index]
        for pattern_index, pattern in enumerate(stratum.list_masking_patterns(feature_names)):
            log_odds = stack_log_odds(held_out.masked_log_odds[pattern], weights)
            scores = CalibrationScores(
                log_odds[is_included & ~is_bot], log_odds[is_included & is_bot]
            )
            histograms.append(build_histogram(scores, source, stratum_index, pattern_index))
    return pl.concat(histograms, rechunk=True)


def _has_stratum_data(held_out: HeldOutPredictions, stratum: Stratum) -> Mask:
    """Return the accounts that masking can put in `stratum`. Others would dilute its rates."""
    if stratum.missing_counts == ALL_MISSING:
        return held_out.post_counts >= stratum.min_posts
    return held_out.has_counts


def expand_histograms(
    histograms: pl.DataFrame, stratum_index: int
) -> dict[str, list[CalibrationScores]]:
    """Return each source's scores in one stratum, in ascending order, per masking pattern."""
    scores_by_source = defaultdict(list)
    for histogram in histograms.filter(level=stratum_index).partition_by("source", "view"):
        counts = histogram["accounts"].to_numpy()
        log_odds = np.repeat(histogram["bin"].to_numpy(), counts) * BIN_WIDTH
        is_bot = np.repeat(histogram["bot"].to_numpy(), counts)
        scores = CalibrationScores(log_odds[~is_bot], log_odds[is_bot])
        scores_by_source[histogram["source"][0]].append(scores)
    return dict(scores_by_source)
