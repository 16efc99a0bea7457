"""Commands that bring in history."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import click

from analysis.base.errors import InputError
from analysis.base.plain_text import counted
from analysis.base.times import period
from monitor.cli.base.arguments import Skips
from monitor.cli.base.invocation import Invocation, say
from monitor.cli.base.output import progress
from monitor.cli.history import import_monitor_commands

if TYPE_CHECKING:
    from monitor.home import Home
    from snapshots.tables.pages import Page

_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_url_option = click.option("--url", required=True, help="The page's URL. The page is added if it is not watched yet.")
_name_option = click.option("--name", help="The page's name.")


@click.group(
    "import",
    commands=[
        import_monitor_commands.urlwatch,
        import_monitor_commands.webchanges,
        import_monitor_commands.changedetection,
    ],
)
def import_() -> None:
    """Bring in history that was saved elsewhere, or another monitor's pages. It raises no alerts."""


@import_.command()
@click.argument("source", metavar="DIR", type=_FOLDER)
@_url_option
@_name_option
@click.pass_obj
def folder(invocation: Invocation, source: Path, url: str, name: str | None) -> None:
    """Import a folder of saved copies of one page.

    Each file's name holds its time, in UTC: 20250311T003648Z.html, page-2025-03-11.html or "11 March 2025.html.gz".
    It is safe to repeat, and to resume.
    """
    from monitor.importers.capture_import import page_for_import, store_history
    from monitor.importers.folder import list_folder, read_files

    home, skips = invocation.home(create=True), Skips()
    listing = list_folder(source, home.clock.now())
    page = page_for_import(home.store, home.clock, url, name)
    with progress("Storing", len(listing.files)) as advance:
        saved = read_files(listing.files, home.settings.fetch.max_body, listing.skipped)
        added = store_history(home.store, page, saved, "folder", advance)
    _analyse(home, [page], added)
    for message in listing.skipped:
        skips(message)
    say(f"Imported {counted(added, 'new capture')} of {page.name}{skips.clause('file')}.")


@import_.command()
@click.argument("repository", metavar="REPO", type=_FOLDER)
@click.argument("path", type=click.Path(readable=False, path_type=Path))
@_url_option
@_name_option
@click.pass_obj
def git(invocation: Invocation, repository: Path, path: Path, url: str, name: str | None) -> None:
    """Import each committed version of one file, through renames.

    PATH is the file's latest path, from REPO. The repository's hooks, filters and other commands are never run.
    """
    from monitor.importers.capture_import import only_past, page_for_import, store_history
    from monitor.importers.git import list_versions, read_versions

    versions = list_versions(repository, path)
    home, skips = invocation.home(create=True), Skips()
    page = page_for_import(home.store, home.clock, url, name)
    with progress("Storing", len(versions)) as advance:
        saved = read_versions(repository, versions, home.settings.fetch.max_body, skips)
        added = store_history(home.store, page, only_past(home.clock, page, saved, skips), "git", advance)
    _analyse(home, [page], added)
    say(f"Imported {counted(added, 'new capture')} of {page.name}{skips.clause('version')}.")


@import_.command()
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=import_monitor_commands.FILE)
@click.option("--url", "urls", multiple=True, help="Import only this URL, whatever its type. It can be repeated.")
@click.pass_obj
def warc(invocation: Invocation, files: tuple[Path, ...], urls: tuple[str, ...]) -> None:
    """Import WARC files, such as those of `wget --warc-file`.

    Each URL that answered with HTML becomes a watched page. Give all of a series of crawls at once, so that a revisit
    record finds the body that it repeats.
    """
    from monitor.importers.warc import import_index, indexed

    skips = Skips()
    with ExitStack() as stack:
        with progress("Reading bytes", sum(file.stat().st_size for file in files)) as advance:
            index = stack.enter_context(indexed(files, skips, advance))
        home = invocation.home(create=True)
        with progress("Importing URLs", index.count()) as advance:
            found = list(import_index(home, index, urls, skips, advance))
    added = sum(new for _, new in found)
    _analyse(home, [page for page, _ in found], added)
    if not found and not skips.count:
        raise InputError("The files hold no HTML page. `warcio index FILE` lists their URLs; choose one with --url.")
    say(f"Imported {counted(added, 'new capture')} of {counted(len(found), 'page')}{skips.clause('item')}.")


@import_.command()
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option("--tag", help="With no URL, only the pages with this tag.")
@click.option("--since", metavar="DATE", required=True, help="Where the history begins.")
@click.option("--until", metavar="DATE", help="Where it ends. By default, now.")
@click.option(
    "--every", type=click.Choice(["day", "week"]), default="day", help="One capture in each. By default, day."
)
@click.option("--server", metavar="URL", help="Another archive, with the same /cdx/search/cdx and /web/ paths.")
@click.pass_obj
def wayback(
    invocation: Invocation,
    urls: tuple[str, ...],
    tag: str | None,
    since: str,
    until: str | None,
    every: str,
    server: str | None,
) -> None:
    """Import copies from the Wayback Machine.

    A URL is added if it is not watched yet, and a page's name will do for it. With none, the archive is asked for every
    watched page, except those that have a key in their URL, need credentials or are pushed. Days or weeks that have a
    capture are passed over, so running it again goes on where it stopped.
    """
    from monitor.base.urls import split_url
    from monitor.importers.wayback import Span, import_page
    from monitor.importers.wayback_transport import WAYBACK, wayback_client
    from monitor.pages.lookup import chosen_pages

    start, end = period(since, until)
    origin = split_url(server or WAYBACK)[0]
    home, skips, total = invocation.home(create=bool(urls)), Skips(), 0
    end = min(end or home.clock.now(), home.clock.now())
    if start is None or start > end:
        raise InputError("--since is not before --until, or is in the future. Give an earlier date.")
    span = Span(start, end, 7 if every == "week" else 1)
    chosen = [_page_meant(home, url) for url in urls] if urls and tag is None else chosen_pages(home.store, urls, tag)
    if not chosen:
        raise InputError("No page is watched yet. Give a URL, or add pages with `domdrift add`.")
    with wayback_client(home.settings.fetch, home.clock, origin) as client:
        for number, page in enumerate(chosen, start=1):
            with progress(f"Page {number} of {len(chosen)}", span.periods) as advance:
                added = import_page(home.store, client, page, span, skips, advance, is_named=bool(urls))
            _analyse(home, [page], added)
            total += added
    say(f"Imported {counted(total, 'new capture')} of {counted(len(chosen), 'page')}{skips.clause('item')}.")


def _page_meant(home: "Home", reference: str) -> "Page":
    from monitor.importers.capture_import import page_for_import
    from monitor.pages.lookup import page_named

    return page_named(home.store, reference) or page_for_import(home.store, home.clock, reference, None)


def _analyse(home: "Home", changed: list["Page"], added: int) -> None:
    from monitor.pipeline.analyser import analyse_pages

    with progress("Analysing", added) as advance:
        analyse_pages(home, changed, added, advance)
