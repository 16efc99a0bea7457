"""The work behind the Python API's functions on wrappers, selectors and scrapers."""

from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any, cast

from analysis.base.errors import InputError
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.extraction.engines import EngineName
from analysis.formats.registry import refuse_if_too_large
from analysis.selector_files.field_checks import States
from analysis.selector_files.field_repair import repair_selectors
from monitor.base.clock import Clock
from monitor.config.limits import Limits
from monitor.config.settings import AnalysisSettings
from monitor.fixes.saved_pages import case_of_pages, fix_case
from monitor.home import Home
from monitor.library.results import Problem, ScraperFix, SelectorRepair, WrapperCheck
from monitor.pipeline.scraper_work import bring_up_to_date
from monitor.pipeline.selector_rechecks import states_by_page
from monitor.scrapers.scraper import Scraper
from monitor.wrappers.one_off_check import check_alone
from monitor.wrappers.projects import scrapers_named
from monitor.wrappers.registry import find_wrapper
from monitor.wrappers.scraper_records import page_records
from monitor.wrappers.scraper_status import scraper_standings
from monitor.wrappers.standing import Status
from monitor.wrappers.wrapper_files import load_wrapper


def check_registered(home: Home, name: str) -> WrapperCheck:
    pages: list[str] = []
    problems: list[Problem] = []
    bring_up_to_date(home, scrapers_named(home, name))
    for status, standing in (scrapers := scraper_standings(home, scrapers_named(home, name))):
        own = status.found.name
        pages += [record["page"] for record in page_records(home, status, standing)]
        if standing.status is Status.DOWN or standing.is_lapse or status.found.project.fault:
            problems.append(Problem(own, None, None, status.found.project.fault or standing.why or ""))
        with home.store.read() as db:
            for part, state in status.broken.items():
                problems += [Problem(own, status.name_of(db, part), one.field, one.text) for one in state.problems]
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
