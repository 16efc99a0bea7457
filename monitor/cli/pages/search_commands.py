"""Commands that find pages by their text: search and similar."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from analysis.base.errors import InputError
from monitor.cli.base.invocation import Invocation, say
from monitor.cli.base.output import format_option, print_records, progress

if TYPE_CHECKING:
    from monitor.home import Home
    from monitor.search.file_search import Found
    from snapshots.tables.pages import Page


files_argument = click.argument("files", metavar="[FILE]...", nargs=-1)
tag_option = click.option("--tag", help="Only the watched pages with this tag.")
_limit = click.option("--limit", type=click.IntRange(1), default=20, show_default=True, help="The most to print.")


@click.command()
@click.argument("query")
@files_argument
@tag_option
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
        _print_found(search_files(given_files(files, tag), query, limit), form)
    else:
        home, chosen = indexed_pages(invocation, tag)
        hits = page_search.search(home, query, limit, {page.id for page in chosen}, update=False)
        _print_found([(hit.page.name, hit.score, hit.snippet) for hit in hits], form)


@click.command()
@click.argument("reference", metavar="PAGE")
@files_argument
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
        found = similar_files(reference, given_files(files, None), limit)
    else:
        home, page = invocation.home_and_page(reference)
        indexed_pages(invocation, None)
        found = [(hit.page.name, hit.score, hit.snippet) for hit in page_search.similar(home, page, limit)]
    _print_found(found, form, "shared_words")


def given_files(files: tuple[str, ...], tag: str | None) -> list[str]:
    from monitor.search.file_search import page_files

    if files and tag is not None:
        raise InputError("Only watched pages have tags. Leave out --tag, or the files.")
    return page_files(files)


def indexed_pages(invocation: Invocation, tag: str | None) -> tuple["Home", list["Page"]]:
    from monitor.pages.lookup import chosen_pages
    from monitor.search.indexer import index_pages, stale_pages

    home = invocation.home()
    chosen, stale = chosen_pages(home.store, (), tag), stale_pages(home)
    with progress("Indexing", len(stale)) as advance:
        index_pages(home, stale, advance)
    return home, chosen


def _print_found(found: list["Found"], form: str, last_column: str = "snippet") -> None:
    records = ({"page": name, "score": float(f"{score:.3g}"), last_column: words} for name, score, words in found)
    print_records(records, ("page", "score", last_column), form)
    if not found:
        say("No page was found.")


def _print_history(invocation: Invocation, reference: str, query: str, form: str) -> None:
    from analysis.text.query_parser import parse_query
    from monitor.history.captures import count_captures
    from monitor.search.phrase_history import appearances

    home, page = invocation.home_and_page(reference)
    with progress("Reading", count_captures(home.store, [page])) as advance:
        found = appearances(home, page, parse_query(query), advance)
    print_records(map(vars, found), ("first_seen", "last_seen", "gone_at", "snippet"), form)
    if not found:
        say(f"No good capture of {page.name!r} matches.")
