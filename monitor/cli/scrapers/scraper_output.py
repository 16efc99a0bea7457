"""Prints how scrapers stand on their pages, with what was found out about a break."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from monitor.cli.base.invocation import say
from monitor.cli.base.output import print_lines, print_records

if TYPE_CHECKING:
    from monitor.home import Home
    from monitor.services.scraper_fixes import Fixed
    from monitor.wrappers.projects import RegisteredScraper
    from monitor.wrappers.scraper_status import ScraperStatus

PAGE_COLUMNS: tuple[str, ...] = ("wrapper", "page", "status", "items", "requests", "fields", "problem")
PAGE_COLUMNS += ("first_items", "capture_id", "captured_at")
_WIDEST_ITEM = 100


_CODE_OPTIONS = (
    click.option("--scrapy", metavar="DIR", help="A Scrapy project: the folder with its scrapy.cfg."),
    click.option("--call", metavar="MODULE:FUNCTION", help="A Python function that takes (html, url), or fetches."),
    click.option("--command", metavar="CMD", help="A program that reads the page on standard input and prints JSON."),
    click.option("--source", metavar="DIR", help="The folder of the scraper's source. By default, the working folder."),
    click.option("--python", metavar="EXE", help="The scraper's interpreter. By default, the one beside its source."),
)


def code_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_CODE_OPTIONS):
        command = option(command)
    return command


def print_fixed(fixed: "Fixed") -> None:
    """`git apply` can take the whole of it."""
    from reports.messages.scraper_text import diff_lines, finding_lines, patch_verdict, reason_of

    findings = fixed.findings
    if fixed.status == "ok":
        print_lines(["ok: the scraper still works"])
        return
    lines = [f"{fixed.status}: {reason_of(findings)}", *(f"- {line}" for line in finding_lines(findings))]
    print_lines(
        [*lines, *["- It does not read the old page either."] * (findings.blame == "unknown"), patch_verdict(findings)]
    )
    if findings.diff:
        click.echo(
            "\n" + ("\n".join(diff_lines(findings.diff)) + "\n" if sys.stdout.isatty() else findings.diff), nl=False
        )


def checked_scrapers(home: "Home", chosen: list["RegisteredScraper"]) -> list["ScraperStatus"]:
    """Runs each on its pages' latest captures."""
    from monitor.pipeline.scraper_rechecks import recheck_scraper
    from monitor.wrappers.scraper_status import status_of

    for found in chosen:
        recheck_scraper(home, found)
    return list(filter(None, (status_of(home.store, found) for found in chosen)))


def print_scrapers(home: "Home", statuses: list["ScraperStatus"], form: str) -> bool:
    """Whether one is broken, or cannot be run."""
    from monitor.services.scraper_records import page_records
    from reports.messages.scraper_text import item_text

    records: list[dict[str, Any]] = [record for status in statuses for record in page_records(status)]
    if form != "table":
        print_records(records, PAGE_COLUMNS, form)
    elif records:
        for record in records:
            record["first item"] = "".join(item_text(item, _WIDEST_ITEM) for item in record["first_items"][:1])
        print_records(records, ("wrapper", "page", "status", "items", "requests", "first item"), form)
    for status in statuses if form == "table" else ():
        print_findings(home, status)
    return tell_troubles(home, statuses)


def tell_troubles(home: "Home", statuses: list["ScraperStatus"]) -> bool:
    """Whether one is broken, or cannot be run. An unusable spider is named, and is neither."""
    from monitor.services.scraper_records import fault_of

    said = set()
    for status in statuses:
        found = status.found
        if found.row.unusable:
            say(f"{found.name} is not used: {found.row.unusable}")
        elif fault := fault_of(home, found):
            if fault not in said:
                say(f"{found.project.name}: {fault}")
            said.add(fault)
        elif not status.states:
            cure = "Give it pages, tags or urls that are watched."
            cure = "Fetch its pages with `domdrift check`." if status.pages else cure
            say(f"{found.name} has no capture to be tried on yet. {cure}")
    return bool(said) or any(status.broken for status in statuses)


def accept_patch(home: "Home", name: str, patch_id: str | None, dry_run: bool) -> None:
    from monitor.services.patch_acceptance import apply_patch, offered_patch, patched_files
    from monitor.wrappers.projects import find_scrapers
    from monitor.wrappers.scraper_status import status_of
    from reports.messages.scraper_text import diff_lines, patch_verdict

    found, offer = offered_patch(find_scrapers(home, name), patch_id)
    files = patched_files(found, offer)
    click.echo("\n".join([patch_verdict(offer.findings), *diff_lines(offer.findings.diff or "")]))
    if dry_run:
        say("Nothing was changed.")
        return
    checked = apply_patch(home, found, files)
    say(f"Changed {', '.join(str(found.scraper.source / file) for file in files)}")
    for status in filter(None, (status_of(home.store, one, or_paused=True) for one in checked)):
        say(f"{status.found.name} {'is still broken' if status.broken else 'works again'}.")


def relearn_scraper(home: "Home", name: str, dry_run: bool) -> None:
    from monitor.services.scraper_feedback import pages_to_relearn, relearn
    from monitor.wrappers.projects import find_scraper
    from reports.messages.offer_text import page_names

    status = pages_to_relearn(home, find_scraper(home, name))
    names = page_names([status.pages[page_id].name for page_id in status.broken])
    print_lines([f"What {status.found.name} gives now is the new normal on {names}."])
    say("Nothing was changed.") if dry_run else relearn(home, status)


def print_findings(home: "Home", status: "ScraperStatus") -> None:
    from monitor.alerts.sender import program_of
    from reports.messages.alert_text import patch_lines
    from reports.messages.scraper_text import detail_lines, reason_of

    if status.broken and (offer := status.found.row.offer):
        name, names = status.found.name, [status.pages[page_id].name for page_id in status.broken]
        details = detail_lines(offer.findings, names, len(status.states), status.lost)
        print_lines(["", f"{name} is broken: {reason_of(offer.findings)}", *(f"- {line}" for line in details)])
        click.echo("\n".join(patch_lines(name, offer.findings, program_of(home.path))))
