"""The pages of a scraper depend on one another. This keeps them in order, and follows up on them together."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from monitor.home import Home
from monitor.pipeline.host_queues import Wanted
from monitor.pipeline.scraper_rechecks import rerun_functions
from monitor.wrappers.scraper_incidents import settle_scrapers
from snapshots.tables import scraper_pages, scrapers
from snapshots.tables.scraper_pages import Origin

_REST_SECONDS = 1.0


class ScraperOrder:
    def __init__(self, home: Home, advance: Callable[[int], None]) -> None:
        self._home, self._advance = home, advance
        self._has_scrapers = False
        self._after: dict[int, set[int]] = {}
        self._waiting: set[int] = set()
        self._checked: set[int] = set()  # Since the last follow-up.
        self._unsettled_since: float | None = None
        self._followed_at = 0.0

    def in_order(self, wanted: Iterable[Wanted], underway: set[int], is_busy: bool) -> Iterator[Wanted]:
        """A spider's sample waits for its parent, which may no longer link to it. A function waits for its pages."""
        self._read_links()
        dependent, awaited = [], set(underway)
        prerequisites = {page_id for before in self._after.values() for page_id in before}
        for one in wanted:
            is_busy = is_busy or one.page_id not in self._after
            awaited |= {one.page_id} & prerequisites
            if one.page_id in self._after:
                dependent.append(one)
            else:
                yield one
        free = [one for one in dependent if awaited.isdisjoint(self._after[one.page_id])]
        # Two spiders can each be led to the other's start page.
        free = free or dependent * (not underway and not is_busy)
        self._waiting = {one.page_id for one in dependent} - {one.page_id for one in free}
        yield from free

    def is_over(self, page_id: int) -> bool:
        """Whether another page may have waited for it."""
        self._checked |= {page_id} if self._has_scrapers else set()
        return any(page_id in self._after.get(other, ()) for other in self._waiting)

    @property
    def has_news(self) -> bool:
        return bool(self._checked)

    @property
    def has_rested(self) -> bool:
        """A follow-up looks at every scraper, which is too much to do after each page."""
        return time.monotonic() >= self._followed_at + _REST_SECONDS

    def next_work(self, pending: set[int]) -> Callable[[], None]:
        checked, self._checked, self._followed_at = self._checked, set(), time.monotonic()
        return partial(self._follow_up, checked, pending | self._waiting)

    def _follow_up(self, checked: set[int], awaited: set[int]) -> None:
        """A patch is tried on all of a scraper's pages, but one that is always awaited must not keep it untold."""
        home, now = self._home, time.monotonic()
        rerun_functions(home, checked, awaited)
        with home.store.read() as db:
            self._unsettled_since = (self._unsettled_since or now) if scrapers.unsettled(db) else None
            new = scraper_pages.unfetched(db) if self._unsettled_since else set()
        if self._unsettled_since:
            is_late = now > self._unsettled_since + home.settings.alerts.group_wait
            settle_scrapers(home, () if is_late else awaited | new, self._advance)
            self._unsettled_since = None if is_late else self._unsettled_since

    def _read_links(self) -> None:
        after = defaultdict(set)
        with self._home.store.read() as db:
            self._has_scrapers = bool(scrapers.all_projects(db))
            for link in scraper_pages.with_parents(db) if self._has_scrapers else ():
                later, first = (link.page_id, link.parent_id or 0)[:: -1 if link.origin is Origin.REQUESTED else 1]
                after[later].add(first)
        self._after = dict(after)
