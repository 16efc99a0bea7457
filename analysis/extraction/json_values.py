"""Runs JMESPath on JSON."""

import json
from typing import Any

import jmespath
from jmespath.exceptions import JMESPathError

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line

PREFIX = "jmespath:"


def jmespath_in(selector: str) -> str | None:
    """None for CSS and XPath."""
    return selector.removeprefix(PREFIX).strip() if selector.startswith(PREFIX) else None


def check_jmespath(expression: str) -> None:
    try:
        jmespath.compile(expression)
    except (JMESPathError, RecursionError) as error:
        raise InputError(f"{expression!r} is not JMESPath: {one_line(str(error), 200)}. Correct it.") from None


def search(expression: str, data: Any) -> Any:
    """None also where a function or a comparison meets a value of another type."""
    try:
        return jmespath.search(expression, data)
    except (ValueError, TypeError, RecursionError):
        return None


def json_items(expression: str, data: Any) -> list[Any]:
    """A list gives each of its items, and so do the lists in it that a projection made."""
    found = search(expression, data)
    items = found if isinstance(found, list) else [found]
    for _ in range(expression.count("*")):
        items = [inner for item in items for inner in (item if isinstance(item, list) else [item])]
    return [item for item in items if item is not None]


def json_values(expression: str, data: Any) -> list[str]:
    return list(map(as_text, json_items(expression, data)))


def as_text(item: Any) -> str:
    return item.encode(errors="replace").decode() if isinstance(item, str) else json.dumps(item)


def embedded_json(texts: list[str]) -> list[Any]:
    """What each of them holds, if it is JSON."""
    found = []
    for text in texts:
        try:
            found.append(json.loads(text, strict=False))
        except (ValueError, RecursionError):
            continue
    return found
