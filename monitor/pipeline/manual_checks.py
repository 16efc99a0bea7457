"""Checks pages now, for `check` and for the dashboard."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext

from analysis.base.plain_text import counted
from monitor.alerts.alert_groups import round_in_progress
from monitor.alerts.alert_queue import PATCH_WAIT_SECONDS
from monitor.alerts.delivery import Attempt, deliver
from monitor.fetch.fetcher import Fetcher
from monitor.health.disk_space import watch_space
from monitor.health.store_alarm import StoreAlarm
from monitor.home import Home
from monitor.lists.list_watcher import apply_page_list
from monitor.pipeline.outcomes import Outcome
from monitor.pipeline.push_watch import pushed_outcomes
from monitor.pipeline.rounds import end_round, run_round
from monitor.pipeline.turn_reasons import Reason
from monitor.pipeline.wrapper_work import follow_projects, read_backlog, run_all, search_for_patches, watch_projects
from monitor.wrappers.kinds.sources import Sources
from monitor.wrappers.registry import all_wrappers
from snapshots.tables import pages, scraper_pages
from snapshots.tables.pages import Page

# Given the number of pages, it yields a function to call after each one.
Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]


def check_now(
    home: Home,
    fetcher: Fetcher,
    alarm: StoreAlarm,
    chosen: list[Page],
    tell: Callable[[str], None] = lambda _: None,
    progress: Progress = lambda _: nullcontext(lambda: None),
) -> Iterator[Outcome]:
    """With no page chosen, it applies the page list and checks every active page and scraper.

    The caller arms the alarm, and has patches sought.
    """
    alarm.probe(home.store)
    watch_space(home)
    if not chosen and (told := apply_page_list(home, fetcher)[1]):
        tell(told)
    follow_projects(home, sources := Sources())
    with home.store.read() as db:
        urls = {page.id: page.url for page in chosen if page.options.is_fetched} if chosen else pages.active_urls(db)
        pushed = [page for page in chosen if page.options.pushed] if chosen else pages.only_pushed(db)
        linked = {
            link.scraper for page in chosen if page.options.scraped for link in scraper_pages.of_page(db, page.id)
        }
    scrapers = [wrapper for wrapper in all_wrappers(home) if not chosen or wrapper.name in linked]
    if not urls and not pushed and not scrapers:
        tell("No page is active. Add one with `domdrift add URL`.")
    with progress(len(urls) + len(scrapers)) as advance:
        for outcome in run_round(home, fetcher, urls, named=[page.id for page in chosen]):
            yield outcome
            advance()
        with round_in_progress(home):
            for _, outcomes in run_all(home, scrapers, sources, Reason.SCHEDULE):
                yield from (
                    outcome for outcome in outcomes if not chosen or outcome.page.id in {page.id for page in chosen}
                )
                advance()
            read_backlog(home, sources)
    watch_projects(home)
    if pushed:
        tell(f"{counted(len(pushed), 'page is', 'pages are')} only pushed, so the latest push stands for the check.")
        yield from pushed_outcomes(home, pushed)
    if not chosen:
        end_round(home)
    alarm.clear(home)


def deliver_around_searches(home: Home) -> Iterator[Attempt]:
    """Seek patches, and send every alert: once the searches are over, or sooner if they take long."""
    with ThreadPoolExecutor(1) as thread:
        searches = thread.submit(search_for_patches, home, Sources())
        try:
            if not wait([searches], PATCH_WAIT_SECONDS).done:
                yield from deliver(home, everything=True)
            searches.result()
        except KeyboardInterrupt:
            home.clock.stopping.set()
            raise
    yield from deliver(home, everything=True)
