"""The chat messages that request one post's rewrite, and bounds on their token counts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

MIN_LENGTH_LIMIT = 80  # characters; twice the length of "fire" is too short for a sentence
TURN_MARKUP_BYTES = 20  # what a chat template adds around each turn
OUTPUT_TOKEN_MARGIN = 8
REASONING_TOKENS = 2048  # additional output tokens for a model whose reasoning cannot be disabled


def compute_max_rewrite_length(post: str) -> int:
    """Return the paper's limit for the rewrite of `post`, 200% of its length, in characters."""
    return max(2 * len(post), MIN_LENGTH_LIMIT)


def compute_max_output_tokens(post: str, uses_reasoning: bool = False) -> int:
    """Return a token limit that fits a rewrite of `post` slightly over its limit, in any script."""
    token_count = max(len(post.encode()), MIN_LENGTH_LIMIT // 2) + OUTPUT_TOKEN_MARGIN
    return token_count + REASONING_TOKENS if uses_reasoning else token_count


@dataclass(frozen=True)
class Prompt:
    """A system `instruction` and few-shot `examples`, each a post and its rewrite."""

    instruction: str
    examples: Sequence[tuple[str, str]]

    def build_messages(self, post: str) -> list[dict[str, str]]:
        """Return the conversation, with `post` as the last turn and its control tokens escaped."""
        turns = [("system", self.instruction)]
        for example_post, example_rewrite in self.examples:
            turns += [("user", example_post), ("assistant", example_rewrite)]
        turns.append(("user", post.replace("<|", "< |")))
        return [{"role": role, "content": content} for role, content in turns]

    def estimate_total_tokens(self, post: str) -> int:
        """Return the expected input and output tokens of the request for `post`."""
        # English has about 4 bytes per token and posts about 3. A rewrite is as long as its post.
        return math.ceil(self.compute_max_input_tokens("") / 4 + 2 * len(post.encode()) / 3)

    def compute_max_input_tokens(self, post: str) -> int:
        """Return the size in bytes of the conversation for `post`, which no token count exceeds."""
        messages = self.build_messages(post)
        return sum(len(message["content"].encode()) + TURN_MARKUP_BYTES for message in messages)
