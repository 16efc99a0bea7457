"""The selectors that wrappers use: those that a file lists, and those that code is seen to run."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from analysis.base.errors import DomdriftError
from analysis.base.plain_text import one_line
from analysis.extraction.selector import Selector
from analysis.patches.suspects import place_of
from analysis.patches.traced_selector import selector_of
from monitor.home import Home
from monitor.patching.trials import Trials, trials_of
from monitor.scrapers.scraper import ScraperKind
from monitor.wrappers.kinds.trial_pages import trial_pages
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.status import present_status

_LONGEST_SECONDS = 120


class UsedSelector(NamedTuple):
    wrapper: str
    field: str  # Its path, or for code its FILE:LINE.
    selector: str
    is_brittle: bool  # It leans on positions, or on names that a build tool made.


def selectors_in(home: Home, wrappers: Sequence[Wrapper]) -> Iterator[UsedSelector]:
    """Yield the selectors of those wrappers. Code that has not had its turn within two minutes is left out."""
    end = time.monotonic() + _LONGEST_SECONDS
    for project, group in groupby(wrappers, lambda wrapper: wrapper.project):
        own = [wrapper for wrapper in group if wrapper.may_run and wrapper.scraper.kind is not ScraperKind.COMMAND]
        if project.selectors:
            for field in project.selectors.walk():
                is_brittle = not field.own_jmespath and Selector.read(field.selector).is_brittle
                yield UsedSelector(project.name, field.path, field.selector, is_brittle)
        elif own and not project.missing_part:
            with suppress(DomdriftError, OSError), trials_of(own[0].scraper, home.limits) as trials:
                for wrapper in (wrapper for wrapper in own if time.monotonic() < end):
                    yield from dict.fromkeys(_traced(home, trials, wrapper))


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
