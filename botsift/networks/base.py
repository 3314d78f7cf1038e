"""The interface between a network and the training loop."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from botsift.networks.inputs import LazyRows, read_rows
from botsift.networks.neighbourhood import Neighbourhood, Relation, extract_neighbourhood


@dataclass(frozen=True)
class Batch:
    """The input rows and edges that the outputs of some target nodes depend on."""

    row_count: int  # the targets, which come first, and their neighbours
    inputs: Mapping[str, Tensor | LazyRows]  # [rows, width] per feature group
    neighbourhoods: list[Neighbourhood]  # one per branch; their nodes index the rows of `inputs`
    device: torch.device
    dtype: torch.dtype

    def load_inputs(self) -> Batch:
        """Return this batch with all its inputs copied to `device`."""
        return replace(self, inputs={name: read_rows(rows) for name, rows in self.inputs.items()})


class GraphNetwork(nn.Module, ABC):
    """A node classifier with one or more branches, each on its own relations."""

    depth: int  # the number of hops that a node's output depends on
    target_only_groups: tuple[str, ...] = ()  # feature groups that are not read from neighbours

    @abstractmethod
    def build_relations(self, follows: Tensor, node_count: int) -> list[list[Relation]]:
        """Return the relations of each branch, for `follows`: [2, edges], follower first."""

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """Return the human and bot logits of the targets of `batch`, as [targets, 2]."""


class Graph:
    """A data set prepared for one network. Inputs stay on the host until a batch reads them."""

    def __init__(
        self, network: GraphNetwork, inputs: Mapping[str, Tensor], follows: Tensor, node_count: int
    ) -> None:
        self.network = network
        self.inputs = inputs
        self.node_count = node_count
        self.device = next(network.parameters()).device
        self.branch_relations = network.build_relations(follows.to(self.device), node_count)

    def create_batch(
        self, targets: Tensor, fanout: int | None = None, dtype: torch.dtype = torch.float32
    ) -> Batch:
        """Return the batch for `targets`, a CPU tensor of distinct node indices.

        Each node samples at most `fanout` neighbours per relation, or keeps all if it is None.
        """
        neighbourhoods = [
            extract_neighbourhood(
                relations, self.node_count, targets.to(self.device), self.network.depth, fanout
            )
            for relations in self.branch_relations
        ]
        rows = _merge_nodes(targets, neighbourhoods)
        batch_index = torch.empty(self.node_count, dtype=torch.long, device=self.device)
        batch_index[rows] = torch.arange(len(rows), device=self.device)
        inputs = {}
        for name, values in self.inputs.items():
            group_rows = targets if name in self.network.target_only_groups else rows
            inputs[name] = LazyRows(values, group_rows, self.device, dtype)
        reindexed = [replace(branch, nodes=batch_index[branch.nodes]) for branch in neighbourhoods]
        return Batch(len(rows), inputs, reindexed, self.device, dtype)


def _merge_nodes(targets: Tensor, neighbourhoods: list[Neighbourhood]) -> Tensor:
    """Return `targets`, followed by the other nodes of `neighbourhoods` without duplicates."""
    neighbours = [branch.nodes[len(targets) :].cpu() for branch in neighbourhoods]
    if len(neighbours) > 1:
        neighbours = [torch.cat(neighbours).unique()]
    return torch.cat([targets, *neighbours])
