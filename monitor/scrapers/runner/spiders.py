"""Calls a Scrapy spider's callback on a capture. No engine is started, so no pipeline or middleware runs."""

from __future__ import annotations

import inspect
from base64 import b64decode
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from .channel import Message
from .failures import RunError
from .functions import NO_URL, each_result
from .results import Results, request_message
from .scrapy_project import ScrapyProject

_MOST_STARTS_READ = 2_000


class _EnoughError(Exception):
    pass


class Spider:
    def __init__(self, project: ScrapyProject, name: str) -> None:
        from scrapy.crawler import Crawler

        self._class, settings = project.spider_class(name), project.settings.copy()
        settings.setdict({"EXTENSIONS": {}, "EXTENSIONS_BASE": {}, "LOG_ENABLED": False, "LOG_FILE": None}, "cmdline")
        self._crawler = Crawler(self._class, settings)  # Once, as copying the settings costs more than most callbacks.

    def describe(self) -> Message:
        spider = self._opened()
        rules = [_rule_name(spider, number) for number in range(len(getattr(spider, "_rules", ())))]
        methods = [name for name, method in inspect.getmembers(self._class, inspect.isfunction) if _is_callback(method)]
        starts = [_described(spider, request) for request in _start_requests(spider)]
        return {"requests": starts, "callbacks": list(dict.fromkeys(rules + methods))}

    def run(self, given: Message, results: Results, begin: Callable[[], None]) -> None:
        try:
            spider = self._opened()
            offered = _start_requests(spider)
        except Exception as error:
            raise RunError("setup", f"it does not start: {type(error).__name__}: {error}") from error
        for parent in given["parents"]:
            request = _among(spider, offered, parent["request"]) or _made_up(spider, parent["request"])
            offered = []
            with suppress(Exception):  # That is told of the parent's own page.
                _call(spider, request, parent, offered.append, lambda _: None)
        wanted = given["response"]["request"]
        found = _among(spider, offered, wanted)
        request = found or _made_up(spider, wanted)
        begin()
        try:
            _call(spider, request, given["response"], lambda one: _add(results, spider, one), _adder(results))
        except (KeyError, TypeError) as error:
            if found or not given["parents"]:
                raise
            raise RunError("uncaptured", "the page that led to it no longer does, so its request is unknown") from error

    def _opened(self) -> Any:
        from scrapy.utils.misc import load_object

        crawler = self._crawler  # Each run has a process of its own, so this one is as new.
        crawler.stats = load_object("scrapy.statscollectors.MemoryStatsCollector")(crawler)
        crawler.spider = self._class.from_crawler(crawler)
        return crawler.spider


def _start_requests(spider: Any) -> list[Any]:
    from scrapy import Request

    found: list[Any] = []

    def take(one: Any) -> None:
        if len(found) >= _MOST_STARTS_READ:
            raise _EnoughError
        found.extend([one] if isinstance(one, Request) else [])

    # The spider's own method counts, whichever of the two this release of Scrapy prefers.
    owners = (
        name for kind in type(spider).__mro__ for name in ("start", "start_requests") if callable(vars(kind).get(name))
    )
    with suppress(_EnoughError):
        each_result(getattr(spider, next(owners))(), take)
    return found


def _call(
    spider: Any, request: Any, stored: Message, follow: Callable[[Any], None], keep: Callable[[Any], None]
) -> None:
    from scrapy import Request
    from scrapy.exceptions import CloseSpider
    from scrapy.http import Headers
    from scrapy.responsetypes import responsetypes

    body, url = b64decode(stored["body"]), stored["url"] or request.url
    content_type = stored["content_type"] or stored["likely_type"].partition(";")[0]
    headers = Headers({"Content-Type": content_type})
    request = request if url == request.url else request.replace(url=url)
    for name, value in (("depth", 0), ("download_latency", 0.0), ("download_slot", ""), ("download_timeout", 180)):
        request.meta.setdefault(name, value)
    kind = responsetypes.from_args(headers=headers, url=url, body=body)
    response = kind(url, status=stored["status"], headers=headers, body=body, request=request)
    callback = request.callback or getattr(spider, "_parse", spider.parse)
    with suppress(CloseSpider):
        each_result(
            callback(response, **request.cb_kwargs), lambda one: (follow if isinstance(one, Request) else keep)(one)
        )


