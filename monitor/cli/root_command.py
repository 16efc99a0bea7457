"""The `domdrift` command: its subcommands in groups, and how a failure becomes a message and an exit status."""

import os
import sys
from typing import Any

import click

from analysis.base.errors import DomdriftError, InputError, nearest_hint
from monitor.cli.base.invocation import BAD_INPUT, FAILURE, Invocation, say
from monitor.cli.history import diff_commands, export_commands, import_commands, series_commands, verdict_commands
from monitor.cli.operations import (
    cluster_commands,
    incident_commands,
    maintenance_commands,
    run_commands,
    serve_commands,
    status_commands,
)
from monitor.cli.pages import discover_commands, group_commands, list_commands, page_commands, search_commands
from monitor.cli.scrapers import class_commands, fix_commands, repair_commands, replay_commands, wrapper_commands

export_commands.export.add_command(list_commands.export_pages)

SECTIONS: dict[str, list[click.Command]] = {
    "Start here": [
        run_commands.demo,
        page_commands.add,
        run_commands.check,
        run_commands.run,
        serve_commands.serve,
        run_commands.report,
    ],
    "Pages": [
        page_commands.list_,
        page_commands.show,
        page_commands.edit,
        page_commands.pause,
        page_commands.resume,
        page_commands.remove,
        list_commands.sync,
    ],
    "Alerts": [
        incident_commands.incidents,
        incident_commands.ack,
        incident_commands.resolve,
        verdict_commands.accept,
        verdict_commands.label,
        incident_commands.alerts,
    ],
    "Scrapers": [wrapper_commands.wrapper, fix_commands.fix, repair_commands.repair, replay_commands.extract],
    "History": [
        diff_commands.diff,
        series_commands.series,
        series_commands.cat,
        import_commands.import_,
        export_commands.export,
    ],
    "Search and discovery": [
        search_commands.search,
        search_commands.similar,
        group_commands.duplicates,
        group_commands.clusters,
        class_commands.classes,
        discover_commands.discover,
    ],
    "The home": [
        maintenance_commands.init,
        status_commands.status,
        maintenance_commands.verify,
        maintenance_commands.backup,
        maintenance_commands.restore,
        maintenance_commands.prune,
        verdict_commands.reanalyse,
    ],
    "Many machines": [cluster_commands.worker, cluster_commands.copy_store],
}


class _Application(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except BrokenPipeError:  # The reader, such as `head`, has had enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(0)
        except (KeyboardInterrupt, click.Abort):
            say("Stopped. What was stored is safe; run the command again to finish.")
            ctx.exit(FAILURE)
        except Exception as error:
            if os.environ.get("DOMDRIFT_DEBUG"):
                raise
            say(f"Error: {_explain(error)}")
            ctx.exit(BAD_INPUT if isinstance(error, InputError) else FAILURE)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in self.commands and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"There is no command {args[0]!r}.{nearest_hint(args[0], self.commands)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(f"{command.name:<10}", command.get_short_help_str(100)) for command in commands])


def _explain(error: Exception) -> str:
    if isinstance(error, DomdriftError):
        return str(error)
    if isinstance(error, OSError):
        place = f"{error.filename}: " if error.filename else ""
        return f"{place}{error.strerror or error}. Check the path, its permissions, and that the disk has room."
    return (
        f"domdrift met a fault of its own ({type(error).__name__}). Set DOMDRIFT_DEBUG=1 to see where, and report it."
    )


@click.group(
    cls=_Application,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.option("--home", metavar="DIR", help="The folder with the settings, database and reports. Also DOMDRIFT_HOME.")
@click.version_option(package_name="domdrift")
@click.pass_context
def domdrift(ctx: click.Context, home: str | None) -> None:
    """Watch the DOM structure of web pages, and learn what changed before your scraper's data goes wrong."""
    ctx.ensure_object(Invocation).given_home = home
