"""The scheduler and the two middlewares through which domdrift steers a crawl and answers its requests."""

from __future__ import annotations

from base64 import b64decode, b64encode
from collections.abc import AsyncIterator, Iterator
from typing import Any

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Headers
from scrapy.link import Link
from scrapy.responsetypes import responsetypes
from twisted.internet.error import ConnectError

from .channel import Message
from .results import request_message
from .spider_run import not_started
from .spider_steps import Steps, callback_name, rule_name

_MOST_STARTS = 5_000
_PASSED_ON = "domdrift_passed_on"


class Scheduler:
    @classmethod
    def from_crawler(cls, _crawler: Any) -> Scheduler:
        return cls()

    def open(self, _spider: Any) -> None:
        pass

    def close(self, _reason: str) -> None:
        pass

    def has_pending_requests(self) -> bool:
        return Steps.current.has_pending()

    def enqueue_request(self, request: Any) -> bool:
        return Steps.current.enqueue(request)

    def next_request(self) -> Any:
        return Steps.current.next_request()

    def __len__(self) -> int:
        return int(self.has_pending_requests())


class Downloads:
    """The innermost downloader middleware. It answers in the place of the network, as Scrapy's HTTP cache does."""

    def process_request(self, request: Any, spider: Any = None) -> Any:
        if not request.url.startswith(("http:", "https:")):
            return None
        steps = Steps.current
        said = steps.run.ask(_message_of(request, steps))
        steps.note_activity()
        if "refused" in said:
            raise IgnoreRequest(said["refused"])
        if "error" in said:
            raise ConnectError(string=said["error"])
        if "response" not in said:  # The project's own download handler is to fetch it.
            request.meta[_PASSED_ON] = said["number"]
            return None
        request.meta.setdefault("download_latency", 0.0)
        request.meta.setdefault("download_slot", request.url.split("/")[2].partition(":")[0])
        return _response_of(said["response"], request)

    def process_response(self, request: Any, response: Any, spider: Any = None) -> Any:
        if (number := request.meta.pop(_PASSED_ON, None)) is not None:
            headers = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in _pairs(response.headers)]
            answer = {"status": response.status, "headers": headers, "body": b64encode(response.body).decode()}
            Steps.current.run.tell({"fetched": {"number": number, **answer}})
            Steps.current.note_activity()
        return response

    def process_exception(self, request: Any, exception: Exception, spider: Any = None) -> None:
        steps, reason = Steps.current, str(exception) or type(exception).__name__
        if (number := request.meta.pop(_PASSED_ON, None)) is not None:
            steps.run.tell({"fetched": {"number": number, "error": reason}})
        elif steps.is_taken(request) and not isinstance(exception, ConnectError):
            steps.run.step["dropped"] = reason


class Callbacks:
    """The innermost spider middleware. It sees which answers reach their callbacks, and when `start` is through."""

    def process_spider_input(self, response: Any, spider: Any = None) -> None:
        Steps.current.run.step["is_reached"] = True

    async def process_start(self, start: AsyncIterator[Any]) -> AsyncIterator[Any]:
        taken = []
        try:
            async for result in start:
                taken.append(result)
                if not Steps.current.entry:
                    yield result
                if len(taken) >= _MOST_STARTS:
                    break
        except Exception as error:  # noqa: BLE001
            _start_failed(error, taken)
        for request in _at_entry(taken):
            yield request

    def process_start_requests(self, start: Iterator[Any], spider: Any = None) -> Iterator[Any]:
        """The same, before Scrapy 2.13."""
        taken = []
        try:
            for result in start:
                taken.append(result)
                if not Steps.current.entry:
                    yield result
                if len(taken) >= _MOST_STARTS:
                    break
        except Exception as error:  # noqa: BLE001
            _start_failed(error, taken)
        yield from _at_entry(taken)


def _start_failed(error: Exception, taken: list[Any]) -> None:
    run = Steps.current.run
    run.finish(error if taken or run.has_asked else not_started(error))


def _at_entry(starts: list[Any]) -> Iterator[Any]:
    """Yield the one request with which a run on a saved page begins, if it is such a run. The start is then over."""
    steps = Steps.current
    spider, entry = steps.crawler.spider, steps.entry
    if entry:
        alike = [
            start
            for start in starts
            if isinstance(start, Request) and callback_name(spider, start) == entry["callback"]
        ]
        rules = [rule_name(rule, number) for number, rule in enumerate(getattr(spider, "rules", ()))]
        if alike:  # It has the right `meta`.
            request = next((start for start in alike if start.url == entry["url"]), alike[0].replace(url=entry["url"]))
        elif entry["callback"] in rules:
            request = spider._build_request(rules.index(entry["callback"]), Link(entry["url"]))
        else:
            request = Request(entry["url"], getattr(spider, entry["callback"], None))
        yield request.replace(dont_filter=True)
    steps.is_starting = False
    engine = steps.crawler.engine
    (getattr(engine, "_slot", None) or engine.slot).nextcall.schedule()


def _message_of(request: Any, steps: Steps) -> Message:
    spider, settings = steps.crawler.spider, steps.crawler.settings
    return {
        **request_message(request.url, request.method, _pairs(request.headers), request.body),
        "proxy": request.meta.get("proxy"),
        "pause": float(getattr(spider, "download_delay", None) or settings.getfloat("DOWNLOAD_DELAY")),
        "browser": bool(request.meta.get("playwright")),
        "is_scrapys": True,
        "is_aside": not steps.is_taken(request),
    }


def _pairs(headers: Any) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, values in headers.items() for value in values]


def _response_of(answer: Message, request: Any) -> Any:
    headers, body, url = Headers(), b64decode(answer["body"]), answer["url"] or request.url
    for name, value in answer["headers"]:
        headers.appendlist(name, value.encode("latin-1", "replace"))
    kind = responsetypes.from_args(headers=headers, url=url, body=body)
    return kind(url, status=answer["status"], headers=headers, body=body, request=request)
