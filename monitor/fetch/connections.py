"""Connections that go only to admitted addresses, and that are cut when their time is up.

A socket's timeout is for each read, so a server that drips bytes would never meet it.
"""

import http.client
import os
import re
import socket
import ssl
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

import requests
import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection, ProxyConfig
from urllib3.util import parse_url

from analysis.base.plain_text import in_bytes
from monitor.base.urls import origin_of
from monitor.fetch.addresses import AddressPolicy, resolve
from monitor.fetch.deadlines import Deadlines
from monitor.fetch.fetch_errors import FetchError

# Real sites pass the library's 100 with cookies alone; fetch.max_headers is the limit that counts.
_MOST_HEADER_LINES = 20_000
http.client._MAXHEADERS = _MOST_HEADER_LINES  # type: ignore[attr-defined]

_HEADER = re.compile(rb"([\w!#$%&'*+.^`|~-]+)[ \t]*:(.*)", re.DOTALL)

_deadlines = Deadlines()

Origin = tuple[str, str, int | None]


@dataclass(frozen=True)
class Route:
    """All that two requests must have in common to share a connection."""

    origin: Origin
    proxy: str | None = field(repr=False)  # With its login.
    tls: ssl.SSLContext | None
    authorization: str | None = field(repr=False)  # Some servers sign in the connection, and not the request.


class Guard:
    """Watches over one exchange."""

    def __init__(self, seconds: float, reach: AddressPolicy, max_headers: int) -> None:
        self.reach = reach
        self.max_headers = max_headers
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

    def connect(self, host: str, port: int) -> tuple[socket.socket, str]:
        """Return a watched socket to the host, and its address."""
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
        self.watch(connected)
        return connected, address

    def watch(self, connected: socket.socket) -> None:
        """Cut the socket at the deadline, through a descriptor of our own, as TLS takes over the original's."""
        self._sockets.append(socket.socket(fileno=os.dup(connected.fileno())))
        if self.seconds_left <= 0:  # The watcher may have been here already.
            self._cut()

    def _cut(self) -> None:
        for held in self._sockets:
            with suppress(OSError):
                held.shutdown(socket.SHUT_RDWR)


class Connection:
    """A connection to a server, or to the proxy that leads there. It serves one exchange at a time."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self.opened_at = time.monotonic()
        self.failed_at_proxy = False
        self._is_forwarded = bool(route.proxy) and route.origin[0] == "http"
        self._http = _unopened(route)

    @property
    def address(self) -> str:
        return self._http.address

    def send(self, request: requests.PreparedRequest, guard: Guard) -> urllib3.HTTPResponse:
        """Send the request, connecting first if need be, and return the response with its body unread."""
        self._http.guard = guard
        self._http.timeout = max(guard.seconds_left, 0.001)
        if self._http.sock:
            guard.watch(self._http.sock)
        else:
            self._open()
        target = request.path_url
        headers: dict[str, Any] = dict(request.headers)
        if self._is_forwarded:
            target = parse_url(str(request.url))._replace(auth=None, fragment=None).url
            headers |= _proxy_login(self.route)
        with suppress(BrokenPipeError, ConnectionResetError):  # A server may answer before it has read the body.
            self._http.request(
                str(request.method), target, request.body, headers, preload_content=False, decode_content=False
            )
        return self._http.getresponse()

    def is_open(self) -> bool:
        """Tell whether the last response left it open."""
        return not self._http.is_closed

    def is_quiet(self) -> bool:
        """Tell whether the server has neither closed it nor sent anything unasked."""
        return self._http.is_connected

    def limit_silence(self, seconds: float) -> None:
        if self._http.sock:
            self._http.sock.settimeout(seconds)

    def close(self) -> None:
        self._http.close()

    def _open(self) -> None:
        try:
            self._http.connect()
        except Exception:
            self.failed_at_proxy = bool(self.route.proxy) and not self._http.has_connected_to_proxy
            raise


def _unopened(route: Route) -> "_PlainConnection":
    scheme, host, port = route.origin
    first_scheme, first_host, first_port = origin_of(route.proxy) if route.proxy else route.origin
    if route.proxy and scheme == "https":
        config = ProxyConfig(route.tls, False, None, None)
        tunnel = _TLSConnection(
            first_host, first_port, ssl_context=route.tls, proxy=parse_url(route.proxy), proxy_config=config
        )
        tunnel.set_tunnel(host, port, _proxy_login(route), first_scheme)
        return tunnel
    if first_scheme == "https":
        return _TLSConnection(first_host, first_port, ssl_context=route.tls)
    return _PlainConnection(first_host, first_port)


def _proxy_login(route: Route) -> dict[str, str]:
    user, password = requests.utils.get_auth_from_url(route.proxy or "")
    if not user:
        return {}
    login = urllib3.make_headers(basic_auth=f"{user}:{password}")
    return {"Proxy-Authorization": login["authorization"]}


class _PlainConnection(HTTPConnection):
    guard: Guard  # That of the present exchange.
    address: str

    def _new_conn(self) -> socket.socket:
        connected, self.address = self.guard.connect(self._dns_host.strip("[]"), self.port)
        return connected

    def response_class(self, *arguments: Any, **options: Any) -> http.client.HTTPResponse:  # type: ignore[override]
        return _BoundedResponse(self.guard.max_headers, *arguments, **options)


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
        """Return the next line, mended or passed over as in a browser. The library would stop at a malformed one."""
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
