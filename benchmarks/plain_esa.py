"""ESA-BotRGCN's equations, computed over every node: the reference for speed and for results."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import dropout, leaky_relu

from botsift.networks.esa_botrgcn import EsaBotRgcn
from botsift.networks.fusion import AttentionFusion
from botsift.networks.pyg import RGCNConv


class PlainEsa(nn.Module):
    """Uses the parameters of `network`, which must have attention fusion and RGCN layers."""

    def __init__(self, network: EsaBotRgcn) -> None:
        super().__init__()
        self.network = network
        channels = network.initial.out_features
        self.conv = RGCNConv(channels, channels, num_relations=2, bias=False)

    def forward(self, inputs: Mapping[str, Tensor], follows: Tensor) -> Tensor:
        """Return the [nodes, 2] logits of all nodes."""
        network = self.network
        assert isinstance(network.fusion, AttentionFusion)
        layers_and_inputs = zip(network.projections, inputs.values(), strict=True)
        groups = torch.stack([leaky_relu(layer(x)) for layer, x in layers_and_inputs], dim=1)
        attention = (network.fusion.key(groups) @ network.fusion.query).softmax(dim=1)
        x = leaky_relu(network.initial((attention.unsqueeze(-1) * groups).sum(dim=1)))
        edge_index = torch.cat([follows.flip(0), follows], dim=1)
        edge_type = torch.arange(2, device=x.device).repeat_interleave(follows.size(1))
        for conv, mlp in zip(network.convs, network.mlps, strict=True):
            theta = conv.get_parameter("weight").mT
            parameters = {"root": theta[0], "weight": theta[1:]}
            x = functional_call(self.conv, parameters, (x, edge_index, edge_type))
            x = dropout(leaky_relu(mlp(x)), network.dropout.p, network.training)
        logits: Tensor = network.classifier(x)
        return logits
