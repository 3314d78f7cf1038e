"""The PyG graph layers that the papers' ablations substitute, adapted to run on one hop."""

from typing import Literal

import torch
from torch import Tensor, nn

from botsift.networks.neighbourhood import Hop, Relation, create_sum_relation

type LayerType = Literal["gcn", "gat", "han", "hgt"]

NODE_TYPE = "account"
MAX_TANH = 1 - 1e-6  # keeps atanh finite


def create_layer_relation(layer_type: str, edge_index: Tensor, node_count: int) -> Relation:
    """Return `edge_index` with the edge weights that a layer of `layer_type` expects."""
    if layer_type != "gcn":
        return create_sum_relation(edge_index)
    from botsift.networks.pyg import gcn_norm

    # GCN normalizes by the degrees in the full graph, which a single hop does not contain.
    return Relation(*gcn_norm(edge_index, num_nodes=node_count))


class AlternativeConv(nn.Module):
    """A GCN or GAT layer on one relation, or a HAN or HGT layer on `relation_count` relations."""

    def __init__(self, layer_type: LayerType, channels: int, relation_count: int = 1) -> None:
        from botsift.networks.pyg import GATConv, GCNConv, HANConv, HGTConv

        super().__init__()
        self.layer_type = layer_type
        if layer_type == "han":
            relation_count += 1  # HAN has no root term, so self-loops are an extra relation
        self.edge_types = [(NODE_TYPE, f"r{index}", NODE_TYPE) for index in range(relation_count)]
        metadata = ([NODE_TYPE], self.edge_types)
        match layer_type:
            case "gcn":
                self.conv = GCNConv(channels, channels, normalize=False)
            case "gat":
                self.conv = GATConv(channels, channels)
            case "hgt":
                self.conv = HGTConv(channels, channels, metadata)
            case "han":
                self.conv = HANConv(channels, channels, metadata)
                self.conv.k_lin = _CachedMeanKeys(self.conv.k_lin, relation_count)

    def forward(self, x: Tensor, hop: Hop) -> Tensor:
        """Map `x` from [hop.source_count, channels] to [hop.target_count, channels]."""
        edge_indices = [relation.edge_index for relation in hop.relations]
        output: Tensor
        if self.layer_type == "gcn":
            output = self.conv(x, edge_indices[0], hop.relations[0].weight)
        elif self.layer_type == "gat":
            output = self.conv((x, x[: hop.target_count]), edge_indices[0])
        else:
            if self.layer_type == "han":
                self_loops = torch.arange(hop.target_count, device=x.device).expand(2, -1)
                edge_indices.append(self_loops)
                self.conv.k_lin.target_count = hop.target_count
            edges_by_type = dict(zip(self.edge_types, edge_indices, strict=True))
            output = self.conv({NODE_TYPE: x}, edges_by_type)[NODE_TYPE]
        return output[: hop.target_count]


class _CachedMeanKeys(nn.Module):
    """The key projection of HAN's semantic attention, made independent of the batch.

    HAN weights relations by the mean of tanh(keys) over the nodes of the batch. Like batch
    normalization, this module stores that mean in training and reuses it in evaluation.
    """

    mean: Tensor

    def __init__(self, keys: nn.Linear, relation_count: int) -> None:
        super().__init__()
        self.keys = keys
        self.target_count = 0
        self.register_buffer("mean", torch.zeros(relation_count, 1, keys.out_features))

    def forward(self, relation_outputs: Tensor) -> Tensor:
        """Return the keys, before tanh, of `relation_outputs`: [relations, nodes, channels]."""
        if not self.training:
            return self.mean.clamp(-MAX_TANH, MAX_TANH).atanh()
        keys: Tensor = self.keys(relation_outputs[:, : self.target_count])
        self.mean.copy_(keys.detach().tanh().mean(dim=1, keepdim=True))
        return keys
