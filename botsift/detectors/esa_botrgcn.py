"""ESA-BotRGCN: its input features, its ablation switches and its network."""

from collections.abc import Mapping
from typing import Literal, override

import torch
from pydantic import Field

from botsift.core.tables import FLAG_COLUMNS
from botsift.detectors.botrgcn import NUMERIC_COLUMNS
from botsift.detectors.inputs import FlagGroup, InputGroup, NumericGroup, VectorGroup
from botsift.detectors.network import NetworkDetector, NetworkSettings
from botsift.features.profile import EMOJI_COLUMNS
from botsift.features.table import Features, Floats, Rows
from botsift.networks.esa_botrgcn import EsaBotRgcn, Fusion, GraphLayer
from botsift.networks.fusion import AttentionFusion
from botsift.text.sentiment import BASIC_SENTIMENT_COLUMNS, SENTIMENT_COLUMNS


class EsaSettings(NetworkSettings):
    sentiment: Literal["none", "basic", "full"] = "full"
    emoji_counts: bool = True
    fusion: Fusion = "attention"
    graph_layer: GraphLayer = "rgcn"
    layers: int = Field(2, ge=1, le=16)
    channels: int = Field(256, ge=6, le=4096)


class EsaDetector(NetworkDetector[EsaSettings]):
    block = "esa_botrgcn"
    settings_class = EsaSettings

    network: EsaBotRgcn

    @property
    @override
    def hops(self) -> int:
        return self.settings.layers + 1  # GCN also reads the degrees of the outermost nodes

    @override
    def get_input_groups(self) -> dict[str, InputGroup]:
        emoji_columns = EMOJI_COLUMNS if self.settings.emoji_counts else ()
        numeric_columns = (*emoji_columns, "url_share", *NUMERIC_COLUMNS)
        groups: dict[str, InputGroup] = {
            "bio": VectorGroup("bio_vector"),
            "posts": VectorGroup("post_vector"),
            "numeric": NumericGroup(numeric_columns, log_scale=self.settings.counts == "log"),
            "categorical": FlagGroup(FLAG_COLUMNS),
        }
        if self.settings.sentiment == "basic":
            groups["sentiment"] = NumericGroup(BASIC_SENTIMENT_COLUMNS)
        elif self.settings.sentiment == "full":
            groups["sentiment"] = NumericGroup(SENTIMENT_COLUMNS)
        return groups

    @override
    def build_network(self, widths: Mapping[str, int]) -> EsaBotRgcn:
        return EsaBotRgcn(
            widths,
            channels=self.settings.channels,
            fusion=self.settings.fusion,
            graph_layer=self.settings.graph_layer,
            layers=self.settings.layers,
            dropout=self.settings.dropout,
        )

    @override
    def compute_attention(self, features: Features, rows: Rows) -> dict[str, Floats]:
        if not isinstance(self.network.fusion, AttentionFusion):
            return {}
        graph = self.build_graph(features.take(rows))
        inputs = [values.to(graph.device, torch.float32) for values in graph.inputs.values()]
        with torch.no_grad():
            weights = self.network.fusion.compute_weights(self.network.project_groups(inputs))
        return dict(zip(graph.inputs, weights.cpu().double().numpy(), strict=True))
