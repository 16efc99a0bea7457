"""Titled tables that share what is left of a sheet."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from reports.figures.sheet import BOTTOM, LEFT, RIGHT, SMALL_SIZE, Align, Sheet
from reports.figures.styles import ALARM, INK, MUTED, RULE, STRIPE

_ROW = 12.0
_TITLE = 28.0
_PADDING = 3.0
_GUTTER = 8.0
_ROWS_PER_SHEET = 58


@dataclass(frozen=True)
class Column:
    title: str
    weight: float  # Columns share the width in this proportion.
    align: Align = "left"


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    alarming: bool = False
    below: str = ""  # A second line across the whole table, for words that no column would hold.
    url: str | None = None  # Where a click on its cells leads.


@dataclass(frozen=True)
class Section:
    title: str
    columns: Sequence[Column]
    rows: Sequence[Row]  # The most important first.
    when_empty: str = "None."
    most_rows: int = 25


def draw_sections(sheet: Sheet, sections: Sequence[Section], bottom: float = BOTTOM) -> None:
    for section, places in zip(sections, _share_rows(sections, bottom - sheet.y), strict=True):
        sheet.text(LEFT, sheet.y + _TITLE - 6, section.title, size=11, bold=True)
        sheet.y += _TITLE
        if not section.rows:
            note(sheet, section.when_empty)
            continue
        shown = section.rows if places >= len(section.rows) else section.rows[: max(places - 1, 0)]
        draw_table(sheet, section.columns, shown)
        if hidden := len(section.rows) - len(shown):
            note(sheet, f"and {hidden:,} more")


def draw_table(sheet: Sheet, columns: Sequence[Column], rows: Sequence[Row]) -> None:
    _draw_cells(sheet, columns, [column.title for column in columns], MUTED)
    sheet.band(sheet.y - 0.5, 0.5, RULE)
    for index, row in enumerate(rows):
        if index % 2:
            sheet.band(sheet.y, _ROW * _lines(row), STRIPE)
        _draw_cells(sheet, columns, row.cells, ALARM if row.alarming else INK, row.url)
        if row.below:
            note(sheet, row.below)


def table_sheets(
    title: str, subtitle: str, columns: Sequence[Column], rows: Sequence[Row], most_sheets: int, rest: str
) -> Iterator[Sheet]:
    """Yield a long table, a sheet at a time. `rest` says where the rows that do not fit can be found."""
    shown = rows[: _ROWS_PER_SHEET * most_sheets]
    for start in range(0, len(shown), _ROWS_PER_SHEET):
        sheet = Sheet()
        sheet.heading(title, subtitle)
        draw_table(sheet, columns, shown[start : start + _ROWS_PER_SHEET])
        if start + _ROWS_PER_SHEET >= len(shown) and len(rows) > len(shown):
            note(sheet, f"and {len(rows) - len(shown):,} more, {rest}")
        yield sheet


def note(sheet: Sheet, text: str) -> None:
    _draw_cells(sheet, [Column("", 1)], [text], MUTED)


def _share_rows(sections: Sequence[Section], height: float) -> list[int]:
    """Deal the rows out in turn, so that a short section leaves its share to the long ones."""
    spare = (height - len(sections) * (_TITLE + _ROW)) // _ROW
    dealt = [0] * len(sections)
    for turn in zip_longest(*(section.rows[: section.most_rows + 1] for section in sections)):
        for index, row in enumerate(turn):
            if row and (spare := spare - _lines(row)) >= 0:
                dealt[index] += 1
    return dealt


def _lines(row: Row) -> int:
    return 2 if row.below else 1


def _draw_cells(
    sheet: Sheet, columns: Sequence[Column], cells: Sequence[str], colour: str, url: str | None = None
) -> None:
    scale = (RIGHT - LEFT) / sum(column.weight for column in columns)
    left, before = LEFT, "left"
    for column, cell in zip(columns, cells, strict=True):
        indent = _GUTTER if (before, column.align) == ("right", "left") else 0  # Or the two would run together.
        before = column.align
        room = column.weight * scale - 2 * _PADDING - indent
        x = left + _PADDING + indent + room * {"left": 0, "center": 0.5, "right": 1}[column.align]
        text = sheet.text(x, sheet.y + _ROW - 3.3, cell, width=room, size=SMALL_SIZE, colour=colour, align=column.align)
        if cell:
            text.set_url(url)
        left += column.weight * scale
    sheet.y += _ROW
