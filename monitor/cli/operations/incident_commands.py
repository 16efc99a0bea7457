"""Commands for incidents and their alerts."""

from typing import TYPE_CHECKING

import click

from analysis.base.errors import InputError
from analysis.base.times import format_time
from monitor.cli.base.invocation import Invocation, exit_if, say
from monitor.cli.base.output import format_option, print_record, print_records

if TYPE_CHECKING:
    from monitor.home import Home

_ids_argument = click.argument("ids", metavar="ID...", type=int, nargs=-1, required=True)
_note_option = click.option("--note", default="", help="A few words to keep with it.")


@click.command()
@click.argument("incident_id", metavar="[ID]", type=int, required=False)
@click.option("--all", "everything", is_flag=True, help="Resolved and dismissed incidents too.")
@click.option("--page", "reference", metavar="PAGE", help="Only this page's.")
@format_option
@click.pass_obj
def incidents(
    invocation: Invocation, incident_id: int | None, everything: bool, reference: str | None, form: str
) -> None:
    """List the unresolved incidents, or show one with its evidence and alerts."""
    from monitor.triage.incident_records import INCIDENT_COLUMNS, all_incidents, incident_record
    from snapshots.tables.incidents import UNRESOLVED, State

    home, chosen = invocation.home_and_pages((reference,) if reference else ())
    if incident_id is not None:
        _print_incident(home, incident_id, form)
        return
    found = all_incidents(home.store, tuple(State) if everything else UNRESOLVED, chosen[0].id if chosen else None)
    subject = ["subject"] if any(incident.subject for incident in found) else []
    brief = ("id", "state", "kind", "page", *subject, "severity", "noticed_at", "reason")
    if found or form != "table":
        print_records(map(incident_record, found), INCIDENT_COLUMNS, form, brief)
    else:
        say("There have been no incidents." if everything else "No incident is open. --all lists the past ones.")


def _print_incident(home: "Home", incident_id: int, form: str) -> None:
    from monitor.alerts.sender import program_of
    from monitor.triage.incident_records import describe_incident, findings_record, incident_with_id
    from reports.messages.alert_text import patch_lines

    record, incident = describe_incident(home, incident_id), incident_with_id(home.store, incident_id)
    if form == "table" and incident:
        steps = (f"{format_time(step.at)} {step.action}: {step.note}".removesuffix(": ") for step in incident.history)
        record["history"] = list(steps)
    if form != "table" or incident is None or (findings := incident.evidence.findings) is None:
        print_record(record, form)
        return
    in_details = findings_record(findings)
    print_record({name: value for name, value in record.items() if name not in in_details}, form)
    click.echo("\n".join(["", *patch_lines(incident.subject, findings, program_of(home.path))]))


@click.command()
@_ids_argument
@_note_option
@click.pass_obj
def ack(invocation: Invocation, ids: tuple[int, ...], note: str) -> None:
    """Acknowledge incidents, which stops their reminders."""
    from monitor.triage.incident_actions import acknowledge_incidents
    from snapshots.tables.incidents import State

    for one in acknowledge_incidents(invocation.home(), ids, note):
        say(
            f"Acknowledged incident {one.id}."
            if one.state is State.OPEN
            else f"Incident {one.id} is {one.state} already."
        )


@click.command()
@_ids_argument
@_note_option
@click.pass_obj
def resolve(invocation: Invocation, ids: tuple[int, ...], note: str) -> None:
    """Close incidents. Nothing more is sent about them."""
    from monitor.triage.incident_actions import resolve_incidents
    from snapshots.tables.incidents import UNRESOLVED

    for one in resolve_incidents(invocation.home(), ids, note):
        say(f"Resolved incident {one.id}." if one.state in UNRESOLVED else f"Incident {one.id} is {one.state} already.")


@click.group()
def alerts() -> None:
    """Try the channels, and see what has not been delivered."""


@alerts.command("test")
@format_option
@click.pass_obj
def try_channels(invocation: Invocation, form: str) -> None:
    """Send a test message to each channel. It exits with 1 if one fails."""
    from functools import partial

    from monitor.alerts.channels import all_channels
    from monitor.alerts.sender import Sender, in_background
    from monitor.home import SETTINGS_FILE

    home = invocation.home()
    if not (channels := all_channels(home.settings.alerts).values()):
        raise InputError(f"No channel is set. Add an Apprise URL to alerts.urls in {home.path / SETTINGS_FILE}.")
    tries = {channel: in_background(partial(Sender(home).send_test, channel)) for channel in channels}
    records = []
    for channel, attempt in tries.items():
        error = attempt.exception()
        outcome = {"result": "failed" if error else "sent", "error": str(error) if error else None}
        records.append({"channel": channel.label, "setting": channel.setting} | outcome)
    print_records(records, list(records[0]), form)
    exit_if(any(record["error"] for record in records))


@alerts.command("list")
@format_option
@click.pass_obj
def list_waiting(invocation: Invocation, form: str) -> None:
    """List the alerts that are not delivered yet. `check` and the daemon try them again."""
    from monitor.triage.incident_records import WAITING_COLUMNS, waiting_records

    if (records := waiting_records(invocation.home())) or form != "table":
        brief = ("incident", "event", "about", "channel", "created_at", "failures", "error")
        print_records(records, WAITING_COLUMNS, form, brief)
    else:
        say("No alert is waiting.")
