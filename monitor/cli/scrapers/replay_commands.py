"""Commands that run wrappers through a page's history."""

import json
from collections.abc import Iterator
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
    from monitor.history.selector_history import suggestions

    page_input, _ = read_side(invocation, reference)
    watched = None if is_file(reference) else invocation.home_and_capture(reference)[:2]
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
    from monitor.history import selector_history
    from monitor.wrappers.kinds.selector_lists import selectors_in

    home, chosen, pages = _chosen(invocation, references)
    if selectors := chosen[0].project.selectors:
        records = (record for page in pages for record in selector_history.audit(home, page, selectors))
    else:
        blank = dict.fromkeys(selector_history.AUDIT_COLUMNS)
        records = (
            blank | used._asdict() | {"rating": "fragile" if used.is_brittle else "sturdy"}
            for used in selectors_in(home, chosen)
        )
    print_records(records, selector_history.AUDIT_COLUMNS, form)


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
    from monitor.history.selector_history import values_over_time
    from monitor.wrappers.records import run_records

    start, end = period(since, until)
    home, chosen, pages = _chosen(invocation, references)
    if (selectors := chosen[0].project.selectors) is None:
        page_ids = {page.id for page in pages} if references[1:] else set()
        runs = (record for wrapper in chosen for record in run_records(home, wrapper, start, end, page_ids))
        if form == "json":
            print_records(runs, ("wrapper", "page", "capture_id", "captured_at", "items"), form)
        else:
            lines = (run | line for run in runs for line in _item_lines(run["items"] or []))
            print_records(lines, ("wrapper", "page", "capture_id", "captured_at", "field", "row", "value"), form)
        return
    records = (record for page in pages for record in values_over_time(home, page, selectors, start, end))
    if form == "json":
        print_records(records, ("page", "capture_id", "captured_at", "values"), form)
    else:
        lines = (record | line for record in records for line in _lines(record["values"], "", ()))
        print_records(lines, ("page", "capture_id", "captured_at", "field", "row", "value"), form)


def _item_lines(items: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for row, item in enumerate(items, start=1):
        for name, value in item.items():
            text = json.dumps(value, ensure_ascii=False) if isinstance(value, dict | list) else value
            yield {"field": name, "row": str(row), "value": text}


def _lines(values: dict[str, Any], prefix: str, rows: tuple[int, ...]) -> Iterator[dict[str, Any]]:
    for name, listed in values.items():
        for number, value in enumerate(listed, start=1):
            if isinstance(value, dict):
                yield from _lines(value, f"{prefix}{name}.", (*rows, number))
            else:
                yield {"field": prefix + name, "row": ".".join(map(str, rows or (number,))), "value": value}


def _chosen(invocation: Invocation, references: tuple[str, ...]) -> tuple["Home", list["Wrapper"], list["Page"]]:
    """Return the wrappers that are named, and the pages that are named or else those that the first is given."""
    from monitor.wrappers.readers import given_pages
    from monitor.wrappers.registry import find_wrappers

    home, pages = invocation.home_and_pages(references[1:])
    chosen = find_wrappers(home, references[0])
    return home, chosen, pages or given_pages(home.store, chosen[0])
