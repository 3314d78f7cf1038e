import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from encoder_helpers import compute_reference_vectors, create_cpu_embedder

import botsift
from botsift.core.tables import TEXT_CHANGES_SCHEMA
from botsift.runtime.engine import Engine
from botsift.text.encoder import embedder as embedder_module
from botsift.text.encoder import embedding
from botsift.text.encoder.embedding import compute_account_vectors
from botsift.text.encoder.model import Encoder
from botsift.text.encoder.settings import EmbedSettings

pytestmark = pytest.mark.usefixtures("cold_cache")

NO_POSTS = TEXT_CHANGES_SCHEMA.to_frame().lazy()
KILLED_RUN_SCRIPT = """
import os, signal, sys
from botsift.text.encoder.embedder import create_embedder
from botsift.text.encoder.settings import EmbedSettings

stored_count = 0

def kill_midway(text_count):
    global stored_count
    stored_count += text_count
    if stored_count > 300:
        print(stored_count, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)

embedder = create_embedder(EmbedSettings(model=sys.argv[1], precision="fp32"), "cpu")
embedder.on_progress = kill_midway
embedder.embed_texts([f"post {index}" for index in range(1500)])
"""


def build_posts(rows):
    return pl.LazyFrame(rows, TEXT_CHANGES_SCHEMA, orient="row")


def create_recording_embedder(directory):
    """Return an embedder, and the list of texts that reach its model."""
    embedder = create_cpu_embedder(directory)
    embedder.embed_texts([])  # computes the fingerprint before recording starts
    encoded_texts = []
    tokenize = embedder.encoder.tokenize

    def record_and_tokenize(texts):
        encoded_texts.extend(texts)
        return tokenize(texts)

    embedder.encoder.tokenize = record_and_tokenize
    return embedder, encoded_texts


def test_post_vector_is_cached_mean_of_newest_posts(encoder, cold_cache):
    accounts = pl.DataFrame({"id": ["a", "b", "c"], "bio": ["x", None, "x"], "label": [1, 0, None]})
    rows = [("a", 0, "x"), ("a", 1, "🔥"), ("a", 2, "old"), ("b", 0, "")]
    rows += [("c", 0, "x"), ("c", 1, "y")]
    is_embedded = EmbedSettings(posts=2, support_posts=1).select_embedded_posts(accounts)
    inputs = accounts, build_posts(rows).filter(is_embedded), build_posts([("a", 1, "fire")])
    cold_embedder, cold_texts = create_recording_embedder(encoder)
    warm_embedder, warm_texts = create_recording_embedder(encoder)

    vectors = compute_account_vectors(*inputs, cold_embedder, "text")
    reference = compute_reference_vectors(encoder, ["x", "fire"])
    np.testing.assert_allclose(vectors["post_vector"][0], reference.mean(axis=0), atol=2e-3)
    np.testing.assert_allclose(vectors.row(2)[1:], reference[[0, 0]], atol=2e-3)
    assert vectors.row(1) == ("b", None, None)

    shutil.rmtree(cold_cache / "embeddings")  # the cached means do not need the per-text entries
    assert compute_account_vectors(*inputs, warm_embedder, "text").equals(vectors)
    assert (len(cold_texts), len(warm_texts)) == (2, 0)


def test_eviction_and_threads_preserve_vectors(encoder, tmp_path, monkeypatch):
    class ThreadedEngine(Engine):
        def has_gpu(self, device):
            return True

    accounts = pl.DataFrame({"id": [f"{index:03}" for index in range(300)], "bio": "a bio"})
    rows = [
        (account_id, position, f"post {position} of {account_id}")
        for account_id in accounts["id"]
        for position in range(5)
    ]
    inputs = accounts, build_posts(rows), NO_POSTS
    expected = compute_account_vectors(*inputs, create_cpu_embedder(encoder), "text")

    monkeypatch.setenv("BOTSIFT_CACHE", str(tmp_path / "small"))
    monkeypatch.setenv("BOTSIFT_CACHE_GB", "1e-6")
    monkeypatch.setitem(embedding.TEXT_BATCH_SIZE, "cuda", 200)
    embedder = create_cpu_embedder(encoder)
    vectors = compute_account_vectors(*inputs, embedder, "text", ThreadedEngine())
    np.testing.assert_allclose(vectors["post_vector"], expected["post_vector"], atol=2e-3)


def test_code_edit_invalidates_cache_only_if_vectors_change(encoder, monkeypatch):
    accounts = pl.DataFrame({"id": ["a"], "bio": ["a bio"]})

    def embed_bio(source_hash):
        monkeypatch.setattr(embedder_module, "_hash_source_code", lambda: source_hash)
        embedder, encoded_texts = create_recording_embedder(encoder)
        vectors = compute_account_vectors(accounts, NO_POSTS, NO_POSTS, embedder, "raw")
        return vectors["bio_vector"].to_numpy(), encoded_texts

    original, encoded_texts = embed_bio("original")
    assert encoded_texts == ["a bio"]
    assert embed_bio("comment edit")[1] == []
    with monkeypatch.context() as patch:
        encode = Encoder._encode_sequences
        patch.setattr(Encoder, "_encode_sequences", lambda *arguments: 2 * encode(*arguments))
        doubled, encoded_texts = embed_bio("doubling edit")
        assert encoded_texts == ["a bio"]
        assert embed_bio("doubling edit")[1] == []
    np.testing.assert_allclose(doubled, 2 * original, atol=2e-3)
    reverted, encoded_texts = embed_bio("original")
    assert np.array_equal(reverted, original)
    assert encoded_texts == []


def test_source_hash_tracks_edits_without_importing_torch(tmp_path):
    package = shutil.copytree(Path(botsift.__file__).parent, tmp_path / "botsift")
    with (package / "text/encoder/model.py").open("a") as source:
        source.write("# a comment")
    script = (
        "import sys, botsift.text.encoder.embedding, botsift.text.encoder.embedder as embedder;"
        "print(embedder._hash_source_code(), 'torch' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, encoding="utf-8")
    source_hash, has_torch = output.split()
    assert source_hash != embedder_module._hash_source_code()
    assert has_torch == "False"


def test_killed_run_resumes_from_cache(encoder):
    command = [sys.executable, "-c", KILLED_RUN_SCRIPT, encoder]
    process = subprocess.run(command, capture_output=True)
    assert process.returncode == -signal.SIGKILL
    stored_count = int(process.stdout)
    embedder, encoded_texts = create_recording_embedder(encoder)
    embedder.embed_texts([f"post {index}" for index in range(1500)])
    assert 0 < stored_count < 1500
    assert len(encoded_texts) == 1500 - stored_count
