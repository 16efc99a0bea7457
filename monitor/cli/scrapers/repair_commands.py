"""The `repair` command."""

from typing import Any

import click

from monitor.cli.base.arguments import read_side
from monitor.cli.base.invocation import Invocation, exit_if
from monitor.cli.base.output import format_option, print_record, print_records

engine_option = click.option(
    "--engine",
    type=click.Choice(["parsel", "html5"]),
    default="parsel",
    help="Scrapy's tree (the default), or a browser's.",
)
_COLUMNS = (
    *("selector", "status", "repair", "matches", "reason"),
    *("old_values", "new_values", "candidates", "confidence", "reasons"),
)
_MATCHES_SHOWN = 3


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--selector", "selectors", multiple=True, required=True, help="CSS or XPath. Repeat it for more.")
@engine_option
@format_option
@click.pass_obj
def repair(invocation: Invocation, old: str, new: str, selectors: tuple[str, ...], engine: Any, form: str) -> None:
    """Say whether selectors that worked on OLD still work on NEW, and repair those that do not.

    OLD and NEW are files, or captures as for `diff`. A selector that begins with /, ./ or ( is XPath; a css: or
    xpath: prefix decides outright. Each is ok, repaired, gone or unsure, and the exit status is 1 unless all are ok.
    """
    from analysis.base.page_input import AnalysisOptions
    from analysis.formats.registry import refuse_if_too_large
    from analysis.selector_files.field_repair import repair_selectors

    (before, _), (after, _) = sides = read_side(invocation, old), read_side(invocation, new)
    for page_input, analysis_options in sides:
        refuse_if_too_large(page_input, analysis_options or AnalysisOptions())
    records = repair_selectors(before, after, selectors, engine)
    if form != "table":
        print_records(records, _COLUMNS, form)
    for number, record in enumerate(records if form == "table" else ()):
        more = len(record["matches"]) - _MATCHES_SHOWN
        click.echo("\n" * bool(number), nl=False)
        print_record(
            record | {"matches": record["matches"][:_MATCHES_SHOWN] + [f"and {more:,} more"] * (more > 0)}, form
        )
    exit_if(any(record["status"] != "ok" for record in records))
