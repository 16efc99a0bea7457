"""Replays page histories with a wrapper on each page's main content, and prints every "broken" alarm.

    python benchmarks/wrapper_alarms.py HISTORIES_DIR

HISTORIES_DIR has a folder of dated captures for each page. The wrapper reads the heading, the three kinds of element
that hold most of the main text, and the first of the largest kind. After an alarm it is written afresh, as a
maintainer would. Whether an alarm is false takes a reader's judgement.
"""

import sys
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from analysis.base.page_input import Lens, Sample
from analysis.detection.assessment import assess
from analysis.detection.page_state import Memory
from analysis.dom.main_content import main_content
from analysis.extraction.selector import Selector
from analysis.repair.list_items import setting_of
from analysis.repair.selector_generator import write_selectors
from analysis.wrappers.definition import Field, Wrapper
from analysis.wrappers.extractor import document_of, read_fields
from analysis.wrappers.field_checks import FieldState, judge_fields
from analysis.wrappers.field_repair import mend

EMPHASIS = {"b", "em", "font", "i", "strong", "u"}


def wrapper_for(sample):
    document = document_of(sample, "html5")
    lists = defaultdict(list)
    for spot in main_content(document.model.tree).nodes:
        if not EMPHASIS.intersection(step.tag for step in spot.lineage()):
            lists[setting_of(spot)].append(spot)
    largest = sorted(lists.values(), key=lambda spots: -sum(len(spot.text) for spot in spots))[:3]
    headings = [[spot] for spots in lists.values() for spot in spots if spot.tag == "h1"][:1]
    targets = [*headings, *largest, *(spots[:1] for spots in largest[:1] if len(spots) > 1)]
    found = (next(write_selectors(document, spots, Selector("css", "")), None) for spots in targets)
    return Wrapper(
        "w", tuple(Field(f"f{number}", str(selector)) for number, selector in enumerate(found) if selector), "html5"
    )


def replay(folder):
    samples, memory, wrapper, checks, alarms = {None: None}, Memory(), None, 0, []
    for number, file in enumerate(sorted(folder.iterdir()), start=1):
        sample = samples[number] = Sample(file.read_bytes(), number)
        assessment, memory = assess(sample, samples[memory.previous_id], samples[memory.first_id], memory, Lens())
        if assessment.verdict == "outage":
            continue
        for _ in range(2):
            if wrapper is None:
                wrapper = wrapper_for(sample)
                states = {field.path: FieldState("") for field in wrapper.fields}

            def mender(field, state, wrapper=wrapper, sample=sample):
                old = samples[state.worked_id]
                return old and mend(wrapper, field.path, old, sample, {}, state.expectation.is_volatile)

            states = judge_fields(wrapper, states, read_fields(wrapper, sample), number, mender)
            if not (broken := [(field, states[field.path]) for field in wrapper.fields if states[field.path].problem]):
                break
            for field, state in broken:
                repair = state.mend and (state.mend.selector or state.mend.status, state.mend.old_values[:1])
                alarms.append(
                    (
                        assessment.verdict,
                        f"{folder.name} {file.stem} {field.selector}: {state.problem} {state.values[:1]} {repair}",
                    )
                )
            wrapper = None
        checks += len(states)
    return checks, alarms


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(replay, sorted(Path(sys.argv[1]).iterdir())))
    alarms = [alarm for _, found in results for alarm in found]
    print(*(line for verdict, line in alarms if verdict != "major"), sep="\n")
    major = sum(verdict == "major" for verdict, _ in alarms)
    print(f"{sum(checks for checks, _ in results):,} field checks")
    print(f"{major} alarms at major changes, and the {len(alarms) - major} above")
