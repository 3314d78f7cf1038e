"""The forward pass of BERT and RoBERTa on concatenated sequences, without padding.

Only attention needs the sequence boundaries. The rest is per token, and in place where possible.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, scaled_dot_product_attention

PACKABLE_MODEL_TYPES = ("bert", "roberta", "xlm-roberta", "camembert")

type Projection = Callable[[Tensor], Tensor]  # [tokens, inputs] -> [tokens, outputs]
type Replacements = Mapping[tuple[nn.Linear, ...], Projection]


def can_pack(config: Any) -> bool:
    """Return whether PackedEncoder implements the architecture in the transformers `config`."""
    return (
        config.model_type in PACKABLE_MODEL_TYPES
        and config.hidden_act == "gelu"
        and not config.is_decoder
    )


class PackedEncoder:
    """Runs the weights of `model`, using `replacements` for the linear layers that have one."""

    def __init__(self, model: Any, replacements: Replacements) -> None:
        self._embeddings = model.embeddings
        self._layers = [_PackedLayer(layer, replacements) for layer in model.encoder.layer]

    def __call__(self, buckets: Sequence[Tensor]) -> list[Tensor]:
        """Return each bucket's last hidden states: [texts, length] -> [texts, length, width]."""
        x = torch.cat([self._embeddings(input_ids=ids).flatten(end_dim=1) for ids in buckets])
        for layer in self._layers:
            x = layer(x, buckets)
        return _split_into_buckets(x, buckets)


class _PackedLayer:
    def __init__(self, layer: Any, replacements: Replacements) -> None:
        def get_projection(*layers: nn.Linear) -> Projection:
            return replacements.get(layers) or _fuse_layers(layers)

        attention = layer.attention.self
        self._head_count = attention.num_attention_heads
        self._qkv = get_projection(attention.query, attention.key, attention.value)
        self._attention_output = get_projection(layer.attention.output.dense)
        self._attention_norm = layer.attention.output.LayerNorm
        self._intermediate = get_projection(layer.intermediate.dense)
        self._output = get_projection(layer.output.dense)
        self._output_norm = layer.output.LayerNorm

    def __call__(self, x: Tensor, buckets: Sequence[Tensor]) -> Tensor:
        context = torch.cat(
            [self._attend(qkv) for qkv in _split_into_buckets(self._qkv(x), buckets)]
        )
        x = self._attention_norm(self._attention_output(context).add_(x))
        intermediate = torch.ops.aten.gelu_(self._intermediate(x))
        output: Tensor = self._output_norm(self._output(intermediate).add_(x))
        return output

    def _attend(self, qkv: Tensor) -> Tensor:
        """[texts, length, 3 * width] -> [tokens, width]"""
        query, key, value = qkv.unflatten(2, (3, self._head_count, -1)).permute(2, 0, 3, 1, 4)
        context = scaled_dot_product_attention(query, key, value)
        return context.transpose(1, 2).flatten(2).flatten(end_dim=1)


def _split_into_buckets(x: Tensor, buckets: Sequence[Tensor]) -> list[Tensor]:
    chunks = x.split([ids.numel() for ids in buckets])
    return [chunk.unflatten(0, ids.shape) for chunk, ids in zip(chunks, buckets, strict=True)]


def _fuse_layers(layers: Sequence[nn.Linear]) -> Projection:
    if len(layers) == 1:
        return layers[0]
    weight = torch.cat([layer.weight for layer in layers])
    bias = torch.cat([layer.bias for layer in layers])
    return lambda x: linear(x, weight, bias)
