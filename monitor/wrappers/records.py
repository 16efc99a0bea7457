"""How scrapers stand and what they read, as records."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import datetime
from typing import Any

from analysis.base.times import format_time
from analysis.items.findings import sample_of
from analysis.items.scraper_state import ScraperState
from monitor.home import Home
from monitor.wrappers.readers import wrappers_on
from monitor.wrappers.registry import Wrapper, all_projects, all_wrappers
from monitor.wrappers.standing import Standing, Status
from monitor.wrappers.status import WrapperStatus, standings_of, status_of
from reports.messages.scraper_text import problem_text
from snapshots.db.store import Connection
from snapshots.tables import captures, pages, scraper_pages, scraper_runs, scraper_states
from snapshots.tables.pages import Page


def page_records(home: Home, status: WrapperStatus, standing: Standing) -> list[dict[str, Any]]:
    """Return one for each page of its latest runs. Their items add up to those of the runs."""
    records = []
    with home.store.read() as db:
        for part, state in status.states.items():
            record = _record(status.wrapper, status.name_of(db, part), state, standing)
            is_crawl = status.wrapper.scraper.has_callbacks and not state.fault
            records += (is_crawl and list(_crawl_records(db, record, state))) or [record]
    return records


def broken_page_names(home: Home, status: WrapperStatus) -> list[str]:
    with home.store.read() as db:
        return [status.name_of(db, part) for part in status.broken]


def wrappers_of_page(home: Home, page: Page) -> list[dict[str, Any]]:
    """Return how each of the scrapers that read the page stands on it."""
    with home.store.read() as db:
        names = {link.scraper for link in scraper_pages.of_page(db, page.id) if link.is_used}
    names.update(wrapper.name for wrapper in wrappers_on(home, page))
    records = []
    for status, standing in standings_of(
        home, [wrapper for wrapper in all_wrappers(home) if wrapper.name in names] if names else []
    ):
        own = page_records(home, status, standing)
        for record in (
            [record for record in own if record["page_id"] == page.id] or own[: status.wrapper.has_schedule]
        )[:1]:
            records.append(
                record | {"incident_id": status.wrapper.row.incident_id if record["status"] == Status.BROKEN else None}
            )
    return records


def run_records(
    home: Home, wrapper: Wrapper, since: datetime | None, until: datetime | None, page_ids: Collection[int]
) -> Iterator[dict[str, Any]]:
    """Yield each run with its items, oldest first. With `page_ids`, only those that began on one of those pages."""
    with home.store.read() as db:
        runs = scraper_runs.of_scraper(db, wrapper.name)
    for run in (run for run in runs if (since or run.at) <= run.at <= (until or run.at)):
        with home.store.read() as db:
            capture, items = captures.with_id(db, run.capture_id or 0), scraper_runs.items_of(db, run.id)
            page = capture and pages.with_id(db, capture.page_id)
        if not page_ids or (page and page.id in page_ids):
            where = {"wrapper": wrapper.name, "page": page.name if page else None, "capture_id": run.capture_id}
            yield where | {"captured_at": run.at, "items": items}


def broken_by_page(home: Home) -> dict[int, list[str]]:
    """Return what is broken on each page: the names of wrappers, or `shop.price` for a field that a file lists."""
    by_page: dict[int, list[str]] = defaultdict(list)
    with home.store.read() as db:
        troubled = scraper_states.troubled(db)
    for wrapper in (wrapper for wrapper in (all_wrappers(home) if troubled else ()) if wrapper.name in troubled):
        with home.store.read() as db:
            broken, links = status_of(db, wrapper).broken, scraper_pages.of_scraper(db, wrapper.name)
        told = {link.page_id: [wrapper.name] for link in links if link.is_broken and broken}
        for state in broken.values():
            fields = sorted(f"{wrapper.name}.{path}" for path in state.broken_fields if path in state.readings)
            told[state.page_id or 0] = fields or [wrapper.name]
        for page_id, names in told.items():
            by_page[page_id] += names
    return by_page


def wrapper_troubles(home: Home, *, named: bool) -> list[str]:
    """Return a line for each project's fault, and for each scraper in trouble that no page may show."""
    lines = [
        f"{project.name}: {fault}" for project in all_projects(home) if (fault := project.fault or project.missing_part)
    ]
    for status, standing in () if named else standings_of(home, all_wrappers(home)):
        is_pageless = standing.status is Status.BROKEN and not any(state.capture_id for state in status.broken.values())
        is_paused = not status.active
        if (
            (is_pageless and not is_paused)
            or standing.status is Status.DOWN
            or (standing.is_lapse and not status.wrapper.project.missing_part)
        ):
            lines.append(f"{status.wrapper.name} is {standing.status}: {standing.why}")
    return lines


def _record(wrapper: Wrapper, page: str, state: ScraperState, standing: Standing) -> dict[str, Any]:
    is_sound = standing.status is Status.BROKEN and not state.is_broken
    status = Status.DOWN if state.outage and not state.is_broken else Status.OK if is_sound else standing.status
    return {
        "wrapper": wrapper.name,
        "page": page,
        "page_id": state.page_id,
        "status": status,
        "items": state.summary.item_count,
        "requests": state.summary.request_count,
        "fields": [name for name, filled in state.summary.filled.items() if filled],
        "problem": "; ".join(map(problem_text, state.problems)) or state.outage or (None if is_sound else standing.why),
        "first_items": state.items,
        "capture_id": state.capture_id,
        "captured_at": format_time(state.checked_at),
    }


def _crawl_records(db: Connection, whole: dict[str, Any], state: ScraperState) -> Iterator[dict[str, Any]]:
    recording = scraper_runs.recording_of(db, state.run_id or 0, lambda _: b"")
    visits = [visit for visit in recording.visits if visit.request.callback] if recording else []
    items, start = scraper_runs.items_of(db, state.run_id or 0) or [], 0
    broken = {problem.callback for problem in state.problems}
    for visit in visits:
        assert recording is not None
        capture = captures.with_id(db, recording.answers[visit.answers[-1]].capture_id or 0)
        page = capture and pages.with_id(db, capture.page_id)
        count = state.summary.item_count - start if visit is visits[-1] else visit.items
        is_sound = (
            whole["status"] is Status.BROKEN
            and broken.isdisjoint({None, visit.request.callback})
            and not broken.isdisjoint(other.request.callback for other in visits)
        )
        yield (
            whole
            | {
                "page": page.name if page else visit.request.url,
                "page_id": page.id if page else None,
                "items": count,
                "requests": sum(visit.requests.values()),
                "fields": whole["fields"] if count else [],
                "first_items": sample_of(items[start : start + count]),
                "capture_id": capture.id if capture else None,
            }
            | ({"status": Status.OK, "problem": None} if is_sound else {})
        )
        start += count
