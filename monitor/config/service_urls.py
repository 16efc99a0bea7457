"""Checks the URLs of alert channels and other services, which may hold secrets."""

import logging
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from analysis.base.errors import InputError
from monitor.base.secrets import expand

if TYPE_CHECKING:
    from apprise import NotifyBase


def check_service_url(url: object) -> str:
    if not isinstance(url, str):
        raise InputError("An Apprise URL is text. Put it in quotes.")
    if _can_be_expanded(url):
        apprise_service(url)
    return url


def check_http_url(url: object) -> str:
    try:
        if not _can_be_expanded(str(url)):
            return str(url)
        parts = urlsplit(expand(str(url)))
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return str(url)
    except ValueError:
        pass
    raise InputError("It is not an HTTP URL. Write it as https://HOST/PATH.")


def _can_be_expanded(url: str) -> bool:
    """A shell that lacks the daemon's secrets must still be able to run commands."""
    try:
        expand(url)
    except InputError:
        return False
    return True


def apprise_service(url: str) -> "NotifyBase":
    from apprise import Apprise, AppriseAsset

    # Only its debug messages say why a connection failed. They are read here, and must reach no log.
    logging.getLogger("apprise").propagate = False
    logging.getLogger("apprise").setLevel(logging.DEBUG)
    # The caller keeps the time: Apprise's own limit uses threads that would hold up our exit.
    asset = AppriseAsset(service_timeout=0, app_id="domdrift", app_desc="domdrift")
    try:
        service = Apprise.instantiate(expand(url), asset=asset)
    except (ValueError, TypeError):
        service = None
    if service is None:
        raise InputError(
            "It is not a URL that Apprise can use. Check its scheme and its parts, as in "
            "mailtos://USER:PASSWORD@example.org or json://HOST/PATH."
        )
    return service
