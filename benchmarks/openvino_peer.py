"""The fastest peer of the encoder on a CPU: OpenVINO, with batches by token count."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import redirect_stdout
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModel

from benchmarks.measure import measure_seconds
from botsift.runtime.devices import get_fast_precisions
from botsift.text.encoder.model import RESERVED_POSITIONS, batch_by_length
from botsift.text.hugging_face import load_pretrained, suppress_transformers_output

# OpenVINO and NNCF send telemetry to Intel unless this module cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

TOKEN_BATCH_SIZE = 512
WARM_UP_TEXT_COUNT = 32
# The precision, and the activation group size for 8-bit weights (0 for uncompressed weights).
# Larger groups exceed the precision tolerance, as does ONNX Runtime's int8.
CONFIGURATIONS = (("bf16", 0), ("f32", 32), ("f32", 64), ("bf16", 64))

# The model's inputs, and the indices of their texts.
type Batch = tuple[list[NDArray[Any]], list[int]]


class PeerRun(NamedTuple):
    """The speed and the output of another implementation."""

    seconds_per_post: float
    vectors: NDArray[Any]


class _MeanPooledModel(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, input_ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        additive_mask = (mask[:, None, None] - 1) * 1e4
        hidden_states = self.model(input_ids=input_ids, attention_mask=additive_mask)[0]
        sums: torch.Tensor = (hidden_states * mask[..., None]).sum(dim=1)
        return sums / mask.sum(dim=1, keepdim=True)


def run_openvino(model_name: str, texts: Sequence[str]) -> dict[str, PeerRun]:
    """Return a run of `model_name` on `texts` for each configuration that this CPU supports."""
    import openvino

    cpu = torch.device("cpu")
    tokenizer, model = load_pretrained(AutoModel, model_name, None, "fp32", cpu)
    max_length = model.config.max_position_embeddings - RESERVED_POSITIONS
    iter_batches = partial(_iter_padded_batches, tokenizer, max_length)

    with redirect_stdout(io.StringIO()), suppress_transformers_output():
        import nncf  # it logs to whatever sys.stdout is at import

        example_inputs, _ = next(iter_batches(["one", "two and three"]))
        example_tensors = [torch.tensor(array) for array in example_inputs]
        converted = openvino.convert_model(_MeanPooledModel(model), example_input=example_tensors)
        compressed = nncf.compress_weights(converted.clone())
    runs = {}
    for precision, group_size in CONFIGURATIONS:
        if precision == "bf16" and "bf16" not in get_fast_precisions(cpu):
            continue
        properties = {
            "PERFORMANCE_HINT": "THROUGHPUT",
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
            "INFERENCE_PRECISION_HINT": precision,
            "DYNAMIC_QUANTIZATION_GROUP_SIZE": group_size,
        }
        variant = compressed if group_size else converted
        queue = openvino.AsyncInferQueue(openvino.compile_model(variant, "CPU", properties))
        _embed_batches(queue, iter_batches(texts[:WARM_UP_TEXT_COUNT]))
        seconds, vectors = measure_seconds(partial(_embed_batches, queue, iter_batches(texts)))
        name = f"OpenVINO, {precision}"
        if group_size:
            name += f", 8-bit weights and activations in groups of {group_size}"
        runs[name] = PeerRun(seconds / len(texts), vectors)
    return runs


def _iter_padded_batches(tokenizer: Any, max_length: int, texts: Sequence[str]) -> Iterator[Batch]:
    sequences = tokenizer(list(texts), truncation=True, max_length=max_length).input_ids
    lengths = np.fromiter(map(len, sequences), np.int64)
    for indices in batch_by_length(lengths, TOKEN_BATCH_SIZE):
        input_ids = [sequences[index] for index in indices]
        padded = tokenizer.pad({"input_ids": input_ids}, return_tensors="np")
        yield [padded.input_ids, padded.attention_mask.astype(np.float32)], indices


def _embed_batches(queue: Any, batches: Iterable[Batch]) -> NDArray[Any]:
    vector_by_index: dict[int, NDArray[Any]] = {}

    def store_result(request: Any, indices: list[int]) -> None:
        vector_by_index.update(zip(indices, request.output_tensors[0].data.copy(), strict=True))

    queue.set_callback(store_result)
    for inputs, indices in batches:
        queue.start_async(inputs, indices)
    queue.wait_all()
    return np.stack([vector_by_index[index] for index in sorted(vector_by_index)])
