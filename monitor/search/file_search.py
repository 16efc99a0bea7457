"""The same questions, asked of loose files. They need no home, and nothing is kept."""

import csv
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from analysis.base.errors import InputError
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.formats.page_format import PageText
from analysis.text.minhash import sketch
from analysis.text.near_duplicates import text_sketch
from analysis.text.page_text import read_structure, read_text
from analysis.text.query_parser import count_matches, parse_query, snippet_of
from analysis.text.terms import Terms, nearest, terms_of
from monitor.base.page_files import read_page_file
from snapshots.tables.texts import Sketches

Found = tuple[str, float, str]  # A file, its score and a snippet.

_ENDINGS = (".html", ".htm", ".xhtml", ".html.gz", ".htm.gz")


def page_files(given: Iterable[str]) -> list[str]:
    """A folder stands for the pages under it."""
    files = []
    for name in given:
        if not Path(name).is_dir():
            files.append(name)
        elif inside := [path for path in Path(name).rglob("*") if path.name.lower().endswith(_ENDINGS)]:
            files += [str(path) for path in sorted(inside) if path.is_file()]
        else:
            raise InputError(f"The folder {name} holds no .html files. Name the files themselves.")
    return list(dict.fromkeys(files))


def file_texts(files: Iterable[str], advance: Callable[[], None] = lambda: None) -> Iterator[tuple[str, PageText]]:
    for file in files:
        yield file, _read(file)[1]
        advance()


def file_sketches(file: str) -> Sketches:
    page_input, text = _read(file)
    return Sketches(text.title, text_sketch(text), sketch(read_structure(page_input, AnalysisOptions())))


def search_files(files: list[str], query: str, limit: int) -> list[Found]:
    """The score is the number of matches."""
    parsed = parse_query(query)
    found: list[Found] = [
        (file, count_matches(parsed, text.searched), snippet)
        for file, text in file_texts(files)
        if (snippet := snippet_of(parsed, text.searched))
    ]
    return sorted(found, key=lambda hit: -hit[1])[:limit]


def similar_files(file: str, files: list[str], limit: int) -> list[Found]:
    own = _read(file)[1]
    others = [other for other in files if Path(other).resolve() != Path(file).resolve()]
    terms = [" ".join(terms_of(text).elements()) for _, text in file_texts(others)]  # A tenth of a Counter's size.
    found = nearest(own, lambda: ((number, Terms(joined.split())) for number, joined in enumerate(terms)))
    return [(others[number], cosine, ", ".join(shared)) for number, cosine, shared in found[:limit]]


def read_labels(file: Path) -> dict[str, str]:
    """From rows of a name and a label. A heading does no harm, as it names no page."""
    try:
        with file.open(newline="", encoding="utf-8-sig") as stream:
            return {row[0].strip(): row[1].strip() for row in csv.reader(stream) if row[1:]}
    except (OSError, UnicodeError, csv.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(
            f"{file} cannot be read: {cause}. Give a CSV file in UTF-8, with rows of PAGE,LABEL."
        ) from None


def _read(file: str) -> tuple[PageInput, PageText]:
    page_input = PageInput(read_page_file(Path(file)))
    try:
        return page_input, read_text(page_input, AnalysisOptions())
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
