import shutil

import pytest
from encoder_helpers import create_cpu_embedder, requires_int8, save_random_encoder

from botsift.core.errors import BotsiftError
from botsift.text.encoder import pinning

pytestmark = pytest.mark.usefixtures("cold_cache")


def select_precision(directory, requested):
    return create_cpu_embedder(directory, requested).pinned.precision


@requires_int8
def test_auto_selects_int8_only_within_tolerance(encoder, tmp_path, monkeypatch, caplog):
    ill_conditioned = save_random_encoder(encoder, tmp_path / "model", "roberta", 2.0)
    monkeypatch.setattr(pinning, "get_fast_precisions", lambda _: ["int8", "bf16"])
    assert select_precision(encoder, "auto") == "int8"
    assert select_precision(ill_conditioned, "auto") == "fp32"
    assert select_precision(ill_conditioned, "int8") == "int8"
    assert "its vectors are inaccurate" in caplog.text


def test_unsupported_precision_raises_or_falls_back_to_fp32(encoder, monkeypatch, caplog):
    monkeypatch.setattr(pinning, "get_fast_precisions", lambda _: [])
    with pytest.raises(BotsiftError, match="needs an x86 CPU"):
        select_precision(encoder, "int8")
    pinned = create_cpu_embedder(encoder).pinned.with_precision("int8")
    assert pinned.adapt_to_device("cpu").precision == "fp32"
    assert "using fp32" in caplog.text


@requires_int8
def test_validated_encoder_is_reused_and_result_cached(encoder, monkeypatch):
    loaded_precisions = []
    load = pinning.PinnedEncoder.load

    def record_load(pinned, device):
        loaded_precisions.append(pinned.precision)
        return load(pinned, device)

    monkeypatch.setattr(pinning.PinnedEncoder, "load", record_load)
    for _ in range(2):
        create_cpu_embedder(encoder, "int8").embed_texts(["text"])
        assert loaded_precisions == ["fp32", "int8"]


def test_modified_encoder_raises(encoder, tmp_path):
    directory = shutil.copytree(encoder, tmp_path / "copy")
    embedder = create_cpu_embedder(directory)
    config_path = directory / "config.json"
    config_path.write_text(config_path.read_text().replace("gelu", "relu"))
    with pytest.raises(BotsiftError, match="has changed"):
        embedder.embed_texts(["x"])


def test_missing_encoder_raises(tmp_path):
    with pytest.raises(BotsiftError, match=r"embed\.model: '\S+missing'.*cannot be downloaded"):
        create_cpu_embedder(tmp_path / "missing")
