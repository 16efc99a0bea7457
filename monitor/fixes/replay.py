"""Runs a wrapper's present source on recordings, from the store or from cases, and says which now read differently."""

import json
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path

from analysis.items.output import ScraperOutput
from analysis.items.run_summary import RunSummary, summary_of
from monitor.config.limits import Limits
from monitor.home import Home
from monitor.pages.lookup import capture_with_id, page_with_id
from monitor.patching.case_folder import CASE_FILE, CaseWriter, read_description, read_replay, read_scraper
from monitor.patching.failing_case import read_failing_case, reading_case
from monitor.patching.outside_edits import objection_to
from monitor.patching.passing_case import ITEMS_FILE, update_passing_case
from monitor.patching.unsteady_fields import unsteady_fields
from monitor.scrapers.hidden_values import HiddenValues
from monitor.scrapers.interpreters import python_for
from monitor.scrapers.recorded_answers import Replay
from monitor.scrapers.scraper import Scraper
from monitor.wrappers.kinds.sources import Checkouts
from monitor.wrappers.one_off_check import problems_in_case
from monitor.wrappers.readers import WHOLE_RUN
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.stored_runs import stored_recording
from reports.messages.scraper_text import problem_text
from snapshots.tables import scraper_runs
from snapshots.tables.scraper_runs import Run

REPLAY_COLUMNS = ("wrapper", "page", "capture_id", "captured_at", "status", "difference")


@dataclass(frozen=True)
class ReplayOptions:
    source: Path | None = None  # Another checkout than the registered one.
    python: Path | None = None
    since: datetime | None = None
    ignored: Collection[str] = ()
    update: bool = False  # Later replays are held against what is read now.


@dataclass(frozen=True)
class Replayed:
    wrapper: str
    page: str
    capture_id: int | None
    captured_at: datetime
    status: str  # same, changed, broken, mended or skipped
    difference: str | None = None

    @property
    def differs(self) -> bool:
        return self.status in ("changed", "broken")


def _compare(
    checkouts: Checkouts, scraper: Scraper, replay: Replay, before: RunSummary, ignored: Collection[str]
) -> tuple[ScraperOutput, str, str | None]:
    """Return what it reads now, its status, and the difference."""
    output = checkouts.run(scraper, replay).output
    failures = (output.failure, *(step.output.failure for step in output.steps))
    now = summary_of(output, "", next((failure.message for failure in failures if failure), None))
    if _difference(before, now, ignored):
        again = checkouts.run(scraper, replay).output
        ignored = {*ignored, *unsteady_fields(output.items, again.items, replay.recording.at)}
    difference = _difference(before, now, ignored)
    return output, _status(before, now) if difference else "same", difference


def replay_runs(home: Home, wrapper: Wrapper, options: ReplayOptions) -> Iterator[Replayed]:
    """Run it on each of its recordings, oldest first."""
    scraper = replace(wrapper.scraper, source=options.source or wrapper.scraper.source)
    if scraper.python:
        scraper = replace(
            scraper,
            python=options.python or (python_for(scraper.source, scraper.python) if options.source else scraper.python),
        )
    with home.store.read() as db:
        runs = [
            run for run in scraper_runs.of_scraper(db, wrapper.name) if not options.since or run.at >= options.since
        ]
    with Checkouts(home.limits) as checkouts:
        for run in runs:
            about = wrapper.name, page_name_of(home, run), run.capture_id, run.at
            replay = _replay_of(home, scraper, run)
            if isinstance(replay, str) or (wrapper.row.patched_at and run.at < wrapper.row.patched_at):
                yield Replayed(
                    *about,
                    "skipped",
                    replay if isinstance(replay, str) else "it is from before a patch for a new layout",
                )
                continue
            output, status, difference = _compare(checkouts, scraper, replay, run.summary, options.ignored)
            if output.is_uncaptured and run.summary.problem:
                status, difference = "skipped", "the broken run did not record all that it asks for now"
            elif difference and options.update:
                summary = summary_of(
                    output, run.summary.source_digest, output.failure.message if output.failure else None
                )
                with home.store.write() as db:
                    scraper_runs.replace_result(db, run.id, summary, output.items)
            yield Replayed(*about, status, difference)


