"""Between the arguments of Beautiful Soup's `find` methods and CSS."""

import ast
import re
from dataclasses import dataclass
from itertools import product
from typing import Any

from analysis.items.trace import TracedQuery

AXES = {
    "find_parent": "ancestor",
    "find_parents": "ancestor",
    "find_next": "following",
    "find_all_next": "following",
    "find_previous": "preceding",
    "find_all_previous": "preceding",
    "find_next_sibling": "following-sibling",
    "find_next_siblings": "following-sibling",
    "find_previous_sibling": "preceding-sibling",
    "find_previous_siblings": "preceding-sibling",
}
_IDENTIFIER = re.compile(r"-?[A-Za-z_][\w-]*", re.ASCII)
_PATTERN = re.compile(r"""re\.compile\(('.*'|".*")(?:, [\w.|]+)?\)""", re.DOTALL)
_PLAIN_PATTERN = re.compile(r"(\^|\.\*)?((?:[\w /:=,-]|\\\W)+?)(\$|.?\*|\.\+|\\[dw][+*])?")
_MOST_BRANCHES = 24


@dataclass(frozen=True)
class SoupFilter:
    """Each value is a string, a list of them, true, false or a pattern, as the trace has it."""

    name: Any
    attributes: dict[str, Any]
    string: Any = None
    recursive: bool = True


def filter_of(query: TracedQuery) -> SoupFilter:
    order = ["name", "attrs", *(() if query.method in AXES else ("recursive",)), "string"]
    given = dict(zip(order[:2] if "parent" in query.method else order, query.arguments, strict=False)) | query.keywords
    attributes = given.pop("attrs", None) or {}
    if not isinstance(attributes, dict) or "repr" in attributes:
        attributes = {"class": attributes}
    name, recursive = given.pop("name", None), given.pop("recursive", True)
    strings = [given.pop("string", None), given.pop("text", None)]
    named = {"class" if key == "class_" else key: value for key, value in given.items() if key != "limit"}
    return SoupFilter(name, attributes | named, strings[0] or strings[1], bool(recursive))


def css_of(wanted: SoupFilter) -> str | None:
    """None where CSS cannot say it, as for a function, or where strings are wanted and not tags."""
    if wanted.string and not wanted.name and not wanted.attributes:
        return None
    names = [""] if wanted.name in (None, True, "", {}) else [_tag(name) for name in _each(wanted.name)]
    tests = [[_test(key, one) for one in _each(value)] for key, value in wanted.attributes.items()]
    if wanted.string not in (None, True):
        found = [text if isinstance(text, str) else (_pattern(text) or ("", None))[1] for text in _each(wanted.string)]
        tests.append([text and f":contains({css_string(text)})" for text in found])
    choices = [names, *tests]
    if any(None in choice or not choice or len(choice) > _MOST_BRANCHES for choice in choices) or len(choices) > 5:
        return None
    start = "" if wanted.recursive else ":scope > "
    return ", ".join(start + ("".join(map(str, parts)) or "*") for parts in product(*choices))


def filter_for(css: str) -> SoupFilter | None:
    """The `find` that gives what the selector does, if there is one."""
    from cssselect import SelectorError, parser

    start = re.match(r":scope\s*>\s*", css)
    try:
        (selector,) = parser.parse(css[start.end() :] if start else css)
    except (SelectorError, ValueError):
        return None
    part: Any = selector.parsed_tree
    tests: list[tuple[str, Any]] = []
    while not isinstance(part, parser.Element):
        if isinstance(part, parser.Class):
            tests.append(("class", part.class_name))
        elif isinstance(part, parser.Hash):
            tests.append(("id", part.id))
        elif isinstance(part, parser.Attrib) and part.operator == "exists":
            tests.append((part.attrib, True))
        # To `find`, a single class is any one of the element's classes.
        elif isinstance(part, parser.Attrib) and part.operator == "=" and part.value:
            if part.attrib == "class" and " " not in str(part.value.value):
                return None
            tests.append((part.attrib, str(part.value.value)))
        else:
            return None
        part = part.selector
    if selector.pseudo_element or len(dict(tests)) < len(tests):
        return None
    return SoupFilter(part.element, dict(reversed(tests)), recursive=not start)


def css_string(text: str) -> str:
    text = re.sub(r'["\\]', r"\\\g<0>", text)
    return '"' + re.sub(r"[\x00-\x1f\x7f]", lambda sign: f"\\{ord(sign[0]):x} ", text) + '"'


def css_test(name: str, value: str) -> str:
    """For an attribute that has the value, or for one class of several."""
    if name in ("class", "id") and _IDENTIFIER.fullmatch(value):
        return ("." if name == "class" else "#") + value
    return f"[{_tag(name)}{'~' * (name == 'class' and value.split() == [value])}={css_string(value)}]"


def _each(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _tag(name: Any) -> str | None:
    return re.sub(r"[^\w-]", r"\\\g<0>", name) if isinstance(name, str) else None


def _test(name: str, value: Any) -> str | None:
    if value is None or isinstance(value, bool):
        return f"[{_tag(name)}]" if value else f":not([{_tag(name)}])"
    if isinstance(value, str | int):
        return css_test(name, str(value))
    if not (found := _pattern(value)):
        return None
    return f"[{_tag(name)}{'*=' if name == 'class' else found[0]}{css_string(found[1])}]"


def _pattern(value: Any) -> tuple[str, str] | None:
    """CSS's operator and the text, for a regular expression that is little more than a text."""
    written = _PATTERN.fullmatch(value.get("repr", "")) if isinstance(value, dict) else None
    try:
        found = written and _PLAIN_PATTERN.fullmatch(ast.literal_eval(written[1]))
    except (SyntaxError, ValueError):
        return None
    if not found:
        return None
    return "^=" if found[1] == "^" else "$=" if found[3] == "$" else "*=", re.sub(r"\\(.)", r"\1", found[2])
