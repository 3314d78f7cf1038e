"""Small profile models, one pair per source of bots, combined by their maximum.

After Sayyadiharikandeh et al. (2020). They are weaker than the boosted trees on the training
sources, and generalize better to others.
"""

import json
from pathlib import Path
from typing import override

import lightgbm
import numpy as np
import polars as pl
from safetensors.numpy import load_file, save_file

from botsift.core.files import write_json
from botsift.core.settings import Settings
from botsift.detectors.base import Detector, LabelledAccounts, Task
from botsift.detectors.boosting import (
    DETERMINISTIC_PARAMS,
    load_booster,
    save_booster,
    train_booster,
)
from botsift.detectors.trees import SCALAR_COLUMNS, list_legacy_inputs
from botsift.features.groups import POST_COLUMNS
from botsift.features.masking import create_masked_copies
from botsift.features.ratios import RATIOS
from botsift.features.table import Features, Floats, Rows

BOOSTER_FILE = "specialist-{index}.txt"
INPUT_NAMES_FILE = "specialists.json"
LINEAR_MODELS_FILE = "specialists.safetensors"

COLUMNS = [column for column in SCALAR_COLUMNS if column not in POST_COLUMNS]
# All sources beyond these two limits are pooled into one specialist.
MAX_SOURCE_COUNT = 12
MIN_BOT_COUNT = 30
BOOSTER_PARAMS = DETERMINISTIC_PARAMS | {
    "objective": "binary",
    "num_leaves": 8,
    "learning_rate": 0.15,
    "max_bin": 63,
}
BOOSTING_ROUNDS = 40
L2_PENALTY = 100.0
RATIO_SCALE = 100  # log(1 + x) would otherwise compress the ratios below 1
MIN_STANDARD_DEVIATION = 1e-6


class SpecialistsDetector(Detector[Settings]):
    block = "specialists"
    settings_class = Settings

    input_names: list[str]  # stored, so that features added later do not change a bundle
    boosters: list[lightgbm.Booster]
    coefficients: Floats  # [specialists, inputs + 1] on standardized inputs, intercept last
    scaler: Floats  # [2, inputs]: means and scale factors

    @property
    @override
    def columns(self) -> list[str]:
        return COLUMNS

    @override
    def fit(self, task: Task) -> None:
        from sklearn.linear_model import LogisticRegression  # slow to import; only fit needs it

        table = task.features.table.select(COLUMNS)[task.train.rows]
        rng = np.random.default_rng(task.seed)
        copies = create_masked_copies(table, table, task.train.labels, rng)
        self.input_names = [*COLUMNS, *RATIOS]
        inputs = self._build_inputs(pl.concat(copies))
        self.scaler = _fit_scaler(inputs)
        standardized = self._standardize(inputs)
        is_bot = np.tile(task.train.labels == 1, len(copies))
        specialist_ids = np.tile(_assign_specialists(task.train), len(copies))
        self.boosters, coefficients = [], []
        for specialist_id in np.unique(specialist_ids[is_bot]):
            is_included = ~is_bot | (specialist_ids == specialist_id)
            labels = is_bot[is_included]
            balanced_weights = 0.5 / np.where(labels, labels.mean(), 1 - labels.mean())
            dataset = lightgbm.Dataset(inputs[is_included], labels, weight=balanced_weights)
            params = BOOSTER_PARAMS | {"seed": task.seed}
            self.boosters.append(train_booster(params, dataset, BOOSTING_ROUNDS))
            regression = LogisticRegression(alpha=L2_PENALTY, max_iter=500)
            regression.fit(standardized[is_included], labels, balanced_weights)
            coefficients.append(np.hstack([regression.coef_[0], regression.intercept_]))
        self.coefficients = np.array(coefficients, np.float64)

    @override
    def log_odds(self, features: Features, rows: Rows) -> Floats:
        columns = [*COLUMNS, *list_legacy_inputs(self.input_names)]
        inputs = self._build_inputs(features.table.select(columns)[rows])
        standardized = self._standardize(inputs)
        tree_log_odds = [
            np.asarray(booster.predict(inputs, raw_score=True)) for booster in self.boosters
        ]
        linear_log_odds = [
            standardized @ weights[:-1] + weights[-1] for weights in self.coefficients
        ]
        return np.asarray((np.max(tree_log_odds, axis=0) + np.max(linear_log_odds, axis=0)) / 2)

    @override
    def save(self, directory: Path) -> None:
        for index, booster in enumerate(self.boosters):
            save_booster(booster, directory / BOOSTER_FILE.format(index=index))
        write_json(self.input_names, directory / INPUT_NAMES_FILE)
        arrays = {"lines": self.coefficients, "scaler": self.scaler}
        save_file(arrays, directory / LINEAR_MODELS_FILE)

    @override
    def load(self, directory: Path) -> None:
        arrays = load_file(directory / LINEAR_MODELS_FILE)
        self.coefficients, self.scaler = arrays["lines"], arrays["scaler"]
        self.boosters = [
            load_booster(directory / BOOSTER_FILE.format(index=index))
            for index in range(len(self.coefficients))
        ]
        self.input_names = json.loads((directory / INPUT_NAMES_FILE).read_bytes())

    def _build_inputs(self, table: pl.DataFrame) -> Floats:
        """Return log(1 + x) of each column or scaled ratio that `input_names` lists."""
        scaled_ratios = {name: RATIO_SCALE * ratio for name, ratio in RATIOS.items()}
        values = table.with_columns(**scaled_ratios).select(self.input_names).to_numpy()
        return np.asarray(np.log1p(values))

    def _standardize(self, inputs: Floats) -> Floats:
        means, factors = self.scaler
        return np.asarray(np.nan_to_num((inputs - means) * factors))


def _fit_scaler(inputs: Floats) -> Floats:
    """Return the [2, inputs] means and scale factors; a constant input gets the factor 0."""
    observed = np.ma.masked_invalid(inputs)
    deviations = observed.std(axis=0).filled(0)
    factors = (deviations > MIN_STANDARD_DEVIATION) / (deviations + MIN_STANDARD_DEVIATION)
    return np.stack([observed.mean(axis=0).filled(0), factors])


def _assign_specialists(accounts: LabelledAccounts) -> Rows:
    """Return the specialist id of each account's source: its rank by the number of bots."""
    bot_sources = accounts.sources.filter(accounts.labels == 1)
    sources, bot_counts = np.unique(bot_sources, return_counts=True)
    order = np.argsort(-bot_counts, kind="stable")
    largest = sources[order[bot_counts[order] >= MIN_BOT_COUNT]][:MAX_SOURCE_COUNT]
    ranks = {str(source): rank for rank, source in enumerate(largest)}
    return np.array([ranks.get(source, MAX_SOURCE_COUNT) for source in accounts.sources])
