"""What stands for the check of a page that is only pushed: its latest capture, and whether pushes have stopped."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import pairwise

from analysis.base.times import format_time, parse_duration
from analysis.base.verdicts import Verdict
from monitor.alerts.lifecycle import end, raise_incident
from monitor.home import Home
from monitor.pipeline.outcomes import Outcome, outcomes_of, unanalysed
from snapshots.db.store import Connection
from snapshots.queries import health
from snapshots.tables import captures, incidents, pages
from snapshots.tables.incidents import CHANGE, OUTAGE, PUSHES, STALE, Evidence
from snapshots.tables.pages import Page, State

# As for an outage: the crawl may be dead, and nothing is known of the page.
_SEVERITY = 60
_LEAST_PATIENCE = timedelta(days=2)
# Enough daily pushes to hold a weekend.
_PUSHES_REMEMBERED = 10


def watch_pushes(home: Home) -> None:
    """A page whose pushes have stopped goes stale. A sample has merely expired."""
    with home.store.read() as db:
        silent = [
            page
            for page in pages.only_pushed(db)
            if _silence(db, page, home.clock.now()) and not health.has_ongoing(db, page.id, STALE, PUSHES)
        ]
    for page_id in (page.id for page in silent):
        with home.store.write() as db:
            page = pages.with_id(db, page_id) if pages.lock(db, page_id) else None
            if page is None or not (reason := _silence(db, page, home.clock.now())):
                continue
            if page.options.pushed_from:
                _expire(db, home, page)
            else:
                evidence = Evidence(reason, _SEVERITY, ("Check that its crawl runs, and can reach domdrift.",))
                raise_incident(db, home.settings.alerts, home.clock, STALE, evidence, page=page, subject=PUSHES)


def analyse_pushes(home: Home) -> None:
    with home.store.read() as db:
        latest = [captures.latest(db, page_id) for page_id in unanalysed(db)]
    for capture in latest:
        if capture and capture.source == "pushed":
            outcomes_of(home, {capture.id: capture.page_id})


def pushed_outcomes(home: Home, pushed: list[Page]) -> Iterator[Outcome]:
    """One whose pushes have stopped counts as failing."""
    watch_pushes(home)
    for page in pushed:
        with home.store.read() as db:
            latest, silence = captures.latest(db, page.id), _silence(db, page, home.clock.now())
        if latest and not silence:
            yield from outcomes_of(home, {latest.id: page.id})
        elif latest and silence and not page.options.pushed_from:
            yield Outcome(page, latest.id, Verdict.OUTAGE, silence)


def _silence(db: Connection, page: Page, now: datetime) -> str | None:
    """In words, if it has been too long."""
    times = captures.latest_times(db, page.id, _PUSHES_REMEMBERED)
    last = max([*times[:1], pages.added_at(db, page.id) or now])
    if page.options.stale_after:
        patience = timedelta(seconds=parse_duration(page.options.stale_after))
    else:
        patience = max([_LEAST_PATIENCE, *(2 * (later - earlier) for later, earlier in pairwise(times))])
    return f"nothing has been pushed since {format_time(last)}" if patience and now - last > patience else None


def _expire(db: Connection, home: Home, page: Page) -> None:
    """One with a broken wrapper stays, as the evidence on which a mended one is tried."""
    ongoing = incidents.ongoing(db, page.id).values()
    if all(incident.kind in (CHANGE, OUTAGE, STALE) for incident in ongoing):
        for incident in ongoing:
            end(db, home.settings.alerts, home.clock, incident, "it is no longer sampled", quietly=True)
        pages.save(db, replace(page, state=State.REMOVED))
