"""How a wrapper stands on its pages now."""

from analysis.selector_files.definition import Wrapper
from analysis.selector_files.field_checks import States
from monitor.home import Home
from monitor.pipeline.analyser import analyse_page
from monitor.wrappers.checker import check_wrappers
from monitor.wrappers.field_incidents import lock_field_incidents, record_states
from monitor.wrappers.registry import pages_of, wrappers_on
from snapshots.tables import captures, pages, series, wrappers
from snapshots.tables.pages import Page


def states_by_page(home: Home, wrapper: Wrapper) -> list[tuple[Page, States]]:
    """On each of its pages that has a good capture."""
    found = ((page, check_latest(home, page)) for page in pages_of(home.store, wrapper))
    return [(page, own) for page, states in found if (own := {k: v for k, v in states.items() if k[0] == wrapper.name})]


def check_latest(home: Home, page: Page, accepted: States | None = None) -> States:
    """On the page's latest good capture. An imported one raises no incidents. `accepted` replace stored states."""
    analyse_page(home, page)
    attached = wrappers_on(home, page)
    with home.store.read() as db:
        latest = [captures.with_id(db, capture_id) for capture_id in series.good_ids(db, page.id, 1)]
        before = wrappers.states_of(db, page.id)
    if not latest or (capture := latest[0]) is None:
        return {}
    states = check_wrappers(home, page, attached, capture, before | (accepted or {}))
    with home.store.write() as db:
        # A daemon may have checked a newer capture meanwhile.
        if states != before and pages.lock(db, page.id) and wrappers.states_of(db, page.id) == before:
            lock_field_incidents(db)
            record_states(db, home, page, attached, capture, states)
    return states
