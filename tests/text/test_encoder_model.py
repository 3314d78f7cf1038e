import logging
import subprocess
import sys
import warnings

import numpy as np
import pytest
import torch
from encoder_helpers import CPU, compute_reference_vectors, requires_int8, save_random_encoder
from huggingface_hub.utils import are_progress_bars_disabled
from transformers import AutoModelForMaskedLM
from transformers.utils import logging as transformers_logging

from botsift.runtime.devices import use_single_thread
from botsift.text.encoder.model import Encoder, compute_centred_cosine
from botsift.text.encoder.packed import PACKABLE_MODEL_TYPES
from botsift.text.encoder.reference_texts import VALIDATION_TEXTS

TEXTS = ["Win free coins", "x", "long " * 800, "Loved the jazz tonight", "é 😭", "Win free phones"]


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("bf16", 0.05)])
def test_batched_vectors_match_reference(encoder, precision, tolerance):
    vectors = Encoder(str(encoder), None, precision, CPU).encode(TEXTS)
    np.testing.assert_allclose(vectors, compute_reference_vectors(encoder, TEXTS), atol=tolerance)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")
@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-4), ("bf16", 0.05)])
def test_gpu_vectors_match_reference(encoder, precision, tolerance):
    vectors = Encoder(str(encoder), None, precision, torch.device("cuda")).encode(TEXTS)
    np.testing.assert_allclose(vectors, compute_reference_vectors(encoder, TEXTS), atol=tolerance)


def test_gpu_batching_matches_cpu_batching(encoder):
    loaded = Encoder(str(encoder), None, "fp32", CPU)
    expected = loaded.encode(TEXTS)
    loaded.device = torch.device("cuda")  # selects the code path; the weights stay on the CPU
    np.testing.assert_allclose(loaded.encode(TEXTS), expected, atol=1e-5)
    assert torch.backends.cuda.cudnn_sdp_enabled()


@requires_int8
@pytest.mark.parametrize("model_type", ["roberta", "albert", "distilbert", "mpnet", "deberta-v2"])
def test_int8_approximates_fp32(encoder, tmp_path, model_type):
    directory = save_random_encoder(encoder, tmp_path / "model", model_type)
    vectors = Encoder(directory, None, "int8", CPU).encode(TEXTS)
    reference = compute_reference_vectors(directory, TEXTS)
    assert compute_centred_cosine(vectors, reference) > 0.99
    assert np.abs(vectors - reference).max() > 1e-4


@requires_int8
def test_int8_vectors_are_batch_invariant(encoder, tmp_path):
    directory = save_random_encoder(encoder, tmp_path / "model", "roberta")
    small_batch = Encoder(directory, None, "int8", CPU).encode(TEXTS)
    large_batch = Encoder(directory, None, "int8", CPU).encode(TEXTS * 5)
    assert np.array_equal(small_batch, large_batch[: len(TEXTS)])


@pytest.mark.parametrize("model_type", [*PACKABLE_MODEL_TYPES, "albert"])
@pytest.mark.parametrize("precision", ["fp32", pytest.param("int8", marks=requires_int8)])
def test_packed_threaded_vectors_match_model_forward(encoder, tmp_path, model_type, precision):
    directory = save_random_encoder(encoder, tmp_path / "model", model_type)
    loaded = Encoder(directory, None, precision, CPU)
    # Several texts of each of five lengths, so that buckets hold more than one.
    suffixes = [text[-10 * (index % 5 + 1) :] for index, text in enumerate(VALIDATION_TEXTS)]
    texts = suffixes + TEXTS
    with use_single_thread(), torch.inference_mode():
        expected = []
        for ids in loaded.tokenize(texts):
            hidden_states = loaded.model(torch.tensor([ids]))[0][0]
            expected.append((hidden_states.sum(dim=0) / len(ids)).numpy())
        torch.set_num_threads(3)
        vectors = loaded.encode(texts)
        assert torch.get_num_threads() == 3
    np.testing.assert_allclose(vectors, expected, atol=1e-5 if precision == "fp32" else 0)


def test_special_token_in_post_is_tokenized_as_text(encoder):
    loaded = Encoder(str(encoder), None, "fp32", CPU)
    assert loaded.tokenizer.pad_token_id not in loaded.tokenize(["a <pad> b"])[0]


@pytest.fixture
def masked_lm(encoder, tmp_path):
    """Like roberta-base, it has an unused head and no pooler, which transformers would report."""
    directory = save_random_encoder(encoder, tmp_path / "model", "roberta")
    AutoModelForMaskedLM.from_pretrained(directory).save_pretrained(directory)
    return directory


def test_loading_prints_nothing(masked_lm):
    script = (
        "import sys, torch; from botsift.text.encoder.model import Encoder;"
        "Encoder(sys.argv[1], None, 'fp32', torch.device('cpu')).encode(['long ' * 800])"
    )
    command = [sys.executable, "-W", "default", "-c", script, masked_lm]
    process = subprocess.run(command, capture_output=True, encoding="utf-8")
    assert (process.returncode, process.stdout, process.stderr) == (0, "", "")


def test_loading_restores_global_state(masked_lm, caplog):
    def get_global_state():
        return (
            [logging.getLogger(name).level for name in ("transformers", "huggingface_hub")],
            transformers_logging.is_progress_bar_enabled(),
            transformers_logging._tqdm_hook,
            are_progress_bars_disabled(),
            list(warnings.filters),
            torch.get_rng_state().tolist(),
        )

    caplog.set_level(logging.INFO, "transformers")
    expected = get_global_state()
    Encoder(masked_lm, None, "fp32", CPU)
    assert get_global_state() == expected
