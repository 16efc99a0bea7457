"""Tells a service elsewhere that a round has ended, so that it can notice when none does."""

import re
from functools import partial

from monitor.alerts.apprise_client import DeliveryError
from monitor.alerts.sender import within_limit
from monitor.alerts.webhook import call
from monitor.base.secrets import expand
from monitor.base.urls import host_of
from monitor.config.settings import Settings


def ping(settings: Settings) -> str | None:
    """What went wrong, if anything did, in words that hold no part of the URL."""
    if not (url := settings.operations.heartbeat):
        return None
    try:
        within_limit(partial(_get, url, settings), settings)
    except DeliveryError as error:
        return f"The heartbeat was not sent to operations.heartbeat: {error}."
    return None


def _get(template: str, settings: Settings) -> None:
    url = expand(template)
    try:
        call("GET", url, {}, None, settings)
    except DeliveryError as error:  # Even the host can be a token.
        host = re.escape(host_of(url) or url)
        raise DeliveryError(re.sub(rf"(?<![\w.]){host}(?!\w)", "…", str(error))) from None
