"""ESA-BotRGCN (eq. 19-26)."""

from collections.abc import Mapping, Sequence
from typing import Literal, override

from torch import Tensor, nn
from torch.nn.functional import leaky_relu_

from botsift.networks.alternatives import AlternativeConv, create_layer_relation
from botsift.networks.base import Batch, GraphNetwork
from botsift.networks.dropout import Dropout
from botsift.networks.fusion import AttentionFusion, ConcatFusion
from botsift.networks.inputs import encode_in_chunks
from botsift.networks.neighbourhood import Relation, to_undirected
from botsift.networks.relational import RelationalConv, create_follow_relations

Fusion = Literal["attention", "concat"]
GraphLayer = Literal["rgcn", "gcn", "gat", "none"]


class EsaBotRgcn(GraphNetwork):
    """Project each feature group, fuse them, then alternate graph layers with their MLPs."""

    def __init__(
        self,
        widths: Mapping[str, int],
        *,
        channels: int,
        fusion: Fusion,
        graph_layer: GraphLayer,
        layers: int,
        dropout: float,
    ) -> None:
        super().__init__()
        self.groups = list(widths)
        self.graph_layer = graph_layer
        self.depth = layers
        self.projections = nn.ModuleList(nn.Linear(width, channels) for width in widths.values())
        self.fusion = AttentionFusion(channels) if fusion == "attention" else ConcatFusion()
        fused_width = channels if fusion == "attention" else channels * len(widths)
        self.initial = nn.Linear(fused_width, channels)
        self.convs = nn.ModuleList(_create_conv(graph_layer, channels) for _ in range(layers))
        mlp_widths = [channels] * (layers - 1) + [channels // 2]
        self.mlps = nn.ModuleList(nn.Linear(channels, width) for width in mlp_widths)
        self.dropout = Dropout(dropout)
        self.classifier = nn.Linear(mlp_widths[-1], 2)

    @override
    def build_relations(self, follows: Tensor, node_count: int) -> list[list[Relation]]:
        if self.graph_layer == "none":
            return [[]]
        if self.graph_layer == "rgcn":
            return [create_follow_relations(follows)]
        return [[create_layer_relation(self.graph_layer, to_undirected(follows), node_count)]]

    @override
    def forward(self, batch: Batch) -> Tensor:
        inputs = [batch.inputs[group] for group in self.groups]
        x = leaky_relu_(encode_in_chunks(self._encode, inputs))
        for conv, mlp, hop in zip(self.convs, self.mlps, batch.neighbourhoods[0].hops, strict=True):
            if isinstance(conv, RelationalConv):
                x = conv(x, hop, output_layer=mlp)
            else:
                x = mlp(conv(x, hop))
            # The two commute, and in this order both can run in place.
            x = leaky_relu_(self.dropout(x))
        logits: Tensor = self.classifier(x)
        return logits

    def project_groups(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Return each feature group of `inputs` as [accounts, channels], before fusion."""
        return [leaky_relu_(layer(x)) for layer, x in zip(self.projections, inputs, strict=True)]

    def _encode(self, inputs: Sequence[Tensor]) -> Tensor:
        x: Tensor = self.initial(self.fusion(self.project_groups(inputs)))
        return x


def _create_conv(graph_layer: GraphLayer, channels: int) -> nn.Module:
    if graph_layer == "none":
        return RelationalConv(channels, relation_count=0)
    if graph_layer == "rgcn":
        return RelationalConv(channels, relation_count=2)
    return AlternativeConv(graph_layer, channels)
