"""Admission control that keeps a run's token usage within rewrite.token_budget."""

from collections.abc import Iterator, Sequence

from botsift.core.errors import BotsiftError
from botsift.text.llm.completion import RETRY, Backend, Completion
from botsift.text.llm.settings import RewriteSettings


class BudgetedQueue:
    """A queue of `posts` that releases one only if its worst-case token usage fits the budget.

    Attributes:
        pending_posts: The posts that have not been released.
        committed_tokens: The tokens used, plus those reserved for requests in flight.
        is_paused: While true, no post is released.
    """

    def __init__(self, settings: RewriteSettings, posts: Sequence[str]) -> None:
        self.pending_posts = sorted(posts, key=len)  # similar lengths need little padding
        self.committed_tokens = 0
        self.is_paused = False
        self._token_budget = settings.token_budget
        self._prompt = settings.build_prompt()
        self._reservations: dict[str, int] = {}

    def release_posts(self, backend: Backend) -> Iterator[str]:
        """Yield pending posts, longest first, reserving the most tokens that `backend` may use.

        Raises:
            BotsiftError: The next post does not fit, and no request in flight can free tokens.
        """
        while self.pending_posts and not self.is_paused:
            post = self.pending_posts[-1]
            max_tokens = self._prompt.compute_max_input_tokens(post)
            max_tokens += backend.get_max_output_tokens(post)
            if self.committed_tokens + max_tokens > self._token_budget:
                if self._reservations:
                    return
                raise self._create_budget_error(max_tokens)
            self.committed_tokens += max_tokens
            self._reservations[post] = max_tokens
            yield self.pending_posts.pop()

    def record_completion(self, post: str, completion: Completion) -> None:
        """Replace the reservation for `post` by its actual usage, and requeue it for a retry."""
        self.committed_tokens += completion.token_count - self._reservations.pop(post)
        if completion.finish_reason == RETRY:
            self.pending_posts.append(post)

    def estimate_pending_tokens(self) -> int:
        """Return the expected token usage of the pending posts."""
        return sum(map(self._prompt.estimate_total_tokens, self.pending_posts))

    def check_estimate(self) -> None:
        """Raise BotsiftError if the pending posts are expected to exceed the budget."""
        if self.estimate_pending_tokens() > self._token_budget:
            raise self._create_budget_error()

    def _create_budget_error(self, headroom: int = 0) -> BotsiftError:
        required_tokens = self.estimate_pending_tokens() + headroom
        suggested_budget = 2 * (self.committed_tokens + required_tokens)
        return BotsiftError(
            f"rewrite.token_budget is {self._token_budget:,} tokens, {self.committed_tokens:,} "
            f"are used, and {len(self.pending_posts):,} posts need about {required_tokens:,} more. "
            f"Raise it, as in -S rewrite.token_budget={suggested_budget}, or narrow "
            "rewrite.scope. Completed rewrites are stored."
        )
