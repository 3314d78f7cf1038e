"""ResGAT-FiLM (eq. 1-16)."""

from collections.abc import Mapping, Sequence
from typing import Literal, override

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from botsift.networks.alternatives import AlternativeConv, LayerType, create_layer_relation
from botsift.networks.base import Batch, GraphNetwork
from botsift.networks.film import FilmConv
from botsift.networks.inputs import encode_in_chunks, read_rows
from botsift.networks.neighbourhood import Hop, Relation, to_undirected
from botsift.networks.relational import RelationalConv

GraphLayer = Literal["resgat_film", "gcn", "gat", "han", "hgt", "none"]

BEHAVIOUR_GROUPS = ("text", "dna")
SINGLE_RELATION_LAYERS = ("resgat_film", "gcn", "gat")  # these take one branch per subgraph
SUBGRAPH_COUNT = 3
FILM_LAYER_COUNT = 2
ALTERNATIVE_LAYER_COUNT = 2


def split_subgraphs(follows: Tensor, node_count: int) -> list[Tensor]:
    """Return three disjoint edge indices of `follows`.

    They pass messages from the accounts that a node only follows, from those that only follow it,
    and from its mutual follows.
    """
    follower, followed = follows
    is_mutual = torch.isin(follower * node_count + followed, followed * node_count + follower)
    one_way = follows[:, ~is_mutual]
    return [one_way.flip(0), one_way, follows[:, is_mutual]]


