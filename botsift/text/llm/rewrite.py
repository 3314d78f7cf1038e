"""Have an LLM rewrite the posts whose emojis became names (ESA-BotRGCN, section 3.1.2)."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from botsift.core.choices import Device
from botsift.core.errors import BotsiftError
from botsift.runtime.progress import TimeEstimator, create_progress_counter
from botsift.text.llm.budget import BudgetedQueue
from botsift.text.llm.completion import (
    CONTEXT_EXCEEDED,
    RETRY,
    RETRYABLE_REJECTIONS,
    Backend,
    Completion,
)
from botsift.text.llm.settings import RewriteConfig, RewriteSettings
from botsift.text.llm.store import CompletionStore, load_completions, open_store

logger = logging.getLogger(__name__)

# Sending stops early once so many completions are rejected at this multiple of `max_rejected`.
MIN_EARLY_STOP_SAMPLE_SIZE = 50
EARLY_STOP_FACTOR = 2

type Completions = Mapping[str, Completion]  # by post


@dataclass(frozen=True)
class RewriteCounts:
    """The number of distinct posts that were `rewritten`, and `rejected` by reason."""

    rewritten: int = 0
    rejected: dict[str, int] = field(default_factory=dict)


class DryRun(BotsiftError):
    """Requests are needed, but `dry_run` is set. `plan` describes them."""

    def __init__(self, plan: str) -> None:
        super().__init__(f"Dry run: {plan} Nothing was sent.")
        self.plan = plan


def select_posts_in_scope(
    accounts: pl.DataFrame, config: RewriteConfig, is_embedded: pl.Expr
) -> pl.Expr:
    """Return a predicate for the posts in `config.scope`, given the labels in `accounts`."""
    in_scope = pl.lit(True)
    if "labelled" in config.scope:
        in_scope &= pl.col("account_id").is_in(accounts.drop_nulls("label")["id"].implode())
    if "embedded" in config.scope:
        in_scope &= is_embedded
    return in_scope


def rewrite_posts(
    changes: pl.LazyFrame,
    in_scope: pl.Expr,
    settings: RewriteSettings,
    device: Device = "auto",
    successor: str | None = None,
) -> tuple[pl.LazyFrame, RewriteCounts]:
    """Return `changes` with each text `in_scope` replaced by its accepted rewrite, and the counts.

    Args:
        changes: The posts that the emoji step changed.
        in_scope: A predicate for the posts to rewrite.
        settings: The model, the prompt and the limits.
        device: Where the transformers backend runs.
        successor: A model for the posts that `settings.model` has no stored completion for.

    Raises:
        DryRun: `settings.dry_run` is set, and the stored completions do not suffice.
    """
    if settings.backend == "none":
        return changes, RewriteCounts()
    distinct_texts = changes.filter(in_scope).select(pl.col("text").unique().sort()).collect()
    posts = distinct_texts["text"].to_list()
    request_settings = settings.with_model(successor or settings.model)
    completions = _load_or_request_completions(posts, settings, request_settings, device)

    rejections = _count_rejections(completions)
    _check_rejection_limit(rejections, len(posts), request_settings)
    rewrites = {
        post: completion.extract_rewrite(post)
        for post, completion in completions.items()
        if not completion.get_rejection_reason(post)
    }
    logger.info(
        "Rewrote %d distinct posts; rejected: %s.", len(rewrites), _format_rejections(rejections)
    )
    if rewrites:
        text = pl.when(in_scope).then(pl.col("text").replace(rewrites)).otherwise("text")
        changes = changes.with_columns(text=text)
    return changes, RewriteCounts(len(rewrites), dict(sorted(rejections.items())))


def _load_or_request_completions(
    posts: Sequence[str],
    settings: RewriteSettings,
    request_settings: RewriteSettings,
    device: Device,
) -> Completions:
    """Prefer the completions stored under `settings`. Send the rest with `request_settings`."""

    def load_stored() -> Completions:
        completions = load_completions(settings, posts)
        if request_settings.model != settings.model:
            completions |= load_completions(request_settings, _select_pending(posts, completions))
        return completions

    completions = load_stored()
    if not _needs_requests(posts, completions, settings):
        return completions
    # The lock keeps parallel experiments from paying for the same post.
    with open_store(request_settings) as store, store.acquire_write_lock():
        completions = load_stored()
        if not _needs_requests(posts, completions, settings):
            return completions
        queue = _plan_requests(posts, completions, request_settings)
        _send_requests(queue, completions, store, request_settings, device)
        return load_stored()


def _needs_requests(posts: Sequence[str], completions: Completions, config: RewriteConfig) -> bool:
    """Return whether a post has no completion, or retries could meet `max_rejected`."""
    if len(completions) < len(posts):
        return True
    rejections = _count_rejections(completions)
    exceeds_limit = _exceeds_rejection_limit(rejections, len(posts), config.max_rejected)
    return exceeds_limit and _has_retryable_rejection(rejections)


def _select_pending(posts: Sequence[str], completions: Completions) -> list[str]:
    return [
        post for post in posts if post not in completions or completions[post].is_retryable(post)
    ]


def _plan_requests(
    posts: Sequence[str], completions: Completions, settings: RewriteSettings
) -> BudgetedQueue:
    """Return the queue of posts to send, or raise for a dry run or an insufficient budget."""
    pending_posts = _select_pending(posts, completions)
    queue = BudgetedQueue(settings, pending_posts)
    destination = settings.base_url if settings.backend == "openai" else "this machine"
    plan = (
        f"{len(pending_posts):,} posts to send to {settings.model} at {destination}, about "
        f"{queue.estimate_pending_tokens():,} tokens "
        f"({len(posts) - len(pending_posts):,} more are already stored)."
    )
    if settings.dry_run:
        raise DryRun(plan)
    logger.info(plan)
    queue.check_estimate()
    return queue


def _send_requests(
    queue: BudgetedQueue,
    previous_completions: Completions,
    store: CompletionStore,
    settings: RewriteSettings,
    device: Device,
) -> None:
    """Drain `queue`, saving each completion to `store` as it arrives."""
    backend = _create_backend(settings, device)
    post_count = len(queue.pending_posts)
    time_estimator = TimeEstimator("Rewriting")
    sample_size, rejections = 0, Counter[str]()
    early_stop_rate = EARLY_STOP_FACTOR * settings.max_rejected
    with create_progress_counter("Rewriting", "posts", post_count) as progress_bar:
        while queue.pending_posts:
            for post, completion in backend.generate_completions(queue.release_posts(backend)):
                queue.record_completion(post, completion)
                if completion.finish_reason == RETRY:
                    continue
                store.save(post, completion)
                progress_bar.update()
                time_estimator.update(progress_bar.n, post_count)
                # Over-length and previously rejected posts would bias the rejection rate.
                if (
                    completion.finish_reason != CONTEXT_EXCEEDED
                    and post not in previous_completions
                ):
                    sample_size += 1
                    rejections += _count_rejections({post: completion})
                if sample_size >= MIN_EARLY_STOP_SAMPLE_SIZE and _exceeds_rejection_limit(
                    rejections, sample_size, early_stop_rate
                ):
                    queue.is_paused = True  # the requests in flight still complete and are saved
            if queue.is_paused:
                _check_rejection_limit(rejections, sample_size, settings)
                queue.is_paused = False
    logger.info("Used %d tokens.", queue.committed_tokens)


def _create_backend(settings: RewriteSettings, device: Device) -> Backend:
    if settings.backend == "openai":
        from botsift.text.llm.server import ServerBackend

        return ServerBackend(settings)
    from botsift.text.llm.local import LocalBackend

    return LocalBackend(settings, device)


def _count_rejections(completions: Completions) -> Counter[str]:
    reasons = (completion.get_rejection_reason(post) for post, completion in completions.items())
    return Counter(reason for reason in reasons if reason)


def _has_retryable_rejection(rejections: Counter[str]) -> bool:
    return not rejections.keys().isdisjoint(RETRYABLE_REJECTIONS)


def _exceeds_rejection_limit(
    rejections: Counter[str], completion_count: int, max_rejected: float
) -> bool:
    return rejections.total() > max_rejected * completion_count


def _check_rejection_limit(
    rejections: Counter[str], completion_count: int, config: RewriteConfig
) -> None:
    if not _exceeds_rejection_limit(rejections, completion_count, config.max_rejected):
        return
    remedy = "Change rewrite.model or rewrite.prompt."
    if config.backend == "openai" and _has_retryable_rejection(rejections):
        remedy = (
            f"Check the server at {config.base_url} and rewrite.extra, then retry, or change "
            "rewrite.model or rewrite.prompt."
        )
    raise BotsiftError(
        f"{rejections.total():,} of {completion_count:,} completions from {config.model} were "
        f"rejected ({_format_rejections(rejections)}), which exceeds "
        f"rewrite.max_rejected={config.max_rejected}. {remedy}"
    )


def _format_rejections(rejections: Counter[str]) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in rejections.most_common()) or "none"
