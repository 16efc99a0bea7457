"""What the dashboard's buttons and the API's POSTs do."""

import threading

from analysis.base.errors import InputError
from monitor.alerts import lifecycle
from monitor.alerts.delivery import deliver
from monitor.fetch.fetcher import Fetcher
from monitor.health.liveness import is_daemon_running
from monitor.home import Home
from monitor.pipeline.rounds import Outcome, run_round
from monitor.services.verdict_feedback import decide
from monitor.services.wrapper_status import Acceptance, accept_repairs, check_latest
from monitor.wrappers.registry import Registered, find_wrapper
from snapshots.tables import captures, pages
from snapshots.tables.decisions import Kind
from snapshots.tables.incidents import CHANGE, OUTAGE, UNRESOLVED, Incident, State
from snapshots.tables.pages import Page

_DECISIONS = {"accept": Kind.ACCEPT, "false-alarm": Kind.FALSE_ALARM}


class Checker:
    """One fetcher for all requests, so that repeated clicks keep the pause between fetches."""

    def __init__(self, home: Home) -> None:
        self._home, self._turn = home, threading.Lock()
        self._fetcher = Fetcher(home.settings.fetch, home.clock)

    def check(self, page: Page) -> Outcome:
        with self._turn:
            outcomes = list(run_round(self._home, self._fetcher, {page.id: page.url}))
            if not is_daemon_running(self._home):
                list(deliver(self._home, everything=True))
        if not outcomes:
            raise InputError(f"{page.name} was deleted while it was checked.")
        return outcomes[0]


def actions_for(home: Home, incident: Incident) -> list[str]:
    if incident.state not in UNRESOLVED:
        return []
    with home.store.read() as db:
        capture = captures.with_id(db, incident.capture_id or 0) if incident.kind in (CHANGE, OUTAGE) else None
    possible = {
        "acknowledge": incident.state is State.OPEN,
        "accept": capture and capture.body_id,
        "false-alarm": True,
        "resolve": True,
    }
    return [action for action, can in possible.items() if can]


def act_on(home: Home, incident: Incident, action: str, note: str) -> None:
    if action not in actions_for(home, incident):
        raise InputError(f"Incident {incident.id} is {incident.state}, and {action} does not apply to it.")
    if action in _DECISIONS and incident.kind in (CHANGE, OUTAGE):
        with home.store.read() as db:
            page, capture = pages.with_id(db, incident.page_id or 0), captures.with_id(db, incident.capture_id or 0)
        if page and capture:
            decide(home, page, capture, _DECISIONS[action], note)
            return
    with home.store.write() as db:
        incident = lifecycle.find_incident(db, incident.id, lock=True)  # The daemon may have moved it on.
        if action == "acknowledge" and incident.state is State.OPEN:
            lifecycle.acknowledge(db, incident, note)
        elif action != "acknowledge" and incident.state in UNRESOLVED:
            usual = "resolved by hand" if action == "resolve" else "labelled a false alarm"
            lifecycle.resolve(db, home, incident, note or usual)


def accept_repair(home: Home, page: Page, wrapper: str, path: str, seen: str | None) -> tuple[Registered, Acceptance]:
    """`seen` is the selector that was on offer, or None to take the field's present values as right."""
    found = find_wrapper(home, wrapper)
    state = check_latest(home, page).get((found.wrapper.name, path))
    if state is None or not state.problem or (state.mend.selector if state.mend else None) != seen:
        raise InputError(f"That repair of {wrapper}.{path} is no longer on offer. See how the field stands now.")
    try:
        accepted = accept_repairs(home, found, (path,))
    except OSError as error:
        raise InputError(f"{found.file} cannot be written: {error.strerror}. Copy the selector into it.") from None
    if not accepted.selectors and not accepted.relearned:
        raise InputError(f"{wrapper}.{path} finds nothing, so there is nothing to accept.")
    return found, accepted
