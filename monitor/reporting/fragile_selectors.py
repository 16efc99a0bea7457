"""The selectors that work now, but lean on positions or on names that a build tool made."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby

from analysis.base.errors import DomdriftError
from analysis.base.plain_text import one_line
from analysis.extraction.selector import Selector
from analysis.patches.suspects import place_of
from analysis.patches.traced_selector import selector_of
from monitor.home import Home
from monitor.patching.trials import Trials, trials_of
from monitor.wrappers.projects import RegisteredScraper, all_scrapers
from monitor.wrappers.registry import all_wrappers, pages_of
from monitor.wrappers.scraper_status import present_status
from monitor.wrappers.trial_pages import trial_pages
from snapshots.tables import pages

# A report does not wait longer than this for scrapers.
_LONGEST_SECONDS = 120


def fragile_selectors(home: Home, tag: str | None) -> dict[str, list[str]]:
    """Return them by the name of the scraper or the file, those with most first."""
    files, registered, found = all_wrappers(home), all_scrapers(home), dict[str, list[str]]()
    for wrapper in (one.wrapper for one in files):
        if tag is None or any(tag in page.tags for page in pages_of(home.store, wrapper)):
            brittle = (one for one in wrapper.walk() if not one.own_jmespath and Selector.read(one.selector).is_brittle)
            found[wrapper.name] = [f"{one.path}: {one.selector}" for one in brittle]
    end = time.monotonic() + _LONGEST_SECONDS
    runnable = (one for one in registered if one.may_run and not one.row.offer and not one.project.missing_part)
    for _, group in groupby(runnable, lambda one: one.project.name):
        own = list(group)
        with suppress(DomdriftError, OSError), trials_of(own[0].scraper, home.limits) as trials:
            found |= {one.name: [*_traced(home, trials, one, tag)] for one in own if time.monotonic() < end}
    at_risk = {name: list(dict.fromkeys(selectors)) for name, selectors in found.items() if selectors}
    return dict(sorted(at_risk.items(), key=lambda pair: -len(pair[1])))


def _traced(home: Home, trials: Trials, found: RegisteredScraper, tag: str | None) -> Iterator[str]:
    """It is run on one page for each callback."""
    if (status := present_status(home, found)) is None or found.scraper.kind == "command":
        return
    with home.store.read() as db:
        shown = {part: pages.with_id(db, state.page_id or 0) for part, state in status.states.items()}
    parts = [part for part, page in shown.items() if tag is None or (page and tag in page.tags)]
    for page in {page.callback: page for part in parts[:1] for page in trial_pages(home, status, part)}.values():
        trace = trials.run({}, page.latest, trace=True, sibling=found.scraper).trace
        for query in (query for query in trace.queries if query.results) if trace else ():
            if (selector := selector_of(query)) and selector.is_brittle and (place := place_of(query, trials.sources)):
                yield one_line(trials.hidden.text(f"{place}: {selector}"), 300)
        trials.forget_outputs()
