"""The two strategies that ask an engine: a page's neighbours in our index, and its keyqueries."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import zip_longest

from analysis.base.errors import InputError
from analysis.discovery.keyqueries import TOP, Query, keyqueries
from analysis.discovery.textrank import key_phrases
from monitor.discovery.candidates import Find, key_of
from monitor.discovery.crawler import last_good_input
from monitor.discovery.search_engines import (
    MOST_RESULTS,
    EngineError,
    ask_index,
    ask_searxng,
    is_plainly_private,
    query_text,
    watched,
)
from monitor.fetch.fetcher import Fetcher
from monitor.home import Home
from monitor.search.indexer import update_index
from monitor.search.page_search import similar
from monitor.workers.process_pool import LimitError, run_in_sandbox
from snapshots.tables.pages import Page

Tell = Callable[[str], None]
# Nearly any two pages share some word.
_LEAST_COSINE = 0.1


def neighbours(home: Home, page: Page, tell: Tell) -> list[Find]:
    try:
        hits = similar(home, page, MOST_RESULTS)
    except InputError as error:  # It is not in the index. The other strategies can go on.
        tell(str(error))
        return []
    near = (hit for hit in hits if hit.score >= _LEAST_COSINE)
    return [watched(hit.page, f"cosine {hit.score:.2f} ({hit.snippet})") for hit in near]


def by_keyqueries(
    home: Home, fetcher: Fetcher, page: Page, instance: str | None, seconds: float, tell: Tell
) -> list[Find]:
    """Return the best result of each keyquery, then the second of each, and so on.

    The queries go to the SearXNG instance if one is given, and otherwise to our own index.
    """
    page_input = last_good_input(home, page)
    try:
        phrases = (
            run_in_sandbox(home.limits, "timeout", key_phrases, page_input, home.analysis_options(page))
            if page_input
            else []
        )
    except LimitError as error:
        tell(f"The page's key phrases were not found: {error}.")
        return []
    if not instance:
        update_index(home)
    ask = partial(ask_searxng, fetcher, instance, page) if instance else partial(ask_index, home)
    began = home.clock.now()

    @cache
    def results(query: Query) -> list[Find]:
        if (home.clock.now() - began).total_seconds() >= seconds:
            raise EngineError(f"The keyqueries stopped at --max-time ({seconds:g} s).")
        return ask(query)

    lists = []
    try:
        for query in keyqueries(phrases, lambda query: [_is_itself(find, page) for find in results(query)]):
            why = f"found by {query_text(query)}"
            lists.append([replace(find, candidate=replace(find.candidate, why=why)) for find in results(query)])
        if not lists:
            engine = "SearXNG" if instance else "our index"
            tell(f"The page has no keyquery: {engine} never had it among the top {TOP} together with others.")
    except EngineError as error:
        tell(str(error))
    finds = (find for rank in zip_longest(*lists) for find in rank if find and not _is_itself(find, page))
    return [
        find
        for find in finds
        if find.page or home.settings.fetch.allow_private or not is_plainly_private(find.candidate.url)
    ]


def _is_itself(find: Find, page: Page) -> bool:
    return find.page.id == page.id if find.page else key_of(find.candidate.url) == key_of(page.url)
