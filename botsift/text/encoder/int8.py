"""Run a model's linear layers in 8-bit integers on an x86 CPU.

A few channels of a transformer's activations are outliers that would exhaust the integer range.
Each channel is therefore centred and scaled, with the inverse folded into the weights (Xiao et
al., SmoothQuant, 2023), and each token is then quantised with its own range.

Stored bundles require bit-identical vectors, so keep the order of the floating-point operations.
"""

import threading
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from botsift.runtime.devices import use_single_thread

# Without VNNI, a CPU adds pairs of products in 16 bits, which 8-bit weights could overflow.
MAX_QUANTIZED_WEIGHT = 63
ROW_TRAILER_BYTES = 8  # torch appends a float32 scale and minimum to each quantised row

# Linear layers that read the same tensor, such as the query, key and value projections.
type LayerGroup = tuple[nn.Linear, ...]


def quantize_model(
    model: nn.Module, calibrate: Callable[[], object]
) -> dict[LayerGroup, QuantizedLinear]:
    """Quantise the linear layers of `model` in place, and return each group's replacement.

    `calibrate` must run `model` on representative inputs.
    """
    replacements = {}
    for layers, inputs in _record_layer_inputs(model, calibrate).items():
        replacements[layers] = quantized = QuantizedLinear(layers, torch.cat(inputs))
        for index, layer in enumerate(layers):
            layer.forward = partial(quantized.run_layer, index)  # type: ignore[method-assign]
    return replacements


def quantize_rows(x: Tensor) -> Tensor:
    """Return `x` as uint8, [rows, columns + ROW_TRAILER_BYTES], with one range per row."""
    # This operator is meant for embedding tables, but is torch's only one-pass per-row quantiser.
    rows: Tensor = torch.ops.quantized.embedding_bag_byte_prepack(x)
    return rows


class QuantizedLinear:
    """A group of `layers` as one integer matrix product, calibrated on `samples` of its input."""

    @torch.no_grad()
    def __init__(self, layers: Sequence[nn.Linear], samples: Tensor) -> None:
        self._output_widths = [layer.out_features for layer in layers]
        weight = torch.cat([layer.weight for layer in layers])
        bias = torch.cat([_get_bias(layer) for layer in layers])

        input_mean = samples.mean(dim=0, dtype=torch.float64).float()
        input_range = (samples - input_mean).abs().amax(dim=0)
        input_range = input_range.clamp(min=input_range.median().item() + 1e-6)
        weight_rms = weight.square().mean(dim=0, dtype=torch.float64).sqrt().float() + 1e-9
        # The square root splits an outlier channel's magnitude evenly between inputs and weights.
        self._input_scale = (weight_rms / input_range).sqrt()
        self._input_shift = -input_mean * self._input_scale
        self._bias = bias + (weight * input_mean).sum(dim=1)

        weight /= self._input_scale
        self._weight_scales = weight.abs().amax(dim=1).clamp(min=1e-12) / MAX_QUANTIZED_WEIGHT
        weight.div_(self._weight_scales[:, None]).round_()
        self._weight_sums = weight.sum(dim=1) * self._weight_scales
        self._zero_points = torch.zeros(len(weight), dtype=torch.long)
        # Zero weights cancel the row trailer, so the input needs no copy without it.
        padded_weight = nn.functional.pad(weight.to(torch.int8), (0, ROW_TRAILER_BYTES))
        self._packed_weight = torch.ops.onednn.qlinear_prepack(padded_weight, None)
        self._thread_state = threading.local()

    def __call__(self, x: Tensor) -> Tensor:
        """Return the layers' concatenated outputs: [..., inputs] -> [..., outputs]."""
        smoothed = torch.addcmul(self._input_shift, x.flatten(end_dim=-2), self._input_scale)
        rows = quantize_rows(smoothed)
        del smoothed  # frees its memory for the output while that is still in the CPU cache
        trailers = rows[:, -ROW_TRAILER_BYTES:].clone(memory_format=torch.contiguous_format)
        row_scale, row_minimum = trailers.view(torch.float32).split(1, dim=1)
        output = self.multiply(rows)
        torch.addcmul(self._bias, output, row_scale, out=output)
        output.addcmul_(row_minimum, self._weight_sums)
        return output.view(*x.shape[:-1], -1)

    def run_layer(self, index: int, x: Tensor) -> Tensor:
        """Return the output of layer `index` for `x`. The group's layers share one product."""
        cached_input, outputs = getattr(self._thread_state, "cached", (None, ()))
        if cached_input is not x:
            outputs = self(x).split(self._output_widths, dim=-1)
        is_last_layer = index == len(outputs) - 1
        self._thread_state.cached = (None, ()) if is_last_layer else (x, outputs)
        output: Tensor = outputs[index].contiguous()
        return output

    def multiply(self, rows: Tensor) -> Tensor:
        """Return the float32 product of quantised `rows` and the weights, before row scaling."""
        weight_arguments = self._packed_weight, self._weight_scales, self._zero_points
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            rows, 1.0, 0, *weight_arguments, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return product


def _get_bias(layer: nn.Linear) -> Tensor:
    return torch.zeros(layer.out_features) if layer.bias is None else layer.bias


def _record_layer_inputs(
    model: nn.Module, calibrate: Callable[[], object]
) -> dict[LayerGroup, list[Tensor]]:
    """Return the inputs, [tokens, channels], that each layer group receives in `calibrate`."""
    calls: list[tuple[Tensor, list[nn.Linear]]] = []

    def record_call(layer: nn.Linear, inputs: tuple[Tensor, ...]) -> None:
        if not calls or calls[-1][0] is not inputs[0]:
            calls.append((inputs[0], []))
        calls[-1][1].append(layer)

    linear_layers = [module for module in model.modules() if type(module) is nn.Linear]
    hooks = [layer.register_forward_pre_hook(record_call) for layer in linear_layers]
    with use_single_thread():  # so that rounding does not depend on the thread count
        calibrate()
    for hook in hooks:
        hook.remove()
    inputs_by_group = defaultdict(list)
    for x, layers in calls:
        inputs_by_group[tuple(layers)].append(x.flatten(end_dim=-2))
    return inputs_by_group
