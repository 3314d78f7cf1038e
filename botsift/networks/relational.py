"""The relational graph convolution."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import linear

from botsift.networks.neighbourhood import Hop, Relation, create_mean_relation
from botsift.networks.sparse import Entries, SparseMatrix


def create_follow_relations(follows: Tensor) -> list[Relation]:
    """Return two relations on `follows`: the mean over followed accounts, and over followers."""
    return [create_mean_relation(follows.flip(0)), create_mean_relation(follows)]


class RelationalConv(nn.Module):
    """xᵢ' = Θ_root xᵢ + Σᵣ Σⱼ wᵢⱼ Θᵣ xⱼ (ESA-BotRGCN, eq. 23).

    With `relation_count` 0, it is a linear layer.
    """

    def __init__(self, channels: int, relation_count: int) -> None:
        super().__init__()
        # Θ_root, then each Θᵣ.
        self.weight = nn.Parameter(torch.empty(1 + relation_count, channels, channels))
        for weight in self.weight.data:
            nn.init.xavier_uniform_(weight)

    def forward(self, x: Tensor, hop: Hop, output_layer: nn.Linear | None = None) -> Tensor:
        """Map `x` from [hop.source_count, channels] to [hop.target_count, channels].

        `output_layer` is applied to the result. It is folded into Θ, which saves one matrix
        product over the nodes.
        """
        weights: Tensor = self.weight
        bias = None
        if output_layer is not None:
            weights, bias = output_layer.weight @ weights, output_layer.bias
        root_weight, *relation_weights = weights
        if not relation_weights:
            return linear(x[: hop.target_count], root_weight, bias)
        gather, hub_counts, scatter = hop.compute_once(_factorize_adjacency)
        x_hub, x_target = gather.multiply_and_slice(x, hop.target_count)
        messages = list(map(linear, x_hub.split(hub_counts), relation_weights, strict=True))
        return linear(x_target, root_weight, bias).add_(scatter @ torch.cat(messages))


class _Factorization(NamedTuple):
    gather: SparseMatrix  # [hubs, sources]
    hub_counts: list[int]  # per relation
    scatter: SparseMatrix  # [targets, hubs]


def _factorize_adjacency(hop: Hop) -> _Factorization:
    """Factorize each relation's adjacency matrix as scatter @ gather, with few rows in between.

    Θᵣ is applied only to those rows, the hubs. An edge's hub is its endpoint of higher degree: a
    sender is transformed once for all its receivers, and a receiver transforms the sum once.
    """
    gather: list[Entries] = []
    scatter: list[Entries] = []
    hub_counts: list[int] = []
    for relation in hop.relations:
        (source, target), weight = relation.edge_index, relation.weight
        via_source = source.bincount()[source] > target.bincount()[target]
        via_target = ~via_source
        senders, sender_index = source[via_source].unique(return_inverse=True)
        receivers, receiver_index = target[via_target].unique(return_inverse=True)
        hubs = sum(hub_counts) + torch.arange(len(senders) + len(receivers), device=source.device)
        sender_hubs, receiver_hubs = hubs.split([len(senders), len(receivers)])
        gather.append((sender_hubs, senders, weight.new_ones(len(senders))))
        gather.append((receiver_hubs[receiver_index], source[via_target], weight[via_target]))
        scatter.append((target[via_source], sender_hubs[sender_index], weight[via_source]))
        scatter.append((receivers, receiver_hubs, weight.new_ones(len(receivers))))
        hub_counts.append(len(hubs))
    return _Factorization(
        SparseMatrix.from_entries(gather, (sum(hub_counts), hop.source_count)),
        hub_counts,
        SparseMatrix.from_entries(scatter, (hop.target_count, sum(hub_counts))),
    )
