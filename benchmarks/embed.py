"""The encoder with a cold cache, compared with the published per-post loop and the best peers."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray

from benchmarks.measure import (
    Options,
    Result,
    format_thread_count,
    measure_seconds,
    run_in_subprocess,
)
from benchmarks.openvino_peer import PeerRun, run_openvino
from benchmarks.posts import sample_posts
from botsift.core.tables import TEXT_CHANGES_SCHEMA
from botsift.runtime.devices import choose_device, choose_precision
from botsift.text.encoder.embedder import create_embedder
from botsift.text.encoder.embedding import compute_account_vectors
from botsift.text.encoder.int8 import QuantizedLinear, quantize_rows
from botsift.text.encoder.model import Encoder, compute_centred_cosine
from botsift.text.encoder.pinning import MIN_CENTRED_COSINE
from botsift.text.encoder.settings import EmbedSettings
from botsift.text.hugging_face import suppress_transformers_output

POST_COUNT = {"cpu": 512, "cuda": 500_000}
# The peers are too slow for as many posts as saturate a GPU, so they embed a prefix.
MAX_REFERENCE_POSTS = 2048
MAX_PEER_POSTS = 50_000
PEER_BATCH_SIZES = {"cpu": (1, 8), "cuda": (128, 1024)}
MATMUL_ROW_COUNT = {"cpu": 512, "cuda": 32768}
MATMUL_WIDTH = 3072


class BotsiftRun(NamedTuple):
    """`matmul_seconds` is a lower bound on `seconds`: the time of the matrix products alone."""

    seconds: float
    matmul_seconds: float
    precision: str
    vectors: NDArray[Any]  # of the first MAX_REFERENCE_POSTS texts


def run_botsift(model: str, texts: list[str]) -> BotsiftRun:
    """Time the embed step on `texts`, grouped into accounts with the default number of posts."""
    settings = EmbedSettings(model=model)
    embedder = create_embedder(settings, "auto")
    embedder.embed_texts(["warm up"])
    account_indices = pl.int_range(len(texts), eager=True) // settings.posts
    account_ids = account_indices.cast(str).str.zfill(9)
    accounts = pl.DataFrame({"id": account_ids.unique(), "bio": None}, {"id": str, "bio": str})
    posts = pl.LazyFrame({"account_id": account_ids, "position": 0, "text": texts})
    posts = posts.cast({"position": pl.Int32})
    changes = TEXT_CHANGES_SCHEMA.to_frame().lazy()
    seconds, _ = measure_seconds(
        partial(compute_account_vectors, accounts, posts, changes, embedder, "raw")
    )
    precision = embedder.pinned.precision
    matmul_seconds = _estimate_matmul_seconds(embedder.encoder, precision, texts)
    vectors = embedder.embed_texts(texts[:MAX_REFERENCE_POSTS])
    return BotsiftRun(seconds, matmul_seconds, precision, vectors)


def _estimate_matmul_seconds(encoder: Encoder, precision: str, texts: list[str]) -> float:
    """Extrapolate from one large product to the encoder's weights and the tokens of `texts`."""
    row_count = MATMUL_ROW_COUNT[encoder.device.type]
    layer = torch.nn.Linear(MATMUL_WIDTH, MATMUL_WIDTH, bias=False)
    layer.to(encoder.device, encoder.model.dtype)
    x = torch.randn(row_count, MATMUL_WIDTH).to(layer.weight)
    multiply: Any = layer
    if precision == "int8":
        multiply, x = QuantizedLinear([layer], x).multiply, quantize_rows(x)
    with torch.inference_mode():
        seconds, _ = measure_seconds(lambda: multiply(x)[0, 0].item(), 20)
    seconds_per_operation = seconds / (row_count * layer.weight.numel())

    parameters = encoder.model.encoder.parameters()
    weight_count = sum(parameter.numel() for parameter in parameters if parameter.dim() == 2)
    sample = texts[:MAX_PEER_POSTS]
    token_count = sum(map(len, encoder.tokenize(sample))) * len(texts) / len(sample)
    return float(token_count * weight_count * seconds_per_operation)


