"""Selectors for a value that a user points to, and sturdier ones for a field that they have."""

from itertools import islice
from typing import Any, cast

from analysis.base.format_names import sniff_format
from analysis.base.page_input import PageInput
from analysis.dom.element_query import Language
from analysis.extraction.document import Document, ElementInfo
from analysis.extraction.engines import EngineName
from analysis.extraction.json_values import PREFIX
from analysis.extraction.selector import Selector
from analysis.formats.data.key_paths import leaves
from analysis.repair.elements.list_items import peers
from analysis.repair.keys.path_edits import PathLanguage, joined
from analysis.repair.keys.records import Records
from analysis.repair.writing.selector_generator import write_selectors
from analysis.selector_files.definition import SelectorFile
from analysis.selector_files.extractor import document_of, is_xml
from analysis.selector_files.json_fields import json_of

_PLACES_TRIED = 3
_ALTERNATIVES = 6
_VALUE_ATTRIBUTES = ("content", "href", "src", "value", "datetime", "title", "alt")


def suggest(page_input: PageInput, text: str, engine: EngineName, language: Language) -> list[str]:
    """For the first places that show the text, and for their whole lists where they are in one."""
    if (kind := sniff_format(page_input.body or b"", page_input.content_type)) in ("json", "xml"):
        return paths_to(page_input, text, None, is_json=kind == "json")
    document = document_of(page_input, engine)
    found: list[Selector] = []
    for element, attribute in places_of(document, text)[:_PLACES_TRIED]:
        if attribute:
            ending = f"::attr({attribute})" if language == "css" else f"/@{attribute}"
        elif element.text == document.model.text_of(element, len(element.text) + 9):
            ending = "::text" if language == "css" else "/text()"
        else:
            ending = " ::text" if language == "css" else "//text()"
        like = [element] if attribute == "content" else peers(document.model, [element])
        for targets in [like, [element]] if len(like) > 2 else [[element]]:
            found += islice(write_selectors(document, targets, Selector(language, "", ending)), 2)
    return list(dict.fromkeys(map(str, found)))


def alternatives(file: SelectorFile, path: str, page_input: PageInput) -> list[str]:
    """Other selectors for just what the field finds on this page, the sturdiest by their looks first."""
    target = next(field for field in file.walk() if field.path == path)
    if target.own_jmespath or is_xml(page_input):
        return []
    document = document_of(page_input, file.engine)
    scopes = None
    for outer in file.above(target):
        scopes = document.elements(Selector.read(outer.selector), scopes)
    selector = Selector.read(target.selector)
    elements = document.elements(selector, scopes)
    return (
        [str(other) for other in islice(write_selectors(document, elements, selector, scopes), _ALTERNATIVES)]
        if elements
        else []
    )


def paths_to(page_input: PageInput, text: str, rows: list[Any] | None, *, is_json: bool) -> list[str]:
    """In JSON or XML, or within its `rows`. Those that hold exactly the text come first."""
    text = " ".join(text.split()).casefold()
    if is_json:
        records = Records.of_json(rows or json_of(page_input))
    else:
        records = Records.of_xml(rows or [document_of(page_input, "parsel").engine.root])
    values = {path: [value.casefold() for value in records.values(path)] for path in leaves(records.paths)}
    holding = sorted(
        (path for path in values if any(text in value for value in values[path])), key=lambda p: text not in values[p]
    )
    start, language = (PREFIX, "jmespath") if is_json else ("./" if rows else "/", "xpath")
    steps = (records.steps(path)[bool(rows and not is_json) :] for path in holding[:_ALTERNATIVES])
    return [start + joined(some, cast(PathLanguage, language)) for some in steps]


def places_of(document: Document, text: str) -> list[tuple[ElementInfo, str | None]]:
    """The innermost elements that show it, the exact ones first; failing those, attributes that hold it."""
    text = " ".join(text.split())
    model, wanted = document.model, text.casefold().replace(" ", "")
    holding = {
        element: own
        for element in model.elements
        if wanted in (own := model.text_of(element, 5_000).casefold().replace(" ", ""))
    }
    innermost = [
        element
        for element in holding
        if not any(child in holding for child in element.children) and element.tag != "html"
    ]
    innermost.sort(key=lambda element: (element.tag == "title", holding[element] != wanted))
    in_attributes = [
        (element, name)
        for element in model.elements
        for name in _VALUE_ATTRIBUTES
        if element.attributes.get(name) == text
    ]
    return [*((element, None) for element in innermost), *in_attributes]
