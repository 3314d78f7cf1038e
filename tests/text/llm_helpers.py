"""A recording mock of a chat completions server, and a short way to run the rewrite against it."""

import json
from contextlib import contextmanager

import polars as pl

from benchmarks.chat_server import build_completion, serve_chat_completions
from botsift.text.llm.rewrite import rewrite_posts
from botsift.text.llm.settings import RewriteSettings

POSTS = [f"post {index} fire" for index in range(30)]


def get_post(request):
    return request["messages"][-1]["content"]


def build_uppercase_completion(request):
    return build_completion(get_post(request).upper())


def build_error(status, message, error_type="invalid_request_error", param=None, code=None):
    body = {"message": message, "type": error_type, "param": param, "code": code}
    return status, json.dumps({"error": body}).encode()


class MockServer:
    """Records each request, and answers it with `respond(request)`."""

    def __init__(self, respond):
        self.respond = respond
        self.url = None
        self.requests = []
        self.headers = []

    def __call__(self, request, headers):
        self.requests.append(request)
        self.headers.append(headers)
        return self.respond(request)

    @property
    def posts(self):
        return [get_post(request) for request in self.requests]


@contextmanager
def serve_mock(respond=build_uppercase_completion, **options):
    server = MockServer(respond)
    with serve_chat_completions(server, **options) as server.url:
        yield server


def run_rewrite(url, posts=POSTS, in_scope=None, successor=None, **settings):
    """Return the texts that result from rewriting `posts` at `url`, and the counts."""
    changes = pl.LazyFrame({"account_id": "a", "position": range(len(posts)), "text": posts})
    rewritten, counts = rewrite_posts(
        changes,
        pl.lit(True) if in_scope is None else in_scope,
        RewriteSettings(backend="openai", base_url=url, **settings),
        successor=successor,
    )
    return rewritten.collect()["text"].to_list(), counts
