"""Runs the strategies, merges what they found, and adds it to the watched pages."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from itertools import islice

from monitor.base.clock import Clock
from monitor.base.page_privacy import why_private, without_credentials
from monitor.discovery.candidates import CandidateUrl, Find, key_of
from monitor.discovery.citations import citing_papers
from monitor.discovery.crawl_strategies import linked_pages, pages_of_same_template
from monitor.discovery.crawler import Bounds, Crawler, last_good_capture, last_good_input
from monitor.discovery.search_engines import MOST_RESULTS
from monitor.discovery.search_strategies import by_keyqueries, neighbours
from monitor.fetch.fetcher import Fetcher
from monitor.home import Home
from monitor.pages.watchlist import add_page
from snapshots.db.store import Store
from snapshots.tables import pages
from snapshots.tables.pages import Page, State

# The usual constant of reciprocal rank fusion. With it, agreement between strategies outweighs a high place in one.
_FUSION = 60


@dataclass
class Suggestion:
    candidate: CandidateUrl
    page: Page | None  # If the home has it already, in whatever state.
    title: str = ""
    reasons: dict[str, str] = field(default_factory=dict)  # By strategy.
    score: float = 0


def discover(
    home: Home,
    page: Page,
    strategies: Collection[str],
    bounds: Bounds,
    advance: Callable[[], None] = lambda: None,
    *,
    share: bool = False,
) -> tuple[list[Suggestion], list[str]]:
    """Return the suggestions, the best first, and what the user should know of how the search went.

    SearXNG and OpenAlex are told of a private page only with `share`.
    """
    # No retries: a page that is slow to answer would use up the time of many others.
    fetcher = Fetcher(home.settings.fetch.model_copy(update={"retries": 0}), home.clock)
    found: dict[str, list[Find]] = {}
    notes: list[str] = []
    for name, crawl, most in (("links", linked_pages, MOST_RESULTS), ("template", pages_of_same_template, None)):
        if name in strategies:
            crawler = Crawler(home, fetcher, page, bounds, advance)
            found[name] = list(islice(crawl(crawler), most))
            notes += crawler.account()
    if "template" in strategies and not bounds.with_credentials and without_credentials(page.options) != page.options:
        notes.append("Links were followed without the page's credentials. --with-credentials sends them.")
    why_withheld = None if share else _why_withheld(home, page)
    if (asking := {"neighbours", "keyqueries"}.intersection(strategies)) and not last_good_input(home, page):
        notes.append(f"{page.name!r} has no good capture to search with. Fetch it with `domdrift check`.")
        asking = set()
    if "neighbours" in asking:
        found["neighbours"] = neighbours(home, page, notes.append)
    if "keyqueries" in asking:
        searxng = home.settings.discover.searxng
        if searxng and why_withheld:
            notes.append(f"The page {why_withheld}, so SearXNG was not asked. --share sends it the page's phrases.")
            searxng = None
        found["keyqueries"] = by_keyqueries(home, fetcher, page, searxng, bounds.seconds, notes.append)
    if "citations" in strategies and home.settings.discover.openalex_key:
        if why_withheld:
            notes.append(f"The page {why_withheld}, so OpenAlex was not asked. --share sends it the page's DOI.")
        else:
            found["citations"] = citing_papers(home, fetcher, page, bounds.seconds, notes.append)
    with home.store.read() as db:
        return _merged(found, pages.listed(db, states=list(State))), notes


def watch(store: Store, clock: Clock, seed: Page, suggestions: Iterable[Suggestion], tags: tuple[str, ...]) -> int:
    """How many were added. A page that the user paused or removed stays so."""
    new = [suggestion for suggestion in suggestions if suggestion.page is None]
    for suggestion in new:
        suggestion.page, _ = add_page(store, clock, replace(suggestion.candidate.draft(seed), tags=tags))
    return len(new)


def _why_withheld(home: Home, page: Page) -> str | None:
    """Return what makes a page private, or else the capture that its phrases and its DOI would be taken from."""
    if reason := why_private(page):
        return reason
    capture = last_good_capture(home, page)
    if capture and capture.source == "pushed":
        return "had its last good capture pushed"
    # The credentials may have been removed since.
    if capture and capture.source == "fetched" and capture.request_key != page.request_key:
        return "had its last good capture fetched with another request"
    return None


def _merged(found: dict[str, list[Find]], known: list[Page]) -> list[Suggestion]:
    by_key = {key_of(page.url): page for page in sorted(known, key=lambda page: page.state is State.ACTIVE)}
    merged: dict[str, Suggestion] = {}
    for strategy, finds in found.items():
        rank = 0
        for find in finds:
            key = key_of(find.candidate.url)
            suggestion = merged.setdefault(key, Suggestion(find.candidate, find.page or by_key.get(key)))
            if strategy not in suggestion.reasons:
                rank += 1
                suggestion.reasons[strategy] = find.candidate.why
                suggestion.title = suggestion.title or find.title
                suggestion.score += 1 / (_FUSION + rank)
            if rank == MOST_RESULTS and strategy != "template":
                break
    return sorted(merged.values(), key=lambda suggestion: -suggestion.score)
