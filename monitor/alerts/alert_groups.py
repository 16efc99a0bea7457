"""Which waiting alerts make one message, and which should wait for others of their kind."""

import threading
from collections import Counter, defaultdict
from collections.abc import Hashable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property

from monitor.alerts.alert_queue import KIN_WAIT_SECONDS, PATCH_WAIT_SECONDS
from monitor.alerts.lifecycle import confirmable_at
from monitor.base.clock import Clock
from monitor.base.urls import host_of
from monitor.config.settings import AlertSettings
from monitor.fetch.fetch_errors import is_timeout
from monitor.home import Home
from reports.messages.alert_text import NetworkFailure
from snapshots.db.store import Connection
from snapshots.queries import alert_context, breaking_changes
from snapshots.tables import incidents, marks, outbox, scrapers
from snapshots.tables.incidents import CHANGE, OUTAGE, WRAPPER, Incident
from snapshots.tables.outbox import Delivery, Event, State

LAST_ROUND = "last_round"
# Outages that begin this close together count as one failure.
_AT_ONCE = timedelta(minutes=15)
_NEARLY_ALL = 0.8
# Two hosts can well share a provider.
_FEWEST_HOSTS = 3
# Pages on an interval come due one after another, a host's delay apart, and so in rounds of their own.
_NEXT_IN_LINE = timedelta(seconds=30)
_TELLING = (Event.OPENED, Event.REMINDER)

_asking = threading.Lock()


@dataclass
class Group:
    """One message on one channel."""

    event: Event
    network: NetworkFailure | None
    rows: list[Delivery] = field(default_factory=list)
    incidents: list[Incident] = field(default_factory=list)
    changes: list[Incident] = field(default_factory=list)  # The major changes that broke these wrappers.

    @property
    def topics(self) -> set[Hashable]:
        return {_topic(incident) for incident in self.incidents}


def round_in_progress(home: Home) -> AbstractContextManager[bool]:
    """A shared lock, which every process can see, and which a crash cannot leave behind."""
    return home.lock("round", wait=True, shared=True)


def is_round_in_progress(home: Home) -> bool:
    # Two senders that asked at once would each take the other for a round.
    with _asking, home.lock("round") as idle:
        return not idle


