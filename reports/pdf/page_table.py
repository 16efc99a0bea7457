"""A line for each page that has no sheet of its own."""

from collections.abc import Iterator

from analysis.base.plain_text import counted
from analysis.base.verdicts import Verdict
from reports.data.page_summary import Digest
from reports.figures.sections import Column, Row, table_sheets
from reports.figures.sheet import Sheet
from reports.messages.phrases import day, percent

_MOST_SHEETS = 2
_COLUMNS = (
    Column("Page", 150),
    Column("Site", 105),
    Column("Status", 62),
    *(Column(title, 42, "right") for title in ("Checks", "Changes", "Matched", "Outages")),
    Column("Last check", 56, "right"),
)


def list_sheets(digests: list[Digest]) -> Iterator[Sheet]:
    subtitle = f"{counted(len(digests), 'page')} without plots, the most important first"
    rows = [_table_row(digest) for digest in digests]
    return table_sheets("The other pages", subtitle, _COLUMNS, rows, _MOST_SHEETS, "in pages.csv")


def _table_row(digest: Digest) -> Row:
    matched = percent(digest.largest_change.share if digest.largest_change else None)
    numbers = f"{digest.checks:,}", f"{digest.changes:,}", matched, f"{digest.verdicts[Verdict.OUTAGE]:,}"
    cells = digest.page.name, digest.page.site, digest.status, *numbers, day(digest.last_checked_at)
    return Row(cells, alarming=digest.status in ("failing", "major change", "broken"))
