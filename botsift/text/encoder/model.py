"""One vector per text from a Hugging Face encoder: the mean of its tokens' last hidden states."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby
from random import Random
from threading import Lock

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from transformers import AutoModel

from botsift.core.choices import EncoderPrecision
from botsift.runtime.devices import use_single_thread
from botsift.text.encoder.int8 import quantize_model
from botsift.text.encoder.packed import PackedEncoder, can_pack
from botsift.text.encoder.reference_texts import CALIBRATION_TEXTS
from botsift.text.hugging_face import load_pretrained

# A CPU is fastest while a batch's activations fit its cache. A GPU needs large batches to saturate.
TOKEN_BATCH_SIZE = {"cpu": 400, "cuda": 65536}
# All but cuDNN, which recompiles its attention kernel for each batch shape.
GPU_ATTENTION_BACKENDS = [
    SDPBackend.FLASH_ATTENTION,
    SDPBackend.EFFICIENT_ATTENTION,
    SDPBackend.MATH,
]
RESERVED_POSITIONS = 2  # RoBERTa's position ids start after the padding index

type TokenIds = list[int]
# Indices into a sequence of texts, and the vectors of those texts.
type EncodedBatch = tuple[list[int], Tensor]


def batch_by_length(
    lengths: NDArray[np.int64], tokens_per_batch: int, worker_count: int = 1
) -> list[list[int]]:
    """Return the indices of `lengths`, longest first, in batches of about `tokens_per_batch`.

    The batches have similar token counts, so that they divide evenly among `worker_count` workers.
    """
    order = np.argsort(-lengths, kind="stable")
    token_count = lengths.sum()
    batch_count = math.ceil(token_count / tokens_per_batch / worker_count) * worker_count
    token_offsets = lengths[order].cumsum() - lengths[order]
    batch_indices = token_offsets * batch_count // token_count
    boundaries = np.flatnonzero(np.diff(batch_indices)) + 1
    return [batch.tolist() for batch in np.split(order, boundaries)]


def compute_centred_cosine(vectors: NDArray[np.floating], reference: NDArray[np.floating]) -> float:
    """Return the mean row-wise cosine of `vectors` and `reference`, centred on `reference`.

    RoBERTa's vectors share a large mean, so without centring any cosine is close to 1.
    """
    mean = reference.mean(axis=0)
    cosines = torch.cosine_similarity(torch.tensor(vectors - mean), torch.tensor(reference - mean))
    return cosines.mean().item()


class Encoder:
    """The hub id or directory `model`, loaded in `precision` on `device`. It is thread-safe."""

    def __init__(
        self, model: str, revision: str | None, precision: EncoderPrecision, device: torch.device
    ) -> None:
        self.tokenizer, self.model = load_pretrained(AutoModel, model, revision, precision, device)
        self.device = device
        self._gpu_lock = Lock()
        self._max_length = self._get_max_length()
        self._configure_tokenizer()
        replacements = quantize_model(self.model, self._calibrate) if precision == "int8" else {}
        self._compute_hidden_states: Callable[[Sequence[Tensor]], list[Tensor]] = (
            PackedEncoder(self.model, replacements)
            if can_pack(self.model.config)
            else self._run_model
        )

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Return the vectors of `texts`, [texts, width], in input order."""
        indices, vectors = zip(*self.encode_batches(texts), strict=True)
        input_order = np.argsort(np.concatenate(indices))
        return torch.cat(vectors)[input_order].cpu().numpy()

    def encode_batches(self, texts: Sequence[str]) -> Iterator[EncodedBatch]:
        """Yield indices into `texts` with their vectors: per batch on a CPU, once on a GPU."""
        sequences = self.tokenize(texts)
        lengths = np.fromiter(map(len, sequences), np.int64)
        tokens_per_batch = TOKEN_BATCH_SIZE[self.device.type]

        def encode_batch(indices: list[int]) -> Tensor:
            return self._encode_sequences([sequences[index] for index in indices])

        if self.device.type == "cpu":
            # One batch per core: threads that share a batch synchronise at every operation.
            with use_single_thread() as core_count, ThreadPoolExecutor(core_count) as executor:
                batches = batch_by_length(lengths, tokens_per_batch, core_count)
                Random(0).shuffle(batches)  # so that the initial rate predicts the remaining time
                results = executor.map(encode_batch, batches, buffersize=2 * core_count)
                yield from zip(batches, results, strict=True)
        else:
            batches = batch_by_length(lengths, tokens_per_batch)
            # Nothing under the lock waits for a result, so the GPU's queue stays full.
            with self._gpu_lock, sdpa_kernel(GPU_ATTENTION_BACKENDS):
                vectors = torch.cat([encode_batch(batch) for batch in batches])
            yield list(chain.from_iterable(batches)), vectors

    def tokenize(self, texts: Sequence[str]) -> list[TokenIds]:
        """Return the token ids of `texts`, truncated to the model's maximum length."""
        if not self.tokenizer.is_fast:
            encoded = self.tokenizer(list(texts), truncation=True, max_length=self._max_length)
            return list(encoded.input_ids)
        # This skips the transformers wrapper and the character offsets, and is 1.5 times as fast.
        encodings = self.tokenizer.backend_tokenizer.encode_batch_fast(texts)
        return [encoding.ids for encoding in encodings]

    def _get_max_length(self) -> int:
        max_length: int = self.tokenizer.model_max_length
        position_count = getattr(self.model.config, "max_position_embeddings", max_length)
        return position_count - RESERVED_POSITIONS if position_count < max_length else max_length

    def _configure_tokenizer(self) -> None:
        self.tokenizer.split_special_tokens = True  # "</s>" in a post is ordinary text
        if self.tokenizer.is_fast:
            backend = self.tokenizer.backend_tokenizer
            backend.no_padding()
            backend.enable_truncation(min(self._max_length, 2**31))
            backend.encode_special_tokens = True

    @torch.inference_mode()
    def _encode_sequences(self, sequences: list[TokenIds]) -> Tensor:
        hidden_states = self._compute_hidden_states(self._group_into_buckets(sequences))
        return torch.cat(
            [states.sum(dim=1, dtype=torch.float32) / states.size(1) for states in hidden_states]
        )

    def _group_into_buckets(self, sequences: list[TokenIds]) -> list[Tensor]:
        """Return each run of equally long `sequences` as a tensor, [texts, length]."""
        shapes = [(len(list(run)), length) for length, run in groupby(map(len, sequences))]
        ids = torch.from_numpy(np.fromiter(chain.from_iterable(sequences), np.int64))
        if self.model.device.type == "cuda":
            ids = ids.pin_memory().cuda(non_blocking=True)
        chunks = ids.split([math.prod(shape) for shape in shapes])
        return [chunk.view(shape) for chunk, shape in zip(chunks, shapes, strict=True)]

    def _run_model(self, buckets: Sequence[Tensor]) -> list[Tensor]:
        return [self.model(input_ids=ids)[0] for ids in buckets]

    @torch.inference_mode()
    def _calibrate(self) -> None:
        sequences = sorted(self.tokenize(CALIBRATION_TEXTS), key=len)
        self._run_model(self._group_into_buckets(sequences))
