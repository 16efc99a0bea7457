"""Edits in the words that a person would use."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from analysis.base.plain_text import counted, one_line
from analysis.diff.edits import Change, Kind
from analysis.diff.node_matcher import Mapping
from analysis.dom.class_names import is_handwritten, is_passing, is_utility, stem
from analysis.dom.tree import Node

_PATH_STEPS = 3
_CLASSES_SHOWN = 2
# With more kinds of element relabelled than this, the news is the renaming and not each element.
_RELABELLINGS_TOLD = 3


@dataclass(frozen=True)
class Edit:
    """One thing that happened, perhaps to many like elements."""

    kind: str
    path: str  # Of the first of them: in the new page, or in the old one if it is gone.
    description: str
    count: int
    nodes: int  # How many structure nodes it concerns.


@dataclass(frozen=True)
class EditGroup:
    """An edit with the changes that it stands for."""

    edit: Edit
    changes: Sequence[Change]


def group_edits(mapping: Mapping, changes: list[Change]) -> list[EditGroup]:
    """The largest first. The same change to many like elements is one edit."""
    alike: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        alike[_sentence(change)].append(change)
    edit_groups = [
        _edit_group(sentence if len(group) == 1 else f"{sentence} (in {len(group):,} places)", group)
        for sentence, group in alike.items()
    ]
    relabelled = [edit_group for edit_group in edit_groups if edit_group.edit.kind == Kind.RELABELLED]
    if len(relabelled) > _RELABELLINGS_TOLD:
        edit_groups = [edit_group for edit_group in edit_groups if edit_group.edit.kind != Kind.RELABELLED]
        edit_groups.append(_renaming(mapping, [change for edit_group in relabelled for change in edit_group.changes]))
    return sorted(edit_groups, key=lambda edit_group: -edit_group.edit.nodes)


def name(node: Node) -> str:
    """As a CSS selector would have it, in short."""
    return _name(node.tag, node.id, node.classes)


@lru_cache(maxsize=5_000)
def _name(tag: str, element_id: str, classes: str) -> str:
    if element_id and is_handwritten(element_id):
        return one_line(f"{tag}#{element_id}", 80)
    words = [] if tag == "body" else _classes(classes) or [word for word in classes.split() if stem(word)]
    shown = words[: _CLASSES_SHOWN if len("".join(words[:_CLASSES_SHOWN])) < 22 else 1]
    return one_line(tag + "".join(f".{word}" for word in shown), 80)


def path(node: Node) -> str:
    """Its last few steps, or those from the nearest id."""
    steps = []
    for step in (node, *node.ancestors()):
        steps.append(name(step))
        if "#" in steps[-1] or step.tag in ("body", "head", "main"):
            break
    shown = steps if len(steps) <= _PATH_STEPS + 1 else [*steps[: _PATH_STEPS - 1], "…", steps[-1]]
    return " > ".join(reversed(shown))


def _classes(classes: str) -> list[str]:
    written = [word for word in classes.split() if not is_passing(word) and is_handwritten(word)]
    return sorted(written, key=lambda word: (is_utility(word), not word.replace("-", "_").isidentifier()))


def _edit_group(description: str, group: list[Change]) -> EditGroup:
    first = max(group, key=lambda change: change.extent)
    nodes = first.extent if first.kind is Kind.RELABELLED else sum(change.extent for change in group)
    return EditGroup(
        Edit(first.kind.value, path(first.node), description, len(group), nodes),
        [first, *(c for c in group if c is not first)],
    )


def _renaming(mapping: Mapping, changes: list[Change]) -> EditGroup:
    before, after = (
        {word for start in tree.columns.start_tags for word in start.names} for tree in (mapping.old, mapping.new)
    )
    largest = max(changes, key=lambda change: change.extent)
    if before and not any(word[0] == "." for word in before & after):
        opening = "every class was renamed"
    else:
        opening = f"ids or classes changed on {counted(len(changes), 'element')}"
    return _edit_group(f"{opening}; for example, {_sentence(largest)}", changes)


def _sentence(change: Change) -> str:
    old, new, others = change.old, change.new, change.others
    subject = _quoted(old or change.node)
    match change.kind:
        case Kind.INSERTED:
            return f"{subject} was added to {_quoted(_parent(change.node))}"
        case Kind.DELETED:
            return f"{subject} was removed from {_quoted(_parent(change.node))}"
        case Kind.GREW | Kind.SHRANK:
            verb = "gained" if change.kind is Kind.GREW else "lost"
            return f"{_quoted(change.node)} {verb} {counted(change.count, 'item')} (`{name(others[0])}`)"
        case Kind.WRAPPED | Kind.UNWRAPPED:
            subject += " was" if change.count == 1 else f" and {counted(change.count - 1, 'sibling')} were"
            wrappers = "`" + " > ".join(_abridged([name(node) for node in others])) + "`"
            return (
                f"{subject} wrapped in a new {wrappers}"
                if change.kind is Kind.WRAPPED
                else f"{subject} taken out of {wrappers}, which is gone"
            )
    assert old is not None and new is not None
    if change.kind is Kind.MOVED:
        return f"{subject} moved {_whither(old, new)}"
    if name(old) != name(new) and old.tag != "body":
        return f"{subject} became {_quoted(new)}"
    return f"{subject} {' and '.join(_names_changed(old, new))}"


def _whither(old: Node, new: Node) -> str:
    source, target = _parent(old), _parent(new)
    if source.label != target.label or source.depth != target.depth:
        left = [
            above
            for above in old.ancestors()
            if above.depth == target.depth + 1 and _parent(above).label == target.label
        ]
        return f"out of {_quoted(left[0] if left else source)} into {_quoted(target)}"
    place = target.children.index(new)
    return f"to after {_quoted(target.children[place - 1])}" if place else f"to the start of {_quoted(target)}"


def _names_changed(old: Node, new: Node) -> Iterator[str]:
    for verb, one, other in (("lost", old, new), ("gained", new, old)):
        written = {f".{stem(word)}": f".{word}" for word in one.classes.split()} | {f"#{stem(one.id)}": f"#{one.id}"}
        if words := [written.get(word, word) for word in one.names if word not in other.names]:
            yield f"{verb} `{one_line(' '.join(words), 80)}`"


def _abridged(steps: list[str]) -> list[str]:
    return steps if len(steps) <= 3 else [steps[0], "…", steps[-1]]


def _parent(node: Node) -> Node:
    return node.parent or node


def _quoted(node: Node) -> str:
    """A bare tag says little, so it comes with the nearest name above it."""
    own = name(node)
    if own == node.tag and node.tag not in ("html", "head", "body", "main", "nav", "header", "footer", "aside"):
        above = next(
            (step for step in node.ancestors() if name(step) != step.tag or step.tag in ("main", "head")), None
        )
        own = f"{name(above)} {own}" if above and above.tag not in ("html", "body") else own
    return f"`{own}`"
