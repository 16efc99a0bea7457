"""Commands that look after the home."""

import re
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from analysis.base.errors import InputError
from analysis.base.plain_text import counted, in_bytes
from analysis.base.times import parse_duration
from monitor.cli.base.invocation import NEEDS_ATTENTION, Invocation, exit_if, say
from monitor.cli.base.output import format_option, print_records, progress

if TYPE_CHECKING:
    from snapshots.maintenance.integrity import Checked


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
    from snapshots.db.store import DamagedStoreError
    from snapshots.maintenance import integrity

    try:
        store = invocation.home().store
    except DamagedStoreError:
        say("The database file is too damaged to open. Restore a whole backup, with `domdrift restore BACKUP`.")
        click.get_current_context().exit(NEEDS_ATTENTION)
    faults = integrity.check_file(store)
    for fault in faults:
        say(f"The database file is damaged: {fault}")
    total, damaged = 0, []
    with progress("Verifying", integrity.count_captures(store)) as advance:
        for checked in integrity.check_captures(store):
            total += 1
            damaged += [asdict(checked)] if checked.damage else []
            advance()
    if damaged or form != "table":
        print_records(damaged, ("page", "capture_id", "captured_at", "damage"), form)
    say(f"Checked {counted(total, 'capture')}: {len(damaged) or 'none'} damaged.")
    if damaged or faults:
        say("`domdrift restore BACKUP --mend` recovers what a backup holds, and keeps newer captures.")
    exit_if(damaged or faults)


@click.command()
@click.argument("destination", metavar="[DEST]", required=False)
@click.pass_obj
def backup(invocation: Invocation, destination: str | None) -> None:
    """Copy the store and the settings into one checked file. It is safe while the daemon runs.

    DEST is a new file or a folder; by default, backups/ in the home. It prints the file's path, and exits with 1 if
    the store holds damaged captures.
    """
    from monitor.maintenance.backup import back_up

    made = back_up(invocation.home(), destination)
    click.echo(made.file)
    say(f"Backed up and checked {counted(made.captures, 'capture')}, in {in_bytes(made.file.stat().st_size)}.")
    _exit_if_damaged(made.damaged, "Keep your earlier backups.")


@click.command()
@click.argument("file", metavar="BACKUP", type=click.Path(path_type=Path))
@click.option("--mend", is_flag=True, help="Only recover damaged bodies from the backup. Newer captures stay.")
@click.pass_obj
def restore(invocation: Invocation, file: Path, mend: bool) -> None:
    """Put a backup's store and settings in the home, or recover damaged captures from it.

    What it replaces is kept in a folder of the home. It exits with 1 if damaged captures remain.
    """
    from monitor.maintenance.body_recovery import recover_home
    from monitor.maintenance.restore import restore_home

    if mend:
        done = recover_home(invocation.home_path, file, invocation.clock)
        say(f"Mended {counted(done.captures, 'capture')}.")
    else:
        done = restore_home(invocation.home_path, file, invocation.clock)
        say(f"Restored {counted(done.captures, 'capture')} to {invocation.home_path}")
    if done.aside:
        say(f"What it replaced is in {done.aside}")
    _exit_if_damaged(done.damaged, "Try `domdrift restore --mend` with another backup.")


@click.command()
@click.argument("references", metavar="[PAGE]...", nargs=-1)
@click.option("--older-than", metavar="DURATION", required=True, help="Thin only captures older than this, as in 90d.")
@click.option(
    "--keep",
    type=click.Choice(["daily", "weekly", "monthly"]),
    default="weekly",
    help="How many routine captures stay. By default, one a week.",
)
@click.option("--around", metavar="DURATION", default="3d", help="Keep all this near to an incident. By default, 3d.")
@click.option("--dry-run", is_flag=True, help="Count what would go, and delete nothing.")
@format_option
@click.pass_obj
def prune(
    invocation: Invocation,
    references: tuple[str, ...],
    older_than: str,
    keep: str,
    around: str,
    dry_run: bool,
    form: str,
) -> None:
    """Thin old routine captures, for good. Nothing is ever pruned unless you run this.

    First captures, major changes, the edges of outages and all that an incident or a decision needs stay. It is safe
    to interrupt, and while the daemon runs.
    """
    from monitor.maintenance.prune import prune_page
    from monitor.maintenance.retention_policy import Policy
    from monitor.pages.lookup import listed_pages
    from snapshots.maintenance import retention, vacuum

    age, margin = _span("--older-than", older_than), _span("--around", around)
    home, named = invocation.home_and_pages(references)
    policy = Policy(home.clock.now() - age, keep, margin)
    chosen = {page.id: page for page in named or listed_pages(home.store, with_removed=True)}
    before, records = vacuum.size(home.store), []
    with progress("Pruning", len(chosen)) as advance:
        for page in chosen.values():
            records.append(prune_page(home, page, policy, dry_run=dry_run))
            advance()
    alerts = retention.drop_sent_alerts(home.store, policy.before, list(chosen) if named else None, dry_run=dry_run)
    print_records(map(asdict, records), ("page", "pruned", "kept"), form)
    gone = f"{counted(sum(record.pruned for record in records), 'capture')} and {counted(alerts, 'sent alert')}"
    if dry_run:
        say(f"It would prune {gone}. Nothing was deleted.")
        return
    vacuum.give_back(home.store, home.clock.sleep)
    say(f"Pruned {gone}. The store took {in_bytes(before)}, and now takes {in_bytes(vacuum.size(home.store))}.")


def _span(option: str, text: str) -> timedelta:
    # A bare 90 would be read as seconds, where days were surely meant; and 6m as minutes, where months were.
    if not re.fullmatch(r"0|.*[\d ](h|d|w|hours?|days?|weeks?)", text.strip().lower()):
        raise InputError(f"{option} {text!r} is not in hours, days or weeks. Write it as 36h, 90d or 26w.")
    return timedelta(seconds=parse_duration(text))


def _exit_if_damaged(damaged: list["Checked"], advice: str) -> None:
    if damaged:
        say(f"Damaged: {counted(len(damaged), 'capture')}, which `domdrift verify` names. {advice}")
    exit_if(damaged)
