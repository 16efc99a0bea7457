"""Commands that hand out what the home holds."""

import click

from monitor.cli import exporting_history
from monitor.cli.lists import export_pages


@click.group(commands=[exporting_history.warc, exporting_history.folder])
def export() -> None:
    """Write what is stored in formats that other tools read."""


export.add_command(export_pages)
