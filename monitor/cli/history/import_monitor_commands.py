"""Commands that bring over another monitor's pages, filters, notifications and history."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import click

from analysis.base.plain_text import counted
from monitor.cli.base.invocation import Invocation, say
from monitor.cli.base.output import format_option, print_records, progress

if TYPE_CHECKING:
    from monitor.home import Home
    from monitor.importers.monitors.watches import ImportedConfig

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_COLUMNS = ("name", "url", "state", "outcome", "captures", "wrapper")
_dry_run_option = click.option("--dry-run", is_flag=True, help="Show what would come over, and change nothing.")


def _job_files_command(name: str, jobs: str, database: str, configuration: str) -> click.Command:
    @click.command(
        name,
        help=f"""Bring over the jobs of {name}, with their history.

        Give any of {jobs}, {database} and {configuration}. CSS and XPath filters become wrappers. What cannot come
        over is listed, and a `command` job is never run. It is safe to repeat.
        """,
    )
    @click.argument("files", metavar="FILE...", nargs=-1, required=True, type=FILE)
    @_dry_run_option
    @format_option
    @click.pass_obj
    def command(invocation: Invocation, files: tuple[Path, ...], dry_run: bool, form: str) -> None:
        from monitor.importers.monitors.urlwatch import read_urlwatch
        from monitor.pages.lookup import listed_pages

        found = read_urlwatch(files, lambda: listed_pages(invocation.home().store))
        _move_in(invocation, found, name, dry_run, form)

    return command


urlwatch = _job_files_command("urlwatch", "urls.yaml", "cache.db", "urlwatch.yaml")
webchanges = _job_files_command("webchanges", "jobs.yaml", "snapshots.db", "config.yaml")


@click.command()
@click.argument("backup", metavar="BACKUP.zip", type=FILE)
@_dry_run_option
@format_option
@click.pass_obj
def changedetection(invocation: Invocation, backup: Path, dry_run: bool, form: str) -> None:
    """Bring over the watches in a backup of changedetection.io, with their history.

    CSS and XPath filters become wrappers, and notification URLs go into domdrift.toml. What cannot come over is listed,
    and a template is never run. It is safe to repeat.
    """
    from monitor.importers.monitors.changedetection import read_backup
    from monitor.importers.monitors.changedetection_backup import opened_backup

    with opened_backup(backup) as opened:
        _move_in(invocation, read_backup(opened), "changedetection", dry_run, form)


def _move_in(invocation: Invocation, imported: "ImportedConfig", source: str, dry_run: bool, form: str) -> None:
    from monitor.importers.monitors.watch_import import adopt

    home = _scratch_home(invocation) if dry_run else invocation.home(create=True)
    with progress("Importing", len(imported.watches)) as advance:
        adopted, channels = adopt(home, imported, source, advance, with_history=not dry_run)
    print_records([vars(each) for each in adopted], _COLUMNS, form)
    for note in imported.left:
        say(f"Not carried over: {note}")
    counts = (
        counted(sum(each.outcome == "added" for each in adopted), "page"),
        counted(sum(each.captures for each in adopted), "capture"),
        counted(channels, "notification URL"),
    )
    ending = " Nothing was changed." if dry_run else " `domdrift alerts test` tries the URLs." if channels else ""
    say(f"{'The files hold' if dry_run else 'Added'} {counts[0]}, {counts[1]} and {counts[2]}.{ending}")


def _scratch_home(invocation: Invocation) -> "Home":
    """An empty home that lasts as long as the command, so that a dry run meets every check that a real one does."""
    from monitor.home import Home, create_home

    context = click.get_current_context()
    create_home(path := Path(context.with_resource(TemporaryDirectory())))
    return context.with_resource(Home(path, invocation.clock))
