"""Bytes to a DOM, as a browser with scripting on builds it. The only module that imports the parsers."""

import re
import warnings
from itertools import islice
from typing import Any

import turbohtml
import webencodings
from turbohtml import Comment, Element, Text

from analysis.base.page_input import Parser

__all__ = ["Comment", "Element", "Text", "charset_of", "decode", "parse", "sniff_encoding", "too_many_nodes"]

_START_TAG = re.compile(rb"<[a-zA-Z]")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE | re.ASCII)
# The parser makes elements with names that the DOM refuses to create.
_ODD_IN_NAME = re.compile(r"""[\s"'<>/=\x00-\x1f\x7f]""")


def charset_of(content_type: str | None) -> str | None:
    found = _CHARSET.search(content_type or "")
    return found[1] if found else None


def parse(body: bytes, charset: str | None = None, parser: Parser = "fast") -> Element:
    """The `html` element. `charset` is the one that the Content-Type header declared."""
    document = _document(body, charset)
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


def sniff_encoding(body: bytes, charset: str | None = None) -> str:
    """A byte-order mark, then the header, then `<meta>`, then UTF-8 where it is valid, then Windows-1252."""
    return _document(body, charset).encoding or "windows-1252"


def decode(body: bytes, charset: str | None = None) -> str:
    encoding = webencodings.lookup(sniff_encoding(body, charset)) or webencodings.UTF8
    text: str = webencodings.decode(body, encoding, "replace")[0]
    return text


def _document(body: bytes, charset: str | None) -> turbohtml.Document:
    try:
        return turbohtml.parse(
            body, encoding=charset, scripting=True, positions=False, allow_declarative_shadow_roots=False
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
