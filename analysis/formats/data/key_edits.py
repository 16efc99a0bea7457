"""The edits between two answers in JSON or XML. They are told by path, as one record is not an edit of another."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

from analysis.base.plain_text import counted
from analysis.diff.alignment import Alignment
from analysis.diff.edit_text import Edit, EditGroup
from analysis.diff.edits import Change, Kind
from analysis.dom.tree import Node
from analysis.formats.data.key_changes import KeyChanges, quoted
from analysis.formats.data.key_paths import is_in_list, key_name

_NodesAt = Callable[[str], list[Node]]


@dataclass(frozen=True)
class KeyAlignment(Alignment):
    key_edits: list[EditGroup]

    @cached_property
    def changes(self) -> list[Change]:
        return [change for edit_group in self.key_edits for change in edit_group.changes]

    @cached_property
    def edit_groups(self) -> list[EditGroup]:
        return self.key_edits


def key_edits(changes: KeyChanges, old_nodes: _NodesAt, new_nodes: _NodesAt) -> list[EditGroup]:
    """Return an edit for each path that came, went, was renamed, holds another type, or has more or fewer items."""
    old, new, successors = changes.old, changes.new, changes.successors
    edits = []
    for path, successor in successors.items():
        is_moved = key_name(old, path) == key_name(new, successor)
        words = f"{quoted(path)} {'moved to' if is_moved else 'became'} {quoted(successor)}"
        kind = Kind.MOVED if is_moved else Kind.RENAMED
        edits.append(_edit(kind, successor, words, old_nodes(path), new_nodes(successor)))
    for path in changes.retyped:
        edits.append(_edit(Kind.RELABELLED, path, changes.retyping(path), old_nodes(path), new_nodes(path)))
    for path in changes.absent:
        if path not in successors:
            words = _count(path, old[path].number, 0) if old[path].is_item else f"{quoted(path)} is gone"
            edits.append(_edit(Kind.DELETED, path, words, old_nodes(path), []))
    for path in changes.added:
        if path not in successors.values():
            words = _count(path, 0, new[path].number) if new[path].is_item else f"{quoted(path)} is new"
            edits.append(_edit(Kind.INSERTED, path, words, [], new_nodes(path)))
    for path, now in new.items():
        was = old.get(path)
        if was and (was.is_item or now.is_item) and was.number != now.number and not is_in_list(new, now.parent):
            edits.append(_resizing(path, _count(path, was.number, now.number), old_nodes(path), new_nodes(path)))
    return sorted(filter(None, edits), key=lambda edit_group: -edit_group.edit.nodes)


def _count(path: str, was: int, now: int) -> str:
    return f"{quoted(path)} went from {was:,} to {counted(now, 'item')}"


def _edit(kind: Kind, path: str, words: str, olds: list[Node], news: list[Node]) -> EditGroup | None:
    changes = [Change(kind, old, new) for old, new in zip_longest(olds, news)]
    nodes = sum(change.extent for change in changes)
    return EditGroup(Edit(kind.value, path, words, len(changes), nodes), changes) if changes else None


def _resizing(path: str, words: str, olds: list[Node], news: list[Node]) -> EditGroup | None:
    """Return the edit of a list. Its subjects are the items that have no like on the other side, or else the last."""
    kind, fewer, more = (Kind.GREW, olds, news) if len(news) > len(olds) else (Kind.SHRANK, news, olds)
    known = set(map(_texts, fewer))
    items = sorted(more, key=lambda item: _texts(item) not in known)[len(fewer) :]
    if not items or not fewer:
        return None
    change = Change(kind, olds[0].parent, news[0].parent, tuple(items), len(items))
    return EditGroup(Edit(kind.value, path, words, 1, change.extent), [change])


def _texts(item: Node) -> tuple[str, ...]:
    return item.text, *(child.text for child in item.children)
