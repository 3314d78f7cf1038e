"""Digital DNA (Cresci et al.): bots share a long common substring with a training bot."""

import json
from pathlib import Path
from typing import override

import numpy as np
from pydantic import Field

from botsift.core.files import write_json
from botsift.core.settings import Settings
from botsift.detectors.base import Detector, Task
from botsift.features.substrings import compute_longest_common_substrings
from botsift.features.table import Features, Floats, Rows

MODEL_FILE = "dna_lcs.json"


class DnaLcsSettings(Settings):
    length: int = Field(200, ge=1, le=10_000)


class DnaLcsDetector(Detector[DnaLcsSettings]):
    block = "dna_lcs"
    settings_class = DnaLcsSettings

    bot_sequences: list[str]
    threshold: float  # the substring length at which the log-odds are 0

    @property
    @override
    def columns(self) -> list[str]:
        return ["dna"]

    @override
    def fit(self, task: Task) -> None:
        bot_rows = task.train.rows[task.train.labels == 1]
        self.bot_sequences = sorted(set(self._get_sequences(task.features, bot_rows)))
        if self.block in task.tuned:
            self.threshold = task.tuned[self.block]
        else:  # a training bot matches itself in full, so use the validation accounts
            lengths = self._compute_match_lengths(task.features, task.validation.rows)
            self.threshold = _select_threshold(lengths, task.validation.labels)
        self.tuned[self.block] = self.threshold

    @override
    def log_odds(self, features: Features, rows: Rows) -> Floats:
        lengths = self._compute_match_lengths(features, rows)
        return np.where(lengths > 0, np.log((lengths + 1) / (self.threshold + 1)), 0.0)

    @override
    def save(self, directory: Path) -> None:
        write_json({"cut": self.threshold, "bots": self.bot_sequences}, directory / MODEL_FILE)

    @override
    def load(self, directory: Path) -> None:
        stored = json.loads((directory / MODEL_FILE).read_bytes())
        self.threshold, self.bot_sequences = stored["cut"], stored["bots"]

    def _get_sequences(self, features: Features, rows: Rows) -> list[str]:
        return features.table["dna"][rows].fill_null("").str.head(self.settings.length).to_list()

    def _compute_match_lengths(self, features: Features, rows: Rows) -> Rows:
        sequences = self._get_sequences(features, rows)
        return compute_longest_common_substrings(sequences, self.bot_sequences)


def _select_threshold(lengths: Rows, labels: Rows) -> float:
    """Return the threshold on `lengths` that maximizes Youden's J; of equal ones, the highest."""
    candidates = np.unique(lengths)[::-1]

    def compute_positive_rates(label: int) -> Floats:
        class_lengths = lengths[labels == label]
        positive_counts = (class_lengths[:, None] >= candidates).sum(axis=0)
        return np.asarray(positive_counts / max(1, len(class_lengths)))

    youden_j = compute_positive_rates(1) - compute_positive_rates(0)
    return float(candidates[youden_j.argmax()]) - 0.5
