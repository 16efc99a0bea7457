"""Finds a body's format, and has it parsed."""

from functools import lru_cache

from analysis.base.errors import InputError
from analysis.base.format_names import FormatName, sniff_format
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.diff.alignment import Alignment
from analysis.dom.parsed_page import ParsedPage
from analysis.dom.tree import StructureTree
from analysis.formats.data.json_format import JsonFormat
from analysis.formats.data.xml_format import XmlFormat
from analysis.formats.html.html_format import HtmlFormat
from analysis.formats.page_format import Format

FORMATS: dict[FormatName, Format] = {"html": HtmlFormat(), "json": JsonFormat(), "xml": XmlFormat()}


def format_name_of(page_input: PageInput, options: AnalysisOptions) -> FormatName:
    """A body in no known format is read as a browser would read any text."""
    return options.format or sniff_format(page_input.body or b"", page_input.content_type) or "html"


def format_of(page_input: PageInput, options: AnalysisOptions) -> Format:
    return FORMATS[format_name_of(page_input, options)]


def too_large(page_input: PageInput, options: AnalysisOptions) -> str | None:
    body = page_input.body or b""
    return format_of(page_input, options).too_large(body, options.max_nodes) if len(body) > options.max_nodes else None


def refuse_if_too_large(page_input: PageInput, options: AnalysisOptions) -> None:
    if excess := too_large(page_input, options):
        raise InputError(f"{excess.capitalize()}. Cut it down, or import it into a home with a higher limit.")


def parse_page(page_input: PageInput, options: AnalysisOptions) -> ParsedPage:
    return _parsed(page_input.body or b"", page_input.content_type, format_name_of(page_input, options), options)


def tree_of(page_input: PageInput, options: AnalysisOptions) -> StructureTree:
    return parse_page(page_input, options).tree


def alignment_of(old: PageInput, new: PageInput, options: AnalysisOptions) -> Alignment:
    """Return the edits between two bodies in their format's terms. Those of different formats are just two trees."""
    name = format_name_of(old, options)
    form = FORMATS[name if name == format_name_of(new, options) else "html"]
    return form.align(tree_of(old, options), tree_of(new, options))


# A comparison asks for each of its two more than once.
@lru_cache(maxsize=2)
def _parsed(body: bytes, content_type: str | None, name: FormatName, options: AnalysisOptions) -> ParsedPage:
    return FORMATS[name].parse(body, content_type, options)
