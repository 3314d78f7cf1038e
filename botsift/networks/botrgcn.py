"""BotRGCN (Feng et al., 2021), the model that both papers build on."""

from collections.abc import Mapping, Sequence
from typing import override

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu_

from botsift.networks.base import Batch, GraphNetwork
from botsift.networks.dropout import Dropout
from botsift.networks.inputs import encode_in_chunks
from botsift.networks.neighbourhood import Relation
from botsift.networks.relational import RelationalConv, create_follow_relations


class BotRgcn(GraphNetwork):
    """Concatenated feature groups, one relational layer applied twice, and an MLP."""

    depth = 2

    def __init__(self, widths: Mapping[str, int], *, channels: int, dropout: float) -> None:
        super().__init__()
        self.groups = list(widths)
        group_channels = channels // len(widths)
        self.projections = nn.ModuleList(
            nn.Linear(width, group_channels) for width in widths.values()
        )
        self.initial = nn.Linear(group_channels * len(widths), channels)
        self.conv = RelationalConv(channels, relation_count=2)
        self.dropout = Dropout(dropout)
        self.mlp = nn.Linear(channels, channels)
        self.classifier = nn.Linear(channels, 2)

    @override
    def build_relations(self, follows: Tensor, node_count: int) -> list[list[Relation]]:
        return [create_follow_relations(follows)]

    @override
    def forward(self, batch: Batch) -> Tensor:
        outer_hop, inner_hop = batch.neighbourhoods[0].hops
        x = encode_in_chunks(self._encode, [batch.inputs[group] for group in self.groups])
        x = self.dropout(self.conv(x, outer_hop))
        x = self.conv(x, inner_hop, output_layer=self.mlp)
        logits: Tensor = self.classifier(leaky_relu_(x))
        return logits

    def _encode(self, inputs: Sequence[Tensor]) -> Tensor:
        projected = [layer(x) for layer, x in zip(self.projections, inputs, strict=True)]
        return leaky_relu_(self.initial(leaky_relu_(torch.cat(projected, dim=1))))
