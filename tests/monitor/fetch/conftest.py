import socket
from ipaddress import ip_address

import pytest

from monitor.config.settings import FetchSettings
from monitor.fetch.fetcher import Fetcher
from monitor.fetch.http_messages import Request


@pytest.fixture(autouse=True)
def dns(monkeypatch):
    """Each host name's addresses. The real resolver is never asked, and nothing but loopback can be connected to."""
    names = {}

    def getaddrinfo(host, port, *_, **__):
        try:
            addresses = names.get(host) or [str(ip_address(host))]
        except ValueError:
            raise socket.gaierror(socket.EAI_NONAME, "Name or service not known") from None
        assert all(address.startswith("127.") for address in addresses)
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (address, port)) for address in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return names


@pytest.fixture
def new_fetcher(clock):
    return lambda **settings: Fetcher(FetchSettings(**{"host_delay": 0, "retries": 0, "timeout": 20} | settings), clock)


@pytest.fixture
def fetch(new_fetcher):
    """Fetches a Request, or a URL without asking robots.txt, under these settings."""

    def run(request, **settings):
        return new_fetcher(**settings).fetch(Request(request, robots=False) if isinstance(request, str) else request)

    return run
