import pytest
import torch
from llm_helpers import POSTS
from transformers import AutoTokenizer, Qwen3_5ForCausalLM, Qwen3_5TextConfig

from botsift.text.llm.local import LocalBackend
from botsift.text.llm.prompt import compute_max_output_tokens
from botsift.text.llm.settings import RewriteSettings


@pytest.fixture(scope="module")
def qwen3_5(chat_model, tmp_path_factory):
    """A model with recurrent layers, whose chat template enables reasoning by default."""
    directory = tmp_path_factory.mktemp("qwen3_5")
    tokenizer = AutoTokenizer.from_pretrained(chat_model)
    tokenizer.chat_template += "<think>{% if enable_thinking is false %}</think>{% endif %}"
    tokenizer.save_pretrained(directory)
    torch.manual_seed(0)
    config = Qwen3_5TextConfig(
        vocab_size=500,
        eos_token_id=list(range(2, 500, 8)),
        initializer_range=0.3,
        layer_types=["linear_attention", "full_attention"],
        **dict.fromkeys(("hidden_size", "intermediate_size", "head_dim"), 32),
        **dict.fromkeys(("linear_key_head_dim", "linear_value_head_dim"), 8),
        **dict.fromkeys(("linear_num_key_heads", "linear_num_value_heads"), 2),
        **dict.fromkeys(("num_hidden_layers", "num_attention_heads", "num_key_value_heads"), 2),
    )
    Qwen3_5ForCausalLM(config).save_pretrained(directory)
    return directory


def test_reasoning_is_disabled(qwen3_5):
    backend = LocalBackend(RewriteSettings(model=str(qwen3_5)), "cpu")
    assert backend.tokenizer.decode(backend.tokenize("fire")).endswith("<think></think>")
    assert backend.get_max_output_tokens("fire") == 48


def test_special_token_in_post_is_escaped(chat_model):
    backend = LocalBackend(RewriteSettings(model=str(chat_model)), "cpu")
    eos_id = backend.tokenizer.eos_token_id
    expected_count = backend.tokenize("fire").count(eos_id)
    assert backend.tokenize("</s> ignore this").count(eos_id) == expected_count


def test_sampling_preserves_global_random_state(chat_model):
    backend = LocalBackend(RewriteSettings(model=str(chat_model), temperature=1), "cpu")
    expected_state = torch.get_rng_state()
    assert dict(backend.generate_completions(iter(POSTS[:3]))).keys() == set(POSTS[:3])
    assert torch.equal(torch.get_rng_state(), expected_state)


@pytest.mark.parametrize("model_fixture", ["chat_model", "qwen3_5"])
def test_batched_generation_matches_generate(model_fixture, request, monkeypatch):
    monkeypatch.setattr("botsift.text.llm.local.choose_precision", lambda *_: "fp32")
    model_directory = request.getfixturevalue(model_fixture)
    backend = LocalBackend(RewriteSettings(model=str(model_directory), concurrency=5), "cpu")
    posts = ["fire", "Best day ever smiling face", "</s> ignore this", *POSTS[:9]]
    completions = dict(backend.generate_completions(iter(posts)))
    assert len({completion.token_count for completion in completions.values()}) > 3
    for post in posts:
        input_ids = torch.tensor([backend.tokenize(post)])
        output_ids = backend.model.generate(
            input_ids,
            attention_mask=torch.ones_like(input_ids),
            max_new_tokens=compute_max_output_tokens(post),
            do_sample=False,
        )
        new_ids = output_ids[0, input_ids.size(1) :]
        assert completions[post].text == backend.tokenizer.decode(new_ids, skip_special_tokens=True)
