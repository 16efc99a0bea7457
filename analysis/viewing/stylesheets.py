"""Finds the stylesheets that a page names, and puts stored ones in their place."""

import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import urljoin

from analysis.base.page_input import PageInput
from analysis.dom.html_parser import Element, parse

_LINKS = 'link[rel~="stylesheet" i][href]:not([rel~="alternate" i], [media="print"]:not([onload]))'
_IMPORT = re.compile(r"""@import\s*+(?:url\(\s*+)?["']?([^"'()\s;]++)[^;{}]{0,300};""", re.IGNORECASE)
_ADDRESS = re.compile(
    r"""url\(\s*+(?!["']?data:)(?:"[^"]{0,2000}"|'[^']{0,2000}'|[^()]{0,2000})\s*+\)""", re.IGNORECASE
)
_LONGEST_HREF = 2_000


def stylesheet_links(page_input: PageInput) -> tuple[str, list[str]]:
    """The page's `base`, and the address of each stylesheet as it is written."""
    root = parse(page_input.body or b"", page_input.content_type)
    hrefs = [_href(link) for link in root.select(_LINKS)]
    hrefs += [href for style in root.select("style") for href in imports_of("", style.text)]
    base = root.select_one("base[href]")
    return _href(base) if base else "", [href for href in dict.fromkeys(hrefs) if 0 < len(href) <= _LONGEST_HREF]


def imports_of(href: str, text: str) -> list[str]:
    """As the page would have to write them."""
    return [_joined(href, found) for found in _IMPORT.findall(text)]


def inline_stylesheets(root: Element, stored: Mapping[str, str]) -> None:
    """They may be those of an earlier capture, whose files had other names."""
    unused = dict(stored)

    def with_imports(href: str, text: str) -> str:
        return _IMPORT.sub(lambda found: taken(_joined(href, found[1])), text)

    def taken(href: str) -> str:
        return with_imports(href, unused.pop(href, ""))

    for style in root.select("style"):
        style.set_text(with_imports("", style.text))
    texts = {link: taken(_href(link)) for link in root.select(_LINKS)}
    for link, text in texts.items():
        style, media = Element("style"), link.attr("media") or "all"
        text = text or "".join(map(taken, list(unused)))
        style.set_text(text if media in ("all", "print") else f"@media {media} {{{text}}}")
        link.replace_with(style)


def without_requests(css: str) -> str:
    """For its looks only: the sanitiser would drop a whole `background`, and light text would lose its dark ground."""
    return _ADDRESS.sub("none", css).replace("</", "<\\/")


def _href(element: Element) -> str:
    return (element.attr("href") or "").strip()


def _joined(href: str, other: str) -> str:
    """A relative address stays relative, with its `../` steps."""
    with suppress(ValueError):
        is_relative = not re.match(r"/|\w+:", href) and not re.match(r"/|\w+:", other)
        return (
            href.partition("?")[0].rpartition("/")[0] + "/" * ("/" in href) + other
            if is_relative
            else urljoin(href, other)
        )
    return other
