"""The dashboard's token, the link that signs in with it, and the token that can only push."""

import secrets
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlencode

from analysis.base.errors import InputError
from monitor.alerts.dashboard_links import dashboard_url
from monitor.base.secrets import expand
from monitor.config.settings import base_url
from monitor.home import Home

TOKEN_FILE = "web-token"
PUSH_TOKEN_FILE = "push-token"
_SHORTEST_TOKEN = 16


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def sign_in_link(home: Home, port: int | None = None) -> str:
    if (base := base_url(home.settings.web, port) if port else dashboard_url(home)) is None:
        raise InputError(f"Another program has port {home.settings.web.port}. Give this home its own web.port.")
    return f"{base}/sign-in?{urlencode({'token': token_of(home)})}"


def token_of(home: Home) -> str:
    return _token(home.path / TOKEN_FILE, home.settings.web.token)


def push_token_of(home: Home) -> str:
    return _token(home.path / PUSH_TOKEN_FILE, None)


def _token(file: Path, setting: str | None) -> str:
    if not setting and not file.exists():
        # Linked into place, so that it is never seen half written, and two programs agree on one.
        with NamedTemporaryFile("w", dir=file.parent, prefix=f".{file.name}") as draft:
            print(secrets.token_urlsafe(32), file=draft, flush=True)
            with suppress(FileExistsError):
                file.hardlink_to(draft.name)
    token = expand(setting) if setting else file.read_text(errors="replace").strip()
    if len(token) < _SHORTEST_TOKEN:
        place = "web.token" if setting else file
        raise InputError(f"The token in {place} has under {_SHORTEST_TOKEN} characters. Lengthen it, or remove it.")
    return token
