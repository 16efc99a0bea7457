"""Runs a scraper once and works out its new state. Nothing runs inside a transaction."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.detection.run_pages import wall_in
from analysis.items.findings import sample_of
from analysis.items.item_checks import learned_from
from analysis.items.item_profile import profile_of
from analysis.items.lessons import after_mending, taught, without_places
from analysis.items.output import Failure, FailureKind, ScraperOutput
from analysis.items.problems import Symptom
from analysis.items.recording import Answer, Recording
from analysis.items.run_checks import WHOLE, RunExpectation, RunVerdict, judge_run
from analysis.items.run_summary import RunSummary, summary_of
from analysis.items.scraper_state import Blame, ScraperState
from analysis.items.visit_pairs import counterpart, loss_of, worst_visit
from monitor.home import Home
from monitor.scrapers.recorded_answers import RecordedAnswers, Replay
from monitor.scrapers.run_log import Result
from monitor.scrapers.run_surveys import surveyed
from monitor.scrapers.runner_pool import run_scraper
from monitor.scrapers.scraper import ScraperKind
from monitor.scrapers.source_folder import Source, source_line
from monitor.workers.process_pool import LimitError, run_in_sandbox
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.stored_runs import readable_captures, recording_of_capture, stored_recording
from reports.messages.scraper_text import fault_text, problem_text
from snapshots.tables.captures import Capture
from snapshots.tables.pages import Page

CAPTURES_LEARNED_FROM = 30
# A page that has shrunk to nothing is more often an error page than a redesign, unless it stays.
_RUNS_IN_DOUBT = 2


@dataclass(frozen=True)
class CheckedRun:
    result: Result
    summary: RunSummary
    is_good: bool


@dataclass(frozen=True)
class ScraperCheck:
    """A run and the state that follows from it, which still lacks the ids that storing the run will give."""

    result: Result
    before: ScraperState | None
    state: ScraperState
    is_good: bool = False
    visit: int | None = None  # The one that shows most of what is wrong.
    broken_visits: tuple[int, ...] = ()
    history: tuple[CheckedRun, ...] = ()  # Earlier captures that it was run on first, to learn from.


@dataclass(frozen=True)
class Checker:
    home: Home
    found: RegisteredScraper
    source: Source

    @property
    def version(self) -> str:
        return self.found.scraper.version(self.source.digest)

    def replay(self, recording: Recording) -> Result:
        result = run_scraper(self.found.scraper, self.source, RecordedAnswers(Replay(recording)), self.home.clock)
        return surveyed(result, self.home.limits)

    def judge(self, usual: RunExpectation, output: ScraperOutput) -> RunVerdict:
        """Judge a run by what was learned, and by the user's own rules."""
        return judge_run(usual, output, self.found.project.rules)

    def check(
        self, run: Callable[[], Result], before: ScraperState | None, *, doubt: str | None = None
    ) -> ScraperCheck:
        """`doubt` says why the page that it is given may be an error page."""
        known = before or ScraperState(self.home.clock.now(), summary_of(ScraperOutput(), ""))
        result = run()
        if (failure := result.output.failure) and failure.kind is FailureKind.LIMIT and not known.is_broken:
            result = run()  # The machine may have been short of time or memory.
        result = surveyed(result, self.home.limits)
        usual = known.expectation
        usual = usual.after_edit(result.output) if known.worked_digest not in ("", self.version) else usual
        verdict = self.judge(usual, result.output)
        if verdict.problems and (meant := self._as_meant(known, usual, result.output, verdict)):
            usual, verdict = meant, self.judge(meant, result.output)
        if verdict.problems and not known.is_broken and self._can_confirm(result):
            again = replace(self.replay(result.recording), recording=result.recording)
            if (second := self.judge(usual, again.output)).is_good and again.output.items:
                result, verdict = again, second
        return self._checked(result, verdict, before, replace(known, expectation=usual), doubt)

    def first_check(self, run: Callable[[], Result], page: Page, capture: Capture) -> ScraperCheck:
        """Check a page that it is given for the first time, after learning from the page's stored history."""
        history, latest = self._history(page, capture), surveyed(run(), self.home.limits)
        usual = learned_from([*(result.output for result in history), latest.output])
        known = ScraperState(capture.captured_at, summary_of(ScraperOutput(), ""))
        known = replace(known, expectation=RunExpectation({WHOLE: usual}) if history else RunExpectation())
        checked = []
        for result in history:
            verdict = self.judge(known.expectation, result.output)
            checked.append(CheckedRun(result, self._summary(result.output, verdict), verdict.is_good))
            if verdict.is_good:
                known = replace(known, worked_digest=self.version, worked_items=sample_of(result.output.items))
        check = self._checked(latest, self.judge(known.expectation, latest.output), None, known, None)
        blame = Blame.SITE if check.state.problems and any(run.is_good for run in checked) else check.state.blame
        usual_now = known.expectation if history else check.state.expectation
        return replace(check, state=replace(check.state, blame=blame, expectation=usual_now), history=tuple(checked))

    def _as_meant(
        self, known: ScraperState, usual: RunExpectation, output: ScraperOutput, verdict: RunVerdict
    ) -> RunExpectation | None:
        """Return what to expect instead, if an edit of the source shows that what is different was meant."""
        if known.is_broken:
            is_edited = known.summary.source_digest != self.version
            return after_mending(usual, known, output, verdict.problems) if is_edited else None
        has_moved = any(problem.symptom.is_of_a_place for problem in verdict.problems)
        if has_moved and known.worked_digest != self.version:
            blame = self._blame(known, stored_recording(self.home, known.worked_run_id))
            return without_places(usual) if blame is Blame.SOURCE else None
        return None

    def _checked(
        self, result: Result, verdict: RunVerdict, before: ScraperState | None, known: ScraperState, doubt: str | None
    ) -> ScraperCheck:
        output, recording = result.output, result.recording
        summary = self._summary(output, verdict)
        state = replace(known, checked_at=recording.at, summary=summary, fault=None, outage=None, outage_runs=0)
        state = replace(state, has_hung=bool(output.failure and output.failure.kind is FailureKind.LIMIT))
        if verdict.fault:
            return ScraperCheck(result, before, replace(state, fault=self._fault_text(verdict.fault)))
        has_items = bool(profile_of(output).items)
        last_good = stored_recording(self.home, known.worked_run_id) if verdict.problems else None
        visit = verdict.outage.visit if verdict.outage else worst_visit(recording, verdict.problems, last_good)
        outage = verdict.outage and verdict.outage.site_error and verdict.outage.site_error.text
        if not outage and (verdict.problems or not (has_items or known.expectation.has_given_items)):
            is_in_doubt = not has_items and not known.is_broken and known.outage_runs < _RUNS_IN_DOUBT
            outage = self._wall(recording, visit, last_good) or (doubt if is_in_doubt else None)
        if outage:
            down = replace(
                state, summary=replace(summary, problem=outage), outage=outage, outage_runs=known.outage_runs + 1
            )
            return ScraperCheck(result, before, down, visit=visit)
        state = replace(state, items=sample_of(output.items))
        if verdict.is_good:
            return self._good(result, before, state)
        if known.excused == summary.outcome_key and all(problem.symptom.can_be_normal for problem in verdict.problems):
            return ScraperCheck(result, before, state.without_problems(), visit=visit)
        broken = replace(
            state,
            problems=[replace(problem, text=result.hidden.text(problem.text)) for problem in verdict.problems],
            error_at=self._error_at(result),
            blame=self._blame(known, last_good),
            broken_since=known.broken_since or recording.at.replace(microsecond=0),
            lesson=taught(known.expectation, output, verdict.problems),
            excused=None,
        )
        names = {problem.callback for problem in verdict.problems} - {None}
        lacking = [
            number
            for number, one in enumerate(recording.visits)
            if one.request.callback in names and loss_of(one, last_good) > 0
        ]
        return ScraperCheck(result, before, broken, visit=visit, broken_visits=tuple(lacking))

    def _good(self, result: Result, before: ScraperState | None, state: ScraperState) -> ScraperCheck:
        output = result.output
        unread = {problem.callback for problem in state.problems} - {step.request.callback for step in output.steps}
        if output.is_partial and unread - {None}:  # What was pushed so far lacks the pages on which it broke.
            return ScraperCheck(result, before, state)
        is_learned = before and (before.checked_at, before.worked_digest) == (state.checked_at, self.version)
        is_learned = is_learned and bool(result.recording.page)
        state = replace(state.without_problems(), worked_digest=self.version, excused=None)
        state = replace(state, worked_items=state.items or state.worked_items)
        state = state if is_learned else replace(state, expectation=state.expectation.after(output))
        return ScraperCheck(result, before, state, is_good=True, visit=0 if result.recording.visits else None)

    def _can_confirm(self, result: Result) -> bool:
        """A function with the network has no recording, and a run that was cut short has only part of one."""
        scraper, failure = self.found.scraper, result.output.failure
        is_recorded = not scraper.network or scraper.kind is ScraperKind.SCRAPY
        return is_recorded and not (failure and failure.kind is FailureKind.LIMIT)

    def _blame(self, known: ScraperState, last_good: Recording | None) -> Blame:
        """A fix that is under way, and does not work yet, leaves the blame with the site."""
        if known.blame is Blame.SITE or (known.is_broken and known.summary.source_digest == self.version):
            return known.blame
        if last_good is None or (self.found.scraper.network and self.found.scraper.kind is not ScraperKind.SCRAPY):
            return Blame.UNKNOWN
        then = self.replay(last_good).output
        verdict = self.judge(known.expectation, then)
        if not verdict.problems:
            return Blame.UNKNOWN if verdict.fault else Blame.SITE
        has_new_rule = known.worked_digest == self.version and all(
            problem.symptom is Symptom.RULE for problem in verdict.problems
        )
        return Blame.UNKNOWN if has_new_rule else Blame.SOURCE

    def _wall(self, recording: Recording, visit: int | None, last_good: Recording | None) -> str | None:
        """A page that looked like a wall on a good day too, as the form of a spider that signs in does, is none."""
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

    def _history(self, page: Page, capture: Capture) -> list[Result]:
        """The newest are run first, so that a scraper which hangs on old pages does so only once."""
        results: list[Result] = []
        for earlier in (
            () if self.found.scraper.network else readable_captures(self.home, page, CAPTURES_LEARNED_FROM, capture)
        ):
            self.home.clock.raise_if_stopping()
            if recording := recording_of_capture(self.home, self.found.scraper, page, earlier):
                result = self.replay(recording)
                if (failure := result.output.failure) and (failure.kind.is_ours or failure.kind is FailureKind.LIMIT):
                    break
                results.insert(0, result)
        return results

    def _summary(self, output: ScraperOutput, verdict: RunVerdict) -> RunSummary:
        problem = problem_text(verdict.problems[0]) if verdict.problems else verdict.fault and verdict.fault.message
        return summary_of(output, self.version, problem or None)

    def _fault_text(self, fault: Failure) -> str:
        return fault_text(fault, str(self.found.project.file))

    def _error_at(self, result: Result) -> list[str]:
        failures = (result.output.failure, *(step.output.failure for step in result.output.steps))
        place = next((failure.place for failure in failures if failure and failure.place), None)
        line = place and source_line(self.source.folder, place)
        return [str(place), result.hidden.text(one_line(line or ""))] if place else []
