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

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.detection.assessment import assess
from analysis.detection.page_state import PageState
from analysis.dom.main_content import main_content
from analysis.extraction.selector import Selector
from analysis.repair.list_items import setting_of
from analysis.repair.selector_generator import write_selectors
from analysis.wrappers.definition import Field, Wrapper
from analysis.wrappers.extractor import document_of, read_fields
from analysis.wrappers.field_checks import FieldState, judge_fields
from analysis.wrappers.field_repair import repair_field

EMPHASIS = {"b", "em", "font", "i", "strong", "u"}


def wrapper_for(page_input):
    document = document_of(page_input, "html5")
    lists = defaultdict(list)
    for element in (document.model.elements[index] for index in main_content(document.model.tree).indexes):
        if not EMPHASIS.intersection(step.tag for step in element.ancestry()):
            lists[setting_of(element)].append(element)
    largest = sorted(lists.values(), key=lambda elements: -sum(len(element.text) for element in elements))[:3]
    headings = [[element] for elements in lists.values() for element in elements if element.tag == "h1"][:1]
    targets = [*headings, *largest, *(elements[:1] for elements in largest[:1] if len(elements) > 1)]
    found = (next(write_selectors(document, elements, Selector("css", "")), None) for elements in targets)
    return Wrapper(
        "w", tuple(Field(f"f{number}", str(selector)) for number, selector in enumerate(found) if selector), "html5"
    )


def replay(folder):
    samples, page_state, wrapper, checks, alarms = {None: None}, PageState(), None, 0, []
    for number, file in enumerate(sorted(folder.iterdir()), start=1):
        page_input = samples[number] = PageInput(file.read_bytes(), number)
        assessment, page_state = assess(
            page_input, samples[page_state.previous_id], samples[page_state.first_id], page_state, AnalysisOptions()
        )
        if assessment.verdict == "outage":
            continue
        for _ in range(2):
            if wrapper is None:
                wrapper = wrapper_for(page_input)
                states = {field.path: FieldState("") for field in wrapper.fields}

            def repairer(field, state, wrapper=wrapper, page_input=page_input):
                old = samples[state.worked_id]
                return old and repair_field(wrapper, field.path, old, page_input, {}, state.expectation.is_volatile)

            states = judge_fields(wrapper, states, read_fields(wrapper, page_input), number, repairer)
            if not (broken := [(field, states[field.path]) for field in wrapper.fields if states[field.path].problem]):
                break
            for field, state in broken:
                repair = state.repair and (state.repair.selector or state.repair.status, state.repair.old_values[:1])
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