def _adder(results: Results) -> Callable[[Any], None]:
    from itemadapter import ItemAdapter, is_item

    return lambda item: results.add_item(dict(ItemAdapter(item)) if is_item(item) else item)


def _add(results: Results, spider: Any, request: Any) -> None:
    from scrapy.utils.url import url_is_from_any_domain

    domains = getattr(spider, "allowed_domains", None)
    hosts = [domain.rpartition("/")[2].partition(":")[0] for domain in domains or () if domain]
    plain = request.url.split("/")[2].rpartition("@")[2].partition(":")[0] if "://" in request.url else ""
    is_free = not hosts or request.dont_filter or request.meta.get("allow_offsite")
    if is_free or url_is_from_any_domain(f"//{plain}", hosts):
        results.add_request(_described(spider, request))


def _described(spider: Any, request: Any) -> Message:
    settings, headers = spider.settings, {}
    if settings.getpriority("DEFAULT_REQUEST_HEADERS"):
        headers.update(settings.getdict("DEFAULT_REQUEST_HEADERS"))
    headers["User-Agent"] = getattr(spider, "user_agent", settings.getpriority("USER_AGENT") and settings["USER_AGENT"])
    cookies = (
        request.cookies.items()
        if isinstance(request.cookies, dict)
        else ((c["name"], c["value"]) for c in request.cookies)
    )
    headers["Cookie"] = "; ".join(f"{name}={value}" for name, value in cookies)
    own = [(name, values[-1]) for name, values in request.headers.items() if values]
    pairs = [(name.title(), value) for name, value in headers.items() if value] + own
    return request_message(request.url, request.method, pairs, request.body, _callback_name(spider, request))


def _callback_name(spider: Any, request: Any) -> str:
    name = getattr(getattr(request.callback, "func", request.callback), "__name__", "parse")
    if name in ("_callback", "_response_downloaded") and "rule" in request.meta:
        return _rule_name(spider, request.meta["rule"])
    return "parse" if name == "_parse" else name


def _rule_name(spider: Any, number: int) -> str:
    """A CrawlSpider has one callback for all its rules."""
    return getattr(spider._rules[number].callback, "__name__", f"rule {number + 1}")


def _among(spider: Any, requests: list[Any], wanted: Message) -> Any:
    """The very request, or else one for the same callback, which has the same kind of `meta`."""
    described = [(request, _described(spider, request)) for request in requests]
    alike = [(request, told) for request, told in described if wanted["callback"] in (None, told["callback"])]
    for request, told in alike:
        if all(told[key] == wanted[key] for key in ("url", "method", "body")):
            return request
    if not alike or (wanted["callback"] is None and _rule_for(spider, wanted) is not None):
        return None
    return alike[0][0].replace(url=wanted["url"]) if wanted["url"] else alike[0][0]


def _made_up(spider: Any, wanted: Message) -> Any:
    from scrapy import Request
    from scrapy.link import Link

    url = wanted["url"] or NO_URL
    if (number := _rule_for(spider, wanted)) is not None:
        return spider._build_request(number, Link(url))
    name = wanted["callback"] or "parse"
    if not callable(getattr(spider, name, None)):
        raise RunError("uncaptured", f"the spider has no callback {name!r}")
    return Request(url, None if name == "parse" else getattr(spider, name))


def _rule_for(spider: Any, wanted: Message) -> int | None:
    for number, rule in enumerate(getattr(spider, "_rules", ())):
        if wanted["callback"] == _rule_name(spider, number):
            return number
        patterns = getattr(rule.link_extractor, "allow_res", None)
        if wanted["callback"] is None and patterns and rule.link_extractor.matches(wanted["url"]):
            return number
    return None


def _is_callback(method: Any) -> bool:
    names = list(inspect.signature(method).parameters)[1:2]
    return names in (["response"], ["resp"]) and not method.__module__.startswith("scrapy.")
