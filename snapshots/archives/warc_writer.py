"""Captures as WARC 1.1 records. Requests are never written, since they hold logins and cookies."""

import io
import string
from collections.abc import Iterable
from http.client import responses
from importlib.metadata import version
from typing import IO, Any
from urllib.parse import quote

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.base.times import format_time
from analysis.detection.fetch_failures import failed_fetch
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page

# Fields of our own, for what WARC has no place for. The first two are percent-encoded.
PAGE_FIELD = "Domdrift-Page"
ERROR_FIELD = "Domdrift-Error"
STATUS_FIELD = "Domdrift-Status"  # Where the record cannot state the real one.
ASSUMED_FIELD = "Domdrift-Assumed"  # What a response must state, and the capture did not know.

_NOT_MODIFIED = "http://netpreserve.org/warc/1.1/revisit/server-not-modified"
_HARMLESS_HEADERS = frozenset({"content-language", "date", "etag", "last-modified"})


def as_uri(url: str) -> str:
    return quote(url, safe=string.punctuation, errors="replace")


def kept_headers(headers: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Those known to hold no secret, and those that a verdict rests on."""
    return {
        name.lower(): one_line(value, 400)
        for name, value in headers
        if name.lower() in _HARMLESS_HEADERS or failed_fetch(PageInput(b"<html>", headers={name.lower(): value}))
    }


class WarcWriter:
    def __init__(self, out: IO[bytes], name: str) -> None:
        self._writer = WARCWriter(out, gzip=name.lower().endswith(".gz"), warc_version="1.1")
        self._last_body: tuple[int, int | None] | None = None
        self._last_record: Any = None
        about = {"software": f"domdrift/{version('domdrift')}", "format": "WARC File Format 1.1"}
        self._writer.write_record(self._writer.create_warcinfo_record(one_line(name), about))

    def write(self, page: Page, capture: Capture, body: bytes | None) -> None:
        """A page's captures come together, oldest first."""
        fields = {"WARC-Date": format_time(capture.captured_at), PAGE_FIELD: quote(page.name)}
        if capture.error:
            fields[ERROR_FIELD] = quote(capture.error, safe=" ", errors="replace")
        if body is None:
            if capture.status:
                fields[STATUS_FIELD] = str(capture.status)
            self._put(page, "metadata", fields, None, b"outcome: no body\r\n")
        elif capture.status == 304 and self._last_body == (page.id, capture.body_id):
            fields |= {
                "WARC-Profile": _NOT_MODIFIED,
                "WARC-Refers-To": self._last_record["WARC-Record-ID"],
                "WARC-Refers-To-Target-URI": self._last_record["WARC-Target-URI"],
                "WARC-Refers-To-Date": self._last_record["WARC-Date"],
            }
            self._put(page, "revisit", fields, _http_headers(capture, 304, None), b"")
        else:
            known = {"status": capture.status, "content-type": capture.content_type}
            if assumed := [name for name, value in known.items() if value is None]:
                fields[ASSUMED_FIELD] = " ".join(assumed)
            status = capture.status or 200
            if status == 304:  # Its original is not in this file, so it has to carry the body itself.
                status, fields[STATUS_FIELD] = 200, "304"
            self._last_record = self._put(page, "response", fields, _http_headers(capture, status, body), body)
            self._last_body = page.id, capture.body_id

    def _put(self, page: Page, kind: str, fields: dict[str, str], http: Any, payload: bytes) -> Any:
        record = self._writer.create_warc_record(
            as_uri(page.url), kind, io.BytesIO(payload), len(payload), warc_headers_dict=fields, http_headers=http
        )
        self._writer.write_record(record)
        return record.rec_headers


def _http_headers(capture: Capture, status: int, body: bytes | None) -> Any:
    headers = kept_headers(capture.headers.items())
    if body is not None:
        headers |= {"Content-Type": one_line(capture.content_type or "text/html"), "Content-Length": str(len(body))}
    return StatusAndHeaders(f"{status} {responses.get(status, 'Unknown')}", list(headers.items()), protocol="HTTP/1.1")
