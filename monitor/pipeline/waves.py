"""The order in which a round takes the pages of scrapers, which depend on one another."""

from collections.abc import Iterator

from monitor.home import Home
from snapshots.tables import pages, scraper_pages
from snapshots.tables.scraper_pages import Origin

# A function that pages through a site shows one more page in each.
_MOST_WAVES = 250


def waves(home: Home, urls: dict[int, str]) -> Iterator[dict[int, str]]:
    """Each is to be checked before the next is asked for. They include the pages that scrapers ask for meanwhile.

    A spider's sample follows its parent, which may no longer link to it. A function follows the pages that it fetches.
    """
    waiting, linked = dict(urls), set[int]()
    for number in range(_MOST_WAVES + 1):
        with home.store.read() as db:
            links = scraper_pages.with_parents(db)
            now = {link.page_id for link in links}
            dropped = {page.id for page in pages.with_ids(db, linked - now) if page.state is pages.State.REMOVED}
            new = pages.with_ids(db, now - linked if number else ())
        waiting = {page_id: url for page_id, url in waiting.items() if page_id not in dropped}
        waiting |= {page.id: page.url for page in new if page.due_at is None and not page.options.pushed}
        linked = now
        if not waiting:
            return
        pairs = ((link.page_id, link.parent_id)[:: -1 if link.origin is Origin.REQUESTED else 1] for link in links)
        later = {second for second, first in pairs if first in waiting and number < _MOST_WAVES}
        wave = {page_id: url for page_id, url in waiting.items() if page_id not in later} or waiting
        waiting = {page_id: url for page_id, url in waiting.items() if page_id not in wave}
        yield wave
