"""Answers what a function fetches with requests, httpx or urllib, from stored captures."""

from __future__ import annotations

import io
import time
from base64 import b64decode
from collections.abc import Callable, Iterable
from typing import Any

from .channel import Message
from .failures import RunError
from .import_hooks import after_import
from .results import Results, request_message

_LONGEST_PAUSE_SKIPPED = 30
_CONNECTION_HEADERS = ("host", "connection", "content-length", "accept-encoding", "transfer-encoding")
_LIBRARY_AGENTS = ("python-requests/", "python-httpx/", "Python-urllib/")
_sleep = time.sleep


class Answers:
    """For one run."""

    current: Answers | None = None

    def __init__(self, ask: Callable[[Message], Any], results: Results, network: bool) -> None:
        self._ask, self._results, self._network = ask, results, network
        self._given: list[Message] = []
        self._unanswered: list[Message] = []
        self.has_fetched = False

    def __enter__(self) -> None:
        Answers.current, time.sleep = self, self._pause  # type: ignore[assignment]

    def __exit__(self, *_: object) -> None:
        """Whatever the function made of a missing capture says nothing about the site."""
        Answers.current, time.sleep = None, _sleep
        if self._unanswered:
            raise RunError("uncaptured", f"it asked for {self._unanswered[0]['url']}, of which there is no capture")

    def to(self, request: Message) -> Message | None:
        """None if the request is to go to the network."""
        if request not in self._results.requests:
            self._results.add_request(request)
        response: Message | None = self._ask({"ask": request})["response"]
        self.has_fetched = bool(response) or not self._network
        if response:
            self._given.append(response)
        if response or self._network:
            return response
        is_new = request not in self._unanswered
        self._unanswered.append(request)
        # In a loop over links, one of the others stands in, so that a single run shows all that it will ask for.
        if is_new and self._given[1:]:
            return {**self._given[-1], "url": request["url"]}
        raise RunError("uncaptured", request["url"])

    def _pause(self, seconds: float) -> None:
        """A pause after a fetch is for the site's sake."""
        is_polite, self.has_fetched = self.has_fetched and seconds <= _LONGEST_PAUSE_SKIPPED, False
        _sleep(0 if is_polite else seconds)


def install() -> None:
    after_import({"requests.adapters": _in_requests, "httpx": _in_httpx, "urllib.request": _in_urllib})


def _answer(url: str, method: str, headers: Iterable[tuple[Any, Any]], body: Any) -> Message | None:
    if Answers.current is None:
        return None
    request = request_message(url, method, headers, body)
    request["headers"] = {
        name: value
        for name, value in request["headers"].items()
        if name.lower() not in _CONNECTION_HEADERS and value != "*/*" and not value.startswith(_LIBRARY_AGENTS)
    }
    return Answers.current.to(request)


def _parts(response: Message) -> tuple[int, dict[str, str], bytes]:
    body = b64decode(response["body"])
    headers = {
        "Content-Type": response["content_type"] or response["likely_type"],
        "Content-Length": str(len(body)),
    }
    return response["status"], headers, body


def _in_requests(module: Any) -> None:
    usual = module.HTTPAdapter.send

    def send(adapter: Any, request: Any, *args: Any, **keywords: Any) -> Any:
        if not (response := _answer(request.url, request.method, request.headers.items(), request.body)):
            return usual(adapter, request, *args, **keywords)
        from urllib3 import HTTPResponse

        status, headers, body = _parts(response)
        built = adapter.build_response(request, HTTPResponse(io.BytesIO(body), headers, status, preload_content=False))
        built.url = response["url"]
        return built

    module.HTTPAdapter.send = send


def _in_httpx(httpx: Any) -> None:
    usual, usual_async = httpx.HTTPTransport.handle_request, httpx.AsyncHTTPTransport.handle_async_request

    def stored(request: Any, sent: bytes) -> Any:
        if not (response := _answer(str(request.url), request.method, request.headers.raw, sent)):
            return None
        status, headers, body = _parts(response)
        request.url = httpx.URL(response["url"])
        return httpx.Response(status, headers=headers, stream=httpx.ByteStream(body))

    def handle(transport: Any, request: Any) -> Any:
        return stored(request, request.read()) or usual(transport, request)

    async def handle_async(transport: Any, request: Any) -> Any:
        return stored(request, await request.aread()) or await usual_async(transport, request)

    httpx.HTTPTransport.handle_request, httpx.AsyncHTTPTransport.handle_async_request = handle, handle_async


def _in_urllib(module: Any) -> None:
    usual = module.AbstractHTTPHandler.do_open

    def do_open(handler: Any, connection: Any, request: Any, **keywords: Any) -> Any:
        if not (response := _answer(request.full_url, request.get_method(), request.header_items(), request.data)):
            return usual(handler, connection, request, **keywords)
        status, headers, body = _parts(response)
        head = f"HTTP/1.1 {status} Stored\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        built = module.http.client.HTTPResponse(_Socket(head.encode(errors="replace") + b"\r\n" + body))
        built.begin()
        built.url, built.msg = response["url"], built.reason
        return built

    module.AbstractHTTPHandler.do_open = do_open


class _Socket(io.BytesIO):
    def makefile(self, *_: object) -> _Socket:
        return self
