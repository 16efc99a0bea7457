"""Empties the outbox. A row is marked after its channel took it, so a crash can repeat an alert but not lose it."""

import time
from collections.abc import Callable, Hashable
from concurrent import futures
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from monitor.alerts.alert_groups import Group, Grouping, is_round_in_progress
from monitor.alerts.alert_queue import follow_changed_channels, queue_reminders, queue_untold
from monitor.alerts.apprise_client import DeliveryError
from monitor.alerts.channels import Channel, all_channels
from monitor.alerts.flag_files import Flags
from monitor.alerts.lifecycle import end_for_removed_pages
from monitor.alerts.sender import Sender, in_background
from monitor.base.clock import Clock
from monitor.home import Home
from reports.messages.alert_text import Text
from snapshots.db.store import Store, StoreError
from snapshots.tables import outbox
from snapshots.tables.outbox import Delivery

_FIRST_BACK_OFF_SECONDS = 2
_LONGEST_BACK_OFF_SECONDS = 600
_STOP_CHECK_SECONDS = 0.2


@dataclass(frozen=True)
class Attempt:
    channel: Channel
    text: Text
    error: str | None

    def __str__(self) -> str:
        to = f"{self.channel.label} ({self.channel.setting})"
        if self.error is None:
            return f"Sent to {to}: {self.text.title}"
        return f"Not sent to {to}, and kept for another try: {self.text.title}. The cause: {self.error}."


def deliver(home: Home, *, everything: bool = False) -> list[Attempt]:
    """Send what is due, and wait for that. With `everything`, also what is backing off or may yet grow."""
    return Courier(home).deliver(everything=everything)


class Courier:
    """Each channel has a sender of its own, so that a slow one delays no other."""

    def __init__(self, home: Home, advance: Callable[[], None] = lambda: None) -> None:
        self._home, self._advance = home, advance
        # Alerts that a channel took, when the store could not record it.
        self._unmarked = Flags(home.path, "sent")
        self._sending: dict[str, Future[list[Attempt]]] = {}

    def deliver(self, *, everything: bool = False, wait: bool = True) -> list[Attempt]:
        """Unless it is to `wait`, it gives the attempts that have ended since it was last called."""
        home = self._home
        with home.lock("deliver", wait=everything) as held:
            if held:
                _mark_late(home.store, home.clock, self._unmarked)
                # A page can also be removed by expiring, or while it is being checked.
                end_for_removed_pages(home.store, home.clock)
                queue_untold(home)
                queue_reminders(home)
                follow_changed_channels(home)
                _withdraw_told_changes(home)
        channels, sender = all_channels(home.settings.alerts), Sender(home)
        with home.store.read() as db:
            due = outbox.channels_due(db, None if everything else home.clock.now())
        for label in (label for label in channels if label in due and label not in self._sending):
            self._sending[label] = in_background(partial(self._send, sender, channels[label], everything))
        while wait and futures.wait(self._sending.values(), _STOP_CHECK_SECONDS).not_done:
            home.clock.raise_if_stopping()
        ended = [self._sending.pop(label) for label, future in list(self._sending.items()) if future.done()]
        return [attempt for future in ended for attempt in future.result()]

    def _send(self, sender: Sender, channel: Channel, everything: bool) -> list[Attempt]:
        home = self._home
        with home.lock(f"deliver-{channel.label}", wait=everything) as held:
            if not held:
                return []
            _mark_late(home.store, home.clock, self._unmarked)
            return _serve(home, sender, self._unmarked, self._advance, channel, _ready(home, channel, everything))


def _withdraw_told_changes(home: Home) -> None:
    """A change is confirmed some minutes after it broke a wrapper, whose message has told people of both by then."""
    people = {label for label, channel in all_channels(home.settings.alerts).items() if not channel.is_webhook}
    with home.store.read() as db:
        if not people & outbox.channels_due(db, home.clock.now()):
            return
        grouping = Grouping(db, home.settings.alerts, home.clock)
        rows = (row for row in outbox.waiting(db) if row.channel in people)
        told = [(row, wrapper_id) for row in rows if (wrapper_id := grouping.told_already(row))]
    if told:
        with home.store.write() as db:
            for row, wrapper_id in told:
                outbox.withdraw(db, [row], f"it was told with incident {wrapper_id}")


def _ready(home: Home, channel: Channel, everything: bool) -> list[Group]:
    """A channel with one row due is offered all of its rows, so that they go out together and in order."""
    # Asked before the store is read: a round that ends in between would seem over with only some of its rows there.
    in_round = is_round_in_progress(home)
    with home.store.read() as db:
        grouping = Grouping(db, home.settings.alerts, home.clock)
        groups = grouping.groups(
            [row for row in outbox.waiting(db) if row.channel == channel.label], singly=channel.is_webhook
        )
        if not everything and not channel.is_webhook:
            groups = _complete(groups, partial(grouping.may_grow, in_round=in_round))
        elif not everything:
            groups = _complete(groups, grouping.awaits_search)
    return groups if everything or any(row.due_at <= home.clock.now() for one in groups for row in one.rows) else []


def _complete(groups: list[Group], must_wait: Callable[[Group], bool]) -> list[Group]:
    complete = []
    held: set[Hashable] = set()
    for group in groups:
        if held & group.topics or must_wait(group):
            held |= group.topics
        else:
            complete.append(group)
    return complete


def _serve(
    home: Home, sender: Sender, unmarked: Flags, advance: Callable[[], None], channel: Channel, groups: list[Group]
) -> list[Attempt]:
    """One refused message holds back only what follows it on the same page. A channel that hangs is left sooner."""
    attempts = []
    blocked: dict[Hashable, str] = {}
    error, wasted = None, 0.0
    for group in groups:
        home.clock.raise_if_stopping()
        if wasted < home.settings.alerts.timeout:
            began = time.monotonic()
            error = next((blocked[topic] for topic in group.topics if topic in blocked), None)
            error = error or _try(sender, channel, group)
            wasted += time.monotonic() - began if error else 0
        if error:
            blocked |= dict.fromkeys(group.topics, error)
            with home.store.write() as db:
                outbox.postpone(db, group.rows, home.clock.now() + _back_off(group), error)
        else:
            _mark(home.store, home.clock, unmarked, group.rows)
        advance()
        attempts.append(Attempt(channel, sender.text(group), error))
    return attempts


def _mark(store: Store, clock: Clock, unmarked: Flags, rows: list[Delivery]) -> None:
    try:
        with store.write() as db:
            outbox.mark_delivered(db, rows, clock.now())
    except StoreError:
        for row in rows:
            unmarked.add(_flag_name(row))
        raise


def _mark_late(store: Store, clock: Clock, unmarked: Flags) -> None:
    """Nothing more is sent until this succeeds, or a full disk would repeat the same alert at every try."""
    if names := unmarked.names():
        with store.write() as db:
            outbox.mark_delivered(db, [row for row in outbox.waiting(db) if _flag_name(row) in names], clock.now())
        unmarked.drop(names)


def _flag_name(row: Delivery) -> str:
    return f"{row.alert_id}.{row.channel}"


def _try(sender: Sender, channel: Channel, group: Group) -> str | None:
    try:
        sender.send(channel, group)
    except DeliveryError as error:
        return str(error)
    return None


def _back_off(group: Group) -> timedelta:
    doublings = min(max(row.failures for row in group.rows), 20)
    return timedelta(seconds=min(_FIRST_BACK_OFF_SECONDS * 2**doublings, _LONGEST_BACK_OFF_SECONDS))
