"""The command that serves the dashboard."""

import logging
import signal
import sys
import time

import click

from monitor.cli.base.invocation import Invocation, say


@click.command()
@click.option("--port", type=click.IntRange(0, 65_535), help="By default, web.port. 0 takes one that is free.")
@click.option("--link", is_flag=True, help="Only print the sign-in link, as for the dashboard of a running daemon.")
@click.pass_obj
def serve(invocation: Invocation, port: int | None, link: bool) -> None:
    """Serve the dashboard and the API, without the scheduler.

    It prints its address. On a terminal, it also prints a link that signs you in.
    """
    from monitor.base.logs import start_logging
    from monitor.config.settings import base_url
    from monitor.web.server import serving
    from monitor.web.tokens import sign_in_link

    home = invocation.home(create=not link)
    if link:
        click.echo(sign_in_link(home, port))
        return
    start_logging(logging.INFO, home.settings.operations.log_format)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: home.clock.stopping.set())
    with serving(home, port) as bound:
        click.echo(base_url(home.settings.web, bound))
        # A file or a service's journal keeps what is printed, and other people may read it.
        if sys.stdout.isatty():
            say("The dashboard is served until Ctrl-C. This link signs you in:")
            click.echo(sign_in_link(home, bound))
        else:
            say("The dashboard is served until Ctrl-C. `domdrift serve --link` prints a link that signs you in.")
        while not home.clock.stopping.is_set():
            time.sleep(0.2)  # Not the event's wait: a signal handler could deadlock on its lock.
