"""A list of pages in a text file."""

from pathlib import Path

from analysis.errors import InputError
from monitor.validation import read_text
from monitor.watchlist import draft_page
from snapshots.pages import Page


def read_list(file: Path) -> tuple[list[Page], list[str]]:
    """The good lines' pages, and a message for each bad line."""
    drafts, problems = [], []
    for number, line in enumerate(read_text(file).split("\n"), start=1):
        if (text := line.partition(" #")[0].strip()) and not text.startswith("#"):
            try:
                drafts.append(draft_page(text))
            except InputError as error:
                problems.append(f"{file}, line {number}: {error}")
    if not drafts and not problems:
        raise InputError(f"{file} holds no URLs. Put one on each line.")
    return drafts, problems
