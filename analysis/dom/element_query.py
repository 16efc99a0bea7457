"""CSS and XPath selectors, run on a browser's tree."""

import re
from typing import Literal

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from analysis.dom.html_parser import Element, parse

Language = Literal["css", "xpath"]


def split_selector(selector: str) -> tuple[Language, str]:
    """Its language, and its text without a prefix that names that."""
    text = selector.strip()
    for language in ("css", "xpath"):
        if text.startswith(f"{language}:"):
            return language, text.removeprefix(f"{language}:").strip()
    return "xpath" if text.startswith(("/", "./", "(")) else "css", text


def select_elements(root: Element, selector: str) -> list[Element]:
    language, text = split_selector(selector)
    try:
        found = root.xpath(text) if language == "xpath" else root.select(text)
    except (ValueError, TypeError, NotImplementedError, RecursionError) as error:
        raise invalid_selector(text, language, error) from None
    return [item for item in found if isinstance(item, Element)] if isinstance(found, list) else []


def invalid_selector(text: str, language: Language, error: Exception) -> InputError:
    kind = "XPath" if language == "xpath" else "CSS"
    return InputError(f"{text!r} is not valid {kind}: {one_line(str(error), 200)}. Correct it.")


def check_selector(selector: str) -> None:
    """For a region or an ignored part, of a page that may have any format."""
    import jmespath

    try:
        # XML's own prefixes are not known yet.
        select_elements(parse(b"<p>"), re.sub(r"(?<=[/@\[])\w+:(?=\w)", "", selector))
    except InputError as refusal:
        try:
            jmespath.compile(selector.removeprefix("jmespath:"))
        except (ValueError, RecursionError):
            raise refusal from None
