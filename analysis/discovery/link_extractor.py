"""What a crawl needs of a page: its title, its links, and a sketch by which to know it again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import quote, urljoin

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.base.plain_text import one_line, spaced
from analysis.dom.tree import Node
from analysis.formats.registry import parse_page, refuse_if_too_large
from analysis.text.minhash import sketch
from analysis.text.tokenizer import words_of

# Of each kind, so that one page cannot fill the frontier.
MOST_LINKS = 1_000
_DOI = re.compile(r"\b10\.\d{4,9}/[^\s\"]+")
_DOI_LINK = re.compile(r"https?://(?:dx\.|www\.)?doi\.org/", re.IGNORECASE)
_URL = re.compile(r"https?://[^\s\"<>;]+")


@dataclass(frozen=True)
class Link:
    url: str  # Absolute, but otherwise as the page wrote it: of any scheme, and not to be trusted.
    text: str = ""
    nofollow: bool = False


@dataclass(frozen=True)
class PageLinks:
    title: str
    links: list[Link]
    main_links: list[Link]
    references: list[Link]  # Only a scholarly page has any.
    sketch: bytes


def page_links(page_input: PageInput, url: str, options: AnalysisOptions) -> PageLinks:
    refuse_if_too_large(page_input, options)
    parsed = parse_page(page_input, replace(options, format="html"))
    nodes = parsed.tree.nodes
    bases = (node.element.attr("href") for node in nodes if node.tag == "base")
    base = _absolute(url, next(filter(None, bases), "")) or url
    links = {node: link for node in nodes if node.tag in ("a", "area") and (link := _link(node, base))}
    return PageLinks(
        one_line(next((node.text for node in nodes if node.tag == "title"), ""), 200),
        _distinct(list(links.values())),
        _distinct([links[node] for node in parsed.content.nodes if node in links]),
        _distinct(list(_references(nodes, list(links.values())))),
        sketch(words_of(spaced(parsed.content.texts))),
    )


def _link(node: Node, base: str) -> Link | None:
    href = (node.element.attr("href") or "").strip().partition("#")[0]
    if not href or not (url := _absolute(base, href)):
        return None
    text = one_line(" ".join(node.element.text.split()), 60)
    return Link(url, text, "nofollow" in (node.element.attr("rel") or "").lower())


def _references(nodes: list[Node], links: list[Link]) -> Iterator[Link]:
    metas = [node.element for node in nodes if node.tag == "meta"]
    tags = [((meta.attr("name") or "").lower(), meta.attr("content") or "") for meta in metas]
    if not any(name.startswith("citation_") for name, _ in tags):
        return
    own = {_doi_url(content).lower() for name, content in tags if name == "citation_doi"}
    for content in (content for name, content in tags if name == "citation_reference"):
        if url := _doi_url(content) or next(iter(_URL.findall(content)), ""):
            yield Link(url)
    yield from (link for link in links if _DOI_LINK.match(link.url) and _doi_url(link.url).lower() not in own)


def _doi_url(text: str) -> str:
    found = _DOI.search(text)
    return "https://doi.org/" + quote(found[0].partition(";citation_")[0].rstrip(".,;"), "/():;%") if found else ""


def _absolute(base: str, href: str) -> str | None:
    try:
        return urljoin(base, href)
    except ValueError:
        return None


def _distinct(links: list[Link]) -> list[Link]:
    first: dict[str, Link] = {}
    for link in links:
        first.setdefault(link.url, link)
    return list(first.values())[:MOST_LINKS]
