"""The guard on patches. A patch holds a site's text, so its syntax tree is held against the original's."""

import ast
import re
from collections.abc import Callable, Collection
from functools import partial
from typing import Any

from analysis.patches.python_source import PythonSource, Sources, Span, arguments_of, name_of, read_source, span_of
from analysis.patches.string_literals import holes_in, template_of

MayChange = Callable[[ast.expr], bool]

# A call may become another of its own family.
_FAMILIES = [
    re.compile(family)
    for family in (
        r"css|xpath",
        *(f"{verb}_(css|xpath)" for verb in ("add", "replace", "get", "nested")),
        r"xpath|cssselect|find|findall|findtext|find_class|get_element_by_id",
        r"XPath|CSSSelector",
        r"select|select_one|find|find_all|findAll|findChild|findChildren",
        r"find_?(all_?|All)?([nN]ext|[pP]revious|[pP]arents?)_?([sS]iblings?)?",
    )
]
# A selector can be handed to any function of the scraper's own, but never to one of these.
_NOT_QUERIES = re.compile(
    r"eval|exec|compile|open|print|__import__|[gs]etattr|Path|(os|subprocess|importlib|shutil|requests|httpx)\..*"
    r"|.*\.execute\w*"
)
_NOT_RECORDS = re.compile(r"environ|settings|globals|locals|vars\(|__dict__|modules")
_HOLDERS = (ast.List, ast.Tuple, ast.Set, ast.Dict, ast.IfExp, ast.BoolOp, ast.BinOp, ast.keyword, ast.FormattedValue)
_BINDERS = (
    ast.Assign,
    ast.AnnAssign,
    ast.AugAssign,
    ast.NamedExpr,
    ast.Return,
    ast.arguments,
    ast.For,
    ast.comprehension,
)


def only_traced_queries_differ(old: Sources, new: Sources, spans: Collection[Span]) -> bool:
    """Tell whether the files in `new` differ from those in `old` only in the queries at `spans`.

    This is the guard on patches. `query_spans` gives the spans of the queries that a run made.
    """
    for file, text in new.items():
        if file not in old or not _is_query_edit(old[file], text, partial(_is_at, spans, file)):
            return False
    return True


def only_queries_differ(old: bytes, new: bytes) -> bool:
    """Tell whether each change has the form of an edit of a query, wherever it stands.

    It cannot tell a selector from any other string, so it is only for edits that have passed the guard.
    """
    return _is_query_edit(old, new, lambda _: True)


def is_query_call(node: ast.AST) -> bool:
    """Tell whether the node calls something that is named as a library's query is, such as `css` or `find_all`."""
    return isinstance(node, ast.Call) and _is_swap(node, node)


def _is_at(spans: Collection[Span], file: str, node: ast.expr) -> bool:
    return span_of(file, node) in spans


def _is_query_edit(old: bytes, new: bytes, may_change: MayChange) -> bool:
    """Walk both syntax trees side by side. Only a query's method, constants or keys may differ."""
    before = read_source(old)
    after = read_source(new)
    if not before or not after:
        return False
    pending: list[tuple[Any, Any]] = [(before.tree, after.tree)]
    while pending:
        a, b = pending.pop()
        if _is_same_query(a, b) and may_change(a):
            pending.append((_receiver(a), _receiver(b)))
        elif type(a) is not type(b):
            return False
        elif _key_read(a) and _key_read(b):
            old_record, old_keys = _record_and_keys(a)
            new_record, new_keys = _record_and_keys(b)
            if _tests(a) != _tests(b) or not _keys_fit(old_keys, new_keys, may_change):
                return False
            pending.append((old_record, new_record))
        elif isinstance(a, ast.Call) and _is_swap(a, b) and may_change(a.func):
            pending += [(_receiver(a), _receiver(b)), (a.args, b.args), (a.keywords, b.keywords)]
        elif isinstance(a, ast.expr) and template_of(a) is not None and template_of(b) is not None:
            if _own_text(a) != _own_text(b) and not (may_change(a) and _may_be_query_text(a, b, before)):
                return False
            pending.append((_fields(a), _fields(b)))
        elif isinstance(a, ast.AST):
            pending += [(getattr(a, name, None), getattr(b, name, None)) for name in a._fields]
        elif isinstance(a, list) and len(a) == len(b):
            pending += zip(a, b, strict=True)
        elif a != b:
            return False
    return True


