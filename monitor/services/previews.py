"""What the worker runs for the dashboard. Trees stay there, and only plain values come back."""

from dataclasses import dataclass

from analysis.base.page_input import Lens, Sample
from analysis.base.plain_text import one_line
from analysis.detection.comparison import Comparison, compare
from analysis.extraction.document import absolute_paths
from analysis.extraction.engines import EngineName
from analysis.extraction.selector import Selector
from analysis.wrappers.extractor import document_of
from reports.diffs.side_by_side import Row, facing_rows

_MOST_MATCHES = 100
_LONGEST_VALUE = 300


@dataclass(frozen=True)
class Trial:
    count: int
    matches: list[dict[str, str]]  # The path and value of the first of them.


def compare_with_rows(old: Sample, new: Sample, lens: Lens) -> tuple[Comparison, list[Row]]:
    comparison, alignment = compare(old, new, lens)
    return comparison, facing_rows(alignment)


def try_selector(sample: Sample, text: str, engine: EngineName) -> Trial:
    document, selector = document_of(sample, engine), Selector.read(text)
    found = document.spots(selector)
    shown = found[:_MOST_MATCHES]
    values = [one_line(document.value(selector, spot.element), _LONGEST_VALUE) for spot in shown]
    paths = absolute_paths(shown)
    return Trial(len(found), [{"path": path, "value": value} for path, value in zip(paths, values, strict=True)])
