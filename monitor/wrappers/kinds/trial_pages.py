"""Chooses the pages of a scraper's recordings on which a patch is sought and tried."""

from collections.abc import Iterator
from dataclasses import replace

from analysis.items.item_expectation import ItemExpectation
from analysis.items.recording import Recording, Visit
from analysis.items.run_checks import WHOLE
from analysis.items.scraper_state import ScraperState
from analysis.items.url_shapes import url_shape
from analysis.items.user_rules import UserRules
from analysis.items.visit_pairs import counterpart, expectation_for, urgency_of, visits_for, was_visited, worst_visit
from monitor.fetch.fetcher import fetcher_of
from monitor.home import Home
from monitor.patching.trial_page import TrialPage
from monitor.scrapers.live_answers import Site
from monitor.scrapers.recorded_answers import FurtherPages, Replay
from monitor.wrappers.status import WrapperStatus
from monitor.wrappers.stored_runs import stored_recording

_PAGES_FOR_A_CALLBACK = 3
_NOTHING = ItemExpectation()


def trial_pages(home: Home, status: WrapperStatus, part: str) -> list[TrialPage]:
    """Return pages of that part's latest run, the worst first. There are none if its recording cannot be read."""
    state, wrapper = status.states[part], status.wrapper
    recording = stored_recording(home, state.broken_run_id or state.worked_run_id or state.run_id)
    if recording is None or not wrapper.scraper.is_recorded:
        return []
    last_good = stored_recording(home, state.worked_run_id) if state.is_broken else None
    first = recording.page or next(iter(recording.answers), None)
    site = None if wrapper.is_pushed else Site(fetcher_of(home), first.request.url if first else None)
    latest = Replay(recording, further=FurtherPages(last_good, site) if last_good else None)
    if wrapper.scraper.has_callbacks:
        # One page of a crawl need not have as many items as all of it.
        rules = wrapper.project.rules and replace(wrapper.project.rules, min_items=0)
        return [_with_rules(page, rules) for page in _crawl_pages(state, latest, last_good)]
    with home.store.read() as db:
        name = status.name_of(db, part)
    usual = state.expectation.callbacks.get(WHOLE, _NOTHING)
    return [
        _with_rules(TrialPage(name, latest, usual, Replay(last_good) if last_good else None), wrapper.project.rules)
    ]


def _with_rules(page: TrialPage, rules: UserRules | None) -> TrialPage:
    return replace(page, expectation=replace(page.expectation, rules=rules))


def _crawl_pages(state: ScraperState, latest: Replay, last_good: Recording | None) -> Iterator[TrialPage]:
    recording, broken = latest.recording, {problem.callback for problem in state.problems}
    worst = worst_visit(recording, state.problems, last_good) if state.is_broken else None
    if worst is not None:
        of_callback = state.expectation.callbacks.get(recording.visits[worst].request.callback or "")
        yield replace(_page(state, latest, worst, last_good, is_worst=True), of_callback=of_callback)
    reached: dict[str | None, None] = dict.fromkeys(
        visit.request.callback for visit in recording.visits if visit.request.callback
    )
    for callback in reached:
        numbers = [number for number in visits_for(recording, callback) if number != worst]
        numbers.sort(key=lambda number: urgency_of(recording.visits[number], last_good), reverse=True)
        is_broken = callback in broken
        # The page that lacks least is among them, as a patch must not spoil the ones that still work.
        for number in dict.fromkeys([*numbers[: _PAGES_FOR_A_CALLBACK - 2 + is_broken], *numbers[-1:]]):
            page = _page(state, latest, number, last_good if is_broken else None)
            # A patch that the page of the same record refutes must not be found again from another record's.
            is_outdone = worst is not None and _is_outdone(recording.visits[number], recording.visits[worst], last_good)
            yield replace(page, last_good=None) if is_outdone else page
    for number, visit in enumerate(last_good.visits) if last_good else ():
        if (
            last_good
            and (callback := visit.request.callback)
            and callback not in reached
            and (visit.items or visit.requests)
        ):
            reached[callback] = None
            usual = expectation_for(
                state.expectation.callbacks.get(callback, _NOTHING), last_good, number, with_paging=False
            )
            old = Replay(last_good, number, callback)
            yield TrialPage(f"the pages for {callback}", replace(latest, callback=callback), usual, old)


def _is_outdone(visit: Visit, worst: Visit, last_good: Recording | None) -> bool:
    """Tell whether the worst page is of its kind and was read on the last good day too, while it was not."""
    kinds = {(each.request.callback, url_shape(each.request.url)) for each in (visit, worst)}
    return len(kinds) == 1 and was_visited(worst, last_good) and not was_visited(visit, last_good)


def _page(
    state: ScraperState, latest: Replay, number: int, last_good: Recording | None, *, is_worst: bool = False
) -> TrialPage:
    visit = latest.recording.visits[number]
    callback, old = visit.request.callback or "", counterpart(visit, last_good) if last_good else None
    latest, usual = (
        replace(latest, visit=number, callback=callback),
        state.expectation.callbacks.get(callback, _NOTHING),
    )
    name = visit.request.url.partition("://")[2].partition("?")[0]
    if last_good is None or old is None:
        return TrialPage(name, latest, usual.for_one_page() if is_worst else _NOTHING)
    is_comparable = url_shape(last_good.visits[old].request.url) == url_shape(visit.request.url)
    if not is_worst and not is_comparable:
        return TrialPage(name, latest, _NOTHING)
    usual = expectation_for(usual, last_good, old, with_paging=is_worst)
    return TrialPage(name, latest, usual, Replay(last_good, old, callback))
