"""Holds the pages of a broken crawl against those of its last good one, so that a break is looked into on one page."""

from dataclasses import replace

from analysis.items.amounts import Presence, Range
from analysis.items.item_expectation import ItemExpectation
from analysis.items.problems import ItemProblem
from analysis.items.recording import Recording, Visit
from analysis.items.url_shapes import url_shape


def visits_for(recording: Recording, callback: str | None) -> list[int]:
    """Return the numbers of the visits that brought that callback a page."""
    return [
        number
        for number, visit in enumerate(recording.visits)
        if visit.request.callback == callback and (recording.answers[visit.answers[-1]].status or 500) < 400
    ]


def counterpart(visit: Visit, last_good: Recording) -> int | None:
    """Return the good crawl's visit of the same page, or else of the page that is most like it."""

    def likeness(number: int) -> tuple[bool, bool, bool, bool]:
        old = last_good.visits[number]
        is_same_shape = url_shape(old.request.url) == url_shape(visit.request.url)
        return old.request.sent == visit.request.sent, bool(old.items or old.requests), is_same_shape, bool(old.items)

    return max(visits_for(last_good, visit.request.callback), key=likeness, default=None)


def loss_of(visit: Visit, last_good: Recording | None) -> float:
    """Return the share that it lacks of what its counterpart gave. One that raised an error counts for more."""
    number = counterpart(visit, last_good) if last_good else None
    if visit.has_failed or last_good is None or number is None:
        return 2 * visit.has_failed
    old = last_good.visits[number]
    pairs = [
        (old.values, visit.values),
        *((count, visit.requests.get(name, 0)) for name, count in old.requests.items()),
    ]
    return max((1 - now / before for before, now in pairs if before), default=0)


def was_visited(visit: Visit, last_good: Recording | None) -> bool:
    return last_good is not None and any(old.request.sent == visit.request.sent for old in last_good.visits)


def urgency_of(visit: Visit, last_good: Recording | None) -> tuple[bool, bool, float]:
    """Return a key that is largest for a page that lacks most, and can be held against its own earlier self."""
    loss = loss_of(visit, last_good)
    is_known = was_visited(visit, last_good)
    return loss > 0, is_known, loss


def worst_visit(recording: Recording, problems: list[ItemProblem], last_good: Recording | None) -> int | None:
    """Return the visit that shows most of the break. Of two callbacks, the earlier may be why the later falls short."""
    names = {problem.callback for problem in problems} - {None}
    first = next((visit.request.callback for visit in recording.visits if visit.request.callback in names), None)
    if first is None:
        return len(recording.visits) - 1 if recording.visits else None
    own = [number for number, visit in enumerate(recording.visits) if visit.request.callback == first]
    return max(visits_for(recording, first) or own, key=lambda number: urgency_of(recording.visits[number], last_good))


def expectation_for(usual: ItemExpectation, last_good: Recording, number: int, *, with_paging: bool) -> ItemExpectation:
    """Return what to expect of one page like that visit's, given what its callback usually gives in all."""
    old = last_good.visits[number]
    is_only_page = visits_for(last_good, old.request.callback) == [number]
    is_paging = bool(old.items) and not with_paging
    requests = {name: count for name, count in old.requests.items() if not (is_paging and name == old.request.callback)}
    return replace(
        usual if is_only_page else usual.for_one_page(),
        presence=Presence().after(True) if old.items else Presence(),
        items=Range().after(old.items),
        callbacks=dict.fromkeys(requests, Presence().after(True)),
        requests={name: Range().after(count) for name, count in requests.items()},
    )
