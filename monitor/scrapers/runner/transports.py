"""Hands what a scraper fetches with requests, httpx or urllib to domdrift, below their sessions and redirects."""

from __future__ import annotations

import http.client
import io
import time
from base64 import b64decode
from collections.abc import Callable, Iterable
from typing import Any
from urllib.error import URLError

from .channel import Message
from .failures import RunError
from .import_hooks import after_import
from .results import Run, request_message

_LONGEST_PAUSE_TAKEN_OVER = 30
_sleep = time.sleep


class _Transport:
    """For one run."""

    current: _Transport | None = None

    def __init__(self, run: Run, is_in_a_crawl: bool) -> None:
        self._is_aside = is_in_a_crawl
        self._run, self._pause, self._has_fetched = run, 0.0, False

    def send(self, request: Message, proxy: str | None, connection_error: Callable[[str], Exception]) -> Message:
        said = self._run.ask({**request, "proxy": proxy, "pause": self._pause, "is_aside": self._is_aside})
        self._pause, self._has_fetched = 0.0, True
        if "refused" in said and said["ends_run"] and not self._is_aside:
            self._run.finish()
        if "response" not in said:
            raise connection_error(said.get("error") or said["refused"])
        response: Message = said["response"]
        return response

    def sleep(self, seconds: float) -> None:
        """A pause after a fetch is for the site's sake. domdrift takes it, and not when it answers from a recording."""
        if self._has_fetched and seconds <= _LONGEST_PAUSE_TAKEN_OVER:
            self._pause, self._has_fetched = seconds, False
        else:
            _sleep(seconds)


def install() -> None:
    after_import({"requests.adapters": _in_requests, "httpx": _in_httpx, "urllib.request": _in_urllib})
    time.sleep = lambda seconds: (_Transport.current.sleep if _Transport.current else _sleep)(seconds)  # type: ignore[arg-type]


def answer_through(run: Run, *, is_in_a_crawl: bool = False) -> None:
    _Transport.current = None if run.network else _Transport(run, is_in_a_crawl)


def _answer(
    sent: tuple[str, str, Iterable[tuple[Any, Any]], Any], proxy: str | None, error: Callable[[str], Exception]
) -> Message:
    if _Transport.current is None:
        raise RunError("connection", f"it fetches {sent[0]} while it is imported")
    return _Transport.current.send(request_message(*sent), proxy, error)


def _http_response(answer: Message, method: str) -> http.client.HTTPResponse:
    """Return the answer as the standard library's own parser reads it, which is where cookie jars look."""
    lines = [f"HTTP/1.1 {answer['status']} {http.client.responses.get(answer['status'], '')}"]
    lines += [f"{name}: {value}" for name, value in answer["headers"]]
    head = "\r\n".join([*lines, "", ""]).encode("latin-1", "replace")
    response = http.client.HTTPResponse(_Socket(head + b64decode(answer["body"])), method=method)  # type: ignore[arg-type]
    response.begin()
    return response


def _in_requests(module: Any) -> None:
    def send(adapter: Any, request: Any, *_: Any, proxies: Any = None, **__: Any) -> Any:
        from urllib3 import HTTPResponse

        sent = request.url, request.method, request.headers.items(), request.body
        answer = _answer(sent, module.select_proxy(request.url, proxies), module.ConnectionError)
        raw: Any = _http_response(answer, request.method)
        wrapped = {"reason": raw.reason, "original_response": raw, "request_method": request.method}
        built = adapter.build_response(
            request, HTTPResponse(raw, raw.getheaders(), raw.status, preload_content=False, **wrapped)
        )
        built.url = answer["url"] or built.url
        return built

    module.HTTPAdapter.send = send


def _in_httpx(httpx: Any) -> None:
    def handle(transport: Any, request: Any, body: bytes) -> Any:
        through = getattr(transport._pool, "_proxy_url", None)
        login = [pair for pair in getattr(transport._pool, "_proxy_headers", ()) if through]
        sent = str(request.url), request.method, [*request.headers.raw, *login], body
        answer = _answer(sent, through and bytes(through).decode(), httpx.ConnectError)
        request.url = httpx.URL(answer["url"] or request.url)
        headers = [(name.encode(), value.encode("latin-1", "replace")) for name, value in answer["headers"]]
        return httpx.Response(answer["status"], headers=headers, stream=httpx.ByteStream(b64decode(answer["body"])))

    async def handle_async(transport: Any, request: Any) -> Any:
        return handle(transport, request, await request.aread())

    httpx.HTTPTransport.handle_request = lambda transport, request: handle(transport, request, request.read())
    httpx.AsyncHTTPTransport.handle_async_request = handle_async


def _in_urllib(module: Any) -> None:
    def do_open(_handler: Any, _connection: Any, request: Any, **_: Any) -> Any:
        proxy = f"http://{request.host}" if request.has_proxy() or request._tunnel_host else None
        headers = [(name, value) for name, value in request.header_items() if name != "Host"]
        answer = _answer((request.full_url, request.get_method(), headers, request.data), proxy, URLError)
        response: Any = _http_response(answer, request.get_method())
        response.url, response.msg = answer["url"] or request.full_url, response.reason
        return response

    module.AbstractHTTPHandler.do_open = do_open


class _Socket(io.BytesIO):
    def makefile(self, *_: object) -> _Socket:
        return self
