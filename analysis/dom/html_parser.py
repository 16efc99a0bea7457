"""Bytes to a DOM, as a browser with scripting on builds it. The only module that imports the parsers."""

import re
import warnings
from itertools import islice
from typing import Any

import turbohtml
from turbohtml import Comment, Element, Text
from turbohtml.detect import detect

from analysis.base.content_types import charset_of, media_type_of
from analysis.base.page_input import Parser

__all__ = ["Comment", "Element", "Text", "decode", "decode_file", "parse", "sniff_encoding", "too_many_nodes"]

# The HTML standard has a page name its encoding within this many.
_PRESCAN_BYTES = 1024
_START_TAG = re.compile(rb"<[a-zA-Z]")
_SELF_CLOSED = re.compile(
    rb"<(?!(?:area|base|br|col|embed|hr|img|input|link|meta|param|source|track|wbr)[\s/])"
    rb"""([a-zA-Z][\w:-]*+)((?:"[^"<]*+"|'[^'<]*+'|[^<>"'/])*+)/>"""
)
# The parser makes elements with names that the DOM refuses to create.
_ODD_IN_NAME = re.compile(r"""[\s"'<>/=\x00-\x1f\x7f]""")


def parse(body: bytes, content_type: str | None = None, parser: Parser = "fast") -> Element:
    """The `html` element."""
    if media_type_of(content_type) == "application/xhtml+xml":  # There, `<script/>` is a whole element.
        body = _SELF_CLOSED.sub(rb"<\1\2></\1>", body)
    document = _document(body, charset_of(content_type))
    assert document.root is not None, "HTML5 tree construction always makes a root"
    if parser == "html5lib":
        try:
            return _parse_with_html5lib(body, document.encoding)
        except AssertionError:
            pass  # html5lib trips over some odd markup; the fast parser's tree is then the only one there is.
    return document.root


def too_many_nodes(body: bytes, most: int) -> str | None:
    """Why the body is not to be parsed, judged by its start tags."""
    if len(body) > most and body.count(b"<") > most and next(islice(_START_TAG.finditer(body), most, None), None):
        return f"the page has more elements than analysis.max_nodes ({most:,})"
    return None


def sniff_encoding(body: bytes, content_type: str | None = None) -> str:
    """Return what a byte-order mark names, or else the header, or else `<meta>`, or else what the bytes look like."""
    charset = charset_of(content_type)
    document = _document(body[:_PRESCAN_BYTES], charset)
    if document.encoding_confidence != "certain":
        document = _document(body, charset)
    return document.encoding or "windows-1252"


def decode(body: bytes, content_type: str | None = None) -> str:
    return body.decode(f"whatwg-{sniff_encoding(body, content_type)}", "replace").removeprefix("\ufeff")


def decode_file(data: bytes) -> str:
    """For text that is not a page."""
    return data.decode(detect(data).codec or "utf-8", "replace").removeprefix("\ufeff")


def _document(body: bytes, charset: str | None) -> turbohtml.Document:
    try:
        return turbohtml.parse(
            body,
            encoding=charset,
            detect_encoding=True,
            scripting=True,
            positions=False,
            allow_declarative_shadow_roots=False,
        )
    except LookupError:  # Browsers pass over a label that they do not know.
        return _document(body, None)


def _parse_with_html5lib(body: bytes, encoding: str | None) -> Element:
    import html5lib

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        parser: Any = html5lib.HTMLParser(namespaceHTMLElements=False)
        source = parser.parse(body, scripting=True, override_encoding=encoding, useChardet=False)
    root = _copy_element(source)
    pending = [(source, root)]
    while pending:
        original, copy = pending.pop()
        if original.text:
            copy.append(Text(original.text))
        for child in original:
            if isinstance(child.tag, str):  # A comment's tag is a function.
                element = _copy_element(child)
                copy.append(element)
                if child.tag != "template":
                    pending.append((child, element))
            if child.tail:
                copy.append(Text(child.tail))
    return root


def _copy_element(source: Any) -> Element:
    attributes = {name: value for name, value in source.attrib.items() if not _ODD_IN_NAME.search(name)}
    return Element(_ODD_IN_NAME.sub("_", source.tag.rpartition("}")[2]) or "_", attributes)
