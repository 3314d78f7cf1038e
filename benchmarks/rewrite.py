"""The rewrite compared with serial loops: against a server with 200 ms latency, and in process."""

import time
from typing import Any

import polars as pl

from benchmarks.chat_server import Response, build_completion, serve_chat_completions
from benchmarks.measure import Options, Result, measure_seconds, run_in_subprocess
from benchmarks.posts import sample_posts
from botsift.text.emojis import convert_emojis
from botsift.text.llm.prompt import compute_max_output_tokens
from botsift.text.llm.rewrite import rewrite_posts
from botsift.text.llm.settings import RewriteSettings

LATENCY_SECONDS = 0.2
SERVER_POST_COUNT = 400
LOCAL_POST_COUNT = 32
OVERSAMPLING_FACTOR = 10  # only posts with an emoji are rewritten
LOCAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def handle_request(request: dict[str, Any], headers: object) -> Response:
    """Return the post in `request` as its own rewrite, after LATENCY_SECONDS."""
    time.sleep(LATENCY_SECONDS)
    return build_completion(request["messages"][-1]["content"])


def time_concurrent_requests(posts: list[str], url: str) -> float:
    """Return the seconds that `rewrite_posts` takes for `posts` with the server at `url`."""
    import botsift.text.llm.server  # noqa: F401 (excludes the client's import from the time)

    changes = pl.LazyFrame({"text": posts})
    settings = RewriteSettings(backend="openai", base_url=url, token_budget=10**9)
    return measure_seconds(lambda: rewrite_posts(changes, pl.lit(True), settings)[0].collect())[0]


def time_serial_requests(posts: list[str], url: str) -> float:
    """Return the seconds to send `posts` to `url` one at a time."""
    import openai

    prompt = RewriteSettings().build_prompt()
    with openai.OpenAI(api_key="none", base_url=url) as client:
        create: Any = client.chat.completions.create
        seconds, _ = measure_seconds(
            lambda: [create(model="any", messages=prompt.build_messages(post)) for post in posts]
        )
    return seconds


def measure_local_speedup(posts: list[str]) -> float:
    """Return the time of `model.generate` per post over that of batched generation."""
    import torch

    from botsift.text.llm.local import LocalBackend

    backend = LocalBackend(RewriteSettings(model=LOCAL_MODEL), "auto")

    def generate(post: str) -> object:
        input_ids = torch.tensor([backend.tokenize(post)], device=backend.device)
        return backend.model.generate(
            input_ids,
            attention_mask=torch.ones_like(input_ids),
            max_new_tokens=compute_max_output_tokens(post),
            do_sample=False,
        )

    batched_seconds, _ = measure_seconds(lambda: list(backend.generate_completions(iter(posts))))
    serial_seconds, _ = measure_seconds(lambda: [generate(post) for post in posts])
    return serial_seconds / batched_seconds


def run(options: Options) -> Result:
    """Return the speed-ups with a server (`ratio`) and in process (`in_process_ratio`)."""
    sample_size = int(OVERSAMPLING_FACTOR * SERVER_POST_COUNT * options.scale)
    texts, source = sample_posts(options.data, sample_size)
    converted = convert_emojis(pl.Series(texts), "text")
    posts = converted.filter(converted != pl.Series(texts)).unique(maintain_order=True).to_list()
    posts = posts[: int(SERVER_POST_COUNT * options.scale)]
    with serve_chat_completions(handle_request) as url:
        seconds, peak_gb = run_in_subprocess(time_concurrent_requests, posts, url)
        reference_seconds = time_serial_requests(posts, url)
    return {
        "ratio": reference_seconds / seconds,
        "peak_gb": peak_gb,
        "posts_per_second": len(posts) / seconds,
        "in_process_ratio": measure_local_speedup(posts[: int(LOCAL_POST_COUNT * options.scale)]),
        "posts": source,
    }
