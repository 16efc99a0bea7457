"""The whole strategy: two trees in, their alignment out."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

from analysis.diff.edit_text import EditGroup, group_edits
from analysis.diff.edits import Change, find_changes
from analysis.diff.node_matcher import Mapping, map_nodes
from analysis.diff.positional_strategies import Match
from analysis.dom.tree import StructureTree


@dataclass(frozen=True)
class Alignment:
    mapping: Mapping

    @cached_property
    def changes(self) -> list[Change]:
        return find_changes(self.mapping)

    @cached_property
    def edit_groups(self) -> list[EditGroup]:
        return group_edits(self.mapping, self.changes)

    @property
    def match(self) -> Match:
        """Each edit is a change site."""
        subjects = (edit_group.changes[0] for edit_group in self.edit_groups)
        sites = [(one.node.depth, max((one.old or one.node).height, one.node.height)) for one in subjects]
        return Match.of(self.mapping.matched, max(len(self.mapping.old), len(self.mapping.new)), sites)


# On a page's second day, the consecutive and the cumulative comparison are the same one.
@lru_cache(maxsize=1)
def align(old: StructureTree, new: StructureTree) -> Alignment:
    return Alignment(map_nodes(old, new))
