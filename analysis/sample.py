"""A capture as the analysis sees it, and how it is read into a tree."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from hashlib import sha256
from typing import Literal

from analysis.content import Content, main_content
from analysis.errors import InputError
from analysis.parsing import MAX_NODES, Element, Parser, charset_of, parse, too_many_nodes
from analysis.selecting import select_elements
from analysis.tree import StructureTree, build_tree

Sensitivity = Literal["low", "normal", "high"]
# Small pages are cheap to keep, and a round of a few of them need not parse each three times.
_SMALL_BODY = 60_000


@dataclass(frozen=True)
class Sample:
    body: bytes | None
    capture_id: int = 0
    content_type: str | None = None
    status: int | None = None
    error: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    # Two samples that were asked for in different ways are not compared.
    request_key: str | None = None
    accepted: bool = False  # The user made it the start of a baseline.


@dataclass(frozen=True)
class Lens:
    """The user's choices of how a page is looked at. A series is rebuilt when they change."""

    parser: Parser = "fast"
    region: str | None = None
    ignore: tuple[str, ...] = ()
    sensitivity: Sensitivity = "normal"
    max_nodes: int = MAX_NODES

    @property
    def key(self) -> str:
        return sha256(repr(self).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class View:
    """A body through a lens."""

    tree: StructureTree
    region_missing: bool

    @cached_property
    def content(self) -> Content:
        return main_content(self.tree)

    @cached_property
    def fingerprint(self) -> str:
        """Equal for two views that the analysis cannot tell apart: only scripts and other attributes differ."""
        lines = [f"{node.size} {node.label} {node.classes} {node.text}" for node in self.tree.nodes]
        return sha256("\0".join(lines).encode(errors="replace")).hexdigest()[:32] + "!" * self.region_missing

    @cached_property
    def text(self) -> str:
        return " ".join(" ".join([node.text for node in self.content.nodes if node.text]).split())


def refuse_if_too_large(sample: Sample, lens: Lens) -> None:
    if excess := too_many_nodes(sample.body or b"", lens.max_nodes):
        raise InputError(f"{excess.capitalize()}. Cut it down, or import it into a home with a higher limit.")


def view_of(sample: Sample, lens: Lens) -> View:
    body = sample.body or b""
    return (_small_view if len(body) < _SMALL_BODY else _large_view)(body, charset_of(sample.content_type), lens)


def tree_of(sample: Sample, lens: Lens) -> StructureTree:
    return view_of(sample, lens).tree


def _view(body: bytes, charset: str | None, lens: Lens) -> View:
    root = parse(body, charset, lens.parser)
    regions = select_elements(root, lens.region) if lens.region else []
    for element in [found for selector in lens.ignore for found in select_elements(root, selector)]:
        if element.tag not in ("html", "head", "body"):
            element.extract()
    if lens.region and not any(region.tag in ("html", "body") for region in regions):
        root = _page_of(root, regions)
    return View(build_tree(root), region_missing=bool(lens.region) and not regions)


def _page_of(root: Element, regions: list[Element]) -> Element:
    """A page with the same title, whose body holds only the regions."""
    page, head, body = Element("html"), Element("head"), Element("body")
    page.extend([head, body])
    head.extend(root.select("head > title"))
    chosen = set(regions)
    body.extend([region for region in regions if chosen.isdisjoint(region.ancestors)])
    return page


# A replay needs the first, the previous and the present tree, and should parse each once.
_large_view = lru_cache(maxsize=3)(_view)
_small_view = lru_cache(maxsize=12)(_view)
