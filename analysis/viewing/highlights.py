"""Which elements of a sanitised page to outline, by their numbers."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from analysis.base.format_names import sniff_format
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.diff.alignment import align
from analysis.diff.edits import Kind
from analysis.dom.tree import Node
from analysis.extraction.document import Document, ElementInfo
from analysis.extraction.selector import Selector
from analysis.formats.registry import alignment_of, tree_of
from analysis.selector_files.definition import SelectorFile
from analysis.selector_files.extractor import document_of, scopes_of
from analysis.viewing.counterparts import counterparts
from analysis.viewing.sanitised_page import NUMBER, doctype_of, numbered

_MOST = 500
# By the kind of mark, or by the field's name.
Highlights = dict[str, list[int]]


def is_html(page_input: PageInput) -> bool:
    return sniff_format(page_input.body or b"", page_input.content_type) == "html"


def edit_highlights(old: PageInput, new: PageInput, options: AnalysisOptions) -> tuple[Highlights, Highlights]:
    kind = sniff_format(old.body or b"", old.content_type)
    if kind is None or kind != sniff_format(new.body or b"", new.content_type):
        return {}, {}
    if kind == "html":
        alignment = align(*(tree_of(_with_numbers(page), options) for page in (old, new)))
    else:  # Their nodes are numbered by their places in the whole tree.
        alignment = alignment_of(old, new, replace(options.whole, format=kind))
    before, after = defaultdict[str, list[Node]](list), defaultdict[str, list[Node]](list)
    for change in alignment.changes:
        if change.kind in (Kind.GREW, Kind.WRAPPED, Kind.INSERTED):
            after["added"] += change.others or [change.node]
        elif change.kind in (Kind.SHRANK, Kind.UNWRAPPED, Kind.DELETED):
            before["removed"] += change.others or [change.node]
        else:
            mark = "moved" if change.kind is Kind.MOVED else "changed"
            before[mark] += filter(None, [change.old])
            after[mark] += filter(None, [change.new])
    numbers_of = _numbers_of if kind == "html" else _indexes_of
    return numbers_of(before), numbers_of(after)


def field_highlights(files: Sequence[SelectorFile], page_input: PageInput) -> Highlights:
    found: Highlights = {}
    for file in files if is_html(page_input) else ():
        document = document_of(page_input, file.engine)
        for field in (field for field in file.walk() if not field.own_jmespath):
            scopes = [document.info(row) for row in scopes_of(file, field, page_input)]
            elements = document.elements(Selector.read(field.selector), scopes)
            found[f"{file.name}.{field.path}"] = shown_numbers(elements, document, page_input)
    return found


def shown_numbers(elements: list[ElementInfo], document: Document, page_input: PageInput) -> list[int]:
    return [one.index for one in counterparts(elements[:_MOST], document, document_of(page_input, "html5"))]


def _with_numbers(page_input: PageInput) -> PageInput:
    """So that they outlast the removal of what the page's settings leave out."""
    markup = doctype_of(page_input.body or b"") + numbered(page_input).html
    return replace(page_input, body=markup.encode(errors="replace"), content_type="text/html; charset=utf-8")


def _numbers_of(nodes: dict[str, list[Node]]) -> Highlights:
    return {
        kind: [int(number) for node in some[:_MOST] if (number := node.element.attr(NUMBER))]
        for kind, some in nodes.items()
    }


def _indexes_of(nodes: dict[str, list[Node]]) -> Highlights:
    return {kind: [node.index for node in some[:_MOST]] for kind, some in nodes.items()}
