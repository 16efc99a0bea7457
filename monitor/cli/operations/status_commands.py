"""The command that says whether the monitor itself is well."""

import click

from analysis.base.plain_text import in_bytes
from monitor.cli.base.invocation import Invocation, exit_if, warn_if_no_channel
from monitor.cli.base.output import format_option, print_record


@click.command()
@format_option
@click.pass_obj
def status(invocation: Invocation, form: str) -> None:
    """Show the last round, overdue pages, undelivered alerts, incidents and disk use.

    It exits with 1 if something needs attention, and says what.
    """
    from monitor.health.status import home_status
    from monitor.scrapers.sandbox.sandbox import sandbox_gaps
    from monitor.wrappers.registry import all_projects
    from monitor.wrappers.wrapper_list import coverage_of

    home = invocation.home()
    record = home_status(home, coverage_of(home), sandbox_gaps() if all_projects(home) else [])
    print_record(_for_reading(record) if form == "table" else record, form)
    warn_if_no_channel(home)
    exit_if(record["attention"])


def _for_reading(record: dict[str, object]) -> dict[str, object]:
    shown = record | {"last_round": record["last_round"] or "never", "attention": record["attention"] or "none needed"}
    return {
        name.replace("_bytes", "_space"): in_bytes(value) if "_bytes" in name and isinstance(value, int) else value
        for name, value in shown.items()
    }
