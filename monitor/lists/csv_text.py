"""Plain text with a URL on each line, and CSV with any separator."""

import csv
import io
import re
from itertools import islice

from analysis.base.errors import InputError, LineError
from monitor.lists.entries import MAX_BYTES, Entry, Sheet, field_named, looks_like_url, trimmed, url_likeness
from monitor.lists.table_reader import SAMPLE, Row, header_index, read_table

_SEPARATORS = "\t;,|"
_DECLARED = re.compile(r'(?i)\s*"?sep=(.)"?[,;\t]*(?=\n)')
_COMMENT = re.compile(r"\s#")


def read_delimited(text: str, *, is_table: bool = False) -> Sheet:
    """`is_table` is what the file's name says."""
    if declared := _DECLARED.match(text):
        return read_table(_rows("\n" * declared[0].count("\n") + text[declared.end() :], declared[1]))
    lines = [(number, line) for number, line in enumerate(text.split("\n"), start=1) if trimmed(line)]
    sample = list(islice((row for row in lines if not _is_comment(row[1])), SAMPLE))
    if separator := _separator_of_header(sample) or _separator_of_data([line for _, line in sample], is_table):
        return read_table(_rows(text, separator))
    return _read_lines([(number, trimmed(line)) for number, line in lines if not _is_comment(line)], is_table)


def _is_comment(line: str) -> bool:
    return trimmed(line).startswith("#") and not re.match(r"#\d*[,;\t]", line)


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def _separator_of_header(sample: list[tuple[int, str]]) -> str | None:
    scores = {}
    for separator in _SEPARATORS:
        rows = [(number, _split(line, separator)) for number, line in sample]
        if (index := header_index(rows)) is not None and len(cells := rows[index][1]) > 1:
            scores[separator] = max(map(url_likeness, cells)), sum(bool(field_named(c)) for c in cells), len(cells)
    return max(scores, key=scores.__getitem__, default=None)


def _separator_of_data(lines: list[str], is_table: bool) -> str | None:
    if header_index([(0, [line]) for line in lines]) is not None:
        return None
    for separator in _SEPARATORS:
        rows = [_split(_COMMENT.split(trimmed(line))[0], separator) for line in lines]
        holding = [cells for cells in rows if any(map(looks_like_url, cells))]
        divided = [cells for cells in holding if len(cells) > 1]
        if len(divided) * 2 <= len(holding):
            continue
        if is_table or separator == "\t" or not any(looks_like_url(cells[0]) for cells in divided):
            return separator
        if len(divided) == len(holding) > 1 and not any("?" in cells[0] for cells in divided):
            if not any(any(cells[1:]) for cells in divided):
                return separator
            raise InputError(
                f"every line holds {separator!r}, which may end the URL or be part of it. "
                f"Add a first line that names the columns, such as `url` or `url{separator}name`."
            )
    return None


def _rows(text: str, separator: str) -> list[Row]:
    csv.field_size_limit(MAX_BYTES)
    # A quote in a comment must not open a cell.
    lines = (line.replace('"', "") if _is_comment(line) else line for line in io.StringIO(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            if reader.line_num > line and any(_swallowed_rows(cell, separator) for cell in cells):
                raise csv.Error("a quote is opened and not closed")
            rows.append((line, cells))
            line = reader.line_num + 1
    except csv.Error as error:
        raise LineError(line, f"{error}. Correct the quotes on that line.") from None
    return rows


def _swallowed_rows(cell: str, separator: str) -> bool:
    rows = (line.split(separator) for line in cell.split("\n")[1:])
    return any(len(cells) > 1 and any(map(looks_like_url, cells)) for cells in rows)


def _read_lines(lines: list[tuple[int, str]], is_table: bool) -> Sheet:
    rows = [(number, [_COMMENT.split(line)[0].strip()]) for number, line in lines if line.strip(_SEPARATORS)]
    if is_table or header_index(rows) is not None:
        sheet = read_table(rows)
    else:
        sheet = Sheet([Entry(number, {"url": cells[0]}) for number, cells in rows])
    for index, entry in enumerate(sheet.entries):
        first, *rest = str(entry.values["url"]).split() or [""]
        if rest and looks_like_url(first):
            problem = "There is more after the URL. Put one on each line, write a space as %20, and a comment after #."
            sheet.entries[index] = Entry(entry.line, {}, problem)
    return sheet
