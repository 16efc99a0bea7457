"""Repairs one field of a wrapper, and tries the repair on other captures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from analysis.base.page_input import Sample
from analysis.base.plain_text import one_line
from analysis.extraction.document import absolute_paths
from analysis.extraction.engines import EngineName
from analysis.extraction.selector import Selector
from analysis.repair.repairer import Repair, Repairer, Scopes, Status
from analysis.wrappers.definition import Field, Wrapper
from analysis.wrappers.extractor import document_of, read_fields

VALUES_SHOWN = 3


@dataclass(frozen=True)
class Mend:
    status: str
    reason: str
    selector: str | None = None
    old_values: list[str] = field(default_factory=list)
    new_values: list[str] = field(default_factory=list)  # What the new selector gives.
    candidates: list[str] = field(default_factory=list)
    passed: list[str] = field(default_factory=list)  # The names of the trials.
    failed: list[str] = field(default_factory=list)


def mend(wrapper: Wrapper, path: str, old: Sample, new: Sample, trials: Mapping[str, Sample], volatile: bool) -> Mend:
    """`old` is a capture on which the field worked. The fields that it is nested in are repaired along with it."""
    repairer = _repairer(document_of(old, wrapper.engine), document_of(new, wrapper.engine))
    target = next(known for known in wrapper.walk() if known.path == path)
    scopes, mended = Scopes(), wrapper
    for outer in wrapper.above(target):
        rows = repairer.repair(Selector.read(outer.selector), scopes, volatile)
        if not rows.matches:
            return Mend(Status.UNSURE, f"its rows, {outer.path}, were not found")
        scopes, mended = (
            Scopes(rows.olds, rows.matches),
            mended.with_selector(outer.path, str(rows.selector or outer.selector)),
        )

    def works(selector: Selector, sample: Sample) -> bool:
        return any(values_of(mended.with_selector(path, str(selector)), target, sample))

    # Pages that still have the old markup say nothing of a selector for the new.
    broken = {name: sample for name, sample in trials.items() if not any(values_of(wrapper, target, sample))}
    selector = Selector.read(target.selector)
    repair = repairer.repair(
        selector, scopes, volatile, lambda new_one: all(works(new_one, s) for s in broken.values())
    )
    if broken and repair.status is Status.UNSURE:
        repair = repairer.repair(selector, scopes, volatile)
    old_values = values_of(wrapper, target, old)
    if not (written := repair.selector):
        return Mend(repair.status, repair.reason, None, old_values, candidates=describe_candidates(repairer, repair))
    new_values = values_of(mended.with_selector(path, str(written)), target, new)
    if any(old_values) and not any(new_values):
        return Mend(
            Status.UNSURE,
            f"{repair.reason}; {written} finds it, but the later steps then give nothing",
            None,
            old_values,
        )
    outcomes = {name: works(written, sample) for name, sample in trials.items()}
    passed, failed = ([name for name, outcome in outcomes.items() if outcome is wanted] for wanted in (True, False))
    return Mend(repair.status, repair.reason, str(written), old_values, new_values, [], passed, failed)


def describe_candidates(repairer: Repairer, repair: Repair) -> list[str]:
    paths = absolute_paths([spot for spot, _ in repair.candidates])
    return [
        f"{path} ({chance:.0%}): {one_line(repairer.new.model.text_of(spot), 60)}".removesuffix(": ")
        for path, (spot, chance) in zip(paths, repair.candidates, strict=True)
    ]


def values_of(wrapper: Wrapper, target: Field, sample: Sample) -> list[str]:
    """The first few."""
    return [
        one_line(value, 80) for value in read_fields(wrapper.only(target), sample)[target.path].values[:VALUES_SHOWN]
    ]


def repair_selectors(old: Sample, new: Sample, selectors: Sequence[str], engine: EngineName) -> list[dict[str, Any]]:
    """A record for each, with no wrapper and no history."""
    repairer = _repairer(document_of(old, engine), document_of(new, engine))
    records = []
    for text in selectors:
        repair = repairer.repair(selector := Selector.read(text))
        sides = (repairer.old, repair.olds), (repairer.new, repair.matches)
        old_values, new_values = (
            [one_line(page.value(selector, s.element), 80) for s in spots[:VALUES_SHOWN]] for page, spots in sides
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
