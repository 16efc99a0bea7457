"""Bytes to an lxml tree. No entity is expanded, and no DTD or external entity is read."""

import re
from contextlib import suppress
from typing import Any

from analysis.base.content_types import charset_of
from analysis.base.outages import Cause, UnreadableError
from analysis.dom.html_parser import decode
from analysis.dom.json_parser import nested_too_deeply

# Scrapy reads a feed that has a bare &, an entity of HTML's or a control code.
_FORGIVEN = re.compile(r"ENTITY(?!_LOOP)|NAME_REQUIRED|INVALID_CHAR|INVALID_ENCODING|^NS_|^WAR_|DOCUMENT_END")
_UNFINISHED = re.compile(r"NOT_FINISHED|DOCUMENT_EMPTY")
_DECLARES_ENCODING = re.compile(rb"<\?xml[^>]*encoding")


def parse_xml(body: bytes, content_type: str | None = None) -> Any:
    """The root element."""
    from lxml import etree

    encoding, body = None, body.lstrip()
    if charset_of(content_type) and not _DECLARES_ENCODING.match(body):
        encoding, body = "utf-8", decode(body, content_type).encode(errors="replace")
    parser = etree.XMLParser(
        encoding=encoding, recover=True, resolve_entities=False, load_dtd=False, no_network=True, remove_comments=True
    )
    try:
        root = etree.fromstring(body, parser)
    except etree.XMLSyntaxError:
        root = None
    faults = [error for error in parser.error_log.filter_from_errors() if not _FORGIVEN.search(error.type_name)]
    if root is not None and not faults:
        etree.strip_elements(root, etree.Entity, etree.PI, with_tail=False)
        return root
    if any("depth" in error.message for error in faults):
        raise nested_too_deeply()
    if any(error.type_name in ("ERR_ENTITY_LOOP", "ERR_RESOURCE_LIMIT") for error in faults):
        raise UnreadableError("the XML has entities or a text that are too large to read", Cause.OVER_LIMIT)
    if any(_UNFINISHED.search(error.type_name) for error in faults):
        raise UnreadableError("the XML is cut off", Cause.CUT_OFF)
    raise UnreadableError("the XML does not parse" + (f" at line {faults[0].line}" if faults else ""))


def namespaces_of(root: Any) -> dict[str, str]:
    """By prefix. The first that the document declares stands."""
    from lxml import etree

    declared = [pair for _, pair in etree.iterwalk(root, events=("start-ns",))]
    return {prefix: uri for prefix, uri in reversed(declared) if prefix}


def drop_default_namespaces(root: Any, kept: frozenset[str] = frozenset()) -> None:
    """So that `//entry/title` finds what it seems to name."""
    for element in root.iter("*"):
        tag = element.tag
        if tag[0] == "{" and element.prefix is None and (parts := tag[1:].partition("}"))[0] not in kept:
            element.tag = parts[2]


def xpath_nodes(root: Any, xpath: str, prefixes: dict[str, str]) -> list[Any]:
    """No nodes for an expression that is no path here: a sloppy feed has names that XPath cannot spell."""
    from lxml.etree import XPathError

    with suppress(XPathError, ValueError):
        return found if isinstance(found := root.xpath(xpath, namespaces=prefixes), list) else []
    return []


def written_name(name: str, prefix: str | None) -> str:
    """lxml has the namespace's URI in place of its prefix."""
    local = name.rpartition("}")[2]
    return f"{prefix}:{local}" if prefix else local
