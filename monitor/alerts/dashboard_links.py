"""Where this home's dashboard is. Another home on the machine may have its port."""

import fcntl
import socket
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256

from monitor.config.settings import base_url
from monitor.home import Home

_PORT_FILE = ".dashboard-port"


@contextmanager
def announced(home: Home, port: int) -> Iterator[None]:
    """While it is served. Of two dashboards on one home, the first is linked to."""
    with (home.path / _PORT_FILE).open("a+") as file:
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            file.truncate(0)
            print(port, file=file, flush=True)
        yield


def dashboard_url(home: Home) -> str | None:
    """None if its port is another program's."""
    settings = home.settings.web
    if settings.url or (port := _served_port(home)):
        return settings.url or base_url(settings, port)
    return base_url(settings) if is_port_free(settings.host, settings.port) else None


def incidents_url(home: Home) -> str | None:
    """For alerts. While nothing is served, the link names the home, as any home may come to serve on that port."""
    settings = home.settings.web
    if settings.url or _served_port(home):
        return f"{dashboard_url(home)}/incidents"
    return f"{base}/incidents?home={home_tag(home)}" if settings.enabled and (base := dashboard_url(home)) else None


def home_tag(home: Home) -> str:
    """The machines of a cluster have one between them."""
    return sha256((home.settings.store.url or str(home.path.resolve())).encode(errors="replace")).hexdigest()[:6]


def _served_port(home: Home) -> int | None:
    with suppress(OSError, ValueError), (home.path / _PORT_FILE).open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return int(file.read())
    return None


def is_port_free(host: str, port: int) -> bool:
    """Tell whether a server could listen there."""
    # It binds without listening, which keeps no server from starting meanwhile.
    with suppress(OSError), socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        probe.bind((host, port))
        return True
    return False
