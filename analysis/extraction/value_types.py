"""The shape of a value: whether it is a price, a date, a number, a link or words."""

import re
from collections import Counter
from collections.abc import Sequence

_CURRENCY = r"[$€£¥₹₩₽₺₪฿₫]|\b(?:usd|eur|gbp|chf|jpy|cny|aud|cad|sek|nok|dkk|pln|inr|brl|kr|zł|kč)\b|[元円]"
_MONTH = r"[^\W\d_]{3,10}\.?"  # In any language.
_SHAPES = {
    "a link": re.compile(r"(?:https?:|//|/|\.\.?/|#|mailto:)\S*|[\w./-]+\.(?:html?|php|jpe?g|png|webp|pdf)(?:\?\S*)?"),
    "a date": re.compile(
        rf".{{0,20}}?(?:\d{{4}}[-/.年]\d\d?[-/.月]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|\d\d?/\d\d?/\d\d"
        rf"|\d\d?\w{{0,2}}\.? (?:de )?{_MONTH},? (?:de )?(?:19|20)\d\d"
        rf"|\b{_MONTH} \d\d?\w{{0,2}},? (?:19|20)\d\d).{{0,25}}"
    ),
    "a price": re.compile(rf"\D{{0,12}}(?:(?:{_CURRENCY})\s?\d[\d.,' ]*|\d[\d.,' -]*\s?(?:{_CURRENCY})).{{0,12}}"),
    "a number": re.compile(r"[-+−(#~]?\d[\d.,' ]*(?:%|[km]\b|\)|/\s?\d+)?"),
}
_DIGIT = re.compile(r"\d")
EMPTY = "empty"
WORDS = "text"
_LONGEST_SHAPED = 60


def shape_of(value: str) -> str:
    if not value:
        return EMPTY
    text = value.lower()
    if _SHAPES["a link"].fullmatch(text):
        return "a link"
    if len(text) > _LONGEST_SHAPED or not _DIGIT.search(text):  # The other shapes all have one.
        return WORDS
    return next((shape for shape, pattern in _SHAPES.items() if pattern.fullmatch(text)), WORDS)


def shares_of_shapes(values: Sequence[str]) -> Counter[str]:
    return Counter({shape: number / len(values) for shape, number in Counter(map(shape_of, values)).items()})


def pattern_of(value: str) -> str:
    """Finer than the shape: "12 min" and "40 min" both give "9 a"."""
    return re.sub(r"[^\W\d]+(?: [^\W\d]+)*", "a", re.sub(r"\d+", "9", value[:80]))[:12]
