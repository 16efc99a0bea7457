"""The work behind the Python API's functions on wrappers, selectors and scrapers."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, cast

from analysis.base.errors import InputError
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.extraction.engines import EngineName
from analysis.formats.registry import refuse_if_too_large
from analysis.wrappers.field_checks import States
from analysis.wrappers.field_repair import repair_selectors
from monitor.base.clock import Clock
from monitor.config.limits import Limits
from monitor.config.settings import AnalysisSettings
from monitor.home import Home
from monitor.pipeline.scraper_rechecks import recheck_scraper
from monitor.scrapers.scraper import Scraper
from monitor.services.library_results import Problem, ScraperFix, SelectorRepair, WrapperCheck
from monitor.services.scraper_fixes import case_of_pages, fix_case
from monitor.services.scraper_records import fault_of
from monitor.services.wrapper_status import states_by_page
from monitor.wrappers.one_off_check import check_alone
from monitor.wrappers.projects import scrapers_named
from monitor.wrappers.registry import find_wrapper
from monitor.wrappers.scraper_status import status_of
from monitor.wrappers.wrapper_files import load_wrapper


def check_registered(home: Home, name: str) -> WrapperCheck:
    pages: list[str] = []
    problems: list[Problem] = []
    for found in (scrapers := scrapers_named(home, name)):
        recheck_scraper(home, found)
        if not found.row.unusable and (status := status_of(home.store, found)):
            problems += [Problem(found.name, None, None, fault) for fault in [fault_of(home, status.found)] if fault]
            pages += [status.pages[page_id].name for page_id in status.states]
            for page_id, state in status.broken.items():
                problems += [
                    Problem(found.name, status.pages[page_id].name, one.field, one.text) for one in state.problems
                ]
    if not scrapers:
        selectors = find_wrapper(home, name)
        problems += [Problem(selectors.wrapper.name, None, None, selectors.fault)] if selectors.fault else []
        for page, states in states_by_page(home, selectors.wrapper):
            pages.append(page.name)
            problems += _problems(page.name, states)
    if not pages and not problems:
        raise InputError(f"{name} has no capture to be tried on yet. Fetch its pages with `domdrift check`.")
    return WrapperCheck(list(dict.fromkeys(pages)), problems)


def check_file(file: Path, page: PageInput, baseline: PageInput | None) -> WrapperCheck:
    return WrapperCheck([], _problems(None, check_alone(load_wrapper(file), page, baseline)))


def repairs_of(old: PageInput, new: PageInput, selectors: Sequence[str], engine: str) -> list[SelectorRepair]:
    if engine not in ("parsel", "html5"):
        raise InputError(f"There is no engine {engine!r}. Give 'parsel' or 'html5'.")
    for page in (old, new):
        refuse_if_too_large(page, AnalysisOptions())
    records = repair_selectors(old, new, selectors, cast(EngineName, engine))
    return [SelectorRepair(*(record[one.name] for one in fields(SelectorRepair))) for record in records]


def fix_of(scraper: Scraper, old: PageInput, new: PageInput, url: str | None, callback: str | None) -> ScraperFix:
    limits = Limits(AnalysisSettings(), Clock())
    fixed = fix_case(case_of_pages(scraper, old, new, url, callback, limits), limits)
    found, status = fixed.findings, cast(Any, fixed.status)
    places, items = [line.place for line in found.lines], (found.items_before, found.items_after, found.items_patched)
    return ScraperFix(status, found.diff, found.problems, places, found.works_on_old_page, *items)


def _problems(page: str | None, states: States) -> list[Problem]:
    return [Problem(name, page, path, state.problem) for (name, path), state in states.items() if state.problem]
