"""Reads WARC files: first what each record is and where it lies, and later the bodies that are wanted."""

import io
import re
import zlib
from base64 import b32encode
from collections.abc import Callable, Iterator
from contextlib import redirect_stderr
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha1, sha256
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from warcio.archiveiterator import ArchiveIterator
from warcio.bufferedreaders import ChunkedDataReader
from warcio.exceptions import ArchiveLoadFailed
from warcio.statusandheaders import StatusAndHeaders, StatusAndHeadersParserException

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from analysis.base.times import parse_time
from snapshots.archives.decompression import decoded, too_large
from snapshots.archives.warc_writer import ASSUMED_FIELD, ERROR_FIELD, PAGE_FIELD, STATUS_FIELD, kept_headers

# warcio meets a record that lacks a field with whatever error comes first.
_DAMAGE = (ArchiveLoadFailed, StatusAndHeadersParserException, AttributeError, EOFError, ValueError, zlib.error)


@dataclass(frozen=True)
class Record:
    file: str
    offset: int
    kind: str  # "response", "resource", "revisit", or "metadata" for a check of ours that got no body.
    uri: str
    at: datetime
    record_id: str | None = None
    digest: str | None = None
    status: int | None = None
    content_type: str | None = None
    location: str | None = None
    headers: dict[str, str] = field(default_factory=dict)
    not_modified: bool = False  # Its body is that of an earlier answer, whatever its digest.
    refers_to: str | None = None
    refers_to_uri: str | None = None
    refers_to_date: datetime | None = None
    page: str | None = None  # The page's name, in a file that domdrift wrote.
    error: str | None = None

    @property
    def is_revisit(self) -> bool:
        return self.kind == "revisit" or self.not_modified

    def has_digest_of(self, body: bytes) -> bool:
        hashes = (sha1(body, usedforsecurity=False), sha256(body))
        spellings = [text for made in hashes for text in (made.hexdigest(), b32encode(made.digest()).decode())]
        return (self.digest or "").partition(":")[2].lower().rstrip("=") in [s.lower().rstrip("=") for s in spellings]


def scan(file: Path, skip: Callable[[str], None], advance: Callable[[int], None]) -> Iterator[Record]:
    """The answers in the file, up to any damage. `advance` is told of the bytes read."""
    done, asked_head = 0, None
    with file.open("rb") as stream:
        records = ArchiveIterator(stream, arc2warc=True)
        try:
            while raw := _next_whole(records):
                offset = records.get_record_offset()
                end = offset + records.get_record_length()
                uri = raw.rec_headers["WARC-Target-URI"] or ""
                if raw.rec_type == "request":
                    asked_head = uri if raw.http_headers and raw.http_headers.protocol == "HEAD" else None
                elif uri.startswith(("http://", "https://")) and uri != asked_head and _is_response(raw):
                    try:
                        yield _record(raw, str(file), offset)
                    except InputError:
                        skip(f"The record at byte {offset:,} of {file} has no valid date.")
                advance(max(end - done, 0))
                done = max(end, done, 1)
        except _DAMAGE as error:
            if "non-chunked gzip" in str(error):
                raise InputError(f"{file} was compressed whole, not record by record. Run gunzip on it.") from None
            if done:
                skip(f"{file} is damaged or cut short after byte {done:,}. The records before that were read.")
    if not done:
        raise InputError(f"{file} is not a WARC file. Give a .warc or .warc.gz file; unzip a .wacz first.")


def read_body(record: Record, max_body: int) -> bytes:
    """As the server meant it, without transfer or content codings. An error's text is a clause."""
    with Path(record.file).open("rb") as stream:
        stream.seek(record.offset)
        try:
            raw = next(ArchiveIterator(stream, arc2warc=True))
            body: bytes = raw.raw_stream.read(max_body + 1)
        except (*_DAMAGE, StopIteration):
            raise InputError("its record is damaged") from None
    if len(body) > max_body:
        raise too_large(max_body)
    http = raw.http_headers or StatusAndHeaders("", [])
    length, coding = http["content-length"] or "", http["content-encoding"] or ""
    chunked = "chunked" in (http["transfer-encoding"] or "").lower()
    cut = not chunked and not coding and re.fullmatch(r"\d{1,15}", length) and len(body) < int(length)
    if cut or raw.rec_headers["WARC-Truncated"] or raw.rec_headers["WARC-Segment-Number"] or record.status == 206:
        raise InputError("only a part of it was archived")
    return decoded(ChunkedDataReader(io.BytesIO(body)).read() if chunked else body, coding, max_body)


def _next_whole(records: Any) -> Any:
    with redirect_stderr(io.StringIO()):  # warcio prints its complaints, with raw bytes in them.
        if raw := next(records, None):
            records.read_to_end()
            if raw.length is None or raw.raw_stream.limit:
                raise EOFError
    return raw


def _is_response(raw: Any) -> bool:
    ours = raw.rec_type == "metadata" and raw.rec_headers[PAGE_FIELD]
    return bool(ours) or raw.rec_type in ("response", "resource", "revisit")


def _record(raw: Any, file: str, offset: int) -> Record:
    fields, http = raw.rec_headers, raw.http_headers
    assumed = (fields[ASSUMED_FIELD] or "").split()
    code = fields[STATUS_FIELD] or (http.get_statuscode() if http else "")
    status = int(code) if re.fullmatch(r"[1-9][0-9][0-9]", code) and "status" not in assumed else None
    content_type = http["content-type"] if http else raw.content_type if raw.rec_type == "resource" else None
    by_profile = (fields["WARC-Profile"] or "").endswith("server-not-modified")
    return Record(
        file,
        offset,
        raw.rec_type,
        fields["WARC-Target-URI"],
        parse_time(fields["WARC-Date"] or ""),
        record_id=fields["WARC-Record-ID"],
        digest=fields["WARC-Payload-Digest"],
        status=status,
        content_type=None if "content-type" in assumed else _tidied(content_type),
        location=http["location"] if http and status in (301, 302, 303, 307, 308) else None,
        headers=kept_headers(http.headers if http else ()),
        not_modified=by_profile or (status == 304 and not fields[STATUS_FIELD]),
        refers_to=fields["WARC-Refers-To"],
        refers_to_uri=(fields["WARC-Refers-To-Target-URI"] or "").strip("<>") or None,
        refers_to_date=parse_time(date) if (date := fields["WARC-Refers-To-Date"]) else None,
        page=_tidied(unquote(fields[PAGE_FIELD] or ""), 600),
        error=_tidied(unquote(fields[ERROR_FIELD] or "")),
    )


def _tidied(text: str | None, limit: int = 400) -> str | None:
    return one_line(text or "", limit) or None
