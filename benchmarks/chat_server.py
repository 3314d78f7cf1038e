"""A chat completions server on loopback, for the rewrite benchmark and the tests."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, override

type Response = tuple[int, bytes]  # HTTP status and body
type Responder = Callable[[dict[str, Any], Any], Response]  # takes the request body and headers


def build_completion(
    text: str | None, finish_reason: str = "stop", token_count: int = 100, **message_fields: str
) -> Response:
    """Return a successful response whose message has `text` and any other `message_fields`."""
    message = {"role": "assistant", "content": text, **message_fields}
    choice = {"index": 0, "message": message, "finish_reason": finish_reason}
    body = {"choices": [choice], "usage": {"total_tokens": token_count}}
    return 200, json.dumps(body).encode()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


@contextmanager
def serve_chat_completions(respond: Responder, retry_after: float | None = 0.01) -> Iterator[str]:
    """Answer each request with `respond`, and yield the server's base URL.

    An error response has a Retry-After header of `retry_after` seconds, unless that is None.
    """

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def handle(self) -> None:
            # The client may time out or be killed.
            with suppress(ConnectionError, json.JSONDecodeError):
                super().handle()

        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, body = respond(request, self.headers)
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            if status >= 400 and retry_after is not None:
                self.send_header("Retry-After", str(retry_after))
            self.end_headers()
            self.wfile.write(body)

        @override
        def log_message(self, *_: Any) -> None:
            pass

    with _Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
