"""What every command is given, and the exit statuses."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from analysis.base.secrets import hide
from monitor.base.clock import Clock

if TYPE_CHECKING:
    from monitor.config.limits import Limits
    from monitor.home import Home
    from snapshots.tables.captures import Capture
    from snapshots.tables.pages import Page

NEEDS_ATTENTION = 1
BAD_INPUT = 2
FAILURE = 3


@dataclass
class Invocation:
    given_home: str | None = None
    clock: Clock | None = None

    @property
    def home_path(self) -> Path:
        from monitor.config.home_path import home_path

        return home_path(self.given_home)

    def home(self, *, create: bool = False) -> "Home":
        """It is opened once, and closed when the command ends."""
        from monitor.home import Home, create_home

        context = click.get_current_context()
        if "home" in context.meta:
            return cast(Home, context.meta["home"])
        if create and create_home(self.home_path):
            say(f"Made a home at {self.home_path}")
        opened = context.meta["home"] = context.with_resource(Home(self.home_path, self.clock))
        return opened

    def limits(self) -> "Limits":
        """The home's, or the default ones if there is no home. It opens no store."""
        from monitor.config.limits import Limits
        from monitor.config.settings import load_settings
        from monitor.home import SETTINGS_FILE

        return Limits(load_settings(self.home_path / SETTINGS_FILE).analysis, self.clock or Clock())

    def home_and_page(self, reference: str) -> tuple["Home", "Page"]:
        home, (page,) = self.home_and_pages((reference,))
        return home, page

    def home_and_capture(self, reference: str, at: str | None = None) -> tuple["Home", "Page", "Capture"]:
        from monitor.pages.lookup import find_capture

        home = self.home()
        return home, *find_capture(home.store, reference, at)

    def home_and_pages(self, references: tuple[str, ...]) -> tuple["Home", list["Page"]]:
        """All are looked up before anything is done to one."""
        from monitor.pages.lookup import find_pages

        home = self.home()
        return home, find_pages(home.store, references)


def warn_if_no_channel(home: "Home") -> None:
    """Say that incidents will reach nobody, if that is so."""
    from monitor.alerts.channels import all_channels
    from monitor.home import SETTINGS_FILE

    if not all_channels(home.settings.alerts):
        say(f"No channel is set, so nobody will be told of a problem. Set alerts.urls in {home.path / SETTINGS_FILE}.")


def say(message: str) -> None:
    """A message for the user, on standard error."""
    from analysis.base.plain_text import one_line

    click.echo("\n".join(hide(one_line(line)) for line in message.split("\n")), err=True)


def exit_if(needs_attention: object) -> None:
    if needs_attention:
        click.get_current_context().exit(NEEDS_ATTENTION)
