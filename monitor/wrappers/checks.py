"""Runs a wrapper once and works out its new state. Nothing runs inside a transaction."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.detection.run_pages import wall_in
from analysis.items.findings import sample_of
from analysis.items.lessons import taught, with_suspects, without_places
from analysis.items.list_checks import with_fields_of
from analysis.items.output import Failure, FailureKind, ScraperOutput
from analysis.items.problems import Symptom
from analysis.items.recording import Answer, Recording
from analysis.items.run_checks import RunExpectation, RunVerdict, judge_run, learned_from_pages
from analysis.items.run_summary import RunSummary, summary_of
from analysis.items.scraper_state import NO_VERSION, Blame, ScraperState
from analysis.items.visit_pairs import counterpart, loss_of, worst_visit
from monitor.home import Home
from monitor.pages.lookup import capture_with_id
from monitor.scrapers.recorded_answers import RecordedAnswers, Replay
from monitor.scrapers.run_log import Result
from monitor.scrapers.source_folder import source_line
from monitor.workers.process_pool import LimitError, run_in_sandbox
from monitor.wrappers.break_replay import BreakReplay
from monitor.wrappers.kinds.interface import Kind
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.stored_runs import StoredPast, readable_captures, recording_of_capture, stored_recording
from reports.messages.scraper_text import fault_text, problem_text
from snapshots.tables import incidents, series
from snapshots.tables.captures import Capture
from snapshots.tables.incidents import Ending
from snapshots.tables.pages import Page

CAPTURES_LEARNED_FROM = 30
# A page that has shrunk to nothing is more often an error page than a redesign, unless it stays.
_RUNS_IN_DOUBT = 2
_NO_BREAK = (Ending.FALSE_ALARM, Ending.ACCEPTED)

Given = tuple[Page, Capture]  # What a wrapper that takes a page is run on.


@dataclass(frozen=True)
class CheckedRun:
    result: Result
    summary: RunSummary
    is_good: bool


@dataclass(frozen=True)
class Check:
    """A run and the state that follows from it, which still lacks the ids that storing the run will give."""

    result: Result | None  # None if the page was as before, and no run was needed.
    before: ScraperState | None
    state: ScraperState
    is_good: bool = False
    visit: int | None = None  # The one that shows most of what is wrong.
    broken_visits: tuple[int, ...] = ()
    history: tuple[CheckedRun, ...] = ()  # Earlier captures that it was run on first, to learn from.

    @property
    def is_of_a_break(self) -> bool:
        """Whether it begins, continues or ends one."""
        return self.state.is_broken or bool(self.before and self.before.is_broken)

    @property
    def is_new_break(self) -> bool:
        return bool(self.state.problems) and not (self.before and self.before.is_broken)


@dataclass(frozen=True)
class Checker:
    home: Home
    wrapper: Wrapper
    kind: Kind

    @property
    def version(self) -> str:
        return self.kind.version

    def replay(self, recording: Recording) -> Result:
        return self.kind.run(RecordedAnswers(Replay(recording)))

    def judge(self, usual: RunExpectation, output: ScraperOutput) -> RunVerdict:
        """Judge a run by what was learned, and by the user's own rules."""
        return judge_run(usual, output, self.wrapper.project.rules)

    def check(self, run: Callable[[], Result], before: ScraperState | None, given: Given | None = None) -> Check:
        known = before or ScraperState(self.home.clock.now(), summary_of(ScraperOutput(), NO_VERSION))
        result = run()
        if (failure := result.output.failure) and failure.kind is FailureKind.LIMIT and not known.is_broken:
            result = run()  # The machine may have been short of time or memory.
        usual = known.expectation
        usual = usual.after_edit(result.output) if known.worked_digest not in (NO_VERSION, self.version) else usual
        usual = self._with_edited_fields(usual, known, result.output, given) if given else usual
        result, usual = self.kind.examine(result, usual, StoredPast(self.home, known, result.recording))
        verdict = self.judge(usual, result.output)
        if verdict.problems and (meant := self._as_meant(known, usual, result.output, verdict)):
            usual, verdict = meant, self.judge(meant, result.output)
        if verdict.problems and not known.is_broken and self._can_confirm(result):
            again = replace(self.replay(result.recording), recording=result.recording)
            if (second := self.judge(usual, again.output)).is_good and again.output.items:
                result, verdict = again, second
        return self._checked(result, verdict, before, replace(known, expectation=usual), given)

    def first_check(self, run: Callable[[], Result], page: Page, capture: Capture) -> Check:
        """Check a page that it is given for the first time, after learning from the page's stored history."""
        history, latest = self._history(page, readable_captures(self.home, page, CAPTURES_LEARNED_FROM, capture)), run()
        outputs = [result.output for result in (*history, latest)]
        known = ScraperState(capture.captured_at, summary_of(ScraperOutput(), NO_VERSION))
        known = replace(known, expectation=learned_from_pages(outputs) if history else RunExpectation())
        checked = []
        for result in history:
            verdict = self.judge(known.expectation, result.output)
            checked.append(CheckedRun(result, self._summary(result.output, verdict), verdict.is_good))
            if verdict.is_good:
                known = replace(known, worked_digest=self.version, worked_items=sample_of(result.output.items))
        latest, usual = self.kind.examine(latest, known.expectation, StoredPast(self.home, known, latest.recording))
        check = self._checked(latest, self.judge(usual, latest.output), None, replace(known, expectation=usual), None)
        blame = Blame.SITE if check.state.problems and any(run.is_good for run in checked) else check.state.blame
        usual_now = usual if history and not (check.is_good and latest.output.lists) else check.state.expectation
        return replace(check, state=replace(check.state, blame=blame, expectation=usual_now), history=tuple(checked))

    def check_unchanged(self, capture: Capture, before: ScraperState) -> Check | None:
        """Check a capture with no run, if it has the bytes from which a pure wrapper has read every field."""
        is_whole = all(reading.count and not reading.lack for reading in before.readings.values())
        is_settled = is_whole and before.summary.source_digest == self.version and not self.wrapper.project.rules
        if not self.kind.is_pure or not is_settled or before.is_broken or before.fault or before.outage:
            return None
        if not capture.has_body_of(capture_with_id(self.home.store, before.capture_id)):
            return None
        lists = {name: usual.after_the_same() for name, usual in before.expectation.lists.items()}
        state = replace(before, expectation=replace(before.expectation, lists=lists))
        return Check(None, before, replace(state, checked_at=capture.captured_at, capture_id=capture.id))

    def _with_edited_fields(
        self, usual: RunExpectation, known: ScraperState, output: ScraperOutput, given: Given
    ) -> RunExpectation:
        """Learn a selector that is new or edited from the page's history, unless the edit is to mend its field."""
        keys = {path: reading.key for path, reading in output.readings.items()}
        if not (edited := {path for path, key in keys.items() if usual.keys.get(path) != key}):
            return usual
        mending = {path for path in edited if any(f"{path}.".startswith(f"{name}.") for name in known.broken_fields)}
        lists = usual.lists
        if edited - mending:
            history = self._history(given[0], self._untroubled_captures(*given))
            learned = learned_from_pages([*(result.output for result in history), output]).lists if history else {}
            lists = with_fields_of(lists, learned, edited - mending)
        selectors = {path: selector for path, selector in usual.selectors.items() if path not in edited - mending}
        return replace(usual, lists=lists, keys=keys, selectors=selectors)

    def _untroubled_captures(self, page: Page, latest: Capture) -> list[Capture]:
        """Return the page's earlier captures, but for those of a break. What went wrong then must teach nothing."""
        with self.home.store.read() as db:
            breaks = [past for past in incidents.of_wrapper(db, self.wrapper.name) if past.ending not in _NO_BREAK]
        return [
            capture
            for capture in readable_captures(self.home, page, CAPTURES_LEARNED_FROM, latest)
            if not any(past.was_ongoing_at(capture.captured_at) or past.capture_id == capture.id for past in breaks)
        ]

    def _as_meant(
        self, known: ScraperState, usual: RunExpectation, output: ScraperOutput, verdict: RunVerdict
    ) -> RunExpectation | None:
        """Return what to expect instead, if an edit of the source shows that what is different was meant."""
        if known.is_broken:
            return BreakReplay(self.home, self.wrapper, self.kind, known).lesson_of_edit(usual, output, verdict)
        has_moved = any(problem.symptom.is_of_a_place for problem in verdict.problems)
        if has_moved and known.worked_digest != self.version:
            blame = self._blame(known, stored_recording(self.home, known.worked_run_id))
            return without_places(usual) if blame is Blame.SOURCE else None
        return None

    def _checked(
        self, result: Result, verdict: RunVerdict, before: ScraperState | None, known: ScraperState, given: Given | None
    ) -> Check:
        output, recording = result.output, result.recording
        summary = self._summary(output, verdict)
        state = replace(known, checked_at=recording.at, summary=summary, fault=None, outage=None, outage_runs=0)
        state = replace(state, has_hung=bool(output.failure and output.failure.kind is FailureKind.LIMIT))
        if verdict.fault:
            return Check(result, before, replace(state, fault=self._fault_text(verdict.fault)))
        has_items = output.has_items
        last_good = stored_recording(self.home, known.worked_run_id) if verdict.problems else None
        visit = verdict.outage.visit if verdict.outage else worst_visit(recording, verdict.problems, last_good)
        outage = verdict.outage and verdict.outage.site_error and verdict.outage.site_error.text
        if not outage and (verdict.problems or not (has_items or known.expectation.has_given_items)):
            is_in_doubt = not has_items and not known.is_broken and known.outage_runs < _RUNS_IN_DOUBT
            outage = self._wall(recording, visit, last_good) or (
                self._doubt_about(given[1]) if is_in_doubt and given else None
            )
        if outage:
            down = replace(
                state, summary=replace(summary, problem=outage), outage=outage, outage_runs=known.outage_runs + 1
            )
            return Check(result, before, down, visit=visit)
        state = replace(state, items=sample_of(output.items), readings=output.readings)
        if verdict.is_good:
            return self._good(result, before, state)
        if known.excused == summary.outcome_key and all(problem.symptom.can_be_normal for problem in verdict.problems):
            return Check(result, before, state.without_problems(), visit=visit)
        broken = replace(
            state,
            problems=[replace(problem, text=result.hidden.text(problem.text)) for problem in verdict.problems],
            error_at=self._error_at(result),
            blame=self._blame(known, last_good),
            broken_since=known.broken_since or recording.at.replace(microsecond=0),
            expectation=with_suspects(known.expectation, verdict.problems),
            lesson=taught(known.expectation, output, verdict.problems),
            excused=None,
        )
        names = {problem.callback for problem in verdict.problems} - {None}
        lacking = [
            number
            for number, visited in enumerate(recording.visits)
            if visited.request.callback in names and loss_of(visited, last_good) > 0
        ]
        return Check(result, before, broken, visit=visit, broken_visits=tuple(lacking))

    def _good(self, result: Result, before: ScraperState | None, state: ScraperState) -> Check:
        output = result.output
        unread = {problem.callback for problem in state.problems} - {step.request.callback for step in output.steps}
        if output.is_partial and unread - {None}:  # What was pushed so far lacks the pages on which it broke.
            return Check(result, before, state)
        page = result.recording.page  # A capture that is read again teaches nothing more.
        is_learned = before and page and (before.capture_id, before.worked_digest) == (page.capture_id, self.version)
        state = replace(state.without_problems(), worked_digest=self.version, excused=None)
        state = replace(state, worked_items=state.items or state.worked_items)
        state = state if is_learned else replace(state, expectation=state.expectation.after(output))
        return Check(result, before, state, is_good=True, visit=0 if result.recording.visits else None)

    def _can_confirm(self, result: Result) -> bool:
        """Tell whether a second run on the same pages is worth making. One that was cut short has only some of them."""
        failure = result.output.failure
        is_whole = self.wrapper.scraper.is_recorded and not (failure and failure.kind is FailureKind.LIMIT)
        return is_whole and not self.kind.is_pure

    def _blame(self, known: ScraperState, last_good: Recording | None) -> Blame:
        """Return what broke it. A fix that is under way, and does not work yet, leaves the blame with the site."""
        if known.blame is Blame.SITE or (known.is_broken and known.summary.source_digest == self.version):
            return known.blame
        if last_good is None or not self.wrapper.scraper.is_recorded:
            return Blame.UNKNOWN
        verdict = self.judge(known.expectation, self.replay(last_good).output)
        rules = [problem for problem in verdict.problems if problem.symptom is Symptom.RULE]
        is_unedited = known.worked_digest == self.version
        if not verdict.problems or (is_unedited and self.kind.is_pure and not rules):
            return Blame.UNKNOWN if verdict.fault else Blame.SITE
        return Blame.UNKNOWN if is_unedited and (rules == verdict.problems or self.kind.is_pure) else Blame.SOURCE

    def _doubt_about(self, capture: Capture) -> str | None:
        """Return why a page that used to have a structure has none."""
        with self.home.store.read() as db:
            row, good = series.row_of(db, capture.id), series.good_ids(db, capture.page_id, 1)
        is_unmeasured = row and good and good != [capture.id] and row["structure_nodes"] is None
        return f"a page that may be an error: {row['reason'].partition(': ')[2]}" if row and is_unmeasured else None

    def _wall(self, recording: Recording, visit: int | None, last_good: Recording | None) -> str | None:
        """Return the wall that a run met. A page that was one on a good day too, as a login form is, is none."""
        if recording.page or visit is None or not (reason := self._wall_in(page := recording.page_of(visit))):
            return None
        old = counterpart(recording.visits[visit], last_good) if last_good else None
        if last_good and old is not None and self._wall_in(last_good.page_of(old)):
            return None
        return f"{reason}, at {page and page.request.url}"

    def _wall_in(self, answer: Answer | None) -> str | None:
        with suppress(LimitError):
            if answer and answer.status == 200:
                headers = {name.lower(): value for name, value in answer.headers}
                page = PageInput(answer.body, content_type=headers.get("content-type"), status=200, headers=headers)
                return run_in_sandbox(self.home.limits, "timeout", wall_in, page)
        return None

    def _history(self, page: Page, captures: list[Capture]) -> list[Result]:
        """Return its runs on those captures, oldest first. The newest go first, so a hang on old pages comes once."""
        results: list[Result] = []
        for earlier in () if self.wrapper.scraper.network else captures:
            self.home.clock.raise_if_stopping()
            if recording := recording_of_capture(self.home, self.wrapper.scraper, page, earlier):
                result = self.replay(recording)
                if (failure := result.output.failure) and (failure.kind.is_ours or failure.kind is FailureKind.LIMIT):
                    break
                results.insert(0, result)
        return results

    def _summary(self, output: ScraperOutput, verdict: RunVerdict) -> RunSummary:
        problem = problem_text(verdict.problems[0]) if verdict.problems else verdict.fault and verdict.fault.message
        return summary_of(output, self.version, problem or None)

    def _fault_text(self, fault: Failure) -> str:
        return fault_text(fault, str(self.wrapper.project.file))

    def _error_at(self, result: Result) -> list[str]:
        failures = (result.output.failure, *(step.output.failure for step in result.output.steps))
        place = next((failure.place for failure in failures if failure and failure.place), None)
        line = place and source_line(self.wrapper.scraper.source.resolve(), place)
        return [str(place), result.hidden.text(one_line(line or ""))] if place else []
