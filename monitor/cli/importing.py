"""Commands that bring in history."""

from pathlib import Path

import click

from analysis.words import counted
from monitor.cli.invocation import Invocation, say
from monitor.cli.output import progress

_MOST_SKIPS_SHOWN = 20


@click.group("import")
def import_() -> None:
    """Bring in history that was saved elsewhere. It raises no alerts."""


@import_.command()
@click.argument("source", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--url", required=True, help="The page's URL. The page is added if it is not watched yet.")
@click.option("--name", help="The page's name.")
@click.pass_obj
def folder(invocation: Invocation, source: Path, url: str, name: str | None) -> None:
    """Import a folder of saved copies of one page.

    Each file's name holds its time, in UTC: 20250311T003648Z.html, page-2025-03-11.html or "11 March 2025.html.gz".
    It is safe to repeat, and to resume.
    """
    from monitor.analysing import bring_up_to_date
    from monitor.importing.folder import list_folder, read_files
    from monitor.importing.history import page_for_import, store_history

    home = invocation.home(create=True)
    listing = list_folder(source, home.clock.now())
    page = page_for_import(home, url, name)
    with progress("Storing", len(listing.files)) as advance:
        saved = read_files(listing.files, home.settings.fetch.max_body, listing.skipped)
        added = store_history(home, page, saved, "folder", advance)
    with progress("Analysing", added) as advance:
        bring_up_to_date(home, page, advance)
    for message in listing.skipped[:_MOST_SKIPS_SHOWN]:
        say(f"Skipped: {message}")
    skipped = f"; skipped {counted(len(listing.skipped), 'file')}" if listing.skipped else ""
    say(f"Imported {counted(added, 'new capture')} of {page.name}{skipped}.")
