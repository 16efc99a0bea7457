"""Finds a scraper's values in the page that it read. It needs no trace, and so serves a scraper in any language."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import chain

from analysis.base.errors import InputError
from analysis.base.format_names import sniff_format
from analysis.base.page_input import MAX_NODES, PageInput
from analysis.dom.html_parser import too_many_nodes
from analysis.dom.json_parser import parse_json
from analysis.extraction.document import Document
from analysis.extraction.value_traits import NUMBER
from analysis.items.page_spots import Spot, as_label, spots_in_json, spots_in_markup
from analysis.items.page_survey import Mark, PageSurvey, TableColumn, wording_of
from analysis.items.value_reading import hash_of

_BARE_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_ORIGIN = re.compile(r"(?:https?:)?//[^/]*/|\.{0,2}/")
_DECIMALS = re.compile(r"[.,]\d\d?$")
_NO_DIGIT = re.compile(r"\D")
_LONGEST_KEY = 100
_FEWEST_ROWS = 10
_LONGEST_WITH_NUMBERS = 200
_LABELS = (Mark.ROW, Mark.BEFORE, Mark.AFTER)


def survey_page(page: PageInput, values: dict[str, list[str]]) -> PageSurvey | None:
    """Return where each field's values stand, or None if the page cannot be read."""
    return (survey_lists(page, {"": values}) or {}).get("")


def survey_lists(page: PageInput, lists: dict[str, dict[str, list[str]]]) -> dict[str, PageSurvey] | None:
    """Return where the values of each list's fields stand, or None if the page cannot be read."""
    try:
        spots = list(_spots_of(page))
    except InputError:
        return None
    filled = Counter(chain.from_iterable([spot.places for spot in spots if spot.text]))
    blank = Counter(chain.from_iterable([spot.places for spot in spots if not spot.text]))
    by_key = _spots_by_key(spots)
    surveys = {}
    for listed, values in lists.items():
        data = {as_label(value[:_LONGEST_KEY]) for texts in values.values() for value in texts}
        read = {name: _places_of(texts, by_key, data) for name, texts in values.items()}
        sought = Counter({name: len(texts) for name, texts in values.items()})
        columns = {name: column for name, texts in values.items() if (column := _column(texts, by_key, spots))}
        surveys[listed] = PageSurvey(filled, blank, sought, read, _container(values, read, by_key), columns)
    return surveys


def _spots_of(page: PageInput) -> Iterator[Spot]:
    body = page.body or b""
    if sniff_format(body, page.content_type) == "json":
        return spots_in_json(parse_json(body, page.content_type))
    if reason := too_many_nodes(body, MAX_NODES):
        raise InputError(reason)
    return spots_in_markup(Document(body, "parsel", page.content_type).model)


def _spots_by_key(spots: list[Spot]) -> dict[str, list[Spot]]:
    """Return the spots by each value that could have been read from them."""
    keys_of = cache(_keys_of)  # An element often has the text of its parent, and a link that of the one before.
    by_key: dict[str, list[Spot]] = defaultdict(list)
    for spot in spots:
        if spot.text:
            for key in keys_of(spot.text, spot.own_text, spot.table is not None):
                by_key[key].append(spot)
    return by_key


def _key_of(value: str) -> str:
    """Return what a value has in common with its text in the page, though the scraper has tidied it."""
    if value[-1:].isdigit() and _BARE_NUMBER.fullmatch(value):
        return _digits(value.rstrip("0") if "." in value else value)
    if origin := _ORIGIN.match(value):
        value = value[origin.end() :]
    return "".join(value.lower().split())[:_LONGEST_KEY]


def _keys_of(text: str, own_text: str, is_cell: bool) -> set[str]:
    keys = {_key_of(text)}
    if own_text and own_text != text:
        keys.add(_key_of(own_text))
    worded = text if is_cell and len(text) <= _LONGEST_KEY // 4 else own_text
    for number in NUMBER.findall(worded) if len(worded) <= _LONGEST_WITH_NUMBERS else ():
        keys.add(_digits(number))
        if not number.isdigit() and _DECIMALS.search(number):
            keys.add(_digits(number.rstrip("0")))
    keys.discard("")
    return keys


def _digits(number: str) -> str:
    return (number if number.isdigit() else _NO_DIGIT.sub("", number)).lstrip("0") or "0"


def _places_of(values: list[str], by_key: dict[str, list[Spot]], data: set[str]) -> Counter[str]:
    """Return how many of the values stand in each place. Words that the scraper reads are data, and no label."""
    read: Counter[str] = Counter()
    for key, count in Counter(map(_key_of, values)).items():
        there = Counter(place for spot in by_key.get(key, ()) for place in spot.places)
        read.update({place: min(count, number) for place, number in there.items()})
    for place in [place for place in read if wording_of(place) in data and any(mark.has(place) for mark in _LABELS)]:
        del read[place]
    return read


def _column(values: list[str], by_key: dict[str, list[Spot]], spots: list[Spot]) -> TableColumn | None:
    """Return how the values lie in their table, if they are in one and each names its row."""
    keys = list(map(_key_of, values))
    if len(keys) < _FEWEST_ROWS or len(set(keys)) < len(keys) or any(key.isdigit() for key in keys):
        return None
    tables = Counter(spot.table for key in keys for spot in by_key.get(key, ()) if spot.table is not None)
    for table, count in tables.most_common(1):
        if count >= len(keys):
            cells = {_key_of(spot.text): spot.text for spot in spots if spot.table == table}
            others = {hash_of(key): cells[key] for key in cells.keys() - keys}
            return TableColumn((hash_of(keys[0]), hash_of(keys[-1])), others)
    return None


def _container(
    values: dict[str, list[str]], read: dict[str, Counter[str]], by_key: dict[str, list[Spot]]
) -> str | None:
    """Return the look of the nearest named element that holds the values of the most varied field."""
    located = [name for name in values if 2 * max(read[name].values(), default=0) > len(values[name])]
    name = max(located, key=lambda name: len(set(values[name])), default=None)
    if name is None or len(set(values[name])) < 2:
        return None
    paths = Counter({place: count for place, count in read[name].items() if Mark.PATH.has(place)})
    path = max(paths, key=paths.__getitem__, default="")
    spots = [spot for key in set(map(_key_of, values[name])) for spot in by_key.get(key, ()) if path in spot.places]
    holders = Counter(holder for spot in spots for holder in _holders_of(spot))
    nearest = (holder for holder, count in holders.items() if count == len(spots) and holder.is_named)
    return next((holder.places[0] for holder in nearest), None)


def _holders_of(spot: Spot) -> Iterator[Spot]:
    while spot.parent:
        spot = spot.parent
        yield spot
