"""Bytes to an lxml tree. No entity is expanded, and no DTD or external entity is read."""

from codecs import BOM_UTF8
from contextlib import suppress
from typing import Any

from analysis.base.content_types import charset_of
from analysis.base.outages import Cause, UnreadableError
from analysis.dom.html_parser import decode
from analysis.dom.json_parser import nested_too_deeply

XML_NAMESPACE = "http://www.w3.org/XML/1998/namespace"
# A cache can add a comment after the root.
_TAIL_BYTES = 2_000


def parse_xml(body: bytes, content_type: str | None = None) -> Any:
    """Return the root element, as Scrapy reads it: the header's charset wins, and the parser recovers what it can."""
    from lxml import etree

    encoding = None
    if charset_of(content_type):
        encoding = "utf-8"
        body = decode(body, content_type).encode(errors="replace")
    body = body.removeprefix(BOM_UTF8).lstrip()
    parser = etree.XMLParser(
        encoding=encoding, recover=True, resolve_entities=False, load_dtd=False, no_network=True, remove_comments=True
    )
    try:
        root = etree.fromstring(body, parser)
    except etree.XMLSyntaxError:
        raise UnreadableError("the XML does not parse") from None
    errors = parser.error_log.filter_from_errors()
    if errors or root is None:
        _check_recovery(root, body, errors)
    etree.strip_elements(root, etree.Entity, etree.PI, with_tail=False)
    return root


def _check_recovery(root: Any, body: bytes, errors: Any) -> None:
    """Raise UnreadableError unless what the parser recovered is the document."""
    from lxml import etree

    if any(error.type_name == "ERR_RESOURCE_LIMIT" and "depth" in error.message for error in errors):
        raise nested_too_deeply()
    if any(error.type_name in ("ERR_ENTITY_LOOP", "ERR_RESOURCE_LIMIT") for error in errors):
        raise UnreadableError("the XML has entities or a text that are too large to read", Cause.OVER_LIMIT)
    if root is None:
        raise UnreadableError("the XML has no element")
    body = body.replace(b"\0", b"")  # So that UTF-16 is measured as ASCII is.
    # The parser stops at the end of the first element, which can be a server's warning.
    if any(error.type_name == "ERR_DOCUMENT_END" for error in errors):
        if len(etree.tostring(root)) < len(body) / 2:
            raise UnreadableError(f"the XML does not parse at line {errors[0].line}")
    elif f"</{written_name(root.tag, root.prefix)}".encode() not in body[-_TAIL_BYTES:]:
        raise UnreadableError("the XML is cut off", Cause.CUT_OFF)


def namespaces_of(root: Any) -> dict[str, str]:
    """By prefix. The first that the document declares stands."""
    from lxml import etree

    declared = [pair for _, pair in etree.iterwalk(root, events=("start-ns",))]
    return {prefix: uri for prefix, uri in reversed(declared) if prefix}


def drop_default_namespaces(root: Any, kept: frozenset[str] = frozenset()) -> None:
    """Take the elements out of their default namespace, so that `//entry/title` finds what it seems to name."""
    for element in root.iter("*"):
        tag = element.tag
        if tag[0] == "{" and element.prefix is None and (parts := tag[1:].partition("}"))[0] not in kept:
            # The parser recovers names such as `a:` that lxml refuses to set, and that no XPath could spell.
            with suppress(ValueError):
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
