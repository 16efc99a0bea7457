"""A patch holds a site's text and is about to be run, so its syntax tree is first held against the original's."""

import ast
import re
from typing import Any

from analysis.patches.python_source import PythonSource, arguments_of, name_of, read_source
from analysis.patches.string_literals import holes_in, template_of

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


def only_queries_differ(old: bytes, new: bytes) -> bool:
    """Only a query's constants or method, a key that is read, or a string kept for a query may have changed."""
    before, after = read_source(old), read_source(new)
    if not before or not after:
        return False
    pending: list[tuple[Any, Any]] = [(before.tree, after.tree)]
    while pending:
        a, b = pending.pop()
        if _is_same_query(a, b):
            pending.append((_receiver(a), _receiver(b)))
        elif _key_read(a) and type(a) is type(b) and _key_read(b) and _tests(a) == _tests(b):
            pending.append(_holders(a, b))
        elif type(a) is not type(b):
            return False
        elif isinstance(a, ast.Call) and _is_swap(a, b):
            pending += [(_receiver(a), _receiver(b)), (a.args, b.args), (a.keywords, b.keywords)]
        elif isinstance(a, ast.AST) and template_of(a) is not None and template_of(b) is not None:
            if not _may_differ(a, b, before):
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
    """Two calls of one family whose arguments are all constants. In Beautiful Soup, `soup.h1` is such a call."""
    if not isinstance(b, ast.Call) or not all(map(_is_data, arguments_of(b))) or not all(k.arg for k in b.keywords):
        return False
    if isinstance(a, ast.Attribute):
        return isinstance(b.func, ast.Attribute) and name_of(b) in ("find", "select_one") and _is_tag(a.attr)
    return isinstance(a, ast.Call) and _is_swap(a, b) and all(_is_data(given, True) for given in arguments_of(a))


def _key_read(node: Any) -> ast.expr | None:
    """The record in `record["key"]` or `"key" in record`."""
    match node:
        case ast.Subscript(record, ast.Constant(str()), ast.Load()) | ast.Compare(
            ast.Constant(str()), [ast.In() | ast.NotIn()], [record]
        ):
            return None if _NOT_RECORDS.search(ast.unparse(record)) else record
    return None


def _tests(node: ast.expr) -> list[type]:
    return list(map(type, getattr(node, "ops", ())))


def _holders(a: ast.expr, b: ast.expr) -> tuple[ast.expr, ast.expr]:
    """What is left without the keys. A key that was wrapped has more of them."""
    while inner := _key_read(a):
        a = inner
    while inner := _key_read(b):
        b = inner
    return a, b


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


def _may_differ(a: ast.AST, b: ast.AST, source: PythonSource) -> bool:
    old, new = template_of(a) or "", template_of(b) or ""
    if old == new:
        return True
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
