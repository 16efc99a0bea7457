"""A page's text in reading order. The structure tree will not do: it keeps a link's words apart from their sentence."""

from collections.abc import Iterator
from dataclasses import dataclass

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.dom.html_parser import Element, Text
from analysis.dom.parsed_page import ParsedPage, parse_page, refuse_if_too_large
from analysis.text.tokenizer import normalised

# Stored texts and sketches are made again when this changes.
TEXT_VERSION = 1
LONGEST_TEXT = 500_000
_LONGEST_FIELD = 1_000
_UNSEEN = frozenset({"head", "script", "noscript", "style", "template", "svg", "iframe"})
# These can stand inside a word. Links and spans are often laid out apart with no space between them.
_IN_WORD = frozenset({"b", "i", "u", "s", "em", "strong", "mark", "font", "wbr"})


@dataclass(frozen=True)
class PageText:
    title: str = ""
    keywords: str = ""
    description: str = ""
    language: str | None = None
    body: str = ""
    main: str = ""  # The body without header, footer, navigation and the like.

    @property
    def searched(self) -> str:
        return f"{self.title} {self.body}".strip()


def read_text(page_input: PageInput, options: AnalysisOptions) -> PageText:
    refuse_if_too_large(page_input, options)
    parsed = parse_page(page_input, options)
    root = parsed.tree.root.element
    title = root.select_one("head > title")
    metas = {(meta.attr("name") or "").lower(): meta.attr("content") or "" for meta in root.select("meta[name]")}
    fields = title.text if title else "", metas.get("keywords", ""), metas.get("description", "")
    title_text, keywords, description = (_tidy(field, _LONGEST_FIELD) for field in fields)
    body, main = (_tidy("".join(pieces), LONGEST_TEXT) for pieces in _pieces(parsed))
    return PageText(title_text, keywords, description, (root.attr("lang") or "")[:20] or None, body, main or body)


def read_structure(page_input: PageInput, options: AnalysisOptions) -> list[str]:
    """A token for each structure node, in document order."""
    refuse_if_too_large(page_input, options)
    columns = parse_page(page_input, options).tree.columns
    return [f"{depth} {label}" for depth, label in zip(columns.depths, columns.labels, strict=True)]


def read_page(page_input: PageInput, options: AnalysisOptions) -> tuple[PageText, list[str]]:
    return read_text(page_input, options), read_structure(page_input, options)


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


def _tidy(text: str, longest: int) -> str:
    return normalised(" ".join(text.split())[:longest])[:longest]
