"""Tells when a capture is not the page."""

from http import HTTPStatus

from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.detection.outages import Cause, Outage

_HTML_TYPES = frozenset({"text/html", "application/xhtml+xml"})
# Servers that do not know send these; browsers then look at the bytes.
_UNKNOWN_TYPES = frozenset({"", "*/*", "unknown/unknown", "application/unknown"})
_WALL_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")
_STATUS_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def failed_fetch(page_input: PageInput) -> Outage | None:
    """Why the answer cannot be the page, as far as that shows without parsing it."""
    if page_input.error:
        return Outage(Cause.FETCH_FAILED, page_input.error)
    if wall := next((name for name in _WALL_HEADERS if name in page_input.headers), None):
        return Outage(Cause.BOT_CHALLENGE, f"a bot challenge came instead (the server sent {wall})")
    if page_input.status is not None and not (
        200 <= page_input.status < 300 or page_input.status == HTTPStatus.NOT_MODIFIED
    ):
        phrase = _STATUS_PHRASES.get(page_input.status, "")
        return Outage(Cause.ERROR_STATUS, f"the server answered {page_input.status} {phrase}".rstrip())
    if not page_input.body or page_input.body.isspace():
        return Outage(Cause.EMPTY, "the body is empty")
    media_type = (page_input.content_type or "").partition(";")[0].partition(",")[0].strip().lower()
    if media_type not in _HTML_TYPES | _UNKNOWN_TYPES:
        return Outage(Cause.NOT_HTML, f"the body is not HTML but {one_line(media_type, 60)}")
    if not _looks_like_markup(page_input.body):
        return Outage(Cause.NOT_HTML, "the body is not HTML")
    return None


def _looks_like_markup(body: bytes) -> bool:
    if body.startswith(_UTF16_MARKS):
        return True
    start = body[:1024].lstrip()
    if b"<html" in start.lower() and not start.startswith(b"{"):
        return True
    return b"<" in body and b"\0" not in start and not start.startswith((b"%PDF", b'{"', b"[{", b"{\n", b"[\n"))
