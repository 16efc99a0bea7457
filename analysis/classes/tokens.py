"""A page as Blanco, Crescenzi and Merialdo see it: a sequence of tags and strings, each with its path from the root."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from analysis.base.page_input import PageInput
from analysis.base.sequences import longest_rising
from analysis.dom.html_parser import Element, Text, parse

# Its pattern, and its string; None for a tag, which is the last step of its pattern.
Token = tuple[str, str | None]

_UNREAD = frozenset({"script", "style", "noscript", "template"})
_DIGITS = re.compile(r"\d+")


def tokens_of(page_input: PageInput) -> list[Token]:
    root = parse(page_input.body or b"", page_input.content_type)
    tokens: list[Token] = [("html", None)]
    pending: list[tuple[Iterator[object], str]] = [(iter(root), "html")]
    while pending:
        children, pattern = pending[-1]
        for child in children:
            if type(child) is Text:
                if text := " ".join(child.data.split()):
                    tokens.append((pattern, text))
            elif type(child) is Element and child.tag not in _UNREAD:
                tokens.append((inner := f"{pattern} {_step(child)}", None))
                pending.append((iter(child), inner))
                break
        else:
            pending.pop()
    return tokens


def link_patterns(tokens: list[Token]) -> set[str]:
    return {pattern for pattern, text in tokens if text is None and re.match(r"a($|[.#])", pattern.rpartition(" ")[2])}


def string_patterns(tokens: list[Token] | set[Token]) -> set[str]:
    return {f"{pattern}: {text}" for pattern, text in tokens if text is not None}


def template_tokens(pages: list[list[Token]]) -> set[Token]:
    """Those that occur once in every page, and then once in every page's segment between those, and so on."""
    found: set[Token] = set()
    pending = [pages]
    while pending:
        segments = pending.pop()
        once = set.intersection(*({token for token, n in Counter(segment).items() if n == 1} for segment in segments))
        found |= once
        if cuts := _in_one_order(once, segments):
            bounds = [
                [-1, *places, len(segment)] for segment, places in zip(segments, zip(*cuts, strict=True), strict=True)
            ]
            pieces = (
                [segment[a + 1 : b] for a, b in pairwise(ends)] for segment, ends in zip(segments, bounds, strict=True)
            )
            pending += [list(parts) for parts in zip(*pieces, strict=True) if all(parts)]
    return found


def _in_one_order(once: set[Token], segments: list[list[Token]]) -> list[tuple[int, ...]]:
    """Each token's place in every segment, for a chain of tokens that keep their order in all of them."""
    places = [{token: place for place, token in enumerate(segment) if token in once} for segment in segments]
    chain = sorted(tuple(known[token] for known in places) for token in once)
    for page in range(1, len(segments)):
        kept = longest_rising([entry[page] for entry in chain])
        chain = [entry for number, entry in enumerate(chain) if number in kept]
    return chain


def _step(element: Element) -> str:
    if element.tag == "body":
        return "body"
    own, classes = ("_".join(_DIGITS.sub("", element.attr(name) or "").split()) for name in ("id", "class"))
    return element.tag + (f"#{own}" if own else "") + (f".{classes}" if classes else "")
