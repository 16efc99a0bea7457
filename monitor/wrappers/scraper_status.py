"""How a scraper stands on all its pages together."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import mean

from analysis.items.item_checks import data_lost
from analysis.items.scraper_state import ScraperState
from monitor.wrappers.projects import RegisteredScraper, pages_read_by
from snapshots.db.store import Store
from snapshots.tables import captures, scraper_states, scrapers
from snapshots.tables.pages import Page, State


@dataclass(frozen=True)
class ScraperStatus:
    found: RegisteredScraper
    pages: dict[int, Page]  # The active pages that it reads. All these are by the page's id.
    stored: dict[int, ScraperState]  # Also of pages that it has left.
    # Pages that were last captured before the site changed, as far as can be told. They say nothing of the break.
    outdated: frozenset[int]

    @cached_property
    def states(self) -> dict[int, ScraperState]:
        return {page_id: self.stored[page_id] for page_id in self.pages if page_id in self.stored} | self.revised

    @cached_property
    def revised(self) -> dict[int, ScraperState]:
        """Newly sampled pages that fall short of the earlier ones are broken once most of their kind do."""
        return {
            page_id: replace(state, broken_since=state.checked_at)
            for alike in self._by_callback.values()
            if sum(bool(state.problems) for state in alike.values()) > len(alike) / 2
            for page_id, state in alike.items()
            if state.problems and not state.is_broken
        }

    @cached_property
    def broken(self) -> dict[int, ScraperState]:
        return {page_id: state for page_id, state in self.states.items() if state.is_broken}

    @property
    def worst(self) -> int:
        """The broken page that has most to tell. One that leads to the others may be why they fail."""
        return max(self.broken, key=lambda page_id: _badness(self.broken[page_id]))

    @property
    def lost(self) -> float:
        """The share of its data. Every callback is taken to be needed, so the one that loses most decides."""
        losses = (mean(data_lost(one.problems) for one in alike.values()) for alike in self._by_callback.values())
        return max(losses, default=0)

    @property
    def is_undecided(self) -> bool:
        """Its broken pages were replaced by others that have not been checked yet."""
        left = any(state.is_broken for page_id, state in self.stored.items() if page_id not in self.pages)
        return left and len(self.states) < len(self.pages)

    def forgotten(self, kept: int) -> list[int]:
        """The pages that it has left, but for the latest of each callback, which new pages learn from."""
        left = defaultdict(list)
        for page_id, state in sorted(self.stored.items(), key=lambda pair: -pair[1].checked_id):
            if page_id not in self.pages:
                left[state.callback].append(page_id)
        return [page_id for alike in left.values() for page_id in alike[kept:]]

    @cached_property
    def _by_callback(self) -> dict[str | None, dict[int, ScraperState]]:
        groups: dict[str | None, dict[int, ScraperState]] = defaultdict(dict)
        for page_id in self.pages:
            if page_id not in self.outdated and (state := self.stored.get(page_id)):
                groups[state.callback][page_id] = state
        return groups


def status_of(store: Store, found: RegisteredScraper, *, or_paused: bool = False) -> ScraperStatus | None:
    """None if it has been removed. With `or_paused`, paused pages stand in if it has no others."""
    with store.read() as db:  # The row first: its count of changes must not be newer than the states.
        row, stored = scrapers.named(db, found.name), scraper_states.of_scraper(db, found.name)
    if row is None:
        return None
    read = {page.id: page for page in pages_read_by(store, found)}
    active = {key: page for key, page in read.items() if page.state is State.ACTIVE} or (read if or_paused else {})
    with store.read() as db:
        changes = [
            good.captured_at + (state.broken_since - good.captured_at) / 2
            for page_id, state in stored.items()
            if page_id in active and state.broken_since and (good := captures.with_id(db, state.worked_id or 0))
        ]
    sound = {page_id: state for page_id, state in stored.items() if not state.problems}
    outdated = frozenset(page_id for page_id, state in sound.items() if changes and state.checked_at < min(changes))
    return ScraperStatus(replace(found, row=row), active, stored, outdated)


def _badness(state: ScraperState) -> tuple[bool, int, float]:
    return bool(state.worked), -len(state.checked), data_lost(state.problems)
