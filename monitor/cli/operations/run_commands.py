"""Commands that fetch and report."""

import logging
import shlex
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING

import click

from analysis.base.times import period
from analysis.base.verdicts import Verdict
from monitor.base.clock import Clock
from monitor.cli.base.invocation import Invocation, exit_if, say
from monitor.cli.base.output import format_option, print_records, progress

if TYPE_CHECKING:
    from monitor.fetch.fetcher import Fetcher
    from monitor.health.store_alarm import StoreAlarm
    from monitor.home import Home
    from snapshots.tables.pages import Page

_SKIPPED = "skipped"
_CHECK_COLUMNS = ("name", "url", "capture_id", "verdict", "reason", "broken_fields")


@click.command()
@click.argument("folder", metavar="[DIR]", type=click.Path(file_okay=False, path_type=Path), default="domdrift-demo")
def demo(folder: Path) -> None:
    """Watch made-up sites and an API on this machine for 150 simulated days, and report.

    DIR becomes the demo's home. By default it is domdrift-demo.
    """
    from monitor.demo.simulation import DAYS, run_demo
    from monitor.home import Home
    from monitor.web.tokens import sign_in_link

    say(f"Watching made-up sites and an API for {DAYS} simulated days.")
    with progress("Days", DAYS) as advance:
        result = run_demo(folder.absolute(), advance)
    click.echo("The alerts that it sent:\n")
    for alert in result.alerts:
        click.echo(f"  {click.style(alert.title, bold=True)}\n{indent(alert.body, '    ')}\n")
    click.echo(f"The report, with its PNGs beside it:\n  {result.report}\n")
    here = f"{_program()} --home {shlex.quote(str(result.home))}"
    click.echo("Look around, apply the scraper's patch, and accept the selector's repair:")
    click.echo(f"  {here} list\n  {here} wrapper accept cookware\n  {here} wrapper accept prices\n")
    with Home(result.home) as home:
        link = sign_in_link(home, home.settings.web.port)
    click.echo(f"Serve the dashboard, which the alerts link to, and then sign in:\n  {here} serve\n  {link}\n")
    click.echo(f"Watch your own pages:\n  {_program()} add https://example.org/\n  {_program()} run")


@click.command()
@click.argument("references", metavar="[PAGE]...", nargs=-1)
@format_option
@click.pass_obj
def check(invocation: Invocation, references: tuple[str, ...], form: str) -> None:
    """Fetch and analyse every active page now, or those named.

    It then tries every undelivered alert. It does not wait to confirm an incident: a later check does that. The pages
    of a server that asked us to wait, or that keeps timing out, are listed as skipped.
    It exits with 1 if a page is failing or changed in a major way, or if a wrapper is broken.
    """
    from monitor.fetch.fetcher import fetcher_of
    from monitor.health.heartbeat import ping
    from monitor.pipeline.manual_checks import deliver_around_searches
    from monitor.pipeline.stylesheet_fetches import fetch_stylesheets
    from monitor.wrappers.records import wrapper_troubles

    alarm = _store_alarm(invocation)
    with alarm.armed():
        home, chosen = invocation.home_and_pages(references)
        records = _check_pages(home, fetcher := fetcher_of(home), alarm, chosen)
        for fault in (faults := wrapper_troubles(home, named=bool(chosen))):
            say(fault)
        for attempt in deliver_around_searches(home):
            say(str(attempt))
        fetch_stylesheets(home, fetcher)
    if not references and (failure := ping(home.settings)):
        say(failure)
    records.sort(key=lambda record: str(record["name"]))
    print_records(records, _CHECK_COLUMNS, form, brief=("name", "verdict", "reason"))
    exit_if(
        faults
        or any(one["verdict"] in (Verdict.MAJOR, Verdict.OUTAGE, _SKIPPED) or one["broken_fields"] for one in records)
    )


@click.command()
@click.option("--log-format", type=click.Choice(["plain", "json"]), help="By default, operations.log_format.")
@click.pass_obj
def run(invocation: Invocation, log_format: str | None) -> None:
    """Run the daemon: checks, alerts and reports, each on its schedule.

    It serves the dashboard too, unless web.enabled is false.
    """
    from monitor.base.logs import start_logging
    from monitor.cluster.daemon_factory import daemon_for
    from monitor.home import create_home
    from monitor.web.server import beside_daemon

    create_home(invocation.home_path)  # Without a word: the log names the home, and may have to be JSON.
    with _store_alarm(invocation).armed():
        home = invocation.home()
    start_logging(logging.INFO, log_format or home.settings.operations.log_format)
    daemon_for(home).run(beside_daemon(home))


@click.command()
@click.option("--out", metavar="DIR", type=click.Path(file_okay=False, path_type=Path), help="Where to write it.")
@click.option("--since", metavar="TIME", help="The start of the range. By default a week before its end.")
@click.option("--until", metavar="TIME", help="The end of the range. By default now.")
@click.option("--tag", help="Only the pages with this tag.")
@click.pass_obj
def report(invocation: Invocation, out: Path | None, since: str | None, until: str | None, tag: str | None) -> None:
    """Write the PDF report and its PNGs, and print the PDF's path."""
    from monitor.reporting.report_builder import make_report, report_range

    home = invocation.home()
    click.echo(make_report(home, *report_range(home.clock, *period(since, until)), tag, out))


def _check_pages(
    home: "Home", fetcher: "Fetcher", alarm: "StoreAlarm", chosen: list["Page"]
) -> list[dict[str, object]]:
    from monitor.pipeline.manual_checks import check_now
    from monitor.wrappers.records import broken_by_page

    records: list[dict[str, object]] = []
    outcomes = list(check_now(home, fetcher, alarm, chosen, say, partial(progress, "Checking")))
    scrapers = broken_by_page(home)  # Known only when all their pages have been checked.
    for outcome in outcomes:
        broken = scrapers.get(outcome.page.id, [])
        values = outcome.page.name, outcome.page.url, outcome.capture_id, outcome.verdict or _SKIPPED, outcome.reason
        records.append(dict(zip(_CHECK_COLUMNS, (*values, broken), strict=True)))
        if broken:
            say(f"{outcome.page.name} broke {', '.join(broken)}. See `domdrift wrapper check`.")
    return records


def _store_alarm(invocation: Invocation) -> "StoreAlarm":
    """Made before the home is opened, as a full disk can prevent even that."""
    from monitor.health.store_alarm import StoreAlarm

    return StoreAlarm(invocation.home_path, invocation.clock or Clock())


def _program() -> str:
    """How to call us again: by name if that finds us, which it does not after `make demo`."""
    import shutil
    import sys

    called = Path(sys.argv[0])
    return shlex.quote(str(called)) if called.name == "domdrift" and not shutil.which("domdrift") else "domdrift"
