"""Commands that hand out what the home holds."""

import click

from monitor.cli.lists import export_pages


@click.group()
def export() -> None:
    """Write what is stored in formats that other tools read."""


export.add_command(export_pages)
