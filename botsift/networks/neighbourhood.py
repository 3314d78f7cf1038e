"""The subgraph that the outputs of some target nodes depend on, layer by layer.

Nodes are renumbered so that the rows which a layer must output come first in its input.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import torch
from torch import Tensor


@dataclass(frozen=True)
class Relation:
    """Weighted, directed edges of one type."""

    edge_index: Tensor  # [2, edges]: the source nodes, then the target nodes
    weight: Tensor  # [edges], computed on the full graph


@dataclass(frozen=True)
class Hop:
    """The edges of one layer, which reads `source_count` rows and outputs the first ones."""

    relations: list[Relation]
    source_count: int
    target_count: int
    _cache: dict[object, Any] = field(default_factory=dict, init=False, repr=False)

    def compute_once[T](self, compute: Callable[[Hop], T]) -> T:
        """Return `compute(self)`, cached because full-batch training reuses a hop every epoch."""
        if compute not in self._cache:
            self._cache[compute] = compute(self)
        return cast(T, self._cache[compute])


@dataclass(frozen=True)
class Neighbourhood:
    """The nodes and edges of all layers of one branch."""

    nodes: Tensor  # the input rows of the first layer, targets first
    hops: list[Hop]  # in layer order


def create_sum_relation(edge_index: Tensor) -> Relation:
    """Return `edge_index` with unit weights, so that each node sums its messages."""
    return Relation(edge_index, torch.ones(edge_index.size(1), device=edge_index.device))


def create_mean_relation(edge_index: Tensor) -> Relation:
    """Return `edge_index` weighted by 1 / in-degree, so that each node averages its messages."""
    target = edge_index[1]
    return Relation(edge_index, 1 / target.bincount()[target])


def to_undirected(edge_index: Tensor) -> Tensor:
    """Return the edges of `edge_index` in both directions, without duplicates."""
    if not edge_index.numel():
        return edge_index
    undirected: Tensor = torch.cat([edge_index, edge_index.flip(0)], dim=1).unique(dim=1)
    return undirected


def extract_neighbourhood(
    relations: Sequence[Relation],
    node_count: int,
    targets: Tensor,
    depth: int,
    fanout: int | None = None,
) -> Neighbourhood:
    """Return the subgraph within `depth` hops of `targets`, which must be distinct.

    Each node samples at most `fanout` neighbours per relation, or keeps all if it is None.
    """
    device = targets.device
    local_index = targets.new_full((node_count,), -1)  # -1 until a node is reached
    local_index[targets] = torch.arange(len(targets), device=device)
    nodes, hops = targets, []
    for _ in range(depth):
        incoming = [_select_incoming(relation, local_index >= 0, fanout) for relation in relations]
        senders = torch.cat([nodes[:0], *(relation.edge_index[0] for relation in incoming)])
        new_nodes = senders[local_index[senders] < 0].unique()
        source_count = len(nodes) + len(new_nodes)
        local_index[new_nodes] = torch.arange(len(nodes), source_count, device=device)
        local_relations = [
            Relation(local_index[relation.edge_index], relation.weight) for relation in incoming
        ]
        hops.append(Hop(local_relations, source_count, target_count=len(nodes)))
        nodes = torch.cat([nodes, new_nodes])
    return Neighbourhood(nodes, hops[::-1])


def _select_incoming(relation: Relation, is_receiver: Tensor, fanout: int | None) -> Relation:
    """Return the edges into the nodes of the mask `is_receiver`, at most `fanout` per node."""
    edges = is_receiver[relation.edge_index[1]].nonzero().squeeze(1)
    if fanout is None:
        return Relation(relation.edge_index[:, edges], relation.weight[edges])
    edges = edges[torch.randperm(len(edges), device=edges.device)]
    receivers, order = relation.edge_index[1, edges].sort(stable=True)
    rank = torch.arange(len(edges), device=edges.device) - torch.searchsorted(receivers, receivers)
    is_sampled = rank < fanout
    sampled_edges = edges[order][is_sampled]
    # Dividing by the inclusion probability keeps sums and means unbiased.
    in_degrees = receivers.bincount()[receivers[is_sampled]]
    weight = relation.weight[sampled_edges] * (in_degrees / fanout).clamp(min=1)
    return Relation(relation.edge_index[:, sampled_edges], weight)
