"""One request and its response, within the limits."""

import os
import ssl
import time
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from http.client import HTTPException, IncompleteRead, InvalidURL
from pathlib import Path
from typing import Any

import requests
import urllib3
from requests.cookies import RequestsCookieJar, extract_cookies_to_jar

from analysis.base.errors import InputError
from analysis.base.plain_text import in_bytes, one_line
from monitor.base.urls import origin_of
from monitor.config.settings import FetchSettings
from monitor.fetch.addresses import AddressPolicy
from monitor.fetch.connections import Connection, Guard, Route
from monitor.fetch.fetch_errors import TIMED_OUT, FetchError
from monitor.fetch.http_messages import Response
from monitor.fetch.idle_connections import IdleConnections
from snapshots.archives.decompression import decoded

REDIRECTS = frozenset({301, 302, 303, 307, 308})
ACCEPT_ENCODING = "gzip, deflate, br"

_DECODED = frozenset({"gzip", "x-gzip", "deflate", "br"})
_ASK_PLAINLY = "ask for it plainly, with `domdrift edit PAGE --header 'Accept-Encoding: identity'`"
# OpenSSL's codes for a chain that does not lead to a certificate that we trust.
_UNKNOWN_ISSUER = frozenset({2, 18, 19, 20, 21})
_UNDECODABLE = frozenset({"compress", "x-compress", "dcb", "dcz"})
_CA_VARIABLES = ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE")
_CHUNK_BYTES = 1 << 18
_LEGACY_SERVER_CONNECT = 0x4  # Python names it from 3.12.
_TRANSFER_ERRORS = (OSError, urllib3.exceptions.HTTPError, HTTPException, ValueError)
# The wait for the rest of a stated length, once a compressed stream has ended.
_SECONDS_AFTER_THE_END = 2.0

_idle = IdleConnections()


def exchange(
    request: requests.PreparedRequest,
    settings: FetchSettings,
    *,
    jar: RequestsCookieJar,
    proxy: str | None,
    reach: AddressPolicy,
    seconds: float,
    keep_bytes: int | None = None,
) -> Response:
    """Send the request and return its response. With `keep_bytes`, a longer body is cut there and is no error."""
    url = str(request.url)
    began = time.monotonic()
    guard = Guard(seconds, AddressPolicy.ANY if proxy else reach, settings.max_headers)
    connection = None
    is_reusable = False
    try:
        route = _route_of(request, settings, proxy)
        with guard:
            connection, raw = _send_on_idle(request, route, guard) or (Connection(route), None)
            if raw is None:
                raw = connection.send(request, guard)
            with closing(raw):
                headers = {name.lower(): value for name, value in raw.headers.itermerged()}
                lines = tuple(raw.headers.iteritems())
                if "set-cookie" in headers:
                    extract_cookies_to_jar(jar, request, raw)  # type: ignore[no-untyped-call, unused-ignore]
                if raw.status in REDIRECTS and "location" in headers:
                    headers["location"] = raw.headers.getlist("location")[0]  # Repeats come joined by commas.
                    body = None
                else:
                    body = _read_body(raw, connection, guard, settings.max_body, keep_bytes)
                is_read = raw.length_remaining == 0 or (raw.chunked and raw.isclosed())
        if guard.seconds_left <= 0:  # A body with no stated length seems to end well when it is cut.
            raise out_of_time(settings)
        address = None if proxy else connection.address
        # After a server's error, a new connection may reach a sounder machine.
        is_reusable = is_read and 200 <= raw.status < 500 and connection.is_open()
    except _TRANSFER_ERRORS as error:
        if guard.seconds_left <= 0:
            raise out_of_time(settings) from error
        raise _explain(error, bool(connection and connection.failed_at_proxy)) from error
    finally:
        if connection and is_reusable:
            _idle.keep(connection)
        elif connection:
            connection.close()
    conditional = "If-None-Match" in request.headers or "If-Modified-Since" in request.headers
    return Response(url, raw.status, headers, body, address, time.monotonic() - began, conditional, header_lines=lines)


def _route_of(request: requests.PreparedRequest, settings: FetchSettings, proxy: str | None) -> Route:
    scheme, host, _ = origin = origin_of(str(request.url))
    tls = None
    if scheme == "https" or (proxy and origin_of(proxy)[0] == "https"):
        tls = _tls_context(_ca_bundle(settings), host in settings.legacy_tls)
    return Route(origin, proxy, tls, request.headers.get("Authorization"))


def _send_on_idle(
    request: requests.PreparedRequest, route: Route, guard: Guard
) -> tuple[Connection, urllib3.HTTPResponse] | None:
    """Send the request on an idle connection. Return None if it is to be sent on a new one.

    A server may close an idle connection just as a request arrives, so only one that is safe to repeat is tried.
    """
    if request.method not in ("GET", "HEAD") or request.body:
        return None
    connection = _idle.take(route, guard.reach)
    if connection is None:
        return None
    try:
        raw = connection.send(request, guard)
    except BaseException as error:
        connection.close()
        if isinstance(error, _TRANSFER_ERRORS) and guard.seconds_left > 0:
            return None
        raise
    if raw.status != 408:  # That is how some servers say that they are closing it.
        return connection, raw
    raw.close()
    connection.close()
    return None


