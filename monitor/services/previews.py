"""Shows what a selector matches on a page. It runs in the worker, and only plain values come back."""

from dataclasses import dataclass

from analysis.base.errors import InputError
from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.extraction.document import absolute_paths
from analysis.extraction.engines import EngineName
from analysis.extraction.selector import Selector
from analysis.wrappers.extractor import document_of
from monitor.config.limits import Limits
from monitor.workers.process_pool import run_in_sandbox

ENGINES = ("parsel", "html5")
_MOST_MATCHES = 100
_LONGEST_VALUE = 300


@dataclass(frozen=True)
class SelectorPreview:
    count: int
    matches: list[dict[str, str]]  # The path and value of the first of them.


def try_selector(limits: Limits, page_input: PageInput, text: str, engine: str) -> SelectorPreview:
    if not text.strip():
        raise InputError("The selector is empty. Give CSS or XPath.")
    return run_in_sandbox(limits, "selector_timeout", _matches, page_input, text, engine)


def _matches(page_input: PageInput, text: str, engine: EngineName) -> SelectorPreview:
    document, selector = document_of(page_input, engine), Selector.read(text)
    found = document.elements(selector)
    shown = found[:_MOST_MATCHES]
    values = [one_line(document.value(selector, element.native), _LONGEST_VALUE) for element in shown]
    paths = absolute_paths(shown)
    return SelectorPreview(
        len(found), [{"path": path, "value": value} for path, value in zip(paths, values, strict=True)]
    )
