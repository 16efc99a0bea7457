"""A change in a few lines, for a maintainer."""

from analysis.base.plain_text import counted, one_line, spaced
from analysis.diff.alignment import Alignment
from analysis.diff.edit_text import EditGroup, name, path
from analysis.diff.edits import Kind
from analysis.dom.class_names import template_names
from analysis.dom.main_content import Content
from analysis.dom.parsed_page import ParsedPage
from analysis.dom.tree import Node

_MOST_LINES = 5
_NAMES_LISTED = 5
# Under this share of the nodes paired, the edits are too many and too doubtful to be worth listing.
_ALIKE_ENOUGH = 0.5


def summary(alignment: Alignment, before: ParsedPage, after: ParsedPage) -> str:
    """The edit that matters most, and how many more there are."""
    ranked = _ranked(alignment, before, after)
    if not ranked:
        return "like elements changed places"
    more = f", and {counted(len(ranked) - 1, 'more edit')}" if len(ranked) > 1 else ""
    return one_line(ranked[0].edit.description, 160) + more


def details(alignment: Alignment, before: ParsedPage, after: ParsedPage) -> tuple[str, ...]:
    old, new = before.content, after.content
    lines = [_whereabouts(old, new), *_names(old, new)]
    ranked = _ranked(alignment, before, after)
    if alignment.match.share < _ALIKE_ENOUGH and len(ranked) > _MOST_LINES:
        ranked = []
    edits = [
        edit_group.edit.description
        for edit_group in ranked
        if edit_group.edit.kind != Kind.RELABELLED or len(lines) < 2
    ]
    lines = [*edits[: _MOST_LINES - 1 - len(lines)], *lines] if len(ranked) <= 3 else [*lines, *edits]
    return tuple(one_line(line, 240) for line in (*lines[: _MOST_LINES - 1], _extent(alignment, before, after)))


def _ranked(alignment: Alignment, before: ParsedPage, after: ParsedPage) -> list[EditGroup]:
    def weight(edit_group: EditGroup) -> tuple[float, int]:
        change = edit_group.changes[0]
        subjects = change.others if change.kind in (Kind.GREW, Kind.SHRANK) else (change.node,)
        share = sum(before.content.share(node) + after.content.share(node) for node in subjects[:50])
        return min(share * len(edit_group.changes), 1), edit_group.edit.nodes

    return sorted(alignment.edit_groups, key=weight, reverse=True)


def _whereabouts(old: Content, new: Content) -> str:
    was, now = (path(holder) if (holder := _holder(content)) else "body" for content in (old, new))
    return (
        f"The main content is still in `{now}`."
        if was == now
        else f"The main content was in `{was}`, and is now in `{now}`."
    )


def _holder(content: Content) -> Node | None:
    """The innermost named element around most of the content."""
    around = [node for node in content.nodes if content.share(node) > 0.7]
    return next((node for node in reversed(around) if node.names or node.tag == "main"), around[-1] if around else None)


def _names(old: Content, new: Content) -> list[str]:
    lines = []
    for heading, one, other in (("Gone", old, new), ("New", new, old)):
        present = {word for node in other.nodes for word in template_names(node.id, node.classes)}
        masses: dict[str, int] = {}
        for node, mass in zip(one.nodes, one.masses, strict=True):
            names = template_names(node.id, node.classes)
            if names and sum(word not in present for word in names) * 2 > len(names):
                masses[name(node)] = masses.get(name(node), 0) + mass
        if heaviest := sorted(masses, key=masses.__getitem__, reverse=True)[:_NAMES_LISTED]:
            more = f" and {len(masses) - len(heaviest):,} more" if len(masses) > len(heaviest) else ""
            lines.append(f"{heading}: {', '.join(f'`{word}`' for word in heaviest)}{more}.")
    return lines


def _extent(alignment: Alignment, before: ParsedPage, after: ParsedPage) -> str:
    # Runs of letters, so that scripts without spaces are compared too.
    old, new = (
        {text[start : start + 12] for start in range(0, min(len(text), 200_000), step)}
        for text, step in ((spaced(before.content.texts), 12), (spaced(after.content.texts), 1))
    )
    kept = f"; {len(old & new) / len(old):.0%} of the main text is still there" if old else ""
    sizes = f"{len(before.tree):,} to {len(after.tree):,} nodes"
    return f"The tree went from {sizes}, of which {alignment.mapping.matched:,} could be paired{kept}."
