"""Commands for many machines."""

import logging

import click

from analysis.base.plain_text import counted
from monitor.cli.base.invocation import Invocation, exit_if, say
from monitor.cli.base.output import format_option, print_records, progress


@click.command()
@click.option("--log-format", type=click.Choice(["plain", "json"]), help="By default, operations.log_format.")
@click.pass_obj
def worker(invocation: Invocation, log_format: str | None) -> None:
    """Run the daemon as one of many, which share the PostgreSQL store in store.url.

    Each takes its share of the checks, and any one can send the alerts and the report. It needs the cluster extra.
    """
    from monitor.base.logs import start_logging
    from monitor.cluster.daemon_factory import worker_for

    daemon = worker_for(home := invocation.home())
    start_logging(logging.INFO, log_format or home.settings.operations.log_format)
    daemon.run()


@click.command("copy-store")
@click.argument("url")
@format_option
@click.pass_obj
def copy_store(invocation: Invocation, url: str, form: str) -> None:
    """Copy the SQLite store into an empty PostgreSQL database, and verify the copy.

    URL is as for store.url, and can hold a ${VARIABLE} for the password. The home is not changed. It exits with 1 if
    the store holds damaged captures.
    """
    from monitor.home import SETTINGS_FILE
    from monitor.maintenance.store_copy import copy_home
    from snapshots.maintenance.postgres_copy import count_rows

    home = invocation.home()
    with progress("Copying", count_rows(home.store)) as advance:
        copied = copy_home(home, url, advance)
    print_records(({"table": name, "rows": rows} for name, rows in copied.rows.items()), ("table", "rows"), form)
    checked = counted(copied.rows["captures"], "capture")
    say(f"Every row reads back as it was. Checked {checked}: {len(copied.damaged) or 'none'} damaged.")
    if copied.damaged:
        say("`domdrift verify` names them, and `domdrift restore BACKUP --mend` recovers them in either store.")
    say(f"To use the copy, set store.url in {home.path / SETTINGS_FILE}")
    exit_if(copied.damaged)
