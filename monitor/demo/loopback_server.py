"""Runs the demo's HTTP servers on loopback."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import TCPServer

_STOP_CHECK_SECONDS = 0.05


class QuietHandler(BaseHTTPRequestHandler):
    timeout = 5  # So that a browser's idle connection cannot hold up the demo.

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def listening(handler: type[QuietHandler]) -> Iterator[str]:
    """Yields the server's origin."""
    # Not HTTPServer, whose start waits for a reverse DNS look-up.
    with TCPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(_STOP_CHECK_SECONDS,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
