"""Boolean and phrase queries. An index finds the pages that have the terms, and the text itself decides."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from analysis.base.errors import InputError
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.text.page_text import read_text
from analysis.text.terms import folded, terms_in
from analysis.text.tokenizer import UNSPACED, marks, normalised

_TOKEN = re.compile(r'"[^"]*"\*?|[()"]|-(?=\S)|[^\s()"]+')
_QUOTES = str.maketrans("“”„", '"""')
_UNSPACED = re.compile(f"[{UNSPACED}]")
_LONGEST_QUERY = 1_000
# FTS5's parser gives up at not much more.
_DEEPEST = 10
_AROUND_A_MATCH = 50


@dataclass(frozen=True)
class Phrase:
    """One word or more, with anything but letters and digits between them."""

    text: str
    prefix: bool = False  # Its last word may go on.

    @cached_property
    def terms(self) -> list[str]:
        return terms_in(self.text)

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        letter, gap = rf"(?:[^\W_{UNSPACED}]|[{marks()}])", rf"(?:[^\w{marks()}{UNSPACED}]|_)"
        pieces = re.findall(rf"[{UNSPACED}]+|[^\W_{UNSPACED}]{letter}*", folded(self.text))
        source = ""
        for piece in pieces:
            spaced = not _UNSPACED.match(piece)
            source += f"{gap}*" * bool(source) + re.escape(piece)
            # Looking back after the word, and not before it, lets the search skip ahead to the word.
            source += f"(?<!{letter}{re.escape(piece)})" * spaced
            source += f"(?!{letter})" * spaced
        return re.compile(source.removesuffix(f"(?!{letter})") if self.prefix else source)


@dataclass(frozen=True)
class Combination:
    operator: Literal["AND", "OR", "NOT"]
    parts: tuple["Query", ...]


Query = Phrase | Combination


def parse_query(text: str) -> Query:
    if len(text) > _LONGEST_QUERY:
        raise InputError(f"The query has {len(text):,} characters. Shorten it to {_LONGEST_QUERY:,}.")
    tokens = _TOKEN.findall(normalised(text).translate(_QUOTES))
    if '"' in tokens:
        raise InputError('The query has a " that is never closed. Put one at each end of the phrase.')
    # Punctuation alone, as in "salt & pepper", is in no index.
    pending = [token for token in reversed(tokens) if token in ("(", ")", "-") or terms_in(token)]
    if not pending:
        raise InputError("The query has no words. Give letters or digits to look for.")
    query = _alternatives(pending, 0)
    if pending:
        raise InputError("The query has a ) with no ( before it. Remove it, or add the other.")
    if required(query) is None:
        raise InputError("The query only says what a page must lack. Add a word that it must have: lamp -sold.")
    return query


def required(query: Query) -> Query | None:
    """The query without its negations, which every page that matches also matches. None if that is every page."""
    if isinstance(query, Phrase):
        return query
    parts = tuple(part for part in map(required, query.parts) if part)
    if query.operator == "NOT" or not parts or (query.operator == "OR" and len(parts) < len(query.parts)):
        return None
    return Combination(query.operator, parts)


def snippet_of(query: Query, text: str) -> str | None:
    """The words around the first match, or None if the text does not match."""
    if not (found := _matches(query, folded(text))):
        return None
    start, end = min(found)
    left, right = max(start - _AROUND_A_MATCH, 0), end + _AROUND_A_MATCH
    before, after = text[left:start], text[end:right]
    before = "…" + before.split(" ", 1)[-1] if left else before
    after = after.rsplit(" ", 1)[0] + "…" if right < len(text) else after
    return f"{before}[{text[start:end]}]{after}"


def count_matches(query: Query, text: str) -> int:
    if isinstance(query, Phrase):
        return len(query.pattern.findall(folded(text)))
    return 0 if query.operator == "NOT" else sum(count_matches(part, text) for part in query.parts)


def snippet_in(page_input: PageInput, options: AnalysisOptions, query: Query) -> str | None:
    return snippet_of(query, read_text(page_input, options).searched)


def _matches(query: Query, text: str) -> list[tuple[int, int]] | None:
    if isinstance(query, Phrase):
        match = query.pattern.search(text)
        return [match.span()] if match else None
    found = [spans for part in query.parts if (spans := _matches(part, text)) is not None]
    if query.operator == "NOT":
        return None if found else []
    enough = len(query.parts) if query.operator == "AND" else 1
    return [span for spans in found for span in spans] if len(found) >= enough else None


def _alternatives(pending: list[str], depth: int) -> Query:
    parts = [_conjunction(pending, depth)]
    while _take(pending, "OR"):
        parts.append(_conjunction(pending, depth))
    return Combination("OR", tuple(parts)) if parts[1:] else parts[0]


def _conjunction(pending: list[str], depth: int) -> Query:
    parts = [_operand(pending, depth)]
    while pending and pending[-1] not in ("OR", ")"):
        _take(pending, "AND")
        parts.append(_operand(pending, depth))
    return Combination("AND", tuple(parts)) if parts[1:] else parts[0]


def _operand(pending: list[str], depth: int) -> Query:
    if depth > _DEEPEST:
        raise InputError(f"The query nests brackets or negations more than {_DEEPEST} deep. Simplify it.")
    if not pending or pending[-1] in ("AND", "OR", ")"):
        place = f"before {pending[-1]}" if pending else "at its end"
        raise InputError(f"The query lacks a word {place}. Add one; to look for AND, OR or NOT, use lower case.")
    token = pending.pop()
    if token in ("NOT", "-"):
        return Combination("NOT", (_operand(pending, depth + 1),))
    if token != "(":
        return Phrase(token, prefix=token.endswith("*"))
    inner = _alternatives(pending, depth + 1)
    if not _take(pending, ")"):
        raise InputError("The query has a ( that is never closed. Add the ).")
    return inner


def _take(pending: list[str], token: str) -> bool:
    return pending[-1:] == [token] and bool(pending.pop())
