"""A real HTTP server on loopback, whose answers a test sets."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: bytes | str = b""
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Seen:
    method: str
    path: str
    headers: dict  # Names in lower case.
    body: bytes
    connection: tuple  # The client's address and port.


class Site:
    """`site[path]` is a body, a Reply, or a list of them served in turn, the last for ever.

    It can also be a function of the request's handler, which returns one of those or writes raw bytes and returns None.
    """

    def __init__(self, address="127.0.0.1", tls=None, closes_within=0.01, keeps_alive=False):
        self.requests = []
        self._routes = {}
        self._server = ThreadingHTTPServer((address, 0), _KeepingHandler if keeps_alive else _Handler)
        self._server.site = self
        self._server.handle_error = lambda *_: None
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.origin = f"{'https' if tls else 'http'}://{address}:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(closes_within,), daemon=True).start()

    def __setitem__(self, path, answer):
        self._routes[path] = answer

    def url(self, path="/"):
        return self.origin + path

    def seen(self, path):
        return [request for request in self.requests if request.path == path]

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def reply_to(self, handler):
        answer = self._routes.get(handler.path, Reply("not found", 404))
        if isinstance(answer, list):
            answer = answer.pop(0) if len(answer) > 1 else answer[0]
        if callable(answer):
            answer = answer(handler)
        return Reply(answer) if isinstance(answer, bytes | str) else answer


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.sent = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.site.requests.append(Seen(self.command, self.path, headers, self.sent, self.client_address))
        with suppress(ConnectionError):
            if reply := self.server.site.reply_to(self):
                self._send(reply)
                return
        self.close_connection = True

    do_POST = do_PUT = do_HEAD = do_GET

    def _send(self, reply):
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        self.send_response(reply.status)
        for name, value in ({"Content-Type": "text/html", "Content-Length": len(body)} | reply.headers).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _KeepingHandler(_Handler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
