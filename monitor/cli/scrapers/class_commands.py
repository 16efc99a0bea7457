"""Commands for page classes and template groups."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from monitor.cli.base.arguments import read_side
from monitor.cli.base.invocation import Invocation, say
from monitor.cli.base.output import format_option, print_records, progress

if TYPE_CHECKING:
    from analysis.base.page_input import PageInput

_positives = click.option(
    "--positive", "positives", metavar="FILE", multiple=True, required=True, help="A page of the class. Four are best."
)


@click.group()
def classes() -> None:
    """Tell which pages share a template. Wherever a FILE is asked for, a watched PAGE or PAGE@TIME works too."""


@classes.command()
@click.option("--scheme", type=click.Choice(["auto", "tpm", "atpm", "lpm", "alpm"]), default="auto", show_default=True)
@_positives
@click.option("--negative", "negatives", metavar="FILE", multiple=True, help="A page of the site that is not of it.")
@click.option("--out", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path), required=True)
@click.pass_obj
def learn(
    invocation: Invocation, scheme: Any, positives: tuple[str, ...], negatives: tuple[str, ...], out: Path
) -> None:
    """Learn a class from samples, and save its model as JSON. It exits with 2 if they yield none."""
    from analysis.classes import classifier

    out.write_text(
        classifier.learn(scheme, _read(invocation, positives), _read(invocation, negatives)).dumps(), "utf-8"
    )
    say(f"Wrote {out}")


@classes.command()
@click.argument("model_file", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("files", metavar="FILE...", nargs=-1, required=True)
@format_option
@click.pass_obj
def score(invocation: Invocation, model_file: Path, files: tuple[str, ...], form: str) -> None:
    """Say how like a class each page is. Above 0.75 it is a member."""
    from analysis.classes.classifier import Model
    from monitor.config.validation import read_text

    model = Model.loads(read_text(model_file), model_file)
    scores = [(file, model.similarity(_read(invocation, (file,))[0])) for file in files]
    records = (
        {"file": file, "similarity": round(alike, 4), "member": model.is_member(alike)} for file, alike in scores
    )
    print_records(records, ("file", "similarity", "member"), form)


@classes.command()
@_positives
@click.option("--negative", "negatives", metavar="FILE", multiple=True, required=True, help="Such as the home page.")
@click.option("--member", "members", metavar="FILE|DIR", multiple=True, required=True, help="Test pages of the class.")
@click.option("--other", "others", metavar="FILE|DIR", multiple=True, required=True, help="Test pages that are not.")
@format_option
@click.pass_obj
def evaluate(invocation: Invocation, /, form: str, **given: tuple[str, ...]) -> None:
    """Print each scheme's precision, recall and F, beside two Naive Bayes baselines. Samples are not tested."""
    from analysis.classes import evaluation

    positives, negatives, members, others = (
        _read(invocation, given[name]) for name in ("positives", "negatives", "members", "others")
    )
    members, others = (
        [page_input for page_input in tested if page_input not in positives + negatives] for tested in (members, others)
    )
    if not members:
        raise click.UsageError("Every --member is a sample too. Give other pages of the class to test on.")
    print_records(evaluation.evaluate(positives, negatives, members, others), evaluation.COLUMNS, form)


@classes.command()
@click.argument("files", metavar="[FILE|DIR]...", nargs=-1)
@click.option("--tag", help="Only the watched pages with this tag.")
@format_option
@click.pass_obj
def groups(invocation: Invocation, files: tuple[str, ...], tag: str | None, form: str) -> None:
    """Group the watched pages, or those given, by template, and say which few are enough to watch."""
    from analysis.classes.template_groups import group_by_template, profile_of_input
    from monitor.history.page_groups import template_groups
    from reports.data.template_summary import GROUP_COLUMNS, group_records, groups_line

    if files:
        with progress("Reading", len(names := _expanded(files))) as advance:
            profiles = []
            for name in names:
                profiles.append((name, profile_of_input(*_read(invocation, (name,)))))
                advance()
        found = group_by_template(profiles)
    else:
        found = template_groups(invocation.home().store, tag)
    print_records(group_records(found), GROUP_COLUMNS, form)
    say(groups_line(found) if found else "No page has a good capture yet. Fetch them with `domdrift check`.")


def _expanded(references: tuple[str, ...]) -> list[str]:
    names = []
    for reference in references:
        inside = sorted(Path(reference).rglob("*.htm*")) if os.path.isdir(reference) else []  # noqa: PTH112 - never raises
        names += [str(file) for file in inside] or [reference]
    return names


def _read(invocation: Invocation, references: tuple[str, ...]) -> list["PageInput"]:
    from analysis.base.page_input import AnalysisOptions
    from analysis.formats.registry import refuse_if_too_large

    sides = [read_side(invocation, reference) for reference in _expanded(references)]
    for page_input, analysis_options in sides:
        refuse_if_too_large(page_input, analysis_options or AnalysisOptions())
    return [page_input for page_input, _ in sides]
