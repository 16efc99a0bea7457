"""Puts traced queries to the repair engine. All that goes in or out is plain, since it runs in the analysis worker."""

from collections import OrderedDict
from dataclasses import dataclass, field
from hashlib import sha256
from itertools import islice

from analysis.base.format_names import sniff_format
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.base.plain_text import one_line
from analysis.extraction.selector import Selector
from analysis.formats.registry import parse_page
from analysis.items.trace import TracedQuery, TreeRow
from analysis.patches.traced_selector import TracedDocument, document_of, selector_of, takes_first
from analysis.repair.fields.labels import keeps_labels
from analysis.repair.fields.scopes import Scopes
from analysis.repair.repairer import Query, Repair, Repairer, Status
from analysis.repair.writing.selector_generator import near_spellings
from analysis.selector_files import extractor

_CANDIDATES = 4
_SPELLINGS = 24
_VALUES_SHOWN = 3
_PAIRS_KEPT = 3


@dataclass(frozen=True)
class Candidate:
    selector: Selector
    confidence: float
    reasons: list[str]
    values: list[str]  # The first few.


@dataclass(frozen=True)
class QueryRepair:
    is_kept: bool = False  # It still finds the right elements.
    reason: str = "it finds nothing"
    old_text: str = ""
    candidates: list[Candidate] = field(default_factory=list)
    is_tied: bool = False  # Only its maintainer can choose among them.


def repair_queries(
    old_tree: list[TreeRow], new_tree: list[TreeRow], pairs: list[tuple[TracedQuery, TracedQuery | None]]
) -> list[QueryRepair]:
    """Repair each old query. An old query without a new one was not reached, but still constrains the others."""
    old, new, repairer = _repairer(old_tree, new_tree)
    queries = [_query(old, new, *pair) for pair in pairs]
    repairs = repairer.repair_all(queries, most=_CANDIDATES)
    return [_told(old, new, query.selector, repair) for query, repair in zip(queries, repairs, strict=True)]


def respelled(tree: list[TreeRow], query: TracedQuery, selector: Selector) -> list[Selector]:
    """Return other selectors for the same elements that keep more of the query, for where its text is shared."""
    document, present = document_of(tree), selector_of(query)
    if present is None or present.ending != selector.ending:
        return []
    rows = None if is_on_whole_page(query, present) else document.at(call.scope for call in query.calls)
    scopes = Scopes(new=rows, first=takes_first(query))
    spellings = near_spellings(document, scopes.in_new(document, selector), present, rows)
    return [spelling for spelling in islice(spellings, _SPELLINGS) if keeps_labels(selector, spelling)]


def shown_text(page_input: PageInput) -> str:
    if sniff_format(page_input.body or b"", page_input.content_type) == "json":
        return " ".join(parse_page(page_input, AnalysisOptions()).content.texts)
    return extractor.document_of(page_input, "parsel").model.text


def is_on_whole_page(query: TracedQuery, selector: Selector) -> bool:
    is_from_root = selector.language == "xpath" and selector.finder.lstrip("( ").startswith("/")
    return is_from_root or all(call.scope == 0 for call in query.calls)


def _query(old: TracedDocument, new: TracedDocument, before: TracedQuery, now: TracedQuery | None) -> Query:
    selector = selector_of(before)
    assert selector
    if now is None or (is_on_whole_page(before, selector) and is_on_whole_page(now, selector)):
        return Query(selector, Scopes(first=_is_after_one(before, now)))
    rows = old.at(call.scope for call in before.calls), new.at(call.scope for call in now.calls)
    return Query(selector, Scopes(*rows, _is_after_one(before, now)))


def _is_after_one(before: TracedQuery, now: TracedQuery | None) -> bool:
    """Tell whether only its first result counts. So it is taken to be if it always had one, and now has more."""
    if takes_first(before) or now is None:
        return takes_first(before)
    had_one = all(len(call.matches) == 1 for call in before.calls)
    return had_one and 2 * sum(len(call.matches) > 1 for call in now.calls) > len(now.calls)


def _told(old: TracedDocument, new: TracedDocument, selector: Selector, repair: Repair) -> QueryRepair:
    candidates = [
        Candidate(
            proposal.selector,
            proposal.confidence,
            proposal.reasons,
            [
                one_line(new.value(proposal.selector, element) or "", 80)
                for element in proposal.elements[:_VALUES_SHOWN]
            ],
        )
        for proposal in repair.candidates
    ]
    old_text = " ".join(old.value(selector, element) or "" for element in repair.olds[:200])
    return QueryRepair(repair.status is Status.OK, repair.reason, old_text, candidates, repair.is_tied)


_repairers: OrderedDict[bytes, tuple[TracedDocument, TracedDocument, Repairer]] = OrderedDict()


def _repairer(old_tree: list[TreeRow], new_tree: list[TreeRow]) -> tuple[TracedDocument, TracedDocument, Repairer]:
    """Return the documents and their repairer, which are kept, as a search asks about them after each edit."""
    if (key := sha256(ascii((old_tree, new_tree)).encode()).digest()) not in _repairers:
        old, new = document_of(old_tree), document_of(new_tree)
        _repairers[key] = old, new, Repairer(old, new)
        if len(_repairers) > _PAIRS_KEPT:
            _repairers.popitem(last=False)
    return _repairers[key]
