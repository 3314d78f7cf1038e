"""The error responses of OpenAI and compatible servers: their causes, and the messages for them."""

import re
from http import HTTPStatus
from typing import Any

import openai

from botsift.text.llm.settings import DEFAULT_MODEL, RewriteSettings

# The error codes with which OpenAI, Azure and DashScope reject a post's content.
CONTENT_FILTER_CODES = (
    "content_filter",
    "content_policy_violation",
    "invalid_prompt",
    "data_inspection_failed",
)
# vLLM's and DashScope's context errors have no code of their own.
CONTEXT_ERROR_PATTERN = re.compile(
    r"context[ _](length|size|window)|maximum model length|Range of input length should be"
)
INSUFFICIENT_QUOTA_CODE = "insufficient_quota"
NO_CREDIT_CODES = ("credit_balance_exhausted", "Arrearage")  # OpenAI's and DashScope's
SPEND_LIMIT_CODES = (
    "api_key_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
)
# Rate limits are per minute. The retries of a throttled request are spread over a longer period.
THROTTLE_RETRY_PERIOD_SECONDS = 75
MAX_QUOTED_ERROR_LENGTH = 300


class ApiErrorPolicy:
    """Decides which errors of the server in `settings` are retried, and describes the others.

    `insufficient_quota` is a billing error at OpenAI, but a per-minute rate limit at DashScope, so
    it is retried unless `is_openai`.
    """

    def __init__(self, settings: RewriteSettings, *, is_openai: bool) -> None:
        self._settings = settings
        self._permanent_codes = [*NO_CREDIT_CODES, *SPEND_LIMIT_CODES]
        if is_openai:
            self._permanent_codes.append(INSUFFICIENT_QUOTA_CODE)

    def set_retry_headers(self, response: Any) -> None:
        """Tell the client, through the headers of a 429 `response`, whether and when to retry."""
        if response.status_code != HTTPStatus.TOO_MANY_REQUESTS:
            return
        body = response.read()
        if any(code.encode() in body for code in self._permanent_codes):
            response.headers["x-should-retry"] = "false"
        elif self._settings.retries:
            # Exponential backoff. The client's own is capped at 8 s, and ends within a minute.
            retry_index = int(response.request.headers["x-stainless-retry-count"])
            delay = THROTTLE_RETRY_PERIOD_SECONDS * 2**retry_index / (2**self._settings.retries - 1)
            response.headers.setdefault("retry-after", str(delay))

    def describe(self, error: openai.APIError, api_key: str, key_variable: str) -> str:
        """Return one line with the cause and remedy of `error`. It never contains `api_key`."""
        url, model = self._settings.base_url, self._settings.model
        if isinstance(error, openai.AuthenticationError):  # its message may quote the API key
            return f"{url} does not accept the API key. Check {key_variable}."
        status = getattr(error, "status_code", None)
        if error.code in SPEND_LIMIT_CODES:
            problem = f"enforces a spending limit ({error.code})"
            remedy = "Raise that limit or wait for its monthly reset, then retry"
        elif error.code in self._permanent_codes or error.type in self._permanent_codes:
            problem, remedy = "has no credit left for this API key", "Add credit, then retry"
        elif status == HTTPStatus.TOO_MANY_REQUESTS:
            problem = f"still limits the requests after rewrite.retries={self._settings.retries}"
            remedy = "Lower rewrite.concurrency, or check the API key's rate limit and quota"
        elif status in (404, 410) or error.code == "model_not_found":
            problem = f"does not serve rewrite.model={model}, which may be retired"
            remedy = (
                f"Set rewrite.model to one that {url.rstrip('/')}/models lists (OpenAI has "
                f"{DEFAULT_MODEL}); to score with a trained model, name it in --rewrite-model"
            )
        elif status in (400, 403, 422):
            problem = f"rejects the request for rewrite.model={model}"
            remedy = "Change its fields with rewrite.extra"
        else:
            problem, remedy = "keeps failing", "Retry later"
        server_message = _sanitize_error_message(error, api_key)
        return f'{url} {problem}: "{server_message}" {remedy}. Completed rewrites are stored.'


def _sanitize_error_message(error: openai.APIError, api_key: str) -> str:
    body = error.body if isinstance(error.body, dict) else {}
    message = " ".join(str(body.get("message") or error.message).split())
    if api_key:
        message = message.replace(api_key, "[key]")
    return message[:MAX_QUOTED_ERROR_LENGTH]
