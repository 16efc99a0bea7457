"""Gives each wrapper its kind, with its source as it is now."""

import threading
from contextlib import ExitStack

from analysis.base.errors import InputError
from analysis.items.output import FailureKind
from analysis.selector_files.definition import SelectorFile
from monitor.config.limits import Limits
from monitor.scrapers.recorded_answers import RecordedAnswers, Replay
from monitor.scrapers.run_log import Result
from monitor.scrapers.scraper import Scraper, ScraperKind
from monitor.scrapers.scraper_runner import Runner
from monitor.scrapers.scraper_setup import cannot_run
from monitor.scrapers.source_folder import Source, look_at
from monitor.wrappers.field_files import load_selectors
from monitor.wrappers.kinds.interface import Kind
from monitor.wrappers.registry import Project, Wrapper


def kind_of(wrapper: Wrapper, limits: Limits) -> Kind:
    """Look at the wrapper's source. Raises InputError if that is not on this machine."""
    if selectors := wrapper.project.selectors:
        return _selector_kind(wrapper.scraper, selectors, limits, wrapper.project.row.text)
    return _code_kind(wrapper.scraper, look_at(wrapper.scraper), limits)


# A kind is imported when it is first needed, as each brings the repair engine with it.
def _selector_kind(scraper: Scraper, selectors: SelectorFile, limits: Limits, text: str = "") -> Kind:
    from monitor.wrappers.kinds.selectors import SelectorKind

    return SelectorKind(scraper, selectors, limits, text)


def _code_kind(scraper: Scraper, source: Source, limits: Limits) -> Kind:
    from monitor.wrappers.kinds.code import CodeKind

    return CodeKind(scraper, source, limits)


class Sources:
    """Looks at each project's code once, however many of its scrapers are then run."""

    def __init__(self) -> None:
        self._seen: dict[str, Source | None] = {}
        self._lock = threading.Lock()

    def forget(self, project: Project) -> None:
        with self._lock:
            self._seen.pop(project.name, None)

    def kind_of(self, wrapper: Wrapper, limits: Limits) -> Kind | None:
        """Return None if the wrapper cannot be run on this machine."""
        if not wrapper.may_run:
            return None
        if wrapper.project.selectors:
            return None if wrapper.project.missing_part else kind_of(wrapper, limits)
        source = self.code_of(wrapper.project)
        return _code_kind(wrapper.scraper, source, limits) if source else None

    def code_of(self, project: Project) -> Source | None:
        """Return None if the project has no code that can be run on this machine."""
        with self._lock:
            if project.name not in self._seen:
                try:
                    is_runnable = not (project.selectors or project.row.halted or project.missing_part)
                    self._seen[project.name] = look_at(project.scraper("")) if is_runnable else None
                except InputError:
                    self._seen[project.name] = None
            return self._seen[project.name]


class Checkouts(ExitStack):
    """Runs wrappers of any kind on recordings, from any checkout and with no home. Nothing real can be written."""

    def __init__(self, limits: Limits) -> None:
        super().__init__()
        self._limits = limits
        self._runners: dict[Scraper, Runner] = {}

    def run(self, scraper: Scraper, replay: Replay) -> Result:
        """Raises InputError if the wrapper does not start."""
        if scraper.kind is ScraperKind.SELECTORS:
            selectors = load_selectors(scraper.source / scraper.target)
            return _selector_kind(scraper, selectors, self._limits).run(RecordedAnswers(replay))
        if scraper.project not in self._runners:
            self._runners[scraper.project] = self.enter_context(Runner(scraper, look_at(scraper), is_trial=True))
        result = self._runners[scraper.project].replay(scraper, replay, clock=self._limits.clock)
        if (failure := result.output.failure) and failure.kind is FailureKind.SETUP:
            raise cannot_run(scraper, failure.text)
        return result
