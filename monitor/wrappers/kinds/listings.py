"""Gives each project the listing of its kind."""

import time
from collections.abc import Iterator, Sequence
from itertools import groupby

from monitor.home import Home
from monitor.wrappers.kinds.interface import Listing, UsedSelector
from monitor.wrappers.registry import Project, Wrapper

_SECONDS_FOR_TRACES = 120


def listing_of(project: Project, began: float | None = None) -> Listing:
    """Return the project's listing. Code is traced for two minutes from when the work `began`, by default now."""
    # Each is imported when it is first needed, as it brings the repair engine with it.
    if selectors := project.selectors:
        from monitor.wrappers.kinds.selector_listing import SelectorListing

        return SelectorListing(selectors)
    from monitor.wrappers.kinds.code_listing import CodeListing

    return CodeListing((began or time.monotonic()) + _SECONDS_FOR_TRACES)


def selectors_in(home: Home, wrappers: Sequence[Wrapper]) -> Iterator[UsedSelector]:
    """Yield the selectors of those wrappers, which may be of many projects."""
    began = time.monotonic()
    for project, own in groupby(wrappers, lambda wrapper: wrapper.project):
        yield from listing_of(project, began).selectors(home, list(own))
