"""A Scrapy spider middleware that pushes a sample of a crawl's pages to domdrift. It needs only Scrapy.

Save this file in your project, and add to the project's settings:

    SPIDER_MIDDLEWARES = {"myproject.domdrift_push.PushMiddleware": 10}
    DOMDRIFT_PUSH_URL = "http://127.0.0.1:8377"

Put the text of the home's push-token file in DOMDRIFT_PUSH_TOKEN. Each setting can be an environment variable too.
"""

from __future__ import annotations

import logging
import os
import queue
import re
import threading
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Iterator
from http.client import HTTPConnection, HTTPSConnection
from typing import Any
from urllib.parse import urlencode, urlsplit, urlunsplit

# In a request's meta: how it is to be pushed, or None. It outlasts redirects and retries.
MARK = "domdrift_push"
TIMEOUT_SECONDS = 10
# The longest that the process stays after the crawl, for pushes that are under way.
LAST_SECONDS = 3
MOST_WAITING = 50
SECRET_PARAMETER = re.compile(
    r"(?i)(?:(?:x[-_])?(?:api|access|auth|app|client|private|refresh|id|csrf)[-_]?)?(?:key|token|secret)"
    r"|auth|authorization|jwt|pass|passwd|password|pwd|sig|signature|sid|session|session[-_]?(?:id|key|token)"
    r"|phpsessid|jsessionid|x-amz-.*|x-goog-.*"
)

log = logging.getLogger("domdrift")


def without_secrets(url: str) -> str:
    """Return the URL under which a page is pushed. domdrift imports this too, and so the two agree."""
    parts = urlsplit(url)
    query = "&".join(pair for pair in parts.query.split("&") if not SECRET_PARAMETER.fullmatch(pair.partition("=")[0]))
    path = re.sub(r"(?i);jsessionid=[^/;]*", "", parts.path)
    return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], path, query, ""))


class PushMiddleware:
    """Samples the first start requests, and the first requests for each callback that sampled pages lead to.

    So a crawl tends to push the same pages each time, and they gain a history.
    """

    def __init__(self, crawler: Any, sender: Sender, starts: int, samples: int) -> None:
        from scrapy import signals

        self._crawler, self._sender, self._starts, self._samples = crawler, sender, starts, samples
        self._taken: dict[object, set[str]] = defaultdict(set)
        crawler.signals.connect(self._scheduled, signals.request_scheduled)
        crawler.signals.connect(sender.close, signals.spider_closed)

    @classmethod
    def from_crawler(cls, crawler: Any) -> PushMiddleware:
        from scrapy.exceptions import NotConfigured

        def setting(name: str, default: str = "") -> str:
            value = crawler.settings.get(name)
            return str(os.environ.get(name, default) if value is None else value).strip()

        url, token = setting("DOMDRIFT_PUSH_URL"), setting("DOMDRIFT_PUSH_TOKEN")
        starts, samples = setting("DOMDRIFT_PUSH_STARTS", "10"), setting("DOMDRIFT_PUSH_SAMPLES", "3")
        if not re.match(r"https?://[^/]", url) or not re.fullmatch(r"[!-~]+", token):
            raise NotConfigured("Set DOMDRIFT_PUSH_URL to the dashboard's address, and DOMDRIFT_PUSH_TOKEN.")
        if not (starts.isdecimal() and samples.isdecimal()):
            raise NotConfigured("DOMDRIFT_PUSH_STARTS and DOMDRIFT_PUSH_SAMPLES should be whole numbers.")
        return cls(crawler, Sender(url, token), int(starts), int(samples))

    def process_spider_input(self, response: Any, spider: Any = None) -> None:
        try:
            self._push(response)
        except Exception as error:  # noqa: BLE001 - the crawl matters more
            log.warning("A page was not pushed to domdrift: %s", type(error).__name__)

    def process_spider_output(self, response: Any, result: Iterable[Any], spider: Any = None) -> Iterator[Any]:
        for output in result:
            yield self._marked(output, response)

    async def process_spider_output_async(
        self, response: Any, result: AsyncIterator[Any], spider: Any = None
    ) -> AsyncIterator[Any]:
        async for output in result:
            yield self._marked(output, response)

    def _scheduled(self, request: Any) -> None:
        if MARK not in request.meta:
            request.meta[MARK] = self._take(request, None, self._starts)

    def _marked(self, output: Any, response: Any) -> Any:
        from scrapy import Request

        if isinstance(output, Request):
            parent = response.meta.get(MARK)
            # A CrawlSpider has one callback for all its rules.
            kind = getattr(output.callback, "__name__", "parse"), str(output.meta.get("rule"))
            output.meta[MARK] = parent and self._take(output, kind, self._samples, parent["url"])
        return output

    def _take(self, request: Any, kind: object, most: int, parent: str | None = None) -> dict[str, Any] | None:
        if len(self._taken[kind]) >= most or not request.url.startswith(("http://", "https://")):
            return None
        try:
            url = without_secrets(request.url)
        except ValueError:
            return None
        # A form can hold a password, and its URL alone does not name the answer. The pages behind it are sampled.
        is_page = request.method == "GET" and not request.body
        if is_page and any(url in taken for taken in self._taken.values()):
            return None
        self._taken[kind].add(url if is_page else f"{request.method} {url}")
        return {"url": url, "parent": parent, "is_page": is_page}

    def _push(self, response: Any) -> None:
        mark = response.meta.get(MARK)
        # A dead link among the samples is no outage.
        if not mark or not mark["is_page"] or (mark["parent"] and response.status in (404, 410)):
            return
        query = {"url": mark["url"], "final_url": without_secrets(response.url), "status": response.status}
        query |= {"parent": mark["parent"] or "", "tag": self._crawler.spider.name}
        self._sender.add(urlencode(query), response.body, response.headers.get("Content-Type"))


