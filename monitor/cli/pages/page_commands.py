"""Commands for the list of pages."""

from dataclasses import replace
from typing import Any

import click

from analysis.base.errors import InputError
from monitor.cli.base.invocation import Invocation, say, warn_if_no_channel
from monitor.cli.base.output import format_option, print_record, print_records
from monitor.cli.base.page_options import needs_browser, page_options, with_options
from monitor.cli.pages.list_commands import add_listed, dry_run_option

_CLEARABLE: tuple[str, ...] = ("tags", "rank", "schedule", "headers", "cookies", "method", "body", "proxy")
_CLEARABLE += ("region", "ignore", "sensitivity", "read-as", "owner", "stale-after", "wait-for", "login-state")
_pages_argument = click.argument("references", metavar="PAGE...", nargs=-1, required=True)


@click.command()
@click.argument("urls", metavar="[URL]...", nargs=-1)
@click.option(
    "--from", "source", metavar="FILE|URL|-", help="A list: text, CSV, xlsx, YAML, JSON, sitemap or bookmarks."
)
@page_options
@dry_run_option
@format_option
@click.pass_obj
def add(
    invocation: Invocation, /, urls: tuple[str, ...], source: str | None, dry_run: bool, form: str, **given: Any
) -> None:
    """Watch pages.

    Adding the same request again makes no duplicate. Write a secret as ${VARIABLE}, in single quotes: it is read from
    the environment at each fetch, and never stored. A list's bad rows are reported, and its good rows are added.
    """
    from monitor.pages.watchlist import add_page, check_page, draft_page, save_page

    if not urls and not source:
        raise click.UsageError("Give a URL, or a list of them with --from FILE.")
    drafts = [with_options(draft_page(url, needs_browser(given)), given) for url in urls]
    if given["name"] is not None and len(drafts) > 1:
        raise InputError("--name fits one page only. Add the pages one by one, or leave it out.")
    for draft in drafts:
        check_page(draft)
    if source or dry_run:
        add_listed(invocation, source, drafts, given, dry_run, form)
        return
    home = invocation.home(create=True)
    for draft in drafts:
        page, is_new = add_page(home.store, home.clock, draft)
        if page.options.reach:  # It came from someone else's list, and now the operator has typed it.
            save_page(home.store, replace(page, options=replace(page.options, reach=None)))
        say(f"Added {page.name}" if is_new else f"{page.name} is watched already; `domdrift edit` changes it.")
        if page.options.pushed and not draft.options.pushed:
            say("Its captures are only pushed. To have it fetched, use `domdrift edit --fetched`.")
    warn_if_no_channel(home)


@click.command("list")
@click.option("--tag", help="Only the pages with this tag.")
@click.option("--all", "everything", is_flag=True, help="Removed pages too.")
@format_option
@click.pass_obj
def list_(invocation: Invocation, tag: str | None, everything: bool, form: str) -> None:
    """List the pages, each with its health and its latest verdict."""
    from monitor.history.page_table import page_table
    from snapshots.queries.page_list import LIST_COLUMNS

    records = page_table(invocation.home().store, tag, with_removed=everything)
    print_records(records, LIST_COLUMNS, form, brief=("name", "health", "verdict", "checked_at", "state", "url"))
    if not records and form == "table":
        say("No page has that tag." if tag else "No pages are watched. Add one with `domdrift add URL`.")


@click.command()
@click.argument("reference", metavar="PAGE")
@format_option
@click.pass_obj
def show(invocation: Invocation, reference: str, form: str) -> None:
    """Show a page's settings and how it stands."""
    from monitor.pages.page_details import describe_page

    home, page = invocation.home_and_page(reference)
    print_record(describe_page(home.store, home.settings.schedule, page), form)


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
    from monitor.pages.watchlist import at_other_url, save_page, with_defaults

    home, page = invocation.home_and_page(reference)
    changed = with_options(with_defaults(page, clear), given)
    changed = at_other_url(changed, url) if url else changed
    changed = replace(changed, tags=tuple(tag for tag in changed.tags if tag not in untag))
    save_page(home.store, changed)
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
    from monitor.pages.watchlist import purge_page

    if not purge:
        _set_state(invocation, references, "removed", "Removed {}. Its history is kept; --purge deletes that too.")
        return
    home, chosen = invocation.home_and_pages(references)
    for page in chosen:
        purge_page(home.store, page)
        say(f"Deleted {page.name} and its history.")


def _set_state(invocation: Invocation, references: tuple[str, ...], state: str, message: str) -> None:
    from monitor.pages.watchlist import set_state
    from snapshots.tables.pages import State

    home, chosen = invocation.home_and_pages(references)
    for page in chosen:
        set_state(home, page, State(state))
        say(message.format(page.name))
