"""Apprise, which speaks to mail, chat and push services. Its messages may quote secrets, so none is passed on."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from analysis.base.errors import DomdriftError
from analysis.base.plain_text import one_line
from analysis.base.secrets import hide
from monitor.config.service_urls import apprise_service
from reports.messages.alert_text import fitted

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


def takes_attachments(url: str) -> bool:
    return bool(apprise_service(url).attachment_support)


def notify(url: str, title: str, body: str, tone: str, attachment: Attachment | None) -> None:
    """`tone` is one of Apprise's types: info, success, warning or failure."""
    from apprise import Apprise, NotifyFormat
    from apprise.attachment.memory import AttachMemory

    service = apprise_service(url)
    title = one_line(hide(title), service.title_maxlen or service.body_maxlen // 3)
    title = title.replace("=?", "= ?")  # A mail reader would decode what looks like an encoded word.
    if (
        service.resolve_format(NotifyFormat.TEXT) != NotifyFormat.TEXT
    ):  # Apprise escapes the body, not always the title.
        title = title.translate(str.maketrans("<>[]", "‹›()"))
    body = fitted(hide(body), _room(service, title))
    attach = attachment and AttachMemory(attachment.content, attachment.name, attachment.media_type)  # type: ignore[no-untyped-call]
    with Apprise(service).notify(
        body, title, tone, NotifyFormat.TEXT, attach=attach, log_level=logging.DEBUG
    ) as result:
        if not result:
            raise DeliveryError(
                _cause(entry.message for entry in result.logs() if _tells_why(entry.level, entry.message))
            )


def _room(service: Any, title: str) -> int:
    """A service with no title gets it in the body. Escaping makes a text somewhat longer."""
    return int((service.body_maxlen - (0 if service.title_maxlen > 0 else len(title) + 10)) * 0.9)


def _tells_why(level: str, message: str) -> bool:
    return level in ("WARNING", "ERROR") or message.startswith("Socket Exception")


def _cause(messages: Iterable[str]) -> str:
    said = " ".join(messages).lower()
    if status := re.search(r"error=([1-5]\d\d)\b", said):
        return f"the server answered {status[1]}"
    return next((cause for sign, cause in _CAUSES.items() if re.search(sign, said)), "the service refused the message")
