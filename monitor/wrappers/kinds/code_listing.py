"""What is shown of wrappers that are a user's code: their runs' items, and the selectors that they are seen to run."""

import json
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress

from analysis.base.errors import DomdriftError
from analysis.base.plain_text import one_line
from analysis.patches.suspects import place_of
from analysis.patches.traced_selector import selector_of
from monitor.home import Home
from monitor.patching.trials import Trials, trials_of
from monitor.scrapers.sandbox.sandbox import sandbox_gaps
from monitor.scrapers.scraper import ScraperKind
from monitor.wrappers.kinds.interface import AUDIT_COLUMNS, Period, Record, UsedSelector
from monitor.wrappers.kinds.trial_pages import trial_pages
from monitor.wrappers.records import run_records
from monitor.wrappers.registry import Project, Wrapper
from monitor.wrappers.status import WrapperStatus, present_status
from snapshots.tables.pages import Page


class CodeListing:
    source_columns = ("wrapper", "page", "capture_id", "captured_at")
    data_column = "items"

    def __init__(self, deadline: float) -> None:
        """Code that has not been traced by that reading of the monotonic clock is left out."""
        self._deadline = deadline

    def registration_lines(self, project: Project) -> list[str]:
        python = f", with {project.row.code.python}" if project.row.code.python else ""
        return [f"Registered {project.name}. It runs in a copy of {project.row.code.source}{python}.", *sandbox_gaps()]

    def field_count(self, status: WrapperStatus) -> int:
        return len({name for state in status.states.values() for name in state.summary.filled})

    def selectors(self, home: Home, wrappers: Sequence[Wrapper]) -> Iterator[UsedSelector]:
        traceable = [
            wrapper for wrapper in wrappers if wrapper.may_run and wrapper.scraper.kind is not ScraperKind.COMMAND
        ]
        if not traceable or traceable[0].project.missing_part:
            return
        with suppress(DomdriftError, OSError), trials_of(traceable[0].scraper, home.limits) as trials:
            for wrapper in traceable:
                if time.monotonic() < self._deadline:
                    yield from dict.fromkeys(_traced(home, trials, wrapper))

    def audit(self, home: Home, wrappers: Sequence[Wrapper], pages: Sequence[Page]) -> Iterator[Record]:
        """Rate the selectors by their looks alone."""
        for used in self.selectors(home, wrappers):
            rating = "fragile" if used.is_brittle else "sturdy"
            yield dict.fromkeys(AUDIT_COLUMNS) | used._asdict() | {"rating": rating}

    def extracted(
        self, home: Home, wrappers: Sequence[Wrapper], pages: Sequence[Page], period: Period
    ) -> Iterator[Record]:
        for wrapper in wrappers:
            yield from run_records(home, wrapper, *period, {page.id for page in pages})

    def value_lines(self, record: Record) -> Iterator[Record]:
        for row, item in enumerate(record["items"] or [], start=1):
            for name, value in item.items():
                text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
                yield {"field": name, "row": str(row), "value": text}


def _traced(home: Home, trials: Trials, wrapper: Wrapper) -> Iterator[UsedSelector]:
    """Run the scraper on one page for each callback, and yield the selectors that find something."""
    status = present_status(home, wrapper)
    pages = trial_pages(home, status, next(iter(status.states))) if status and status.states else []
    for page in {page.callback: page for page in pages}.values():
        trace = trials.run({}, page.last_good or page.latest, trace=True, sibling=wrapper.scraper).trace
        for query in trace.queries if trace else ():
            if query.results and (selector := selector_of(query)) and (place := place_of(query, trials.sources)):
                text = one_line(trials.hidden.text(str(selector)), 300)
                yield UsedSelector(wrapper.name, str(place), text, selector.is_brittle)
        trials.forget_outputs()
