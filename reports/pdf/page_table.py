"""A line for each page that has no sheet of its own."""

from collections.abc import Iterator

from analysis.base.plain_text import counted
from analysis.base.verdicts import Verdict
from reports.data.page_summary import Digest
from reports.figures.sections import Column, Row, draw_table, note
from reports.figures.sheet import Sheet
from reports.messages.phrases import day, percent

_ROWS_PER_SHEET = 58
_MOST_SHEETS = 2
_COLUMNS = (
    Column("Page", 150),
    Column("Site", 105),
    Column("Status", 62),
    *(Column(title, 42, "right") for title in ("Checks", "Changes", "Matched", "Outages")),
    Column("Last check", 56, "right"),
)


def list_sheets(digests: list[Digest]) -> Iterator[Sheet]:
    shown = digests[: _ROWS_PER_SHEET * _MOST_SHEETS]
    for start in range(0, len(shown), _ROWS_PER_SHEET):
        sheet = Sheet()
        sheet.heading("The other pages", f"{counted(len(digests), 'page')} without plots, the most important first")
        draw_table(sheet, _COLUMNS, [_table_row(digest) for digest in shown[start : start + _ROWS_PER_SHEET]])
        if start + _ROWS_PER_SHEET >= len(shown) and len(digests) > len(shown):
            note(sheet, f"and {len(digests) - len(shown):,} more, in pages.csv")
        yield sheet


def _table_row(digest: Digest) -> Row:
    matched = percent(digest.largest_change.share if digest.largest_change else None)
    numbers = f"{digest.checks:,}", f"{digest.changes:,}", matched, f"{digest.verdicts[Verdict.OUTAGE]:,}"
    cells = digest.page.name, digest.page.site, digest.status, *numbers, day(digest.last_checked_at)
    return Row(cells, alarming=digest.status in ("failing", "major change"))
