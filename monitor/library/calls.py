"""The work behind the Python API's functions on wrappers, selectors and scrapers."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, cast

from analysis.base.errors import InputError
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.extraction.engines import EngineName
from analysis.formats.registry import refuse_if_too_large
from analysis.selector_files.field_repair import repair_selectors
from monitor.base.clock import Clock
from monitor.config.limits import Limits
from monitor.config.settings import AnalysisSettings
from monitor.fixes.saved_pages import case_of_pages, fix_case
from monitor.home import Home
from monitor.library.results import Problem, ScraperFix, SelectorRepair, WrapperCheck
from monitor.pipeline.wrapper_work import bring_up_to_date
from monitor.scrapers.scraper import Scraper
from monitor.wrappers.field_files import load_selectors
from monitor.wrappers.one_off_check import check_alone
from monitor.wrappers.records import page_records
from monitor.wrappers.registry import find_wrappers
from monitor.wrappers.standing import Status
from monitor.wrappers.status import standings_of
from monitor.wrappers.wrapper_settings import rules_in


def check_registered(home: Home, name: str) -> WrapperCheck:
    pages: list[str] = []
    problems: list[Problem] = []
    bring_up_to_date(home, find_wrappers(home, name))
    for status, standing in standings_of(home, find_wrappers(home, name)):
        own = status.wrapper.name
        pages += [record["page"] for record in page_records(home, status, standing)]
        if standing.status is Status.DOWN or standing.is_lapse or status.wrapper.project.fault:
            problems.append(Problem(own, None, None, status.wrapper.project.fault or standing.why or ""))
        with home.store.read() as db:
            for part, state in status.broken.items():
                problems += [
                    Problem(own, status.name_of(db, part), problem.field, problem.text) for problem in state.problems
                ]
    if not pages and not problems:
        raise InputError(f"{name} has no capture to be tried on yet. Fetch its pages with `domdrift check`.")
    return WrapperCheck(list(dict.fromkeys(pages)), problems)


def check_file(file: Path, page: PageInput, baseline: PageInput | None) -> WrapperCheck:
    selectors = load_selectors(file)
    checked = check_alone(selectors, rules_in(file), page, baseline, Limits(AnalysisSettings(), Clock()))
    broken = ((path, state.problem) for path, state in checked.fields.items() if state.problem)
    return WrapperCheck([], [Problem(selectors.name, None, path, text) for path, text in broken])


def repairs_of(old: PageInput, new: PageInput, selectors: Sequence[str], engine: str) -> list[SelectorRepair]:
    if engine not in ("parsel", "html5"):
        raise InputError(f"There is no engine {engine!r}. Give 'parsel' or 'html5'.")
    for page in (old, new):
        refuse_if_too_large(page, AnalysisOptions())
    records = repair_selectors(old, new, selectors, cast(EngineName, engine))
    return [SelectorRepair(*(record[field.name] for field in fields(SelectorRepair))) for record in records]


def fix_of(scraper: Scraper, old: PageInput, new: PageInput, url: str | None, callback: str | None) -> ScraperFix:
    limits = Limits(AnalysisSettings(), Clock())
    fixed = fix_case(case_of_pages(scraper, old, new, url, callback, limits), limits)
    findings, status = fixed.findings, cast(Any, fixed.status)
    places, items = (
        [line.place for line in findings.lines],
        (findings.items_before, findings.items_after, findings.items_patched),
    )
    return ScraperFix(status, findings.diff, findings.problems, places, findings.works_on_old_page, *items)
