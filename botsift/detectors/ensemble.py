"""Both papers' networks, boosted trees and specialists, trained to tolerate missing features."""

from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, override

import numpy as np
import polars as pl
from pydantic import PositiveInt

from botsift.core.choices import Device
from botsift.core.settings import Settings
from botsift.detectors.base import Detector, FeatureGroups, LabelledAccounts, Params, Task
from botsift.detectors.esa_botrgcn import EsaDetector
from botsift.detectors.network import NetworkDetector
from botsift.detectors.resgat_film import ResGatDetector
from botsift.detectors.specialists import SpecialistsDetector
from botsift.detectors.trees import BoostedTreesDetector
from botsift.features.masking import create_masked_copies
from botsift.features.table import NETWORK, Features, Floats, Rows


class EnsembleSettings(Settings):
    epoch_size: PositiveInt = 1024
    patience: PositiveInt = 25  # the spelling of `early_stopping_rounds` in params and bundles


class EnsembleDetector(Detector[EnsembleSettings]):
    block = "ensemble"
    settings_class = EnsembleSettings
    member_weights: ClassVar = {
        "esa_botrgcn": 0.15,
        "resgat_film": 0.3,
        "trees": 0.7,
        "specialists": 0.05,
    }
    refits = True

    def __init__(self, params: Params, device: Device) -> None:
        super().__init__(params, device)
        self.network_members = (
            self._create_network_member(EsaDetector, params),
            self._create_network_member(ResGatDetector, params),
        )
        self.tabular_members: tuple[Detector, ...] = (
            BoostedTreesDetector(params, device),
            SpecialistsDetector(params, device),
        )
        self.members: tuple[Detector, ...] = (*self.network_members, *self.tabular_members)

    @property
    @override
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for member in self.members for name in member.columns))

    @property
    @override
    def hops(self) -> int:
        return max(member.hops for member in self.members)

    @override
    def get_params(self) -> dict[str, Any]:
        params = super().get_params()
        for member in self.members:
            params |= member.get_params()
        return params

    @override
    def fit(self, task: Task) -> None:
        columns = {name for member in self.network_members for name in member.columns} - {NETWORK}
        augmented_task = _add_masked_copies(task, sorted(columns), self.settings.epoch_size)
        for network_member in self.network_members:
            network_member.fit(augmented_task)
        for member in self.tabular_members:  # these mask their inputs themselves
            member.fit(task)
        for member in self.members:
            self.curves |= member.curves
            self.tuned |= member.tuned

    @override
    def log_odds(self, features: Features, rows: Rows) -> Floats:
        return np.column_stack([member.log_odds(features, rows) for member in self.members])

    @override
    def compute_attributions(
        self, features: Features, rows: Rows, feature_groups: FeatureGroups
    ) -> Floats:
        attributions = [
            member.compute_attributions(features, rows, feature_groups) for member in self.members
        ]
        return np.stack(attributions, axis=2)

    @override
    def compute_attention(self, features: Features, rows: Rows) -> dict[str, Floats]:
        esa_member, _ = self.network_members
        return esa_member.compute_attention(features, rows)

    @override
    def save(self, directory: Path) -> None:
        for member in self.members:
            member.save(directory)

    @override
    def load(self, directory: Path) -> None:
        for member in self.members:
            member.load(directory)

    def _create_network_member(
        self, member_class: type[NetworkDetector], params: Params
    ) -> NetworkDetector:
        # On a linear scale, a count beyond the training range dominates all other features.
        block = member_class.parse_settings(params).model_dump() | {"counts": "log"}
        return member_class(
            {member_class.block: block},
            self.device,
            epoch_size=self.settings.epoch_size,
            early_stopping_rounds=self.settings.patience,
        )


def _add_masked_copies(task: Task, columns: list[str], max_validation_size: int) -> Task:
    """Return `task` on `columns`, with masked copies in place of its labelled accounts.

    The copies are appended to the feature table. The first copy of an account takes its edges.
    """
    rng = np.random.default_rng(task.seed)
    original_table = task.features.table.select(columns)
    tables = [original_table]

    def append_copies(accounts: LabelledAccounts) -> LabelledAccounts:
        one_post = task.truncate_to_one_post(accounts.rows).table.select(columns)
        copies = create_masked_copies(original_table[accounts.rows], one_post, accounts.labels, rng)
        first_row = sum(table.height for table in tables)
        tables.extend(copies)
        originals = np.tile(np.arange(len(accounts.rows)), len(copies))
        rows = first_row + np.arange(len(originals))
        return LabelledAccounts(rows, accounts.labels[originals], accounts.sources[originals])

    train, validation = append_copies(task.train), append_copies(task.validation)

    edge_rows = np.arange(len(task.features))
    edge_rows[task.train.rows] = train.rows[: len(task.train.rows)]
    if not task.tuned:  # in a refit, the validation accounts' edges stay with their training copy
        edge_rows[task.validation.rows] = validation.rows[: len(task.validation.rows)]
    features = Features(pl.concat(tables), edge_rows[task.features.follows])

    # Validation runs after every epoch, so it should cost no more than one.
    sample = rng.permutation(len(validation.rows))[:max_validation_size]
    validation = LabelledAccounts(
        validation.rows[sample], validation.labels[sample], validation.sources[sample]
    )
    return replace(task, features=features, train=train, validation=validation)
