"""Bytes to the values of JSON or JSON Lines."""

import json
import re
from collections.abc import Callable
from typing import Any

from analysis.base.content_types import media_type_of
from analysis.base.format_names import JSON_PREAMBLE
from analysis.base.outages import Cause, UnreadableError
from analysis.dom.html_parser import decode

DEEPEST = 200
_LINES_TYPE = re.compile(r"ndjson|jsonl|json-seq")
_SPACE = re.compile(r"\s*")


class Lines(list[Any]):
    """The records of JSON Lines."""


def parse_json(body: bytes, content_type: str | None = None, number: Callable[[str], Any] | None = None) -> Any:
    """Return the body's value, without any guard or JSONP call around it.

    `number` makes a value from a number's text. Of a key that is repeated, the last stands, as in most libraries.
    """
    try:
        text = body.decode(json.detect_encoding(body))
    except UnicodeDecodeError:
        text = decode(body, content_type)
    if preamble := JSON_PREAMBLE.match(text):
        text = text[preamble.end() :].rstrip(");\r\n\t ")
    decoder = json.JSONDecoder(parse_int=number or _integer, parse_float=number, parse_constant=number, strict=False)
    values, position = Lines(), 0
    try:
        while (position := _after_space(text, position)) < len(text) or not values:
            value, position = decoder.raw_decode(text, position)
            values.append(value)
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or not re.search(r'[,\]}"]', text[error.pos :]):
            raise UnreadableError("the JSON is cut off", Cause.CUT_OFF) from None
        raise UnreadableError(f"the JSON does not parse at line {error.lineno}, column {error.colno}") from None
    except RecursionError:
        raise nested_too_deeply() from None
    return values if len(values) > 1 or _LINES_TYPE.search(media_type_of(content_type)) else values[0]


def nested_too_deeply() -> UnreadableError:
    return UnreadableError(f"the body is nested more than {DEEPEST} levels deep", Cause.OVER_LIMIT)


def _after_space(text: str, position: int) -> int:
    return found.end() if (found := _SPACE.match(text, position)) else position


def _integer(text: str) -> int | str:
    """Python refuses to convert a very long one, which would take quadratic time."""
    return int(text) if len(text) < 1_000 else text
