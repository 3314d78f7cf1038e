"""Text vectors and their means, read from the cache where possible."""

import hashlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from botsift.core.choices import Device
from botsift.runtime.engine import LOCAL_ENGINE, Engine
from botsift.text.cache import CacheNamespace, TextCache
from botsift.text.encoder.pinning import PinnedEncoder, resolve_revision, select_precision
from botsift.text.encoder.reference_texts import FINGERPRINT_TEXTS
from botsift.text.encoder.settings import EmbedSettings

if TYPE_CHECKING:
    from torch import Tensor

    from botsift.text.encoder.model import Encoder

STORAGE_DTYPE = np.dtype("<f2")
# A commit per encoder batch would wait on the disk, so writes are buffered up to either limit.
WRITE_BATCH_SIZE = 500
WRITE_INTERVAL_SECONDS = 1
# How far another machine or torch release may move a vector, relative to the fingerprint's spread.
FINGERPRINT_TOLERANCE = {"fp32": 0.01, "bf16": 0.1, "int8": 0.15}

type Vectors = NDArray[np.float16]


def create_embedder(
    settings: EmbedSettings, device: Device, engine: Engine = LOCAL_ENGINE
) -> Embedder:
    """Pin the encoder of `settings` on the `device` where `engine` embeds, and return its embedder.

    If validating the precision loads the model in this process, the embedder reuses it.
    """
    fp32_encoder = resolve_revision(settings)

    def create_on_worker() -> Embedder:
        pinned, encoder = select_precision(fp32_encoder, settings.precision, device)
        return Embedder(pinned, device, encoder)

    return engine.call(create_on_worker, device)


class Embedder:
    """A thread-safe, cached encoder. The model is loaded on the first cache miss.

    Attributes:
        on_progress: Called with the number of texts each time that new vectors are stored.
    """

    def __init__(
        self, pinned: PinnedEncoder, device: Device, encoder: Encoder | None = None
    ) -> None:
        self.pinned = pinned
        self.device = device
        self.on_progress: Callable[[int], object] | None = None
        self._encoder = encoder
        self._load_lock = Lock()
        self._fingerprint: bytes | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Embedder, (self.pinned, self.device)  # each Ray worker loads its own model

    @property
    def encoder(self) -> Encoder:
        """The loaded model."""
        with self._load_lock:
            if self._encoder is None:
                self._encoder = self.pinned.load(self.device)
        return self._encoder

    @contextmanager
    def open_cache(
        self, namespace: CacheNamespace, engine: Engine = LOCAL_ENGINE
    ) -> Iterator[TextCache]:
        """Yield the first file in `namespace` whose vectors match those of the current code.

        A file stores the fingerprint of the code that created it, and one per source hash. After
        an edit `engine` computes the fingerprint again, and only a mismatch starts a new file.
        """

        def get_fingerprint() -> bytes:
            if self._fingerprint is None:
                self._fingerprint = engine.call(self._compute_fingerprint, self.device)
            return self._fingerprint

        for variant in count():
            config = self.pinned.to_cache_config() | {"variant": variant}
            with TextCache(namespace, config) as text_cache:
                current = text_cache.get_or_create_metadata(_hash_source_code(), get_fingerprint)
                if self._matches_original_fingerprint(text_cache, current):
                    yield text_cache
                    return

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """Return the vectors of the distinct `texts`, [texts, width], and cache the new ones."""
        with self.open_cache("embeddings") as text_cache:
            vector_by_text = text_cache.get_many(texts)
            missing_texts = [text for text in texts if text not in vector_by_text]
            for new_vectors in self._encode_in_write_batches(missing_texts):
                text_cache.put_many(new_vectors)
                vector_by_text |= new_vectors
                if self.on_progress:
                    self.on_progress(len(new_vectors))
        return self.deserialize_vectors([vector_by_text[text] for text in texts])

    def add_mean_vectors(self, accounts: pl.DataFrame) -> pl.DataFrame:
        """Return `accounts` with `vector`: the serialised mean vector of each row's `texts`."""
        means = _compute_means(accounts["texts"], self.embed_texts)
        return accounts.with_columns(vector=pl.Series(means, dtype=pl.Binary))

    def deserialize_vectors(self, buffers: Sequence[bytes]) -> Vectors:
        """Return the vectors in `buffers` as one writable array, [vectors, width]."""
        values = np.frombuffer(bytearray().join(buffers), STORAGE_DTYPE)
        return values.reshape(-1, self.pinned.width)

    def _encode_in_write_batches(self, texts: Sequence[str]) -> Iterator[dict[str, bytes]]:
        if not texts:
            return
        pending: dict[str, bytes] = {}
        deadline = time.monotonic() + WRITE_INTERVAL_SECONDS
        for indices, vectors in self.encoder.encode_batches(texts):
            batch_texts = [texts[index] for index in indices]
            pending.update(zip(batch_texts, _serialize_vectors(vectors), strict=True))
            if len(pending) >= WRITE_BATCH_SIZE or time.monotonic() > deadline:
                yield pending
                pending, deadline = {}, time.monotonic() + WRITE_INTERVAL_SECONDS
        if pending:
            yield pending

    def _compute_fingerprint(self) -> bytes:
        """Return the vector of each of FINGERPRINT_TEXTS and their mean, bypassing the cache."""
        vector_by_text: dict[str, bytes] = {}
        for new_vectors in self._encode_in_write_batches(FINGERPRINT_TEXTS):
            vector_by_text |= new_vectors

        def get_vectors(texts: Sequence[str]) -> Vectors:
            return self.deserialize_vectors([vector_by_text[text] for text in texts])

        text_lists = [[text] for text in FINGERPRINT_TEXTS] + [list(FINGERPRINT_TEXTS)]
        return b"".join(_compute_means(pl.Series(text_lists), get_vectors))

    def _matches_original_fingerprint(self, text_cache: TextCache, current: bytes) -> bool:
        original = text_cache.get_or_create_metadata("original", lambda: current)
        if original == current:
            return True
        if len(original) != len(current):
            return False
        original_vectors = self.deserialize_vectors([original]).astype(float)
        current_vectors = self.deserialize_vectors([current]).astype(float)
        spread = np.linalg.norm(original_vectors - original_vectors.mean(axis=0), axis=1).mean()
        max_distance = np.linalg.norm(current_vectors - original_vectors, axis=1).max()
        return bool(max_distance <= FINGERPRINT_TOLERANCE[self.pinned.precision] * spread)


@cache
def _hash_source_code() -> str:
    """Return a digest of the modules that determine a vector."""
    package = Path(__file__).parent
    paths = [*sorted(package.glob("*.py")), package.with_name("hugging_face.py")]
    return hashlib.sha256(b"".join(map(Path.read_bytes, paths))).hexdigest()


def _compute_means(text_lists: pl.Series, embed: Callable[[list[str]], Vectors]) -> list[bytes]:
    """Return the serialised mean vector of each list. `embed` receives each distinct text once."""
    import torch

    texts = text_lists.explode()
    distinct_vectors = torch.from_numpy(embed(texts.unique().sort().to_list())).float()
    vector_indices = torch.tensor(texts.rank("dense").cast(pl.Int64).to_numpy()) - 1
    lengths = torch.tensor(text_lists.list.len())
    offsets = lengths.cumsum(0) - lengths
    means = torch.nn.functional.embedding_bag(
        vector_indices, distinct_vectors, offsets, mode="mean"
    )
    return _serialize_vectors(means)


def _serialize_vectors(vectors: Tensor) -> list[bytes]:
    return list(map(bytes, vectors.half().cpu().numpy()))
