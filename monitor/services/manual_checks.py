"""Checks pages now, for `check` and for the dashboard."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext

from analysis.base.plain_text import counted
from monitor.fetch.fetcher import Fetcher
from monitor.health.disk_space import watch_space
from monitor.health.store_alarm import StoreAlarm
from monitor.home import Home
from monitor.lists.list_watcher import apply_page_list
from monitor.pipeline.outcomes import Outcome
from monitor.pipeline.push_watch import pushed_outcomes
from monitor.pipeline.rounds import end_round, run_round
from monitor.wrappers.start_pages import follow_projects
from snapshots.tables import pages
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
    """With no page chosen, it applies the page list and checks every active page. The caller arms the alarm."""
    alarm.probe(home.store)
    watch_space(home)
    if not chosen and (told := apply_page_list(home, fetcher)[1]):
        tell(told)
    follow_projects(home)
    with home.store.read() as db:
        urls = {page.id: page.url for page in chosen if not page.options.pushed} if chosen else pages.active_urls(db)
        pushed = [page for page in chosen if page.options.pushed] if chosen else pages.only_pushed(db)
    if not urls and not pushed:
        tell("No page is active. Add one with `domdrift add URL`.")
    with progress(len(urls)) as advance:
        for outcome in run_round(home, fetcher, urls, named=[page.id for page in chosen]):
            yield outcome
            advance()
    if pushed:
        tell(f"{counted(len(pushed), 'page is', 'pages are')} only pushed, so the latest push stands for the check.")
        yield from pushed_outcomes(home, pushed)
    if not chosen:
        end_round(home)
    alarm.clear(home)
