"""Checks and patches a scraper on two saved pages, with no home."""

from dataclasses import dataclass, replace

from analysis.base.errors import InputError
from analysis.base.page_input import PageInput
from analysis.items.findings import Findings, sample_of
from analysis.items.item_expectation import ItemExpectation
from analysis.items.output import FailureKind, ScraperOutput, ScraperRequest
from analysis.items.problems import ItemProblem, Symptom
from analysis.items.recording import page_answer, recording_of_pages
from analysis.items.scraper_state import Blame
from monitor.config.limits import Limits
from monitor.patching.diagnosis import Diagnosis, diagnose
from monitor.patching.failing_case import Case
from monitor.patching.findings import findings_of
from monitor.patching.outside_edits import mended_by, objection_to
from monitor.patching.trial_page import TrialPage
from monitor.scrapers.live_answers import new_recording
from monitor.scrapers.process_limits import ScraperError
from monitor.scrapers.recorded_answers import Replay
from monitor.scrapers.runner.functions import NO_URL
from monitor.scrapers.runner_pool import runner_for
from monitor.scrapers.scraper import Scraper
from monitor.scrapers.scraper_setup import cannot_run, check_spider, loaded_spiders
from monitor.scrapers.source_folder import look_at
from monitor.wrappers.pushed_runs import PushedAnswers


@dataclass(frozen=True)
class Fixed:
    status: str
    findings: Findings
    rejected: str | None = None  # Why the edits of another program were not taken.


def case_of_pages(
    scraper: Scraper, old: PageInput, new: PageInput, url: str | None, callback: str | None, limits: Limits
) -> Case:
    """A spider's name may be left empty if it is the project's only one."""
    request, scraper = (
        ScraperRequest(url or "", callback=callback),
        replace(scraper, allow=("POST *",)),
    )  # Nothing is sent.
    if scraper.has_callbacks:
        scraper = _one_spider(scraper, limits)
        request = _spiders_request(scraper, old, request, limits)
    elif callback:
        raise InputError("Only a spider has a callback. Leave out --callback, or give --scrapy.")
    page = TrialPage(
        "the new page",
        _replay(scraper, new, request, limits),
        ItemExpectation(),
        _replay(scraper, old, request, limits),
    )
    return Case(scraper, page, None)


def fix_case(case: Case, limits: Limits, command: str | None = None) -> Fixed:
    """`command` is given the case if we find no patch ourselves."""
    scraper, diagnosis = case.scraper, diagnose(case.scraper, case.page, (), limits)
    _refuse_if_not_run(scraper, diagnosis.new)
    has_worked = case.old is not None or not (diagnosis.old.failure or _is_empty(diagnosis.old))
    if case.old is not None:  # The source may have been mended since, for the new page alone.
        diagnosis = replace(diagnosis, old=case.old)
    if not diagnosis.problems and (problem := _further_problem(case, diagnosis, limits)):
        diagnosis = replace(diagnosis, problems=[ItemProblem(None, Symptom.SHAPE, problem, 1)])
    blame = Blame.SITE if has_worked else Blame.UNKNOWN
    findings = findings_of(diagnosis, scraper, blame)
    if command is None or diagnosis.status != "broken":
        return Fixed(diagnosis.status, findings)
    if isinstance(mended := mended_by(command, scraper, diagnosis, findings, limits), str):
        return Fixed(diagnosis.status, findings, mended)
    assert mended.patch and mended.patched
    patched = {"diff": mended.patch.diff, "items_patched": sample_of(mended.patched.items)}
    return Fixed(mended.status, replace(findings, works_on_old_page=mended.works_on_old_page, **patched))  # type: ignore[arg-type]


def _further_problem(case: Case, diagnosis: Diagnosis, limits: Limits) -> str | None:
    if _is_empty(diagnosis.new):
        return "it gives no items from either page"
    page = replace(diagnosis.page, of_callback=None)  # The diagnosis has judged the callback's other pages.
    return objection_to(page, case.old, lambda _: diagnosis.new, limits) if case.old else None


def _is_empty(output: ScraperOutput) -> bool:
    profile = output.profile
    return not profile.items and not profile.requests


def _refuse_if_not_run(scraper: Scraper, output: ScraperOutput) -> None:
    if output.failure and output.failure.kind is FailureKind.SETUP:
        raise cannot_run(scraper, output.failure.text)
    if output.failure and output.failure.kind in (FailureKind.CONNECTION, FailureKind.WRITE):
        raise InputError(f"The sandbox stopped the scraper: {output.failure.text}. `fix` lets it change nothing real.")
    if output.failure and output.failure.kind.is_ours:
        raise InputError(
            f"The scraper needs more than this page: {output.failure.message}. Register it with `domdrift wrapper add`,"
            " which watches all the pages that it needs."
        )


def _replay(scraper: Scraper, page: PageInput, request: ScraperRequest, limits: Limits) -> Replay:
    """A spider begins at the page. A function is given it, and whatever it fetches first is answered with it too."""
    answer, begun = (
        page_answer(request, page.body or b"", page.content_type),
        new_recording(scraper, limits.clock.now()),
    )
    if scraper.has_callbacks:
        pages = recording_of_pages(begun.at, [answer])
        return Replay(replace(begun, answers=pages.answers, visits=pages.visits, entry=request), 0, request.callback)
    to_any_request = replace(answer, request=ScraperRequest(""))
    return Replay(replace(begun, answers=(to_any_request,), page=answer, url=request.url or None))


def _one_spider(scraper: Scraper, limits: Limits) -> Scraper:
    spiders = loaded_spiders(scraper.project, limits.clock)
    if not scraper.target and spiders[1:]:
        raise InputError(f"The project has several spiders. Name one with --spider: {', '.join(spiders[:20])}.")
    check_spider(name := scraper.target or spiders[0], spiders)
    return replace(scraper, target=name)


def _spiders_request(scraper: Scraper, old: PageInput, request: ScraperRequest, limits: Limits) -> ScraperRequest:
    """Unless it is named or is a start page's, the callback is the one that reads most from the old page."""
    with runner_for(scraper, look_at(scraper)) as runner:
        try:
            callbacks = runner.describe(scraper, limits.clock).callbacks
        except ScraperError as error:
            raise cannot_run(scraper, error.text) from None
        nothing = PushedAnswers(Replay(new_recording(scraper, limits.clock.now())))
        if (
            failure := runner.run(scraper, nothing, clock=limits.clock).output.failure
        ) and failure.kind is FailureKind.SETUP:
            raise cannot_run(scraper, failure.text)
        starts = nothing.starts
        if request.callback and request.callback not in callbacks:
            raise InputError(f"{scraper.target} has no callback {request.callback!r}. It has {', '.join(callbacks)}.")
        if start := next((one for one in starts if one.url == request.url and not request.callback), None):
            return start
        names = [request.callback] if request.callback else [*(one.callback for one in starts[:1]), *callbacks]
        requests = [
            replace(request, url=request.url or (starts[0].url if starts else NO_URL), callback=name) for name in names
        ]

        def worth(one: ScraperRequest) -> int:
            output = runner.replay(scraper, _replay(scraper, old, one, limits), clock=limits.clock).output
            profile = output.profile
            return (
                -1 if output.failure else sum(field.filled for field in profile.fields.values()) + len(output.requests)
            )

        return max(requests, key=worth, default=request)
