"""The backend for OpenAI and compatible servers, with concurrent requests."""

import json
import logging
import os
import re
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, as_completed, wait
from dataclasses import replace
from itertools import islice
from typing import Any
from urllib.parse import urlsplit

import openai

from botsift.core.errors import BotsiftError
from botsift.text.llm.api_errors import CONTENT_FILTER_CODES, CONTEXT_ERROR_PATTERN, ApiErrorPolicy
from botsift.text.llm.completion import ABORTED_FINISH_REASONS, CONTEXT_EXCEEDED, RETRY, Completion
from botsift.text.llm.prompt import compute_max_output_tokens
from botsift.text.llm.settings import OPENAI_BASE_URL, TOKEN_LIMIT_FIELDS, RewriteSettings

logger = logging.getLogger(__name__)

# The request fields that a server may reject, each with the pattern of its error message.
OPTIONAL_FIELD_PATTERNS = {
    "temperature": "temperature",
    "chat_template_kwargs": "chat_template_kwargs",
    "enable_thinking": "enable_thinking",
    "reasoning_effort": "reasoning|think",
    "max_tokens": "max_completion_tokens.{0,3} instead",
}
NON_EMPTY_REASONING_PATTERN = re.compile(r"\s*<think>(?!\s*</think>)")


class ServerBackend:
    """Requests completions without reasoning, adapting its fields to the server's first errors."""

    def __init__(self, settings: RewriteSettings) -> None:
        self._settings = settings
        self._prompt = settings.build_prompt()
        self._is_openai = urlsplit(settings.base_url)[:2] == urlsplit(OPENAI_BASE_URL)[:2]
        self._key_variable = "OPENAI_API_KEY" if self._is_openai else "BOTSIFT_LLM_KEY"
        self._api_key = self._read_api_key()
        self._error_policy = ApiErrorPolicy(settings, is_openai=self._is_openai)
        # OpenAI and Ollama read the effort. vLLM, llama.cpp and transformers read the template's
        # flag, and DashScope the top-level one.
        self._default_fields: dict[str, Any] = {
            "temperature": settings.temperature,
            "reasoning_effort": "none",
        }
        if not self._is_openai:
            self._default_fields["chat_template_kwargs"] = {"enable_thinking": False}
            self._default_fields["enable_thinking"] = False
        default_limit_field = "max_completion_tokens" if self._is_openai else "max_tokens"
        user_limit_fields = (name for name in TOKEN_LIMIT_FIELDS if name in settings.extra)
        self._limit_field = next(user_limit_fields, default_limit_field)
        self._has_succeeded = False
        self._has_seen_reasoning = False

    def get_max_output_tokens(self, post: str) -> int:
        """Return the output token limit that a request for `post` would have now."""
        fields: dict[str, Any] = self._default_fields | self._settings.extra
        if user_limit := fields.get(self._limit_field):
            return int(user_limit)
        # Other servers accept an effort even for a model that has no reasoning mode.
        has_effort = self._is_openai and fields.get("reasoning_effort") not in (None, "none")
        return compute_max_output_tokens(post, self._has_seen_reasoning or has_effort)

    def generate_completions(self, posts: Iterator[str]) -> Iterator[tuple[str, Completion]]:
        """Yield `posts` as they complete. On failure, first yield the requests in flight."""
        in_flight: dict[Future[Completion], str] = {}
        with (
            self._create_client() as client,
            ThreadPoolExecutor(self._settings.concurrency) as executor,
        ):
            try:
                while True:
                    # Requests are serial until one succeeds, so a wrong API key costs only one.
                    concurrency = self._settings.concurrency if self._has_succeeded else 1
                    for post in islice(posts, concurrency - len(in_flight)):
                        max_tokens = self.get_max_output_tokens(post)
                        future = executor.submit(self._request_completion, client, post, max_tokens)
                        in_flight[future] = post
                    if not in_flight:
                        return
                    future = wait(in_flight, return_when=FIRST_COMPLETED).done.pop()
                    yield in_flight.pop(future), future.result()
            except BotsiftError, KeyboardInterrupt:
                for future in as_completed(in_flight):
                    if not future.exception():
                        yield in_flight[future], future.result()
                raise

    def _read_api_key(self) -> str:
        api_key = os.environ.get(self._key_variable, "").strip()
        if self._is_openai and not api_key:
            raise BotsiftError("Set OPENAI_API_KEY, or set rewrite.base_url to another server.")
        if not (api_key.isascii() and api_key.isprintable()):
            raise BotsiftError(f"{self._key_variable} must contain only printable ASCII.")
        return api_key

    def _create_client(self) -> openai.OpenAI:
        api_key = self._api_key or "none"
        event_hooks = {"response": [self._error_policy.set_retry_headers]}
        return openai.OpenAI(
            api_key=api_key,
            base_url=self._settings.base_url,
            timeout=self._settings.timeout,
            max_retries=self._settings.retries,
            default_headers={} if self._is_openai else _build_third_party_headers(api_key),
            http_client=openai.DefaultHttpxClient(event_hooks=event_hooks),
        )

    def _request_completion(self, client: openai.OpenAI, post: str, max_tokens: int) -> Completion:
        settings = self._settings
        fields = self._default_fields | {self._limit_field: max_tokens} | settings.extra
        request: dict[str, Any] = {
            "model": settings.model,
            "messages": self._prompt.build_messages(post),
            "extra_body": {name: value for name, value in fields.items() if value is not None},
        }
        estimated_tokens = self._prompt.estimate_total_tokens(post)
        # The client retries failed requests, but not malformed or aborted responses.
        for _ in range(settings.retries + 1):
            try:
                response = client.chat.completions.with_raw_response.create(**request)
            except openai.APIError as error:
                return Completion("", self._handle_api_error(error), 0)
            completion, has_reasoning = _parse_response(response.content, estimated_tokens)
            if completion and completion.finish_reason not in ABORTED_FINISH_REASONS:
                self._has_succeeded = True
                self._has_seen_reasoning |= has_reasoning
                is_truncated = completion.finish_reason == "length"
                if is_truncated and self.get_max_output_tokens(post) > max_tokens:
                    return replace(completion, finish_reason=RETRY)
                return completion
        problem = "aborted" if completion else "not chat completions"
        raise BotsiftError(
            f"The responses from {settings.base_url} are {problem} after "
            f"rewrite.retries={settings.retries}. Completed rewrites are stored."
        )

    def _handle_api_error(self, error: openai.APIError) -> str:
        """Return a finish reason if the post or an optional field caused `error`, or else raise."""
        if error.code in CONTENT_FILTER_CODES:
            return "content_filter"
        if isinstance(error, openai.BadRequestError | openai.UnprocessableEntityError):
            if CONTEXT_ERROR_PATTERN.search(f"{error.code} {error.message}"):
                return CONTEXT_EXCEEDED
            if not self._has_succeeded and self._adapt_rejected_field(error):
                return RETRY
        message = self._error_policy.describe(error, self._api_key, self._key_variable)
        raise BotsiftError(message) from None

    def _adapt_rejected_field(self, error: openai.APIError) -> bool:
        """Change the field that `error` names, unless the user set it. Return True if changed."""
        adaptable_fields = {*self._default_fields, self._limit_field} - self._settings.extra.keys()
        named_fields = [error.param] + [
            name
            for name, pattern in OPTIONAL_FIELD_PATTERNS.items()
            if re.search(pattern, error.message)
        ]
        name = next((name for name in named_fields if name in adaptable_fields), None)
        if name == "max_tokens":
            self._limit_field = "max_completion_tokens"
        elif name == "reasoning_effort" and self._default_fields[name] == "none":
            self._default_fields[name] = "low"
        elif name in self._default_fields:
            del self._default_fields[name]
            level = logging.WARNING if name == "temperature" else logging.INFO
            logger.log(level, "%s rejects %s, so it is omitted.", self._settings.model, name)
        else:
            return False
        return True


