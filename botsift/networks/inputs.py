"""The input rows of a batch, read and encoded in chunks to bound memory."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, count, pairwise, takewhile
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import saved_tensors_hooks

# On a CPU, the activations of one chunk fit in the processor's cache.
CHUNK_ROW_COUNTS = {"cpu": 1024, "cuda": 1 << 18}

type RowEncoder = Callable[[Sequence[Tensor]], Tensor]


@dataclass(frozen=True)
class LazyRows:
    """Rows of a matrix on the host, which are not copied until `read_rows` is called."""

    matrix: Tensor
    indices: Tensor
    device: torch.device
    dtype: torch.dtype

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, chunk: slice) -> LazyRows:
        return replace(self, indices=self.indices[chunk])


def read_rows(rows: Tensor | LazyRows) -> Tensor:
    """Return `rows` as a tensor on its device and in its dtype."""
    if isinstance(rows, Tensor):
        return rows
    return rows.matrix.index_select(0, rows.indices).to(rows.device).to(rows.dtype)


def encode_in_chunks(encode: RowEncoder, inputs: Sequence[Tensor | LazyRows]) -> Tensor:
    """Return `encode(inputs)`, computed chunk by chunk. `encode` must treat rows independently."""
    first_chunk, *other_chunks = _split_into_chunks(inputs[0])
    encoded = _encode_chunk(encode, inputs, first_chunk)
    if not other_chunks:
        return encoded
    buffer = encoded.new_empty(len(inputs[0]), encoded.size(1))
    output: Tensor = _AssignRows.apply(buffer, encoded, first_chunk)
    for chunk in other_chunks:
        output = _AssignRows.apply(output, _encode_chunk(encode, inputs, chunk), chunk)
    return output


def _split_into_chunks(rows: Tensor | LazyRows) -> list[slice]:
    # glibc cannot reuse a freed, aligned block for a request of the same size, so each chunk is
    # one row shorter than the previous one. Not in bf16, whose kernels are compiled per shape.
    max_size = CHUNK_ROW_COUNTS[rows.device.type]
    period = max_size // 4 if rows.dtype == torch.float32 else 1
    sizes = (max_size - index % period for index in count())
    boundaries = takewhile(lambda boundary: boundary < len(rows), accumulate(sizes))
    return [slice(start, stop) for start, stop in pairwise([0, *boundaries, len(rows)])]


def _encode_chunk(encode: RowEncoder, inputs: Sequence[Tensor | LazyRows], chunk: slice) -> Tensor:
    """Encode the rows `chunk` of `inputs`. The backward pass reads them again, to save memory."""
    lazy_inputs = [rows[chunk] for rows in inputs]
    tensors = [read_rows(rows) for rows in lazy_inputs]
    lazy_by_id = dict(zip(map(id, tensors), lazy_inputs, strict=True))

    def pack_tensor(saved: Tensor) -> Tensor | LazyRows:
        return lazy_by_id.get(id(saved), saved.detach())

    with saved_tensors_hooks(pack_tensor, read_rows):
        return encode(tensors)


class _AssignRows(torch.autograd.Function):
    """`output[chunk] = values`, for rows that are assigned only once.

    `torch.cat` holds all chunks in memory, and plain assignment copies the full gradient per chunk.
    """

    @staticmethod
    def forward(ctx: Any, output: Tensor, values: Tensor, chunk: slice) -> Tensor:
        ctx.chunk = chunk
        ctx.mark_dirty(output)
        output[chunk] = values
        return output

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        return gradient, gradient[ctx.chunk], None  # no other chunk reads these rows
