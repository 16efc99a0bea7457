"""The `diff` command."""

from dataclasses import replace
from pathlib import Path

import click

from analysis.base.errors import InputError
from analysis.base.secrets import hide
from analysis.base.verdicts import Verdict
from monitor.cli.base.arguments import read_side
from monitor.cli.base.invocation import Invocation, exit_if
from monitor.cli.base.output import format_option, print_lines, print_record, print_table

_EDITS_SHOWN = 20


@click.command()
@click.argument("old")
@click.argument("new")
@click.option(
    "--html", metavar="FILE", type=click.Path(dir_okay=False, path_type=Path), help="Write the two trees side by side."
)
@click.option("--all", "everything", is_flag=True, help="Show every edit, not only the largest.")
@click.option(
    "--region", metavar="SELECTOR", help="Look only at this part. For a capture, by default, its page's region."
)
@click.option("--ignore", multiple=True, metavar="SELECTOR", help="A part to leave out.")
@format_option
@click.pass_obj
def diff(
    invocation: Invocation,
    old: str,
    new: str,
    html: Path | None,
    everything: bool,
    region: str | None,
    ignore: tuple[str, ...],
    form: str,
) -> None:
    """Compare the structure of two files or captures.

    OLD and NEW are each a file, PAGE@TIME or a capture's id. The verdict is on these two alone, with no history. It
    exits with 1 on a major change.
    """
    from analysis.base.page_input import AnalysisOptions
    from monitor.history.comparisons import compare_pages
    from monitor.workers.process_pool import RefusedError
    from reports.diffs.comparison_html import comparison_page
    from reports.diffs.comparison_text import as_record, strategy_table

    before, old_options = read_side(invocation, old, to_show=True)
    after, new_options = read_side(invocation, new, to_show=True)
    analysis_options = new_options or old_options or AnalysisOptions()
    analysis_options = replace(
        analysis_options, region=region or analysis_options.region, ignore=analysis_options.ignore + ignore
    )
    try:
        found = compare_pages(
            invocation.limits(), before, after, analysis_options, None if everything else _EDITS_SHOWN
        )
    except RefusedError as error:
        raise InputError(str(error)) from None
    comparison = found.comparison
    if html:
        html.write_text(comparison_page(comparison, found.rows, hide(old), hide(new)), encoding="utf-8")
    if form == "table":
        print_lines([f"{comparison.verdict}: {comparison.reason}", *comparison.details, ""])
        if found.tree:
            print_lines([*found.tree, ""])
        print_table(strategy_table(comparison))
    else:
        print_record(as_record(comparison, with_edits=form == "json"), form)
    exit_if(comparison.verdict is Verdict.MAJOR)
