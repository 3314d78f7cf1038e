"""Two ways to fuse an account's feature groups into one vector."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class AttentionFusion(nn.Module):
    """The sum of the groups r, weighted per account by softmax(qᵀ W r) (ESA-BotRGCN, eq. 20-21)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.key = nn.Linear(channels, channels, bias=False)
        self.query = nn.Parameter(torch.randn(channels) / channels**0.5)

    def compute_weights(self, groups: Sequence[Tensor]) -> Tensor:
        """Return the [groups, accounts] attention weights of `groups`."""
        projected_query = self.query @ self.key.weight  # qᵀW is the same for every account
        scores = torch.stack([group @ projected_query for group in groups])
        return scores.softmax(dim=0).to(groups[0].dtype)

    def forward(self, groups: Sequence[Tensor]) -> Tensor:
        """Fuse `groups`, each [accounts, channels], into [accounts, channels]."""
        weights = self.compute_weights(groups).unsqueeze(-1).unbind()
        # Stacking the groups would keep a second copy of them for the backward pass.
        fused = groups[0] * weights[0]
        for group, weight in zip(groups[1:], weights[1:], strict=True):
            fused.addcmul_(group, weight)
        return fused


class ConcatFusion(nn.Module):
    """The concatenation of the groups: the paper's ablation of attention."""

    def forward(self, groups: Sequence[Tensor]) -> Tensor:
        return torch.cat(list(groups), dim=1)
