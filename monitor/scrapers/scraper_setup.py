"""Checks what a user has named as a scraper, so that a mistake is told at once and with its cure."""

import os
import re
import shutil
from pathlib import Path

from analysis.base.errors import InputError, nearest_hint
from monitor.base.clock import Clock
from monitor.scrapers.interpreters import find_python
from monitor.scrapers.process_limits import ScraperError
from monitor.scrapers.runner_pool import runner_for
from monitor.scrapers.scraper import Scraper, ScraperKind
from monitor.scrapers.source_folder import look_at

_FUNCTION = re.compile(r"[^\s:]+:[^\W\d][\w.]*")
_SCRAPY_FILE = "scrapy.cfg"


def absolute(path: str | Path) -> Path:
    """Links are not followed: a virtual environment's interpreter is one, and so is many a deployed folder."""
    return Path(os.path.normpath(Path(path).absolute()))


def named_scraper(
    call: str | None,
    command: str | None,
    scrapy: str | None,
    spider: str | None,
    source: str | None,
    python: str | None,
) -> Scraper:
    """From the options of `fix`."""
    if sum(map(bool, (call, command, scrapy))) != 1:
        raise InputError("Name the scraper with exactly one of --call, --command and --scrapy.")
    if spider and not scrapy:
        raise InputError("Only a Scrapy project has spiders. Leave out --spider, or give --scrapy.")
    kind = ScraperKind.CALL if call else ScraperKind.COMMAND if command else ScraperKind.SCRAPY
    return checked_scraper(kind, call or command or spider or "", absolute(scrapy or source or "."), python)


def checked_scraper(kind: ScraperKind, target: str, source: Path, python: str | None) -> Scraper:
    if kind is ScraperKind.CALL and not _FUNCTION.fullmatch(target):
        raise InputError(f"{target!r} names no function. Write it as MODULE:FUNCTION, such as shop:parse.")
    if not source.is_dir():
        raise InputError(f"{source} is not a folder. Give the folder that holds the scraper's source.")
    if kind is ScraperKind.SCRAPY and not (source / _SCRAPY_FILE).is_file():
        near = [*(up for up in source.parents if (up / _SCRAPY_FILE).is_file()), *source.glob(f"*/{_SCRAPY_FILE}")]
        hint = f" Did you mean {str(near[0]).removesuffix(f'/{_SCRAPY_FILE}')}?" if near else ""
        raise InputError(f"{source} has no {_SCRAPY_FILE}. Give the folder of the Scrapy project that has one.{hint}")
    look_at(Scraper(kind, target, source))  # It refuses a folder that is too large.
    if kind is ScraperKind.COMMAND:
        if python:
            raise InputError("A command has no --python. Name the interpreter in the command itself.")
        return Scraper(kind, target, source)
    return Scraper(kind, target, source, found_program(python) if python else absolute(find_python(source)))


def found_program(python: str) -> Path:
    if not (program := shutil.which(python)):
        raise InputError(f"{python} is not a program. Give the interpreter of the scraper's environment.")
    return absolute(program)


def loaded_spiders(scraper: Scraper, clock: Clock) -> list[str]:
    """It imports the scraper. A function has no spiders."""
    try:
        with runner_for(scraper, look_at(scraper)) as runner:
            runner.close()  # A library may have been installed since.
            spiders = list(runner.spiders(scraper, clock))
    except ScraperError as error:
        raise cannot_run(scraper, error.text) from None
    if scraper.kind is ScraperKind.SCRAPY and not spiders:
        raise InputError(f"The project in {scraper.source} has no spiders. Check SPIDER_MODULES in its settings.")
    return spiders


def check_spider(name: str, spiders: list[str]) -> None:
    if name not in spiders:
        hint = nearest_hint(name, spiders) or f" It has {', '.join(spiders[:20])}."
        raise InputError(f"The project has no spider called {name!r}.{hint}")


def cannot_run(scraper: Scraper, cause: str) -> InputError:
    where = f"in {scraper.source}" + (f" with {scraper.python}" if scraper.python else "")
    cure = "Check its name, and --source and --python." if scraper.python else "Check the command and --source."
    return InputError(f"The scraper cannot be started {where}: {cause}. {cure}")
