"""A Python file of the scraper: its text, its syntax tree, and the way from a traced place to a node."""

import ast
import io
import re
import tokenize
import warnings
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple

from analysis.items.trace import Place

Sources = Mapping[str, bytes]  # By path within the source folder, with forward slashes.


class Span(NamedTuple):
    """Where an expression stands in the source. The columns count UTF-8 bytes, as `ast` does."""

    file: str
    line: int
    column: int
    end_line: int | None
    end_column: int | None


def span_of(file: str, node: ast.expr) -> Span:
    return Span(file, node.lineno, node.col_offset, node.end_lineno, node.end_col_offset)


class PythonSource:
    def __init__(self, data: bytes) -> None:
        self.encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
        self.text = data.decode(self.encoding)
        self.tree = parse_quietly(self.text)
        self._line_starts = [0, *(found.end() for found in re.finditer(r"\r\n?|\n", self.text))]

    def span(self, node: ast.expr | ast.keyword) -> tuple[int, int]:
        """In characters of the text."""
        assert node.end_lineno and node.end_col_offset is not None
        return self._offset(node.lineno, node.col_offset), self._offset(node.end_lineno, node.end_col_offset)

    def segment(self, node: ast.expr | ast.keyword) -> str:
        return self.text[slice(*self.span(node))]

    def nodes_at(self, place: Place) -> list[ast.Call | ast.Attribute]:
        """The call that a frame was in. Without columns, it is any of those on the line, the innermost first."""
        if place.end_column is not None:  # In a chain over several lines, only a call's end is as the tree has it.
            end = (place.end_line, place.end_column)
            if exact := [node for node in self._calls if (node.end_lineno, node.end_col_offset) == end]:
                return exact[::-1]
        return [node for node in self._calls if node.lineno <= place.line <= (node.end_lineno or 0)][::-1]

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            yield (node := self._parents[node])

    @cached_property
    def _calls(self) -> list[ast.Call | ast.Attribute]:
        return [node for node in ast.walk(self.tree) if isinstance(node, ast.Call | ast.Attribute)]

    @cached_property
    def _parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.tree) for child in ast.iter_child_nodes(node)}

    def _offset(self, line: int, column: int) -> int:
        start = self._line_starts[line - 1]
        return start + len(self.text[start : start + column].encode()[:column].decode(errors="ignore"))


@lru_cache(maxsize=128)
def read_source(data: bytes) -> PythonSource | None:
    """None if this version of Python cannot parse it."""
    try:
        return PythonSource(data)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def parse_quietly(text: str) -> ast.Module:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Scrapers are full of escapes such as "\d".
        return ast.parse(text)


def name_of(node: ast.AST) -> str:
    """The last name in `a`, `a.b` or `a.b()`."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def arguments_of(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]
