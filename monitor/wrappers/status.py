"""How a wrapper stands, all parts of its work together. Every screen, list and report takes its status from here."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from statistics import mean

from analysis.base.times import format_time
from analysis.items.run_checks import share_lost
from analysis.items.scraper_state import ScraperState
from monitor.home import Home
from monitor.wrappers.readers import parts_of
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.run_times import RunTimes
from monitor.wrappers.standing import Standing, Status, failing_pages, unchecked_since
from reports.messages.offer_text import page_names
from reports.messages.scraper_text import problem_text
from snapshots.db.store import Connection
from snapshots.tables import captures, pages, scraper_pages, scraper_states, scrapers
from snapshots.tables.pages import Page, State
from snapshots.tables.scrapers import Takes

# A round of thousands of spiders takes hours.
_LATE = timedelta(hours=12)
_NO_ITEM = (
    "It has never given an item. Check that its own crawl does, and whether it needs an argument (-a) or more"
    " `requests` to reach one."
)


@dataclass(frozen=True)
class WrapperStatus:
    wrapper: Wrapper
    parts: dict[str, Page | str | None]  # What it is given in each.
    stored: dict[str, ScraperState]  # By part, also of those that it no longer has.

    @cached_property
    def active(self) -> dict[str, Page | str | None]:
        return {
            part: given
            for part, given in self.parts.items()
            if not isinstance(given, Page) or given.state is State.ACTIVE
        }

    @cached_property
    def states(self) -> dict[str, ScraperState]:
        """Paused pages stand in if it has no others."""
        return {part: self.stored[part] for part in self.active or self.parts if part in self.stored}

    @cached_property
    def broken(self) -> dict[str, ScraperState]:
        return {part: state for part, state in self.states.items() if state.is_broken}

    @cached_property
    def outdated(self) -> set[str]:
        """The parts that were last run before the site changed, as far as can be told."""
        since = min((state.broken_since for state in self.broken.values() if state.broken_since), default=None)
        return {part for part, state in self.states.items() if is_outdated(state, since)}

    @property
    def worst(self) -> str:
        """The broken part that has most to tell."""
        return max(
            self.broken,
            key=lambda part: (bool(self.broken[part].worked_run_id), share_lost(self.broken[part].problems)),
        )

    @property
    def lost(self) -> float:
        shares = [share_lost(state.problems) for part, state in self.states.items() if part not in self.outdated]
        return mean(shares) if shares else 0

    @property
    def items(self) -> int:
        return sum(state.summary.item_count for state in self.states.values())

    @property
    def checked_at(self) -> datetime | None:
        return max((state.checked_at for state in self.states.values()), default=None)

    @property
    def has_given_items(self) -> bool:
        return any(state.expectation.has_given_items for state in self.states.values())

    def name_of(self, db: Connection, part: str) -> str:
        """Return the name of the page on which that part shows."""
        given, state = self.parts.get(part), self.stored.get(part)
        page = given if isinstance(given, Page) else pages.with_id(db, (state and state.page_id) or 0)
        return page.name if page else str(given or self.wrapper.name)


def is_outdated(state: ScraperState, broken_since: datetime | None) -> bool:
    """Tell whether a part that works was last run before the site changed, which broke another part at that time."""
    return not state.is_broken and broken_since is not None and state.checked_at < broken_since - timedelta(hours=12)


def status_of(db: Connection, wrapper: Wrapper) -> WrapperStatus:
    return WrapperStatus(wrapper, parts_of(db, wrapper), scraper_states.of_scraper(db, wrapper.name))


def present_status(home: Home, wrapper: Wrapper) -> WrapperStatus | None:
    """Return its status with its row read again, or None if it has been removed."""
    with home.store.read() as db:  # The row first: its count of changes must not be newer than the states.
        row = scrapers.named(db, wrapper.name)
        return status_of(db, Wrapper(wrapper.project, row)) if row else None


def standings_of(home: Home, chosen: Iterable[Wrapper]) -> list[tuple[WrapperStatus, Standing]]:
    with home.store.read() as db:
        judge = _Judge(db, home)
        statuses = [status_of(db, wrapper) for wrapper in chosen]
        return [(status, judge.standing_of(status)) for status in statuses]


class _Judge:
    def __init__(self, db: Connection, home: Home) -> None:
        self._db, self._home = db, home
        self._times, self._paused = RunTimes(db, home), scraper_pages.paused_scrapers(db)
        self._missing: dict[str, str | None] = {}

    def standing_of(self, status: WrapperStatus) -> Standing:
        wrapper, states = status.wrapper, status.states.values()
        if reason := self._why_not_run(wrapper) or next((state.fault for state in states if state.fault), None):
            return Standing(
                Status.UNWATCHED, reason, is_lapse=status.has_given_items and not wrapper.project.row.halted
            )
        if status.broken:
            return Standing(Status.BROKEN, problem_text(status.broken[status.worst].problems[0]))
        if not status.parts:
            cure = "Give it `pages`, `tags` or `urls` that are watched."
            named = wrapper.project.settings.pages
            cause = f", as no watched page is called {page_names(list(named))}" if named else ""
            return Standing(Status.UNWATCHED, f"It has no page to read{cause}. {cure}")
        if not status.active or wrapper.name in self._paused:
            return Standing(Status.UNWATCHED, "Its pages are paused. Use `domdrift resume`.")
        given = [page for page in status.active.values() if isinstance(page, Page) and wrapper.row.takes is Takes.PAGE]
        outages = [state.outage for state in states if state.outage] + failing_pages(self._db, given)
        if outages and 2 * len(outages) >= len(status.active):
            return Standing(Status.DOWN, outages[0])
        if not states:
            cure = (
                "Let its crawl push its pages."
                if wrapper.is_pushed
                else "Start `domdrift run`, or run `domdrift check`."
            )
            return Standing(Status.UNWATCHED, f"It has not been run yet. {cure}")
        if not status.has_given_items:
            return Standing(Status.UNWATCHED, _NO_ITEM)
        return self._if_recent(status, given)

    def _why_not_run(self, wrapper: Wrapper) -> str | None:
        project = wrapper.project
        if project.row.halted:
            return project.fault or f"{project.file} names other code than was registered. Add it again."
        if project.name not in self._missing:  # In a cluster, another machine may have the source.
            self._missing[project.name] = project.missing_part if project.row.machine == self._home.machine else None
        return self._missing[project.name] or wrapper.row.unusable

    def _if_recent(self, status: WrapperStatus, given: list[Page]) -> Standing:
        wrapper, db, late = status.wrapper, self._db, self._home.clock.now() - _LATE
        if wrapper.is_pushed:
            links = scraper_pages.of_scraper(db, wrapper.name)
            given = pages.with_ids(db, [link.page_id for link in links if link.is_start])
        waiting = (
            captures.with_id(db, key)
            for key in (() if wrapper.has_schedule else scraper_pages.backlog_of(db, wrapper.name)[:1])
        )
        due_at = (
            self._times.due_at(wrapper)
            if wrapper.has_schedule
            else next((capture.captured_at for capture in waiting if capture), None)
        )
        is_overdue = bool(due_at and due_at < late)
        if is_overdue or unchecked_since(db, given, late):
            cure = (
                "See that its crawl runs." if wrapper.is_pushed else "See that `domdrift run` does, and read its log."
            )
            since = format_time(status.checked_at or late)
            return Standing(Status.UNWATCHED, f"It has not been run since {since}. {cure}", is_lapse=is_overdue)
        if runs := min(state.expectation.stale_runs for state in status.states.values()):
            return Standing(Status.OK, f"Its data has not changed for {runs:,} runs, and used to in most.")
        return Standing(Status.OK)
