"""Cuts CSS and XPath at their top level, outside brackets and quotes. The parsing itself is left to parsel."""

import re
from collections.abc import Iterator

from analysis.dom.element_query import Language

_QUOTED = {
    "css": re.compile(r"""\\.|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\[\]()]""", re.DOTALL),
    "xpath": re.compile(r""""[^"]*"|'[^']*'|[\[\]()]"""),
}
_UNION = {"css": ",", "xpath": r"\|"}
_JOINT = {"css": r"\s*[>+~]\s*|\s+", "xpath": r"\s*//?\s*"}


def masked(text: str, language: Language) -> str:
    """Of the same length, with `_` for all that is quoted or within brackets. The outermost brackets stay."""
    return "".join(_masked_pieces(text, language))


def cut(text: str, language: Language, separator: str) -> list[str]:
    """The parts, with the separator that stands between each two."""
    parts, start = [], 0
    for found in re.finditer(separator, masked(text, language)):
        parts += [text[start : found.start()], found[0]]
        start = found.end()
    return [*parts, text[start:]]


def branches(text: str, language: Language) -> list[str]:
    """The selectors that it is a union of."""
    return [part.strip() for part in cut(text, language, _UNION[language])[::2]]


def union(texts: list[str], language: Language) -> str:
    return (", " if language == "css" else " | ").join(dict.fromkeys(texts))


def steps(branch: str, language: Language) -> list[tuple[str, str]]:
    """Each step, after the combinator or slashes that lead to it."""
    parts = ["", *cut(branch, language, _JOINT[language])]
    return [(joint, step) for joint, step in zip(parts[::2], parts[1::2], strict=True) if step]


def _masked_pieces(text: str, language: Language) -> Iterator[str]:
    depth = start = 0
    for found in _QUOTED[language].finditer(text):
        yield "_" * (found.start() - start) if depth else text[start : found.start()]
        start, sign = found.end(), found[0]
        depth -= sign in (")", "]") and depth > 0
        yield sign if len(sign) == 1 and not depth else "_" * len(sign)
        depth += sign in ("(", "[")
    yield "_" * (len(text) - start) if depth else text[start:]
