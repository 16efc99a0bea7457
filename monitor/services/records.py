"""What the screens and the API both show."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

from analysis.base.errors import InputError
from analysis.base.page_input import Sample
from analysis.detection.comparison import Comparison
from analysis.extraction.engines import EngineName
from monitor.home import Home
from monitor.pages.lookup import sample_of
from monitor.services.previews import Trial, compare_with_rows, try_selector
from monitor.workers.process_pool import within_limits
from monitor.wrappers.registry import wrappers_on
from reports.diffs.side_by_side import Row
from snapshots.queries import pagination
from snapshots.queries.pagination import PageFilter
from snapshots.tables import pages, series, wrappers
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page

Record = dict[str, Any]
ENGINES = ("parsel", "html5")
# reports.folder names it too, but loads matplotlib.
_REPORT_FILE = "report.pdf"


def listed_pages(home: Home, wanted: PageFilter, offset: int, limit: int, recent: int = 1) -> tuple[list[Record], int]:
    """Each with its last few captures under `recent`; and how many pages match in all."""
    with home.store.read() as db:
        ids, total = pagination.page_ids(db, wanted, offset, limit)
        found = {page.id: page for page in pages.with_ids(db, ids)}
        return [_listed(found[page_id], pagination.recent_rows(db, page_id, recent)) for page_id in ids], total


def page_record(home: Home, page: Page) -> Record:
    with home.store.read() as db:
        return _listed(page, pagination.recent_rows(db, page.id, 1))


def capture_record(home: Home, capture: Capture) -> Record:
    with home.store.read() as db:
        row = series.row_of(db, capture.id) or {}
        previous = series.good_ids(db, capture.page_id, 1, before=capture.position)
    own = ("id", "page_id", "captured_at", "source", "transport", "status", "content_type", "error")
    return {
        **{name: getattr(capture, name) for name in own},
        **{name: row.get(name) for name in ("verdict", "reason")},
        "has_body": capture.body_id is not None,
        "previous_id": previous[0] if previous else None,
    }


def field_records(home: Home, page: Page) -> list[Record]:
    """How each field of the page's wrappers stood at its last check."""
    attached = wrappers_on(home, page)
    with home.store.read() as db:
        states = wrappers.states_of(db, page.id)
    records = []
    for wrapper in attached:
        for field in wrapper.walk():
            state = states.get((wrapper.name, field.path))
            outer = [states.get((wrapper.name, rows.path)) for rows in wrapper.above(field)]
            record: Record = {"wrapper": wrapper.name, "field": field.path, "selector": field.selector}
            record |= {"engine": wrapper.engine, "status": "unchecked", "count": 0, "values": []}
            record |= dict.fromkeys(("problem", "repair", "checked_id", "worked_id"))
            if state and state.key == wrapper.key_of(field):
                record |= {name: getattr(state, name) for name in ("count", "values", "problem", "checked_id")}
                record |= {"worked_id": state.worked_id, "repair": state.mend and asdict(state.mend)}
                if not any(rows and rows.problem for rows in outer):
                    record["status"] = "broken" if state.problem else "ok" if state.count else "absent"
            records.append(record)
    return records


def readable(home: Home, capture: Capture) -> Sample:
    if capture.body_id is None:
        raise InputError(f"Capture {capture.id} has no body: {capture.error or 'nothing came'}. Choose another.")
    if (sample := sample_of(home, capture)) is None:
        raise InputError(f"The body of capture {capture.id} is damaged. `domdrift verify` says more.")
    return sample


def compared(home: Home, page: Page, old: Capture, new: Capture) -> tuple[Comparison, list[Row]]:
    return within_limits(
        home.limits, "timeout", compare_with_rows, readable(home, old), readable(home, new), home.lens(page)
    )


def tried(home: Home, capture: Capture, selector: str, engine: str) -> Trial:
    if not selector.strip():
        raise InputError("The selector is empty. Give CSS or XPath.")
    sample = readable(home, capture)
    return within_limits(home.limits, "selector_timeout", try_selector, sample, selector, cast(EngineName, engine))


def report_files(home: Home) -> dict[str, Path]:
    """By their folders' names, the newest first."""
    return {file.parent.name: file for file in sorted(home.path.glob(f"reports/*/{_REPORT_FILE}"), reverse=True)}


def _listed(page: Page, recent: list[series.SeriesRow]) -> Record:
    last = recent[-1] if recent else {}
    own = {name: getattr(page, name) for name in ("id", "name", "url", "site", "tags", "rank", "state")}
    told = {"verdict": last.get("verdict"), "reason": last.get("reason"), "checked_at": last.get("captured_at")}
    return own | told | ({"recent": recent} if len(recent) > 1 else {})
