"""Commands that go by what the pages say: search, similar, duplicates and clusters."""

from math import isfinite
from pathlib import Path
from typing import TYPE_CHECKING

import click

from analysis.base.errors import InputError
from analysis.base.plain_text import counted
from monitor.cli.base.arguments import chosen_pages
from monitor.cli.base.invocation import Invocation, say
from monitor.cli.base.output import format_option, print_records, progress

if TYPE_CHECKING:
    from analysis.text.bag_of_words import Weights
    from analysis.text.clusters import Cluster
    from monitor.home import Home
    from monitor.search.file_search import Found
    from snapshots.tables.pages import Page


def _a_number(_context: click.Context, _option: click.Parameter, value: float) -> float:
    if not isfinite(value):  # A range lets "nan" through.
        raise click.BadParameter("it is not a number. Give one between 0 and 1.")
    return value


_SHARE = click.FloatRange(0, 1, min_open=True)
_files = click.argument("files", metavar="[FILE]...", nargs=-1)
_tag = click.option("--tag", help="Only the watched pages with this tag.")
_limit = click.option("--limit", type=click.IntRange(1), default=20, show_default=True, help="The most to print.")


@click.command()
@click.argument("query")
@_files
@_tag
@click.option("--history", metavar="PAGE", help="Tell when the query began and ceased to match this page.")
@_limit
@format_option
@click.pass_obj
def search(
    invocation: Invocation,
    query: str,
    files: tuple[str, ...],
    tag: str | None,
    history: str | None,
    limit: int,
    form: str,
) -> None:
    """Find pages by their text, or when a phrase came and went.

    QUERY is one argument, such as 'lamp* ("free shipping" OR sale) -sold'. It is asked of each watched page's latest
    good capture, or of the files and folders that are given.
    """
    from analysis.text.query_parser import parse_query
    from monitor.search import page_search
    from monitor.search.file_search import search_files

    parse_query(query)  # Before the wait for the index.
    if history is not None:
        if files or tag is not None:
            raise InputError("--history is about one watched page. Leave out the files and --tag.")
        _print_history(invocation, history, query, form)
    elif files:
        if not Path(files[0]).exists():
            raise InputError(f"There is no file {files[0]!r}. If it is part of the query, put all of that in quotes.")
        _print_found(search_files(_loose(files, tag), query, limit), form)
    else:
        home, chosen = _indexed(invocation, tag)
        hits = page_search.search(home, query, limit, {page.id for page in chosen}, update=False)
        _print_found([(hit.page.name, hit.score, hit.snippet) for hit in hits], form)


@click.command()
@click.argument("reference", metavar="PAGE")
@_files
@_limit
@format_option
@click.pass_obj
def similar(invocation: Invocation, reference: str, files: tuple[str, ...], limit: int, form: str) -> None:
    """Rank the other pages by how like this one their words are.

    The score is the cosine of tf-idf vectors. Where files or folders follow, PAGE is a file too.
    """
    from monitor.search import page_search
    from monitor.search.file_search import similar_files

    if files:
        found = similar_files(reference, _loose(files, None), limit)
    else:
        home, page = invocation.home_and_page(reference)
        _indexed(invocation, None)
        found = [(hit.page.name, hit.score, hit.snippet) for hit in page_search.similar(home, page, limit)]
    _print_found(found, form, "shared_words")


@click.command()
@_files
@_tag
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
    from monitor.search.file_search import file_sketches
    from reports.data.duplicate_summary import COLUMNS, duplicate_records, duplicates_among
    from snapshots.tables.texts import current_sketches

    sketches = {}
    if names := _loose(files, tag):
        with progress("Reading", len(names)) as advance:
            for name in names:
                sketches[name] = file_sketches(name)
                advance()
    else:
        home, chosen = _indexed(invocation, tag)
        with home.store.read() as db:
            stored = current_sketches(db)
        sketches = {page.name: stored[page.id] for page in chosen if page.id in stored}
    groups = duplicates_among(sketches, by, threshold)
    print_records(duplicate_records(groups, sketches), COLUMNS, form)
    say(f"{counted(len(groups), 'group')} of duplicates among {counted(len(sketches), 'page')}.")


@click.command()
@_files
@_tag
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
    names = _loose(files, tag)
    home, chosen = (None, []) if names else _indexed(invocation, tag)
    if labels and true.keys().isdisjoint(names or [page.name for page in chosen]):
        raise InputError(
            f"{labels} labels none of the pages. Write rows of PAGE,LABEL, with names as they are printed."
        )
    with progress("Clustering", len(names or chosen)) as advance:
        texts = stored_texts(home, chosen, advance) if home else file_texts(names, advance)
        found = topic_clusters(texts, epsilon, eta, convex)
    _print_clusters(found, form)
    if labels:
        say(f"F1 against the labels: {quality(found, true):.3f}")
    if home and save_tags:
        say(f"Tagged {counted(tag_pages(home, chosen, found), 'page')}.")


def _loose(files: tuple[str, ...], tag: str | None) -> list[str]:
    from monitor.search.file_search import page_files

    if files and tag is not None:
        raise InputError("Only watched pages have tags. Leave out --tag, or the files.")
    return page_files(files)


def _indexed(invocation: Invocation, tag: str | None) -> tuple["Home", list["Page"]]:
    from monitor.search.indexer import index_pages, stale_pages

    home = invocation.home()
    chosen, stale = chosen_pages(home, (), tag), stale_pages(home)
    with progress("Indexing", len(stale)) as advance:
        index_pages(home, stale, advance)
    return home, chosen


def _weights(text: str) -> "Weights":
    try:
        words, numbers, others = map(float, text.split(","))
    except ValueError:
        words = numbers = others = 0
    if not (abs(words + numbers + others - 1) < 0.011 and min(words, numbers, others) >= 0):
        raise InputError(f"--weights {text!r} is not three shares that add up to 1. Write it as 0.8,0.1,0.1.")
    return words, numbers, others


def _print_found(found: list["Found"], form: str, last_column: str = "snippet") -> None:
    records = ({"page": name, "score": float(f"{score:.3g}"), last_column: words} for name, score, words in found)
    print_records(records, ("page", "score", last_column), form)
    if not found:
        say("No page was found.")


def _print_history(invocation: Invocation, reference: str, query: str, form: str) -> None:
    from analysis.text.query_parser import parse_query
    from monitor.search.phrase_history import appearances
    from snapshots.tables import captures

    home, page = invocation.home_and_page(reference)
    with home.store.read() as db:
        total = captures.count(db, page.id)
    with progress("Reading", total) as advance:
        found = appearances(home, page, parse_query(query), advance)
    print_records(map(vars, found), ("first_seen", "last_seen", "gone_at", "snippet"), form)
    if not found:
        say(f"No good capture of {page.name!r} matches.")


def _print_clusters(found: list["Cluster"], form: str) -> None:
    records = [
        {"cluster": number, "size": len(cluster.members), "label": " ".join(cluster.label), "page": member.name}
        | {"similarity": round(member.similarity, 3), "defining": member.defining}
        for number, cluster in enumerate(found, start=1)
        for member in cluster.members
    ]
    print_records(records, ("cluster", "size", "label", "page", "similarity", "defining"), form)
    say(f"{counted(len(found), 'cluster')} of {counted(len(records), 'page')}.")
