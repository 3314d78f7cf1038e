"""The server backend, against mocks that follow each provider's docs, source and quoted errors."""

import time

import pytest
from llm_helpers import POSTS, build_error, get_post, run_rewrite, serve_mock

from benchmarks.chat_server import build_completion
from botsift.core.errors import BotsiftError
from botsift.core.settings import validate_settings
from botsift.text.llm.settings import RewriteSettings

pytestmark = pytest.mark.usefixtures("cold_cache")

MIN_TOKENS_TO_FINISH_REASONING = 310


def generate_response(request, uses_reasoning, reasoning_field=None):
    """Return the post in upper case, after any reasoning in `reasoning_field` or in think tags."""
    rewrite = get_post(request).upper()
    if not uses_reasoning:
        return build_completion(rewrite)
    max_tokens = request.get("max_tokens") or request["max_completion_tokens"]
    if max_tokens < MIN_TOKENS_TO_FINISH_REASONING:
        if reasoning_field:
            return build_completion(None, "length", **{reasoning_field: "Okay, so"})
        return build_completion("<think>\nOkay, so", "length")
    if reasoning_field:
        return build_completion(rewrite, token_count=400, **{reasoning_field: "Okay."})
    return build_completion(f"<think>Okay.</think>\n{rewrite}", token_count=400)


def create_openai_handler(*supported_efforts):
    known_fields = {"model", "messages", "temperature", "max_tokens", "max_completion_tokens"}
    if supported_efforts:
        known_fields.add("reasoning_effort")

    def handle_request(request):
        effort = request.get("reasoning_effort", "medium" if supported_efforts else "none")
        if unknown_fields := request.keys() - known_fields:
            message = f"Unrecognized request argument supplied: {min(unknown_fields)}"
            return build_error(400, message)
        if supported_efforts and "max_tokens" in request:
            message = "'max_tokens' is not supported. Use 'max_completion_tokens' instead."
            return build_error(400, f"Unsupported parameter: {message}", param="max_tokens")
        if supported_efforts and effort not in supported_efforts:
            message = f"'reasoning_effort' does not support '{effort}' with this model."
            return build_error(400, f"Unsupported value: {message}", param="reasoning_effort")
        if effort != "none" and request.get("temperature", 1) != 1:
            message = "'temperature' does not support 0 with this model."
            return build_error(400, f"Unsupported value: {message}", param="temperature")
        return generate_response(request, effort != "none", "hidden_reasoning")

    return handle_request


def handle_as_vllm(request, reasoning_field=None):
    uses_reasoning = request.get("chat_template_kwargs", {}).get("enable_thinking", True)
    return generate_response(request, uses_reasoning, reasoning_field)


def handle_as_old_vllm(request):
    if request.get("reasoning_effort") == "none":
        message = "'loc': ('body', 'reasoning_effort'), 'type': 'literal_error'"
        return build_error(400, message, "Bad Request", code=400)
    return handle_as_vllm(request)


def handle_as_llama_cpp(request):
    return handle_as_vllm(request, "reasoning_content")


def handle_as_ollama(request):
    return generate_response(request, request.get("reasoning_effort") != "none", "reasoning")


def handle_as_dashscope(request):
    if request.get("enable_thinking", True):
        message = "parameter.enable_thinking must be set to false for non-streaming calls"
        return build_error(400, message, code="invalid_parameter_error")
    return generate_response(request, False)


# Each provider's handler, and the number of extra requests that adapting to it takes.
OPENAI_MODELS = {
    "gpt-6-luna": (create_openai_handler("none", "low", "medium"), 0),
    "gpt-6.2-sol": (create_openai_handler("low", "medium"), 2),
    "gpt-4o": (create_openai_handler(), 2),
}
PROVIDERS = OPENAI_MODELS | {
    "gpt-6-luna behind a proxy": (create_openai_handler("none", "low", "medium"), 3),
    "gpt-6.2-sol behind a proxy": (create_openai_handler("low", "medium"), 6),
    "Qwen3 on DashScope": (handle_as_dashscope, 0),
    "Qwen3 on vLLM": (handle_as_vllm, 0),
    "Qwen3 on an older vLLM": (handle_as_old_vllm, 1),
    "Qwen3 on llama.cpp": (handle_as_llama_cpp, 0),
    "Qwen3 on Ollama": (handle_as_ollama, 0),
    "Qwen3-Thinking on vLLM": (lambda request: generate_response(request, True), 1),
    "Qwen3-Thinking on Ollama": (lambda request: generate_response(request, True, "reasoning"), 1),
}


@pytest.mark.parametrize("name", PROVIDERS)
def test_provider_works_with_default_settings(name, monkeypatch):
    handler, extra_request_count = PROVIDERS[name]
    with serve_mock(handler) as server:
        if name in OPENAI_MODELS:
            monkeypatch.setattr("botsift.text.llm.server.OPENAI_BASE_URL", server.url)
            monkeypatch.setenv("OPENAI_API_KEY", "test")
        texts, _ = run_rewrite(server.url, POSTS[:5], model=name)
    assert texts == [post.upper() for post in POSTS[:5]]
    assert len(server.requests) == 5 + extra_request_count
    assert server.requests[-1].get("temperature") == (None if "sol" in name else 0)


