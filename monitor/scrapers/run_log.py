"""Follows one run as the runner tells of it: answers what it asks, and notes its steps and its recording."""

import re
from base64 import b64decode
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from http.client import responses
from typing import Any

from analysis.base.errors import InputError
from analysis.base.secrets import HIDDEN, credentials_in
from analysis.items.output import Failure, FailureKind, ScraperOutput, ScraperRequest, SiteError, Step
from analysis.items.recording import Answer, Recording, Visit
from analysis.items.url_shapes import url_shape
from monitor.scrapers.answers import Answers, Offer, SentRequest
from monitor.scrapers.hidden_values import HiddenValues
from monitor.scrapers.live_answers import decompressed_answer
from monitor.scrapers.runner_messages import Message, answer_message, read_sent
from monitor.scrapers.scraper import Scraper, ScraperKind
from monitor.scrapers.trace_reader import read_trace
from snapshots.archives.decompression import decoded

_LARGEST_BODY = 100_000_000
_REDIRECTS = (301, 302, 303, 307, 308)
# Its own crawl is not held to these settings, and may well get the page.
_OUR_LIMIT = re.compile(r"fetch\.(max_body|allow_private|ca_bundle|legacy_tls)")
_MOST_STEPS_UNSENT = 200


@dataclass(frozen=True)
class Result:
    output: ScraperOutput
    recording: Recording
    hidden: HiddenValues


