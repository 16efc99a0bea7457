"""The search engines that keyqueries run on: our own index, or a SearXNG instance."""

import json
from contextlib import suppress
from dataclasses import replace
from http import HTTPStatus
from ipaddress import ip_address
from urllib.parse import urlencode, urlsplit

from analysis.base.errors import DomdriftError
from analysis.base.plain_text import one_line
from analysis.discovery.keyqueries import Query
from monitor.base.secrets import conceal, expand
from monitor.discovery.candidates import CandidateUrl, Find, plain_url
from monitor.fetch.addresses import AddressPolicy, is_public
from monitor.fetch.fetcher import Fetcher
from monitor.fetch.http_messages import Request
from monitor.home import Home
from monitor.pages.watchlist import draft_page
from monitor.search.page_search import search
from snapshots.tables.pages import Page

MOST_RESULTS = 200
# Its limiter refuses a request without this.
_LIKE_A_BROWSER = {"Accept-Language": "en, *;q=0.5"}


class EngineError(DomdriftError):
    """The engine gave no results to read. The other strategies can go on."""


def query_text(query: Query) -> str:
    return " ".join(f'"{phrase}"' for phrase in query)


def ask_index(home: Home, query: Query) -> list[Find]:
    """As it stands: the caller brings it up to date, once for all the queries."""
    return [watched(hit.page) for hit in search(home, query_text(query), MOST_RESULTS, update=False)]


def watched(page: Page, why: str = "") -> Find:
    return Find(CandidateUrl(page.url, AddressPolicy.PUBLIC, why), page=page)


def ask_searxng(fetcher: Fetcher, instance: str, seed: Page, query: Query) -> list[Find]:
    """The first page of results. They come from the open web, so they may lead only to public addresses."""
    request = Request.for_page(draft_page(expand(instance)))
    parts = urlsplit(request.url)
    asked = "&".join(filter(None, (parts.query, urlencode({"q": query_text(query), "format": "json"}))))
    url = parts._replace(path=parts.path.rstrip("/").removesuffix("/search") + "/search", query=asked).geturl()
    # The operator named this service, so its robots.txt, which is meant for crawlers, is not asked.
    fetched = fetcher.fetch(replace(request, url=url, robots=False, headers=_LIKE_A_BROWSER | request.headers))
    if (response := fetched.response) is None:
        raise EngineError(
            f"SearXNG failed: {conceal(str(fetched.attempts[-1].error), instance)}. Check discover.searxng."
        )
    if response.status == HTTPStatus.TOO_MANY_REQUESTS:
        raise EngineError("SearXNG's limiter refused the query. Add this machine to pass_ip in its limiter.toml.")
    try:
        answer = json.loads(response.body or b"")
        results = [(str(result["url"]), result.get("title")) for result in answer["results"]]
        failed = [": ".join(map(str, engine)) for engine in answer.get("unresponsive_engines") or ()]
    except (ValueError, TypeError, KeyError, RecursionError):
        cure = "Check discover.searxng, and that the instance lists json under search.formats."
        raise EngineError(f"SearXNG answered {response.status}, without results in JSON. {cure}") from None
    if failed and not results:
        raise EngineError(f"SearXNG's engines failed ({one_line('; '.join(failed), 200)}). Try again later.")
    return [
        Find(CandidateUrl(plain, AddressPolicy.PUBLIC), one_line(str(title or ""), 200))
        for link, title in results
        if (plain := plain_url(link, seed))
    ]


def is_plainly_private(url: str) -> bool:
    """A name is checked at each fetch instead, since its addresses can change."""
    with suppress(ValueError):
        return not is_public(str(ip_address(urlsplit(url).hostname or "")))
    return False
