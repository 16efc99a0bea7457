"""The scrapers that share a broken one's source: those that a patch must not harm, and those that it mends too."""

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

from analysis.items.findings import Findings, sample_of
from analysis.items.output import Item
from analysis.items.run_checks import judge_run
from analysis.items.scraper_state import ScraperState
from monitor.home import Home
from monitor.patching.diagnosis import Diagnosis
from monitor.patching.trial_page import TrialPage
from monitor.patching.trials import Trials, trials_of
from monitor.scrapers.recorded_answers import Replay
from monitor.workers.process_pool import LimitError
from monitor.wrappers.kinds.trial_pages import trial_pages
from monitor.wrappers.registry import Wrapper, all_projects, wrappers_of
from monitor.wrappers.status import WrapperStatus, present_status
from snapshots.tables import scraper_states

_SAMPLE = 8


class RegisteredSiblings:
    def __init__(self, home: Home, wrapper: Wrapper) -> None:
        self._home, self._wrapper = home, wrapper
        self._pages: dict[str, list[TrialPage]] = {}

    @cached_property
    def all(self) -> list[Wrapper]:
        source = self._wrapper.project.row.code.source
        projects = [project for project in all_projects(self._home) if project.row.code.source == source]
        alike = (other for project in projects for other in wrappers_of(self._home.store, project))
        return [other for other in alike if other.name != self._wrapper.name and other.may_run]

    @cached_property
    def files(self) -> Collection[str]:
        return {file for other in self.all for file in other.row.files}

    def pages_using(self, files: Collection[str]) -> list[TrialPage]:
        with self._home.store.read() as db:
            troubled = scraper_states.troubled(db)
        users = [
            other for other in self.all if other.name not in troubled and not set(files).isdisjoint(other.row.files)
        ]
        # Those that were run last are the likeliest to show the sites as they are now.
        users.sort(key=lambda other: other.row.ran_at.timestamp() if other.row.ran_at else 0, reverse=True)
        return [page for other in users[:_SAMPLE] for page in self._pages_of(other)]

    def _pages_of(self, other: Wrapper) -> list[TrialPage]:
        """Return a page for each of its callbacks."""
        if other.name not in self._pages:
            status = present_status(self._home, other)
            pages = trial_pages(self._home, status, next(iter(status.states))) if status and status.states else []
            by_callback = {page.callback: page for page in reversed(pages)}
            self._pages[other.name] = [replace(page, sibling=other.scraper) for page in by_callback.values()]
        return self._pages[other.name]


def broken_alike(
    home: Home, status: WrapperStatus, diagnosis: Diagnosis, findings: Findings
) -> list[tuple[WrapperStatus, list[Item]]]:
    """Return the scrapers that broke at the same line, each with its items under the patch.

    With a patch, they are those that it is seen to mend. With none, they are those that have the same symptoms.
    """
    files = {line.place.rpartition(":")[0] for line in findings.lines}
    with home.store.read() as db:
        troubled = scraper_states.troubled(db)
    users = [
        other
        for other in RegisteredSiblings(home, status.wrapper).all
        if other.name in troubled and files & set(other.row.files)
    ]
    broken = [its for other in users if (its := present_status(home, other)) and its.broken]
    if not diagnosis.patch or not broken:
        own = _symptoms_of(status.broken[status.worst])
        return [(its, []) for its in broken if not its.wrapper.row.offer and _symptoms_of(its.broken[its.worst]) == own]
    with trials_of(status.wrapper.scraper, home.limits) as trials:
        mended = ((its, _mended_items(home, trials, diagnosis, its)) for its in broken)
        return [(its, items) for its, items in mended if items is not None]


def _mended_items(home: Home, trials: Trials, diagnosis: Diagnosis, status: WrapperStatus) -> list[Item] | None:
    state = status.broken[status.worst]
    if state.has_hung or not (pages := trial_pages(home, status, status.worst)):
        return None
    whole = Replay(pages[0].latest.recording, further=pages[0].latest.further)
    try:
        output = trials.run(diagnosis.edited, whole, sibling=status.wrapper.scraper)
    except LimitError:
        return None
    return sample_of(output.items) if output.items and judge_run(state.expectation, output).is_good else None


def _symptoms_of(state: ScraperState) -> object:
    return (
        state.blame,
        state.error_at,
        {(problem.callback, problem.field, problem.symptom) for problem in state.problems},
    )
