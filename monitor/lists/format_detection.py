"""Tells a list's format from its bytes, as its name may be missing or wrong, and has it read."""

import gzip
import io
import re
import zlib

from analysis.base.errors import InputError
from analysis.base.plain_text import in_bytes
from monitor.config.validation import decoded
from monitor.lists.bookmarks import read_bookmarks
from monitor.lists.csv_text import read_delimited
from monitor.lists.entries import MAX_BYTES, MAX_PAGES, Sheet
from monitor.lists.json_yaml import read_json, read_yaml
from monitor.lists.sitemaps import read_sitemap
from monitor.lists.xlsx import read_workbook

_FORMATS = "Give text, CSV, xlsx, YAML, JSON, a sitemap or exported bookmarks."
_HEAD = 20_000
_SITEMAP = re.compile(r"(?i)<([\w-]+:)?(urlset|sitemapindex)[\s>/]")
_BOOKMARKS = re.compile(r"(?i)NETSCAPE-Bookmark-file|<title>\s*Bookmarks")
_MARKUP = re.compile(r"(?i)<(?!https?://)[!?a-z]")
_JSON = re.compile(r"\{|\[(?![0-9a-fA-F:]+\])")


def read_sheet(data: bytes, name: str = "") -> Sheet:
    """Its errors say "it" or begin with a line, for the caller to name the list."""
    if data.startswith(b"\x1f\x8b"):
        data = _unpacked(data)
    if len(data) > MAX_BYTES:
        raise InputError(f"it is larger than {in_bytes(MAX_BYTES)}. Split it.")
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(data)
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("it is an old .xls workbook, or has a password. Save it as a plain .xlsx, or as CSV.")
    text, ending = decoded(data), name.lower().removesuffix(".gz").rpartition(".")[2]
    head = text.lstrip()[:_HEAD]
    if "\0" in head or head.startswith(("%PDF", "{\\rtf")):
        raise InputError(f"it is not plain text. {_FORMATS}")
    if _MARKUP.match(head):
        if _BOOKMARKS.search(head):
            return read_bookmarks(text)
        if _SITEMAP.search(head):
            return read_sitemap(text)
        raise InputError(f"it is a web page or other markup, not a list of pages. {_FORMATS}")
    if ending in ("yaml", "yml"):
        return read_yaml(text)
    if ending in ("json", "jsonl") or _JSON.match(head):
        return read_json(text)
    is_table = ending in ("csv", "tsv")
    if not is_table and _is_yaml(head):
        return read_yaml(text)
    if text.count("\n") > 4 * MAX_PAGES:
        raise InputError(f"it has more than {4 * MAX_PAGES:,} lines. Split it.")
    return read_delimited(text, is_table=is_table)


def _is_yaml(head: str) -> bool:
    """By its first lines, so that one odd line of a plain list is only a bad line."""
    lines = [line for line in head.split("\n") if line.strip() and not line.lstrip().startswith("#")][:5]
    shaped = all(re.search(r"^\s|^-|^%|:( |$)", line) for line in lines)
    return shaped and any(re.search(r"^\s*- |:( |$)", line) for line in lines)


def _unpacked(data: bytes) -> bytes:
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error):
        raise InputError("its gzip data is damaged or cut short. Get the file again.") from None