class Grouping:
    """Good for the one transaction that it is given."""

    def __init__(self, db: Connection, settings: AlertSettings, clock: Clock) -> None:
        self._db, self._settings, self._clock = db, settings, clock
        self._incidents = incidents.undelivered(db)
        self._networks: dict[datetime, NetworkFailure | None] = {}

    def groups(self, rows: list[Delivery], *, singly: bool) -> list[Group]:
        """Of one channel's rows, in the order to send them, which keeps each page's story straight."""
        groups: list[Group] = []
        by_key: dict[Hashable, int] = {}
        by_topic: dict[Hashable, int] = {}
        carriers = self._follow_ups_in_alerts(rows) | ({} if singly else self._carriers(rows))
        places = Counter(map(_place_of, self._incidents.values()))
        for row in sorted(rows, key=lambda row: (row.event is Event.REPORT, row.created_at, row.id)):
            if row.id in carriers:
                continue
            if (incident := self._incidents.get(row.incident_id)) is None:
                groups.append(Group(row.event, None, [row]))
                continue
            network = self._network_failure(incident)
            place = _place_of(incident)
            cause = place if place and places[place] > 1 else None if network else incident.evidence.site
            key = row.id if singly else (row.event, incident.kind, cause)
            if by_key.get(key, -1) <= by_topic.get(_topic(incident), -1):
                by_key[key] = len(groups)
                groups.append(Group(row.event, network))
            by_topic[_topic(incident)] = by_key[key]
            groups[by_key[key]].rows.append(row)
            groups[by_key[key]].incidents.append(incident)
        for group in groups:
            group.incidents.sort(key=lambda incident: -incident.evidence.severity)
            own = {row.id for row in group.rows}
            group.rows += [row for row in rows if carriers.get(row.id) in own] if carriers else []
            if not singly and group.event in _TELLING and group.incidents and group.incidents[0].kind == WRAPPER:
                group.changes = self._changes_behind({incident.id for incident in group.incidents})
        return groups

    def told_already(self, row: Delivery) -> int | None:
        """For the alert of a major change, the incident of a wrapper whose message told this channel of it."""
        if row.event not in _TELLING or not self._is_change(row):
            return None
        for wrapper_id in self._broken_by.get(row.incident_id or 0, ()):
            same = [one for one in outbox.of_incident(self._db, wrapper_id) if one.channel == row.channel]
            if any(one.event is Event.OPENED and one.state is State.DELIVERED for one in same):
                return wrapper_id
        return None

    def may_grow(self, group: Group, *, in_round: bool) -> bool:
        """Whether checks that are under way or about to be could add to it, within `alerts.group_wait`."""
        now, queued_at = self._clock.now(), group.rows[0].created_at
        deadline = queued_at + timedelta(seconds=self._settings.group_wait)
        if group.event not in (Event.OPENED, Event.RECOVERED) or not queued_at <= now < deadline:
            return False
        worst = group.incidents[0]
        is_fresh = group.event is Event.OPENED and now < queued_at + timedelta(seconds=PATCH_WAIT_SECONDS)
        if worst.evidence.findings and group.event is Event.OPENED:
            return self.awaits_search(group) or (is_fresh and in_round)
        if worst.page_id is None or group.rows[0].failures:
            return False
        if (
            is_fresh
            and worst.kind == CHANGE
            and not self._awaiting.isdisjoint(incident.id for incident in group.incidents)
        ):
            return True
        if in_round and (self._last_round is None or queued_at > self._last_round):
            return True
        site = None if group.network else worst.evidence.site
        if group.event is Event.OPENED:
            for other in self._pending:
                alike = other.kind == worst.kind and site in (None, other.site)
                if alike and (other.checked_at or now) < confirmable_at(self._settings, other.noticed_at) <= deadline:
                    return True
        if is_timeout(worst.evidence.reason) and not group.network:  # It stands for its server's other pages.
            return False
        # A capture is timed a little before its alert is queued.
        seen_at = queued_at.replace(microsecond=0) - timedelta(seconds=1)
        return alert_context.is_check_coming(self._db, site, now + _NEXT_IN_LINE, seen_at)

    def awaits_search(self, group: Group) -> bool:
        """Tell whether the alert of a broken scraper is to wait, for its patch or for others with its code."""
        now, queued_at = self._clock.now(), group.rows[0].created_at
        waited = (now - queued_at).total_seconds()
        if group.event is not Event.OPENED or not 0 <= waited < min(self._settings.group_wait, KIN_WAIT_SECONDS):
            return False
        rows = (
            scrapers.named(self._db, incident.subject) for incident in group.incidents if incident.evidence.findings
        )
        sought = [row for row in rows if row and row.unsettled]
        if not sought or waited < PATCH_WAIT_SECONDS:
            return bool(sought)
        others = [row for row in scrapers.of_project(self._db, sought[0].project) if row.name != sought[0].name]
        return any(
            set(row.files) & set(sought[0].files) and (row.unsettled or (row.retry_at and row.retry_at <= now))
            for row in others
        )

    def _follow_ups_in_alerts(self, rows: list[Delivery]) -> dict[int, int]:
        """For the row of a patch, that of its incident's alert if it is still waiting, and so will show the patch."""
        opened = {row.incident_id: row.id for row in rows if row.event is Event.OPENED}
        return {
            row.id: opened[row.incident_id] for row in rows if row.event is Event.PATCHED and row.incident_id in opened
        }

    def _carriers(self, rows: list[Delivery]) -> dict[int, int]:
        """For the row of a major change, that of a wrapper which it broke. People get one message for both."""
        waiting = {(row.incident_id, row.event): row.id for row in rows if row.event in _TELLING}
        return {
            row.id: waiting[wrapper_id, row.event]
            for row in filter(self._is_change, rows)
            for wrapper_id in self._broken_by.get(row.incident_id or 0, ())
            if (wrapper_id, row.event) in waiting
        }

    def _is_change(self, row: Delivery) -> bool:
        return row.incident_id in self._incidents and self._incidents[row.incident_id].kind == CHANGE

    def _changes_behind(self, wrapper_ids: set[int]) -> list[Incident]:
        ids = (change_id for change_id, broken in self._broken_by.items() if not wrapper_ids.isdisjoint(broken))
        return list(filter(None, (incidents.with_id(self._db, change_id) for change_id in ids)))

    @cached_property
    def _broken_by(self) -> dict[int, list[int]]:
        return breaking_changes.wrappers_broken_by(self._db)

    @cached_property
    def _awaiting(self) -> set[int]:
        return breaking_changes.awaiting_scrapers(self._db)

    @cached_property
    def _last_round(self) -> datetime | None:
        mark = marks.get(self._db, LAST_ROUND)
        return mark.at if mark else None

    @cached_property
    def _pending(self) -> list[alert_context.Pending]:
        return alert_context.pending(self._db)

    def _network_failure(self, incident: Incident) -> NetworkFailure | None:
        """Judged by the time when it began, since such an alert often gets out only once the network is back."""
        if incident.kind != OUTAGE:
            return None
        minute = incident.noticed_at.replace(second=0, microsecond=0)
        if minute not in self._networks:
            hosts: dict[str, bool] = defaultdict(lambda: True)
            for url, failed in alert_context.outages_begun(self._db, minute - _AT_ONCE, minute + _AT_ONCE):
                hosts[host_of(url)] &= failed
            down = sum(hosts.values())
            likely = down >= max(_FEWEST_HOSTS, _NEARLY_ALL * len(hosts))
            self._networks[minute] = NetworkFailure(down, len(hosts)) if likely else None
        return self._networks[minute]


def _place_of(incident: Incident) -> str | None:
    findings = incident.evidence.findings
    return findings.lines[0].place if findings and findings.lines else None


def _topic(incident: Incident) -> Hashable:
    return incident.page_id, incident.kind, incident.subject