class RunLog:
    def __init__(self, scraper: Scraper, answers: Answers, traces: Callable[[Offer], bool] = lambda _: False) -> None:
        self.scraper, self.hidden = scraper, HiddenValues(scraper)
        self.steps: list[Step] = []
        self._answers, self._traces = answers, traces
        self._recorded: list[Answer] = []
        self._visits: list[Visit] = []
        self._offers: list[Offer] = []
        self._taken: Offer | None = None
        self._visit: int | None = None  # That of the taken request, once it has been sent.
        self._aside_error: SiteError | None = None
        self._refusal: Failure | None = None
        self._is_cut = False  # The present step was not answered, for want of a recording or of budget.
        self._is_partial = False
        self._items: list[Any] = []
        self._starts = 0

    @property
    def recording(self) -> Recording:
        return self._answers.recording

    def reply_to(self, message: Message, failure_of: Callable[[Message], Failure]) -> Message:
        if "ask" in message:
            return self._reply_to_request(read_sent(message["ask"]))
        if "fetched" in message:
            self._note_fetched(message["fetched"])
            return {}
        self.end_step(message["step"], failure_of)
        has_room = len(self._recorded) < self.scraper.requests
        if has_room and len(self.steps) < self.scraper.requests + _MOST_STEPS_UNSENT:
            self._taken = self._answers.choose(self._offers, self.steps)
        if self._taken is None:
            return {"take": None, "trace": False}
        self._offers.remove(self._taken)
        return {"take": self._taken.number, "trace": self._traces(self._taken)}

    def end_step(self, told: Message, failure_of: Callable[[Message], Failure]) -> None:
        """Note what came of the taken request. With none taken, the spider was starting, or was idle."""
        taken, visit, self._taken, self._visit = self._taken, self._visit, None, None
        requests = [self.hidden.request(ScraperRequest(*offered[1:])) for offered in told.get("offered", ())]
        depth = taken.depth + 1 if taken else int(bool(self.steps))
        numbered = zip((offered[0] for offered in told.get("offered", ())), requests, strict=True)
        self._offers += [Offer(number, request, depth) for number, request in numbered if number is not None]
        self._starts += 0 if depth else len(requests)
        self._items += told["items"]
        failure = failure_of(told["failure"]) if told.get("failure") else None
        output = ScraperOutput(told["items"], requests, failure, read_trace(told["trace"]) if told["trace"] else None)
        last = self._recorded[self._visits[visit].answers[-1]] if visit is not None else None
        error, is_cut = (
            (site_error_of(last) if last else None) or (self._aside_error if failure else None),
            self._is_cut,
        )
        self._aside_error, self._is_cut = None, False
        if taken and not is_cut:
            dropped = None if told.get("is_reached") or told.get("is_duplicate") or error else _why_dropped(told, last)
            step = Step(taken.request, output, visit, not taken.depth, bool(told.get("is_reached")), error, dropped)
            self.steps.append(step)
        elif not taken and (output.items or failure):
            self.steps.append(Step(ScraperRequest("", callback="start"), replace(output, requests=[])))
        self.steps += _filtered_steps(told.get("offered", ()), requests, self.steps, is_start=not depth)

    def result(self, told: Message | None, failure: Failure | None, failure_of: Callable[[Message], Failure]) -> Result:
        """Return what the run gave, given its last step if it came to an orderly end."""
        if self.scraper.kind is ScraperKind.SCRAPY:
            if told:
                self.end_step(told, failure_of)
            output = self._crawl_output(failure)
        else:
            trace = read_trace(told["trace"]) if told and told["trace"] else None
            output = self._function_output(ScraperOutput(told["items"] if told else [], [], failure, trace))
        for step in output.steps if self.scraper.kind is ScraperKind.SCRAPY else ():
            if step.visit is not None:
                made = step.output.profile
                self._visits[step.visit] = replace(
                    self._visits[step.visit],
                    items=made.items,
                    values=sum(field.filled for field in made.fields.values()),
                    requests=dict(made.requests),
                    has_failed=bool(step.output.failure),
                )
        recording = replace(self.recording, answers=tuple(self._recorded), visits=tuple(self._visits))
        return Result(self.hidden.output(output), self.hidden.recording(recording), self.hidden)

    def _crawl_output(self, failure: Failure | None) -> ScraperOutput:
        is_partial = self._is_partial or self._answers.lacks(self._offers, self.steps)
        if not failure and is_partial and not self.steps:
            wanted = next((offer.request.url for offer in self._offers), "its start page")
            failure = Failure(FailureKind.UNCAPTURED, f"it asked for {wanted}, which was not recorded")
        requests = [request for step in self.steps for request in step.output.requests]
        return ScraperOutput(self._items, requests, failure, None, self.steps, self._refusal, is_partial, self._starts)

    def _function_output(self, output: ScraperOutput) -> ScraperOutput:
        refusal = self._refusal
        if refusal and (refusal.kind is FailureKind.UNCAPTURED or output.failure or not output.items):
            output = replace(output, failure=replace(refusal, place=output.failure.place if output.failure else None))
        pages = [self._recorded[visit.answers[-1]] for visit in self._visits]
        errors = list(filter(None, map(site_error_of, pages)))
        error = errors[-1] if errors and (2 * len(errors) >= len(pages) or site_error_of(pages[-1])) else None
        given = self.recording.page or next(iter(pages), None)
        visit = len(pages) - 1 if pages and not self.recording.page else None
        step = Step(given.request if given else ScraperRequest(""), output, visit, site_error=error)
        return replace(
            output,
            steps=[step],
            refusal=refusal if refusal and refusal.kind in (FailureKind.METHOD, FailureKind.FETCH) else None,
        )

    def _reply_to_request(self, sent: SentRequest) -> Message:
        credentials = credentials_in(sent.url, sent.headers, sent.body) | credentials_in(sent.proxy or "")
        self.hidden.add(credentials)
        body = sent.body.decode(errors="replace") if sent.body else None
        request = self.hidden.request(ScraperRequest(sent.url, sent.method, body))
        if not self.scraper.may_send(sent.method, sent.url, is_scrapys=sent.is_scrapys):
            return self._refuse(FailureKind.METHOD, f"it sends {sent.method} {request.url}, which is not allowed")
        if len(self._recorded) >= self.scraper.requests:
            return self._refuse(FailureKind.BUDGET, f"it gave no item within its {self.scraper.requests} requests")
        is_first = self._visit is None and bool(self._taken and not self._taken.depth)
        answer = self._answers.answer(replace(sent, is_start=is_first), request)
        if answer is None and not self._answers.is_live:
            self._is_partial = True
            return self._refuse(FailureKind.UNCAPTURED, f"it asked for {request.url}, which was not recorded")
        is_private = bool(credentials or sent.body or any(name.lower() == "cookie" for name, _ in sent.headers))
        self._record(
            replace(answer, request=request) if answer else Answer(request, error="it gave up"), sent, is_private
        )
        if answer and answer.error and _OUR_LIMIT.search(answer.error):
            self._refusal = self._refusal or Failure(FailureKind.FETCH, f"{answer.error}, for {request.url}")
        if answer is None:
            return {"number": len(self._recorded) - 1}
        return {"error": answer.error} if answer.error else {"response": answer_message(self.hidden.revealed(answer))}

    def _refuse(self, kind: FailureKind, reason: str) -> Message:
        self._is_cut = True
        if kind is FailureKind.METHOD or self.scraper.kind is not ScraperKind.SCRAPY:
            self._refusal = self._refusal or Failure(kind, reason)
        return {"refused": reason, "ends_run": kind is not FailureKind.METHOD}

    def _record(self, answer: Answer, sent: SentRequest, is_private: bool) -> None:
        number, visit = len(self._recorded), self._visit
        if self.scraper.kind is not ScraperKind.SCRAPY and self._recorded:
            before = self._recorded[-1]
            is_retry = before.request == answer.request and site_error_of(before)
            visit = len(self._visits) - 1 if before.status in _REDIRECTS or is_retry else None
        self._recorded.append(answer)
        if sent.is_aside and answer.request.url.endswith("/robots.txt"):
            return
        if sent.is_aside:
            self._aside_error = self._aside_error or site_error_of(answer)
            self._visits.append(Visit(answer.request, (number,), is_private=is_private))
        elif visit is None:
            request, is_start = (
                (self._taken.request, not self._taken.depth) if self._taken else (answer.request, not number)
            )
            self._visit = len(self._visits)
            self._visits.append(Visit(request, (number,), is_start, is_private or HIDDEN in request.url))
        else:
            self._visits[visit] = replace(self._visits[visit], answers=(*self._visits[visit].answers, number))

    def _note_fetched(self, told: Message) -> None:
        """Record what the project's own download handler got."""
        request = self._recorded[told["number"]].request
        if "error" in told:
            self._recorded[told["number"]] = Answer(request, error=told["error"][:300])
            return
        answer = Answer(request, told["status"], tuple(map(tuple, told["headers"])), b64decode(told["body"]))
        try:
            body = decoded(answer.body, answer.header("content-encoding") or "", _LARGEST_BODY)
        except InputError as error:
            self._recorded[told["number"]] = Answer(request, error=f"the body cannot be read: {error}")
        else:
            self._recorded[told["number"]] = decompressed_answer(replace(answer, body=body))


def site_error_of(answer: Answer) -> SiteError | None:
    if answer.status is not None and answer.status < 400:
        return None
    what = answer.error or f"HTTP {answer.status} {responses.get(answer.status or 0, '')}".strip()
    return SiteError(f"{what}, for {answer.request.url}", f"{answer.status} {url_shape(answer.request.url)}")


def _why_dropped(told: Message, last: Answer | None) -> str:
    return told.get("dropped") or (
        f"Scrapy passed over its answer, HTTP {last.status}" if last else "Scrapy dropped it"
    )


def _filtered_steps(offered: Any, requests: list[ScraperRequest], steps: list[Step], *, is_start: bool) -> list[Step]:
    """Return a step for each callback whose requests all went off the site, so that it is not taken for unvisited."""
    kept = Counter(request.callback for told, request in zip(offered, requests, strict=True) if told[0] is not None)
    known = {step.request.callback for step in steps}
    lost = {request.callback: request for request in reversed(requests) if not kept[request.callback] and request.url}
    reason = "Scrapy filters it out, as one that is off the site or has been seen"
    return [
        Step(request, ScraperOutput(), None, is_start, False, dropped=reason)
        for callback, request in lost.items()
        if callback not in known
    ]
