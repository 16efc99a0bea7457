"""Which pages and which times a command is about, and what it left out."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from analysis.base.errors import InputError
from analysis.base.plain_text import counted
from analysis.base.times import parse_time
from monitor.cli.base.invocation import Invocation, say

if TYPE_CHECKING:
    from analysis.base.page_input import Lens, Sample
    from monitor.home import Home
    from snapshots.tables.pages import Page

_MOST_SKIPS_SHOWN = 20


class Skips:
    """Shows the first few as they come, and counts them all."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, message: str) -> None:
        self.count += 1
        if self.count <= _MOST_SKIPS_SHOWN:
            say(f"Skipped: {message}")

    def clause(self, noun: str) -> str:
        return f"; skipped {counted(self.count, noun)}" if self.count else ""


def chosen_pages(home: "Home", references: tuple[str, ...], tag: str | None) -> list["Page"]:
    """Those that are named, or else every watched page, with the tag if there is one."""
    from monitor.pages.lookup import find_page
    from snapshots.tables import pages

    if references and tag is not None:
        raise InputError("Pages were named, and so was --tag. Give one or the other.")
    with home.store.read() as db:
        if references:
            return list({page.id: page for page in (find_page(db, name) for name in references)}.values())
        if not (found := pages.listed(db, tag)) and tag is not None:
            raise InputError(f"No page has the tag {tag!r}. `domdrift list` shows the pages and their tags.")
        return found


def period(since: str | None, until: str | None) -> tuple[datetime | None, datetime | None]:
    return parse_time(since) if since else None, parse_time(until, end_of_day=True) if until else None


def read_side(invocation: Invocation, reference: str) -> tuple["Sample", "Lens | None"]:
    """A file, or else a capture with the way that its page is looked at."""
    from analysis.base.page_input import Sample
    from monitor.base.page_files import is_file, read_page_file

    if is_file(reference):
        return Sample(read_page_file(Path(reference))), None
    from snapshots.tables import captures

    try:
        home, page, capture = invocation.home_and_capture(reference)
        with home.store.read() as db:
            return captures.sample(db, capture), home.lens(page)
    except InputError as error:
        raise InputError(f"{reference} is not a file, and not a capture either. {error}") from None
