"""Makes a group into a message, and hands it to one channel within the time allowed."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from datetime import datetime
from functools import lru_cache, partial
from pathlib import Path
from typing import TypeVar
from uuid import uuid4

from platformdirs import user_data_path

from analysis.base.errors import DomdriftError
from monitor.alerts import apprise_client
from monitor.alerts.alert_groups import Group
from monitor.alerts.apprise_client import Attachment, DeliveryError
from monitor.alerts.channels import Channel
from monitor.alerts.dashboard_links import incidents_url
from monitor.config.settings import Settings
from monitor.home import Home
from reports.messages.alert_text import TEST, Text, alert_text
from snapshots.tables import pages, report_files
from snapshots.tables.outbox import Event

Result = TypeVar("Result")

_TONES = {
    Event.OPENED: "failure",
    Event.PATCHED: "info",
    Event.REMINDER: "warning",
    Event.RECOVERED: "success",
    Event.REPORT: "info",
}
# After this many failures the attachment itself may be what the channel refuses.
_FAILURES_BEFORE_BARE = 3
_LONGEST_DRAWING_SECONDS = 60
_PLOTS_KEPT = 16

log = logging.getLogger(__name__)


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """On a daemon thread, so that a server which never answers cannot keep the program from ending."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:  # noqa: BLE001 - raised again by the future
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def within_limit(work: Callable[[], None], settings: Settings) -> None:
    seconds = settings.alerts.timeout
    future = in_background(work)
    if not wait([future], seconds).done:
        raise DeliveryError(f"it took longer than alerts.timeout ({seconds:g} s)")
    if error := future.exception():
        # Only our own words are known to be free of secrets.
        said = str(error) if isinstance(error, DomdriftError) else f"sending failed ({type(error).__name__})"
        raise DeliveryError(said.removesuffix(".")) from None


def send_directly(channel: Channel, event: str, text: Text, tone: str, settings: Settings, now: datetime) -> None:
    """A message that is not in the outbox, and needs no store."""
    from monitor.alerts.webhook import post

    if channel.is_webhook:
        fields = {"id": str(uuid4()), "event": event} | _text_fields(text)
        within_limit(partial(post, channel, fields, None, settings, now), settings)
    else:
        within_limit(partial(apprise_client.notify, channel.url, text.title, text.body, tone, None), settings)


def _text_fields(text: Text) -> dict[str, object]:
    return {"title": text.title, "body": text.body}


def program_of(home_path: Path) -> tuple[str, ...]:
    """How a reader calls domdrift on this home."""
    return ("domdrift",) if home_path == user_data_path("domdrift") else ("domdrift", "--home", str(home_path))


class Sender:
    """Its methods raise DeliveryError. Several channels' threads share it, and so share its plots."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._drawing = threading.Lock()
        self._plot = lru_cache(_PLOTS_KEPT)(self._draw)

    def text(self, group: Group) -> Text:
        if report := group.rows[0].report:
            return Text(report.title, report.body)
        link = incidents_url(self._home)
        return alert_text(group.event, group.incidents, program_of(self._home.path), group.network, link, group.changes)

    def send(self, channel: Channel, group: Group) -> None:
        attachment = self._attachment(channel, group)
        try:
            within_limit(partial(self._send, channel, group, attachment), self._home.settings)
        except DeliveryError:
            if attachment is None or group.rows[0].failures < _FAILURES_BEFORE_BARE:
                raise
            within_limit(partial(self._send, channel, group, None), self._home.settings)

    def send_test(self, channel: Channel) -> None:
        send_directly(channel, "test", TEST, "info", self._home.settings, self._home.clock.now())

    def _send(self, channel: Channel, group: Group, attachment: Attachment | None) -> None:
        text = self.text(group)
        if not channel.is_webhook:
            apprise_client.notify(channel.url, text.title, text.body, _TONES[group.event], attachment)
            return
        from monitor.alerts.webhook import incident_fields, post

        fields: dict[str, object] = {"id": group.rows[0].alert_id, "event": group.event}
        if group.incidents:
            fields |= {"incident": incident_fields(group.incidents[0]), "own_network": bool(group.network)}
        post(channel, fields | _text_fields(text), attachment, self._home.settings, self._home.clock.now())

    def _attachment(self, channel: Channel, group: Group) -> Attachment | None:
        report = group.rows[0].report
        try:
            if not (report if channel.is_webhook else apprise_client.takes_attachments(channel.url)):
                return None
        except DomdriftError:  # Sending will say what is wrong with the channel.
            return None
        try:
            if report:
                return Attachment("domdrift-report.pdf", "application/pdf", self._pdf(report.path))
            worst = group.incidents[0]
            if worst.page_id is None or group.network or group.event in (Event.RECOVERED, Event.PATCHED):
                return None
            with self._drawing:
                return self._plot(worst.page_id, worst.noticed_at)
        except Exception as error:  # noqa: BLE001 - the alert matters more than its picture
            log.warning("An alert goes without its attachment, which failed with %s.", type(error).__name__)
            return None

    def _pdf(self, path: str) -> bytes:
        with self._home.store.read() as db:
            return report_files.read(db, path) or Path(path).read_bytes()

    def _draw(self, page_id: int, since: datetime) -> Attachment | None:
        from reports.pdf.output_folder import png_name
        from reports.pdf.page_sheet import page_png

        store = self._home.store
        with store.read() as db:
            page = pages.with_id(db, page_id)
        if page is None:
            return None
        drawing = in_background(partial(page_png, store, page, since, max(since, self._home.clock.now())))
        return Attachment(png_name(page), "image/png", drawing.result(_LONGEST_DRAWING_SECONDS))
