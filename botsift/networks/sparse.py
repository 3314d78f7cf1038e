"""The product of a constant sparse matrix and a dense one, on any device and in any precision."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

type Entries = tuple[Tensor, Tensor, Tensor]  # row indices, column indices and values


class SparseMatrix:
    """A CSR matrix. Its products are differentiable with respect to the dense operand only."""

    def __init__(
        self, rows: Tensor, columns: Tensor, values: Tensor, shape: tuple[int, int]
    ) -> None:
        self.rows, order = rows.sort(stable=True)
        self.columns = columns[order]
        self.values = values[order]
        self.shape = shape
        self.row_offsets = torch.searchsorted(self.rows, torch.arange(shape[0], device=rows.device))

    @classmethod
    def from_entries(cls, entries: Sequence[Entries], shape: tuple[int, int]) -> Self:
        """Return the matrix of `shape` that holds all of `entries`."""
        rows, columns, values = map(torch.cat, zip(*entries, strict=True))
        return cls(rows, columns, values, shape)

    @cached_property
    def transposed(self) -> SparseMatrix:
        return SparseMatrix(self.columns, self.rows, self.values, (self.shape[1], self.shape[0]))

    def __matmul__(self, dense: Tensor) -> Tensor:
        return self.multiply_and_slice(dense, 0)[0]

    def multiply_and_slice(self, dense: Tensor, row_count: int) -> tuple[Tensor, Tensor]:
        """Return `self @ dense` and `dense[:row_count]`, whose gradients share one buffer."""
        return _SparseProduct.apply(self, dense, row_count)  # type: ignore[no-any-return]


class _SparseProduct(torch.autograd.Function):
    """`embedding_bag` is torch's fastest sparse product, but its built-in backward pass is slow."""

    @staticmethod
    def forward(
        ctx: Any, matrix: SparseMatrix, dense: Tensor, row_count: int
    ) -> tuple[Tensor, Tensor]:
        ctx.matrix = matrix
        return _multiply_dense(matrix, dense.detach()), dense[:row_count]

    @staticmethod
    def backward(
        ctx: Any, product_gradient: Tensor, slice_gradient: Tensor
    ) -> tuple[None, Tensor, None]:
        gradient = _multiply_dense(ctx.matrix.transposed, product_gradient)
        gradient[: len(slice_gradient)] += slice_gradient
        return None, gradient, None


def _multiply_dense(matrix: SparseMatrix, dense: Tensor) -> Tensor:
    if not len(matrix.values):
        return dense.new_zeros(matrix.shape[0], dense.size(1))
    return embedding_bag(
        matrix.columns,
        dense.contiguous(),
        matrix.row_offsets,
        mode="sum",
        per_sample_weights=matrix.values.to(dense.dtype),
    )
