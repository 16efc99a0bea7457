"""Which addresses a page may lead us to."""

import socket
import threading
from concurrent.futures import Future
from enum import Enum
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from monitor.fetch.fetch_errors import FetchError

# These IPv6 ranges carry an IPv4 address in their last 32 bits: NAT64, and the old compatible form.
_CARRIERS = (ip_network("64:ff9b::/96"), ip_network("::/96"))
_LOCAL_NAT64 = ip_network("64:ff9b:1::/48")


class AddressPolicy(Enum):
    ANY = "any"  # The operator typed the URL, or the settings allow everything.
    NOT_LINK_LOCAL = "not link-local"  # A private page sent us on. Cloud metadata services are link-local.
    PUBLIC = "public"

    def admits(self, address: str) -> bool:
        if self is AddressPolicy.PUBLIC:
            return is_public(address)
        return self is AddressPolicy.ANY or not _innermost(address).is_link_local

    def admitted(self, host: str, addresses: list[str]) -> list[str]:
        if allowed := [address for address in addresses if self.admits(address)]:
            return allowed
        raise FetchError(
            f"refused to be led to {host}, which is not a public address; fetch.allow_private would allow it",
            permanent=True,
        )


def is_public(address: str) -> bool:
    parsed = _innermost(address)
    if isinstance(parsed, IPv6Address) and (parsed.is_site_local or parsed in _LOCAL_NAT64):
        return False
    return parsed.is_global and not parsed.is_multicast


def address_policy_of(addresses: list[str]) -> AddressPolicy:
    """How far a page that came from these addresses may lead us: the same rule as for a redirect."""
    return AddressPolicy.PUBLIC if not addresses or any(map(is_public, addresses)) else AddressPolicy.NOT_LINK_LOCAL


def resolve(host: str, seconds: float) -> list[str]:
    """The host's addresses. The system's resolver has no time limit, so it is waited for from another thread."""
    try:
        return [str(ip_address(host))]
    except ValueError:
        pass
    response: Future[list[str]] = Future()

    def look_up() -> None:
        try:
            response.set_result([str(entry[4][0]) for entry in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)])
        except (OSError, UnicodeError):
            response.set_exception(FetchError(f"the host name {host} was not found in the DNS"))

    threading.Thread(target=look_up, daemon=True).start()
    return response.result(seconds)


def resolve_if_possible(host: str, seconds: float) -> list[str]:
    """For a host behind a proxy, whose name perhaps only the proxy knows."""
    if host.rstrip(".").rpartition(".")[2] == "localhost":
        return ["127.0.0.1"]
    try:
        return resolve(host, seconds)
    except (FetchError, TimeoutError):
        return []


def _innermost(address: str) -> IPv4Address | IPv6Address:
    parsed = ip_address(address)
    if isinstance(parsed, IPv4Address):
        return parsed
    if any(parsed in carrier for carrier in _CARRIERS):
        return IPv4Address(int(parsed) & 0xFFFFFFFF)
    return parsed.ipv4_mapped or parsed.sixtofour or parsed
