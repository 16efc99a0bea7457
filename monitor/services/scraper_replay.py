"""Runs a scraper's present source over the captures that it has read, and says which now read differently."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from analysis.items.output import FailureKind, ScraperOutput
from analysis.items.run_summary import RunSummary, summary_of
from analysis.items.scraper_state import Run
from monitor.home import Home
from monitor.pages.lookup import capture_with_id, page_with_id
from monitor.scrapers.runner_process import Runner
from monitor.scrapers.scraper import ScraperInput
from monitor.scrapers.scraper_setup import cannot_run
from monitor.scrapers.secret_values import concealed
from monitor.scrapers.source_folder import look_at
from monitor.scrapers.unsteady_fields import unsteady_fields
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.scraper_inputs import scraper_input
from snapshots.tables import scraper_runs

REPLAY_COLUMNS = ("wrapper", "page", "capture_id", "captured_at", "status", "difference")


@dataclass(frozen=True)
class Replayed:
    wrapper: str
    page: str
    capture_id: int
    captured_at: datetime
    status: str  # same, changed, broken, mended or skipped
    difference: str | None = None
    run: Run | None = None

    @property
    def differs(self) -> bool:
        return self.status not in ("same", "skipped")


def replay(
    home: Home,
    found: RegisteredScraper,
    source: Path | None,
    since: datetime | None,
    ignored: Collection[str],
    advance: Callable[[], None],
) -> Iterator[Replayed]:
    """Oldest first. `source` is another checkout than the registered one."""
    scraper = replace(found.scraper, source=source or found.scraper.source)
    with home.store.read() as db:
        runs = scraper_runs.of_scraper(db, found.name)
    with Runner(scraper, look_at(scraper)) as runner:

        def read(given: ScraperInput) -> ScraperOutput:
            output = concealed(runner.run(given, clock=home.clock), scraper)
            if output.failure and output.failure.kind is FailureKind.SETUP:
                raise cannot_run(scraper, output.failure.text)
            return output

        digest = look_at(scraper).digest
        for trail, before in runs:
            capture = capture_with_id(home.store, trail[-1].capture_id)
            if not capture or (since and capture.captured_at < since):
                continue
            page, given = page_with_id(home.store, capture.page_id), scraper_input(home, scraper, trail)
            about = found.name, page.name if page else "", capture.id, capture.captured_at
            advance()
            if given is None or (output := read(given)).is_uncaptured:
                yield Replayed(*about, "skipped", "a page that it needs is no longer stored")
                continue
            now = summary_of(output, digest, output.failure.message if output.failure else None)
            if _difference(before, now, ignored):
                ignored = {*ignored, *unsteady_fields(output.items, read(given).items)}
            difference = _difference(before, now, ignored)
            status = "same" if not difference else _status(before, now)
            yield Replayed(*about, status, difference, Run(trail, now))


def keep_readings(home: Home, replayed: list[Replayed]) -> None:
    """Later replays are held against these."""
    with home.store.write() as db:
        for one in replayed:
            if one.run and one.differs:
                scraper_runs.save(db, one.wrapper, one.run, over_good=True)


def _status(before: RunSummary, now: RunSummary) -> str:
    had, has = (sum(one.filled.values()) + one.request_count for one in (before, now))
    if now.problem or has < had:
        return "broken"
    return "mended" if before.problem and has > had else "changed"


def _difference(before: RunSummary, now: RunSummary, ignored: Collection[str]) -> str | None:
    if now.problem and not before.problem:
        return now.problem
    if before.item_count != now.item_count:
        return f"it gives {now.item_count:,} items, and gave {before.item_count:,}"
    if before.request_count != now.request_count:
        return f"it makes {now.request_count:,} requests, and made {before.request_count:,}"
    names = [name for name in before.digests | now.digests if name not in ignored]
    told = (_field_difference(name, before, now) for name in names if before.digests.get(name) != now.digests.get(name))
    return "; ".join(told) or None


def _field_difference(name: str, before: RunSummary, now: RunSummary) -> str:
    had, has = before.filled.get(name, 0), now.filled.get(name, 0)
    return f"{name} has other values" if had == has else f"{name} is filled in {has:,} items, and was in {had:,}"