def _build_third_party_headers(api_key: str) -> dict[str, Any]:
    """Omit the headers that the client reads from the environment, which are meant for OpenAI."""
    custom_headers = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    names = ["OpenAI-Organization", "OpenAI-Project"]
    names += [header.partition(":")[0].strip() for header in custom_headers]
    omitted = {name: openai.omit for name in names if name.lower() != "authorization"}
    return omitted | {"Authorization": f"Bearer {api_key}"}


def _parse_response(content: bytes, estimated_tokens: int) -> tuple[Completion | None, bool]:
    """Return the completion in `content` (None if malformed), and whether the model reasoned."""
    try:
        body = json.loads(content)
        choice, usage = body["choices"][0], body.get("usage") or {}
        message = choice["message"]
        text = (message.get("content") or "").encode(errors="ignore").decode()  # lone surrogates
        finish_reason = "content_filter" if message.get("refusal") else choice.get("finish_reason")
        token_count = int(usage.get("total_tokens") or estimated_tokens)
        has_reasoning = (
            NON_EMPTY_REASONING_PATTERN.match(text)
            or message.get("reasoning")  # vLLM and Ollama
            or message.get("reasoning_content")  # llama.cpp and transformers
            or (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")  # OpenAI
            or (finish_reason == "length" and not text)
        )
    except ValueError, LookupError, TypeError, AttributeError:
        return None, False
    return Completion(text, str(finish_reason or "stop"), token_count), bool(has_reasoning)
