"""An additive model that is designed to generalize to unseen sources: the built-in detector.

Its terms are fitted independently, so that none depends on another whose inputs an export lacks.
`additive/combination.py` combines them.
"""

from pathlib import Path
from typing import override

import numpy as np
import polars as pl
from pydantic import Field
from safetensors.numpy import load_file

from botsift.core.settings import Settings
from botsift.detectors.additive import inputs
from botsift.detectors.additive.bag_of_words import BagOfWordsModel
from botsift.detectors.additive.combination import MIN_BOT_THRESHOLD, combine_terms
from botsift.detectors.additive.fitting import Targets
from botsift.detectors.additive.linear import LinearModel
from botsift.detectors.additive.profile_term import ProfileTerm
from botsift.detectors.additive.storage import read_component, save_components
from botsift.detectors.base import Detector, FeatureGroups, LabelledAccounts, Task
from botsift.features.description import KEYWORD_COLUMNS, WORD_COLUMNS
from botsift.features.table import Features, Floats, Rows

MODEL_FILE = "general-2.safetensors"

HANDLE_DIGITS = "screen_name_digits"
TERM_COLUMNS = {
    "profile": tuple(name for name in inputs.PROFILE_COLUMNS if name != HANDLE_DIGITS),
    "completeness": inputs.FULL_PROFILE_COLUMNS,
    **{field: (words, *KEYWORD_COLUMNS[field]) for field, words in WORD_COLUMNS.items()},
    "declaration": KEYWORD_COLUMNS["bio"],
    **{name: term.list_columns() for name, term in inputs.LINEAR_TERMS.items()},
}
# The handle's digits are context, so the profile term does not see them.
WITHOUT_HANDLE = pl.lit(None, pl.Float32).alias(HANDLE_DIGITS)
TEXT_PENALTY = 0.001
MIN_ACTIVE_POST_COUNT = 200  # a dormant account has fewer posts, and is left to the profile term
HALF_WEIGHT_CLASS_SIZE = 50  # with this many of its smaller class, a source has half the weight
SINGLE_CLASS_SOURCE_WEIGHT = 0.5


class AdditiveSettings(Settings):
    accounts: int = Field(2000, ge=1)  # the maximum per source and class
    trees: int = Field(200, ge=1, le=10_000)


