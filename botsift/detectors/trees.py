"""Gradient-boosted trees on every feature: a member of the ensemble."""

import json
from pathlib import Path
from typing import override

import lightgbm
import numpy as np
import polars as pl
from pydantic import Field
from safetensors.numpy import load_file, save_file

from botsift.core.files import write_json
from botsift.core.settings import Settings
from botsift.detectors.base import Detector, FeatureGroups, Task
from botsift.detectors.boosting import (
    DETERMINISTIC_PARAMS,
    load_booster,
    save_booster,
    train_booster,
)
from botsift.detectors.text_scores import RidgeWeights, compute_text_scores, fit_text_scores
from botsift.features import legacy_description, steps
from botsift.features.base import NUMBER_TYPE
from botsift.features.groups import FEATURE_GROUPS, POST_COLUMNS
from botsift.features.masking import create_masked_copies
from botsift.features.neighbours import compute_neighbour_features
from botsift.features.ratios import RATIOS
from botsift.features.table import NETWORK, Features, Floats, Rows

BOOSTER_FILE = "trees.txt"
INPUT_NAMES_FILE = "trees.json"
RIDGE_WEIGHTS_FILE = "text_scores.safetensors"

TEXT_COLUMNS = ("bio_vector", "post_vector", "name_ngrams", "bio_ngrams", "post_ngrams")
SCALAR_COLUMNS = [
    column
    for group_columns in FEATURE_GROUPS.values()
    for column in group_columns
    if steps.COLUMN_TYPES.get(column) == NUMBER_TYPE and column not in legacy_description.COLUMNS
]
BOOSTER_PARAMS = DETERMINISTIC_PARAMS | {
    "objective": "binary",
    "feature_fraction_bynode": 0.3,
    "lambda_l2": 5.0,
    "max_bin": 127,
    "extra_trees": True,
}
EARLY_STOPPING_ROUNDS = 50
RIDGE_FOLD_COUNT = 5
UNMASKED_COPY_WEIGHT = 4  # each masked copy has the weight 1


class TreeSettings(Settings):
    trees: int = Field(600, ge=1, le=100_000)
    leaves: int = Field(31, ge=2, le=4096)
    learning_rate: float = Field(0.05, gt=0, le=1)


