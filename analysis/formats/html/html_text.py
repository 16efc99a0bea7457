"""A page's text in reading order. The structure tree will not do: it keeps a link's words apart from their sentence."""

from collections.abc import Iterator

from analysis.dom.html_parser import Element, Text
from analysis.dom.parsed_page import ParsedPage
from analysis.formats.page_format import PageText

_UNSEEN = frozenset({"head", "script", "noscript", "style", "template", "svg", "iframe"})
# These can stand inside a word. Links and spans are often laid out apart with no space between them.
_IN_WORD = frozenset({"b", "i", "u", "s", "em", "strong", "mark", "font", "wbr"})


def text_of(parsed: ParsedPage) -> PageText:
    root = parsed.tree.root.element
    title = root.select_one("head > title")
    metas = {(meta.attr("name") or "").lower(): meta.attr("content") or "" for meta in root.select("meta[name]")}
    fields = title.text if title else "", metas.get("keywords", ""), metas.get("description", "")
    return PageText(*fields, (root.attr("lang") or "")[:20] or None, *map("".join, _pieces(parsed)))


def _pieces(parsed: ParsedPage) -> tuple[list[str], list[str]]:
    """Of all the text, and of the main text."""
    is_main = dict(zip(parsed.tree.columns.elements, map(bool, parsed.content.is_main), strict=True))
    whole: list[str] = []
    main: list[str] = []
    open_elements: list[tuple[Iterator[object], bool, bool]] = [(iter(parsed.tree.root.element), False, False)]
    while open_elements:
        children, inside, _ = open_elements[-1]
        for child in children:
            if type(child) is Text:
                whole.append(piece := child.data)
                main.append(piece if inside else " ")
            elif type(child) is Element and (tag := child.tag) not in _UNSEEN:
                if apart := tag not in _IN_WORD:
                    whole.append(" ")
                    main.append(" ")
                open_elements.append((iter(child), is_main.get(child, inside), apart))
                break
        else:
            if open_elements.pop()[2]:
                whole.append(" ")
                main.append(" ")
    return whole, main
