"""Runs an edited source on the recording of its break, to see what the edit itself has changed."""

from dataclasses import dataclass
from functools import cached_property

from analysis.items.lessons import after_mending
from analysis.items.output import ScraperOutput
from analysis.items.run_checks import RunExpectation, RunVerdict, judge_run
from analysis.items.run_summary import summary_of
from analysis.items.scraper_state import NO_VERSION, ScraperState
from monitor.home import Home
from monitor.scrapers.recorded_answers import RecordedAnswers, Replay
from monitor.wrappers.kinds.interface import Kind
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.stored_runs import stored_recording


@dataclass(frozen=True)
class BreakReplay:
    home: Home
    wrapper: Wrapper
    kind: Kind  # With its source as it is now.
    broken: ScraperState

    def fails_as_before(self) -> bool:
        """Tell whether the present source has just the same symptoms on that recording."""
        if self._output is None:
            return False
        # A key that has been removed has the same symptom as one that is blank.
        if not self.broken.outage and self._digests.keys() != self.broken.summary.digests.keys():
            return False
        problems = judge_run(self.broken.expectation, self._output, self.wrapper.project.rules).problems
        return [problem.text for problem in problems] == [problem.text for problem in self.broken.problems]

    def lesson_of_edit(
        self, usual: RunExpectation, output: ScraperOutput, verdict: RunVerdict
    ) -> RunExpectation | None:
        """Return what to expect of a new run that differs from the usual, if an edit has mended the wrapper."""
        before = self.broken.summary
        if before.source_digest in (NO_VERSION, self.kind.version):
            return None
        # In a large project some file changes every day, and that is no mend of this scraper.
        if not all(problem.symptom.can_be_normal for problem in verdict.problems) or self.fails_as_before():
            return None
        reread = [name for name, digest in self._digests.items() if digest != before.digests.get(name)]
        return after_mending(usual, self.broken, output, verdict.problems, reread)

    @cached_property
    def _output(self) -> ScraperOutput | None:
        """None if the break has no recording to run on."""
        recording = stored_recording(self.home, self.broken.broken_run_id) if self.wrapper.scraper.is_recorded else None
        if recording is None or not (recording.page or recording.answers):
            return None
        return self.kind.run(RecordedAnswers(Replay(recording))).output

    @cached_property
    def _digests(self) -> dict[str, str]:
        return summary_of(self._output, self.kind.version).digests if self._output else {}
