"""Commands that mend a scraper or test it: `fix`, `wrapper case` and `wrapper replay`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from analysis.base.errors import InputError
from analysis.base.plain_text import counted
from analysis.base.times import format_time, period
from monitor.cli.base.arguments import read_side
from monitor.cli.base.invocation import Invocation, exit_if, say
from monitor.cli.base.output import format_option, print_record, print_records, progress
from monitor.cli.scrapers.scraper_output import code_options, print_fixed

if TYPE_CHECKING:
    from monitor.config.limits import Limits
    from monitor.scrapers.failing_case import Case


@click.command()
@click.argument("old", metavar="OLD")
@click.argument("new", required=False)
@code_options
@click.option("--spider", metavar="NAME", help="With --scrapy: the spider, unless there is only one.")
@click.option("--callback", metavar="NAME", help="With --scrapy: the method. By default, the one that reads most.")
@click.option("--url", help="The page's URL, as the scraper is to see it.")
@click.option("--with", "helper", metavar="COMMAND", help="If no patch is found, a program that edits a copy.")
@format_option
@click.pass_obj
def fix(invocation: Invocation, /, old: str, new: str | None, helper: str | None, form: str, **given: Any) -> None:
    """Say whether a scraper that read OLD still reads NEW, and print a tested patch if not.

    OLD and NEW are files, or captures as for `diff`. In their place you can give the folder of a failing case. It
    changes no file. The status is ok, patched or broken, and the exit status is 1 unless it is ok.
    """
    from monitor.services.incident_records import findings_record
    from monitor.services.scraper_fixes import fix_case

    limits = invocation.limits()
    case = _saved_case(Path(old), given) if new is None else _case_of_pages(invocation, old, new, given, limits)
    fixed = fix_case(case, limits, helper)
    if fixed.rejected:
        say(f"The command's edits were rejected: {fixed.rejected}.")
    if form == "table":
        print_fixed(fixed)
    else:
        told = {"problems": fixed.findings.problems, "rejected": fixed.rejected}
        print_record({"status": fixed.status, "patch": None} | told | findings_record(fixed.findings), form)
    exit_if(fixed.status != "ok")


def _case_of_pages(invocation: Invocation, old: str, new: str, given: dict[str, Any], limits: "Limits") -> "Case":
    from monitor.scrapers.scraper_setup import named_scraper
    from monitor.services.scraper_fixes import case_of_pages

    url, callback = given.pop("url"), given.pop("callback")
    pages = read_side(invocation, old)[0], read_side(invocation, new)[0]
    return case_of_pages(named_scraper(**given), *pages, url, callback, limits)


def _saved_case(folder: Path, given: dict[str, Any]) -> "Case":
    from monitor.scrapers.failing_case import read_case
    from monitor.scrapers.scraper_setup import absolute

    if not folder.is_dir():
        raise InputError("Give two pages, the old and the new, or the folder of a failing case.")
    if extra := [name for name, value in given.items() if value and name not in ("source", "python")]:
        raise InputError(f"A failing case names its own scraper. Leave out --{extra[0]}.")
    case = read_case(folder)
    moved: dict[str, Any] = {name: absolute(given[name]) for name in ("source", "python") if given[name]}
    return replace(case, scraper=replace(case.scraper, **moved))


@click.command()
@click.argument("name", metavar="WRAPPER")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The folder to write.")
@click.pass_obj
def case(invocation: Invocation, name: str, out: Path) -> None:
    """Write a broken scraper's failing case, with a test that passes once it is mended.

    The folder has the old and the new page, the items, the trace and the candidates.
    """
    from monitor.services.scraper_feedback import write_failing_case
    from monitor.wrappers.projects import find_scraper

    home = invocation.home()
    write_failing_case(home, find_scraper(home, name), out)
    say(f"Wrote {out}. Its test is {out / 'test_scraper.py'}.")


@click.command()
@click.argument("name", metavar="WRAPPER")
@click.option("--source", type=click.Path(exists=True, file_okay=False), metavar="DIR", help="Another checkout to run.")
@click.option("--since", metavar="TIME", help="Only the captures from then on.")
@click.option("--ignore", "ignored", multiple=True, metavar="FIELD", help="A field that may differ.")
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Write a JUnit report to this file.")
@click.option("--update", is_flag=True, help="Hold later replays against what it reads now.")
@format_option
@click.pass_obj
def replay(
    invocation: Invocation,
    name: str,
    source: str | None,
    since: str | None,
    ignored: tuple[str, ...],
    junit: Path | None,
    update: bool,
    form: str,
) -> None:
    """Run a scraper's source over the stored history. It exits with 1 if a capture now reads differently.

    WRAPPER can be a whole Scrapy project. The table lists only the captures that differ.
    """
    from monitor.scrapers.scraper_setup import absolute
    from monitor.services import scraper_replay
    from monitor.wrappers.projects import find_scrapers
    from reports.messages.junit_report import JunitCase, junit_report

    home, folder, start = invocation.home(), absolute(source) if source else None, period(since, None)[0]
    with progress("Replaying", None) as advance:
        runs = (scraper_replay.replay(home, one, folder, start, ignored, advance) for one in find_scrapers(home, name))
        replayed = [one for run in runs for one in run]
    if not replayed:
        raise InputError(f"{name} has read no capture{' since then' if since else ' yet'}. Run `domdrift check` first.")
    differing = [one for one in replayed if one.differs]
    if differing or form != "table":
        print_records(map(vars, differing if form == "table" else replayed), scraper_replay.REPLAY_COLUMNS, form)
    if junit:
        outcomes = {"same": None, "skipped": "skipped"}
        cases = (
            JunitCase(
                one.wrapper,
                one.page,
                f"capture {one.capture_id} of {format_time(one.captured_at)}",
                outcomes.get(one.status, "failure"),
                one.difference or "",
            )
            for one in replayed
        )
        junit.write_bytes(junit_report(cases))
    skipped = sum(one.status == "skipped" for one in replayed)
    tally = f"{len(differing):,} of {counted(len(replayed) - skipped, 'capture')} read differently than before."
    say(tally + f" {skipped:,} more could not be run." * bool(skipped))
    if update:
        scraper_replay.keep_readings(home, replayed)
    exit_if(differing and not update)
