"""The `diff` command."""

from pathlib import Path

import click

from analysis.errors import InputError
from analysis.sample import Lens, Sample
from analysis.verdicts import Verdict
from monitor.cli.invocation import Invocation, exit_if
from monitor.cli.output import format_option, print_record, print_table


@click.command()
@click.argument("old")
@click.argument("new")
@format_option
@click.pass_obj
def diff(invocation: Invocation, old: str, new: str, form: str) -> None:
    """Compare the structure of two files or captures.

    OLD and NEW are each a file, PAGE@TIME or a capture's id. It exits with 1 on a major change.
    """
    from analysis.comparison import compare
    from reports.comparison_text import as_record, strategy_table

    (before, old_lens), (after, new_lens) = read_side(invocation, old), read_side(invocation, new)
    comparison = compare(before, after, new_lens or old_lens or Lens())
    if form == "table":
        print_table([[f"{comparison.verdict}: {comparison.reason}"]])
        click.echo()
        print_table(strategy_table(comparison))
    else:
        print_record(as_record(comparison), form)
    exit_if(comparison.verdict is Verdict.MAJOR)


def read_side(invocation: Invocation, reference: str) -> tuple[Sample, Lens | None]:
    """A file, or else a capture with the way that its page is looked at."""
    from monitor.reading import is_file, read_page_file

    if is_file(reference):
        return Sample(read_page_file(Path(reference))), None
    from monitor.lookup import find_capture
    from snapshots import captures

    try:
        home = invocation.home()
        with home.store.read() as db:
            page, capture = find_capture(db, reference)
            return captures.sample(db, capture), home.lens(page)
    except InputError as error:
        raise InputError(f"{reference} is not a file, and not a capture either. {error}") from None
