"""Commands that hand out what the home holds."""

import click


@click.group()
def export() -> None:
    """Write what is stored in formats that other tools read."""
