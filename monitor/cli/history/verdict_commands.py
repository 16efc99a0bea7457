"""Commands that correct or redo verdicts."""

import click

from analysis.base.plain_text import counted
from analysis.base.times import format_time
from monitor.cli.base.invocation import Invocation, say
from monitor.cli.base.output import progress

_capture_argument = click.argument("reference", metavar="PAGE[@TIME]")


@click.command()
@_capture_argument
@click.pass_obj
def accept(invocation: Invocation, reference: str) -> None:
    """Take a capture as the new normal, even one that looks like an outage.

    It is the latest capture unless a time is given. It begins a new baseline, and resolves its incident.
    """
    from monitor.triage.verdict_feedback import decide
    from snapshots.tables.decisions import Kind

    home, page, capture = invocation.home_and_capture(reference)
    decide(home, page, capture, Kind.ACCEPT)
    say(f"The capture of {format_time(capture.captured_at)} is the baseline of {page.name} from now on.")


@click.command()
@_capture_argument
@click.option("--false-alarm/--missed", default=None, help="By default, the opposite of what its verdict said.")
@click.option("--note", default="", help="What really happened.")
@click.pass_obj
def label(invocation: Invocation, reference: str, false_alarm: bool | None, note: str) -> None:
    """Record that a verdict was a false alarm, or missed a change.

    The verdict stays, and `show` lists the label. A false alarm's incident is resolved.
    """
    from monitor.triage.verdict_feedback import label_capture
    from snapshots.tables.decisions import Kind

    home, page, capture = invocation.home_and_capture(reference)
    kind = label_capture(home, page, capture, false_alarm, note)
    said = "a false alarm" if kind is Kind.FALSE_ALARM else "a missed alarm"
    say(f"Labelled {page.name}@{format_time(capture.captured_at)} as {said}.")


@click.command()
@click.argument("references", metavar="[PAGE]...", nargs=-1)
@click.pass_obj
def reanalyse(invocation: Invocation, references: tuple[str, ...]) -> None:
    """Rebuild all measures and verdicts from the captures. It raises no alerts."""
    from monitor.history.captures import count_captures
    from monitor.history.reanalysis import reanalyse_pages
    from monitor.pages.lookup import listed_pages

    home, chosen = invocation.home_and_pages(references)
    chosen = chosen or listed_pages(home.store, with_removed=True)
    total = count_captures(home.store, chosen)
    with progress("Analysing", total) as advance:
        reanalyse_pages(home, chosen, total, advance)
    say(f"Analysed {counted(total, 'capture')} of {counted(len(chosen), 'page')} again.")
