"""Checks a file of selectors on a page that is not watched, with no home: for a scraper's own tests."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from analysis.base.codec import from_json
from analysis.base.errors import DomdriftError
from analysis.base.page_input import PageInput
from analysis.detection.fetch_failures import failed_fetch
from analysis.items.output import ScraperRequest
from analysis.items.problems import ItemProblem
from analysis.items.recording import Answer, page_answer
from analysis.items.run_checks import RunExpectation, judge_run, learned_from_pages
from analysis.items.user_rules import UserRules
from analysis.selector_files.definition import SelectorFile
from analysis.selector_files.field_states import PageFields, fields_of, with_objections
from analysis.selector_files.offers import Planner, read_variants
from monitor.base.clock import Clock
from monitor.base.page_files import is_file, read_page_file
from monitor.config.limits import Limits
from monitor.config.settings import FetchSettings
from monitor.pages.watchlist import draft_page
from monitor.patching.case_folder import read_replay
from monitor.patching.failing_case import reading_case
from monitor.wrappers.field_files import load_selectors
from monitor.wrappers.kinds.selector_runs import SelectorRuns
from monitor.wrappers.wrapper_settings import rules_in


@dataclass(frozen=True)
class _Baseline:
    page: Answer | None

    def pages(self) -> Iterator[Answer]:
        return filter(None, [self.page])

    def is_suspect(self, path: str) -> bool:
        return False


def check_alone(
    selectors: SelectorFile, rules: UserRules | None, page: PageInput, baseline: PageInput | None, limits: Limits
) -> PageFields:
    """Judge the page. With a `baseline` on which the file worked, silent breaks are caught, and repairs are offered."""
    runs, answer, past = (
        SelectorRuns(selectors, limits),
        _answer(page),
        _Baseline(_answer(baseline) if baseline else None),
    )
    usual = learned_from_pages([runs.output_for(past.page)]) if past.page else RunExpectation()
    output, usual = runs.examined(runs.output_for(answer), answer, usual, past)
    fields = fields_of(selectors, output.readings, judge_run(usual, output, rules).problems, usual)
    sought = (field for field in selectors.walk() if fields.needs_repair(selectors, field))
    repairs = {field.path: repair for field in sought if (repair := runs.repair_of(field, answer, usual, past, {}))}
    planner = Planner(selectors, {"": fields.with_repairs(repairs)}, lambda _, variants: read_variants(variants, page))
    return fields.with_repairs(with_objections(repairs, planner.objections_on("")))


def problems_in_case(folder: Path, kept: dict[str, Any], file: Path, limits: Limits) -> list[ItemProblem]:
    """Return what is still wrong with a file of selectors on the page of a failing case, as a check would."""
    with reading_case(folder):
        usual = from_json(RunExpectation, kept["lists"])
        page = read_replay(folder, kept["new"])[0].page
        past = _Baseline(read_replay(folder, kept["old"])[0].page if kept["old"] else None)
    assert page
    runs = SelectorRuns(load_selectors(file), limits)
    output, usual = runs.examined(runs.output_for(page), page, usual, past)
    return judge_run(usual, output, rules_in(file)).problems


def _answer(page: PageInput) -> Answer:
    return page_answer(ScraperRequest(""), page.body or b"", page.content_type)


def input_at(reference: str, clock: Clock, settings: FetchSettings | None = None) -> PageInput:
    """Read a file, or fetch a URL."""
    from monitor.fetch.fetcher import Fetcher
    from monitor.fetch.http_messages import Request

    if is_file(reference) or ("://" not in reference and reference.endswith((".html", ".htm", ".json", ".xml"))):
        return PageInput(read_page_file(Path(reference)))
    page = draft_page(reference)
    fetched = Fetcher(settings or FetchSettings(), clock).fetch(Request.for_page(page))
    last = fetched.attempts[-1]
    page_input = PageInput(
        fetched.response.body if fetched.response else None,
        0,
        last.headers.get("content-type"),
        last.status,
        last.error,
        last.headers,
    )
    if failure := failed_fetch(page_input):
        raise DomdriftError(f"{page.url} could not be checked: {failure.reason}. Try again later.")
    return page_input
