"""Every wrapper with its status. The commands, the API, the metrics, the dashboard and the report all ask here."""

from collections import Counter
from dataclasses import dataclass, fields
from datetime import datetime

from monitor.home import Home
from monitor.wrappers.kinds.listings import listing_of
from monitor.wrappers.registry import all_wrappers
from monitor.wrappers.standing import Standing, Status
from monitor.wrappers.status import WrapperStatus, standings_of
from snapshots.tables import scraper_pages


@dataclass(frozen=True)
class WrapperEntry:
    name: str
    owner: str | None
    pages: int
    fields: int
    broken: list[str]  # Its broken fields.
    file: str
    fault: str | None  # Why it is not run as its file says.
    kind: str
    status: Status
    why: str | None
    items: int | None  # In its latest run.
    checked_at: datetime | None


WRAPPER_COLUMNS = tuple(field.name for field in fields(WrapperEntry))


def wrapper_list(home: Home) -> list[WrapperEntry]:
    with home.store.read() as db:
        page_counts = scraper_pages.counts(db)
    entries = [_entry(status, standing, page_counts) for status, standing in standings_of(home, all_wrappers(home))]
    return sorted(entries, key=lambda entry: entry.name)


def coverage_of(home: Home) -> Counter[str]:
    """Return how many wrappers have each status."""
    return Counter(entry.status.value for entry in wrapper_list(home))


def _entry(status: WrapperStatus, standing: Standing, page_counts: dict[str, int]) -> WrapperEntry:
    wrapper, states = status.wrapper, status.states.values()
    return WrapperEntry(
        name=wrapper.name,
        owner=wrapper.project.settings.owner,
        pages=page_counts.get(wrapper.name, 0) if wrapper.has_schedule or wrapper.is_pushed else len(status.active),
        fields=listing_of(wrapper.project).field_count(status),
        broken=sorted({problem.field or "items" for state in status.broken.values() for problem in state.problems}),
        file=str(wrapper.project.file),
        fault=wrapper.project.fault
        or wrapper.row.unusable
        or next((state.fault for state in states if state.fault), None),
        kind=wrapper.scraper.kind.value,
        status=standing.status,
        why=standing.why,
        items=status.items,
        checked_at=status.checked_at,
    )
