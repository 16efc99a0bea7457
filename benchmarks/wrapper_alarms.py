"""Replays page histories with a wrapper on each page's main content, and prints every "broken" alarm.

    python benchmarks/wrapper_alarms.py HISTORIES_DIR

HISTORIES_DIR has a folder of dated captures for each page. The wrapper reads the heading, the three kinds of element
that hold most of the main text, and the first of the largest kind. It also reads the rows of the longest list, with a
nested field for each of the commonest kinds of element in them. After an alarm it is written afresh, as a maintainer
would. Whether an alarm is false takes a reader's judgement.
"""

import re
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

from analysis.selector_files.field_checks import FieldState, judge_fields

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.detection.assessment import assess
from analysis.detection.page_state import PageState
from analysis.extraction.selector import Selector
from analysis.repair.elements.element_features import kind_of
from analysis.repair.elements.list_items import setting_of
from analysis.repair.writing.selector_generator import write_selectors
from analysis.selector_files.definition import Field, SelectorFile
from analysis.selector_files.extractor import document_of, read_fields
from analysis.selector_files.field_repair import repair_field

EMPHASIS = {"b", "em", "font", "i", "strong", "u"}
NOT_CONTENT = {"aside", "footer", "nav", "noscript", "script", "style", "svg", "template"}
FEWEST_ROWS = 5
NESTED_FIELDS = 6
PLAIN_KIND = r"[a-z][a-z0-9]*(\.[A-Za-z][\w-]*)*"


def wrapper_for(page_input, engine="html5"):
    document = document_of(page_input, engine)
    lists = defaultdict(list)
    scope = (document.elements(Selector("css", "main, [role=main]")) or document.elements(Selector("css", "body")))[0]
    for element in document.model.inside(scope):
        if not (EMPHASIS | NOT_CONTENT).intersection(step.tag for step in element.ancestry()):
            lists[setting_of(element)].append(element)
    largest = sorted(lists.values(), key=lambda elements: -sum(len(element.text) for element in elements))[:3]
    headings = [[element] for elements in lists.values() for element in elements if element.tag == "h1"][:1]
    targets = [*headings, *largest, *(elements[:1] for elements in largest[:1] if len(elements) > 1)]
    found = (next(write_selectors(document, elements, Selector("css", "")), None) for elements in targets)
    fields = [Field(f"f{number}", str(selector)) for number, selector in enumerate(found) if selector]
    wrapper = SelectorFile("w", (*fields, *rows_field(document, largest)), engine)
    read = read_fields(wrapper, page_input)
    return replace(wrapper, fields=with_values(wrapper.fields, read))


def rows_field(document, lists):
    """The largest parts of the page that each hold one element of the longest list."""
    elements = max(lists, key=len, default=[])
    held = Counter(step.index for element in elements for step in element.ancestry())
    own = ([step for step in element.ancestry() if held[step.index] == 1] for element in elements)
    rows = [steps[-1] for steps in own if steps]
    selector = next(write_selectors(document, rows, Selector("css", "")), None) if len(rows) >= FEWEST_ROWS else None
    if not selector:
        return []
    inside = (inner for row in rows for inner in document.model.inside(row))
    kinds = Counter(kind for inner in inside if inner.text and re.fullmatch(PLAIN_KIND, kind := kind_of(inner)))
    nested = tuple(Field(f"rows.f{number}", kind) for number, (kind, _) in enumerate(kinds.most_common(NESTED_FIELDS)))
    return [Field("rows", str(selector), fields=nested)] if nested else []


def with_values(fields, read):
    """No maintainer writes a field that is empty from its first day, and each check would call it broken."""
    kept = (replace(field, fields=with_values(field.fields, read)) for field in fields)
    return tuple(field for field in kept if field.fields or any(read[field.path].values))


def replay(folder):
    samples, page_state, wrapper, checks, alarms = {None: None}, PageState(), None, Counter(), []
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
                states = {field.path: FieldState("") for field in wrapper.walk()}

            def repairer(field, state, wrapper=wrapper, page_input=page_input):
                old = samples[state.worked_id]
                return old and repair_field(wrapper, field.path, old, page_input, {}, state.expectation.is_volatile)

            states = judge_fields(wrapper, states, read_fields(wrapper, page_input), number, repairer)
            if not (broken := [(field, states[field.path]) for field in wrapper.walk() if states[field.path].problem]):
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
        checks.update(fields=len(states), in_rows=sum(state.expectation.fill.rows > 0 for state in states.values()))
    return checks, alarms


if __name__ == "__main__":
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(replay, sorted(Path(sys.argv[1]).iterdir())))
    alarms = [alarm for _, found in results for alarm in found]
    print(*(line for verdict, line in alarms if verdict != "major"), sep="\n")
    major = sum(verdict == "major" for verdict, _ in alarms)
    checks = sum((checks for checks, _ in results), Counter())
    print(f"{checks['fields']:,} field checks, {checks['in_rows']:,} of them with a fill rate")
    print(f"{major} alarms at major changes, and the {len(alarms) - major} above")