@pytest.mark.parametrize(
    ("response", "message", "request_count"),
    [
        (build_error(401, "bad key secret-1"), "does not accept the API key", 1),
        (build_error(404, "no model for secret-1"), "does not serve rewrite.model=gpt-6-luna", 1),
        ((500, b"{}"), "keeps failing", 3),
        ((200, b"<html>"), "not chat completions", 3),
    ],
)
def test_error_is_one_line_without_api_key(monkeypatch, response, message, request_count):
    monkeypatch.setenv("BOTSIFT_LLM_KEY", "secret-1")
    with (
        serve_mock(lambda _: response) as server,
        pytest.raises(BotsiftError, match=message) as error_info,
    ):
        run_rewrite(server.url, retries=2)
    assert "secret-1" not in str(error_info.value)
    assert "\n" not in str(error_info.value)
    assert len(server.requests) == request_count
    assert server.headers[0]["Authorization"] == "Bearer secret-1"


def test_openai_credentials_are_not_sent_to_other_hosts(monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "secret-2")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: secret-2\nX-Key: secret-2")
    with serve_mock() as server:
        run_rewrite(server.url, POSTS[:1])
    assert "secret-2" not in str(server.headers[0])


def test_extra_fields_override_defaults():
    extra = {"top_k": 5, "max_tokens": 70, "temperature": None, "reasoning_effort": "high"}
    with serve_mock() as server:
        run_rewrite(server.url, POSTS[:1], extra=extra)
    assert {name: server.requests[0].get(name) for name in extra} == extra
    assert "temperature" not in server.requests[0]


def test_rejected_extra_field_raises():
    with (
        serve_mock(create_openai_handler()) as server,
        pytest.raises(BotsiftError, match="supplied: reasoning_effort"),
    ):
        run_rewrite(server.url, extra={"reasoning_effort": "high"})


@pytest.mark.parametrize("extra", [{"n": 9}, {"max_tokens": None}])
def test_invalid_extra_field_raises(extra):
    with pytest.raises(BotsiftError, match=r"rewrite\.extra"):
        validate_settings(RewriteSettings, {"extra": extra}, "rewrite")


@pytest.mark.parametrize(
    ("message", "code"),
    [
        ("This model's maximum context length is 512 tokens.", 400),
        ("request (900 tokens) exceeds the available context size (512 tokens)", 400),
        ("Input tokens exceed the configured limit.", "context_length_exceeded"),
        ("Range of input length should be [1, 512]", "invalid_parameter_error"),
    ],
    ids=["vLLM", "llama.cpp", "OpenAI", "DashScope"],
)
def test_context_error_rejects_only_long_post(message, code):
    def reject_long_post(request):
        is_long = len(get_post(request)) > 99
        return build_error(400, message, code=code) if is_long else build_completion("Hi")

    with serve_mock(reject_long_post) as server:
        texts, counts = run_rewrite(server.url, ["word " * 900, *POSTS[:5]])
    assert texts == ["word " * 900, *["Hi"] * 5]
    assert counts.rejected == {"over the context": 1}


@pytest.mark.parametrize(
    ("code", "remedy"),
    [
        ("insufficient_quota", "Add credit"),
        ("credit_balance_exhausted", "Add credit"),
        ("project_spend_limit_exceeded", "Raise that limit"),
    ],
)
def test_openai_billing_error_is_not_retried(code, remedy, monkeypatch):
    response = build_error(429, "You exceeded your current quota.", "insufficient_quota", code=code)
    monkeypatch.setenv("OPENAI_API_KEY", "test")
    with serve_mock(lambda _: response) as server:
        monkeypatch.setattr("botsift.text.llm.server.OPENAI_BASE_URL", server.url)
        with pytest.raises(BotsiftError, match=remedy):
            run_rewrite(server.url)
    assert len(server.requests) == 1


DASHSCOPE_THROTTLE = build_error(
    429, "Allocated quota exceeded.", "insufficient_quota", code="insufficient_quota"
)


def test_retries_outlast_per_minute_rate_limit(monkeypatch):
    sleep_durations = []
    monkeypatch.setattr(time, "sleep", sleep_durations.append)

    def throttle_for_one_minute(_):
        return DASHSCOPE_THROTTLE if sum(sleep_durations) < 60 else build_completion("Hi")

    with serve_mock(throttle_for_one_minute, retry_after=None) as server:
        assert run_rewrite(server.url, ["fire"])[0] == ["Hi"]
    assert sleep_durations[0] < 2


def test_persistent_rate_limit_suggests_lower_concurrency():
    with (
        serve_mock(lambda _: DASHSCOPE_THROTTLE) as server,
        pytest.raises(BotsiftError, match=r"Lower rewrite\.concurrency"),
    ):
        run_rewrite(server.url, retries=2)
    assert len(server.requests) == 3


def test_aborted_completion_is_retried():
    responses = iter([build_completion("Half a", "abort"), build_completion("Whole.")])
    with serve_mock(lambda _: next(responses)) as server:
        assert run_rewrite(server.url, ["fire"])[0] == ["Whole."]
