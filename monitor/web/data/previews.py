"""Shows what a selector matches on a page. It runs in the worker, and only plain values come back."""

from dataclasses import dataclass

from analysis.base.errors import InputError
from analysis.base.format_names import sniff_format
from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.extraction.document import absolute_paths
from analysis.extraction.engines import EngineName
from analysis.extraction.json_values import PREFIX, check_jmespath, json_values
from analysis.extraction.selector import Selector
from analysis.selector_files.extractor import document_of
from analysis.selector_files.json_fields import json_of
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
    if text.startswith(PREFIX) or sniff_format(page_input.body or b"", page_input.content_type) == "json":
        check_jmespath(expression := text.removeprefix(PREFIX))
        values = [value for data in json_of(page_input) for value in json_values(expression, data)]
        listed = enumerate(values[:_MOST_MATCHES], start=1)
        return SelectorPreview(
            len(values), [{"path": f"value {n}", "value": one_line(v, _LONGEST_VALUE)} for n, v in listed]
        )
    document, selector = document_of(page_input, engine), Selector.read(text)
    found = document.matches(selector)
    shown = [(document.info(match.native), one_line(match.value, _LONGEST_VALUE)) for match in found[:_MOST_MATCHES]]
    return SelectorPreview(
        len(found), [{"path": absolute_paths([element])[0], "value": value} for element, value in shown]
    )
