"""Tells a body's format. Its bytes decide, because servers often send JSON and XML as `text/html` or `text/plain`."""

import re
from typing import Literal

from analysis.base.content_types import media_type_of

FormatName = Literal["html", "json", "xml"]
FORMAT_NAMES: tuple[FormatName, ...] = ("html", "json", "xml")

_HEAD_BYTES = 4_096
# Servers that do not know send the last four.
_MAY_BE_HTML = frozenset({"text/html", "application/xhtml+xml", "", "*/*", "unknown/unknown", "application/unknown"})
_JSON = re.compile(r'\{\s*(?:["}]|$)|\[\s*(?:[\]\[{"]|$|(?:-?\d[\d.eE+-]*|true|false|null)\s*(?:,|\]\s*$))')
# What can stand before JSON: a guard such as `)]}',` or `while(1);`, or the call of JSONP.
JSON_PREAMBLE = re.compile(r"""\s*(?:\)\]\}'?,?|\{\}\s*&&|[\w$/][^{\[<]{0,200}[(;/])\s*(?=[{\[])""")
_JSON_SCALAR = re.compile(r'(?:"(?:[^"\\]|\\.)*"|null|true|false)\s*')
_ROOT = re.compile(r"(?s)(?:<\?.*?>\s*|<!--.*?-->\s*)*+<(!doctype\s+)?([^\s<>/!\[]+)([^>]*)", re.IGNORECASE)
_HTML_TAG = re.compile(
    r"h[1-6]|t[rdh]|[abipsu]|[oud]l|li|[bh]r|html|head|body|title|meta|link|base|style|script|noscript|div|span|main"
    r"|section|article|header|footer|nav|aside|table|tbody|form|img|pre|font|center|strong|em|iframe|frameset|\w+-[\w-]+"
)


def sniff_format(body: bytes, content_type: str | None = None) -> FormatName | None:
    """None for what is not supported, such as a PDF or plain text."""
    encoding = "utf-16" if body.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig"
    head, media_type = body[:_HEAD_BYTES].decode(encoding, "replace").lstrip(), media_type_of(content_type)
    preamble = JSON_PREAMBLE.match(head)
    if _JSON.match(head, preamble.end() if preamble else 0) or _JSON_SCALAR.fullmatch(head):
        return "json"
    if root := _ROOT.match(head):
        return "xml" if _is_xml(root, media_type, body[-200:]) else "html"
    if media_type.endswith("json") and head.startswith(("{", "[")):
        return "json"
    is_markup = "<html" in head.lower() or (b"<" in body and "\0" not in head[:1_024] and not head.startswith("%PDF"))
    return "html" if is_markup and media_type in _MAY_BE_HTML else None


def _is_xml(root: re.Match[str], media_type: str, end: bytes) -> bool:
    name = root[2].lower()
    if name == "html" or media_type == "application/xhtml+xml":
        return False
    if root[0].startswith("<?xml") or media_type.endswith("xml"):
        return True
    closes = end.rstrip().endswith(f"</{root[2]}>".encode())
    return not _HTML_TAG.fullmatch(name) and (closes or "xmlns" in root[3] or name == "rss")
