"""Commands that write captures out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from analysis.base.errors import InputError
from analysis.base.plain_text import counted
from analysis.base.times import period
from monitor.cli.base.arguments import Skips
from monitor.cli.base.invocation import Invocation, exit_if, say
from monitor.cli.base.output import progress

if TYPE_CHECKING:
    from monitor.history.history_export import Export
    from snapshots.tables.pages import Page


def _choices(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--until", metavar="TIME", help="Leave out later captures."),
        click.option("--since", metavar="TIME", help="Leave out earlier captures."),
        click.option("--tag", help="With no PAGE, only the pages with this tag."),
        click.argument("references", metavar="[PAGE]...", nargs=-1),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@_choices
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@click.option("--with-secrets", is_flag=True, help="Include the keys that were typed into URLs.")
@click.pass_obj
def warc(
    invocation: Invocation,
    /,
    file: Path,
    references: tuple[str, ...],
    force: bool,
    with_secrets: bool,
    **choices: str | None,
) -> None:
    """Write captures as a WARC file, by default those of every page.

    A name that ends in .gz is compressed. Requests, cookies and logins are left out.
    """
    if file.exists() and not (force and file.is_file()):
        raise InputError(f"{file} exists. Give another name, or --force to replace a file.")
    with _exporting(invocation, references, **choices) as (export, chosen):
        written = export.to_warc(chosen, file, with_secrets=with_secrets)
        say(f"Wrote {counted(written, 'capture')} of {counted(len(chosen), 'page')} to {file}.")


@click.command()
@click.argument("target", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@_choices
@click.pass_obj
def folder(invocation: Invocation, /, target: Path, references: tuple[str, ...], **choices: str | None) -> None:
    """Write captures as dated HTML files, which `import folder` reads.

    With one PAGE the files go in DIR, and otherwise in a folder for each page. Failed checks are left out. Running it
    again adds only what is missing.
    """
    from monitor.base.file_names import file_name

    with _exporting(invocation, references, **choices) as (export, chosen):
        alone = len(references) == 1
        written = sum(export.to_folder(page, target if alone else target / file_name(page.name)) for page in chosen)
        say(f"{target} holds {counted(written, 'capture')} of {counted(len(chosen), 'page')}.")


@contextmanager
def _exporting(
    invocation: Invocation, references: tuple[str, ...], tag: str | None, since: str | None, until: str | None
) -> Iterator[tuple["Export", list["Page"]]]:
    from monitor.history.captures import count_captures
    from monitor.history.history_export import Export
    from monitor.pages.lookup import chosen_pages

    home, damaged = invocation.home(), Skips()
    chosen = chosen_pages(home.store, references, tag)
    total = None if since or until else count_captures(home.store, chosen)
    with progress("Writing", total) as advance:
        yield Export(home, *period(since, until), damaged, advance), chosen
    exit_if(damaged.count)
