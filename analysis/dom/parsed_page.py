"""Parses a capture into a tree, with the page's region and ignored parts applied."""

from dataclasses import dataclass
from functools import lru_cache

from analysis.base.errors import InputError
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.dom.element_query import select_elements
from analysis.dom.html_parser import Element, parse, too_many_nodes
from analysis.dom.main_content import Content, main_content
from analysis.dom.tree import StructureTree, build_tree


@dataclass(frozen=True, eq=False)
class ParsedPage:
    """A body's structure tree, after the analysis options were applied."""

    tree: StructureTree
    content: Content
    region_missing: bool


def refuse_if_too_large(page_input: PageInput, options: AnalysisOptions) -> None:
    if excess := too_many_nodes(page_input.body or b"", options.max_nodes):
        raise InputError(f"{excess.capitalize()}. Cut it down, or import it into a home with a higher limit.")


def parse_page(page_input: PageInput, options: AnalysisOptions) -> ParsedPage:
    return _view(page_input.body or b"", page_input.content_type, options)


def tree_of(page_input: PageInput, options: AnalysisOptions) -> StructureTree:
    return parse_page(page_input, options).tree


# A comparison asks for each of its two more than once.
@lru_cache(maxsize=2)
def _view(body: bytes, content_type: str | None, options: AnalysisOptions) -> ParsedPage:
    root = parse(body, content_type, options.parser)
    regions = select_elements(root, options.region) if options.region else []
    for element in [found for selector in options.ignore for found in select_elements(root, selector)]:
        if element.tag not in ("html", "head", "body"):
            element.extract()
    if options.region and not any(region.tag in ("html", "body") for region in regions):
        root = _page_of(root, regions)
    tree = build_tree(root)
    return ParsedPage(tree, main_content(tree), region_missing=bool(options.region) and not regions)


def _page_of(root: Element, regions: list[Element]) -> Element:
    """A page with the same title, whose body holds only the regions."""
    page, head, body = Element("html"), Element("head"), Element("body")
    page.extend([head, body])
    head.extend(root.select("head > title"))
    chosen = set(regions)
    body.extend([region for region in regions if chosen.isdisjoint(region.ancestors)])
    return page
