"""Prints how wrappers stand on their pages, with what was found out about a break."""

import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from monitor.cli.base.invocation import say
from monitor.cli.base.output import print_lines, print_records, progress
from monitor.cli.scrapers.wrapper_output import checked_pages, print_fields

if TYPE_CHECKING:
    from monitor.fixes.saved_pages import Fixed
    from monitor.home import Home
    from monitor.wrappers.registry import Wrapper
    from monitor.wrappers.standing import Standing
    from monitor.wrappers.status import WrapperStatus

    Standings = list[tuple[WrapperStatus, Standing]]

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
    """Print what `fix` found, in such a way that `git apply` can take the whole of it."""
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


def checked_wrappers(home: "Home", chosen: list["Wrapper"]) -> "Standings":
    """Run those that their present source has not been tried with, and return how all stand."""
    from monitor.pipeline.wrapper_work import bring_up_to_date, watch_projects
    from monitor.wrappers.registry import all_wrappers
    from monitor.wrappers.status import standings_of

    if not chosen:
        return []
    with progress("Running", len(chosen)) as advance:
        bring_up_to_date(home, chosen, advance)
    watch_projects(home)
    names = {wrapper.name for wrapper in chosen}
    return standings_of(home, (wrapper for wrapper in all_wrappers(home) if wrapper.name in names))


def scraper_rows(home: "Home", standings: "Standings") -> list[dict[str, Any]]:
    from monitor.wrappers.records import page_records

    return [record for status, standing in standings for record in page_records(home, status, standing)]


def print_wrappers(home: "Home", standings: "Standings", form: str) -> None:
    """Print a row for each field that a file lists, and for each page of code. In CSV and JSON they are one list."""
    listing = [status for status, _ in standings if status.wrapper.project.selectors]
    coded = [(status, standing) for status, standing in standings if not status.wrapper.project.selectors]
    entries = [entry for status in listing for entry in checked_pages(home, status)]
    if listing or not coded:
        print_fields(entries, form, scraper_rows(home, coded) if form != "table" else ())
    if coded and (form == "table" or not listing):
        _print_pages(home, coded, form)


def _print_pages(home: "Home", standings: "Standings", form: str) -> None:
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
            groups.setdefault((standing.status, why), []).append(status.wrapper.name)
    for fault in dict.fromkeys(status.wrapper.project.fault for status, _ in standings):
        if fault and ("unwatched", fault) not in groups:
            say(fault)
    for (word, why), names in sorted(groups.items(), key=lambda group: -len(group[1])):
        more = f" and {len(names) - _MOST_NAMED:,} more" if names[_MOST_NAMED:] else ""
        say(f"{', '.join(names[:_MOST_NAMED])}{more} {'are' if names[1:] else 'is'} {word}: {why}")


def needs_attention(standings: "Standings") -> bool:
    """Tell whether one is broken or down, or can no longer be run, or whether none of them can be."""
    is_troubled = (standing.status in ("broken", "down") or standing.is_lapse for _, standing in standings)
    is_stopped = [
        status.wrapper.project.fault or any(state.fault for state in status.states.values()) for status, _ in standings
    ]
    return (
        any(is_troubled)
        or any(status.wrapper.project.fault for status, _ in standings)
        or (bool(standings) and all(is_stopped))
    )


def accept_patch(home: "Home", name: str, patch_id: str | None, dry_run: bool) -> None:
    from monitor.fixes.patch_acceptance import apply_patch, offered_patch, patched_files
    from monitor.wrappers.registry import find_wrappers
    from monitor.wrappers.status import present_status
    from reports.messages.scraper_text import diff_lines, patch_verdict

    wrapper, offer = offered_patch(find_wrappers(home, name), patch_id)
    files = patched_files(home, wrapper, offer)
    click.echo("\n".join([patch_verdict(offer.findings), *diff_lines(offer.findings.diff or "")]))
    if dry_run:
        say("Nothing was changed.")
        return
    checked = apply_patch(home, wrapper, offer)
    say(f"Changed {', '.join(map(str, files))}")
    for status in filter(None, (present_status(home, other) for other in checked)):
        say(f"{status.wrapper.name} {'is still broken' if status.broken else 'works again'}.")


def relearn_scraper(home: "Home", name: str, dry_run: bool) -> None:
    from monitor.fixes.relearning import relearn, status_to_relearn
    from monitor.wrappers.records import broken_page_names
    from monitor.wrappers.registry import find_wrapper
    from reports.messages.offer_text import page_names

    status = status_to_relearn(home, find_wrapper(home, name))
    names = page_names(broken_page_names(home, status))
    print_lines([f"What {status.wrapper.name} gives now is the new normal on {names}."])
    if dry_run:
        say("Nothing was changed.")
    else:
        relearn(home, status)


def print_findings(home: "Home", status: "WrapperStatus") -> None:
    from monitor.alerts.sender import program_of
    from monitor.wrappers.incidents import present_findings
    from monitor.wrappers.records import broken_page_names
    from reports.messages.alert_text import patch_lines
    from reports.messages.scraper_text import detail_lines, reason_of

    if status.broken:
        name, findings = status.wrapper.name, present_findings(status)
        names = broken_page_names(home, status)
        details = detail_lines(findings, names, len(status.states), status.lost)
        print_lines(["", f"{name} is broken: {reason_of(findings)}", *(f"- {line}" for line in details)])
        click.echo("\n".join(patch_lines(name, findings, program_of(home.path))))
