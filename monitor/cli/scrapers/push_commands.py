"""The command that hands out the Scrapy middleware."""

from importlib.resources import files

import click


@click.command()
def middleware() -> None:
    """Print a Scrapy middleware that pushes a sample of a crawl's pages.

    Save it as a file in your project. Its first lines say how to turn it on.
    """
    click.echo(files("monitor.scrapers").joinpath("push_middleware.py").read_bytes(), nl=False)
