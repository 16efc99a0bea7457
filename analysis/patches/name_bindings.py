"""What a name in a scraper's source may stand for. It guesses freely, since the traced text then tells which is so."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath
from typing import NamedTuple

from analysis.items.trace import Place
from analysis.patches.python_source import PythonSource, Sources, arguments_of, name_of, read_source

_MOST_OTHER_FILES = 40
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)


class Expression(NamedTuple):
    file: str
    source: PythonSource
    node: ast.expr

    def at(self, node: ast.expr) -> "Expression":
        return self._replace(node=node)


class Bindings:
    """For one query. `places` are where it was compiled and the frames that it was made in, the innermost first."""

    def __init__(self, sources: Sources, places: list[Place]) -> None:
        self._sources, self._places = sources, places
        self._handed_down: list[Expression] = []  # The arguments of the calls that have been followed.
        self.near_files = list(dict.fromkeys(place.file for place in places if place.file in sources))

    def calls(self) -> Iterator[Expression]:
        for place in self._places:
            if source := read_source(self._sources.get(place.file, b"")):
                yield from (Expression(place.file, source, node) for node in source.nodes_at(place))

    def arguments(self) -> Iterator[Expression]:
        for call in self.calls():
            yield from map(call.at, arguments_of(call.node) if isinstance(call.node, ast.Call) else ())

    def values(self, use: Expression) -> Iterator[Expression]:
        """Of a variable, an attribute, or a call of one of the scraper's functions. The likeliest come first."""
        name, source = name_of(use.node), use.source
        if not isinstance(use.node, ast.Name):
            self._handed_down += map(use.at, arguments_of(use.node) if isinstance(use.node, ast.Call) else ())
            yield from self._anywhere(name)
            return
        scopes = [node for node in source.ancestors(use.node) if isinstance(node, _FUNCTIONS)]
        line = use.node.lineno
        for scope in [*scopes, None]:
            found = [value for value, owner in _bound(source).get(name, []) if owner is scope]
            yield from map(use.at, sorted(found, key=lambda value: (value.lineno > line, abs(line - value.lineno))))
            if scope and any(isinstance(node, ast.arg) and node.arg == name for node in ast.walk(scope.args)):
                inside = set(ast.walk(scope))
                yield from (given for given in [*self._handed_down, *self.arguments()] if given.node not in inside)
                return
            if found:
                return
        aliases = (node for node in ast.walk(source.tree) if isinstance(node, ast.alias))
        yield from self._anywhere(next((alias.name for alias in aliases if alias.asname == name), name))

    def files_with(self, pattern: bytes) -> Iterator[tuple[str, PythonSource]]:
        """Those on the stack, then those that they name, and then the rest."""
        search = re.compile(pattern).search
        words = {word for file in self.near_files for word in re.findall(rb"\w+", self._sources[file])}
        others = [file for file in self._sources if file.endswith(".py") and file not in self.near_files]
        others.sort(key=lambda file: PurePosixPath(file).stem.encode(errors="replace") not in words)
        found = [file for file in [*self.near_files, *others] if search(self._sources[file])]
        for file in found[:_MOST_OTHER_FILES]:
            if source := read_source(self._sources[file]):
                yield file, source

    def _anywhere(self, name: str) -> Iterator[Expression]:
        word = re.escape(name.encode())
        for file, source in self.files_with(rb"%s(?:\(|\s*(?::.*)?=)" % word) if name else ():
            yield from (Expression(file, source, value) for value, _ in _bound(source).get(name, []))


@lru_cache(maxsize=128)
def _bound(source: PythonSource) -> dict[str, list[tuple[ast.expr, ast.AST | None]]]:
    """For each name, its values, each with the function that gives it."""
    bound: dict[str, list[tuple[ast.expr, ast.AST | None]]] = {}
    for node in ast.walk(source.tree):
        for name, value in _bindings(node):
            around = (up for up in (node, *source.ancestors(node)) if isinstance(up, _FUNCTIONS))
            bound.setdefault(name, []).append((value, next(around, None)))
    return bound


def _bindings(node: ast.AST) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Assign(targets, value):
            yield from ((name_of(part), value) for target in targets for part in _unpacked(target))
        case ast.AnnAssign(target, value=ast.expr() as value) | ast.NamedExpr(target, value):
            yield name_of(target), value
        case ast.AugAssign(target, ast.Add(), value):
            yield name_of(target), ast.copy_location(ast.BinOp(target, ast.Add(), value), value)
        case ast.For(target, value) | ast.comprehension(target, value):
            yield from ((name_of(part), value) for part in _unpacked(target))
        case ast.arguments():
            named = [*node.posonlyargs, *node.args][::-1]
            pairs = [
                *zip(named, node.defaults[::-1], strict=False),
                *zip(node.kwonlyargs, node.kw_defaults, strict=True),
            ]
            yield from ((parameter.arg, default) for parameter, default in pairs if default)
        case ast.FunctionDef(name):
            yield from ((name, part.value) for part in ast.walk(node) if isinstance(part, ast.Return) and part.value)


def _unpacked(target: ast.expr) -> list[ast.expr]:
    return target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
