"""What a page's history shows: how often it changes, and which of its regions are stable template and which churn."""

from dataclasses import dataclass, field

from analysis.diff.edit_text import name
from analysis.dom.tree import StructureTree
from analysis.dom.tree_arrays import Columns

_MOST_REGIONS = 12
_LEAST_REGION = 0.03
_LARGEST_REGION = 0.5
# A page or region that changes in more of its captures than this is dynamic.
_RESTLESS = 0.3

# A region's structure and its text, as hashes, by its name.
Survey = dict[str, tuple[int, int]]


@dataclass(frozen=True)
class ChangeCounts:
    """Comparisons, and those in which the text or the structure had changed."""

    seen: int = 0
    text: int = 0
    structure: int = 0

    def plus(self, text: bool, structure: bool) -> "ChangeCounts":
        return ChangeCounts(self.seen + 1, self.text + text, self.structure + structure)

    @property
    def habit(self) -> str:
        if self.structure > _RESTLESS * self.seen:
            return "churning"
        return "stable template, changing text" if self.text > _RESTLESS * self.seen else "stable"


@dataclass(frozen=True)
class RegionStats:
    page: ChangeCounts = ChangeCounts()
    regions: dict[str, ChangeCounts] = field(default_factory=dict)  # Those of the latest capture, in document order.

    @property
    def kind(self) -> str | None:
        """The paper's two kinds of page, by the main content's text."""
        return None if not self.page.seen else "dynamic" if self.page.text > _RESTLESS * self.page.seen else "static"

    def after(self, before: StructureTree, tree: StructureTree, text_changed: bool) -> "RegionStats":
        new = survey(tree)
        old = new if before is tree else survey(before)
        regions = {
            region: self.regions.get(region, ChangeCounts()).plus(old[region][1] != text, old[region][0] != form)
            if region in old
            else ChangeCounts()
            for region, (form, text) in new.items()
        }
        return RegionStats(self.page.plus(text_changed, before.root.form != tree.root.form), regions)

    def after_no_change(self) -> "RegionStats":
        regions = {region: counts.plus(False, False) for region, counts in self.regions.items()}
        return RegionStats(self.page.plus(False, False), regions)

    @classmethod
    def begun_by(cls, tree: StructureTree) -> "RegionStats":
        return cls(regions=dict.fromkeys(survey(tree), ChangeCounts()))


def survey(tree: StructureTree) -> Survey:
    regions: Survey = {}
    for node in map(tree.node, _regions(tree.columns, tree.body.index)):
        own = name(node)
        own = own if own != node.tag or node.parent is None else f"{name(node.parent)} > {own}"
        own = own if own not in regions else f"{own} ({sum(other.startswith(own) for other in regions) + 1})"
        regions[own] = node.form, hash(tuple(tree.columns.texts[node.index : node.index + node.size]))
    return regions


def _regions(columns: Columns, body: int) -> list[int]:
    """The page is split until no part is most of it, or that part is a list."""
    sizes, regions = columns.sizes, [body]
    least = max(_LEAST_REGION * sizes[body], 2)
    while sizes[largest := max(regions, key=sizes.__getitem__)] > _LARGEST_REGION * sizes[body]:
        children = columns.children(largest)
        parts = [child for child in children if sizes[child] >= least]
        labels = {columns.start_tag(child).label for child in children}
        is_list = len(children) > 3 and len(labels) <= len(children) / 2
        if is_list or not 0 < len(parts) <= _MOST_REGIONS - len(regions):
            break
        place = regions.index(largest)
        regions[place : place + 1] = parts
    return regions
