"""Shows what a selector matches on a page. It runs in the worker, and only plain values come back."""

from dataclasses import dataclass

from analysis.base.errors import InputError
from analysis.base.page_input import Sample
from analysis.base.plain_text import one_line
from analysis.extraction.document import absolute_paths
from analysis.extraction.engines import EngineName
from analysis.extraction.selector import Selector
from analysis.wrappers.extractor import document_of
from monitor.config.limits import Limits
from monitor.workers.process_pool import within_limits

ENGINES = ("parsel", "html5")
_MOST_MATCHES = 100
_LONGEST_VALUE = 300


@dataclass(frozen=True)
class Trial:
    count: int
    matches: list[dict[str, str]]  # The path and value of the first of them.


def try_selector(limits: Limits, sample: Sample, text: str, engine: str) -> Trial:
    if not text.strip():
        raise InputError("The selector is empty. Give CSS or XPath.")
    return within_limits(limits, "selector_timeout", _matches, sample, text, engine)


def _matches(sample: Sample, text: str, engine: EngineName) -> Trial:
    document, selector = document_of(sample, engine), Selector.read(text)
    found = document.spots(selector)
    shown = found[:_MOST_MATCHES]
    values = [one_line(document.value(selector, spot.element), _LONGEST_VALUE) for spot in shown]
    paths = absolute_paths(shown)
    return Trial(len(found), [{"path": path, "value": value} for path, value in zip(paths, values, strict=True)])
