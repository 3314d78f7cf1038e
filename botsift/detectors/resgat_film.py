"""ResGAT-FiLM: its input features, its ablation switches, its network and its loss."""

from collections.abc import Mapping
from functools import partial
from typing import Self, override

from pydantic import Field, model_validator

from botsift.core.tables import FLAG_COLUMNS
from botsift.detectors.inputs import DnaGroup, FlagGroup, InputGroup, NumericGroup, VectorGroup
from botsift.detectors.network import NetworkDetector, NetworkSettings
from botsift.features.table import Rows
from botsift.networks.losses import compute_focal_loss
from botsift.networks.resgat_film import GraphLayer, ResGatFilm
from botsift.networks.training import LossFunction

# Section 4.2.1 omits the post count, because it correlates with the other counts.
NUMERIC_COLUMNS = (
    "followers_count",
    "friends_count",
    "favourites_count",
    "listed_count",
    "age_days",
    "screen_name_length",
)


class ResGatSettings(NetworkSettings):
    numeric: bool = True
    configuration: bool = True
    description: bool = True
    text: bool = True
    dna: bool = True
    dna_length: int = Field(200, ge=1, le=10_000)
    subgraphs: bool = True
    film: bool = True
    residual: bool = True
    graph_layer: GraphLayer = "resgat_film"
    focal_exponent: float = Field(2, ge=0, le=10)
    channels: int = Field(132, ge=6, le=4096)
    epochs: int = Field(120, ge=1)

    @model_validator(mode="after")
    def _require_feature_group(self) -> Self:
        if not (self.numeric or self.configuration or self.description or self.text or self.dna):
            raise ValueError(
                "at least one of numeric, configuration, description, text and dna must be true"
            )
        return self


class ResGatDetector(NetworkDetector[ResGatSettings]):
    block = "resgat_film"
    settings_class = ResGatSettings

    @override
    def get_input_groups(self) -> dict[str, InputGroup]:
        groups: dict[str, InputGroup] = {
            "numeric": NumericGroup(NUMERIC_COLUMNS, log_scale=self.settings.counts == "log"),
            "configuration": FlagGroup(FLAG_COLUMNS),
            "description": VectorGroup("bio_vector"),
            "text": VectorGroup("post_vector"),
            "dna": DnaGroup(self.settings.dna_length),
        }
        return {name: group for name, group in groups.items() if getattr(self.settings, name)}

    @override
    def build_network(self, widths: Mapping[str, int]) -> ResGatFilm:
        return ResGatFilm(
            widths,
            channels=self.settings.channels,
            graph_layer=self.settings.graph_layer,
            subgraphs=self.settings.subgraphs,
            film=self.settings.film,
            residual=self.settings.residual,
            dropout=self.settings.dropout,
        )

    @override
    def create_loss(self, labels: Rows) -> LossFunction:
        human_fraction = 1 - float(labels.mean())
        return partial(
            compute_focal_loss, bot_weight=human_fraction, exponent=self.settings.focal_exponent
        )
