"""Small pieces of wording that reasons, reports and messages share."""

import re
from collections.abc import Iterable

# Control and direction-override characters, which could steer a terminal or split a mail header.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]+")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def one_line(text: str, limit: int | None = None) -> str:
    """Anyone's text, made safe to show on one line, and cut to `limit` characters."""
    text = (text if text.isprintable() else _UNPRINTABLE.sub(" ", text)).strip()
    return text if limit is None or len(text) <= limit else text[: limit - 1].rstrip() + "…"


def without_controls(text: str) -> str:
    """As safe as `one_line` makes it, but with its tabs and line feeds."""
    return _UNPRINTABLE.sub(lambda found: "".join(sign for sign in found[0] if sign in "\t\n") or " ", text)


def spaced(texts: Iterable[str]) -> str:
    """Their words, with one space between each two."""
    return " ".join(" ".join(texts).split())


def in_bytes(size: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if size >= scale:
            return f"{size / scale:,.1f}".removesuffix(".0") + f" {unit}"
    return counted(int(size), "byte")
