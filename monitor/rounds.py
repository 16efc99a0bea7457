"""A round: many hosts fetched at once, and each capture analysed as it lands."""

import threading
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from queue import Empty, SimpleQueue

from analysis.verdicts import Verdict
from monitor.alerting.grouping import LAST_ROUND, round_in_progress
from monitor.analysing import bring_up_to_date
from monitor.capturing import capture_page
from monitor.fetching.fetcher import Fetcher
from monitor.home import Home
from monitor.urls import host_of
from monitor.wrappers.registry import subject_of, watch_files
from snapshots import captures, marks, pages, series, wrappers
from snapshots.marks import Mark
from snapshots.pages import Page

_STOP_CHECK_SECONDS = 0.2

# A page's id with its new capture's, a thread's failure, or None when a thread has finished.
_Arrival = tuple[int, int] | Exception | None


@dataclass(frozen=True)
class Outcome:
    page: Page
    capture_id: int
    verdict: Verdict
    reason: str
    broken_fields: list[str]


def run_round(home: Home, fetcher: Fetcher, urls: dict[int, str]) -> Iterator[Outcome]:
    """Check the pages with these ids and URLs."""
    with round_in_progress(home):
        yield from _check_all(home, fetcher, urls)


def _check_all(home: Home, fetcher: Fetcher, urls: dict[int, str]) -> Iterator[Outcome]:
    finish_backlog(home)
    watch_files(home)
    fetcher.begin_round(home.settings.fetch)
    for page_id, capture_id in _fetch_all(home, fetcher, urls):
        with home.store.read() as db:
            page = pages.with_id(db, page_id)
        if page is None:
            continue
        bring_up_to_date(home, page)
        with home.store.read() as db:
            row = series.row_of(db, capture_id)
            broken = [subject_of(*key) for key, state in wrappers.states_of(db, page_id).items() if state.problem]
        if row:
            yield Outcome(page, capture_id, Verdict(row["verdict"]), row["reason"], sorted(broken))
    with home.store.write() as db:
        marks.put(db, LAST_ROUND, Mark(home.clock.now()))


def finish_backlog(home: Home) -> None:
    """Analyse the captures that an interrupted round had stored."""
    with home.store.read() as db:
        waiting = pages.with_ids(db, captures.backlog_pages(db))
    if waiting:
        with round_in_progress(home):
            for page in waiting:
                bring_up_to_date(home, page)


def _fetch_all(home: Home, fetcher: Fetcher, urls: dict[int, str]) -> Iterator[tuple[int, int]]:
    by_host: dict[str, list[int]] = defaultdict(list)
    for page_id, url in urls.items():
        by_host[host_of(url)].append(page_id)
    # Taken from the end: the host with most pages starts first, as it decides when the round ends.
    batches = sorted(by_host.values(), key=len)
    arrivals: SimpleQueue[_Arrival] = SimpleQueue()
    abandoned = threading.Event()
    running = min(home.settings.fetch.concurrency, len(batches))
    for _ in range(running):
        # Daemon threads, so that a stop need not wait for a slow server. The page stays due.
        threading.Thread(target=_fetch_hosts, args=(home, fetcher, batches, arrivals, abandoned), daemon=True).start()
    try:
        while running:
            home.clock.raise_if_stopping()
            try:
                arrival = arrivals.get(timeout=_STOP_CHECK_SECONDS)
            except Empty:
                continue
            if isinstance(arrival, Exception):
                raise arrival
            if arrival is None:
                running -= 1
            else:
                yield arrival
    finally:
        abandoned.set()


def _fetch_hosts(
    home: Home, fetcher: Fetcher, batches: list[list[int]], arrivals: SimpleQueue[_Arrival], abandoned: threading.Event
) -> None:
    try:
        for page_id in _taken_from(batches):
            if abandoned.is_set():
                break
            with home.store.read() as db:
                page = pages.with_id(db, page_id)
            if page and (capture_id := capture_page(home, fetcher, page)):
                arrivals.put((page_id, capture_id))
    except Exception as error:  # noqa: BLE001 - raised again in the round's own thread
        arrivals.put(error)
    arrivals.put(None)


def _taken_from(batches: list[list[int]]) -> Iterator[int]:
    while True:
        try:
            batch = batches.pop()
        except IndexError:
            return
        yield from batch
