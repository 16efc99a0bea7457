"""Thins one page's history, in short transactions."""

from dataclasses import dataclass

from analysis.base.times import format_time
from monitor.home import Home
from monitor.maintenance.retention_policy import Policy, spare
from monitor.pipeline.analyser import analyse_page
from snapshots.maintenance import retention
from snapshots.maintenance.vacuum import WRITERS_PAUSE_SECONDS
from snapshots.tables import captures, decisions, pages
from snapshots.tables.decisions import Decision, Kind
from snapshots.tables.pages import Page

_CAPTURES_PER_COMMIT = 50


@dataclass(frozen=True)
class Pruned:
    page: str
    pruned: int
    kept: int


def prune_page(home: Home, page: Page, policy: Policy, *, dry_run: bool = False) -> Pruned:
    analyse_quietly(home, page)  # The choice rests on the verdicts.
    with home.store.read() as db:
        history = retention.history(db, page.id)
        going = spare(history, retention.referred_to(db, page.id), retention.incident_moments(db, page.id), policy)
    if dry_run or not going:
        return Pruned(page.name, len(going), len(history) - len(going))
    pruned = 0
    for start in range(0, len(going), _CAPTURES_PER_COMMIT):
        if start:
            home.clock.sleep(WRITERS_PAUSE_SECONDS)
        with home.store.write() as db:
            if not pages.lock(db, page.id):
                break
            if not start:
                note = f"thinned to {policy.keep} before {format_time(policy.before)}"
                decisions.add(db, Decision(page.id, history[0].capture_id, home.clock.now(), Kind.PRUNE, note))
            # One may have been labelled, say, since the choice was made.
            batch = set(going[start : start + _CAPTURES_PER_COMMIT]) - retention.referred_to(db, page.id)
            pruned += retention.remove(db, page.id, batch)
    analyse_quietly(home, page)
    return Pruned(page.name, pruned, len(history) - pruned)


def analyse_quietly(home: Home, page: Page) -> None:
    """A page with a backlog is left to the next round, because fetched captures raise alerts as they are analysed."""
    with home.store.read() as db:
        waiting = captures.in_backlog(db, page.id)
    if not waiting:
        analyse_page(home, page)
