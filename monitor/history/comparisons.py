"""Compares two pages for `diff` and the dashboard. The trees stay in the worker, and only plain values come back."""

from dataclasses import dataclass

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.detection.comparison import Comparison, compare
from monitor.config.limits import Limits
from monitor.workers.process_pool import run_in_sandbox
from reports.diffs.change_tree import change_tree
from reports.diffs.side_by_side import Row, facing_rows


@dataclass(frozen=True)
class PageDiff:
    comparison: Comparison
    rows: list[Row]  # The two trees, side by side.
    tree: list[str]  # The edits under their places, as lines of text.


def compare_pages(
    limits: Limits, old: PageInput, new: PageInput, analysis_options: AnalysisOptions, tree_edits: int | None = 0
) -> PageDiff:
    """The tree draws the largest `tree_edits` edits, or with None all of them."""
    return run_in_sandbox(limits, "timeout", _page_diff, old, new, analysis_options, tree_edits)


def _page_diff(old: PageInput, new: PageInput, analysis_options: AnalysisOptions, tree_edits: int | None) -> PageDiff:
    comparison, alignment = compare(old, new, analysis_options)
    return PageDiff(comparison, facing_rows(alignment), change_tree(alignment, tree_edits))
