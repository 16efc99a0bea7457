"""Answers a run from its site, with domdrift's limits, address rules and pace for each host."""

import os
from base64 import b64decode
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Protocol
from urllib.parse import quote

from analysis.base.plain_text import one_line
from analysis.items.output import ScraperRequest, Step
from analysis.items.recording import Answer, Recording
from monitor.base.urls import host_of
from monitor.fetch.addresses import AddressPolicy, address_policy_of, resolve_if_possible
from monitor.fetch.fetch_errors import FetchError
from monitor.fetch.fetcher import Fetcher
from monitor.fetch.http_messages import Rendering, Request
from monitor.scrapers.answers import Offer, SentRequest
from monitor.scrapers.request_sample import RequestSample
from monitor.scrapers.scraper import Scraper, ScraperKind

_OF_THE_TRANSFER = ("content-encoding", "content-length", "transfer-encoding")


class Holds(Protocol):
    """Knows the servers that are to be left alone for a time."""

    def reason_for(self, url: str) -> str | None: ...

    def note_answer(self, url: str, status: int | None, retry_after: str | None, error: str | None) -> None: ...


class Site:
    """Sends the requests of one run. Once a page has been read, they may go only where a redirect from it could."""

    def __init__(self, fetcher: Fetcher, page_url: str | None = None) -> None:
        self._fetcher, self._page_url = fetcher, page_url
        self._own_hosts: set[str] = set()
        self._reach: AddressPolicy | None = None

    def send(self, sent: SentRequest, hidden: ScraperRequest) -> Answer:
        try:
            response = self._fetcher.send(self._request(sent), sent.pause)
        except FetchError as error:
            return Answer(hidden, error=one_line(str(error)))
        except ValueError:
            return Answer(hidden, error="the URL is not valid")
        if self._reach is not AddressPolicy.PUBLIC:
            self._reach = self._policy_for(sent.url, response.address)
        lines = response.header_lines or tuple(response.headers.items())
        url = response.url if sent.browser else None
        return decompressed_answer(Answer(hidden, response.status, lines, response.body or b"", url=url))

    def wait_for_turn(self, sent: SentRequest) -> None:
        self._fetcher.wait_for_turn(host_of(sent.url), sent.pause)

    def _request(self, sent: SentRequest) -> Request:
        host = host_of(sent.url)
        if self._page_url and self._reach is None:
            self._reach = self._policy_for(self._page_url, None)
        if sent.is_start or self._reach is None:
            self._own_hosts.add(host)
        headers: dict[str, str] = {}
        for name, value in sent.headers:
            headers[name] = (
                f"{headers[name]}{'; ' if name.lower() == 'cookie' else ', '}{value}" if name in headers else value
            )
        return Request(
            sent.url.partition("#")[0],
            sent.method,
            sent.body,
            headers,
            proxy=_with_login(sent.proxy, headers),
            robots=False,
            reach=AddressPolicy.ANY if host in self._own_hosts else self._reach or AddressPolicy.ANY,
            rendering=Rendering(sent.url.partition("#")[2]) if sent.browser else None,
        )

    def _policy_for(self, url: str, address: str | None) -> AddressPolicy:
        return address_policy_of(
            [address] if address else resolve_if_possible(host_of(url), self._fetcher.settings.timeout)
        )


class LiveAnswers:
    is_live = True

    def __init__(
        self,
        scraper: Scraper,
        recording: Recording,
        fetcher: Fetcher,
        sample: RequestSample | None = None,
        holds: Holds | None = None,
    ) -> None:
        self.recording, self._holds = recording, holds
        self._site = Site(fetcher, (recording.page.url or recording.page.request.url) if recording.page else None)
        self._sample = sample or RequestSample(scraper.requests)
        self._fetches_itself = scraper.network and scraper.kind is ScraperKind.SCRAPY

    def choose(self, offers: list[Offer], steps: list[Step]) -> Offer | None:
        return self._sample.choose(offers, steps)

    def answer(self, sent: SentRequest, hidden: ScraperRequest) -> Answer | None:
        if self._holds and (reason := self._holds.reason_for(sent.url)):
            return Answer(hidden, error=reason)
        if self._fetches_itself:
            self._site.wait_for_turn(sent)
            return None
        answer = self._site.send(sent, hidden)
        if self._holds:
            self._holds.note_answer(sent.url, answer.status, answer.header("retry-after"), answer.error)
        return answer

    def lacks(self, offers: list[Offer], steps: list[Step]) -> bool:
        return False


def new_recording(scraper: Scraper, now: datetime) -> Recording:
    """Return the beginning of the recording of a run that starts now."""
    zone = os.environ.get("TZ") or str(Path("/etc/localtime").resolve()).partition("zoneinfo/")[2]
    return Recording(now, zone or None, arguments=dict(scraper.arguments))


def decompressed_answer(answer: Answer) -> Answer:
    """Return the answer with headers that fit its body, which is whole and no longer compressed."""
    kept = tuple(line for line in answer.headers if line[0].lower() not in _OF_THE_TRANSFER)
    length = answer.header("content-length") if answer.request.method == "HEAD" else None
    headers = (*kept, ("Content-Length", length or str(len(answer.body))))
    return Answer(answer.request, answer.status, headers, answer.body, url=answer.url)


def _with_login(proxy: str | None, headers: dict[str, str]) -> str | None:
    """Scrapy moves a proxy's login into a header, which inside a tunnel would go to the site."""
    login = next((value for name, value in headers.items() if name.lower() == "proxy-authorization"), "")
    if proxy and login.startswith("Basic ") and "@" not in proxy:
        with suppress(ValueError):
            scheme, _, address = proxy.rpartition("://")
            return f"{scheme or 'http'}://{quote(b64decode(login[6:]), safe=':')}@{address}"
    return proxy
