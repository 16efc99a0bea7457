"""Commands that read and write whole lists of pages."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from analysis.base.errors import InputError
from analysis.base.plain_text import counted
from monitor.cli.base.invocation import BAD_INPUT, Invocation, say, warn_if_no_channel
from monitor.cli.base.output import format_option, print_records
from monitor.cli.base.page_options import needs_browser, with_options

if TYPE_CHECKING:
    from monitor.lists.sources import PageList
    from monitor.lists.sync_plan import Plan
    from snapshots.tables.pages import Page

_STEP_COLUMNS = ("action", "name", "url", "tags")

dry_run_option = click.option("--dry-run", is_flag=True, help="Print what would be done, and change nothing.")


@click.command()
@click.argument("source", metavar="[FILE|URL]", required=False)
@click.option("--all", "everything", is_flag=True, help="Pause the pages that were never in this list too.")
@dry_run_option
@format_option
@click.pass_obj
def sync(invocation: Invocation, source: str | None, everything: bool, dry_run: bool, form: str) -> None:
    """Make the pages equal to a list, by default the page_list setting.

    A page that has left the list is paused, and resumed when it returns. One that you paused stays paused. An empty
    list, or one with a bad row, changes nothing.
    """
    from monitor.fetch.fetcher import Fetcher
    from monitor.lists.list_watcher import configured_source
    from monitor.lists.sources import read_list
    from monitor.lists.sync import abridged, summary, sync_pages

    home = invocation.home(create=bool(source) and not dry_run)
    if not (source := source or configured_source(home.path, home.settings.page_list)):
        raise click.UsageError("Give a list, or set page_list in domdrift.toml.")
    try:
        listed = read_list(source, Fetcher(home.settings.fetch, home.clock))
        plan = sync_pages(home, listed, everything=everything, dry_run=dry_run)
    except InputError as error:
        raise InputError(f"{error}\nNothing was changed.") from None
    _print_steps(plan, form)
    for message in filter(None, (*listed.notes, abridged(listed.skipped))):
        say(message)
    changes = summary(plan)
    say(f"{'A dry run: ' * dry_run}{changes}." if changes else "The pages match the list already.")
    if plan.strangers:
        say(f"Left alone: {counted(plan.strangers, 'page')} that this list never held. --all pauses those too.")


@click.command("pages")
@click.option("--format", "form", type=click.Choice(["csv", "json", "yaml"]), help="By default --out's ending, or csv.")
@click.option("--out", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Where to write it.")
@click.option("--tag", help="Only the pages with this tag.")
@click.option("--all", "everything", is_flag=True, help="Removed pages too.")
@click.option("--with-secrets", is_flag=True, help="Include typed-out keys, headers, cookies, bodies and passwords.")
@click.pass_obj
def export_pages(
    invocation: Invocation, form: str | None, out: Path | None, tag: str | None, everything: bool, with_secrets: bool
) -> None:
    """Write the pages and their settings as a list that `add --from` and `sync` read.

    The pages that only a scraper's runs fetch are left out, as registering the scraper brings them back.
    """
    from monitor.base.page_secrets import hidden_page
    from monitor.lists.list_writer import write_list
    from monitor.pages.lookup import listed_pages

    stored = listed_pages(invocation.home().store, tag, with_removed=everything)
    stored = [page for page in stored if not page.options.scraped]
    shown = stored if with_secrets else [hidden_page(page) for page in stored]
    form = form or {".json": "json", ".yaml": "yaml", ".yml": "yaml"}.get(out.suffix.lower() if out else "", "csv")
    if out:
        out.touch(0o600 if with_secrets else 0o666)
        # Without the mark, Excel reads UTF-8 as the local code page.
        with out.open("w", encoding="utf-8-sig" if form == "csv" else "utf-8", newline="") as file:
            write_list(shown, form, file)
        say(f"Wrote {counted(len(shown), 'page')} to {out}")
    else:
        write_list(shown, form, sys.stdout)
    if hidden := sum(page != whole for page, whole in zip(shown, stored, strict=True)):
        say(f"The typed-out secrets of {counted(hidden, 'page')} are written as ***. --with-secrets includes them.")


def add_listed(
    invocation: Invocation, source: str | None, drafts: list["Page"], given: dict[str, Any], dry_run: bool, form: str
) -> None:
    """`add` for a list, or as a dry run. `drafts` are the URLs that were typed beside it."""
    from contextlib import nullcontext

    from monitor.lists.sync import abridged, carry_out, steps, stored_pages
    from monitor.lists.sync_plan import plan_adding

    listed = _read(invocation, source, drafts, given)
    if given["name"] is not None and len(listed.rows) > 1:
        raise InputError("--name fits one page only. Add the pages one by one, or leave it out.")
    home = None if dry_run and not _has_home(invocation) else invocation.home(create=not dry_run)
    with home.lock("lists", wait=True) if home else nullcontext():
        plan = plan_adding(stored_pages(home.store) if home else [], listed)
        if home and not dry_run:
            carry_out(home.store, home.clock, plan)
    if dry_run:
        _print_steps(plan, form)
    for note in listed.notes:
        say(note)
    added = counted(sum(action == "add" for action, _ in steps(plan)), "page")
    repeats = f"; {listed.repeats:,} repeated in the list" if listed.repeats else ""
    say(f"{'Would add' if dry_run else 'Added'} {added}; {plan.known:,} already watched{repeats}.")
    if home and not dry_run:
        warn_if_no_channel(home)
    if problems := listed.problems + listed.skipped + plan.problems:
        say(abridged(problems))
        click.get_current_context().exit(BAD_INPUT)


def _read(invocation: Invocation, source: str | None, drafts: list["Page"], given: dict[str, Any]) -> "PageList":
    from monitor.base.clock import Clock
    from monitor.config.settings import load_settings
    from monitor.fetch.fetcher import Fetcher
    from monitor.home import SETTINGS_FILE
    from monitor.lists.sources import PageList, Row, read_list

    fetcher = Fetcher(load_settings(invocation.home_path / SETTINGS_FILE).fetch, invocation.clock or Clock())
    if source:
        listed = read_list(source, fetcher, adjust=_adjuster(given), browser=needs_browser(given))
    else:
        listed = PageList("", "")
    listed.rows |= {draft.request_key: Row(draft.url, draft, frozenset()) for draft in drafts}
    return listed


def _adjuster(given: dict[str, Any]) -> Callable[["Page"], "Page"] | None:
    from monitor.pages.watchlist import check_page, draft_page

    if all(value in (None, ()) for value in given.values()):
        return None
    check_page(with_options(draft_page("example.org"), given))  # A bad option is one error, not one for each row.
    return lambda page: with_options(page, given)


def _has_home(invocation: Invocation) -> bool:
    from monitor.home import DATABASE_FILE, SETTINGS_FILE

    return any((invocation.home_path / name).exists() for name in (SETTINGS_FILE, DATABASE_FILE))


def _print_steps(plan: "Plan", form: str) -> None:
    from monitor.lists.sync import steps

    records = [{"action": action, "name": p.name, "url": p.url, "tags": p.tags} for action, p in steps(plan)]
    if records or form != "table":
        print_records(records, _STEP_COLUMNS, form)
