"""The selectors that a user can choose from, once they have clicked, searched or typed. It runs in the worker."""

from dataclasses import dataclass, field

from analysis.base.errors import InputError
from analysis.base.format_names import sniff_format
from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.extraction.document import Document, ElementInfo
from analysis.extraction.json_values import PREFIX
from analysis.extraction.selector import Selector
from analysis.items.trace import TracedQuery, TreeRow
from analysis.patches import traced_selector
from analysis.patches.query_repair import is_on_whole_page
from analysis.selector_files.definition import Field, SelectorFile
from analysis.selector_files.extractor import check_field, document_of, read_fields, scopes_of
from analysis.selector_files.suggestions import paths_to, places_of
from analysis.viewing.counterparts import counterparts
from analysis.viewing.highlights import is_html, shown_numbers
from analysis.viewing.pointed_selectors import row_selectors_at, selectors_at

_MOST_CHOICES = 8
_PLACES_TRIED = 3
_VALUES_SHOWN = 4


@dataclass(frozen=True)
class Pointer:
    """One of the three is given."""

    element: int | None = None  # Its number in the sanitised page.
    text: str = ""
    selector: str = ""


@dataclass(frozen=True)
class Choice:
    selector: str
    count: int
    values: list[str]  # The first few.
    rows: int | None = None  # How many it was tried in, if it is nested.
    is_brittle: bool = False
    numbers: list[int] = field(default_factory=list)  # Of its elements in the sanitised page.


def field_choices(
    page_input: PageInput, pointer: Pointer, file: SelectorFile, path: str, expected: int
) -> list[Choice]:
    """Each is run as that field would be: within its rows, and with its later steps."""
    target = next(field for field in file.walk() if field.path == path)
    rows = scopes_of(file, target, page_input)
    if not rows and (above := file.above(target)):
        raise InputError(f"Its rows, {above[-1].path}, are not found. Choose a selector for those first.")
    is_json = sniff_format(page_input.body or b"", page_input.content_type) == "json"
    if pointer.selector or not is_html(page_input) or target.own_jmespath:
        typed = PREFIX * (is_json and not pointer.selector.startswith(PREFIX)) + pointer.selector
        nested = rows if file.above(target) else None
        texts = [typed] if pointer.selector else paths_to(page_input, pointer.text, nested, is_json=is_json)
    else:
        document = document_of(page_input, file.engine)
        scopes = [document.info(row) for row in rows] if file.above(target) else None
        expected = len(scopes) if scopes else expected
        old = Selector.read(target.selector)
        texts = _pointed_at(document, page_input, pointer, old, scopes, None if target.fields else expected)
    return [_field_choice(page_input, file, target, rows, text) for text in texts]


def query_choices(
    page_input: PageInput, pointer: Pointer, tree: list[TreeRow], old: TracedQuery, new: TracedQuery, gives_rows: bool
) -> list[Choice]:
    """For a scraper's query, in the very tree that the scraper made."""
    document, manner = traced_selector.document_of(tree), traced_selector.selector_of(old)
    assert manner
    scopes = None if is_on_whole_page(new, manner) else document.at(call.scope for call in new.calls)
    if scopes and len(scopes) < len(old.calls):  # The loop over the rows ended at the first.
        scopes = [
            one for one in document.model.elements if (one.label, one.depth) == (scopes[0].label, scopes[0].depth)
        ]
    expected = None if gives_rows else len({row for call in old.calls for row in call.matches})
    texts = (
        [pointer.selector] if pointer.selector else _pointed_at(document, page_input, pointer, manner, scopes, expected)
    )
    choices = []
    for selector in map(Selector.read, texts):
        natives = [scope.native for scope in scopes] if scopes else [None]
        values = [match.value for native in natives for match in document.matches(selector, native)]
        numbers = shown_numbers(document.elements(selector, scopes), document, page_input)
        rows = len(scopes) if scopes else None
        choices.append(Choice(str(selector), len(values), _first(values), rows, selector.is_brittle, numbers))
    return choices


def _pointed_at(
    document: Document,
    page_input: PageInput,
    pointer: Pointer,
    old: Selector,
    scopes: list[ElementInfo] | None,
    expected: int | None,
) -> list[str]:
    """With None `expected`, rows are wanted."""
    found: list[Selector] = []
    for element, attribute in (places := _places(document, page_input, pointer, scopes)[:_PLACES_TRIED]):
        if expected is None:
            some = row_selectors_at(document, element, old, scopes)
        else:
            some = selectors_at(document, element, old.reading(attribute) if attribute else old, scopes, expected)
        found += some[: _MOST_CHOICES // len(places)]
    return list(dict.fromkeys(map(str, found)))[:_MOST_CHOICES]


def _places(
    document: Document, page_input: PageInput, pointer: Pointer, scopes: list[ElementInfo] | None
) -> list[tuple[ElementInfo, str | None]]:
    if pointer.element is None:
        places = places_of(document, pointer.text)
    else:
        shown = document_of(page_input, "html5")
        around = [one for clicked in shown.model.elements[pointer.element :][:1] for one in clicked.ancestry()]
        places = [(element, None) for element in counterparts(around, shown, document)[:1]]
    inside = [place for place in places if scopes is None or not set(scopes).isdisjoint(place[0].ancestry())]
    if places and not inside:
        raise InputError("That is outside the rows in which this field is read. Choose a value inside one of them.")
    return inside


def _field_choice(page_input: PageInput, file: SelectorFile, target: Field, rows: list[object], text: str) -> Choice:
    changed = file.with_selector(target.path, text)
    check_field(now := next(field for field in changed.walk() if field.path == target.path), file.engine)
    reading = read_fields(changed.only(target), page_input)[target.path]
    values = list(reading.values) if target.fields else list(filter(None, reading.values))
    if now.own_jmespath or not is_html(page_input):
        return Choice(text, len(values), _first(values), reading.rows)
    document, selector = document_of(page_input, file.engine), Selector.read(now.selector)
    numbers = shown_numbers(document.elements(selector, [document.info(row) for row in rows]), document, page_input)
    return Choice(text, len(values), _first(values), reading.rows, selector.is_brittle, numbers)


def _first(values: list[str]) -> list[str]:
    return [one_line(value, 120) for value in values[:_VALUES_SHOWN]]
