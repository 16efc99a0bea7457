"""Runs a project's scrapers in a sandbox. The project is imported once, and each run has a fork of that process."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self

from analysis.base.errors import InputError
from analysis.items.output import Failure, FailureKind, ScraperOutput, Step
from monitor.base.clock import Clock
from monitor.scrapers import process_limits as limited
from monitor.scrapers.answers import Answers, Offer
from monitor.scrapers.command_run import run_command
from monitor.scrapers.live_answers import new_recording
from monitor.scrapers.process_limits import ScraperError
from monitor.scrapers.recorded_answers import RecordedAnswers, Replay
from monitor.scrapers.run_log import Result, RunLog
from monitor.scrapers.runner_messages import Message, read_failure, run_message
from monitor.scrapers.runner_process import RunnerProcess
from monitor.scrapers.sandbox.sandbox import Edited, Sandbox
from monitor.scrapers.scraper import Scraper, ScraperKind
from monitor.scrapers.source_folder import Source

_LEAST_IMPORT_SECONDS = 120
# The project is then imported again, so that a library which was installed or upgraded counts.
_LONGEST_LIFE_SECONDS = 600
_SECONDS_FOR_ITS_OWN_FETCH = 200  # Scrapy gives a download 180 by default.


class Description(NamedTuple):
    callbacks: list[str]  # A spider's.
    takes: str  # A function's: "page", "url", "url or nothing" or "nothing".
    files: list[str]  # Those in which it and its base classes are defined.


class Runner:
    """Whatever the scraper does, `run` gives a result, and the next run starts afresh. For one thread at a time."""

    def __init__(self, scraper: Scraper, source: Source, *, tracing: bool = False, is_trial: bool = False) -> None:
        self.size = 0  # The megabytes that its process has grown to.
        self._project, self._source, self._tracing = scraper, source, tracing
        self._sandbox = Sandbox(scraper, is_trial=is_trial)
        self._sandbox.use(source)
        self._process: RunnerProcess | None = None
        self._started_at, self._is_edited = 0.0, False
        self._imported: list[Any] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()

    def close(self) -> None:
        """End its process. The next run starts another."""
        if process := self._process:
            self._process, self.size = None, 0
            process.stop()

    def remove(self) -> None:
        self.close()
        self._sandbox.remove()

    def follow(self, source: Source) -> None:
        """Run this later look at the source from now on."""
        if source is not self._source and (source.folder, source.entries) != (
            self._source.folder,
            self._source.entries,
        ):
            self.close()
            self._sandbox.use(source)
        self._source = source

    def edit(self, edited: Edited) -> None:
        """Have the next run import the source's modules again, with these edits, but not the libraries."""
        self._sandbox.use(self._source, edited)
        self._is_edited = True

    def run(self, scraper: Scraper, answers: Answers, *, clock: Clock | None = None) -> Result:
        """`clock` says when the daemon is stopping."""
        return self._run(RunLog(scraper, answers), False, clock)

    def replay(self, scraper: Scraper, given: Replay, *, trace: bool = False, clock: Clock | None = None) -> Result:
        """Run it on a recording. If that names one page of a crawl, the output is that page's alone."""
        if trace and not self._tracing:
            self.close()
            self._tracing = True
        if scraper.kind is not ScraperKind.SCRAPY or given.callback is None:
            return self._run(RunLog(scraper, RecordedAnswers(given)), trace, clock)
        answers = _UpToOnePage(given)
        result = self._run(RunLog(scraper, answers, lambda offer: trace and offer is answers.wanted), False, clock)
        return replace(result, output=answers.output_in(result.output))

    def spiders(self, scraper: Scraper, clock: Clock) -> dict[str, list[str]]:
        """Return a project's spiders, each with its source files. Raises ScraperError if it does not import."""
        return dict(sorted(self._load(_message("load", scraper, clock), clock)["spiders"].items()))

    def describe(self, scraper: Scraper, clock: Clock) -> Description:
        """Raises ScraperError if it does not import."""
        about = self._call(scraper, _message("describe", scraper, clock), lambda _: {}, clock)["about"] or {}
        return Description(about.get("callbacks", []), about.get("takes", "nothing"), about.get("files", []))

    def _run(self, log: RunLog, trace: bool, clock: Clock | None) -> Result:
        scraper, told = log.scraper, None
        failure_of = partial(read_failure, scraper=scraper, sandbox=self._sandbox)
        try:
            if scraper.kind is ScraperKind.COMMAND:
                assert log.recording.page
                output = run_command(scraper, self._sandbox, log.recording.page, clock)
                told, failure = {"items": output.items, "trace": None}, output.failure
            else:
                message = run_message(scraper, log.recording, trace)
                said = self._call(scraper, message, partial(log.reply_to, failure_of=failure_of), clock)
                told, failure = said["step"], said["failure"] and failure_of(said["failure"])
        except ScraperError as error:
            failure = error.failure
        except InputError as error:
            failure = Failure(FailureKind.SETUP, str(error))
        return log.result(told, failure, failure_of)

    def _call(
        self, scraper: Scraper, message: Message, reply_to: Callable[[Message], Message], clock: Clock | None
    ) -> Message:
        """Have a fork of the runner act on the message. Raises ScraperError if it gives nothing."""
        self._load(message, clock)
        assert self._process is not None
        try:
            output, ended = _converse(self._process, scraper, message, reply_to, clock)
        except BaseException:
            self.close()
            raise
        self.size = ended["size"] // 1024
        if not self._sandbox.throw_away_writes():
            self.close()
        if output is None:
            raise ScraperError(
                FailureKind.LIMIT if ended["ended"] < 0 else FailureKind.EXCEPTION,
                f"{limited.how_it_ended(ended['ended'])} before it had finished",
            )
        self._imported = output["imported"]
        return output

    def _load(self, wanted: Message, clock: Clock | None) -> Message:
        is_old = time.monotonic() > self._started_at + _LONGEST_LIFE_SECONDS
        if self._process and (is_old or self._sandbox.is_outdated):
            self.close()
        was_used, is_edited = self._process is not None, self._is_edited
        self._started_at = self._started_at if was_used else time.monotonic()
        process = self._process = self._process or RunnerProcess(self._project, self._sandbox, self._tracing)
        message = {name: wanted[name] for name in ("target", "time", "zone")}
        message |= {"do": "load", "reload": is_edited and was_used, "imported": self._imported}
        self._is_edited, self._imported = False, []
        seconds = max(self._project.timeout, _LEAST_IMPORT_SECONDS)
        try:
            process.send(message, deadline := time.monotonic() + seconds)
            said = process.receive(deadline, clock)
        except TimeoutError:
            self.close()
            raise ScraperError(FailureKind.SETUP, f"importing it took longer than {seconds:g} s") from None
        except EOFError as error:
            self.close()
            if was_used:  # It may have been killed while it was idle.
                return self._load(wanted, clock)
            raise ScraperError(FailureKind.SETUP, f"{process.python} could not import it: {error}") from None
        except BaseException:
            self.close()
            raise
        if said["failure"] and was_used and said["has_reloaded"]:  # Some modules cannot be imported twice.
            self.close()
            return self._load(wanted, clock)
        if said["failure"]:
            failure = read_failure(said["failure"], self._project, self._sandbox)
            raise ScraperError(failure.kind, failure.message, failure.place)
        if said["has_imported"]:
            self._sandbox.keep_writes()
        return said


