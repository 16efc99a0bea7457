"""Lists the spots of a page in which a value could stand: its elements and their attributes, or the keys of JSON."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from zlib import crc32

from analysis.base.plain_text import one_line
from analysis.extraction.document import ElementInfo, Model
from analysis.items.page_survey import Mark

_LONGEST_TEXT = 400
_LONGEST_LABEL = 60
_LONGEST_LOOK = 80
_WIDEST_CELL = 50
_KINDS_KEPT = 1_000
_NOTHING_BESIDE = ("", "", Mark.AMONG.place("0"))
_CELLS = ("td", "th")
_NO_DATA = frozenset({"class", "style", "rel", "target", "type", "role", "width", "height", "colspan", "rowspan", "d"})
_NUMBER = re.compile(r"\d(?:[\d.,]*\d)?")
_LETTER = re.compile(r"[^\W\d_]")


@dataclass(eq=False, slots=True)
class Spot:
    text: str  # Empty if it is blank.
    places: Sequence[str]  # The first is its look.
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
    headings = _table_headings(model) | _terms(model)
    spots: list[Spot] = []
    paths: list[int] = []
    beside: dict[int, tuple[str, str, str]] = {}
    for element in model.elements:
        parent = element.parent
        path, path_place = _path_under(paths[parent.index] if parent else 0, element.tag)
        paths.append(path)
        look, look_place = _look_of(parent.label if parent else "", element.label)
        text = model.text_of(element, _LONGEST_TEXT)
        places = [look_place, path_place, *headings.get(element.index, ())]
        before, after, among = beside.pop(element.index, _NOTHING_BESIDE)
        if element.children:
            beside |= _beside_children(model, element, before, after)
        if text:
            if before:
                places.append(Mark.BEFORE.place(before, look))
            if after:
                places.append(Mark.AFTER.place(after, look))
            if _NUMBER.search(element.text, 0, _LONGEST_LABEL) and (around := _label(element.text)):
                places.append(Mark.AROUND.place(around, look))
            places.append(among)
        is_named = bool(element.names) or element.tag in ("table", "ul", "ol", "main")
        table = _table_of(element).index if element.tag in _CELLS else None
        spot = Spot(text, places, spots[parent.index] if parent else None, element.text, is_named, table)
        spots.append(spot)
        yield spot
        for name, value in element.attributes.items():
            if name not in _NO_DATA:
                text = " ".join(value[:_LONGEST_TEXT].split())
                yield Spot(text, _places_of_attribute(look_place, path_place, name), spot, text)


# A page has few kinds of element, each many times over.
@lru_cache(maxsize=_KINDS_KEPT)
def _path_under(parent_path: int, tag: str) -> tuple[int, str]:
    """Return the checksum of the tags from the root down to an element, and its place."""
    path = crc32(tag.encode(errors="replace"), parent_path)
    return path, Mark.PATH.place(f"{path:x}")


@lru_cache(maxsize=_KINDS_KEPT)
def _look_of(parent_label: str, label: str) -> tuple[str, str]:
    """Return an element's look, and its place."""
    look = one_line(f"{parent_label} > {label}"[-_LONGEST_LOOK:] if parent_label else label)
    return look, Mark.LOOK.place(look)


@lru_cache(maxsize=_KINDS_KEPT)
def _places_of_attribute(look_place: str, path_place: str, name: str) -> tuple[str, str]:
    suffix = f" @{one_line(name, 30)}"
    return look_place + suffix, path_place + suffix


def as_label(text: str) -> str:
    """Return a text without what changes from day to day: `Cases on 3 May:` gives `Cases on # May`."""
    return one_line(_NUMBER.sub("#", text).strip(" :*"))


def _label(text: str) -> str:
    return as_label(text) if len(text) <= _LONGEST_LABEL and _LETTER.search(text) else ""


def _beside_children(model: Model, parent: ElementInfo, before: str, after: str) -> dict[int, tuple[str, str, str]]:
    """Return for each child the label before it, the label after it, and the place that the looks of them all give."""
    if not (worded := [child for child in parent.children if child.end > child.start]):
        return {}
    looks = " ".join(dict.fromkeys([child.label for child in parent.children]))
    among = Mark.AMONG.place(f"{crc32(looks.encode(errors='replace')):x}")
    if len(worded) == 1:
        return {worded[0].index: (_label(parent.text) or before, after, among)}
    labels = [_label(parent.text), *(_label(model.text_of(child, _LONGEST_LABEL + 2)) for child in worded), ""]
    return {child.index: (labels[number], labels[number + 2], among) for number, child in enumerate(worded)}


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


def _terms(model: Model) -> dict[int, list[str]]:
    """Return the place that each description of a list has by its term, which is as good as a row's heading."""
    places = {}
    for parent in {element.parent for element in model.elements if element.tag == "dt" and element.parent}:
        term = ""
        for child in parent.children:
            if child.tag == "dt":
                term = _label(model.text_of(child, _LONGEST_LABEL + 2))
            elif child.tag == "dd" and term:
                places[child.index] = [Mark.ROW.place(term)]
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
