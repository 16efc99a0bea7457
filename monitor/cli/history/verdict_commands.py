"""Commands that correct or redo verdicts."""

import click

from analysis.base.plain_text import counted
from analysis.base.times import format_time
from analysis.base.verdicts import Verdict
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
    from monitor.services.verdict_feedback import decide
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
    from monitor.services.verdict_feedback import decide
    from snapshots.tables import series
    from snapshots.tables.decisions import Kind

    home, page, capture = invocation.home_and_capture(reference)
    if false_alarm is None:
        with home.store.read() as db:
            false_alarm = (series.row_of(db, capture.id) or {}).get("verdict") in (Verdict.MAJOR, Verdict.OUTAGE)
    decide(home, page, capture, Kind.FALSE_ALARM if false_alarm else Kind.MISSED, note)
    said = "a false alarm" if false_alarm else "a missed alarm"
    say(f"Labelled {page.name}@{format_time(capture.captured_at)} as {said}.")


@click.command()
@click.argument("references", metavar="[PAGE]...", nargs=-1)
@click.pass_obj
def reanalyse(invocation: Invocation, references: tuple[str, ...]) -> None:
    """Rebuild all measures and verdicts from the captures. It raises no alerts."""
    from monitor.pipeline.analyser import bring_up_to_date
    from monitor.workers.thread_pool import in_parallel, workers_for
    from snapshots.tables import captures, pages, series

    home, chosen = invocation.home_and_pages(references)
    with home.store.read() as db:
        chosen = chosen or pages.listed(db, states=list(pages.State))
        total = sum(captures.count(db, page.id) for page in chosen)
    with progress("Analysing", total) as advance:

        def again(page: pages.Page) -> None:
            with home.store.write() as db:
                series.forget(db, page.id)
            bring_up_to_date(home, page, advance)

        done = list(in_parallel(home, again, chosen, workers_for(home, total)))
    say(f"Analysed {counted(total, 'capture')} of {counted(len(done), 'page')} again.")