def _is_same_query(a: Any, b: Any) -> bool:
    """Tell whether both are calls of one family with constant arguments. In Beautiful Soup, `soup.h1` is one."""
    if not isinstance(b, ast.Call) or not all(map(_is_data, arguments_of(b))) or not all(k.arg for k in b.keywords):
        return False
    if isinstance(a, ast.Attribute):
        return isinstance(b.func, ast.Attribute) and name_of(b) in ("find", "select_one") and _is_tag(a.attr)
    return isinstance(a, ast.Call) and _is_swap(a, b) and all(_is_data(given, True) for given in arguments_of(a))


def _key_read(node: Any) -> tuple[ast.expr, ast.Constant] | None:
    """Return the record and the key in `record["key"]` or `"key" in record`."""
    match node:
        case ast.Subscript(record, ast.Constant(str()) as key, ast.Load()) | ast.Compare(
            ast.Constant(str()) as key, [ast.In() | ast.NotIn()], [record]
        ):
            if not _NOT_RECORDS.search(ast.unparse(record)):
                return record, key
    return None


def _tests(node: ast.expr) -> list[type]:
    return list(map(type, getattr(node, "ops", ())))


def _record_and_keys(node: ast.expr) -> tuple[ast.expr, list[ast.Constant]]:
    """Split `data["a"]["b"]` into `data` and its keys, the last one first."""
    keys: list[ast.Constant] = []
    while read := _key_read(node):
        if keys and not isinstance(node, ast.Subscript):
            break
        node, key = read
        keys.append(key)
    return node, keys


def _keys_fit(old: list[ast.Constant], new: list[ast.Constant], may_change: MayChange) -> bool:
    """Tell whether each old key is still there. One that may change can become several, if its value was wrapped."""
    if not old or not new:
        return not old and not new
    if may_change(old[0]):
        return any(_keys_fit(old[1:], new[taken:], may_change) for taken in range(1, len(new) + 1))
    return old[0].value == new[0].value and _keys_fit(old[1:], new[1:], may_change)


def _is_swap(a: ast.Call, b: ast.Call) -> bool:
    return any(family.fullmatch(name_of(a)) and family.fullmatch(name_of(b)) for family in _FAMILIES)


def _receiver(node: ast.Call | ast.Attribute) -> ast.expr | None:
    function = node.func if isinstance(node, ast.Call) else node
    return function.value if isinstance(function, ast.Attribute) else None


def _is_tag(name: str) -> bool:
    from lxml.html.defs import tags

    return name in tags or name == "main"


def _is_data(node: ast.expr | None, patterns: bool = False) -> bool:
    match node:
        case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts):
            return all(_is_data(part, patterns) for part in parts)
        case ast.Dict(keys, values):
            return all(_is_data(part, patterns) for part in (*keys, *values))
        case ast.Call(ast.Attribute(ast.Name("re"), "compile"), [ast.Constant(), *_]):
            return patterns
    return isinstance(node, ast.Constant)


def _fields(node: ast.AST) -> list[ast.expr]:
    return [part for part in getattr(node, "values", []) if isinstance(part, ast.FormattedValue)]


def _own_text(node: ast.expr) -> list[object]:
    """Return the parts of a string, with None for each field of an f-string."""
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    return [part.value if isinstance(part, ast.Constant) else None for part in parts]


def _may_be_query_text(a: ast.AST, b: ast.AST, source: PythonSource) -> bool:
    """Tell whether the string stands where a query's text can, and gains no field that would run."""
    old = template_of(a) or ""
    new = template_of(b) or ""
    if re.match(r"\w+://", old):
        return False
    child, holes = a, [{text[hole.start : hole.end] for hole in holes_in(text, "braces")} for text in (old, new)]
    for parent in source.ancestors(a):
        if isinstance(parent, ast.Attribute) and parent.attr == "format":
            if holes[0] != holes[1]:  # A new field could read any attribute of the arguments.
                return False
        elif isinstance(parent, ast.Call) and name_of(parent) != "format":
            return child is not parent.func and not _NOT_QUERIES.fullmatch(ast.unparse(parent.func))
        elif isinstance(parent, _BINDERS):
            return not holes[0] or holes[1] <= holes[0]
        elif not isinstance(parent, (*_HOLDERS, ast.Call, ast.JoinedStr)) or child in getattr(parent, "keys", ()):
            return False
        child = parent
    return False
