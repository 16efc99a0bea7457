"""Lists the spots of a page in which a value could stand: its elements and their attributes, or the keys of JSON."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from zlib import crc32

from analysis.base.plain_text import one_line
from analysis.extraction.document import ElementInfo, Model
from analysis.items.page_survey import Mark

_LONGEST_TEXT = 400
_LONGEST_LABEL = 60
_LONGEST_LOOK = 80
_WIDEST_CELL = 50
_CELLS = ("td", "th")
_NO_DATA = frozenset({"class", "style", "rel", "target", "type", "role", "width", "height", "colspan", "rowspan", "d"})
_NUMBER = re.compile(r"\d(?:[\d.,]*\d)?")
_LETTER = re.compile(r"[^\W\d_]")


@dataclass(eq=False)
class Spot:
    text: str  # Empty if it is blank.
    places: list[str]  # The first is its look.
    parent: "Spot | None"
    own_text: str  # Without that of the elements inside it.
    is_named: bool = True  # Its look tells it from most others.
    table: int | None = None  # For a cell, the number of its table.


def spots_in_json(document: Any) -> Iterator[Spot]:
    pending: list[tuple[Any, str, Spot | None]] = [(document, "", None)]
    for value, path, parent in pending:
        is_nested = isinstance(value, dict | list)
        text = "" if value is None or is_nested else " ".join(str(value).split())
        spot = Spot(text, [Mark.PATH.place(one_line(path[-_LONGEST_LOOK:]))], parent, text)
        yield spot
        if isinstance(value, dict):
            pending += [(inner, f"{path}.{_NUMBER.sub('9', key)}", spot) for key, inner in value.items()]
        elif isinstance(value, list):
            pending += [(inner, f"{path}[]", spot) for inner in value]


def spots_in_markup(model: Model) -> Iterator[Spot]:
    headings = _table_headings(model)
    spots: list[Spot] = []
    paths: list[int] = []
    beside: dict[int, tuple[str, str, int]] = {}
    for element in model.elements:
        parent = element.parent
        paths.append(crc32(element.tag.encode(errors="replace"), paths[parent.index] if parent else 0))
        look = one_line(f"{parent.label} > {element.label}"[-_LONGEST_LOOK:] if parent else element.label)
        text = model.text_of(element, _LONGEST_TEXT)
        places = [Mark.LOOK.place(look), Mark.PATH.place(f"{paths[-1]:x}"), *headings.get(element.index, ())]
        before, after, siblings = beside.pop(element.index, ("", "", 0))
        beside |= _beside_children(model, element, before, after)
        if text:
            around = _label(element.text) if _NUMBER.search(element.text) else ""
            labels = ((Mark.BEFORE, before), (Mark.AFTER, after), (Mark.AROUND, around))
            places += [mark.place(label, look) for mark, label in labels if label]
            places.append(Mark.AMONG.place(f"{siblings:x}"))
        is_named = bool(element.names) or element.tag in ("table", "ul", "ol", "main")
        table = _table_of(element).index if element.tag in _CELLS else None
        spots.append(Spot(text, places, spots[parent.index] if parent else None, element.text, is_named, table))
        yield spots[-1]
        for name, value in element.attributes.items():
            if name not in _NO_DATA:
                suffix = f" @{one_line(name, 30)}"
                text = " ".join(value[:_LONGEST_TEXT].split())
                yield Spot(text, [places[0] + suffix, places[1] + suffix], spots[-1], text)


def as_label(text: str) -> str:
    """Return a text without what changes from day to day: `Cases on 3 May:` gives `Cases on # May`."""
    return one_line(_NUMBER.sub("#", text).strip(" :*"))


def _label(text: str) -> str:
    return as_label(text) if len(text) <= _LONGEST_LABEL and _LETTER.search(text) else ""


def _beside_children(model: Model, parent: ElementInfo, before: str, after: str) -> dict[int, tuple[str, str, int]]:
    """Return for each child the label before it, the label after it, and what stands for the looks of them all."""
    if not parent.children:
        return {}
    looks = crc32(" ".join(dict.fromkeys(child.label for child in parent.children)).encode(errors="replace"))
    worded = [child for child in parent.children if child.end > child.start]
    if len(worded) == 1:
        return {worded[0].index: (_label(parent.text) or before, after, looks)}
    labels = [_label(parent.text), *(_label(model.text_of(child, _LONGEST_LABEL + 2)) for child in worded), ""]
    return {child.index: (labels[number], labels[number + 2], looks) for number, child in enumerate(worded)}


def _table_headings(model: Model) -> dict[int, list[str]]:
    """Return the places that each cell has by the headings of its column and its row."""
    tables: dict[int, list[ElementInfo]] = {}
    for row in (element for element in model.elements if element.tag == "tr"):
        tables.setdefault(_table_of(row).index, []).append(row)
    places: dict[int, list[str]] = {}
    for rows in tables.values():
        columns: dict[int, str] = {}
        for row in rows:
            cells = list(_cells_of(row))
            texts = [model.text_of(cell, _LONGEST_TEXT) for _, cell in cells]
            if _is_heading_row([cell for _, cell in cells], texts, is_first=not columns and row in rows[:2]):
                labels = (as_label(text)[:_LONGEST_LABEL] for text in texts)
                columns = {column: label for (column, _), label in zip(cells, labels, strict=True)}
                continue
            for column, cell in cells:
                headings = ((Mark.COLUMN, columns.get(column)), (Mark.ROW, column and _label(texts[0])))
                places[cell.index] = [mark.place(heading) for mark, heading in headings if heading]
    return places


def _table_of(element: ElementInfo) -> ElementInfo:
    return next((above for above in element.ancestry() if above.tag == "table"), element)


def _cells_of(row: ElementInfo) -> Iterator[tuple[int, ElementInfo]]:
    """Yield each cell with the number of its first column."""
    column = 0
    for cell in row.children:
        if cell.tag in _CELLS:
            yield column, cell
            span = cell.attr("colspan") or ""
            column += min(int(span), _WIDEST_CELL) if re.fullmatch("[1-9][0-9]{0,3}", span) else 1


def _is_heading_row(cells: list[ElementInfo], texts: list[str], *, is_first: bool) -> bool:
    """Many tables have their headings in ordinary cells, which then hold short words and no bare number."""
    if len(cells) < 2:
        return False
    if all(cell.tag == "th" for cell in cells[1:]):
        return True
    return is_first and any(texts[1:]) and all(_label(text) for text in texts if text)
