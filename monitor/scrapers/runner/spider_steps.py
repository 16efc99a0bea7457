"""Takes a crawl one request at a time, so that all that happens can be put down to that request."""

from __future__ import annotations

import logging
import time
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy import signals
from scrapy.exceptions import CloseSpider, IgnoreRequest

from .channel import Message
from .results import Run, plain
from .spider_run import not_started

_MARK = "domdrift_step"
_MOST_DESCRIBED = 20_000  # Of one step's requests. Those in the middle of a longer list are only counted.
# A callback or `start` may be waiting for something that only a later request brings about.
_PATIENCE_SECONDS = 3


class Steps(logging.Handler):
    """It is also a log handler, as Scrapy only logs an error in a middleware or a signal's handler."""

    current: Steps

    def __init__(self, run: Run, entry: Message | None) -> None:
        super().__init__(logging.ERROR)
        self.run, self.entry = run, entry
        self.is_starting = True
        self.crawler: Any = None
        self._requests: list[Any] = []
        self._offered: list[list[Any]] = []
        self._seen: set[bytes] = set()
        self._taken: int | None = None
        self._onward: Any = None  # The taken request again, after a redirect or for a retry.
        self._has_response = self._is_exhausted = False
        self._active_at = time.monotonic()

    def follow(self, crawler: Any) -> None:
        self.crawler = crawler
        logging.getLogger("scrapy").addHandler(self)
        crawler.signals.connect(self._scheduled, signals.request_scheduled)
        crawler.signals.connect(self._received, signals.response_received)
        crawler.signals.connect(self._scraped, signals.item_scraped)
        crawler.signals.connect(self._failed, signals.spider_error)
        crawler.signals.connect(self._opened, signals.spider_opened)
        crawler.signals.connect(self._finish, signals.spider_closed)

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info and record.exc_info[1]
        if error and not isinstance(error, (IgnoreRequest, CloseSpider)) and self.run.is_from_source(error):
            self.run.fail(error) if self._taken is not None else self.run.finish(not_started(error))

    def enqueue(self, request: Any) -> bool:
        is_onward = self._is_onward(request)
        if not request.dont_filter and not str(self.crawler.settings["DUPEFILTER_CLASS"]).endswith("BaseDupeFilter"):
            # The project's own filter may keep what it has seen in a database that its real crawls use.
            if (fingerprint := self.crawler.request_fingerprinter.fingerprint(request)) in self._seen:
                self.run.step["is_duplicate"] = self.run.step.get("is_duplicate") or is_onward
                return False
            self._seen.add(fingerprint)
        self._is_exhausted = False
        if is_onward:
            self._onward = request
            self.run.step["dropped"] = None
        elif self._offered:
            self._offered[-1][0] = len(self._requests)
            self._requests.append(request)
        return True

    def has_pending(self) -> bool:
        return self._onward is not None or not self._is_exhausted

    def next_request(self) -> Any:
        if self._onward is not None:
            request, self._onward = self._onward, None
            return request
        if self._is_exhausted or (self._is_busy() and time.monotonic() < self._active_at + _PATIENCE_SECONDS):
            return None
        offered, self._offered = self._offered, []
        for offer in offered[_MOST_DESCRIBED - 100 : -100]:
            offer[:4] = None, "", "", None
        self._taken, self._has_response = self.run.next_step(offered), False
        self._active_at = time.monotonic()
        if self._taken is None:
            self._is_exhausted = True
            return None
        self._requests[self._taken].meta[_MARK] = self._taken
        return self._requests[self._taken]

    def is_taken(self, request: Any) -> bool:
        """Tell whether it is the step's own request, and not one that a middleware or a callback makes on the side."""
        return self._taken is not None and request.meta.get(_MARK) == self._taken and not self._has_response

    def note_activity(self) -> None:
        self._active_at = time.monotonic()

    def _is_busy(self) -> bool:
        engine = self.crawler.engine
        slot = getattr(engine, "_slot", None) or engine.slot
        return self.is_starting or bool(slot.inprogress) or not engine.scraper.slot.is_idle()

    def _is_onward(self, request: Any) -> bool:
        return self.is_taken(request) and request.callback == self._requests[self._taken or 0].callback

    def _scheduled(self, request: Any) -> None:
        self.note_activity()
        if self._is_onward(request):
            self.run.step["dropped"] = f"it is redirected to {request.url}, which the spider does not follow"
            return
        body = plain(request.body) if request.body else None
        self._offered.append([None, request.url, request.method, body, callback_name(self.crawler.spider, request)])

    def _received(self, request: Any) -> None:
        self._has_response = self._has_response or self.is_taken(request)

    def _scraped(self, item: Any) -> None:
        try:
            self.run.add_item(dict(ItemAdapter(item)) if is_item(item) else item)
        except Exception as error:  # noqa: BLE001 (Scrapy would only log it.)
            self.run.finish(error)

    def _failed(self, failure: Any) -> None:
        self.run.fail(failure.value, failure.getTracebackObject())

    def _opened(self) -> None:
        # After the spider's own handlers, which may give it more to do.
        self.crawler.signals.connect(self._idle, signals.spider_idle)

    def _idle(self) -> None:
        if not self.has_pending():
            self._finish()

    def _finish(self) -> None:
        self.run.step["offered"] = self._offered
        self.run.finish()


def callback_name(spider: Any, request: Any) -> str:
    name = getattr(getattr(request.callback, "func", request.callback), "__name__", "parse")
    if name in ("_callback", "_response_downloaded") and "rule" in request.meta:
        return rule_name(spider.rules[request.meta["rule"]], request.meta["rule"])
    if name == "_parse" or request.callback is None:
        return "the start page" if getattr(spider, "rules", None) else "parse"
    return name


def rule_name(rule: Any, number: int) -> str:
    """A CrawlSpider has one callback for all its rules, so each goes by its own callback or its number."""
    return rule.callback if isinstance(rule.callback, str) else getattr(rule.callback, "__name__", f"rule {number + 1}")
