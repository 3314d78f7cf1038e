"""The `general` detector of release 0.3.0, which stored bundles hold. It is never fitted.

log-odds = profile + words(name) + words(bio) + splines(posts)
"""

from pathlib import Path
from typing import override

import numpy as np
from safetensors.numpy import load_file, save_file

from botsift.detectors.additive.bag_of_words import BagOfWordsModel
from botsift.detectors.additive.inputs import PROFILE_COLUMNS
from botsift.detectors.additive.profile_term import ProfileTerm
from botsift.detectors.additive.splines import SplineModel
from botsift.detectors.additive.storage import read_component
from botsift.detectors.base import Detector, Task
from botsift.detectors.general import AdditiveSettings
from botsift.features.legacy_description import COLUMNS, KEYWORD_COLUMNS, WORD_COLUMNS
from botsift.features.table import Features, Floats, Rows

LEGACY_MODEL_FILE = "general.safetensors"
POST_COLUMNS = ("url_share", "reply_share", "mentions_per_post")
HALF_WEIGHT_POST_COUNT = 3  # with this many posts, the post term is shrunk by half


class LegacyAdditiveDetector(Detector[AdditiveSettings]):
    block = "general"
    settings_class = AdditiveSettings

    @property
    @override
    def columns(self) -> list[str]:
        return [*PROFILE_COLUMNS, *COLUMNS, *POST_COLUMNS, "posts_seen"]

    @override
    def fit(self, task: Task) -> None:
        raise TypeError("LegacyAdditiveDetector only predicts: fit AdditiveDetector instead.")

    @override
    def log_odds(self, features: Features, rows: Rows) -> Floats:
        table = features.select(self.columns).take(rows).table
        log_odds = ProfileTerm.read(self.arrays).predict(table)
        for field, column in WORD_COLUMNS.items():
            keyword_counts = table.select(KEYWORD_COLUMNS[field]).to_numpy()
            text_model = read_component(BagOfWordsModel, self.arrays, field)
            log_odds += text_model.predict(table[column], keyword_counts)
        post_counts = table["posts_seen"].fill_null(0).to_numpy()
        post_splines = read_component(SplineModel, self.arrays, "posts curves")
        post_log_odds = post_splines.predict(table.select(POST_COLUMNS).to_numpy())
        shrinkage = post_counts / (post_counts + HALF_WEIGHT_POST_COUNT)
        return np.asarray(log_odds + post_log_odds * shrinkage)

    @override
    def save(self, directory: Path) -> None:
        save_file(self.arrays, directory / LEGACY_MODEL_FILE)

    @override
    def load(self, directory: Path) -> None:
        self.arrays = load_file(directory / LEGACY_MODEL_FILE)
