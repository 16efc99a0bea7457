"""Writes docs/commands.md from the commands' own help: `make docs`."""

import re
from collections.abc import Iterator

import click

from monitor.cli.root_command import domdrift

_INTRODUCTION = """\
# Commands

Generated from the commands' help by `make docs`.

- `PAGE` is a page's name or URL. `PAGE@TIME` is its latest capture at or before that time; a capture's id works too.
- A `TIME` is in UTC, as `2025-03-11T00:36:48Z`. A bare date covers that whole day.
- Every command takes `-h` or `--help`. Where a command lists `--format`, that says how to print its result.
- Results go to standard output, and messages to standard error.
- The exit status is 0 when all is well, 1 when something needs attention, 2 for bad usage, settings or input, and 3
  for any other failure.
"""


def reference() -> str:
    context = click.Context(domdrift, info_name="domdrift", terminal_width=110, help_option_names=[])
    return "\n".join([_INTRODUCTION, *_sections(context)])


def _sections(context: click.Context) -> Iterator[str]:
    yield f"## {context.command_path}\n\n```text\n{_help(context)}\n```\n"
    if isinstance(context.command, click.Group):
        for name, command in context.command.commands.items():
            yield from _sections(click.Context(command, context, name))


def _help(context: click.Context) -> str:
    """Return the command's help, without what the introduction or the next sections say."""
    text = context.get_help().partition("\n\nCommands:\n")[0]
    return re.sub(r" +How to print the result\.", "", text)


if __name__ == "__main__":
    click.echo(reference(), nl=False)
