"""Finds where a page sends a browser on to, with a meta refresh or a Refresh header."""

import re
from contextlib import suppress
from urllib.parse import urljoin, urlsplit

from monitor.fetch.http_messages import Response

# After longer, it is a page in its own right, such as one that ends a session.
_LONGEST_DELAY = 15
# It stands in the head. No more of a page is parsed outside the analysis worker.
_HEAD_BYTES = 8_192
_HINT = re.compile(rb"""http-equiv\s*=\s*["']?refresh""")  # In lower case: IGNORECASE is ten times as slow.
_REFRESH = re.compile(r"""\s*(\d{1,9})[\d.]*\s*[;,\s]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.IGNORECASE)


def refresh_of(response: Response, visited: list[str]) -> str | None:
    """Return the URL that the page sends a browser on to. None also where the page only reloads itself."""
    if response.status != 200 or not (match := _REFRESH.match(response.headers.get("refresh") or _meta(response))):
        return None
    with suppress(ValueError):
        here, there = urlsplit(response.url), urlsplit(urljoin(response.url, match[2].strip()))._replace(fragment="")
        delay, is_reload = int(match[1]), here[1:3] == there[1:3]
        is_new = there.scheme in ("http", "https") and there.geturl() not in (*visited, response.url)
        if is_new and delay <= (0 if is_reload else _LONGEST_DELAY):
            return there.geturl()
    return None


def _meta(response: Response) -> str:
    head = (response.body or b"")[:_HEAD_BYTES]
    if not _HINT.search(head.lower()) or head.lstrip().startswith((b"{", b"[", b"<?xml")):
        return ""
    from analysis.dom.html_parser import parse

    meta = parse(head, response.headers.get("content-type")).select_one("meta[http-equiv=refresh i]")
    return (meta.attr("content") if meta else None) or ""
