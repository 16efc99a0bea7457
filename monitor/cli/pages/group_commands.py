"""Commands that group pages by their text: duplicates and clusters."""

from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING

import click

from analysis.base.errors import InputError
from analysis.base.plain_text import counted
from monitor.cli.base.invocation import Invocation, say
from monitor.cli.base.output import format_option, print_records, progress
from monitor.cli.pages.search_commands import files_argument, given_files, indexed_pages, tag_option

if TYPE_CHECKING:
    from analysis.text.bag_of_words import Weights
    from analysis.text.clusters import Cluster


def _a_number(_context: click.Context, _option: click.Parameter, value: float) -> float:
    if not isfinite(value):  # A range lets "nan" through.
        raise click.BadParameter("it is not a number. Give one between 0 and 1.")
    return value


_SHARE = click.FloatRange(0, 1, min_open=True)


@click.command()
@files_argument
@tag_option
@click.option("--by", type=click.Choice(["text", "structure"]), default="text", help="What to compare.")
@click.option(
    "--threshold", type=_SHARE, callback=_a_number, default=0.8, show_default=True, help="The least resemblance."
)
@format_option
@click.pass_obj
def duplicates(
    invocation: Invocation, files: tuple[str, ...], tag: str | None, by: str, threshold: float, form: str
) -> None:
    """Find mirrors, aliases, and pages that now serve one parked page.

    It compares what each watched page served last, or the files and folders that are given.
    """
    from monitor.history.page_groups import stored_sketches
    from monitor.search.file_search import file_sketches
    from reports.data.duplicate_summary import COLUMNS, duplicate_records, duplicates_among

    sketches = {}
    if names := given_files(files, tag):
        with progress("Reading", len(names)) as advance:
            for name in names:
                sketches[name] = file_sketches(name)
                advance()
    else:
        home, chosen = indexed_pages(invocation, tag)
        sketches = stored_sketches(home.store, chosen)
    groups = duplicates_among(sketches, by, threshold)
    print_records(duplicate_records(groups, sketches), COLUMNS, form)
    say(f"{counted(len(groups), 'group')} of duplicates among {counted(len(sketches), 'page')}.")


@click.command()
@files_argument
@tag_option
@click.option(
    "--epsilon", type=_SHARE, callback=_a_number, default=0.2, show_default=True, help="The least similarity to join."
)
@click.option(
    "--eta",
    type=_SHARE,
    callback=_a_number,
    default=0.8,
    show_default=True,
    help="A member more similar than this does not define its cluster.",
)
@click.option("--weights", metavar="W,N,O", help="Use the weighted form, for words, numbers and other terms.")
@click.option("--labels", type=click.Path(path_type=Path), help="Print F1 against this CSV file of PAGE,LABEL rows.")
@click.option("--save-tags", is_flag=True, help="Tag the pages topic:LABEL, in place of their earlier topic tags.")
@format_option
@click.pass_obj
def clusters(
    invocation: Invocation,
    files: tuple[str, ...],
    tag: str | None,
    epsilon: float,
    eta: float,
    weights: str | None,
    labels: Path | None,
    save_tags: bool,
    form: str,
) -> None:
    """Group pages by topic, and name each group by its words.

    It reads each watched page's latest good capture, or the files and folders that are given.
    """
    from analysis.text.clusters import quality, topic_clusters
    from monitor.search.file_search import file_texts, read_labels
    from monitor.search.topics import stored_texts, tag_pages

    if files and save_tags:
        raise InputError("Only watched pages have tags. Leave out --save-tags, or the files.")
    convex = None if weights is None else _weights(weights)
    true = read_labels(labels) if labels else {}
    names = given_files(files, tag)
    home, chosen = (None, []) if names else indexed_pages(invocation, tag)
    if labels and true.keys().isdisjoint(names or [page.name for page in chosen]):
        raise InputError(
            f"{labels} labels none of the pages. Write rows of PAGE,LABEL, with names as they are printed."
        )
    with progress("Clustering", len(names or chosen)) as advance:
        texts = stored_texts(home.store, chosen, advance) if home else file_texts(names, advance)
        found = topic_clusters(texts, epsilon, eta, convex)
    _print_clusters(found, form)
    if labels:
        say(f"F1 against the labels: {quality(found, true):.3f}")
    if home and save_tags:
        say(f"Tagged {counted(tag_pages(home.store, chosen, found), 'page')}.")


def _weights(text: str) -> "Weights":
    try:
        words, numbers, others = map(float, text.split(","))
    except ValueError:
        words = numbers = others = 0
    if not (abs(words + numbers + others - 1) < 0.011 and min(words, numbers, others) >= 0):
        raise InputError(f"--weights {text!r} is not three shares that add up to 1. Write it as 0.8,0.1,0.1.")
    return words, numbers, others


def _print_clusters(found: list["Cluster"], form: str) -> None:
    records = [
        {"cluster": number, "size": len(cluster.members), "label": " ".join(cluster.label), "page": member.name}
        | {"similarity": round(member.similarity, 3), "defining": member.defining}
        for number, cluster in enumerate(found, start=1)
        for member in cluster.members
    ]
    print_records(records, ("cluster", "size", "label", "page", "similarity", "defining"), form)
    say(f"{counted(len(found), 'cluster')} of {counted(len(records), 'page')}.")
