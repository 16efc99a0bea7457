"""Rebuilds the measures and verdicts of pages from their captures."""

from collections.abc import Callable

from monitor.home import Home
from monitor.pipeline.analyser import analyse_page
from monitor.workers.thread_pool import in_parallel, workers_for
from snapshots.tables import series
from snapshots.tables.pages import Page


def reanalyse_pages(home: Home, chosen: list[Page], total: int, advance: Callable[..., None]) -> None:
    """`total` is the number of their captures, which decides how many workers are worth starting."""

    def again(page: Page) -> None:
        with home.store.write() as db:
            series.forget(db, page.id)
        analyse_page(home, page, advance)

    list(in_parallel(home, again, chosen, workers_for(home, total)))
