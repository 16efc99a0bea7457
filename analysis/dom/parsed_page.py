"""How a sample is read into a tree, through a lens."""

from dataclasses import dataclass
from functools import lru_cache

from analysis.base.errors import InputError
from analysis.base.page_input import Lens, Sample
from analysis.dom.element_query import select_elements
from analysis.dom.html_parser import Element, charset_of, parse, too_many_nodes
from analysis.dom.main_content import Content, main_content
from analysis.dom.tree import StructureTree, build_tree


@dataclass(frozen=True, eq=False)
class View:
    """A body through a lens."""

    tree: StructureTree
    content: Content
    region_missing: bool


def refuse_if_too_large(sample: Sample, lens: Lens) -> None:
    if excess := too_many_nodes(sample.body or b"", lens.max_nodes):
        raise InputError(f"{excess.capitalize()}. Cut it down, or import it into a home with a higher limit.")


def view_of(sample: Sample, lens: Lens) -> View:
    return _view(sample.body or b"", charset_of(sample.content_type), lens)


def tree_of(sample: Sample, lens: Lens) -> StructureTree:
    return view_of(sample, lens).tree


# A comparison asks for each of its two more than once.
@lru_cache(maxsize=2)
def _view(body: bytes, charset: str | None, lens: Lens) -> View:
    root = parse(body, charset, lens.parser)
    regions = select_elements(root, lens.region) if lens.region else []
    for element in [found for selector in lens.ignore for found in select_elements(root, selector)]:
        if element.tag not in ("html", "head", "body"):
            element.extract()
    if lens.region and not any(region.tag in ("html", "body") for region in regions):
        root = _page_of(root, regions)
    tree = build_tree(root)
    return View(tree, main_content(tree), region_missing=bool(lens.region) and not regions)


def _page_of(root: Element, regions: list[Element]) -> Element:
    """A page with the same title, whose body holds only the regions."""
    page, head, body = Element("html"), Element("head"), Element("body")
    page.extend([head, body])
    head.extend(root.select("head > title"))
    chosen = set(regions)
    body.extend([region for region in regions if chosen.isdisjoint(region.ancestors)])
    return page
