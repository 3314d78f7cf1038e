"""A random forest on profile features, after Yang et al. (2020)."""

from pathlib import Path
from typing import override

import lightgbm
import numpy as np
from pydantic import Field
from safetensors.numpy import load_file, save_file

from botsift.core.settings import Settings
from botsift.core.tables import COUNT_COLUMNS
from botsift.detectors.base import Detector, Task
from botsift.detectors.boosting import (
    DETERMINISTIC_PARAMS,
    load_booster,
    save_booster,
    train_booster,
)
from botsift.features.ratios import RATES
from botsift.features.table import Features, Floats, Rows

BOOSTER_FILE = "forest.txt"
MEDIANS_FILE = "forest.safetensors"

COLUMNS = (
    *COUNT_COLUMNS,
    "age_days",
    "default_profile",
    "profile_use_background_image",
    "verified",
    "screen_name_length",
    "screen_name_digits",
    "name_length",
    "name_digits",
    "bio_length",
)
FOREST_PARAMS = DETERMINISTIC_PARAMS | {
    "boosting": "rf",
    # Squared error on 0/1 labels splits as Gini impurity does, and a leaf holds its bot fraction.
    "objective": "regression",
    "num_leaves": 2048,
    "min_data_in_leaf": 1,
    "min_data_in_bin": 1,
    "bagging_fraction": 0.632,  # the fraction of distinct rows in a bootstrap sample
    "bagging_freq": 1,
}


class ForestSettings(Settings):
    trees: int = Field(200, ge=1, le=10_000)


class ForestDetector(Detector[ForestSettings]):
    block = "forest"
    settings_class = ForestSettings

    booster: lightgbm.Booster
    medians: Floats  # [inputs]; LightGBM would otherwise read a missing value as zero

    @property
    @override
    def columns(self) -> list[str]:
        return list(COLUMNS)

    @override
    def fit(self, task: Task) -> None:
        inputs = _build_inputs(task.features, task.train.rows)
        is_observed = ~np.isnan(inputs).all(axis=0)
        self.medians = np.full_like(inputs[0], np.nan)
        self.medians[is_observed] = np.nanmedian(inputs[:, is_observed], axis=0)
        params = FOREST_PARAMS | {
            "feature_fraction_bynode": max(1, int(is_observed.sum())) ** -0.5,
            "seed": task.seed,
        }
        dataset = lightgbm.Dataset(self._impute_medians(inputs), task.train.labels)
        self.booster = train_booster(params, dataset, self.settings.trees)

    @override
    def log_odds(self, features: Features, rows: Rows) -> Floats:
        votes = self.booster.predict(self._impute_medians(_build_inputs(features, rows)))
        margin = 0.5 / (self.settings.trees + 1)  # keeps a unanimous vote finite
        probabilities = np.clip(np.asarray(votes), margin, 1 - margin)
        return np.asarray(np.log(probabilities / (1 - probabilities)))

    @override
    def save(self, directory: Path) -> None:
        save_booster(self.booster, directory / BOOSTER_FILE)
        save_file({"medians": self.medians}, directory / MEDIANS_FILE)

    @override
    def load(self, directory: Path) -> None:
        self.booster = load_booster(directory / BOOSTER_FILE)
        self.medians = load_file(directory / MEDIANS_FILE)["medians"]

    def _impute_medians(self, inputs: Floats) -> Floats:
        return np.where(np.isnan(inputs), self.medians, inputs)


def _build_inputs(features: Features, rows: Rows) -> Floats:
    return features.table.select(*COLUMNS, **RATES)[rows].to_numpy()
