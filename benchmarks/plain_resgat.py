"""ResGAT-FiLM's equations, computed over every edge: the reference for speed and for results."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import leaky_relu

from botsift.networks.film import FilmConv
from botsift.networks.resgat_film import ResGatFilm, split_subgraphs


class PlainResGat(nn.Module):
    """Uses the parameters of `network`, which must have every ablation switch on."""

    def __init__(self, network: ResGatFilm) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Mapping[str, Tensor], follows: Tensor) -> Tensor:
        """Return the [nodes, 2] logits of all nodes."""
        network = self.network

        def project_groups(groups: list[str]) -> Tensor:
            return torch.cat([network.projections[name](inputs[name]) for name in groups], dim=1)

        x = leaky_relu(network.initial(project_groups(network.node_groups)))
        subgraphs = split_subgraphs(follows, len(x))
        embeddings = [
            _apply_branch(branch, x, edge_index)
            for branch, edge_index in zip(network.graph_branches, subgraphs, strict=True)
        ]
        embeddings.append(network.behaviour(project_groups(network.behaviour_groups)))
        logits: Tensor = network.classifier(torch.cat(embeddings, dim=1))
        return logits


def _apply_branch(branch: Any, x: Tensor, edge_index: Tensor) -> Tensor:
    x = branch.residuals[0](x, branch.attention(x, edge_index))
    x = branch.residuals[1](x, _apply_film(branch.films[0], x, edge_index))
    return _apply_film(branch.films[1], x, edge_index)


def _apply_film(film: FilmConv, x: Tensor, edge_index: Tensor) -> Tensor:
    source, target = edge_index
    gate, shift = film.own(x).chunk(2, dim=1)
    gamma, beta = film.local(x).index_select(0, target).chunk(2, dim=1)
    messages = gamma * (film.message(x).index_select(0, source) + beta)
    output: Tensor = ((1 + gate.sigmoid()) * x + shift).index_add(0, target, messages)
    return output
