"""Commands that read a page's history."""

import sys

import click

from analysis.errors import InputError
from analysis.times import format_time, parse_time
from monitor.cli.invocation import Invocation
from monitor.cli.output import format_option, print_records

_BRIEF = ("capture_id", "captured_at", "verdict", "structure_nodes")


@click.command()
@click.argument("reference", metavar="PAGE")
@click.option("--since", metavar="TIME", help="Leave out earlier captures.")
@click.option("--until", metavar="TIME", help="Leave out later captures.")
@click.option("--baseline", metavar="TIME", help="Measure the cumulative columns from the capture at this time.")
@format_option
@click.pass_obj
def series(
    invocation: Invocation, reference: str, since: str | None, until: str | None, baseline: str | None, form: str
) -> None:
    """Print a page's verdicts and measures, a row for each capture.

    The table shows the main columns; CSV and JSON have them all.
    """
    from analysis.measures import STRATEGIES
    from monitor.history import page_series
    from snapshots.series import COLUMNS

    home, page = invocation.home_and_page(reference)
    start, end = parse_time(since) if since else None, parse_time(until, end_of_day=True) if until else None
    brief = (*_BRIEF, *(f"{name}_{'cumulative' if baseline else 'matched'}" for name in STRATEGIES), "reason")
    print_records(page_series(home, page, start, end, baseline), COLUMNS, form, brief)


@click.command()
@click.argument("reference", metavar="PAGE")
@click.option("--at", metavar="TIME", help="The latest capture at or before this time, or a capture's id.")
@click.pass_obj
def cat(invocation: Invocation, reference: str, at: str | None) -> None:
    """Print a capture's exact bytes."""
    from snapshots import bodies, captures

    home, page, capture = invocation.home_and_capture(reference, at)
    with home.store.read() as db:
        if capture.body_id is None:
            earlier = captures.latest(db, page.id, capture.captured_at, with_body=True)
            cure = f" The last one with a body is --at {earlier.id}." if earlier else ""
            raise InputError(f"The capture of {format_time(capture.captured_at)} has no body: {capture.error}.{cure}")
        body = bodies.read(db, capture.body_id)
    sys.stdout.buffer.write(body)
    sys.stdout.buffer.flush()
