"""Dropout for activations that cover a full graph."""

from typing import override

import numpy as np
import torch
from torch import Tensor, nn

UINT16_VALUE_COUNT = 1 << 16
SAMPLES_PER_WORD = 4  # the generator returns 64-bit words
MASK_CHUNK_SIZE = 1 << 18  # keeps the random samples in the processor's cache


class Dropout(nn.Dropout):
    """On a CPU, in-place dropout with a boolean mask from NumPy.

    torch's own mask is slower to sample there, and takes four times the memory.
    """

    @override
    def forward(self, input: Tensor) -> Tensor:
        if input.is_cuda or not (self.training and self.p):
            return super().forward(input)
        is_dropped = _sample_mask(input.numel(), self.p).view(input.shape)
        return input.masked_fill_(is_dropped, 0).mul_(1 / (1 - self.p))


def _sample_mask(size: int, rate: float) -> Tensor:
    """Return `size` booleans, each true with probability `rate`, seeded by torch's generator."""
    generator = np.random.SFC64(int(torch.randint(2**32, ())))
    mask = np.empty(size, bool)
    for start in range(0, size, MASK_CHUNK_SIZE):
        chunk = mask[start : start + MASK_CHUNK_SIZE]
        samples = generator.random_raw(len(chunk) // SAMPLES_PER_WORD + 1).view(np.uint16)
        np.less(samples[: len(chunk)], int(rate * UINT16_VALUE_COUNT), out=chunk)
    return torch.from_numpy(mask)
