"""When a phrase came to a page, and when it went. The history is read through, since only its end is indexed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache

from analysis.base.page_input import PageInput
from analysis.base.verdicts import Verdict
from analysis.text.query_parser import Query, snippet_in
from monitor.home import Home
from monitor.pages.lookup import shown_input
from monitor.workers.process_pool import LimitError, run_in_sandbox
from snapshots.tables import series
from snapshots.tables.pages import Page


@dataclass
class Appearance:
    first_seen: datetime
    last_seen: datetime
    snippet: str
    gone_at: datetime | None = None  # The first good capture without it.


def appearances(
    home: Home, page: Page, query: Query, advance: Callable[[int], None] = lambda _: None
) -> list[Appearance]:
    """Oldest first. An outage, or a capture that cannot be read, neither begins one nor ends it."""
    found: list[Appearance] = []
    for at, snippet in _snippets(home, page, query, advance):
        present = found[-1] if found and found[-1].gone_at is None else None
        if present and snippet:
            present.last_seen = at
        elif present:
            present.gone_at = at
        elif snippet:
            found.append(Appearance(at, at, snippet))
    return found


def _snippets(
    home: Home, page: Page, query: Query, advance: Callable[[int], None]
) -> Iterator[tuple[datetime, str | None]]:
    @lru_cache(maxsize=2)
    def look(body: bytes, content_type: str | None) -> str | None:
        page_input = PageInput(body, content_type=content_type)
        return run_in_sandbox(home.limits, "timeout", snippet_in, page_input, home.analysis_options(page), query)

    with home.store.read() as db:
        rows = [(row["capture_id"], row["captured_at"], row["verdict"]) for row in series.rows(db, page.id)]
    for capture_id, at, verdict in rows:
        advance(1)
        if verdict in (None, Verdict.OUTAGE):
            continue
        page_input = shown_input(home, page, capture_id)
        if page_input and page_input.body:
            try:
                yield at, look(page_input.body, page_input.content_type)
            except LimitError:
                continue
