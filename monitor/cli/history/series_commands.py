"""Commands that read a page's history."""

import json
import sys
from collections.abc import Iterable, Sequence
from itertools import chain
from textwrap import indent

import click

from analysis.base.errors import InputError
from analysis.base.times import format_time, period
from monitor.base.secrets import hidden_record
from monitor.cli.base.invocation import Invocation
from monitor.cli.base.output import Record, format_option, print_records

_BRIEF = ("capture_id", "captured_at", "verdict", "structure_nodes")


@click.command()
@click.argument("reference", metavar="[PAGE]", required=False)
@click.option("--tag", help="With no PAGE, only the pages with this tag.")
@click.option("--since", metavar="TIME", help="Leave out earlier captures.")
@click.option("--until", metavar="TIME", help="Leave out later captures.")
@click.option("--baseline", metavar="TIME", help="Measure the cumulative columns from the capture at this time.")
@format_option
@click.pass_obj
def series(
    invocation: Invocation,
    reference: str | None,
    tag: str | None,
    since: str | None,
    until: str | None,
    baseline: str | None,
    form: str,
) -> None:
    """Print a page's verdicts and measures, a row for each capture.

    The table shows the main columns; CSV and JSON have them all. With no PAGE, every page is printed in turn,
    with its name in the column `page`.
    """
    from analysis.base.measure_names import STRATEGIES
    from monitor.history.page_history import page_series
    from monitor.pages.lookup import chosen_pages
    from snapshots.tables.series import COLUMNS

    if baseline and reference is None:
        raise InputError("--baseline is a capture of one page. Give the PAGE as well.")
    home = invocation.home()
    chosen = chosen_pages(home.store, () if reference is None else (reference,), tag)
    start, end = period(since, until)
    brief = (*_BRIEF, *(f"{name}_{'cumulative' if baseline else 'matched'}" for name in STRATEGIES), "reason")
    if reference is not None:
        print_records(page_series(home, chosen[0], start, end, baseline), COLUMNS, form, brief)
        return
    each = ([{"page": page.name} | row for row in page_series(home, page, start, end)] for page in chosen)
    _print_in_turn(each, ("page", *COLUMNS), form, ("page", *brief))


def _print_in_turn(each: Iterable[Sequence[Record]], columns: Sequence[str], form: str, brief: Sequence[str]) -> None:
    """Holds one page's rows at a time."""
    if form == "csv":
        print_records(chain.from_iterable(each), columns, form)
    elif form == "json":
        click.echo("[", nl=False)
        for number, row in enumerate(chain.from_iterable(each)):
            text = indent(json.dumps(hidden_record(row), indent=2, default=format_time), "  ")
            sys.stdout.write(f"{',' if number else ''}\n{text}")
        click.echo("\n]")
    else:
        for rows in filter(None, each):
            print_records(rows, columns, form, brief)


@click.command()
@click.argument("reference", metavar="PAGE")
@click.option("--at", metavar="TIME", help="The latest capture at or before this time, or a capture's id.")
@click.pass_obj
def cat(invocation: Invocation, reference: str, at: str | None) -> None:
    """Print a capture's exact bytes."""
    from monitor.history.captures import capture_body

    home, _, capture = invocation.home_and_capture(reference, at)
    sys.stdout.buffer.write(capture_body(home.store, capture))
    sys.stdout.buffer.flush()
