"""Prints how scrapers stand on their pages, with what was found out about a break."""

import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from monitor.cli.base.invocation import say
from monitor.cli.base.output import print_lines, print_records, progress

if TYPE_CHECKING:
    from monitor.fixes.saved_pages import Fixed
    from monitor.home import Home
    from monitor.wrappers.projects import RegisteredScraper
    from monitor.wrappers.scraper_status import ScraperStatus
    from monitor.wrappers.standing import Standing

    Standings = list[tuple[ScraperStatus, Standing]]

PAGE_COLUMNS: tuple[str, ...] = ("wrapper", "page", "status", "items", "requests", "fields", "problem")
PAGE_COLUMNS += ("first_items", "capture_id", "captured_at")
_WIDEST_ITEM = 200
_MOST_NAMED = 8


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


def checked_scrapers(home: "Home", chosen: list["RegisteredScraper"]) -> "Standings":
    """Run those that their present source has not been tried with, and return how all stand."""
    from monitor.pipeline.scraper_work import bring_up_to_date, watch_projects
    from monitor.wrappers.projects import all_scrapers
    from monitor.wrappers.scraper_status import scraper_standings

    if not chosen:
        return []
    with progress("Running", len(chosen)) as advance:
        bring_up_to_date(home, chosen, advance)
    watch_projects(home)
    names = {found.name for found in chosen}
    return scraper_standings(home, (found for found in all_scrapers(home) if found.name in names))


def scraper_rows(home: "Home", standings: "Standings") -> list[dict[str, Any]]:
    from monitor.wrappers.scraper_records import page_records

    return [record for status, standing in standings for record in page_records(home, status, standing)]


def print_scrapers(home: "Home", standings: "Standings", form: str) -> None:
    from reports.messages.scraper_text import item_text

    records = scraper_rows(home, standings)
    if form != "table":
        print_records(records, PAGE_COLUMNS, form)
        return
    for record in records:
        record["first item"] = "".join(item_text(item, _WIDEST_ITEM) for item in record["first_items"][:1])
    if records:
        print_records(records, ("wrapper", "page", "status", "items", "requests", "first item"), form)
    for status, _ in standings:
        print_findings(home, status)


def tell_troubles(standings: "Standings") -> None:
    """Name those that are down or unwatched, grouped by cause and cure."""
    groups: dict[tuple[str, str], list[str]] = {}
    for status, standing in standings:
        if standing.status in ("down", "unwatched"):
            why = re.sub(r", at \S+:\d+(?=\. )", "", standing.why or "") if len(standings) > 1 else standing.why or ""
            groups.setdefault((standing.status, why), []).append(status.found.name)
    for fault in dict.fromkeys(status.found.project.fault for status, _ in standings):
        if fault and ("unwatched", fault) not in groups:
            say(fault)
    for (word, why), names in sorted(groups.items(), key=lambda group: -len(group[1])):
        more = f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
        say(f"{', '.join(names[:_MOST_NAMED])}{more} {'are' if names[1:] else 'is'} {word}: {why}")


def needs_attention(standings: "Standings") -> bool:
    """Tell whether one is broken or down, or can no longer be run, or whether none of them can be."""
    is_troubled = (standing.status in ("broken", "down") or standing.is_lapse for _, standing in standings)
    is_stopped = [
        status.found.project.fault or any(state.fault for state in status.states.values()) for status, _ in standings
    ]
    return (
        any(is_troubled)
        or any(status.found.project.fault for status, _ in standings)
        or (bool(standings) and all(is_stopped))
    )


def accept_patch(home: "Home", name: str, patch_id: str | None, dry_run: bool) -> None:
    from monitor.fixes.patch_acceptance import apply_patch, offered_patch, patched_files
    from monitor.wrappers.projects import find_scrapers
    from monitor.wrappers.scraper_status import present_status
    from reports.messages.scraper_text import diff_lines, patch_verdict

    found, offer = offered_patch(find_scrapers(home, name), patch_id)
    files = patched_files(found, offer)
    click.echo("\n".join([patch_verdict(offer.findings), *diff_lines(offer.findings.diff or "")]))
    if dry_run:
        say("Nothing was changed.")
        return
    checked = apply_patch(home, found, files)
    say(f"Changed {', '.join(str(found.scraper.source / file) for file in files)}")
    for status in filter(None, (present_status(home, one) for one in checked)):
        say(f"{status.found.name} {'is still broken' if status.broken else 'works again'}.")


def relearn_scraper(home: "Home", name: str, dry_run: bool) -> None:
    from monitor.fixes.relearning import relearn, status_to_relearn
    from monitor.wrappers.projects import find_scraper
    from monitor.wrappers.scraper_records import broken_page_names
    from reports.messages.offer_text import page_names

    status = status_to_relearn(home, find_scraper(home, name))
    names = page_names(broken_page_names(home, status))
    print_lines([f"What {status.found.name} gives now is the new normal on {names}."])
    say("Nothing was changed.") if dry_run else relearn(home, status)


def print_findings(home: "Home", status: "ScraperStatus") -> None:
    from monitor.alerts.sender import program_of
    from monitor.wrappers.scraper_incidents import present_findings
    from monitor.wrappers.scraper_records import broken_page_names
    from reports.messages.alert_text import patch_lines
    from reports.messages.scraper_text import detail_lines, reason_of

    if status.broken:
        name, findings = status.found.name, present_findings(status)
        names = broken_page_names(home, status)
        details = detail_lines(findings, names, len(status.states), status.lost)
        print_lines(["", f"{name} is broken: {reason_of(findings)}", *(f"- {line}" for line in details)])
        click.echo("\n".join(patch_lines(name, findings, program_of(home.path))))
