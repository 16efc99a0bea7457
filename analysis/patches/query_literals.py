"""Finds the literals that a traced query's text was made of, by following its arguments back through the source."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, tee
from typing import NamedTuple

from analysis.items.trace import Place, TracedQuery
from analysis.patches.name_bindings import Bindings, Expression
from analysis.patches.python_source import Sources, arguments_of
from analysis.patches.string_literals import Style, holes_in, template_of, unescaped
from analysis.patches.traced_selector import query_text

_DEEPEST = 7
_MOST_STEPS = 30_000
_CONTAINER_METHODS = frozenset({"get", "items", "values", "strip"})


class Piece(NamedTuple):
    """A stretch of the query's text. Without a literal, it was worked out at run time."""

    text: str
    literal: Expression | None = None
    start: int = 0  # In the literal's template.
    end: int = 0
    style: Style = "plain"
    depth: int = 0  # The further from the call, the more other queries may share it.


@dataclass(frozen=True)
class QueryLiteral:
    pieces: tuple[Piece, ...]

    @property
    def place(self) -> Place:
        """Where most of its text stands."""
        literal = max(self.pieces, key=lambda piece: len(piece.text) if piece.literal else -1).literal
        assert literal
        node = literal.node
        return Place(literal.file, node.lineno, node.end_lineno, node.col_offset, node.end_col_offset)


def bindings_of(query: TracedQuery, sources: Sources) -> Bindings:
    return Bindings(sources, [query.compiled_at, *query.stack] if query.compiled_at else query.stack)


def literal_of(query: TracedQuery, sources: Sources, text: str | None = None) -> QueryLiteral | None:
    """For the query's text, or for another of its strings. None if that is not in the source."""
    text = text or query_text(query)
    if not text:
        return None
    bindings = bindings_of(query, sources)
    search = _Search(bindings, text)
    best: tuple[Piece, ...] = ()
    for argument in bindings.arguments():
        for pieces, end in search.readings(argument, 0, 0):
            if end == len(text) and _written(pieces) > _written(best):
                best = pieces
                if _written(best) == len(text):
                    return QueryLiteral(best)
    best = _only_literal(bindings, text) or best
    return QueryLiteral(best) if best else None


def _written(pieces: Sequence[Piece]) -> int:
    return sum(len(piece.text) for piece in pieces if piece.literal)


def _only_literal(bindings: Bindings, text: str) -> tuple[Piece, ...]:
    """It may have come by a way that we cannot follow, such as an object's constructor. Then it must be unique."""
    found = [
        Expression(file, source, node)
        for file, source in bindings.files_with(re.escape(max(re.findall(r"\w*", text, re.ASCII), key=len).encode()))
        for node in ast.walk(source.tree)
        if isinstance(node, ast.Constant) and node.value == text and _is_value(node, next(source.ancestors(node)))
    ]
    found = [literal for literal in found if literal.file in bindings.near_files] or found
    return (Piece(text, found[0], 0, len(text)),) if len(found) == 1 else ()


def _is_value(node: ast.expr, parent: ast.AST) -> bool:
    is_key = isinstance(parent, ast.Dict) and node in parent.keys
    return not is_key and not isinstance(parent, ast.Subscript | ast.Compare | ast.Expr | ast.JoinedStr)


Readings = Iterator[tuple[tuple[Piece, ...], int]]


class _Search:
    """Each reading is a way in which an expression could have given the text from some offset, and where that ends."""

    def __init__(self, bindings: Bindings, text: str) -> None:
        self._bindings, self._text, self._steps = bindings, text, count()
        self._values: dict[ast.expr, Iterator[Expression]] = {}

    def readings(self, expression: Expression, at: int, depth: int) -> Readings:
        if next(self._steps) > _MOST_STEPS:
            return
        match expression.node:
            case ast.Constant(str()):
                yield from self._template(expression, "plain", [], {}, at, depth)
            case ast.JoinedStr(values):
                fields = [expression.at(part.value) for part in values if isinstance(part, ast.FormattedValue)]
                yield from self._template(expression, "braces", fields, None, at, depth)
            case ast.BinOp(left, ast.Add(), right):
                yield from self._sequence([expression.at(left), expression.at(right)], at, depth)
            case ast.BinOp(left, ast.Mod(), right):
                fields = list(map(expression.at, right.elts if isinstance(right, ast.Tuple) else [right]))
                for literal in self._literals(expression.at(left), depth):
                    yield from self._template(literal, "percent", fields, None, at, depth)
            case ast.Call(ast.Attribute(left, "format"), args, keywords):
                named = {keyword.arg or "": expression.at(keyword.value) for keyword in keywords}
                for literal in self._literals(expression.at(left), depth):
                    yield from self._template(literal, "braces", list(map(expression.at, args)), named, at, depth)
            case _:
                for value in self._alternatives(expression, depth):
                    yield from self.readings(value, at, depth + 1)

    def _alternatives(self, expression: Expression, depth: int) -> Iterable[Expression]:
        node = expression.node
        if depth >= _DEEPEST:
            return []
        match node:
            case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts) | ast.Dict(_, parts) | ast.BoolOp(_, parts):
                return list(map(expression.at, parts))
            case ast.IfExp(_, body, otherwise):
                return [expression.at(body), expression.at(otherwise)]
            case ast.Subscript(value) | ast.Starred(value):
                return [expression.at(value)]
            case ast.Call(ast.Attribute(value, method)) if method in _CONTAINER_METHODS:
                return list(map(expression.at, [value, *arguments_of(node)[1:]]))
        # Other files are parsed only when the nearer values do not fit, and then only once.
        self._values[node], values = tee(self._values.get(node) or self._bindings.values(expression))
        return values

    def _literals(self, expression: Expression, depth: int) -> Iterator[Expression]:
        if isinstance(expression.node, ast.Constant):
            yield expression
        elif next(self._steps) <= _MOST_STEPS:
            for value in self._alternatives(expression, depth):
                yield from self._literals(value, depth + 1)

    def _template(
        self,
        literal: Expression,
        style: Style,
        fields: list[Expression],
        named: dict[str, Expression] | None,
        at: int,
        depth: int,
    ) -> Readings:
        """Without `named`, the holes take the fields in order."""
        if (template := template_of(literal.node)) is None:
            return
        parts: list[Piece | Expression | None] = []
        start, numbered = 0, {str(number): field for number, field in enumerate(fields)} | (named or {})
        for number, hole in enumerate([*holes_in(template, style), None]):
            end = hole.start if hole else len(template)
            if start < end:
                parts.append(Piece(unescaped(template[start:end], style), literal, start, end, style, depth))
            if hole:
                parts.append(numbered.get(hole.name if named is not None and hole.name else str(number)))
                start = hole.end
        yield from self._sequence(parts, at, depth)

    def _sequence(self, parts: Sequence[Piece | Expression | None], at: int, depth: int) -> Readings:
        if not parts:
            yield (), at
            return
        for first, middle in self._part(parts[0], at, depth):
            if next(self._steps) > _MOST_STEPS:
                return
            yield from ((first + rest, end) for rest, end in self._sequence(parts[1:], middle, depth))

    def _part(self, part: Piece | Expression | None, at: int, depth: int) -> Readings:
        if isinstance(part, Piece):
            if self._text.startswith(part.text, at):
                yield (part,), at + len(part.text)
            return
        if part:
            yield from self.readings(part, at, depth + (template_of(part.node) is None))
        if not part or template_of(part.node) is None:
            yield from (((Piece(self._text[at:end]),), end) for end in range(at, len(self._text) + 1))