def case_folders(path: Path) -> list[Path]:
    return sorted(file.parent for file in path.rglob(CASE_FILE)) if path.is_dir() else []


def replay_cases(folders: list[Path], options: ReplayOptions, limits: Limits, home: Path | None) -> Iterator[Replayed]:
    """Run each case. A failing one passes once its scraper is mended."""
    with Checkouts(limits) as checkouts:
        for folder in folders:
            with reading_case(folder):
                kept = read_description(folder)
                scraper = replace(read_scraper(folder, kept, options.source, options.python), home=home)
                replay = read_replay(folder, kept["new"])[0]
                items = list(json.loads((folder / ITEMS_FILE).read_bytes())) if "unsteady" in kept else None
            about = scraper.target, str(folder), None, replay.recording.at
            if "lists" in kept:
                problems = problems_in_case(folder, kept, scraper.source / scraper.target, limits)
                yield Replayed(
                    *about, "broken" if problems else "mended", "; ".join(map(problem_text, problems)) or None
                )
                continue
            if items is None:
                case = read_failing_case(folder, options.source, options.python)
                read = partial(_output_of, checkouts, scraper)
                objection = objection_to(case.page, case.old or ScraperOutput(), read, limits)
                yield Replayed(*about, "broken" if objection else "mended", objection)
                continue
            before = replace(summary_of(ScraperOutput(items), ""), request_count=kept["requests"])
            output, status, difference = _compare(
                checkouts, scraper, replay, before, {*options.ignored, *kept["unsteady"]}
            )
            if difference and options.update:
                update_passing_case(folder, output, CaseWriter(folder, HiddenValues(scraper)))
            yield Replayed(*about, status, difference)


def page_name_of(home: Home, run: Run) -> str:
    capture = capture_with_id(home.store, run.capture_id)
    page = capture and page_with_id(home.store, capture.page_id)
    return page.name if page else ""


def _replay_of(home: Home, scraper: Scraper, run: Run) -> Replay | str:
    """Return it, or why it cannot be replayed."""
    if (recording := stored_recording(home, run.id)) is None:
        return "a page that it needs is no longer stored"
    if not recording.page and not recording.answers:
        return "it fetched for itself, so nothing was recorded"
    if scraper.has_callbacks and run.part != WHOLE_RUN:  # Such a run is of the last page alone.
        return Replay(recording, len(recording.visits) - 1, recording.visits[-1].request.callback)
    return Replay(recording)


def _status(before: RunSummary, now: RunSummary) -> str:
    had, has = (sum(summary.filled.values()) + summary.request_count for summary in (before, now))
    if before.problem and has >= had:
        return "mended"
    return "broken" if now.problem or has < had else "changed"


def _difference(before: RunSummary, now: RunSummary, ignored: Collection[str]) -> str | None:
    if before.item_count != now.item_count:
        counts = f"it gives {now.item_count:,} items, and gave {before.item_count:,}"
        return now.problem if now.problem and not before.problem else counts
    if before.request_count != now.request_count:
        return now.problem or f"it makes {now.request_count:,} requests, and made {before.request_count:,}"
    names = [name for name in before.digests | now.digests if name not in ignored]
    told = (_field_difference(name, before, now) for name in names if before.digests.get(name) != now.digests.get(name))
    return "; ".join(told) or None


def _field_difference(name: str, before: RunSummary, now: RunSummary) -> str:
    had, has = before.filled.get(name, 0), now.filled.get(name, 0)
    return f"{name} has other values" if had == has else f"{name} is filled in {has:,} items, and was in {had:,}"


def _output_of(checkouts: Checkouts, scraper: Scraper, given: Replay) -> ScraperOutput:
    return checkouts.run(scraper, given).output