class AdditiveDetector(Detector[AdditiveSettings]):
    block = "general"
    settings_class = AdditiveSettings
    calibrated = True  # every fit assumes balanced classes, so held-out sources share one scale
    refits = True
    is_general_purpose = True
    min_bot_threshold = MIN_BOT_THRESHOLD

    profile_term: ProfileTerm
    text_models: dict[str, BagOfWordsModel]  # by text field
    linear_models: dict[str, LinearModel]  # by term

    @property
    @override
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for columns in TERM_COLUMNS.values() for name in columns))

    @override
    def fit(self, task: Task) -> None:
        sample = _subsample_by_source(task.train, self.settings.accounts, task.seed)
        table = task.features.table.select(self.columns)[sample["row"]].hstack(sample)
        with_counts = table.filter(pl.any_horizontal(pl.col(inputs.COUNT_COLUMNS).is_not_null()))
        profiles = with_counts if with_counts["label"].n_unique() == 2 else table
        self.profile_term = ProfileTerm.fit(
            profiles.with_columns(WITHOUT_HANDLE),
            _build_targets(profiles),
            self.settings.trees,
            task.seed,
        )
        self.text_models = {}
        for field, column in WORD_COLUMNS.items():
            with_text = table.drop_nulls(column)
            self.text_models[field] = BagOfWordsModel.fit(
                *inputs.select_text_inputs(with_text, field),
                inputs.KEYWORD_SIGNS,
                _build_targets(with_text),
                TEXT_PENALTY,
            )
        is_active = (pl.col(inputs.POSTS) >= MIN_ACTIVE_POST_COUNT).fill_null(True)
        self.linear_models = {}
        for name, term in inputs.LINEAR_TERMS.items():
            accounts = table.filter(term.has_inputs, is_active if term.post_weight else True)
            self.linear_models[name] = LinearModel.fit(
                term.compute_inputs(accounts),
                _build_targets(accounts),
                term.prior_weight,
                term.penalty,
            )

    @override
    def log_odds(self, features: Features, rows: Rows) -> Floats:
        return combine_terms(self.compute_terms(features.select(self.columns).take(rows).table))

    def compute_terms(self, table: pl.DataFrame) -> dict[str, Floats]:
        """Return each term of TERM_COLUMNS for the accounts of `table`."""
        return {term: self._predict_term(term, table) for term in TERM_COLUMNS}

    @override
    def compute_attributions(
        self, features: Features, rows: Rows, feature_groups: FeatureGroups
    ) -> Floats:
        """For each feature group, recompute only the terms that read it."""
        accounts = features.select(self.columns).take(rows)
        terms = self.compute_terms(accounts.table)
        masked_log_odds = []
        for columns in feature_groups.values():
            masked_table = accounts.mask(columns).table
            # Masking a count must not be credited with the timeline's change of weight.
            masked_terms = {
                term: self._predict_term(term, masked_table)
                for term, term_columns in TERM_COLUMNS.items()
                if term != "completeness" and not set(columns).isdisjoint(term_columns)
            }
            masked_log_odds.append(combine_terms(terms | masked_terms))
        return np.asarray(combine_terms(terms)[:, None] - np.column_stack(masked_log_odds))

    @override
    def save(self, directory: Path) -> None:
        components = {**self.profile_term.list_components(), **self.text_models}
        save_components({**components, **self.linear_models}, directory / MODEL_FILE)

    @override
    def load(self, directory: Path) -> None:
        arrays = load_file(directory / MODEL_FILE)
        self.profile_term = ProfileTerm.read(arrays)
        self.text_models = {
            field: read_component(BagOfWordsModel, arrays, field) for field in WORD_COLUMNS
        }
        self.linear_models = {
            name: read_component(LinearModel, arrays, name) for name in inputs.LINEAR_TERMS
        }

    def _predict_term(self, name: str, table: pl.DataFrame) -> Floats:
        if term := inputs.LINEAR_TERMS.get(name):
            log_odds = self.linear_models[name].predict(term.compute_inputs(table))
            return log_odds * term.post_weight(table) if term.post_weight else log_odds
        if name in self.text_models:
            return self.text_models[name].predict(*inputs.select_text_inputs(table, name))
        if name == "declaration":
            return self.text_models["bio"].predict_keywords(inputs.select_declarations(table))
        if name == "completeness":
            fraction = pl.mean_horizontal(pl.col(inputs.FULL_PROFILE_COLUMNS).is_not_null())
            return table.select(fraction).to_series().cast(pl.Float64).to_numpy()
        return self.profile_term.predict(table.with_columns(WITHOUT_HANDLE))


def _subsample_by_source(accounts: LabelledAccounts, max_size: int, seed: int) -> pl.DataFrame:
    """Return the row, label and source of at most `max_size` accounts per source and class."""
    table = pl.DataFrame(
        {"row": accounts.rows, "label": accounts.labels, "source": accounts.sources}
    )
    random_rank = pl.int_range(pl.len()).shuffle(seed).over("source", "label")
    return table.filter(random_rank < max_size)


def _build_targets(table: pl.DataFrame) -> Targets:
    """Return the labels of `table`, weighted to balance the sources and the classes in each.

    A source with few accounts of one class gets less weight. So does a source with a single
    class, in which the source is confounded with the label.
    """
    label, weight = pl.col("label"), pl.col("weight")
    minority_size = pl.min_horizontal(label.sum(), (1 - label).sum()).over("source")
    source_weight = (
        pl.when(minority_size > 0)
        .then(minority_size / (minority_size + HALF_WEIGHT_CLASS_SIZE))
        .otherwise(SINGLE_CLASS_SOURCE_WEIGHT)
    )
    weighted = table.select(label, weight=source_weight / pl.len().over("source", "label"))
    class_balanced = weighted.select(weight / weight.sum().over(label) * pl.len() / 2)
    return Targets(table["label"].to_numpy(), class_balanced.to_series().to_numpy())
