"""What can be told of one value by itself: its form, its flaws, and the number or the day that it stands for."""

import re
from datetime import date

from analysis.base.plain_text import one_line

GARBLED = "garbled characters"
CUT_OFF = "a cut-off end"
TEMPLATE = "an unfilled template"
_FLAWS = {
    "markup": re.compile(r"</[a-zA-Z][\w:-]*>|<[a-zA-Z][\w:-]*(?: [\w:-]+=[^<>]{0,300})? ?/?>"),
    "an entity or an escape": re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{2,6}|#x[\da-fA-F]{2,5});|\\u[\da-fA-F]{4}"),
    GARBLED: re.compile("[ÂÃÐÑ][\x80-\xbf]|â[€\x80]|[ã-é][\x80-\xbf]{2}|\ufffd"),
    CUT_OFF: re.compile(r"(?:\.\.\.|…)[\])]?$"),
    TEMPLATE: re.compile(r"\{\{.{1,60}\}\}|\$\{.{1,60}\}|\[object \w+\]|\b(?:undefined|NaN)\b"),
}
# Nearly every flaw has one of these, and most values have none.
_SIGN_OF_A_FLAW = re.compile(r"[<&\\{[…\ufffd\x80-\xbf€]")
_LINKS = {
    "a full link": re.compile(r"https?://(?:(?!https?://)[^\s?])*(?:\?\S*)?"),
    "a link inside a link": re.compile(r"https?://\S*"),
    "a link with no scheme": re.compile(r"//\S+"),
    "a link with no host": re.compile(r"\.{0,2}/\S*"),
    "a link to no page": re.compile(r"#\S*|javascript:.*|data:\w+/.*"),
}
_LINK_BEGINNINGS = ("http", "/", ".", "#", "javascript:", "data:")
_LINK_START = re.compile(r"(?:(?:https?:)?//[^/?#]*)?/?(?:[^/?#\d]{1,20}/)?")
_DIGITS = re.compile(r"\d+")
NUMBER = re.compile(r"\d+(?:[.,]\d+|[ '’]\d{3}\b)*")
_AMOUNT = re.compile(rf"(\D{{0,12}}?)([-−]?)({NUMBER.pattern})(\D{{0,12}})")
_GROUPED = re.compile(r"[1-9]\d{0,2}([., '’])\d{3}(?:\1\d{3})*")
_WORDS = re.compile(r"[^\W\d_]+(?: [^\W\d_]+)*")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)")
_YEAR = re.compile(r"(?<!\d)(?:1[6-9]|2\d)\d\d(?!\d)")
_LONGEST_FORM = 40
_LONGEST_SEARCHED = 2_000
_MOST_DIGITS = 18
PLAIN_NUMBER = "9"
WORDS_ALONE = "words"
WORDS_AND_DIGITS = "words and digits"


def flaws_in(value: str) -> list[str]:
    """Return the names of the things in it that clean text does not have."""
    if not (_SIGN_OF_A_FLAW.search(value) or "..." in value or "undefined" in value or "NaN" in value):
        return []
    if len(value) > _LONGEST_SEARCHED:
        value = f"{value[:_LONGEST_SEARCHED]} {value[-10:]}"
    return [name for name, pattern in _FLAWS.items() if pattern.search(value)]


def form_of(value: str) -> str:
    """Return what a value shares with others of its kind.

    `$1,200.50` gives `$9`, `12 kg` gives `9kg`, `2025-03-11` gives `9-9-9`, and `/tea/1` gives `a link with no host`.
    """
    for name, pattern in _LINKS.items() if value.startswith(_LINK_BEGINNINGS) else ():
        if pattern.fullmatch(value):
            return name
    if not _DIGITS.search(value):
        return WORDS_ALONE
    if amount := _AMOUNT.fullmatch(value):
        return one_line(f"{amount[1].rstrip('+')}9{amount[4]}".replace(" ", "").lower())
    if len(value) > _LONGEST_FORM:
        return WORDS_AND_DIGITS
    return one_line(_DIGITS.sub("9", _WORDS.sub("a", value)))


def link_start(value: str) -> str | None:
    """Return a link's host and first folder, such as `https://shop.example/tea/`."""
    start = _LINK_START.match(value) if value.startswith(("http://", "https://", "/")) else None
    return one_line(start[0], 80) if start else None


def number_in(value: str) -> float | None:
    """Return the one number that it has, with either a point or a comma before the decimals."""
    amount = _AMOUNT.fullmatch(value)
    if not amount or len(amount[3]) > _MOST_DIGITS or "/" in amount[1]:
        return None
    whole, decimals = amount[3], ""
    if (parts := re.fullmatch(r"(.*)[.,](\d+)", whole)) and not _is_grouped(whole, value):
        whole, decimals = parts.groups()
    number = float(re.sub(r"\D", "", whole) + "." + decimals)
    is_negative = amount[2] and not amount[1][-1:].isalnum()
    return -number if is_negative else number


def day_in(value: str) -> int | None:
    """Return the ordinal of a date's day. Unless its year comes first, that is the middle of its year."""
    if parts := _YEAR_FIRST.search(value):
        try:
            return date(*map(int, parts.groups())).toordinal()
        except ValueError:
            return None
    year = _YEAR.search(value)
    return date(int(year[0]), 7, 1).toordinal() if year else None


def _is_grouped(digits: str, value: str) -> bool:
    """A bare `1.234` is how a program writes a fraction, and `1.234 €` is how people write thousands."""
    is_bare_fraction = digits.count(".") == 1 and value.lstrip("-") == digits
    return bool(_GROUPED.fullmatch(digits)) and not is_bare_fraction