class BoostedTreesDetector(Detector[TreeSettings]):
    block = "trees"
    settings_class = TreeSettings

    booster: lightgbm.Booster
    input_names: list[str]  # stored, so that features added later do not change a bundle
    ridge_weights: dict[str, RidgeWeights]  # by text column

    @property
    @override
    def columns(self) -> list[str]:
        return [*SCALAR_COLUMNS, *TEXT_COLUMNS, NETWORK]

    @override
    def fit(self, task: Task) -> None:
        rng = np.random.default_rng(task.seed)
        full_table, one_post_table = self._fit_text_scores(task, rng)
        self.input_names = _derive_inputs(full_table.clear()).columns
        train_set = _build_masked_dataset(full_table, one_post_table, task.train.labels, rng)
        params = BOOSTER_PARAMS | {
            "num_leaves": self.settings.leaves,
            "learning_rate": self.settings.learning_rate,
            "min_data_in_leaf": int(np.clip(len(task.train.rows) // 10, 4, 50)),
            "seed": task.seed,
        }
        if self.block in task.tuned:
            self.booster = train_booster(params, train_set, round(task.tuned[self.block]))
            return
        rows = task.validation.rows
        validation_set = _build_masked_dataset(
            self._build_table(task.features, rows),
            self._build_table(task.truncate_to_one_post(rows), np.arange(len(rows))),
            task.validation.labels,
            rng,
        )
        self.booster = train_booster(
            params,
            train_set,
            self.settings.trees,
            valid_sets=[validation_set],
            callbacks=[lightgbm.early_stopping(EARLY_STOPPING_ROUNDS, verbose=False)],
        )
        self.tuned[self.block] = self.booster.best_iteration

    @override
    def log_odds(self, features: Features, rows: Rows) -> Floats:
        return self._predict_table(self._build_table(features, rows))

    @override
    def compute_attributions(
        self, features: Features, rows: Rows, feature_groups: FeatureGroups
    ) -> Floats:
        """Mask the text scores instead of the texts, so that each text is scored only once."""
        scored = Features(self._build_table(features, rows), features.follows)
        log_odds = self._predict_table(scored.table)
        attributions = [
            log_odds - self._predict_table(scored.mask(columns).table)
            for columns in feature_groups.values()
        ]
        return np.stack(attributions, axis=1)

    @override
    def save(self, directory: Path) -> None:
        save_booster(self.booster, directory / BOOSTER_FILE)
        write_json(self.input_names, directory / INPUT_NAMES_FILE)
        save_file(self.ridge_weights, directory / RIDGE_WEIGHTS_FILE)

    @override
    def load(self, directory: Path) -> None:
        self.booster = load_booster(directory / BOOSTER_FILE)
        self.input_names = json.loads((directory / INPUT_NAMES_FILE).read_bytes())
        self.ridge_weights = load_file(directory / RIDGE_WEIGHTS_FILE)

    def _predict_table(self, table: pl.DataFrame) -> Floats:
        inputs = _derive_inputs(table).select(self.input_names).to_numpy()
        return np.asarray(self.booster.predict(inputs, raw_score=True))

    def _build_table(self, features: Features, rows: Rows) -> pl.DataFrame:
        """Return the features of `rows`, with a ridge score in place of each text column."""
        texts = features.table.select(TEXT_COLUMNS)[rows]
        scores = [compute_text_scores(column, self.ridge_weights[column.name]) for column in texts]
        legacy_columns = features.table.select(list_legacy_inputs(self.input_names))
        non_text = _select_non_text(features, rows).with_columns(scores)
        return non_text.hstack(legacy_columns[rows]) if legacy_columns.width else non_text

    def _fit_text_scores(
        self, task: Task, rng: np.random.Generator
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Fit `ridge_weights`, and return two training tables with out-of-fold text scores.

        The first is computed from all posts, and the second from each account's newest post.
        """
        rows = task.train.rows
        full_texts = task.features.table.select(TEXT_COLUMNS)[rows]
        one_post = task.truncate_to_one_post(rows)
        folds = rng.permutation(len(rows)) % RIDGE_FOLD_COUNT
        self.ridge_weights, full_scores, one_post_scores = {}, [], []
        for name in TEXT_COLUMNS:
            variants = [full_texts[name]]
            if name in POST_COLUMNS:
                variants.append(one_post.table[name])
            self.ridge_weights[name], scores = fit_text_scores(
                pl.concat(variants),
                np.tile(task.train.labels, len(variants)),
                np.tile(folds, len(variants)),
            )
            full_scores.append(scores.head(len(rows)))
            one_post_scores.append(scores.tail(len(rows)))
        return (
            _select_non_text(task.features, rows).with_columns(full_scores),
            _select_non_text(one_post, np.arange(len(rows))).with_columns(one_post_scores),
        )


def list_legacy_inputs(input_names: list[str]) -> list[str]:
    """Return those of a stored model's `input_names` that new models are not trained on."""
    return [name for name in input_names if name in legacy_description.COLUMNS]


def _select_non_text(features: Features, rows: Rows) -> pl.DataFrame:
    neighbour_features = compute_neighbour_features(features, rows)
    return features.table.select(SCALAR_COLUMNS)[rows].with_columns(neighbour_features)


def _derive_inputs(table: pl.DataFrame) -> pl.DataFrame:
    """Add the ratios and unnest the neighbour features. Masking must come before this step."""
    return table.select(pl.exclude(NETWORK), pl.col(NETWORK).struct.unnest(), **RATIOS)


def _build_masked_dataset(
    full_table: pl.DataFrame, one_post_table: pl.DataFrame, labels: Rows, rng: np.random.Generator
) -> lightgbm.Dataset:
    copies = create_masked_copies(full_table, one_post_table, labels, rng)
    weights = np.ones(len(copies) * len(labels))
    weights[: len(labels)] = UNMASKED_COPY_WEIGHT
    inputs = _derive_inputs(pl.concat(copies)).to_numpy()
    return lightgbm.Dataset(inputs, np.tile(labels, len(copies)), weight=weights)
