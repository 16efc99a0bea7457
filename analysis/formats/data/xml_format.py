"""XML as a format. Its paths are written in XPath."""

from collections import Counter, defaultdict
from contextlib import suppress
from itertools import count
from typing import Any

from analysis.base.page_input import AnalysisOptions
from analysis.dom.element_query import split_selector
from analysis.dom.html_parser import too_many_nodes
from analysis.dom.template import Paths
from analysis.dom.tree import Node, StructureTree
from analysis.dom.tree_arrays import Columns, StartTag, depths_and_sizes
from analysis.dom.xml_parser import (
    XML_NAMESPACE,
    drop_default_namespaces,
    namespaces_of,
    parse_xml,
    written_name,
    xpath_nodes,
)
from analysis.formats.data.data_format import DataFormat
from analysis.formats.data.key_paths import Found, key_paths


class XmlFormat(DataFormat):
    title = "XML"
    omits_empty_lists = True

    def too_large(self, body: bytes, max_nodes: int) -> str | None:
        return too_many_nodes(body, max_nodes)

    def tree(self, body: bytes, content_type: str | None, options: AnalysisOptions) -> StructureTree | None:
        root = parse_xml(body, content_type)
        if not options.region and not options.ignore:
            return xml_tree(root)
        drop_default_namespaces(root)
        regions = _selected(root, options.region) if options.region else [root]
        for found in [found for selector in options.ignore for found in _selected(root, selector)]:
            if getattr(found, "is_attribute", False):
                found.getparent().attrib.pop(found.attrname, None)
            elif not isinstance(found, str) and found.getparent() is not None:
                found.getparent().remove(found)
        chosen = {found: None for found in regions if not isinstance(found, str)}
        if not chosen or root in chosen:
            return xml_tree(root) if chosen else None
        holder = root.makeelement("region")
        holder.extend([found for found in chosen if chosen.keys().isdisjoint(found.iterancestors())])
        return xml_tree(holder)

    def paths(self, tree: StructureTree, known: Paths) -> Paths:
        return key_paths(tree.columns, f"/{tree.root.tag}", Found(False, 1, 1, {"element"}, [(0, 1)]), _below)

    def nodes_at(self, tree: StructureTree, paths: Paths, path: str) -> list[Node]:
        _, root, *steps = path.split("/")
        nodes = [tree.root] if tree.root.tag == root else []
        for step in steps:
            if step.startswith("@"):
                nodes = [node for node in nodes if step in node.names]
            else:
                nodes = [child for node in nodes for child in node.children if child.tag == step]
        return nodes


def xml_tree(root: Any) -> StructureTree:
    """An element's names are those of its attributes, and their values count as its text."""
    table: dict[tuple[Any, ...], int] = defaultdict(count().__next__)
    elements = list(root.iter("*"))
    indexes = dict(zip(elements, count(), strict=False))
    numbers = [table[element.tag, element.prefix, *element.keys()] for element in elements]
    parents = [indexes.get(element.getparent(), -1) for element in elements]
    texts = [" ".join((*element.values(), element.text or "")).strip() for element in elements]
    prefixes = {uri: prefix for prefix, uri in namespaces_of(root).items()} | {XML_NAMESPACE: "xml"}
    starts = [_start_tag(written_name(tag, prefix), keys, prefixes) for tag, prefix, *keys in table]
    content = int(root.xpath("count(.//text()[normalize-space()])"))
    return StructureTree(Columns(starts, numbers, parents, *depths_and_sizes(parents), texts), content)


def _start_tag(tag: str, keys: list[str], prefixes: dict[str, str]) -> StartTag:
    names = tuple(sorted("@" + written_name(key, prefixes.get(key[1:].rpartition("}")[0])) for key in keys))
    return StartTag(tag, "", "", names, tag + "".join(names))


def _below(columns: Columns, path: str, found: Found) -> tuple[int, dict[str, Found]]:
    below: dict[str, Found] = defaultdict(Found)
    for index, times in found.inner:
        children = columns.children(index)
        held = Counter([*columns.start_tag(index).names, *(columns.tags[child] for child in children)])
        for name, number in held.items():
            values = below[f"{path}/{name}"]
            values.types.add("element")
            values.is_item |= number > 1
            values.count, values.holders = values.count + number * times, values.holders + times
        for child in children:
            below[f"{path}/{columns.tags[child]}"].inner.append((child, times))
    return (found.count if below or path.count("/") == 1 else 0), below


def _selected(root: Any, selector: str) -> list[Any]:
    from cssselect import GenericTranslator, SelectorError

    language, query = split_selector(selector)
    with suppress(SelectorError):  # It was written for another format.
        xpath = GenericTranslator().css_to_xpath(query) if language == "css" else query
        return xpath_nodes(root, xpath, namespaces_of(root))
    return []
