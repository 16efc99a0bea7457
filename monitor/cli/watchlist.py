"""Commands for the list of pages."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from analysis.errors import InputError
from analysis.words import counted
from monitor.cli.invocation import BAD_INPUT, Invocation, say
from monitor.cli.output import format_option, print_record, print_records
from monitor.cli.page_options import needs_browser, page_options, with_options

_CLEARABLE: tuple[str, ...] = ("tags", "rank", "schedule", "headers", "cookies", "method", "body", "proxy")
_CLEARABLE += ("region", "ignore", "sensitivity", "owner", "stale-after", "wait-for", "login-state")
_pages_argument = click.argument("references", metavar="PAGE...", nargs=-1, required=True)


@click.command()
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option("--from", "source", type=click.Path(path_type=Path), help="A text file with a URL on each line.")
@page_options
@click.pass_obj
def add(invocation: Invocation, /, urls: tuple[str, ...], source: Path | None, **given: Any) -> None:
    """Watch pages.

    Adding the same request again makes no duplicate. Write a secret as ${VARIABLE}, in single quotes: it is read from
    the environment at each fetch, and never stored.
    """
    from monitor.page_lists import read_list
    from monitor.watchlist import add_page, draft_page

    if not urls and not source:
        raise click.UsageError("Give a URL, or a list of them with --from FILE.")
    drafts, problems = read_list(source) if source else ([], [])
    drafts = [with_options(draft, given) for draft in (*(draft_page(url, needs_browser(given)) for url in urls), *drafts)]
    if given["name"] is not None and len(drafts) > 1:
        raise InputError("--name fits one page only. Add the pages one by one, or leave it out.")
    home = invocation.home(create=True)
    results = [add_page(home, draft) for draft in drafts]
    if source:
        new = sum(is_new for _, is_new in results)
        say(f"Added {counted(new, 'page')}; {len(results) - new:,} already watched.")
    else:
        for page, is_new in results:
            say(f"Added {page.name}" if is_new else f"{page.name} is watched already; `domdrift edit` changes it.")
    if problems:
        say("\n".join(problems))
        click.get_current_context().exit(BAD_INPUT)


@click.command("list")
@click.option("--tag", help="Only the pages with this tag.")
@click.option("--all", "everything", is_flag=True, help="Removed pages too.")
@format_option
@click.pass_obj
def list_(invocation: Invocation, tag: str | None, everything: bool, form: str) -> None:
    """List the pages, each with its latest verdict."""
    from reports.page_facts import LIST_COLUMNS, listed_pages

    with invocation.home().store.read() as db:
        records = listed_pages(db, tag, with_removed=everything)
    print_records(records, LIST_COLUMNS, form, brief=("name", "verdict", "checked_at", "state", "url"))
    if not records and form == "table":
        say("No page has that tag." if tag else "No pages are watched. Add one with `domdrift add URL`.")


@click.command()
@click.argument("reference", metavar="PAGE")
@format_option
@click.pass_obj
def show(invocation: Invocation, reference: str, form: str) -> None:
    """Show a page's settings and how it stands."""
    from monitor.describing import describe_page

    print_record(describe_page(*invocation.home_and_page(reference)), form)


@click.command()
@click.argument("reference", metavar="PAGE")
@click.option("--url", help="Another URL. The history is kept.")
@page_options
@click.option("--untag", multiple=True, metavar="TAG", help="A tag to take off.")
@click.option("--clear", multiple=True, type=click.Choice(_CLEARABLE), help="A setting to put back to its default.")
@click.pass_obj
def edit(
    invocation: Invocation,
    /,
    reference: str,
    url: str | None,
    untag: tuple[str, ...],
    clear: tuple[str, ...],
    **given: Any,
) -> None:
    """Change a page's settings.

    A change to the request starts a new baseline, so it raises no alert.
    """
    from monitor.watchlist import at_other_url, save_page, with_defaults

    home, page = invocation.home_and_page(reference)
    changed = with_options(with_defaults(page, clear), given)
    changed = at_other_url(changed, url) if url else changed
    changed = replace(changed, tags=tuple(tag for tag in changed.tags if tag not in untag))
    save_page(home, changed)
    say(
        f"Changed {changed.name}" if changed != page else "Nothing to change. `domdrift edit --help` lists the options."
    )


@click.command()
@_pages_argument
@click.pass_obj
def pause(invocation: Invocation, references: tuple[str, ...]) -> None:
    """Stop checking pages for now."""
    _set_state(invocation, references, "paused", "Paused {}")


@click.command()
@_pages_argument
@click.pass_obj
def resume(invocation: Invocation, references: tuple[str, ...]) -> None:
    """Check paused or removed pages again."""
    _set_state(invocation, references, "active", "Resumed {}")


@click.command()
@_pages_argument
@click.option("--purge", is_flag=True, help="Delete their history too. This cannot be undone.")
@click.pass_obj
def remove(invocation: Invocation, references: tuple[str, ...], purge: bool) -> None:
    """Stop watching pages, and keep their history."""
    from monitor.watchlist import purge_page

    if not purge:
        _set_state(invocation, references, "removed", "Removed {}. Its history is kept; --purge deletes that too.")
        return
    home, chosen = invocation.home_and_pages(references)
    for page in chosen:
        purge_page(home, page)
        say(f"Deleted {page.name} and its history.")


def _set_state(invocation: Invocation, references: tuple[str, ...], state: str, message: str) -> None:
    from monitor.watchlist import save_page
    from snapshots.pages import State

    home, chosen = invocation.home_and_pages(references)
    for page in chosen:
        save_page(home, replace(page, state=State(state)))
        say(message.format(page.name))