class _UpToOnePage(RecordedAnswers):
    """Ends a crawl once the page of interest has been read."""

    def __init__(self, replay: Replay) -> None:
        super().__init__(replay)
        self._replay = replay
        self.wanted: Offer | None = None

    def choose(self, offers: list[Offer], steps: list[Step]) -> Offer | None:
        if self.wanted or not (offer := super().choose(offers, steps)):
            return None
        if self._replay.visit is None:
            self.wanted = offer if offer.request.callback == self._replay.callback else None
        elif self._replay.visit == self.visit:
            self.wanted = offer
        return offer

    def output_in(self, crawl: ScraperOutput) -> ScraperOutput:
        own = (step for step in reversed(crawl.steps) if self.wanted and step.request == self.wanted.request)
        if (step := next(own, None)) and (step.is_reached or step.output.failure):
            return step.output
        unreached = Failure(FailureKind.UNCAPTURED, f"nothing leads it to a page for {self._replay.callback}")
        return ScraperOutput(failure=crawl.failure or unreached)


def _message(action: str, scraper: Scraper, clock: Clock) -> Message:
    recording = new_recording(scraper, clock.now())
    return {"do": action, "target": scraper.target, "time": recording.at.timestamp(), "zone": recording.zone}


def _converse(
    process: RunnerProcess,
    scraper: Scraper,
    message: Message,
    reply_to: Callable[[Message], Message],
    clock: Clock | None,
) -> tuple[Message | None, Message]:
    """Return the run's output, if it gave one, and how its process ended. Waiting for a site is not counted."""
    left, output, extra = scraper.timeout, None, 0
    try:
        began = time.monotonic()
        process.send(message, began + left)
        while "ended" not in (said := process.receive(began + left + extra, clock)):
            if "output" in said:
                output = said["output"]
                continue
            left -= 0 if extra else time.monotonic() - began
            reply = reply_to(said)
            began, extra = time.monotonic(), _SECONDS_FOR_ITS_OWN_FETCH * ("number" in reply)
            process.send(reply, began + left)
    except TimeoutError:
        raise limited.out_of_time(scraper) from None
    except EOFError as error:
        raise ScraperError(FailureKind.LIMIT, str(error)) from None
    return output, said
