"""Apprise, which speaks to mail, chat and push services. Its messages may quote secrets, so none is passed on."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from analysis.errors import DomdriftError, InputError
from monitor.secrets import expand

if TYPE_CHECKING:
    from apprise import NotifyBase

_CAUSES = {
    r"connection refused": "the connection was refused",
    r"timed out": "the server did not answer in time",
    r"name or service|name resolution|nodename": "the server's name was not found",
    r"certificate": "the TLS certificate is not trusted",
    r"starttls|\bssl\b": "TLS failed",
    r"\(53[045],|authentication": "the login was refused",
    r"connection": "the connection failed",
}


class DeliveryError(DomdriftError):
    """The channel did not take the message, and can be tried again. The text holds no secret."""


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    content: bytes


def check_service_url(url: object) -> str:
    if not isinstance(url, str):
        raise InputError("An Apprise URL is text. Put it in quotes.")
    if _can_be_expanded(url):
        _service(url)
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


def takes_attachments(url: str) -> bool:
    return bool(_service(url).attachment_support)


def notify(url: str, title: str, body: str, tone: str, attachment: Attachment | None) -> None:
    """`tone` is one of Apprise's types: info, success, warning or failure."""
    from apprise import Apprise, NotifyFormat
    from apprise.attachment.memory import AttachMemory

    service = _service(url)
    title = title.replace("=?", "= ?")  # A mail reader would decode what looks like an encoded word.
    if (
        service.resolve_format(NotifyFormat.TEXT) != NotifyFormat.TEXT
    ):  # Apprise escapes the body, not always the title.
        title = title.translate(str.maketrans("<>[]", "‹›()"))
    attach = attachment and AttachMemory(attachment.content, attachment.name, attachment.media_type)  # type: ignore[no-untyped-call]
    with Apprise(service).notify(
        body, title, tone, NotifyFormat.TEXT, attach=attach, log_level=logging.DEBUG
    ) as result:
        if not result:
            raise DeliveryError(
                _cause(entry.message for entry in result.logs() if _tells_why(entry.level, entry.message))
            )


def _can_be_expanded(url: str) -> bool:
    """A shell that lacks the daemon's secrets must still be able to run commands."""
    try:
        expand(url)
    except InputError:
        return False
    return True


def _service(url: str) -> "NotifyBase":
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


def _tells_why(level: str, message: str) -> bool:
    return level in ("WARNING", "ERROR") or message.startswith("Socket Exception")


def _cause(messages: Iterable[str]) -> str:
    said = " ".join(messages).lower()
    if status := re.search(r"error=([1-5]\d\d)\b", said):
        return f"the server answered {status[1]}"
    return next((cause for sign, cause in _CAUSES.items() if re.search(sign, said)), "the service refused the message")
