"""Commands that run wrappers through a page's history."""

from typing import TYPE_CHECKING, Any

import click

from analysis.base.errors import InputError
from analysis.base.times import period
from monitor.cli.base.arguments import read_side
from monitor.cli.base.invocation import Invocation
from monitor.cli.base.output import format_option, print_records
from monitor.cli.scrapers.repair_commands import engine_option

if TYPE_CHECKING:
    from monitor.home import Home
    from monitor.wrappers.registry import Wrapper
    from snapshots.tables.pages import Page

_wrapper_and_pages = click.argument("references", metavar="WRAPPER [PAGE]...", nargs=-1, required=True)


@click.command()
@click.argument("reference", metavar="PAGE")
@click.option("--text", required=True, help="A value that the page shows.")
@click.option("--xpath", is_flag=True, help="Write XPath, not CSS.")
@engine_option
@format_option
@click.pass_obj
def suggest(invocation: Invocation, reference: str, text: str, xpath: bool, engine: Any, form: str) -> None:
    """Write selectors for a value, the sturdiest first. PAGE can be a file, or PAGE@TIME."""
    from monitor.base.page_files import is_file
    from monitor.pipeline.analyser import analyse_page
    from monitor.wrappers.kinds.selector_history import suggestions

    page_input, _ = read_side(invocation, reference)
    watched = None if is_file(reference) else invocation.home_and_capture(reference)[:2]
    if watched:
        analyse_page(*watched)
    records = suggestions(page_input, text, engine, "xpath" if xpath else "css", watched) if text.strip() else []
    if not records:
        raise InputError(
            f"{text!r} is not on that page. Copy it from `domdrift cat`, as scripts may add it only later."
        )
    print_records(records, list(records[0]), form)


@click.command()
@_wrapper_and_pages
@format_option
@click.pass_obj
def audit(invocation: Invocation, references: tuple[str, ...], form: str) -> None:
    """Rate each selector by how it would have fared through the pages' history, and offer a sturdier one.

    The selectors in a scraper's code are rated by their looks alone.
    """
    from monitor.wrappers.kinds.interface import AUDIT_COLUMNS
    from monitor.wrappers.kinds.listings import listing_of

    home, chosen, pages = _chosen(invocation, references)
    print_records(listing_of(chosen[0].project).audit(home, chosen, pages), AUDIT_COLUMNS, form)


@click.command()
@_wrapper_and_pages
@click.option("--since", metavar="TIME", help="Leave out earlier captures.")
@click.option("--until", metavar="TIME", help="Leave out later captures.")
@format_option
@click.pass_obj
def extract(
    invocation: Invocation, references: tuple[str, ...], since: str | None, until: str | None, form: str
) -> None:
    """Print the values that a wrapper reads from each good capture, or the items of each run of a scraper.

    JSON has a record for each. A table or CSV has a line for each value, with its field and its row.
    """
    from monitor.wrappers.kinds.listings import listing_of

    chosen_period = period(since, until)
    home, chosen, pages = _chosen(invocation, references)
    listing = listing_of(chosen[0].project)
    records = listing.extracted(home, chosen, pages, chosen_period)
    if form == "json":
        print_records(records, (*listing.source_columns, listing.data_column), form)
    else:
        lines = (record | line for record in records for line in listing.value_lines(record))
        print_records(lines, (*listing.source_columns, "field", "row", "value"), form)


def _chosen(invocation: Invocation, references: tuple[str, ...]) -> tuple["Home", list["Wrapper"], list["Page"]]:
    """Return the wrappers and the pages that are named, with the series of the pages to be read up to date."""
    from monitor.pipeline.analyser import analyse_page
    from monitor.wrappers.readers import given_pages
    from monitor.wrappers.registry import find_wrappers

    home, pages = invocation.home_and_pages(references[1:])
    chosen = find_wrappers(home, references[0])
    for page in pages or given_pages(home.store, chosen[0]):
        analyse_page(home, page)
    return home, chosen, pages
