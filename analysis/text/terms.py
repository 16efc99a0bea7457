"""The terms that a page is indexed under, and how alike two pages are by them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache
from math import hypot, log

from analysis.formats.page_format import PageText
from analysis.text.tokenizer import UNSPACED, lowered, stop_words, words_of

Terms = Counter[str]

# Further repeats would add more to the index than to a rank.
_MOST_REPEATS = 8
# These two keep a page well within PostgreSQL's megabyte for one tsvector.
_LONGEST_TERM = 40
_MOST_BYTES = 800_000
_BYTES_BESIDE_A_TERM = 8
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")


def folded(text: str) -> str:
    """In lower case, with no accents on Latin, Greek and Cyrillic letters, and of the same length."""
    return text.lower() if text.isascii() else lowered(text).translate(_bare_letters())


def terms_in(text: str) -> list[str]:
    return [word[:_LONGEST_TERM] for word in words_of(folded(text))]


def terms_of(text: PageText) -> Terms:
    """Single characters are terms beside their pairs, since one can be a word."""
    counts = Counter(terms_in(text.searched) + _UNSPACED_CHARACTER.findall(text.searched))
    counts.update(dict.fromkeys(terms_in(text.title), 2))
    terms, room = Terms(), _MOST_BYTES
    for term, count in counts.items():
        terms[term] = min(count, _MOST_REPEATS)
        if (room := room - len(term.encode()) - 2 * terms[term] - _BYTES_BESIDE_A_TERM) < 0:
            break
    return terms


def nearest(text: PageText, others: Callable[[], Iterable[tuple[int, Terms]]]) -> list[tuple[int, float, list[str]]]:
    """By tf-idf cosine, each with the terms that count most. `others` is read twice, so that none need be held."""
    own = terms_of(text)
    pages_with, total = Counter(own.keys()), 1
    for _, terms in others():
        pages_with.update(terms.keys())
        total += 1
    stops = {folded(word) for word in stop_words(text.language, words_of(text.body))}
    rarity = {term: log(1 + total / count) for term, count in pages_with.items() if term not in stops}
    by_count = [0.0, *(1 + log(count) for count in range(1, _MOST_REPEATS + 1))]

    def vector(terms: Terms) -> dict[str, float]:
        return {t: by_count[min(count, _MOST_REPEATS)] * rarity[t] for t, count in terms.items() if t in rarity}

    ours, found = vector(own), []
    length = hypot(*ours.values())
    for key, terms in others():
        theirs = vector(terms)
        if shared := sorted((-ours[term] * theirs[term], term) for term in ours.keys() & theirs.keys()):
            cosine = -sum(product for product, _ in shared) / (length * hypot(*theirs.values()))
            found.append((key, cosine, [term for _, term in shared[:6]]))
    return sorted(found, key=lambda neighbour: -neighbour[1])


@cache
def _bare_letters() -> dict[int, str]:
    letters = filter(str.isalpha, map(chr, [*range(0xC0, 0x500), *range(0x1E00, 0x2000)]))
    bare = {ord(letter): unicodedata.normalize("NFD", letter)[0] for letter in letters}
    return bare | {ord("ς"): "σ"}
