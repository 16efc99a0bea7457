"""Rewrites a JMESPath, XPath or CSS expression so that it follows a key that has moved, and changes nothing else."""

import re
from difflib import SequenceMatcher
from typing import Literal

PathLanguage = Literal["jmespath", "xpath", "css"]

_SEPARATORS: dict[PathLanguage, str] = {"jmespath": ".", "xpath": "/", "css": " > "}
_BETWEEN = r"[\s>./]*"
_LIST = "[]"


def joined(steps: list[str], language: PathLanguage) -> str:
    separator = _SEPARATORS[language]
    return "".join(step if step == _LIST or not place else separator + step for place, step in enumerate(steps))


def names_step(expression: str, step: str) -> bool:
    return step not in (_LIST, "*") and bool(re.search(_pattern([step]), expression))


def rewritten(expression: str, old: list[str], new: list[str], language: PathLanguage) -> str:
    """`old` and `new` are the steps of the two paths. Those that the expression does not name are passed over."""
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        gone, come = old[start:end], new[new_start:new_end]
        if kind == "equal":
            continue
        if not gone and start < len(old) and old[start] != _LIST:
            gone, come = [old[start]], [*come, old[start]]
        elif not gone and start:
            gone, come = [old[start - 1]], [old[start - 1], *come]
        expression = _replaced(expression, gone, come, language) if gone else joined(come, language) + expression
    return re.sub(r"(@[\w:.-]+)/text\(\)", r"\1", expression) if language == "xpath" else expression


def _replaced(expression: str, gone: list[str], come: list[str], language: PathLanguage) -> str:
    def replacement(found: re.Match[str]) -> str:
        # The expression has its own prefix for the document's default namespace.
        prefix = "" if ":" in gone[0] else "".join(re.findall(r"^[\w-]+:", found[0]))
        return joined([step if ":" in step or step[0] == "@" else prefix + step for step in come], language)

    return re.sub(_pattern(gone) + (r"[\s>./]?" if not come else ""), replacement, expression)


def _pattern(steps: list[str]) -> str:
    named = r"""(?<![\w@'`:-])(?:[\w-]+:)?"?{}"?(?![\w'`(-])"""
    parts = (r"\[[^\]]*\]" if step == _LIST else named.format(re.escape(step.strip('"'))) for step in steps)
    return _BETWEEN.join(parts)
