"""The additive model's term for the profile's counts and settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from botsift.detectors.additive.fitting import Targets
from botsift.detectors.additive.inputs import (
    LIKES,
    PROFILE_COLUMNS,
    PROFILE_SIGNS,
    compute_profile_inputs,
)
from botsift.detectors.additive.splines import SplineModel
from botsift.detectors.additive.storage import Component, read_component
from botsift.detectors.additive.trees import TreeModel
from botsift.features.table import Floats

# Only Twitter's API v1 counts likes. A single model would learn the source from a missing count,
# so there are two variants.
WITH_LIKES, WITHOUT_LIKES = VARIANTS = "likes", "no likes"
SPLINE_PENALTY = 0.003


@dataclass(frozen=True)
class ProfileTerm:
    """The mean of boosted trees and of splines, for each of VARIANTS."""

    trees: dict[str, TreeModel]
    splines: dict[str, SplineModel]

    @classmethod
    def fit(cls, table: pl.DataFrame, targets: Targets, tree_count: int, seed: int) -> Self:
        """Return the term fitted on the PROFILE_COLUMNS of `table`."""
        rng = np.random.default_rng(seed)
        profiles = _mask_at_random(table.select(PROFILE_COLUMNS), targets, rng)
        without_likes = profiles.with_columns(pl.lit(None, pl.Float32).alias(LIKES))
        trees, splines = {}, {}
        for variant, variant_profiles in ((WITH_LIKES, profiles), (WITHOUT_LIKES, without_likes)):
            inputs = compute_profile_inputs(variant_profiles)
            trees[variant] = TreeModel.fit(inputs, PROFILE_SIGNS, targets, tree_count, seed)
            splines[variant] = SplineModel.fit(inputs, PROFILE_SIGNS, targets, SPLINE_PENALTY)
        return cls(trees, splines)

    @classmethod
    def read(cls, arrays: Mapping[str, Any]) -> Self:
        """Return the term whose `list_components` are stored in `arrays`."""
        return cls(
            {name: read_component(TreeModel, arrays, f"{name} trees") for name in VARIANTS},
            {name: read_component(SplineModel, arrays, f"{name} curves") for name in VARIANTS},
        )

    def list_components(self) -> dict[str, Component]:
        """Return the components by their keys in a bundle."""
        components: dict[str, Component] = {}
        for variant in VARIANTS:
            components[f"{variant} trees"] = self.trees[variant]
            components[f"{variant} curves"] = self.splines[variant]
        return components

    def predict(self, table: pl.DataFrame) -> Floats:
        """Return the log-odds of each row of `table`, which has the PROFILE_COLUMNS."""
        log_odds = np.zeros(table.height)
        has_likes = table[LIKES].is_not_null()
        for variant, is_selected in ((WITH_LIKES, has_likes), (WITHOUT_LIKES, ~has_likes)):
            if is_selected.any():
                inputs = compute_profile_inputs(table.select(PROFILE_COLUMNS).filter(is_selected))
                total = self.trees[variant].predict(inputs) + self.splines[variant].predict(inputs)
                log_odds[is_selected.to_numpy()] = total / 2
        return log_odds


def _mask_at_random(
    profiles: pl.DataFrame, targets: Targets, rng: np.random.Generator
) -> pl.DataFrame:
    """Return `profiles` with random values masked, so that both classes miss each equally often."""
    mask_rates = rng.random(profiles.height) ** 5  # most accounts lose little, a few nearly all
    masked_columns = []
    for column in profiles:
        observed_weights = targets.sample_weights * column.is_not_null().to_numpy()
        class_totals = np.bincount(targets.labels, observed_weights)
        class_keep_rates = class_totals.min() / class_totals.clip(1e-9)
        keep_rates = (1 - mask_rates) * class_keep_rates[targets.labels]
        is_kept = pl.Series(rng.random(profiles.height) < keep_rates)
        masked_columns.append(pl.when(is_kept).then(column.name))
    return profiles.select(masked_columns)
