"""What a prune needs to know of a history, and the deleting itself."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, delete, select

from snapshots.db.schema import assessments, captures, incidents, outbox
from snapshots.db.store import Store
from snapshots.tables import (
    bodies,
    decisions,
    scraper_pages,
    scraper_runs,
    scraper_states,
    series,
    stylesheets,
)
from snapshots.tables.captures import in_backlog
from snapshots.tables.incidents import UNRESOLVED
from snapshots.tables.outbox import Event, State

_ALERTS_PER_COMMIT = 1_000


@dataclass(frozen=True)
class Entry:
    capture_id: int
    captured_at: datetime
    body_id: int | None
    verdict: str | None
    template_id: int | None


def history(db: Connection, page_id: int) -> list[Entry]:
    """Oldest first."""
    own = captures.c.id, captures.c.captured_at, captures.c.body_id
    query = select(*own, assessments.c.verdict, assessments.c.template_id).select_from(captures.outerjoin(assessments))
    query = query.where(captures.c.page_id == page_id).order_by(captures.c.captured_at, captures.c.id)
    return [Entry(*row) for row in db.execute(query)]


def referred_to(db: Connection, page_id: int) -> set[int]:
    """Return the captures that the backlog, the page state, a wrapper, a decision or an incident names."""
    progress = series.progress(db, page_id)
    page_state, history = progress.page_state, progress.page_state.history
    ids = [
        *in_backlog(db, page_id),
        page_state.first_id,
        page_state.previous_id,
        progress.position and progress.position[1],
    ]
    ids += [variant.id for variant in (history.origin, *history.others)] if history else []
    ids += [decision.capture_id for decision in decisions.of_page(db, page_id)]
    given = scraper_states.of_page(db, page_id)
    fetchers = {link.scraper for link in scraper_pages.of_page(db, page_id)}
    for scraper in {*given, *fetchers}:
        ids += scraper_pages.backlog_of(db, scraper)
        for state in scraper_states.of_scraper(db, scraper).values() if scraper in fetchers else [given[scraper]]:
            ids.append(state.capture_id)
            for run_id in {state.run_id, state.worked_run_id, state.broken_run_id}:
                ids += scraper_runs.capture_ids(db, run_id)
    for row in db.execute(
        select(incidents.c.capture_id, incidents.c.baseline_id).where(incidents.c.page_id == page_id)
    ):
        ids += row
    return {capture_id for capture_id in ids if capture_id is not None}


def incident_moments(db: Connection, page_id: int) -> list[datetime]:
    """When each was noticed, opened and closed, in order."""
    query = select(incidents.c.noticed_at, incidents.c.opened_at, incidents.c.closed_at)
    return sorted(moment for row in db.execute(query.where(incidents.c.page_id == page_id)) for moment in row if moment)


def remove(db: Connection, page_id: int, capture_ids: Collection[int]) -> int:
    """Each measure is against the capture before, so the rest of the page is left to be analysed again."""
    query = delete(captures).where(captures.c.page_id == page_id, captures.c.id.in_(capture_ids))
    body_ids = list(db.scalars(query.returning(captures.c.body_id)))
    bodies.drop_unused(db, set(body_ids) - {None})
    stylesheets.drop_unused(db)
    series.forget(db, page_id)
    return len(body_ids)


def drop_sent_alerts(store: Store, before: datetime, page_ids: list[int] | None, *, dry_run: bool = False) -> int:
    """An incident's opening alert stays, as the record of who was told. So does one that some channel still awaits."""
    other = outbox.alias()
    awaited = select(other.c.id).where(other.c.alert_id == outbox.c.alert_id, other.c.state == State.WAITING).exists()
    about = select(incidents.c.id).where(incidents.c.id == outbox.c.incident_id)
    query = select(outbox.c.id).where(
        outbox.c.created_at < before,
        outbox.c.event != Event.OPENED,
        ~awaited,
        ~about.where(incidents.c.state.in_(UNRESOLVED)).exists(),
    )
    if page_ids is not None:
        query = query.where(about.where(incidents.c.page_id.in_(page_ids)).exists())
    with store.read() as db:
        spent = list(db.scalars(query))
    for start in range(0, 0 if dry_run else len(spent), _ALERTS_PER_COMMIT):
        with store.write() as db:
            db.execute(delete(outbox).where(outbox.c.id.in_(spent[start : start + _ALERTS_PER_COMMIT])))
    return len(spent)
