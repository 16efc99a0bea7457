"""Repairs one field of a wrapper, and tries the repair on other captures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

from analysis.base.format_names import sniff_format
from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.extraction.document import Document, ElementInfo, absolute_paths
from analysis.extraction.engines import EngineName
from analysis.extraction.json_values import PREFIX
from analysis.extraction.selector import Selector
from analysis.repair.fields.ranker import FELLOWS
from analysis.repair.fields.scopes import Scopes
from analysis.repair.repairer import Query, Repair, Repairer, Status
from analysis.selector_files.definition import Field, Wrapper
from analysis.selector_files.extractor import check_field, document_of, read_fields
from analysis.selector_files.key_repair import EMPTY_LIST, reads_keys, repair_key

VALUES_SHOWN = 3


@dataclass(frozen=True)
class FieldRepair:
    status: str
    reason: str
    selector: str | None = None
    old_values: list[str] = field(default_factory=list)
    new_values: list[str] = field(default_factory=list)  # What the new selector gives.
    candidates: list[str] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)  # The names of the trials.
    failed: list[str] = field(default_factory=list)
    confidence: float | None = None  # The chance that the new selector's values are the right ones.
    reasons: list[str] = field(default_factory=list)
    # The words that stand just before the first value, or its column's heading.
    old_label: str = ""
    new_label: str = ""


def repair_field(
    wrapper: Wrapper, path: str, old: PageInput, new: PageInput, trials: Mapping[str, PageInput], volatile: bool
) -> FieldRepair:
    """`old` is a capture on which the field worked. The fields that it is nested in are repaired along with it."""
    target = next(known for known in wrapper.walk() if known.path == path)
    if reads_keys(wrapper, target, new):
        return _repair_by_keys(wrapper, target, old, new, trials)
    repairer = _repairer(document_of(old, wrapper.engine), document_of(new, wrapper.engine))
    scopes, repaired = Scopes(), wrapper
    for outer in wrapper.above(target):
        rows = next(repairer.repair_all(_with_fellows(wrapper, outer, scopes, volatile)))
        if not rows.matches:
            return FieldRepair(Status.UNSURE, f"its rows, {outer.path}, were not found")
        scopes, repaired = (
            Scopes(rows.olds, rows.matches),
            repaired.with_selector(outer.path, str(rows.selector or outer.selector)),
        )

    def works(selector: Selector, page_input: PageInput) -> bool:
        return any(values_of(repaired.with_selector(path, str(selector)), target, page_input))

    # Pages that still have the old markup say nothing of a selector for the new.
    broken = {
        name: page_input for name, page_input in trials.items() if not any(values_of(wrapper, target, page_input))
    }
    queries = _with_fellows(wrapper, target, scopes, volatile)
    repair = next(repairer.repair_all(queries, lambda new_one: all(works(new_one, s) for s in broken.values())))
    if broken and repair.status is Status.UNSURE:
        repair = next(repairer.repair_all(queries))
    old_values, candidates = values_of(wrapper, target, old), describe_candidates(repairer.new, repair)
    old_label = _label_of(wrapper, target, old)
    if not (chosen := repair.chosen):
        return FieldRepair(repair.status, repair.reason, None, old_values, candidates=candidates, old_label=old_label)
    written = chosen.selector
    new_values = values_of(repaired.with_selector(path, str(written)), target, new)
    if any(old_values) and not any(new_values):
        return FieldRepair(
            Status.UNSURE,
            f"{repair.reason}; {written} finds it, but the later steps then give nothing",
            None,
            old_values,
        )
    outcomes = {name: works(written, page_input) for name, page_input in trials.items()}
    passed, failed = ([name for name, outcome in outcomes.items() if outcome is wanted] for wanted in (True, False))
    offer = FieldRepair(repair.status, repair.reason, str(written), old_values, new_values, candidates, passed, failed)
    new_label = _label_of(repaired.with_selector(path, str(written)), target, new)
    return replace(
        offer, confidence=chosen.confidence, reasons=chosen.reasons, old_label=old_label, new_label=new_label
    )


def _repair_by_keys(
    wrapper: Wrapper, target: Field, old: PageInput, new: PageInput, trials: Mapping[str, PageInput]
) -> FieldRepair:
    repaired = wrapper
    for outer in (outer for outer in wrapper.above(target) if reads_keys(wrapper, outer, new)):
        if selector := repair_key(wrapper, repaired, outer, old, new).selector:
            repaired = repaired.with_selector(outer.path, selector)
    found = repair_key(wrapper, repaired, target, old, new)
    told = FieldRepair(found.status, found.reason, None, values_of(wrapper, target, old), candidates=found.candidates)
    if not found.selector:
        return told
    repaired = repaired.with_selector(target.path, found.selector)
    passed = [name for name, page_input in trials.items() if any(values_of(repaired, target, page_input))]
    told = replace(told, passed=passed, failed=[name for name in trials if name not in passed], reasons=found.reasons)
    return replace(told, selector=found.selector, new_values=values_of(repaired, target, new))


def _with_fellows(wrapper: Wrapper, target: Field, scopes: Scopes, volatile: bool) -> list[Query]:
    """The field first, and then the nearest of those beside it, which constrain it."""
    beside = above[-1].fields if (above := wrapper.above(target)) else wrapper.fields
    place = next(place for place, one in enumerate(beside) if one.path == target.path)
    nearest = sorted(range(len(beside)), key=lambda other: abs(other - place))[: FELLOWS // 2 + 1]
    return [Query(Selector.read(beside[other].selector), scopes, volatile) for other in nearest]


def describe_candidates(document: Document, repair: Repair) -> list[str]:
    return [
        f"{one.selector} ({one.confidence:.0%}): {' | '.join(_shown(document, one.selector, one.elements, 40))}"
        for one in repair.candidates
    ]


def _shown(document: Document, selector: Selector, elements: list[ElementInfo], length: int = 80) -> list[str]:
    return [one_line(document.value(selector, element) or "", length) for element in elements[:VALUES_SHOWN]]


def values_of(wrapper: Wrapper, target: Field, page_input: PageInput) -> list[str]:
    """The first few."""
    return [
        one_line(value, 80)
        for value in read_fields(wrapper.only(target), page_input)[target.path].values[:VALUES_SHOWN]
    ]


def _label_of(wrapper: Wrapper, target: Field, page_input: PageInput) -> str:
    return read_fields(wrapper.only(target), page_input)[target.path].label


def repair_selectors(
    old: PageInput, new: PageInput, selectors: Sequence[str], engine: EngineName
) -> list[dict[str, Any]]:
    """A record for each, with no wrapper and no history."""
    if (kind := sniff_format(old.body or b"", old.content_type)) in ("json", "xml"):
        return [_key_record(old, new, text, is_json=kind == "json") for text in selectors]
    repairer = _repairer(document_of(old, engine), document_of(new, engine))
    repairs = repairer.repair_all([Query(Selector.read(text)) for text in selectors])
    return [
        {
            "selector": text,
            "status": repair.status.value,
            "repair": str(repair.selector) if repair.selector else None,
            "matches": absolute_paths(repair.matches),
            "reason": repair.reason,
            "old_values": _shown(repairer.old, Selector.read(text), repair.olds),
            "new_values": _shown(repairer.new, repair.selector or Selector.read(text), repair.matches),
            "candidates": describe_candidates(repairer.new, repair),
            "confidence": repair.chosen and repair.chosen.confidence,
            "reasons": repair.chosen.reasons if repair.chosen else [],
        }
        for text, repair in zip(selectors, repairs, strict=True)
    ]


def _key_record(old: PageInput, new: PageInput, text: str, *, is_json: bool) -> dict[str, Any]:
    """On JSON, a selector is JMESPath with or without its prefix, and is answered as it was written."""
    added = PREFIX * (is_json and not text.startswith(PREFIX))
    check_field(target := Field("field", added + text), "parsel")
    wrapper = Wrapper("", (target,))
    found = _repair_by_keys(wrapper, target, old, new, {})
    if not any(found.old_values):
        found = FieldRepair(Status.UNSURE, "it finds nothing in the old page")
    status = Status.OK if found.status == EMPTY_LIST else Status(found.status)
    working = found.selector or (target.selector if status is Status.OK else None)
    matches = [working.removeprefix(PREFIX)] if working else []
    if working and not is_json:
        matches = absolute_paths(document_of(new, "parsel").elements(Selector.read(working)))
    return {
        "selector": text,
        "status": status.value,
        "repair": found.selector and found.selector.removeprefix(added),
        "matches": matches,
        "reason": found.reason,
        "old_values": found.old_values,
        "new_values": found.new_values or (values_of(wrapper, target, new) if working else []),
        "candidates": found.candidates,
        "confidence": None,
        "reasons": found.reasons,
    }


# The fields of one wrapper break together, and share the work on their pair of pages.
_repairer = lru_cache(maxsize=1)(Repairer)
