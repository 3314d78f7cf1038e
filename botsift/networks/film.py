"""Feature-wise linear modulation on a graph."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from botsift.networks.neighbourhood import Hop
from botsift.networks.sparse import SparseMatrix


class FilmConv(nn.Module):
    """hᵢ = (1 + γg) xᵢ + βg + Σⱼ γ (W xⱼ + β) (ResGAT-FiLM, eq. 11-14).

    γg = σ(linear(xᵢ)); βg, γ and β are linear in xᵢ too.
    """

    def __init__(self, channels: int) -> None:
        super().__init__()
        # Stored bundles use these attribute names as state_dict keys.
        self.own = nn.Linear(channels, 2 * channels)  # γg before the sigmoid, and βg
        self.local = nn.Linear(channels, 2 * channels)  # γ and β
        self.message = nn.Linear(channels, channels, bias=False)  # W

    def forward(self, x: Tensor, hop: Hop) -> Tensor:
        """Map `x` from [hop.source_count, channels] to [hop.target_count, channels]."""
        receivers, degrees, adjacency = hop.compute_once(_build_aggregation)
        x_target = x[: hop.target_count]
        gate, shift = self.own(x_target).chunk(2, dim=1)
        output = torch.addcmul(x_target + shift, gate.sigmoid(), x_target)
        # γ and β do not depend on j, so Σⱼ γ (W xⱼ + β) = γ (W Σⱼ xⱼ + degree β).
        gamma, beta = self.local(x_target.index_select(0, receivers)).chunk(2, dim=1)
        messages = gamma * (self.message(adjacency @ x) + degrees * beta)
        return output.index_add_(0, receivers, messages.to(output.dtype))


class _Aggregation(NamedTuple):
    receivers: Tensor  # the targets with at least one incoming edge
    degrees: Tensor  # [receivers, 1]: the sum of each one's edge weights
    adjacency: SparseMatrix  # [receivers, sources]


def _build_aggregation(hop: Hop) -> _Aggregation:
    (relation,) = hop.relations
    source, target = relation.edge_index
    receivers, rows = target.unique(return_inverse=True)
    degrees = relation.weight.new_zeros(len(receivers)).index_add_(0, rows, relation.weight)
    adjacency = SparseMatrix(rows, source, relation.weight, (len(receivers), hop.source_count))
    return _Aggregation(receivers, degrees.unsqueeze(1), adjacency)
