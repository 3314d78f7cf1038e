"""Feature columns as a network's input tensors, scaled with the training accounts' statistics.

Each group's `to_tensor` returns a new, unscaled [accounts, width] tensor with NaN where missing.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
import torch
from torch import Tensor

from botsift.features.dna import DNA_LETTERS, DNA_PADDING
from botsift.features.table import Features, Rows

MAX_Z_SCORE = 1e4  # only keeps extreme values finite
# With unit variance in each of hundreds of dimensions, a network overfits the text before it has
# learned the few numeric features.
VECTOR_NORM = 2.0
SCALING_BATCH_SIZE = 2048
DNA_ALPHABET = "".join([*DNA_LETTERS.values(), DNA_PADDING])


@dataclass(frozen=True)
class NumericGroup:
    """Z-scores of `columns`, or of their log(1 + x) if `log_scale`."""

    columns: tuple[str, ...]
    log_scale: bool = False

    def to_tensor(self, features: Features) -> Tensor:
        values = torch.tensor(features.matrix(self.columns))
        return values.log1p() if self.log_scale else values


@dataclass(frozen=True)
class FlagGroup:
    """A one-hot encoding of boolean `columns`: all true indicators, then all false ones."""

    columns: tuple[str, ...]

    def to_tensor(self, features: Features) -> Tensor:
        values = torch.tensor(features.matrix(self.columns))
        return torch.cat([values, 1 - values], dim=1)


@dataclass(frozen=True)
class VectorGroup:
    """A text embedding, standardized and then scaled to a norm of about VECTOR_NORM."""

    column: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    def to_tensor(self, features: Features) -> Tensor:
        return torch.from_numpy(features.to_vectors(self.column))


@dataclass(frozen=True)
class DnaGroup:
    """A one-hot encoding of each DNA position, truncated or padded to `length`."""

    length: int
    columns = ("dna",)

    def to_tensor(self, features: Features) -> Tensor:
        dna = features.table["dna"]
        padded = dna.fill_null("").str.head(self.length).str.pad_end(self.length, DNA_PADDING)
        letters = np.frombuffer(padded.str.join().item().encode(), np.uint8)
        alphabet = np.frombuffer(DNA_ALPHABET.encode(), np.uint8)
        one_hot = torch.from_numpy(letters[:, None] == alphabet).view(len(dna), -1).half()
        one_hot[torch.from_numpy(dna.is_null().to_numpy(writable=True))] = torch.nan
        return one_hot


type InputGroup = NumericGroup | FlagGroup | VectorGroup | DnaGroup


def fit_scaler(group: InputGroup, features: Features, rows: Rows) -> Tensor:
    """Return the [2, width] means and scale factors of `group` over `rows` of `features`.

    An input that is constant or always missing gets the factor 0.
    """
    values = group.to_tensor(_select_columns(group, features).take(rows)).float()
    if values.isnan().all():
        return torch.zeros(2, 1)
    means = values.nanmean(dim=0).nan_to_num()
    deviations = (values - means).square_().nanmean(dim=0).sqrt()
    has_variance = deviations > 1e-5 * means.abs().clamp(min=1e-3)
    match group:
        case NumericGroup():
            factors = 1 / deviations
        case VectorGroup():
            factors = 1 / deviations * (VECTOR_NORM / len(means) ** 0.5)
        case _:
            factors = torch.ones_like(means)
    return torch.stack([means, factors.where(has_variance, 0.0)])


def scale_inputs(group: InputGroup, features: Features, scaler: Tensor) -> Tensor:
    """Return `group` of `features` as [accounts, width], scaled by the result of `fit_scaler`.

    A missing value becomes 0, the training mean. Vectors and DNA stay in fp16.
    """
    means, factors = scaler
    group_features = _select_columns(group, features)
    if not factors.any() or not any(column.count() for column in group_features.table):
        return torch.zeros(1, len(means)).expand(len(features), -1)
    values = group.to_tensor(group_features)
    for chunk in values.split(SCALING_BATCH_SIZE):
        scaled = (chunk - means).mul_(factors).nan_to_num_()
        chunk.copy_(scaled.clamp_(-MAX_Z_SCORE, MAX_Z_SCORE))
    return values


def _select_columns(group: InputGroup, features: Features) -> Features:
    return Features(features.table.select(pl.col(group.columns)), features.follows)
