import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from conftest import set_params
from llm_helpers import (
    POSTS,
    build_error,
    build_uppercase_completion,
    get_post,
    run_rewrite,
    serve_mock,
)

from benchmarks.chat_server import build_completion
from botsift.core.errors import BotsiftError
from botsift.core.tables import select_newest_posts
from botsift.text.llm.completion import Completion
from botsift.text.llm.rewrite import DryRun, select_posts_in_scope
from botsift.text.llm.settings import RewriteSettings
from botsift.text.llm.store import load_completions

pytestmark = pytest.mark.usefixtures("cold_cache")

TRANSIENT_FAILURES = {1: (429, b"{}"), 2: (500, b""), 3: (200, b'{"choi'), 4: (200, b"{}")}


def test_post_is_sent_once_per_model_request_and_server():
    with serve_mock() as server, serve_mock() as other_server:
        with ThreadPoolExecutor() as executor:  # like parallel experiments
            futures = [executor.submit(run_rewrite, server.url, POSTS * 2) for _ in range(3)]
        for future in futures:
            assert future.result()[0] == [post.upper() for post in POSTS * 2]
        assert sorted(server.posts) == sorted(POSTS)
        run_rewrite(server.url + "/")
        run_rewrite(server.url, model="another")
        run_rewrite(server.url, extra={"top_k": 1})
        run_rewrite(other_server.url)
    assert (len(server.posts), len(other_server.posts)) == (3 * len(POSTS), len(POSTS))


def test_scope_limits_sent_posts():
    accounts = pl.DataFrame({"id": ["a"], "label": [1]})
    is_embedded = select_newest_posts(2)
    unlabelled = select_posts_in_scope(
        accounts.clear(), RewriteSettings(scope="labelled"), is_embedded
    )
    embedded = select_posts_in_scope(accounts, RewriteSettings(scope="embedded"), is_embedded)
    with serve_mock() as server:
        run_rewrite(server.url, in_scope=unlabelled)
        assert not server.requests
        texts, _ = run_rewrite(server.url, in_scope=embedded)
    assert texts == [POSTS[0].upper(), POSTS[1].upper(), *POSTS[2:]]


def test_dry_run_and_insufficient_budget_send_nothing():
    with serve_mock() as server:
        plan = rf"30 posts to send to gpt-6-luna at {server.url}, about [\d,]+ tokens"
        with pytest.raises(DryRun, match=plan):
            run_rewrite(server.url, dry_run=True)
        with pytest.raises(BotsiftError, match=r"-S rewrite\.token_budget=\d+"):
            run_rewrite(server.url, token_budget=1000)
    assert not server.requests


def test_budget_stops_run_above_estimate():
    with serve_mock(lambda request: build_completion(get_post(request), token_count=300)) as server:
        with pytest.raises(BotsiftError, match="token_budget is 6,000"):
            run_rewrite(server.url, token_budget=6000)
        assert 5000 < 300 * len(server.requests) <= 6000
        run_rewrite(server.url)
    assert sorted(server.posts) == sorted(POSTS)


def test_budget_includes_reasoning_tokens():
    token_counts = []

    def consume_all_tokens(request):
        token_counts.append(200 + request["max_tokens"])
        return build_completion("", "length", token_counts[-1], reasoning="Okay, so")

    with (
        serve_mock(consume_all_tokens) as server,
        pytest.raises(BotsiftError, match="token_budget is 9,000"),
    ):
        run_rewrite(server.url, token_budget=9000)
    assert 6000 < sum(token_counts) <= 9000


def test_rejected_completions_keep_text_and_are_counted():
    responses = dict.fromkeys(POSTS, build_completion("I can't wait!")) | {
        POSTS[0]: build_completion(None),
        POSTS[1]: build_completion("Half a sent", "length"),
        POSTS[2]: build_completion("I'm sorry, but I can't help with that."),
        POSTS[3]: build_error(400, "no", code="content_filter"),
        POSTS[4]: build_completion("x" * 81),
    }
    with serve_mock(lambda request: responses[get_post(request)]) as server:
        texts, counts = run_rewrite(server.url)
        assert texts == POSTS[:5] + ["I can't wait!"] * 25
        assert counts.rejected == {"cut off": 1, "empty": 1, "refused": 2, "too long": 1}
        with pytest.raises(BotsiftError, match=r"5 of 30 completions.*rejected"):
            run_rewrite(server.url, max_rejected=0.1)


