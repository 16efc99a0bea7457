"""Repairs a field of JSON or XML, or the JMESPath of JSON inside a page, when a key is renamed, moved or wrapped."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.dom.element_query import split_selector
from analysis.extraction.json_values import embedded_json, jmespath_in
from analysis.formats.data.key_moves import KeyMoves, Move
from analysis.repair.keys.path_edits import PathLanguage, joined, names_step, rewritten
from analysis.repair.keys.records import Records
from analysis.repair.repairer import Status
from analysis.selector_files.definition import Field, SelectorFile
from analysis.selector_files.extractor import is_xml, read_fields, scopes_of

# In place of a status: there is nothing to repair, because the list that it reads is empty.
EMPTY_LIST = "empty"
_CANDIDATES_LISTED = 3


@dataclass(frozen=True)
class KeyRepair:
    status: str
    reason: str
    selector: str | None = None
    reasons: list[str] = field(default_factory=list)
    candidates: list[str] = field(default_factory=list)


def reads_keys(file: SelectorFile, target: Field, new: PageInput) -> bool:
    """Where the JSON inside a page is no longer found, it is the selector that needs repair."""
    return bool(target.own_jmespath) or is_xml(new) or bool(target.jmespath and _embedded(file, target, new))


def repair_key(file: SelectorFile, repaired: SelectorFile, target: Field, old: PageInput, new: PageInput) -> KeyRepair:
    """In `repaired`, the fields that it is nested in have been repaired already."""
    is_json = bool(target.own_jmespath or target.jmespath)
    before, after = _scopes(file, target, old), _scopes(repaired, target, new)
    if not before or not after:
        return KeyRepair(Status.UNSURE, "there was nothing to run it on")
    moves = KeyMoves(*map(Records.of_json if is_json else Records.of_xml, (before, after)))
    language: PathLanguage = "jmespath"
    if not (expression := target.own_jmespath or target.jmespath or ""):
        language, expression = split_selector(target.selector)

    def as_selector(text: str) -> str:
        is_plain = not is_json and split_selector(text)[0] == language
        return text if is_plain else f"{language}:{text}"

    def values(text: str) -> list[str]:
        return _raw_values(repaired.with_selector(target.path, as_selector(text)), target, new)

    followed = follow_keys(moves, expression, language, _raw_values(file, target, old), values, "." in target.path)
    return replace(followed, selector=followed.selector and as_selector(followed.selector))


def follow_keys(
    moves: KeyMoves,
    expression: str,
    language: PathLanguage,
    old_values: list[str],
    values: Callable[[str], list[str]],
    is_relative: bool = True,
) -> KeyRepair:
    """`values` runs an expression on the new page."""
    old, new = moves.old, moves.new
    named = [path for path in old.paths if any(names_step(expression, step) for step in old.steps(path)[-1:])]
    # A key that holds a list is followed to the list, and not to its items.
    exact = [path for path in named if joined(old.steps(path), language) == expression]
    read = next((path for path in reversed([*old.paths, *named, *exact]) if _holds(old.values(path), old_values)), None)
    read = next(iter(exact), read)
    read = read or next((path for path in reversed(named) if path in moves.lost), None)
    if read is None:
        return KeyRepair(Status.OK if any(values(expression)) else Status.UNSURE, "it reads no one key")
    if moves.is_in_empty_list(read):
        return KeyRepair(EMPTY_LIST, "the list that it reads is empty")
    was = joined(old.steps(read), language)
    if (move := moves.destination(read)) is None:
        listed = [_described(moves, one, language) for one in moves.candidates(read)[:_CANDIDATES_LISTED]]
        if any(one.is_enough for one in moves.candidates(read)):
            return KeyRepair(
                Status.UNSURE, f"`{was}` is gone, and it is unclear which key took its place", None, [], listed
            )
        return KeyRepair(Status.GONE, f"`{was}` is gone, and no new key holds such values", None, [], listed)
    edited = rewritten(expression, old.steps(read), new.steps(move.path), language)
    for path in (path for path in named if path in moves.lost and not read.startswith(path)):  # As in a filter.
        if other := moves.destination(path):
            edited = rewritten(edited, old.steps(path)[-1:], new.steps(other.path)[-1:], language)
    is_whole = old.values(read) == old_values
    attempts = [expression, edited, *[_whole(new.steps(move.path), language, is_relative)] * is_whole]
    is_exact = _holds(old.values(read), old_values)
    for attempt in attempts:
        if any(found := values(attempt)) and (_holds(new.values(move.path), found) or not is_exact):
            if attempt == expression:
                return KeyRepair(Status.OK, "it still reads the same key")
            now = joined(new.steps(move.path), language)
            reason = f"`{was}` is now `{now}`" if was != now else "a key that it tests has another name"
            return KeyRepair(Status.REPAIRED, reason, attempt, move.reasons)
    listed = [_described(moves, move, language)]
    return KeyRepair(Status.UNSURE, "its key was found, but the expression could not be rewritten", None, [], listed)


def _whole(steps: list[str], language: PathLanguage, is_relative: bool) -> str:
    if language == "xpath":
        return "./" + joined(steps[1:], language) if is_relative else "/" + joined(steps, language)
    return joined(steps, language)


def _described(moves: KeyMoves, move: Move, language: PathLanguage) -> str:
    shown = " | ".join(one_line(value, 40) for value in moves.new.values(move.path)[:3])
    return f"{joined(moves.new.steps(move.path), language)}: {shown}"


def _holds(whole: list[str], some: list[str]) -> bool:
    return any(some) and set(some) <= set(whole)


def _raw_values(file: SelectorFile, target: Field, page_input: PageInput) -> list[str]:
    """Before a regular expression that comes last."""
    alone = file.only(target)
    if not target.jmespath:
        alone = alone.with_changed(target.path, regex=None)
    return list(read_fields(alone, page_input)[target.path].values)


def _scopes(file: SelectorFile, target: Field, page_input: PageInput) -> list[Any]:
    if target.jmespath and not jmespath_in(target.selector):
        return _embedded(file, target, page_input)
    return scopes_of(file, target, page_input)


def _embedded(file: SelectorFile, target: Field, page_input: PageInput) -> list[Any]:
    texts = read_fields(file.only(target).with_changed(target.path, jmespath=None), page_input)[target.path].values
    return embedded_json(list(texts))
