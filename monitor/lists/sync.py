"""Adds a list's pages, or makes the pages equal to it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from analysis.base.errors import InputError
from analysis.base.plain_text import counted
from monitor.base.clock import Clock
from monitor.home import Home
from monitor.lists.sources import PageList
from monitor.lists.sync_plan import Plan, plan_syncing
from snapshots.db.store import Store
from snapshots.tables import pages
from snapshots.tables.pages import Page, State

# A transaction this long keeps the daemon waiting for well under a second.
_BATCH = 2_000
_MOST_PROBLEMS_SHOWN = 100


def stored_pages(store: Store) -> list[Page]:
    with store.read() as db:
        return pages.listed(db, states=tuple(State))


def sync_pages(home: Home, listed: PageList, *, everything: bool = False, dry_run: bool = False) -> Plan:
    """One bad row stops it all, since that row's page would seem to have left."""
    with home.lock("lists", wait=True):
        plan = plan_syncing(stored_pages(home.store), listed, everything=everything)
        if problems := listed.problems + plan.problems + ([] if listed.rows else listed.skipped):
            raise InputError(abridged(problems))
        if not dry_run:
            carry_out(home.store, home.clock, plan)
    return plan


def carry_out(store: Store, clock: Clock, plan: Plan) -> None:
    """A page that was added or edited since the plan was made is left as it now is."""
    for start in range(0, len(plan.changed), _BATCH):
        changes = plan.changed[start : start + _BATCH]
        with store.write() as db:
            now = {page.id: page for page in pages.with_ids(db, (old.id for old, _ in changes))}
            still = (new for old, new in changes if old.id in now and replace(now[old.id], due_at=old.due_at) == old)
            pages.save(db, *still)
    for start in range(0, len(plan.new), _BATCH):
        new = {page.request_key: page for page in plan.new[start : start + _BATCH]}
        with store.write() as db:
            for page in pages.with_requests(db, list(new)):
                del new[page.request_key]
            pages.add_many(db, list(new.values()), clock.now())


def steps(plan: Plan) -> Iterator[tuple[str, Page]]:
    """What a user would notice: add, pause, resume or change, each with its page."""
    yield from (("add", page) for page in plan.new)
    for old, new in plan.changed:
        if old.state is not new.state:
            yield "add" if old.state is State.REMOVED else "resume" if new.state is State.ACTIVE else "pause", new
        elif new != replace(old, options=replace(old.options, listed_in=new.options.listed_in)):
            yield "change", new


def summary(plan: Plan) -> str:
    """Empty if nothing changes."""
    counts = Counter(action for action, _ in steps(plan))
    done = {"add": "added", "change": "changed", "pause": "paused", "resume": "resumed"}
    return ", ".join(f"{counted(counts[action], 'page')} {word}" for action, word in done.items() if counts[action])


def abridged(problems: list[str]) -> str:
    more = len(problems) - _MOST_PROBLEMS_SHOWN
    return "\n".join([*problems[:_MOST_PROBLEMS_SHOWN], *([f"And {counted(more, 'more bad row')}."] * (more > 0))])
