"""Reads a string literal as a template with holes, and writes one back in the quotes that it had."""

import ast
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from analysis.patches.python_source import parse_quietly

Style = Literal["plain", "percent", "braces"]
_HOLES = {
    "percent": re.compile(r"%%|%(?:\((\w*)\))?[-#0 +]*\d*(?:\.\d+)?[a-zA-Z]"),
    "braces": re.compile(r"\{\{|\}\}|\{(\w*)(?:[^{}]|\{[^{}]*\})*\}"),
}
_OPENING = re.compile(r"""([a-zA-Z]*)('''|\"\"\"|'|")""")


class Hole(NamedTuple):
    start: int
    end: int
    name: str


def template_of(node: ast.AST) -> str | None:
    """A string's value. That of an f-string has its expressions in braces, and its own braces doubled."""
    if isinstance(node, ast.JoinedStr):
        return "".join(
            escaped(str(part.value), "braces") if isinstance(part, ast.Constant) else ast.unparse(part)
            for part in node.values
        )
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def holes_in(template: str, style: Style) -> list[Hole]:
    found = _HOLES[style].finditer(template) if style != "plain" else ()
    return [Hole(*hole.span(), hole[1] or "") for hole in found if hole[0] not in ("%%", "{{", "}}")]


def escaped(text: str, style: Style) -> str:
    return text if style == "plain" else re.sub("%" if style == "percent" else "[{}]", r"\g<0>\g<0>", text)


def unescaped(text: str, style: Style) -> str:
    return text if style == "plain" else re.sub(r"(%)%" if style == "percent" else r"([{}])\1", r"\1", text)


def quoted(value: str, quote: str = '"') -> str:
    """In the other quotes, if that saves escapes."""
    other = "'" if quote == '"' else '"'
    quote = other if quote in value and other not in value else quote
    return quote + _escaped_in(value, quote) + quote


def quote_in(code: str) -> str:
    """The one that its first string uses."""
    found = re.search("['\"]", code)
    return found[0] if found else '"'


def rewritten(code: str, template: str) -> str | None:
    """The literal `code`, changed as little as possible to hold that template."""
    node = _literal(code)
    old = template_of(node) if node else None
    if old is None:
        return None
    for attempt in _rewritings(code, old, template, isinstance(node, ast.JoinedStr)):
        if type(new := _literal(attempt)) is type(node) and new and template_of(new) == template:
            return attempt
    return None


def _rewritings(code: str, old: str, new: str, is_formatted: bool) -> Iterator[str]:
    """The change in place, which keeps a literal that runs over several lines, and then the whole literal anew."""
    head = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))
    head = max(head - 1, 0)  # So that there is something to look for where text is only added.
    tail = 0
    while tail < min(len(old), len(new)) - head - 1 and old[-1 - tail] == new[-1 - tail]:
        tail += 1
    before, after = old[head : len(old) - tail], new[head : len(new) - tail]
    if before and after.isprintable():
        for found in re.finditer(f"(?={re.escape(before)})", code):
            yield code[: found.start()] + after + code[found.start() + len(before) :]
    opening = _OPENING.match(code)
    quote, prefix = opening[2][0] if opening else '"', "f" * is_formatted
    yield prefix + quoted(new, quote)
    for quote in "\"'":  # Before Python 3.12, an f-string's expressions cannot use its own quotes.
        yield prefix + quote + _escaped_in(new, quote) + quote


def _escaped_in(value: str, quote: str) -> str:
    return "".join(
        "\\" + sign if sign in (quote, "\\") else sign if sign.isprintable() else repr(sign)[1:-1] for sign in value
    )


def _literal(code: str) -> ast.expr | None:
    try:
        statement = parse_quietly(f"({code})").body[0]
    except (SyntaxError, ValueError):
        return None
    return statement.value if isinstance(statement, ast.Expr) else None
