"""Stops the scraper's own connections. That keeps runs repeatable, and is no security boundary."""

from __future__ import annotations

import socket
from typing import Any, NoReturn

from .failures import RunError


class StoppedError(RunError, OSError):
    """An OSError, so that a library which can do without the network goes on."""


def stop_connections() -> None:
    def stop(address: Any) -> NoReturn:
        where = ":".join(map(str, address[:2])) if isinstance(address, tuple) else address
        raise StoppedError("connection", f"it tried to connect to {where}, and its wrapper does not allow the network")

    def look_up(host: Any, port: Any = None, *_: Any, **__: Any) -> NoReturn:
        stop((host.decode() if isinstance(host, bytes) else host, port) if port else host)

    for name in ("connect", "connect_ex", "sendto"):
        setattr(socket.socket, name, lambda _, *arguments: stop(arguments[-1]))
    for name in ("getaddrinfo", "gethostbyname", "gethostbyname_ex"):
        setattr(socket, name, look_up)
