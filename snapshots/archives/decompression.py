"""Undoes HTTP's content codings within a limit. warcio has none, and leaves some codings undone without saying so."""

import gzip
import io
import zlib
from collections.abc import Callable

import brotli
import zstandard

from analysis.base.errors import InputError
from analysis.base.plain_text import in_bytes, one_line


def too_large(max_body: int) -> InputError:
    return InputError(f"it is larger than fetch.max_body ({in_bytes(max_body)})")


def decoded(body: bytes, codings: str, max_body: int) -> bytes:
    """`codings` is as in Content-Encoding. The error's text is a clause that says why the body cannot be had."""
    for coding in reversed(codings.lower().replace(",", " ").split()):
        if not body or coding in ("identity", "none"):
            continue
        try:
            body = _DECODERS[coding](body, max_body + 1)
        except (KeyError, OSError, EOFError, zlib.error, brotli.error, zstandard.ZstdError):
            # Some tools store the decoded body under the header that it came with.
            if not body[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"<", b'{"', b"[{")):
                raise InputError(f"its {one_line(coding, 20)} compression cannot be undone") from None
        if len(body) > max_body:
            raise too_large(max_body)
    return body


def _gzip(body: bytes, most: int) -> bytes:
    return gzip.GzipFile(fileobj=io.BytesIO(body)).read(most)


def _deflate(body: bytes, most: int) -> bytes:
    has_header = body[0] & 0x0F == zlib.DEFLATED and int.from_bytes(body[:2]) % 31 == 0
    stream = zlib.decompressobj(zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS)
    plain = stream.decompress(body, most)
    if len(plain) < most and not stream.eof:
        raise EOFError
    return plain


def _brotli(body: bytes, most: int) -> bytes:
    stream = brotli.Decompressor()
    plain: bytes = stream.process(body, output_buffer_limit=most)
    if len(plain) < most and not stream.is_finished():
        raise EOFError
    return plain


def _zstd(body: bytes, most: int) -> bytes:
    plain = zstandard.ZstdDecompressor().stream_reader(io.BytesIO(body), read_across_frames=True).read(most)
    # That reader is bounded but takes a cut for the end, and this one is the reverse.
    while body and len(plain) < most:
        frame = zstandard.ZstdDecompressor().decompressobj()
        frame.decompress(body)
        if not frame.eof:
            raise EOFError
        body = frame.unused_data
    return plain


_DECODERS: dict[str, Callable[[bytes, int], bytes]] = {
    "gzip": _gzip,
    "x-gzip": _gzip,
    "deflate": _deflate,
    "br": _brotli,
    "zstd": _zstd,
}
