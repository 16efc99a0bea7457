"""Rows of cells, from CSV or a workbook: finds the header and the column of URLs."""

from collections import Counter
from collections.abc import Sequence

from analysis.base.errors import InputError, LineError
from monitor.lists.cells import from_cell
from monitor.lists.entries import Entry, Sheet, field_named, looks_like_url, trimmed, unknown_columns, url_likeness

Row = tuple[int, list[str]]  # Its line, and its cells.
# Enough to get past any title, and to tell what a column holds.
SAMPLE = 200


def read_table(rows: Sequence[Row]) -> Sheet:
    rows = [row for row in rows if any(map(trimmed, row[1])) and not _is_comment(row[1])]
    start = header_index(rows)
    if start is None:
        return _without_header(rows)
    line, headings = rows[start][0], [trimmed(cell) for cell in rows[start][1]]
    # Lists that were joined repeat their header.
    body = [row for row in rows[start + 1 :] if row[1] != rows[start][1]]
    url = _url_column(headings, body)
    fields = {url: "url"}
    for column, heading in enumerate(headings):
        if column != url and (name := field_named(heading)):
            if name in fields.values():
                raise LineError(line, f"two columns give the {name}. Rename or delete {heading!r}.")
            fields[column] = name
    notes = unknown_columns([heading for column, heading in enumerate(headings) if column not in fields])
    return Sheet([_entry(row, fields, len(headings)) for row in body], notes)


def header_index(rows: Sequence[Row]) -> int | None:
    """The likeliest header above the first URL. Of two as likely, the upper is a title."""
    found: list[tuple[int, int]] = []
    for index, (_, cells) in enumerate(rows[:SAMPLE]):
        if _is_comment(cells):
            continue
        if any(map(looks_like_url, cells)) and (found or _is_data(cells, rows[index + 1 : index + 6])):
            break
        if likeness := max(map(url_likeness, cells), default=0):
            found.append((likeness + sum(field_named(cell) is not None for cell in cells), index))
    return max(found)[1] if found else None


def _is_data(cells: list[str], below: Sequence[Row]) -> bool:
    """A title may name the site, or the address that the list came from."""
    return sum(map(bool, cells)) > 2 or not any(url_likeness(cell) == 3 for _, row in below for cell in row)


def _is_comment(cells: list[str]) -> bool:
    first = trimmed(cells[0]) if cells else ""
    # "#" heads a column of row numbers, and "#1" is a name.
    return first.startswith("#") and not (len(cells) > 1 and (first == "#" or first[1].isdigit()))


def _url_column(headings: list[str], body: Sequence[Row]) -> int:
    likeness = [url_likeness(heading) for heading in headings]
    if 3 in likeness:
        return likeness.index(3)
    holding = _columns_of_urls(body)
    best = max((likeness[column] for column in holding if column < len(headings)), default=None)
    if best is None:
        return likeness.index(max(likeness))
    columns = [column for column in holding if column < len(headings) and likeness[column] == best]
    if len(columns) > 1:
        both = " and ".join(repr(headings[column]) for column in columns)
        raise InputError(f"the columns {both} each hold URLs. Name the one to watch `url`.")
    return columns[0]


def _columns_of_urls(rows: Sequence[Row]) -> list[int]:
    counts = Counter(column for _, cells in rows[:SAMPLE] for column, cell in enumerate(cells) if looks_like_url(cell))
    return sorted(column for column, count in counts.items() if count * 2 > max(counts.values()))


def _without_header(rows: Sequence[Row]) -> Sheet:
    columns = _columns_of_urls(rows)
    if not columns:
        return Sheet()
    # Beside whole URLs, a bare domain is a name or a site.
    whole = [c for c in columns if any("://" in cell for _, cells in rows[:SAMPLE] for cell in cells[c : c + 1])]
    url, *others = whole or columns
    if others:
        raise InputError(f"columns {url + 1} and {others[0] + 1} both hold URLs. Add a header that names one `url`.")
    start = next(index for index, (_, cells) in enumerate(rows) if any("/" in c or looks_like_url(c) for c in cells))
    notes = [f"what is above line {rows[start][0]} was taken for a title or header."] if start else []
    if any(sum(map(bool, cells)) > 1 for _, cells in rows[start:SAMPLE]):
        notes.append(f"only the URLs in column {url + 1} were read. A header such as `url,name,tags` names the rest.")
    return Sheet([_entry(row, {url: "url"}) for row in rows[start:]], notes)


def _entry(row: Row, fields: dict[int, str], width: int | None = None) -> Entry:
    line, cells = row
    if width and any(map(trimmed, cells[width:])):
        return Entry(line, {}, "It has more cells than the header. Put quotes around a value that holds the separator.")
    return Entry(
        line, {name: from_cell(cells[column]) if column < len(cells) else "" for column, name in fields.items()}
    )
