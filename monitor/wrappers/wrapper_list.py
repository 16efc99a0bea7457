"""Every wrapper with its status. The commands, the API, the metrics, the dashboard and the report all ask here."""

from collections import Counter
from dataclasses import dataclass, fields
from datetime import datetime, timedelta

from monitor.home import Home
from monitor.wrappers.projects import all_scrapers
from monitor.wrappers.registry import Registered, all_wrappers, pages_of
from monitor.wrappers.scraper_status import ScraperStatus, scraper_standings
from monitor.wrappers.standing import Standing, Status, failing_pages, unchecked_since
from snapshots.tables import captures, scraper_pages, wrappers
from snapshots.tables.pages import State

_LATE = timedelta(hours=12)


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
    entries = [
        _scraper_entry(status, standing, page_counts)
        for status, standing in scraper_standings(home, all_scrapers(home))
    ]
    entries += [_selector_entry(home, registered) for registered in all_wrappers(home)]
    return sorted(entries, key=lambda entry: entry.name)


def coverage_of(home: Home) -> Counter[str]:
    """Return how many wrappers have each status."""
    return Counter(entry.status.value for entry in wrapper_list(home))


def _scraper_entry(status: ScraperStatus, standing: Standing, page_counts: dict[str, int]) -> WrapperEntry:
    found, states = status.found, status.states.values()
    return WrapperEntry(
        name=found.name,
        owner=found.project.settings.owner,
        pages=page_counts.get(found.name, 0) if found.has_schedule or found.is_pushed else len(status.active),
        fields=len({name for state in states for name in state.summary.filled}),
        broken=sorted({problem.field or "items" for state in status.broken.values() for problem in state.problems}),
        file=str(found.project.file),
        fault=found.project.fault or found.row.unusable or next((state.fault for state in states if state.fault), None),
        kind=found.scraper.kind.value,
        status=standing.status,
        why=standing.why,
        items=status.items,
        checked_at=status.checked_at,
    )


def _selector_entry(home: Home, registered: Registered) -> WrapperEntry:
    wrapper, attached = registered.wrapper, pages_of(home.store, registered.wrapper)
    active = [page for page in attached if page.state is State.ACTIVE]
    with home.store.read() as db:
        by_page = [
            {path: state for (name, path), state in wrappers.states_of(db, page.id).items() if name == wrapper.name}
            for page in attached
        ]
        checked = (captures.with_id(db, max(state.checked_id or 0 for state in own.values())) for own in by_page if own)
        checked_at = max((capture.captured_at for capture in checked if capture), default=None)
        outages, is_late = failing_pages(db, active), unchecked_since(db, active, home.clock.now() - _LATE)
    problems = {path: state.problem for own in by_page for path, state in own.items() if state.problem}
    items = sum(max(state.count for state in own.values()) for own in by_page if own)
    if problems:
        standing = Standing(Status.BROKEN, f"{min(problems)}: {problems[min(problems)]}")
    elif not active:
        cure = (
            "Its pages are paused. Use `domdrift resume`."
            if attached
            else "It has no page to read. Give it `pages`, `tags` or `urls` that are watched."
        )
        standing = Standing(Status.UNWATCHED, cure)
    elif 2 * len(outages) >= len(active):
        standing = Standing(Status.DOWN, outages[0])
    elif is_late or not checked_at:
        standing = Standing(
            Status.UNWATCHED, "Its pages have no recent capture. Start `domdrift run`, or run `domdrift check`."
        )
    else:
        standing = Standing(Status.OK)
    return WrapperEntry(
        name=wrapper.name,
        owner=wrapper.owner,
        pages=len(attached),
        fields=len(list(wrapper.walk())),
        broken=sorted(problems),
        file=str(registered.file),
        fault=registered.fault,
        kind="selectors",
        status=standing.status,
        why=standing.why,
        items=items,
        checked_at=checked_at,
    )
