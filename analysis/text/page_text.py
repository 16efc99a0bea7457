"""A page's text and structure, as they are indexed."""

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.formats.page_format import PageText
from analysis.formats.registry import format_of, parse_page, refuse_if_too_large
from analysis.text.tokenizer import normalised

# Stored texts and sketches are made again when this changes.
TEXT_VERSION = 1
LONGEST_TEXT = 500_000
_LONGEST_FIELD = 1_000


def read_text(page_input: PageInput, options: AnalysisOptions) -> PageText:
    refuse_if_too_large(page_input, options)
    raw = format_of(page_input, options).text(parse_page(page_input, options))
    title, keywords, description = (
        _tidy(field, _LONGEST_FIELD) for field in (raw.title, raw.keywords, raw.description)
    )
    body, main = (_tidy(text, LONGEST_TEXT) for text in (raw.body, raw.main))
    return PageText(title, keywords, description, raw.language, body, main or body)


def read_structure(page_input: PageInput, options: AnalysisOptions) -> list[str]:
    """A token for each structure node, in document order."""
    refuse_if_too_large(page_input, options)
    columns = parse_page(page_input, options).tree.columns
    return [f"{depth} {label}" for depth, label in zip(columns.depths, columns.labels, strict=True)]


def read_page(page_input: PageInput, options: AnalysisOptions) -> tuple[PageText, list[str]]:
    return read_text(page_input, options), read_structure(page_input, options)


def _tidy(text: str, longest: int) -> str:
    return normalised(" ".join(text.split())[:longest])[:longest]
