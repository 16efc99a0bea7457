"""Looks for the field of one selector again in a page that has changed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from analysis.base.format_names import sniff_format
from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.extraction.document import Document, ElementInfo, absolute_paths
from analysis.extraction.engines import EngineName
from analysis.extraction.json_values import PREFIX
from analysis.extraction.selector import Selector
from analysis.items.findings import FieldRepair
from analysis.repair.fields.ranker import FELLOWS
from analysis.repair.fields.scopes import Scopes
from analysis.repair.repairer import Query, Repair, Repairer, Status
from analysis.selector_files.definition import Field, SelectorFile
from analysis.selector_files.extractor import check_field, document_of, read_fields
from analysis.selector_files.file_output import VALUES_SHOWN, first_values
from analysis.selector_files.key_repair import EMPTY_LIST, reads_keys, repair_key


def repair_field(
    file: SelectorFile, path: str, old: PageInput, new: PageInput, trials: Mapping[str, PageInput], volatile: bool
) -> FieldRepair:
    """Repair a field along with its rows, and try that on the `trials`. `old` is a capture on which it worked."""
    target = next(known for known in file.walk() if known.path == path)
    if reads_keys(file, target, new):
        return _repair_by_keys(file, target, old, new, trials)
    repairer = _repairer(document_of(old, file.engine), document_of(new, file.engine))
    scopes, repaired = Scopes(), file
    for outer in file.above(target):
        rows = next(repairer.repair_all(_with_fellows(file, outer, scopes, volatile)))
        if not rows.matches:
            return FieldRepair(Status.UNSURE, f"its rows, {outer.path}, were not found")
        scopes = Scopes(rows.olds, rows.matches)
        repaired = repaired.with_selector(outer.path, str(rows.selector or outer.selector))
    # Pages that still have the old markup say nothing of a selector for the new.
    broken = [page for page in trials.values() if not any(values_of(file, target, page))]

    def works_on_broken(selector: Selector) -> bool:
        return all(any(values_of(repaired.with_selector(path, str(selector)), target, page)) for page in broken)

    queries = _with_fellows(file, target, scopes, volatile)
    repair = next(repairer.repair_all(queries, works_on_broken))
    if broken and repair.status is Status.UNSURE:
        repair = next(repairer.repair_all(queries))
    old_values, candidates = values_of(file, target, old), describe_candidates(repairer.new, repair)
    old_label = _label_of(file, target, old)
    told = FieldRepair(repair.status, repair.reason, None, old_values, candidates=candidates, old_label=old_label)
    if not (chosen := repair.chosen):
        return told
    repaired = repaired.with_selector(path, str(chosen.selector))
    new_values = values_of(repaired, target, new)
    if any(old_values) and not any(new_values):
        reason = f"{repair.reason}; {chosen.selector} finds it, but the later steps then give nothing"
        return FieldRepair(Status.UNSURE, reason, None, old_values)
    told = replace(told, selector=str(chosen.selector), new_values=new_values, confidence=chosen.confidence)
    told = replace(told, reasons=chosen.reasons, new_label=_label_of(repaired, target, new))
    return _tried(told, repaired, target, trials)


def _repair_by_keys(
    file: SelectorFile, target: Field, old: PageInput, new: PageInput, trials: Mapping[str, PageInput]
) -> FieldRepair:
    repaired = file
    for outer in (outer for outer in file.above(target) if reads_keys(file, outer, new)):
        if selector := repair_key(file, repaired, outer, old, new).selector:
            repaired = repaired.with_selector(outer.path, selector)
    repair = repair_key(file, repaired, target, old, new)
    told = FieldRepair(repair.status, repair.reason, None, values_of(file, target, old), candidates=repair.candidates)
    if not repair.selector:
        return told
    repaired = repaired.with_selector(target.path, repair.selector)
    told = replace(told, selector=repair.selector, new_values=values_of(repaired, target, new), reasons=repair.reasons)
    return _tried(told, repaired, target, trials)


def _tried(repair: FieldRepair, repaired: SelectorFile, target: Field, trials: Mapping[str, PageInput]) -> FieldRepair:
    passed = [name for name, page in trials.items() if any(values_of(repaired, target, page))]
    return replace(repair, passed=passed, failed=[name for name in trials if name not in passed])


def _with_fellows(file: SelectorFile, target: Field, scopes: Scopes, volatile: bool) -> list[Query]:
    """Return queries for the field first, and then the nearest of those beside it, which constrain it."""
    beside = above[-1].fields if (above := file.above(target)) else file.fields
    place = next(place for place, other in enumerate(beside) if other.path == target.path)
    nearest = sorted(range(len(beside)), key=lambda other: abs(other - place))[: FELLOWS // 2 + 1]
    return [Query(Selector.read(beside[other].selector), scopes, volatile) for other in nearest]


def describe_candidates(document: Document, repair: Repair) -> list[str]:
    return [
        f"{other.selector} ({other.confidence:.0%}): {' | '.join(_shown(document, other.selector, other.elements, 40))}"
        for other in repair.candidates
    ]


def _shown(document: Document, selector: Selector, elements: list[ElementInfo], length: int = 80) -> list[str]:
    return [one_line(document.value(selector, element) or "", length) for element in elements[:VALUES_SHOWN]]


def values_of(file: SelectorFile, target: Field, page_input: PageInput) -> list[str]:
    """Return the first few values that the field reads."""
    return first_values(read_fields(file.only(target), page_input)[target.path])


def _label_of(file: SelectorFile, target: Field, page_input: PageInput) -> str:
    return read_fields(file.only(target), page_input)[target.path].label


def repair_selectors(
    old: PageInput, new: PageInput, selectors: Sequence[str], engine: EngineName
) -> list[dict[str, Any]]:
    """Return a record of the repair of each selector, with no wrapper and no history."""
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
    file = SelectorFile("", (target,))
    repair = _repair_by_keys(file, target, old, new, {})
    if not any(repair.old_values):
        repair = FieldRepair(Status.UNSURE, "it finds nothing in the old page")
    status = Status.OK if repair.status == EMPTY_LIST else Status(repair.status)
    working = repair.selector or (target.selector if status is Status.OK else None)
    matches = [working.removeprefix(PREFIX)] if working else []
    if working and not is_json:
        matches = absolute_paths(document_of(new, "parsel").elements(Selector.read(working)))
    return {
        "selector": text,
        "status": status.value,
        "repair": repair.selector and repair.selector.removeprefix(added),
        "matches": matches,
        "reason": repair.reason,
        "old_values": repair.old_values,
        "new_values": repair.new_values or (values_of(file, target, new) if working else []),
        "candidates": repair.candidates,
        "confidence": None,
        "reasons": repair.reasons,
    }


# The fields of one wrapper break together, and share the work on their pair of pages.
_repairer = lru_cache(maxsize=1)(Repairer)
