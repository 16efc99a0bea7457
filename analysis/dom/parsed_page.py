"""A body as the analysis sees it, whatever its format."""

from dataclasses import dataclass

from analysis.base.outages import Outage
from analysis.dom.main_content import Content
from analysis.dom.tree import StructureTree


@dataclass(frozen=True, eq=False)
class ParsedPage:
    """A body's structure tree, after the analysis options were applied."""

    tree: StructureTree
    content: Content
    region_missing: bool
    fault: Outage | None = None  # Why the body could not be read. Its tree is then a bare root.
