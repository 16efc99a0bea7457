"""A line for each page: a capped table in the PDF, and the whole list as CSV."""

import csv
from collections.abc import Iterator
from io import StringIO

from analysis.base.plain_text import counted, one_line
from analysis.base.times import format_time
from analysis.base.verdicts import Verdict
from reports.data.csv_cells import safe_cell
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


def pages_csv(digests: list[Digest]) -> bytes:
    text = StringIO()
    writer = csv.writer(text)
    writer.writerow(["page", "url", "site", "state", "status", "checks", *Verdict, "matched_share", "last_check"])
    writer.writerows(_csv_row(digest) for digest in digests)
    return text.getvalue().encode("utf-8-sig")  # Without the mark, Excel misreads names that are not ASCII.


def _table_row(digest: Digest) -> Row:
    matched = percent(digest.largest_change.share if digest.largest_change else None)
    numbers = f"{digest.checks:,}", f"{digest.changes:,}", matched, f"{digest.verdicts[Verdict.OUTAGE]:,}"
    cells = digest.page.name, digest.page.site, digest.status, *numbers, day(digest.last_checked_at)
    return Row(cells, alarming=digest.status in ("failing", "major change"))


def _csv_row(digest: Digest) -> list[object]:
    page = digest.page
    return [
        *(safe_cell(one_line(text)) for text in (page.name, page.url, page.site)),
        page.state,
        digest.status,
        digest.checks,
        *(digest.verdicts[verdict] for verdict in Verdict),
        round(digest.largest_change.share, 6) if digest.largest_change else "",
        format_time(digest.last_checked_at) if digest.last_checked_at else "",
    ]