class Residual(nn.Module):
    """The concatenation [W₁ input, W₂ output] of a layer, as wide as its input (eq. 10)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.before = nn.Linear(channels, channels // 2, bias=False)  # W₁
        self.after = nn.Linear(channels, channels - channels // 2, bias=False)  # W₂

    def forward(self, layer_input: Tensor, layer_output: Tensor) -> Tensor:
        target_input = layer_input[: len(layer_output)]
        return torch.cat([self.before(target_input), self.after(layer_output)], dim=1)


class ResGatBranch(nn.Module):
    """On one subgraph: GATv2, a residual, FiLM, a residual, FiLM (eq. 7-14)."""

    def __init__(self, channels: int, *, film: bool, residual: bool) -> None:
        from botsift.networks.pyg import GATv2Conv

        super().__init__()
        film_count = FILM_LAYER_COUNT if film else 0
        residual_count = max(1, film_count) if residual else 0
        self.attention = GATv2Conv(channels, channels, bias=False)
        self.films = nn.ModuleList(FilmConv(channels) for _ in range(film_count))
        self.residuals = nn.ModuleList(Residual(channels) for _ in range(residual_count))

    def forward(self, x: Tensor, hops: Sequence[Hop]) -> Tensor:
        for index, hop in enumerate(hops):
            if index == 0:
                output = self.attention((x, x[: hop.target_count]), hop.relations[0].edge_index)
            else:
                output = self.films[index - 1](x, hop)
            x = self.residuals[index](x, output) if index < len(self.residuals) else output
        return x


class AlternativeBranch(nn.Module):
    """Two layers of `layer_type` that replace a ResGatBranch in the architecture ablation."""

    def __init__(
        self, layer_type: LayerType | Literal["none"], channels: int, relation_count: int
    ) -> None:
        super().__init__()
        self.convs = nn.ModuleList()
        for _ in range(ALTERNATIVE_LAYER_COUNT):
            if layer_type == "none":
                self.convs.append(RelationalConv(channels, relation_count=0))
            else:
                self.convs.append(AlternativeConv(layer_type, channels, relation_count))

    def forward(self, x: Tensor, hops: Sequence[Hop]) -> Tensor:
        for conv, hop in zip(self.convs, hops, strict=True):
            x = leaky_relu(conv(x, hop))
        return x


class ResGatFilm(GraphNetwork):
    """One branch per subgraph on the profile features, late-fused with the account's behaviour."""

    target_only_groups = BEHAVIOUR_GROUPS

    def __init__(
        self,
        widths: Mapping[str, int],
        *,
        channels: int,
        graph_layer: GraphLayer,
        subgraphs: bool,
        film: bool,
        residual: bool,
        dropout: float,
    ) -> None:
        super().__init__()
        self.graph_layer = graph_layer
        self.uses_subgraphs = subgraphs
        if graph_layer == "resgat_film":
            self.depth = 1 + FILM_LAYER_COUNT if film else 1
        else:
            self.depth = ALTERNATIVE_LAYER_COUNT
        self.node_groups = [group for group in widths if group not in BEHAVIOUR_GROUPS]
        self.behaviour_groups = [group for group in widths if group in BEHAVIOUR_GROUPS]

        node_channels, behaviour_channels = channels // 3, channels // 2  # per feature group
        self.projections = nn.ModuleDict()
        for group, width in widths.items():
            group_channels = behaviour_channels if group in BEHAVIOUR_GROUPS else node_channels
            activation = nn.LeakyReLU() if group == "dna" else nn.PReLU()
            self.projections[group] = nn.Sequential(nn.Linear(width, group_channels), activation)

        self.graph_branches = nn.ModuleList()
        if self.node_groups:
            self.initial = nn.Linear(node_channels * len(self.node_groups), channels)
            relation_count = SUBGRAPH_COUNT if subgraphs else 1
            branch_count = relation_count if graph_layer in SINGLE_RELATION_LAYERS else 1
            for _ in range(branch_count):
                self.graph_branches.append(
                    ResGatBranch(channels, film=film, residual=residual)
                    if graph_layer == "resgat_film"
                    else AlternativeBranch(graph_layer, channels, relation_count)
                )
        fused_width = channels * len(self.graph_branches)

        if self.behaviour_groups:
            self.behaviour = nn.Sequential(
                nn.Linear(behaviour_channels * len(self.behaviour_groups), channels),
                nn.LeakyReLU(),
                nn.Linear(channels, channels),
                nn.LeakyReLU(),
            )
            fused_width += channels

        self.classifier = nn.Sequential(
            nn.Dropout(dropout),
            nn.Linear(fused_width, channels),
            nn.Linear(channels, channels),
            nn.LeakyReLU(),
            nn.Dropout(dropout),
            nn.Linear(channels, 2),
        )

    @override
    def build_relations(self, follows: Tensor, node_count: int) -> list[list[Relation]]:
        if not self.node_groups:
            return []
        if self.graph_layer == "none":
            return [[]]
        if self.uses_subgraphs:
            edge_indices = split_subgraphs(follows, node_count)
        else:
            edge_indices = [to_undirected(follows)]
        relations = [
            create_layer_relation(self.graph_layer, edge_index, node_count)
            for edge_index in edge_indices
        ]
        if self.graph_layer in SINGLE_RELATION_LAYERS:
            return [[relation] for relation in relations]
        return [relations]

    @override
    def forward(self, batch: Batch) -> Tensor:
        embeddings = []
        if self.node_groups:
            node_inputs = [batch.inputs[group] for group in self.node_groups]
            x = encode_in_chunks(self._encode_nodes, node_inputs)
            for branch, subgraph in zip(self.graph_branches, batch.neighbourhoods, strict=True):
                embeddings.append(branch(x.index_select(0, subgraph.nodes), subgraph.hops))
        if self.behaviour_groups:
            inputs = [read_rows(batch.inputs[group]) for group in self.behaviour_groups]
            embeddings.append(self.behaviour(self._project_groups(self.behaviour_groups, inputs)))
        logits: Tensor = self.classifier(torch.cat(embeddings, dim=1))
        return logits

    def _project_groups(self, groups: Sequence[str], inputs: Sequence[Tensor]) -> Tensor:
        projected = [self.projections[group](x) for group, x in zip(groups, inputs, strict=True)]
        return torch.cat(projected, dim=1)

    def _encode_nodes(self, inputs: Sequence[Tensor]) -> Tensor:
        return leaky_relu(self.initial(self._project_groups(self.node_groups, inputs)))
