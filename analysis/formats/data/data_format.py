"""What JSON and XML have in common."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache, partial

from analysis.base.outages import Outage, UnreadableError
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.base.plain_text import counted, one_line
from analysis.diff.alignment import Alignment
from analysis.diff.node_matcher import map_by_tags
from analysis.dom.main_content import Content
from analysis.dom.parsed_page import ParsedPage
from analysis.dom.template import Paths, Template
from analysis.dom.tree import Node, StructureTree
from analysis.dom.tree_arrays import Columns, StartTag
from analysis.formats.data.error_replies import error_alone, error_in_place
from analysis.formats.data.key_changes import KeyChanges
from analysis.formats.data.key_edits import KeyAlignment, key_edits
from analysis.formats.data.key_moves import KeyMoves, KeyValues
from analysis.formats.page_format import Change, Difference, Loss, PageSizes, PageText, Start

_MOST_LINES = 5


class DataFormat(ABC):
    omits_empty_lists = False

    @abstractmethod
    def tree(self, body: bytes, content_type: str | None, options: AnalysisOptions) -> StructureTree | None:
        """None if the region matches nothing. Raises UnreadableError."""

    @abstractmethod
    def paths(self, tree: StructureTree, known: Paths) -> Paths:
        """`known` are the page's usual ones, which settle what one capture leaves in doubt."""

    @abstractmethod
    def nodes_at(self, tree: StructureTree, paths: Paths, path: str) -> list[Node]:
        """Return the nodes at a path. For a value that is no node, such as an attribute, return those that hold it."""

    def parse(self, body: bytes, content_type: str | None, options: AnalysisOptions) -> ParsedPage:
        try:
            found, fault = self.tree(body, content_type, options), None
        except UnreadableError as error:
            found, fault = None, Outage(error.cause, error.reason)
        tree = found or StructureTree(Columns([StartTag("nothing", "", "", ("empty",), "")], [0], [-1], [1], [1], [""]))
        return ParsedPage(tree, Content(tree, 0, ()), not found and not fault, fault)

    def text(self, parsed: ParsedPage) -> PageText:
        words = " ".join(parsed.content.texts)
        return PageText(body=words, main=words)

    def outage(self, page_input: PageInput, whole: ParsedPage) -> Outage | None:
        return error_alone(whole.tree, self.paths(whole.tree, {}))

    def start(self, page_input: PageInput, parsed: ParsedPage) -> Start:
        return Start(Template(paths=self.paths(parsed.tree, {})), PageSizes())

    def compare(self, change: Change) -> Difference:
        if change.after.region_missing:
            return self._without_region(change)
        if change.same_form and len(change.after.tree) > 80:
            return Difference(change.usual_sizes)
        tree, usual = change.after.tree, change.usual.paths
        changes = self._key_changes(change.before.tree, tree, usual)
        if found := error_in_place(tree, changes):
            return Difference(change.usual_sizes, outage=found)
        template, breaks = Template(paths=changes.remembered()), changes.breaks()
        if not breaks:
            lesser = [] if change.same_form else changes.lesser() or ["its records hold other optional keys or lists"]
            return Difference(change.usual_sizes, template, summary=_first_of(lesser))
        lines = [*breaks[1:], *changes.lesser()]
        details = tuple(one_line(f"{line[0].upper()}{line[1:]}.", 240) for line in lines[:_MOST_LINES])
        loss = Loss(1.4 + 0.45 * changes.broken_share, _first_of(breaks))
        return Difference(change.usual_sizes, template, loss, details=details)

    def distance(self, one: Template, other: Template) -> float:
        pairs = (one.paths, other.paths), (other.paths, one.paths)
        return float(any(KeyChanges(*pair, self.omits_empty_lists).breaks() for pair in pairs))

    def drift(self, origin: Template, template: Template, volatility: Mapping[int, float]) -> Loss:
        """A key that only some records have may go."""
        return Loss()

    def reason(self, loss: Loss) -> str:
        return loss.words

    def summary(self, change: Change) -> str:
        return ""

    def details(self, change: Change) -> tuple[str, ...]:
        return ()

    def align(self, old: StructureTree, new: StructureTree) -> Alignment:
        changes = self._key_changes(old, new, self.paths(old, {}))
        nodes = partial(self.nodes_at, old, changes.old), partial(self.nodes_at, new, changes.new)
        return KeyAlignment(map_by_tags(old, new), key_edits(changes, *nodes))

    def _key_changes(self, old: StructureTree, new: StructureTree, usual: Paths) -> KeyChanges:
        paths = self.paths(new, usual)
        moves = KeyMoves(self._key_values(old, usual), self._key_values(new, paths))
        return KeyChanges(usual, paths, self.omits_empty_lists, moves)

    def _key_values(self, tree: StructureTree, paths: Paths) -> KeyValues:
        @cache
        def values(path: str) -> list[str]:
            if "/@" in path:  # The tree has an element's attributes as one text.
                return []
            return [node.text for node in self.nodes_at(tree, paths, path)]

        # A list that is empty for now still stands for the keys that it is remembered to hold.
        parents = {stats.parent for stats in paths.values() if stats.parent is not None}
        emptied = {path: paths[path]._replace(holders=1) for path in parents if not paths[path].holders}
        return KeyValues(paths | emptied, values)

    def _without_region(self, change: Change) -> Difference:
        """The rest of the answer tells a new schema from an outage."""
        if change.before.region_missing:
            return Difference(change.usual_sizes)
        old, new = (
            self.parse(one.body or b"", one.content_type, change.options.whole).tree
            for one in (change.previous, change.page_input)
        )
        changes = self._key_changes(old, new, self.paths(old, {}))
        if found := error_in_place(new, changes):
            return Difference(change.usual_sizes, outage=found)
        if not changes.breaks():
            return Difference(change.usual_sizes, summary=f"the region {change.options.region} is empty")
        return Difference(change.usual_sizes, Template(), Loss(2.0), details=(_first_of(changes.breaks()),))


def _first_of(clauses: list[str]) -> str:
    return "".join(clauses[:1]) + f", and {counted(len(clauses) - 1, 'more change')}" * (len(clauses) > 1)
