"""Connections that go only to admitted addresses, and that are cut when their time is up.

The timeout of requests is for each read, so a server that drips bytes would never meet it.
"""

import http.client
import re
import socket
import ssl
import time
from contextlib import suppress
from typing import Any, Self

from requests.adapters import HTTPAdapter
from urllib3.connection import HTTPConnection, HTTPSConnection

from analysis.base.plain_text import in_bytes
from monitor.fetch.addresses import AddressPolicy, resolve
from monitor.fetch.deadlines import Deadlines
from monitor.fetch.fetch_errors import FetchError

# Real sites pass the library's 100 with cookies alone; fetch.max_headers is the limit that counts.
_MOST_HEADER_LINES = 20_000
http.client._MAXHEADERS = _MOST_HEADER_LINES  # type: ignore[attr-defined]

_HEADER = re.compile(rb"([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)", re.DOTALL)

_deadlines = Deadlines()


class Guard:
    """Watches over one exchange."""

    def __init__(self, seconds: float, reach: AddressPolicy, max_headers: int) -> None:
        self.reach = reach
        self.max_headers = max_headers
        self.address: str | None = None
        self._deadline = time.monotonic() + seconds
        self._sockets: list[socket.socket] = []

    def __enter__(self) -> Self:
        _deadlines.set(self._cut, self._deadline)
        return self

    def __exit__(self, *_: object) -> None:
        _deadlines.cancel(self._cut)
        for held in self._sockets:
            held.close()

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    def connect(self, host: str, port: int) -> socket.socket:
        # The address that was checked is the one that is used, so a second look-up cannot swap it.
        addresses = self.reach.admitted(host, resolve(host, self.seconds_left))
        while True:
            address, *addresses = addresses
            try:
                # An address that never answers leaves time for the next.
                share = max(self.seconds_left / (2 if addresses else 1), 0.001)
                connected = socket.create_connection((address, port), share)
                break
            except OSError:
                if not addresses:
                    raise
        connected.settimeout(max(self.seconds_left, 0.001))
        self.address = address
        self._sockets.append(connected.dup())  # TLS takes over the original's descriptor.
        return connected

    def _cut(self) -> None:
        for held in self._sockets:
            with suppress(OSError):
                held.shutdown(socket.SHUT_RDWR)


class GuardedAdapter(HTTPAdapter):
    def __init__(self, guard: Guard, tls: ssl.SSLContext | None) -> None:
        super().__init__(pool_maxsize=1)
        self._guard = guard
        self._tls = tls

    def get_connection_with_tls_context(self, *arguments: Any, **options: Any) -> Any:
        pool: Any = super().get_connection_with_tls_context(*arguments, **options)
        pool.conn_kw["guard"] = self._guard
        pool.ConnectionCls = _PlainConnection
        if pool.scheme == "https":
            pool.ConnectionCls = _TLSConnection
            pool.conn_kw["ssl_context"] = self._tls
        return pool

    def proxy_manager_for(self, proxy: str, **options: Any) -> Any:
        return super().proxy_manager_for(proxy, proxy_ssl_context=self._tls, **options)

    def build_response(self, _: Any, response: Any) -> Any:
        """urllib3's own is all that is read."""
        return response

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """The shared context verifies. Left to itself, requests would load the certificates for each connection."""


class _PlainConnection(HTTPConnection):
    def __init__(self, *arguments: Any, guard: Guard, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._guard = guard

    def _new_conn(self) -> socket.socket:
        return self._guard.connect(self._dns_host.strip("[]"), self.port)

    def response_class(self, *arguments: Any, **options: Any) -> http.client.HTTPResponse:  # type: ignore[override]
        return _BoundedResponse(self._guard.max_headers, *arguments, **options)


class _TLSConnection(_PlainConnection, HTTPSConnection):
    pass


class _BoundedResponse(http.client.HTTPResponse):
    def __init__(self, max_headers: int, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._max_headers = max_headers

    def begin(self) -> None:
        stream = self.fp
        self.fp = _HeaderLines(stream, self._max_headers)  # type: ignore[assignment]
        try:
            super().begin()
        finally:
            self.fp = self.fp and stream

    def _read_status(self) -> tuple[str, int, str]:
        # The library skips only 100, and would take 103 Early Hints for the answer.
        version, status, phrase = super()._read_status()  # type: ignore[misc]
        return version, 100 if 101 < status < 200 else status, phrase


class _HeaderLines:
    def __init__(self, stream: Any, limit: int) -> None:
        self._stream = stream
        self._limit = limit
        self._read = 0
        self._lines = 0
        self._awaits_status = True
        self.close = stream.close

    def readline(self, size: int) -> bytes:
        """The library would stop at a malformed line, and lose all that follow. Browsers mend it, or pass over it."""
        while True:
            line = self._next(size)
            is_status, self._awaits_status = self._awaits_status, line in (b"\r\n", b"\n", b"")
            if is_status or self._awaits_status:
                return line
            text = line.rstrip(b"\r\n").replace(b"\r", b" ")
            if header := _HEADER.fullmatch(text):
                return b"%s:%s\r\n" % header.groups()
            if text.startswith((b" ", b"\t")):
                return text + b"\r\n"

    def _next(self, size: int) -> bytes:
        line: bytes = self._stream.readline(size)
        self._read += len(line)
        self._lines += 1
        if self._read > self._limit or len(line) == size or self._lines > _MOST_HEADER_LINES:
            raise FetchError(
                f"the headers are longer than fetch.max_headers ({in_bytes(self._limit)}), "
                f"or one is over 64 kB, or there are over {_MOST_HEADER_LINES:,}",
                permanent=True,
            )
        return line