class Sender:
    """It has a thread and connections of its own, and so none of the crawl's cookies, headers or proxies."""

    def __init__(self, url: str, token: str) -> None:
        self._url, self._token = url, token
        self._waiting: queue.SimpleQueue[tuple[str, bytes, bytes | None] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._send_all, name="domdrift", daemon=True)
        self._thread.start()

    def add(self, query: str, body: bytes, content_type: bytes | None) -> None:
        if self._thread.is_alive() and self._waiting.qsize() < MOST_WAITING:
            self._waiting.put((query, body, content_type))

    def close(self) -> None:
        self._waiting.put(None)
        # Python waits for this one as it exits, so Scrapy need not.
        threading.Thread(target=self._thread.join, args=(LAST_SECONDS,), daemon=False).start()

    def _send_all(self) -> None:
        try:
            for push in iter(self._waiting.get, None):
                self._send(*push)
        except Exception as error:  # noqa: BLE001 - the crawl matters more
            log.warning("No more pages of this crawl are pushed to domdrift: %s", error)

    def _send(self, query: str, body: bytes, content_type: bytes | None) -> None:
        base = urlsplit(self._url)
        headers: dict[str, Any] = {"Authorization": f"Bearer {self._token}", "Prefer": "respond-async"}
        headers |= {"Content-Type": content_type} if content_type else {}
        kind = HTTPSConnection if base.scheme == "https" else HTTPConnection
        connection = kind(base.netloc.rpartition("@")[2], timeout=TIMEOUT_SECONDS)
        try:
            connection.connect()
            try:
                connection.request("POST", f"{base.path.rstrip('/')}/api/v1/captures?{query}", body, headers)
                answer = connection.getresponse()
                status, told = answer.status, answer.read(300).decode(errors="replace").strip()
            except ConnectionError:
                status, told = 413, "It hung up, as it does on a body larger than its fetch.max_body."
        finally:
            connection.close()
        if status in (400, 413):  # The other pages may still be taken.
            log.warning("domdrift refused a page: %r", told)
        elif status != 201:
            raise OSError(f"it answered {status} {told!r}")
