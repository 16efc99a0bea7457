"""URLs as people type them, brought to one spelling."""

import re
from urllib.parse import urlsplit, urlunsplit

import idna

from analysis.base.errors import InputError
from analysis.base.plain_text import one_line
from monitor.base.secrets import fit_to_quote, without_login

_DEFAULT_PORTS = {"http": 80, "https": 443}
_HAS_SCHEME = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*:(?!\d+([/?#]|$))")
_HOST = re.compile(r"[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*\.?|[0-9a-f:.]*:[0-9a-f:.]*")
# PostgreSQL indexes no more than about 2,700 bytes.
_LONGEST_URL = 2_600


def split_url(typed: str, *, keep_fragment: bool = False) -> tuple[str, str | None]:
    """The URL in its one spelling, and the "user:password" that it held, if any."""
    text = typed.strip()
    try:
        if one_line(text) != text or len(text.encode()) > _LONGEST_URL:
            raise ValueError(f"it holds control characters, or is longer than {_LONGEST_URL:,} bytes")
        parts = urlsplit(text if _HAS_SCHEME.match(text) else "https://" + text.removeprefix("//"))
        if parts.scheme not in _DEFAULT_PORTS:
            raise ValueError("only http and https are fetched")
        host = _ascii_host(parts.hostname or "")
        port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    except ValueError as error:
        shown = fit_to_quote(without_login(text))
        cause = error if shown == without_login(text) else "a login needs the scheme before it, and %-escapes for / ? #"
        raise InputError(
            f"{one_line(shown, 100)!r} is not a page's URL: {cause}. Write it as https://example.org/page."
        ) from None
    url = urlunsplit((parts.scheme, host + port, parts.path or "/", parts.query, parts.fragment * keep_fragment))
    return url, parts.netloc.rpartition("@")[0] or None


def server_of(url: str) -> str:
    """The host with its port."""
    return urlsplit(url).netloc


def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def origin_of(url: str) -> tuple[str, str, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or _DEFAULT_PORTS.get(parts.scheme)


def _ascii_host(host: str) -> str:
    if not host.isascii():
        host = idna.encode(host, uts46=True).decode()
    if not _HOST.fullmatch(host):
        raise ValueError("it has no valid host name")
    return f"[{host}]" if ":" in host else host
