"""Follows the keys that a scraper read from JSON into the new answer, and writes their new names into its source."""

import ast
import json
from collections.abc import Iterator
from typing import Any

from analysis.extraction.json_values import json_values
from analysis.extraction.selector import Selector
from analysis.formats.data.json_format import step_to
from analysis.formats.data.key_moves import KeyMoves
from analysis.items.trace import Place, TracedQuery, TreeRow
from analysis.patches.patch import Edit
from analysis.patches.python_source import PythonSource, Sources, read_source
from analysis.patches.query_repair import Candidate, QueryRepair
from analysis.patches.string_literals import quote_in, quoted
from analysis.repair.keys.records import Records
from analysis.repair.repairer import Status
from analysis.selector_files.key_repair import follow_keys

# The rules give no chance of being right. These only rank a key beside selectors, and the output is checked anyway.
_ON_ONE_SIGN, _ON_SEVERAL = 0.6, 0.85


def repair_keys(
    old_tree: list[TreeRow], new_tree: list[TreeRow], pairs: list[tuple[TracedQuery, TracedQuery]]
) -> list[QueryRepair]:
    old, new = _Json(old_tree), _Json(new_tree)
    known: dict[tuple[frozenset[str], ...], KeyMoves] = {}
    repairs = []
    for before, now in pairs:
        places = old.places_of(before), new.places_of(now)
        scopes = old.at(places[0]), new.at(places[1])
        moves = known[places] = known.get(places) or KeyMoves(*map(Records.of_json, scopes))
        repairs.append(_repair(before, moves, *scopes))
    return repairs


def key_places(query: TracedQuery, sources: Sources) -> Iterator[tuple[Place, PythonSource, ast.Constant]]:
    """The literal key where the query was made, and then where its function reads that key from the same record."""
    place = query.stack[0] if query.stack and query.method == "key" else None
    if place is None or not (source := read_source(sources.get(place.file, b""))):
        return
    reads = [
        (node, *read) for node in ast.walk(source.tree) if isinstance(node, ast.expr) and (read := key_read_in(node))
    ]
    reads = [read for read in reads if [read[2].value] == query.arguments]
    here = [
        (node, record, key)
        for node, record, key in reads
        if node.lineno <= place.line <= (node.end_lineno or 0) and place.end_column in (None, node.end_col_offset)
    ]
    owners = {(_function_of(source, node), ast.dump(record)) for node, record, _ in here}
    alike = [read for read in reads if (_function_of(source, read[0]), ast.dump(read[1])) in owners]
    for key in dict.fromkeys(key for _, _, key in (*here, *alike)):
        yield Place(place.file, key.lineno, key.end_lineno, key.col_offset, key.end_col_offset), source, key


def key_read_in(node: ast.AST) -> tuple[ast.expr, ast.Constant] | None:
    """Return the record and the key, if the node reads a constant key."""
    match node:
        case (
            ast.Subscript(record, ast.Constant() as key, ast.Load())
            | ast.Compare(ast.Constant() as key, [ast.In() | ast.NotIn()], [record])
            | ast.Call(ast.Attribute(record, "get" | "pop"), [ast.Constant() as key, *_])
        ):
            return record, key
    return None


def _function_of(source: PythonSource, node: ast.AST) -> ast.AST | None:
    return next((up for up in source.ancestors(node) if isinstance(up, ast.FunctionDef | ast.AsyncFunctionDef)), None)


def keys_in(expression: str) -> list[str]:
    """Empty unless it is only keys."""
    import jmespath

    parsed: Any = jmespath.compile(expression).parsed
    steps = parsed["children"] if parsed["type"] == "subexpression" else [parsed]
    return [step["value"] for step in steps] if all(step["type"] == "field" for step in steps) else []


def key_edits(query: TracedQuery, keys: list[str], sources: Sources) -> list[Edit]:
    """A key that was wrapped takes more brackets, which only a subscript can be given."""
    edits = []
    for place, source, literal in key_places(query, sources):
        if len(keys) == 1 or (keys and isinstance(next(source.ancestors(literal)), ast.Subscript)):
            text = "][".join(quoted(key, quote_in(source.segment(literal))) for key in keys)
            edits.append(Edit(place.file, *source.span(literal), text))
    return edits


def _repair(query: TracedQuery, moves: KeyMoves, old_scopes: list[Any], new_scopes: list[Any]) -> QueryRepair:
    expression = step_to("", query.arguments[0]) if query.method == "key" else query.arguments[0]

    def values(text: str, scopes: list[Any] = new_scopes) -> list[str]:
        return [value for scope in scopes for value in json_values(text, scope)]

    old_values = values(expression, old_scopes)
    found = follow_keys(moves, expression, "jmespath", old_values, values)
    text, reasons = found.selector, found.reasons
    confidence = _ON_SEVERAL if len(reasons) > 2 else _ON_ONE_SIGN
    candidates = [Candidate(Selector("css", text, written=text), confidence, reasons, values(text)[:3])] if text else []
    return QueryRepair(found.status == Status.OK, found.reason, " ".join(old_values[:200])[:5_000], candidates)


class _Json:
    """A row's tag is its key. Its text is its value as JSON, or the brackets of an object or an array."""

    def __init__(self, rows: list[TreeRow]) -> None:
        self._values: list[Any] = [json.loads(row.text) for row in rows]
        self._places: list[str] = []
        for row, value in zip(rows, self._values, strict=True):
            self._places.append(f"{self._places[row.parent]}\0{row.tag}" if row.parent >= 0 else "")
            if row.parent >= 0 and isinstance(holder := self._values[row.parent], list):
                holder.append(value)
            elif row.parent >= 0:
                holder[row.tag] = value

    def places_of(self, query: TracedQuery) -> frozenset[str]:
        return frozenset(self._places[call.scope] for call in query.calls)

    def at(self, places: frozenset[str]) -> list[Any]:
        """All the records of a list, even if an error ended the loop over them."""
        return [value for value, place in zip(self._values, self._places, strict=True) if place in places]