def run_reference(model: str, texts: list[str]) -> PeerRun:
    """Time a transformers feature-extraction pipeline, called once for each of `texts`."""
    from transformers import pipeline

    extract: Any = pipeline("feature-extraction", model, device=choose_device("auto"))
    extract("warm up")
    seconds, vectors = measure_seconds(
        lambda: np.stack([np.mean(extract(text, truncation=True)[0], axis=0) for text in texts])
    )
    return PeerRun(seconds / len(texts), vectors)


def time_sentence_transformers(model: str, texts: list[str]) -> tuple[str, float]:
    """Return the name and the seconds per post of its fastest batch size, in bf16 if native."""
    from sentence_transformers import SentenceTransformer

    device = choose_device("auto")
    precision = choose_precision("auto", device)
    peer = SentenceTransformer(model, device=str(device))
    peer.to(torch.bfloat16 if precision == "bf16" else torch.float32)
    peer.encode("warm up")
    seconds, batch_size = min(
        (measure_seconds(partial(peer.encode, texts, batch_size=batch_size))[0], batch_size)
        for batch_size in PEER_BATCH_SIZES[device.type]
    )
    return f"sentence-transformers, {precision}, batches of {batch_size}", seconds / len(texts)


def run(options: Options) -> Result:
    """Return the speed-ups over the reference and the peers, and each one's cosine to fp32."""
    device = choose_device("auto").type
    model = options.encoder or EmbedSettings().model
    texts, source = sample_posts(options.data, int(POST_COUNT[device] * options.scale))
    reference_texts = texts[:MAX_REFERENCE_POSTS]

    botsift_run, peak_gb = run_in_subprocess(run_botsift, model, texts)
    openvino_runs: dict[str, PeerRun] = {}
    if device == "cpu":
        openvino_runs, _ = run_in_subprocess(run_openvino, model, reference_texts)
    with suppress_transformers_output():
        reference = run_reference(model, reference_texts)
        library_name, library_seconds = time_sentence_transformers(model, texts[:MAX_PEER_POSTS])

    peer_seconds = {library_name: library_seconds}
    openvino_results = {}
    for name, peer_run in openvino_runs.items():
        cosine = round(compute_centred_cosine(peer_run.vectors, reference.vectors), 3)
        openvino_results[name] = {
            "posts_per_second": round(1 / peer_run.seconds_per_post, 1),
            "centred_cosine": cosine,
        }
        if cosine >= MIN_CENTRED_COSINE:
            peer_seconds[name] = peer_run.seconds_per_post
    best_peer = min(peer_seconds, key=peer_seconds.__getitem__)

    posts_per_second = len(texts) / botsift_run.seconds
    reference_seconds = reference.seconds_per_post * len(texts)
    hardware = format_thread_count(torch.get_num_threads()) if device == "cpu" else "on the GPU"
    return {
        "ratio": reference_seconds / botsift_run.seconds,
        "best_peer_ratio": peer_seconds[best_peer] * posts_per_second,
        "sentence_transformers_ratio": library_seconds * posts_per_second,
        "peak_gb": peak_gb,
        "posts_per_second": posts_per_second,
        "centred_cosine": compute_centred_cosine(botsift_run.vectors, reference.vectors),
        "share_of_matrix_limit": botsift_run.matmul_seconds / botsift_run.seconds,
        "ratio_at_matrix_limit": reference_seconds / botsift_run.matmul_seconds,
        "ours": f"{botsift_run.precision}, {hardware}",
        "reference": f"a feature-extraction pipeline per post, fp32, {hardware}",
        "best_peer": f"{best_peer}, {hardware}",
        "sentence_transformers": f"{library_name}, {hardware}",
        "openvino": openvino_results,
        "precision": botsift_run.precision,
        "device": device,
        "posts": source,
    }
