"""Commands that hand out what the home holds."""

import click

from monitor.cli.history import export_history_commands


@click.group(commands=[export_history_commands.warc, export_history_commands.folder])
def export() -> None:
    """Write what is stored in formats that other tools read."""
