"""The command that serves the dashboard."""

import logging
import signal
import time

import click

from monitor.cli.base.invocation import Invocation, say


@click.command()
@click.option("--port", type=click.IntRange(0, 65_535), help="By default, web.port. 0 takes one that is free.")
@click.option("--link", is_flag=True, help="Only print the sign-in link, as for the dashboard of a running daemon.")
@click.pass_obj
def serve(invocation: Invocation, port: int | None, link: bool) -> None:
    """Serve the dashboard and the API, without the scheduler.

    It prints a link that signs you in. On loopback, reading needs no sign-in.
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
        say(f"The dashboard is at {base_url(home.settings.web, bound)}/ until Ctrl-C. To make changes, sign in:")
        click.echo(sign_in_link(home, bound))
        while not home.clock.stopping.is_set():
            time.sleep(0.2)  # Not the event's wait: a signal handler could deadlock on its lock.