def test_high_rejection_rate_stops_early():
    with (
        serve_mock(lambda _: build_completion("")) as server,
        pytest.raises(BotsiftError, match="rejected"),
    ):
        run_rewrite(server.url, [f"post {index}" for index in range(500)], concurrency=4)
    assert len(server.requests) < 60


@pytest.mark.parametrize("post_count", [30, 200], ids=["fails at end", "stops early"])
def test_truncated_completions_are_retried_after_failure(post_count):
    posts = [f"post {index}" for index in range(post_count)]
    with serve_mock(lambda _: build_completion("Half", "length")) as server:
        with pytest.raises(BotsiftError, match="cut off"):
            run_rewrite(server.url, posts, concurrency=4)
        server.respond = build_uppercase_completion
        assert run_rewrite(server.url, posts)[0] == [post.upper() for post in posts]


def test_truncated_completions_within_limit_are_not_resent_and_do_not_stop_later_run():
    def truncate_some_posts(request):
        post = get_post(request)
        return build_completion(post, "length" if post < "post 5" else "stop")

    posts = [f"post {index}" for index in range(105)]
    with serve_mock(truncate_some_posts) as server:
        run_rewrite(server.url, posts, max_rejected=0.49)
        run_rewrite(server.url, posts, max_rejected=0.49)
        assert len(server.requests) == 105
        _, counts = run_rewrite(server.url, [*posts, "z"], max_rejected=0.49)
    assert counts.rejected == {"cut off": 50}


def test_successor_receives_only_posts_without_stored_completion():
    retired_models = set()

    def send_model_name(request):
        if request["model"] in retired_models:
            return build_error(404, "The model `old` has been deprecated", code="model_not_found")
        return build_completion(request["model"])

    with serve_mock(send_model_name) as server:
        run_rewrite(server.url, POSTS[:2], model="old")
        retired_models.add("old")
        remedy = r"Set rewrite\.model to .*gpt-6-luna.*--rewrite-model"
        with pytest.raises(BotsiftError, match=remedy):
            run_rewrite(server.url, POSTS[:3], model="old")
        with pytest.raises(DryRun, match="1 posts to send to new"):
            run_rewrite(server.url, POSTS[:3], model="old", successor="new", dry_run=True)
        texts, _ = run_rewrite(server.url, POSTS[:3], model="old", successor="new")
    assert texts == ["old", "old", "new"]


@pytest.mark.parametrize(
    ("post", "text", "expected"),
    [
        ("saw </think>", "I saw </think> today", "I saw </think> today"),
        ("fire", "Hm.\n</think>\nHot!", "Hot!"),
    ],
)
def test_think_tag_ends_reasoning_unless_in_post(post, text, expected):
    assert Completion(text, "stop", 1).extract_rewrite(post) == expected


def test_killed_stage_resumes_with_unreliable_server(project, tmp_path):
    for stage_name in ("ingest", "plan", "emoji"):
        shutil.copytree(project / "data" / stage_name, tmp_path / "data" / stage_name)
    shutil.copy(project / "params.yaml", tmp_path)
    texts = pl.read_parquet(tmp_path / "data/emoji/posts.parquet")["text"]
    attempt_counts, completed_posts = Counter(), []

    def handle_unreliably(request):
        post = get_post(request)
        attempt_counts[post] += 1
        failure_index = sum(post.encode()) % 8 if attempt_counts[post] == 1 else None
        if failure_index == 0:
            time.sleep(0.8)  # longer than rewrite.timeout
        if failure_index in TRANSIENT_FAILURES:
            return TRANSIENT_FAILURES[failure_index]
        completed_posts.append(post)
        if len(completed_posts) == 20:
            process.kill()
        return build_uppercase_completion(request)

    command = [sys.executable, "-m", "stages.rewrite"]
    with serve_mock(handle_unreliably) as server:
        params = {"backend": "openai", "base_url": server.url, "timeout": 0.5, "concurrency": 4}
        set_params(tmp_path, {f"rewrite.{key}": value for key, value in params.items()})
        process = subprocess.Popen(command, cwd=tmp_path)
        assert process.wait() == -signal.SIGKILL
        assert not (tmp_path / "data/rewrite").exists()
        stored = load_completions(RewriteSettings(**params), texts.to_list())
        first_run_request_count = len(server.requests)
        subprocess.run(command, cwd=tmp_path, check=True)
    assert stored
    assert stored.keys().isdisjoint(server.posts[first_run_request_count:])
    rewritten = pl.read_parquet(tmp_path / "data/rewrite/posts.parquet")["text"]
    assert rewritten.equals(texts.str.to_uppercase())
