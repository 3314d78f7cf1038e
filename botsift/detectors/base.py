"""The contract of a detector, and the data that it is fitted on."""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl
from pydantic import PositiveInt

from botsift.core.choices import Device, Precision
from botsift.core.settings import RunCountSettings, Settings, validate_settings
from botsift.features.table import Features, Floats, Rows
from botsift.features.truncation import TruncatedFeatures

type FeatureGroups = Mapping[str, Collection[str]]  # column names by group name
type Params = Mapping[str, Any]  # the blocks of params.yaml by name


class TrainSettings(RunCountSettings):
    """The `train` block of params.yaml."""

    precision: Precision | Literal["auto"] = "auto"
    batch_size: PositiveInt | Literal["all", "auto"] = "auto"
    neighbours: PositiveInt | Literal["all", "auto"] = "auto"


@dataclass(frozen=True)
class LabelledAccounts:
    """Three aligned columns, with one entry per account."""

    rows: Rows  # indices into the feature table
    labels: Rows  # 1 for a bot, 0 for a human
    sources: pl.Series  # the data set of origin, or "" if it is not named

    def subsample(self, max_per_class: int = 50_000) -> LabelledAccounts:
        """Return at most `max_per_class` evenly spaced accounts of each class, in order."""
        is_kept = np.zeros(len(self.rows), bool)
        for label in (0, 1):
            indices = np.flatnonzero(self.labels == label)
            stride = max(1, math.ceil(len(indices) / max_per_class))
            is_kept[indices[::stride]] = True
        return LabelledAccounts(
            self.rows[is_kept], self.labels[is_kept], self.sources.filter(is_kept)
        )


@dataclass(frozen=True)
class Task:
    """All that a detector may learn from. It holds no label of a test account.

    In a refit, `validation` is a subset of `train`, so nothing can be tuned on it. `tuned` then
    holds the median of each value in `Detector.tuned` over the earlier fits; otherwise it is empty.
    """

    features: Features  # of all accounts, labelled or not
    truncated_features: TruncatedFeatures
    train: LabelledAccounts
    validation: LabelledAccounts
    seed: int
    settings: TrainSettings
    tuned: Mapping[str, float] = field(default_factory=dict)

    def truncate_to_one_post(self, rows: Rows) -> Features:
        """Return the features of `rows` from each account's newest post only, without edges."""
        return self.truncated_features.truncate(self.features.take(rows), 1)


class Detector[SettingsT: Settings = Any](ABC):
    """A model that maps an account's features to its log-odds of being a bot.

    A detector is constructed from params, then either fitted or loaded, and then predicts.

    A subclass must define `block`, `settings_class`, `columns`, `fit`, `log_odds`, `save` and
    `load`. Subclassing `Detector[MySettings]` gives `self.settings` that type. Every other member
    is optional and has a default.

    Attributes:
        block: The detector's name, and the name of its block in params.yaml.
        settings_class: The schema of that block.
        member_weights: For an ensemble, the prior stacking weight of each member by name, in the
            order of the last axis of `log_odds`. Empty for a single model.
        calibrated: Whether `log_odds` is calibrated already, so that no calibrator is fitted.
        refits: Whether the final model is always refitted on training and validation accounts.
        is_general_purpose: Whether the model is meant for inputs unlike its training data. Scoring
            then masks the features that are artefacts of an export, and gives as reasons for
            "bot" only facts that are unusual for humans.
        min_bot_threshold: The lowest bot threshold, in log-odds, at the default false-positive
            rate or a lower one.
        settings: The validated block.
        device: The `device` param.
        curves: Loss per epoch by curve name, for the report. `fit` may fill it.
        tuned: The hyperparameters that `fit` selected on the validation accounts. A refit
            receives them in `Task.tuned`.
    """

    block: ClassVar[str]
    settings_class: type[SettingsT]
    member_weights: ClassVar[Mapping[str, float]] = {}
    calibrated: ClassVar[bool] = False
    refits: ClassVar[bool] = False
    is_general_purpose: ClassVar[bool] = False
    min_bot_threshold: ClassVar[float] = 0.0

    def __init__(self, params: Params, device: Device) -> None:
        self.settings = self.parse_settings(params)
        self.device = device
        self.curves: dict[str, list[float]] = {}
        self.tuned: dict[str, float] = {}

    @property
    @abstractmethod
    def columns(self) -> list[str]:
        """The feature columns that the detector reads, including NETWORK if it reads edges.

        They may depend on `settings`, but not on fitting: they select the feature steps to run.
        """

    @abstractmethod
    def fit(self, task: Task) -> None:
        """Fit the model on `task.train`. Equal tasks must give equal models."""

    @abstractmethod
    def log_odds(self, features: Features, rows: Rows) -> Floats:
        """Return the bot log-odds of the accounts at `rows` of `features`.

        The shape is [rows], or [rows, members] with `member_weights`. Any feature may be null. An
        account's result may depend only on itself and on the accounts within `hops` edges.
        """

    @abstractmethod
    def save(self, directory: Path, /) -> None:
        """Write the fitted model to files in the existing `directory`, without pickle."""

    @abstractmethod
    def load(self, directory: Path, /) -> None:
        """Read the model that `save` wrote to `directory` with the same settings."""

    @classmethod
    def parse_settings(cls, params: Params) -> SettingsT:
        """Return the validated `block` of `params`, with defaults for the keys that it lacks."""
        return validate_settings(cls.settings_class, params.get(cls.block, {}), cls.block)

    @property
    def hops(self) -> int:
        """The maximum distance, in edges, of the accounts that one account's score depends on."""
        return 1

    def get_params(self) -> dict[str, Any]:
        """Return the params blocks from which an equal detector can be constructed."""
        return {self.block: self.settings.model_dump()}

    def compute_attributions(
        self, features: Features, rows: Rows, feature_groups: FeatureGroups
    ) -> Floats:
        """Return the log-odds of `rows` minus their log-odds with each of `feature_groups` masked.

        The shape is [rows, groups], or [rows, groups, members] with `member_weights`. `features`
        has no edges. Override this method only to compute or approximate it faster.
        """
        log_odds = self.log_odds(features, rows)
        attributions = []
        for columns in feature_groups.values():
            if set(columns).isdisjoint(self.columns):
                attributions.append(np.zeros_like(log_odds))
            else:
                attributions.append(log_odds - self.log_odds(features.mask(columns), rows))
        return np.stack(attributions, axis=1)

    def compute_attention(self, features: Features, rows: Rows) -> dict[str, Floats]:
        """Return the [rows] attention weights of each input group, or {} without attention."""
        return {}
