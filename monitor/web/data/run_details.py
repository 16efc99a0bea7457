"""One run of a scraper beside another: its items, and its requests."""

from collections import Counter
from dataclasses import dataclass

from analysis.base.errors import InputError
from analysis.items.output import Item
from analysis.items.recording import Answer, Recording
from monitor.wrappers.status import WrapperStatus
from reports.data.item_table import ItemRow, ItemTable, RowState, compare_items, fields_of
from snapshots.db.store import Store
from snapshots.tables import captures, scraper_runs
from snapshots.tables.scraper_runs import Run

# On each side of the chosen runs. Choosing one at the edge brings the next into the list.
_NEIGHBOURS = 150


@dataclass(frozen=True)
class SentRequest:
    answer: Answer
    has_capture: bool  # It may have been pruned.
    callback: str | None = None
    items: int | None = None  # That a spider's callback gave for it.
    has_failed: bool = False


@dataclass(frozen=True)
class RunDetails:
    run: Run
    other: Run | None
    listed: list[Run]  # Those to choose from, the newest first.
    part_names: dict[str, str]  # Empty if the scraper's work has only one part.
    table: ItemTable
    requests: list[SentRequest]
    partly_kept: list[tuple[Run, int]]  # Each of the two of which only so many items were kept.

    @property
    def counts(self) -> Counter[RowState]:
        return Counter(row.state for row in self.table.rows)

    @property
    def changed_fields(self) -> Counter[str]:
        """Return in how many items each field differs."""
        return Counter(name for row in self.table.rows for name in row.changed)


def run_details(store: Store, status: WrapperStatus, run_id: int | None, other_id: int | None) -> RunDetails | None:
    """Return None if the scraper has no run. An `other_id` of 0 asks for the run alone.

    By default it is the run that shows the break, or else the latest, beside the last good one before it.
    """
    with store.read() as db:
        runs = scraper_runs.of_scraper(db, status.wrapper.name)
        if not runs:
            return None
        run = _usual_run(runs, status) if run_id is None else _run_with(runs, run_id)
        other = _run_before(runs, run) if other_id is None else None
        if other_id:
            other = _run_with(runs, other_id)
        chosen = [run, other] if other else [run]
        items = {shown.id: scraper_runs.items_of(db, shown.id) or [] for shown in chosen}
        recording = scraper_runs.recording_of(db, run.id, lambda _: b"")
        stored = {key for key in scraper_runs.capture_ids(db, run.id) if captures.with_id(db, key)}
        listed = _around(runs, chosen)
        parts = {listed_run.part for listed_run in listed}
        part_names = {part: status.name_of(db, part) for part in parts} if len(parts) > 1 else {}
    return RunDetails(
        run,
        other,
        listed,
        part_names,
        compare_items(items[other.id], items[run.id]) if other else _alone(items[run.id]),
        _requests_in(recording, stored) if recording else [],
        [(shown, len(items[shown.id])) for shown in chosen if len(items[shown.id]) < shown.summary.item_count],
    )


def stored_items(store: Store, run_id: int) -> list[Item] | None:
    with store.read() as db:
        return scraper_runs.items_of(db, run_id)


def _usual_run(runs: list[Run], status: WrapperStatus) -> Run:
    broken_id = status.broken[status.worst].broken_run_id if status.broken else None
    return next((run for run in runs if run.id == broken_id), runs[-1])


def _run_with(runs: list[Run], run_id: int) -> Run:
    for run in runs:
        if run.id == run_id:
            return run
    raise InputError(f"The scraper has no run {run_id}. Was it pruned?")


def _run_before(runs: list[Run], run: Run) -> Run | None:
    """Return the last good run of the same part before that one, or else the last of any kind."""
    earlier = [other for other in runs[: runs.index(run)] if other.part == run.part]
    good = [other for other in earlier if not other.summary.problem]
    return (good or earlier)[-1] if earlier else None


def _around(runs: list[Run], chosen: list[Run]) -> list[Run]:
    places = [runs.index(run) for run in chosen]
    near = [run for place, run in enumerate(runs) if any(abs(place - own) <= _NEIGHBOURS for own in places)]
    return near[::-1]


def _alone(items: list[Item]) -> ItemTable:
    return ItemTable(fields_of(items), [ItemRow(item, item) for item in items])


def _requests_in(recording: Recording, stored: set[int]) -> list[SentRequest]:
    """Return them in the order in which they were sent, redirects and retries included."""
    visits = {visit.answers[-1]: visit for visit in recording.visits if visit.answers and visit.request.callback}
    requests = [SentRequest(recording.page, recording.page.capture_id in stored)] if recording.page else []
    for place, answer in enumerate(recording.answers):
        has_capture = answer.capture_id in stored
        if visit := visits.get(place):
            requests.append(SentRequest(answer, has_capture, visit.request.callback, visit.items, visit.has_failed))
        else:
            requests.append(SentRequest(answer, has_capture))
    return requests
