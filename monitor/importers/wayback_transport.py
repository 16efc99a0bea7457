"""Carries the wayback client's requests: to the chosen server only, within our limits, and paced by our clock."""

import io
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from requests.adapters import BaseAdapter
from requests.cookies import RequestsCookieJar
from wayback import WaybackClient, WaybackSession

from analysis.base.errors import DomdriftError
from monitor.base.clock import Clock
from monitor.config.settings import FetchSettings
from monitor.fetch.addresses import AddressPolicy
from monitor.fetch.exchange import exchange
from monitor.fetch.fetch_errors import FetchError
from monitor.fetch.http_messages import Request, Response
from monitor.fetch.redirects import prepare, proxy_for

# The client knows no other address, so it is left to believe in this one.
WAYBACK = "https://web.archive.org"
# The client's own defaults, which are four fifths of what the service allows.
_SECONDS_BETWEEN = {"search": 2.5, "capture": 0.125}
_PAUSE_AFTER_429 = 60
_PASSING = frozenset({429, 500, 502, 503, 504})


class ArchiveDownError(DomdriftError):
    """The archive cannot be used for now, so no other page would fare better."""


def wayback_client(settings: FetchSettings, clock: Clock, server: str) -> Any:
    session = WaybackSession(retries=0, search_calls_per_second=0, memento_calls_per_second=0)
    session.trust_env = False
    transport = _Transport(settings, clock, server.rstrip("/"))
    for scheme in ("http://", "https://"):
        session.mount(scheme, transport)
    return WaybackClient(session)


class _Transport(BaseAdapter):
    def __init__(self, settings: FetchSettings, clock: Clock, server: str) -> None:
        super().__init__()
        self._settings, self._clock, self._server = settings, clock, server
        self._free_at: dict[str, datetime] = {}

    def close(self) -> None:
        """No connection is kept."""

    def send(self, request: requests.PreparedRequest, *_: Any, **__: Any) -> requests.Response:
        if urlsplit(str(request.url)).netloc != urlsplit(WAYBACK).netloc:
            raise FetchError("the archive redirected to another site", permanent=True)
        answer = self._with_retries(request.path_url)
        response = requests.Response()
        response.request, response.url, response.status_code = request, str(request.url), answer.status
        response.raw = io.BytesIO(answer.body or b"")
        response.headers.update(answer.headers)
        if location := answer.headers.get("location"):
            with suppress(ValueError):
                location = urljoin(answer.url, location) if location.startswith("/") else location
            own = location.startswith(self._server + "/")
            response.headers["location"] = WAYBACK + location.removeprefix(self._server) if own else location
        return response

    def _with_retries(self, path: str) -> Response:
        settings, is_search = self._settings, path.startswith("/cdx")
        for tried in range(settings.retries + 1):
            pause, answer = settings.retry_delay * 2**tried, None
            try:
                answer = self._once(path, "search" if is_search else "capture")
            except FetchError as error:
                if error.permanent and not is_search:
                    raise
                cause = str(error)
            else:
                # With Memento-Datetime, the status is the archived page's own.
                if answer.status not in _PASSING or "memento-datetime" in answer.headers:
                    return answer
                cause, asked = f"it answered {answer.status}", answer.headers.get("retry-after", "")
                pause = float(asked) if asked.isdecimal() else _PAUSE_AFTER_429 if answer.status == 429 else pause
            if tried == settings.retries or pause > settings.max_retry_after:
                break
            self._clock.sleep(pause)
        if answer and answer.status != 429 and not is_search:  # Some captures never play, while the rest do.
            return answer
        raise ArchiveDownError(
            f"{self._server} cannot be used now: {cause}. What came is stored; run the command again later to go on."
        )

    def _once(self, path: str, kind: str) -> Response:
        if kind in self._free_at:
            self._clock.sleep((self._free_at[kind] - self._clock.now()).total_seconds())
        self._free_at[kind] = self._clock.now() + timedelta(seconds=_SECONDS_BETWEEN[kind])
        settings, hop, jar = self._settings, Request(self._server + path), RequestsCookieJar()
        prepared, proxy = prepare(hop, settings, jar), proxy_for(hop, settings)
        return exchange(prepared, settings, jar=jar, proxy=proxy, reach=AddressPolicy.ANY, seconds=settings.timeout)
