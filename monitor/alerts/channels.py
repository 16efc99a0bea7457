"""The channels in the settings, and which of them an alert goes to."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import sha256

from monitor.config.settings import AlertSettings, Recipients, RouteSettings
from snapshots.tables.pages import Page

_SCHEME = re.compile(r"([a-z0-9]{1,20})://", re.IGNORECASE)


@dataclass(frozen=True)
class Channel:
    setting: str  # Where it is written, such as "alerts.urls[1]".
    url: str = field(repr=False)
    secret: str | None = field(default=None, repr=False)  # Only a webhook has one.

    @property
    def is_webhook(self) -> bool:
        return self.secret is not None

    @property
    def label(self) -> str:
        """Its name in the outbox and in messages. Even a URL's host can be a token, so only its scheme is shown."""
        scheme = _SCHEME.match(self.url)
        kind = "webhook" if self.is_webhook else scheme[1].lower() if scheme else "apprise"
        return f"{kind}-{sha256(self.url.encode()).hexdigest()[:8]}"


def all_channels(settings: AlertSettings) -> dict[str, Channel]:
    """By label, as are the others here."""
    return _channels(settings, [True] * len(settings.routes))


def incident_channels(settings: AlertSettings, page: Page | None, owner: str | None) -> dict[str, Channel]:
    return _channels(settings, [_takes(route, page, owner) for route in settings.routes])


def report_channels(settings: AlertSettings) -> dict[str, Channel]:
    return _channels(settings, [route.send_report for route in settings.routes], general=settings.send_report)


def _takes(route: RouteSettings, page: Page | None, owner: str | None) -> bool:
    if page is None:
        return owner in route.owners
    named = page.name in route.pages or page.url in route.pages
    return named or (owner or page.options.owner) in route.owners or not set(route.tags).isdisjoint(page.tags)


def _channels(settings: AlertSettings, chosen: list[bool], *, general: bool = True) -> dict[str, Channel]:
    sections: dict[str, Recipients] = {"alerts": settings} if general else {}
    sections |= {f"alerts.routes[{index + 1}]": route for index, route in enumerate(settings.routes) if chosen[index]}
    found: dict[str, Channel] = {}
    for key, section in sections.items():
        for channel in _written_in(section, key):
            found.setdefault(channel.label, channel)
    return found


def _written_in(section: Recipients, key: str) -> Iterable[Channel]:
    for number, url in enumerate(section.urls, start=1):
        yield Channel(f"{key}.urls[{number}]", url)
    for number, webhook in enumerate(section.webhooks, start=1):
        yield Channel(f"{key}.webhooks[{number}]", webhook.url, webhook.secret)
