"""An LLM's completion for one post, and the checks that decide whether it can replace the post."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

from botsift.text.llm.prompt import compute_max_rewrite_length

REFUSAL_PATTERN = re.compile(
    r"^\W*(?:(?:i['’]m|i am) (?:sorry|unable|not able)\b.{0,30}|sorry\W+(?:but )?)?"
    r"i (?:cannot|can['’]?t|won['’]t|am unable to|am not able to) "
    r"(?:help (?:you )?with|assist|comply|fulfil|rewrite|provide|do that)|^\W*as an ai\b",
    re.IGNORECASE,
)

# Finish reasons that botsift adds to those of the API.
CONTEXT_EXCEEDED = "context"
RETRY = "retry"  # the backend has adjusted its request parameters; never stored

ABORTED_FINISH_REASONS = ("abort", "error")  # from vLLM
# The rejection reasons are keys in metrics/record.json.
REJECTION_BY_FINISH_REASON = {
    **dict.fromkeys(("length", "repetition", *ABORTED_FINISH_REASONS), "cut off"),
    "content_filter": "refused",
    CONTEXT_EXCEEDED: "over the context",
}
# A server's configuration can cause these, so a later request may succeed.
RETRYABLE_REJECTIONS = ("cut off", "empty", "over the context")


@dataclass(frozen=True)
class Completion:
    """The raw `text` that a model returned. `token_count` includes input and output."""

    text: str
    finish_reason: str
    token_count: int

    def extract_rewrite(self, post: str) -> str:
        """Return the rewrite of `post`: the text after any reasoning block."""
        _, closing_tag, remainder = self.text.partition("</think>")
        has_opening_tag = self.text.lstrip().startswith("<think>")
        # The opening tag may be part of the chat template, and a post may quote the closing one.
        if has_opening_tag or (closing_tag and closing_tag not in post):
            return remainder.strip()
        return self.text.strip()

    def get_rejection_reason(self, post: str) -> str | None:
        """Return why this completion cannot replace `post`, or None if it can."""
        rewrite = self.extract_rewrite(post)
        if REFUSAL_PATTERN.match(rewrite) and not REFUSAL_PATTERN.match(post):
            return "refused"
        if self.finish_reason in REJECTION_BY_FINISH_REASON:
            return REJECTION_BY_FINISH_REASON[self.finish_reason]
        if not rewrite:
            return "empty"
        return "too long" if len(rewrite) > compute_max_rewrite_length(post) else None

    def is_retryable(self, post: str) -> bool:
        """Return whether this completion is rejected, but another request for `post` may pass."""
        return self.get_rejection_reason(post) in RETRYABLE_REJECTIONS


class Backend(Protocol):
    """A chat model, in this process or behind a server."""

    def get_max_output_tokens(self, post: str) -> int:
        """Return the output token limit that a request for `post` would have now."""

    def generate_completions(self, posts: Iterator[str]) -> Iterator[tuple[str, Completion]]:
        """Yield each of `posts` with its completion, in any order."""
