"""Commands that look after the home."""

from dataclasses import asdict

import click

from analysis.words import counted
from monitor.cli.invocation import Invocation, exit_if, say
from monitor.cli.output import format_option, print_records, progress


@click.command()
@click.pass_obj
def init(invocation: Invocation) -> None:
    """Make the home, with a commented domdrift.toml. What is there already stays."""
    from monitor.home import SETTINGS_FILE

    say(f"The settings are in {invocation.home(create=True).path / SETTINGS_FILE}")


@click.command()
@format_option
@click.pass_obj
def verify(invocation: Invocation, form: str) -> None:
    """Read back and check every capture. It lists the damaged ones, and exits with 1 if there are any."""
    from snapshots import captures, integrity

    store = invocation.home().store
    faults = integrity.check_file(store)
    for fault in faults:
        say(f"The database file is damaged: {fault}")
    with store.read() as db:
        total = captures.count(db)
    damaged = []
    with progress("Verifying", total) as advance:
        for checked in integrity.check_captures(store):
            damaged += [asdict(checked)] if checked.damage else []
            advance()
    if damaged or form != "table":
        print_records(damaged, ("page", "capture_id", "captured_at", "damage"), form)
    say(f"Checked {counted(total, 'capture')}: {len(damaged) or 'none'} damaged.")
    exit_if(damaged or faults)
