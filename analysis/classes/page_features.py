"""What a page's template shows of itself, in families, so that a few telling features are not lost among many."""

import re
from collections import defaultdict
from itertools import islice

from analysis.base.page_input import PageInput
from analysis.dom.class_names import names_of, stem
from analysis.dom.html_parser import Element, parse
from analysis.dom.tree import Node, build_tree

Features = dict[str, frozenset[str]]

_LONGEST_LABEL = 40
_PATH_DEPTH = 9
_LARGE_PART = 0.1
_NUMBER = re.compile(r"\d[\d,.]*")
_WORD = re.compile(r"[^\W\d_]{2,}")
_LINKED_TYPE = re.compile(r'"@type"\s*:\s*"(\w{1,40})"')


def features_of(page_input: PageInput) -> Features:
    root = parse(page_input.body or b"", page_input.content_type)
    tree = build_tree(root)
    found: dict[str, set[str]] = defaultdict(set)
    paths: dict[Node | None, str] = {None: ""}
    for node in tree.nodes:
        if node.depth <= _PATH_DEPTH:
            paths[node] = f"{paths[node.parent]}/{node.tag}"
        if node.depth <= 2:
            found["page"].update(node.names)
        elif node.names:
            found["names"].update([node.tag + name for name in node.names])
        if node.depth > 2 and node.parent:
            found["layout"].add(f"{_kind(node.parent)}>{_kind(node)}")
        if node.size >= _LARGE_PART * len(tree) and node.parent and node.parent.depth > 1:
            found["frame"].update(f"{_kind(node)}>{child.label}" for child in node.children[:30] if child.names)
        if 1 < len(node.text) <= _LONGEST_LABEL and node.tag != "title":
            found["labels"].add(f"{node.tag} {_NUMBER.sub('0', node.text)}")
        elif node.tag == "title":
            found["title"].update(_WORD.findall(node.text.lower()))
    found["paths"].update(paths.values())
    for element in root.select("h1, h2, h3, h4, b, strong"):
        found["names"].update(
            element.tag + name for name in names_of(element.attr("id") or "", element.attr("class") or "")
        )
        found["labels"].update(f"{element.tag} {word}" for word in _WORD.findall(element.text[:_LONGEST_LABEL])[:1])
    for element in root.select("h1, h2")[:40]:
        steps = [element, *islice(element.ancestors, 2)]
        found["headings"].add(
            "<".join(
                step.tag + "".join(names_of(step.attr("id") or "", step.attr("class") or "")[:1])
                for step in steps
                if isinstance(step, Element) and step.tag != "body"
            )
        )
    for element in root.select("meta, link[rel], [itemprop], script[type*=json]"):
        key = element.attr("property") or element.attr("name") or element.attr("rel") or element.attr("itemprop") or ""
        found["head"].add(f"{key} {element.attr('content') if key == 'og:type' else element.attr('type') or ''}")
        found["head"].update(_LINKED_TYPE.findall(element.text) if element.tag == "script" else ())
    found["links"].update(_link_shape(element.attr("href") or "") for element in root.select("a[href]")[:1000])
    return {family: frozenset(features) for family, features in found.items() if features}


def _kind(node: Node) -> str:
    return "body" if node.tag == "body" else node.tag + next((name for name in node.names if name[0] == "."), "")


def _link_shape(link: str) -> str:
    """Its first step, which names a part of the site and not a record."""
    path = re.sub(r"^(?:\w+:)?//[^/]*|^(?:\.\./)+", "", link).lstrip("/")
    first, divider, rest = re.match(r"([^/?#]*)([/?#]?)(.*)", path, re.DOTALL).groups()  # type: ignore[union-attr]
    return stem(first[:30]) + divider if rest else ""
