"""Repairs one field of a wrapper, and tries the repair on other captures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.extraction.document import absolute_paths
from analysis.extraction.engines import EngineName
from analysis.extraction.selector import Selector
from analysis.repair.repairer import Repair, Repairer, Scopes, Status
from analysis.wrappers.definition import Field, Wrapper
from analysis.wrappers.extractor import document_of, read_fields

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


def repair_field(
    wrapper: Wrapper, path: str, old: PageInput, new: PageInput, trials: Mapping[str, PageInput], volatile: bool
) -> FieldRepair:
    """`old` is a capture on which the field worked. The fields that it is nested in are repaired along with it."""
    repairer = _repairer(document_of(old, wrapper.engine), document_of(new, wrapper.engine))
    target = next(known for known in wrapper.walk() if known.path == path)
    scopes, repaired = Scopes(), wrapper
    for outer in wrapper.above(target):
        rows = repairer.repair(Selector.read(outer.selector), scopes, volatile)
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
    selector = Selector.read(target.selector)
    repair = repairer.repair(
        selector, scopes, volatile, lambda new_one: all(works(new_one, s) for s in broken.values())
    )
    if broken and repair.status is Status.UNSURE:
        repair = repairer.repair(selector, scopes, volatile)
    old_values = values_of(wrapper, target, old)
    if not (written := repair.selector):
        return FieldRepair(
            repair.status, repair.reason, None, old_values, candidates=describe_candidates(repairer, repair)
        )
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
    return FieldRepair(repair.status, repair.reason, str(written), old_values, new_values, [], passed, failed)


def describe_candidates(repairer: Repairer, repair: Repair) -> list[str]:
    paths = absolute_paths([element for element, _ in repair.candidates])
    return [
        f"{path} ({chance:.0%}): {one_line(repairer.new.model.text_of(element), 60)}".removesuffix(": ")
        for path, (element, chance) in zip(paths, repair.candidates, strict=True)
    ]


def values_of(wrapper: Wrapper, target: Field, page_input: PageInput) -> list[str]:
    """The first few."""
    return [
        one_line(value, 80)
        for value in read_fields(wrapper.only(target), page_input)[target.path].values[:VALUES_SHOWN]
    ]


def repair_selectors(
    old: PageInput, new: PageInput, selectors: Sequence[str], engine: EngineName
) -> list[dict[str, Any]]:
    """A record for each, with no wrapper and no history."""
    repairer = _repairer(document_of(old, engine), document_of(new, engine))
    records = []
    for text in selectors:
        repair = repairer.repair(selector := Selector.read(text))
        sides = (repairer.old, repair.olds), (repairer.new, repair.matches)
        old_values, new_values = (
            [one_line(page.value(selector, s) or "", 80) for s in elements[:VALUES_SHOWN]] for page, elements in sides
        )
        records.append(
            {
                "selector": text,
                "status": repair.status.value,
                "repair": str(repair.selector) if repair.selector else None,
                "matches": absolute_paths(repair.matches),
                "reason": repair.reason,
                "old_values": old_values,
                "new_values": new_values,
                "candidates": describe_candidates(repairer, repair),
            }
        )
    return records


# The fields of one wrapper break together, and share the work on their pair of pages.
_repairer = lru_cache(maxsize=1)(Repairer)
