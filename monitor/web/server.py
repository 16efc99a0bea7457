"""Serves the dashboard with waitress, on threads of its own."""

import logging
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from analysis.base.errors import DomdriftError, InputError
from monitor.alerts.dashboard_links import announced
from monitor.config.settings import base_url
from monitor.home import Home

# Clients of the API can hold some of them, while they wait for a check.
_THREADS = 64
_STOP_CHECK_SECONDS = 0.1

log = logging.getLogger(__name__)


@contextmanager
def serving(home: Home, port: int | None = None) -> Iterator[int]:
    """Yields the port. Given 0, it takes one that is free."""
    settings = home.settings.web
    with _listening(settings.host, settings.port if port is None else port) as listener:
        from waitress import wasyncore
        from waitress.server import create_server

        from monitor.web.app import LARGEST_REQUEST, create_app

        channels: dict[int, Any] = {}
        server: Any = create_server(
            create_app(home),
            channels,
            sockets=[listener],
            threads=_THREADS,
            ident="domdrift",
            max_request_body_size=max(LARGEST_REQUEST, home.settings.fetch.max_body) + 1,
            clear_untrusted_proxy_headers=False,  # They are never believed, but they show that there is a proxy.
        )
        stopped = threading.Event()

        def answer() -> None:
            while not stopped.is_set():
                wasyncore.loop(_STOP_CHECK_SECONDS, use_poll=True, map=channels, count=1)

        thread = threading.Thread(target=answer, daemon=True)
        thread.start()
        try:
            with announced(home, bound := listener.getsockname()[1]):
                yield bound
        finally:
            stopped.set()
            thread.join()
            server.task_dispatcher.shutdown(timeout=1)
            wasyncore.close_all(channels)


@contextmanager
def beside_daemon(home: Home) -> Iterator[None]:
    """The checks matter more than the dashboard, so a failure to serve it is only logged."""
    with ExitStack() as stack:
        if home.settings.web.enabled:
            try:
                stack.enter_context(serving(home))
            except (DomdriftError, OSError) as error:
                log.warning("The dashboard is not served, so alerts will have no link to it. %s", error)
            else:
                log.info("The dashboard is at %s/ (`domdrift serve --link` signs you in).", base_url(home.settings.web))
        yield


def _listening(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise InputError(
            f"Port {port} of {host} cannot be used: {cause}. Change web.port or --port, or web.host."
        ) from None