def out_of_time(settings: FetchSettings) -> FetchError:
    return FetchError(f"{TIMED_OUT} ({settings.timeout:g} s)", permanent=True)


def _read_body(
    raw: urllib3.HTTPResponse, connection: Connection, guard: Guard, max_body: int, keep_bytes: int | None
) -> bytes:
    codings = raw.headers.get("content-encoding", "").lower().replace(",", " ").split()
    if unasked := _UNDECODABLE.intersection(codings):
        raise FetchError(f"the body is compressed with {min(unasked)}; {_ASK_PLAINLY}", permanent=True)
    # Servers put anything there, such as a charset, and urllib3 would take it for deflate.
    known = raw.headers["content-encoding"] = ", ".join(coding for coding in codings if coding in _DECODED)
    # A compressed stream marks its own end, and some servers state the length that the body had before.
    raw.enforce_content_length = not known
    body = bytearray()
    for chunk in _chunks(raw, connection, guard, bool(known)):
        body += chunk
        if keep_bytes is not None and len(body) >= keep_bytes:
            return bytes(body[:keep_bytes])
        if keep_bytes is None and len(body) > max_body:
            raise FetchError(f"the body is larger than fetch.max_body ({in_bytes(max_body)})", permanent=True)
    if raw.length_remaining != 0 and not raw.chunked and _ends_early(raw):
        raise IncompleteRead(b"")
    try:  # We do not ask for it, but archives and caches replay it.
        return decoded(bytes(body), "zstd" * ("zstd" in codings), max_body)
    except InputError as error:
        raise FetchError(f"the body cannot be read: {error}", permanent=True) from None


def _chunks(raw: urllib3.HTTPResponse, connection: Connection, guard: Guard, is_compressed: bool) -> Iterator[bytes]:
    """Yield the decoded body. A server that states too great a length for a compressed one is not waited for."""
    seems_whole = False
    while guard.seconds_left > 0:
        try:
            chunk = raw.read1(_CHUNK_BYTES, decode_content=is_compressed)
        except urllib3.exceptions.ReadTimeoutError:
            if seems_whole:
                return
            raise
        if not chunk:
            return
        yield chunk
        if is_compressed and raw.length_remaining and not _ends_early(raw):
            seems_whole = True
            connection.limit_silence(_SECONDS_AFTER_THE_END)


def _ends_early(raw: urllib3.HTTPResponse) -> bool:
    """Tell whether a compressed stream was cut. Only the decompressor knows, and urllib3 does not ask it."""
    decoder = getattr(raw, "_decoder", None)
    if getattr(decoder, "_state", None):  # A whole gzip stream was read, and a browser ignores what follows it.
        return False
    stream: Any = getattr(decoder, "_obj", None)
    if stream is None:  # No byte came, or there are several codings.
        return bool(raw.length_remaining)
    return not (stream.is_finished() if hasattr(stream, "is_finished") else getattr(stream, "eof", True))


def _ca_bundle(settings: FetchSettings) -> str:
    chosen = (settings.ca_bundle, *map(os.environ.get, _CA_VARIABLES))
    return next(filter(None, chosen), requests.utils.DEFAULT_CA_BUNDLE_PATH)


@cache
def _tls_context(bundle: str, is_legacy: bool) -> ssl.SSLContext:
    context = urllib3.util.create_urllib3_context()
    if is_legacy:
        context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
        context.set_ciphers("DEFAULT:@SECLEVEL=0")
        context.options |= _LEGACY_SERVER_CONNECT
    path = Path(bundle).expanduser()
    try:
        context.load_verify_locations(*((None, path) if path.is_dir() else (path, None)))
    except OSError:
        raise InputError(f"No certificates could be read from {bundle}. Check fetch.ca_bundle.") from None
    return context


def _explain(error: BaseException, is_at_proxy: bool) -> FetchError:
    """Put the error in our own words, as the libraries' messages repeat URLs and headers, which may hold secrets."""
    causes = list(_causes(error))
    where = " at the proxy" if is_at_proxy else ""
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            cure = "; add the certificate of its issuer to fetch.ca_bundle" * (cause.verify_code in _UNKNOWN_ISSUER)
            reason = f"the TLS certificate is not trusted{where}: {cause.verify_message}{cure}"
            return FetchError(reason, permanent=True)
        if isinstance(cause, ssl.SSLError):
            said = (cause.reason or "no reason given").lower().replace("_", " ")
            return FetchError(f"TLS failed{where}: {said}; if the server is old, add its host to fetch.legacy_tls")
        if isinstance(cause, urllib3.exceptions.DecodeError):
            return FetchError(f"the compressed body is corrupt; {_ASK_PLAINLY}")
        if isinstance(cause, IncompleteRead):
            return FetchError("the transfer was cut off")
    root = causes[-1]
    if isinstance(error, ValueError | InvalidURL):
        return FetchError("the request could not be sent: check the page's URL, headers and proxy", permanent=True)
    if isinstance(root, OSError):
        return FetchError(f"the connection failed{where}: {one_line(root.strerror or str(root), 100).lower()}")
    return FetchError("the transfer was cut off" if "ended" in str(root) else "the answer was not valid HTTP")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        wrapped = (getattr(error, "reason", None), *error.args, error.__cause__)
        error = next((inner for inner in wrapped if isinstance(inner, BaseException)), None)
