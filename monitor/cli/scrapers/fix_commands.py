"""Commands that mend a scraper or test it: `fix`, `wrapper case` and `wrapper replay`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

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
    from monitor.fixes.replay import Replayed
    from monitor.patching.failing_case import Case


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
    from monitor.fixes.saved_pages import fix_case
    from monitor.triage.incident_records import findings_record

    limits = invocation.limits()
    case = (
        _saved_case(invocation, Path(old), given)
        if new is None
        else _case_of_pages(invocation, old, new, given, limits)
    )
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
    from monitor.fixes.saved_pages import case_of_pages
    from monitor.scrapers.scraper_setup import named_scraper

    url, callback = given.pop("url"), given.pop("callback")
    pages = read_side(invocation, old)[0], read_side(invocation, new)[0]
    return case_of_pages(replace(named_scraper(**given), home=_home_to_hide(invocation)), *pages, url, callback, limits)


def _saved_case(invocation: Invocation, folder: Path, given: dict[str, Any]) -> "Case":
    from monitor.patching.failing_case import read_failing_case

    if not folder.is_dir():
        raise InputError("Give two pages, the old and the new, or the folder of a failing case.")
    if extra := [name for name, value in given.items() if value and name not in ("source", "python")]:
        raise InputError(f"A failing case names its own scraper. Leave out --{extra[0]}.")
    case = read_failing_case(folder, *_checkout(given["source"], given["python"]))
    return replace(case, scraper=replace(case.scraper, home=_home_to_hide(invocation)))


def _checkout(source: str | None, python: str | None) -> tuple[Path | None, Path | None]:
    from monitor.scrapers.scraper_setup import absolute, found_program

    return absolute(source) if source else None, found_program(python) if python else None


def _home_to_hide(invocation: Invocation) -> Path | None:
    return invocation.home_path if invocation.home_path.is_dir() else None


@click.command()
@click.argument("name", metavar="WRAPPER")
@click.option("--out", required=True, type=click.Path(path_type=Path), metavar="DIR", help="The folder to write.")
@click.pass_obj
def case(invocation: Invocation, name: str, out: Path) -> None:
    """Write a broken wrapper's failing case, or a passing case for one that works.

    A failing case has the old and the new page, the items, the trace, and a test that passes once it is mended.
    A passing case is small enough to commit, for `wrapper replay`. A whole project gets a folder for each spider.
    """
    from monitor.fixes.cases import write_case
    from monitor.wrappers.registry import find_wrappers

    home = invocation.home()
    chosen = find_wrappers(home, name)
    broken = [wrapper for wrapper in chosen if wrapper.row.offer]
    if len(chosen) == 1 or len(broken) == 1:
        write_case(home, (broken or chosen)[0], out)
        test = out / "test_scraper.py"
        say(
            f"Wrote {out}. "
            + (f"Its test is {test}." if test.exists() else f"Run it with `domdrift wrapper replay {out}`.")
        )
        return
    written = 0
    for wrapper in chosen:
        try:
            write_case(home, wrapper, out / quote(wrapper.row.target, safe="").replace(".", "%2E"))
            written += 1
        except InputError as error:
            say(str(error))
    say(f"Wrote {counted(written, 'case')} under {out}. Run them with `domdrift wrapper replay {out}`.")
    exit_if(not written)


@click.command()
@click.argument("name", metavar="WRAPPER|FOLDER")
@click.option("--source", type=click.Path(exists=True, file_okay=False), metavar="DIR", help="Another checkout to run.")
@click.option("--python", metavar="EXE", help="Another interpreter. By default, the checkout's own, if it has one.")
@click.option("--since", metavar="TIME", help="Only the runs from then on.")
@click.option("--ignore", "ignored", multiple=True, metavar="FIELD", help="A field that may differ.")
@click.option("--junit", type=click.Path(dir_okay=False, path_type=Path), help="Write a JUnit report to this file.")
@click.option("--update", is_flag=True, help="Hold later replays against what it reads now.")
@format_option
@click.pass_obj
def replay(
    invocation: Invocation,
    name: str,
    source: str | None,
    python: str | None,
    since: str | None,
    ignored: tuple[str, ...],
    junit: Path | None,
    update: bool,
    form: str,
) -> None:
    """Run a wrapper's source on its recordings. It exits with 1 if one now reads differently.

    WRAPPER can be a whole Scrapy project. A FOLDER of cases needs no home. The table lists only the runs that differ.
    """
    from monitor.fixes.replay import REPLAY_COLUMNS, ReplayOptions, case_folders, replay_cases, replay_runs
    from monitor.wrappers.registry import find_wrappers

    options = ReplayOptions(*_checkout(source, python), period(since, None)[0], ignored, update)
    with progress("Replaying", None) as advance:
        if folders := case_folders(Path(name)):
            runs = replay_cases(folders, options, invocation.limits(), _home_to_hide(invocation))
        elif Path(name).is_dir() and not _home_to_hide(invocation):
            raise InputError(f"{name} holds no case. Write one with `domdrift wrapper case`.")
        else:
            home = invocation.home()
            runs = (run for wrapper in find_wrappers(home, name) for run in replay_runs(home, wrapper, options))
        replayed = []
        for run in runs:
            replayed.append(run)
            advance()
    if not replayed:
        raise InputError(f"{name} has no recorded run{' since then' if since else ' yet'}. Run `domdrift check` first.")
    differing = [run for run in replayed if run.differs]
    if differing or form != "table":
        print_records(map(vars, differing if form == "table" else replayed), REPLAY_COLUMNS, form)
    if junit:
        junit.write_bytes(_junit_report(replayed))
    skipped = sum(run.status == "skipped" for run in replayed)
    tally = f"{len(differing):,} of {counted(len(replayed) - skipped, 'run')} read differently than before."
    say(tally + f" {skipped:,} more were skipped." * bool(skipped))
    exit_if(differing and not update)


def _junit_report(replayed: list["Replayed"]) -> bytes:
    from reports.messages.junit_report import JunitCase, junit_report

    return junit_report(
        JunitCase(
            run.wrapper,
            run.page,
            f"the run of {format_time(run.captured_at)}",
            "failure" if run.differs else "skipped" if run.status == "skipped" else None,
            run.difference or "",
        )
        for run in replayed
    )
