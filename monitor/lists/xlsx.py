"""Excel's .xlsx files."""

import io
import warnings
import zipfile
from datetime import time
from typing import Any

from analysis.base.errors import InputError
from analysis.base.plain_text import in_bytes
from monitor.lists.entries import MAX_BYTES, MAX_PAGES, Sheet, looks_like_url
from monitor.lists.table_reader import SAMPLE, Row, read_table

_WIDEST = 100
_LAST_ROW = 2**20  # Excel's own limit.


def read_workbook(data: bytes) -> Sheet:
    try:
        _check_archive(data)
        sheets = _visible_sheets(data)
    except InputError:
        raise
    except Exception:  # noqa: BLE001 - openpyxl lets through whatever a damaged part happens to raise
        raise InputError("it is not a readable .xlsx workbook. Save it again as .xlsx, or as CSV.") from None
    holding = {
        title: rows
        for title, rows in sheets.items()
        if sum(any(map(looks_like_url, cells)) for _, cells in rows[:SAMPLE])
    }
    if len(holding) > 1:
        raise InputError(f"the sheets {', '.join(map(repr, holding))} each hold URLs. Hide or delete all but one.")
    return read_table(next(iter(holding.values()), []))


def _check_archive(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
            raise InputError(f"it unpacks to more than {in_bytes(MAX_BYTES)}. Save the list as CSV.")
        # Without the NULs, UTF-16 is searched too.
        if any(b"<!ENTITY" in archive.read(member).replace(b"\0", b"") for member in archive.infolist()):
            raise InputError("it declares XML entities, which are not read. Save it again from a spreadsheet.")


def _visible_sheets(data: bytes) -> dict[str, list[Row]]:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):  # Of styles and extensions that it does not know.
        book = load_workbook(io.BytesIO(data), read_only=True, data_only=True, keep_links=False)
        return {sheet.title: _rows(sheet) for sheet in book.worksheets if sheet.sheet_state == "visible"}


def _rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # Some programs record a wrong size.
    rows = []
    for line, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        if any(value is not None for value in values[:_WIDEST]):
            rows.append((line, [_text(value) for value in values[:_WIDEST]]))
        if len(rows) > MAX_PAGES or line > _LAST_ROW:
            raise InputError(f"it has more than {MAX_PAGES:,} rows. Split it.")
    return rows


def _text(value: object) -> str:
    if isinstance(value, time):  # A daily schedule.
        return value.strftime("%H:%M")
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
