"""The papers that cite a page's paper, from OpenAlex."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any
from urllib.parse import quote, urlencode

from analysis.base.plain_text import one_line
from analysis.discovery.doi import doi_of
from monitor.base.secrets import expand
from monitor.discovery.candidates import CandidateUrl, Find, plain_url
from monitor.discovery.crawler import last_good_input
from monitor.discovery.search_engines import MOST_RESULTS, EngineError, is_plainly_private
from monitor.discovery.search_strategies import Tell
from monitor.fetch.addresses import AddressPolicy
from monitor.fetch.fetcher import Fetcher
from monitor.fetch.http_messages import Request
from monitor.home import Home
from monitor.workers.process_pool import LimitError, run_in_sandbox
from snapshots.tables.pages import Page

# The most that the service gives at once.
_PER_PAGE = 100
_REFUSALS = {
    401: "OpenAlex refused the key. Check discover.openalex_key.",
    403: "OpenAlex refused the request, for its key or its pace. Check discover.openalex_key, or try again later.",
    404: "OpenAlex does not know the page's DOI.",
    429: "The key's daily allowance at OpenAlex is used up. Try again tomorrow.",
}


def citing_papers(home: Home, fetcher: Fetcher, page: Page, seconds: float, tell: Tell) -> list[Find]:
    """The most cited first. What came before a failure is kept."""
    finds: list[Find] = []
    began = home.clock.now()
    try:
        if not (doi := run_in_sandbox(home.limits, "timeout", doi_of, page.url, last_good_input(home, page))):
            raise EngineError("The page has no DOI in its URL or its metadata, so OpenAlex was not asked.")
        for work in islice(_citing(home, fetcher, doi), MOST_RESULTS):
            link = work.get("doi") or (work.get("primary_location") or {}).get("landing_page_url")
            if (url := plain_url(str(link), page)) and (
                home.settings.fetch.allow_private or not is_plainly_private(url)
            ):
                title = one_line(str(work.get("display_name") or ""), 200)
                finds.append(Find(CandidateUrl(url, AddressPolicy.PUBLIC, f"cites {doi}"), title))
            if (home.clock.now() - began).total_seconds() >= seconds:
                raise EngineError(f"The search for citing papers stopped at --max-time ({seconds:g} s).")
    except (EngineError, LimitError) as error:
        tell(str(error))
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        tell("The answer was not that of OpenAlex. Check discover.openalex_url.")
    return finds


def _citing(home: Home, fetcher: Fetcher, doi: str) -> Iterator[dict[str, Any]]:
    work = _ask(home, fetcher, f"/works/doi:{quote(doi)}", {"select": "id"})
    wanted = {"filter": "cites:" + re.sub(r".*/", "", work["id"]), "sort": "cited_by_count:desc", "per_page": _PER_PAGE}
    cursor = "*"
    while cursor:
        answer = _ask(
            home, fetcher, "/works", wanted | {"select": "doi,display_name,primary_location", "cursor": cursor}
        )
        yield from answer["results"]
        cursor = answer["results"] and answer["meta"].get("next_cursor")


def _ask(home: Home, fetcher: Fetcher, path: str, query: dict[str, Any]) -> Any:
    settings = home.settings.discover
    query = query | {"api_key": expand(settings.openalex_key or "")}
    fetched = fetcher.fetch(Request(f"{settings.openalex_url.rstrip('/')}{path}?{urlencode(query)}", robots=False))
    if (response := fetched.response) is None:  # Our own words for a failure never hold the URL, and so not the key.
        raise EngineError(f"OpenAlex failed: {fetched.attempts[-1].error}. Try again later.")
    if response.status != 200:
        raise EngineError(_REFUSALS.get(response.status, f"OpenAlex answered {response.status}. Try again later."))
    return json.loads(response.body or b"")
