"""Takes a file of selectors and a Python function through page histories, and labels each incident that they raise.

    python -m benchmarks.alarms HISTORIES_DIR [--most CAPTURES]

HISTORIES_DIR has a folder, or a .tar.xz, of dated captures for each page. Both wrappers read the heading, the three
kinds of element that hold most of the main text, and the rows of the longest list. They are registered in a real home,
which is pushed each capture. After an incident, a wrapper is written afresh, as a maintainer would.

An incident's label comes from the values that the wrapper read when it last worked, and not from the judge:

- lost: a field no longer reads a fifth of its old values, although they are still in the page.
- not lost: that is so of no field, and at least half of all the old values are still in the page.
- unclear: the page has other content, so the old values cannot tell.
"""

import argparse
import json
import re
import sys
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.base.page_input import PageInput
from analysis.base.verdicts import Verdict
from analysis.extraction.selector import Selector
from analysis.repair.elements.element_features import kind_of
from analysis.repair.elements.list_items import setting_of
from analysis.repair.writing.selector_generator import write_selectors
from analysis.selector_files.definition import Field, SelectorFile
from analysis.selector_files.extractor import document_of, read_fields
from benchmarks.harness import histories
from monitor.base.clock import SimulatedClock
from monitor.home import Home, create_home
from monitor.pipeline.outcomes import outcomes_of
from monitor.pipeline.push import Push, store_push
from monitor.pipeline.turn_reasons import Reason
from monitor.pipeline.wrapper_work import follow_projects, read_backlog, run_all
from monitor.scrapers.runner_pool import close_runners
from monitor.wrappers.incidents import ongoing_incident
from monitor.wrappers.kinds.sources import Sources
from monitor.wrappers.registration import register_project, unregister_project
from monitor.wrappers.registry import all_wrappers

URL = "https://site.test/"
KINDS = ("selectors", "function")
LABELS = ("lost", "not lost", "unclear")
SHORTEST_VALUE = 4  # A shorter one is in any page by chance.
FUNCTION = """\
import parsel

def read(scope, fields):
    item = {{}}
    for name, field in fields.items():
        matches = scope.css(field["selector"])
        if "fields" in field:
            item[name] = [read(match, field["fields"]) for match in matches]
        else:
            texts = (" ".join("".join(match.css("::text").getall()).split()) for match in matches)
            item[name] = [text for text in texts if text]
    return item

def parse(html, url):
    return read(parsel.Selector(html), {fields!r})
"""
EMPHASIS = {"b", "em", "font", "i", "strong", "u"}
NOT_CONTENT = {"aside", "footer", "nav", "noscript", "script", "style", "svg", "template"}
FEWEST_ROWS = 5
NESTED_FIELDS = 6
PLAIN_KIND = r"[a-z][a-z0-9]*(\.[A-Za-z][\w-]*)*"


def selectors_for(page_input):
    document = document_of(page_input, "parsel")
    lists = defaultdict(list)
    scope = (document.elements(Selector("css", "main, [role=main]")) or document.elements(Selector("css", "body")))[0]
    for element in document.model.inside(scope):
        if not (EMPHASIS | NOT_CONTENT).intersection(step.tag for step in element.ancestry()):
            lists[setting_of(element)].append(element)
    largest = sorted(lists.values(), key=lambda elements: -sum(len(element.text) for element in elements))[:3]
    headings = [[element] for elements in lists.values() for element in elements if element.tag == "h1"][:1]
    targets = [*headings, *largest, *(elements[:1] for elements in largest[:1] if len(elements) > 1)]
    written = (next(write_selectors(document, elements, Selector("css", "")), None) for elements in targets)
    fields = [Field(f"f{number}", str(selector)) for number, selector in enumerate(written) if selector]
    wrapper = SelectorFile("w", (*fields, *rows_field(document, largest)), "parsel")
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


def as_settings(fields):
    return {
        field.name: {"selector": field.selector, **({"fields": as_settings(field.fields)} if field.fields else {})}
        for field in fields
    }


def register(home, name, kind, selectors):
    settings = {"urls": [URL], "fields": as_settings(selectors.fields)}
    if kind == "function":
        (source := home.path.parent / name).mkdir()
        (source / "reader.py").write_text(FUNCTION.format(fields=settings.pop("fields")))
        settings |= {"call": "reader:parse", "source": str(source), "python": sys.executable}
    (file := home.path.parent / f"{name}.yaml").write_text(json.dumps(settings))
    register_project(home, file)
    follow_projects(home, sources := Sources())
    list(run_all(home, [wrapper for wrapper in all_wrappers(home) if wrapper.name == name], sources, Reason.USER))


def label_of(selectors, worked, page):
    def squeezed(text):
        return "".join(text.split())

    text = squeezed(read_fields(SelectorFile("w", (Field("all", "body"),), "parsel"), page)["all"].values[0])
    before, after = read_fields(selectors, worked), read_fields(selectors, page)
    known = present = 0
    for field in (field for field in selectors.walk() if not field.fields):
        old = {squeezed(value) for value in before[field.path].values if len(value) >= SHORTEST_VALUE}
        still_there, read = {value for value in old if value in text}, squeezed("".join(after[field.path].values))
        if old and 5 * sum(value not in read for value in still_there) >= len(old):
            return "lost"
        known, present = known + len(old), present + len(still_there)
    return "not lost" if 2 * present >= known > 0 else "unclear"


def replay(bodies):
    """Return how often each kind was checked, and the kind, label, verdict and reason of each incident."""
    checks, alarms, current, worked = Counter(), [], {}, None
    with ExitStack() as stack:
        create_home(folder := Path(stack.enter_context(TemporaryDirectory()), "home"))
        home = stack.enter_context(Home(folder, SimulatedClock(datetime(2025, 1, 1, tzinfo=UTC))))
        for number, body in enumerate(bodies):
            home.clock.moment += timedelta(days=1)
            page, capture_id = store_push(home, Push(URL, body, "text/html"))
            (outcome,) = outcomes_of(home, {capture_id: page.id})
            read_backlog(home, Sources())
            if outcome.verdict is Verdict.OUTAGE:
                continue
            page_input = PageInput(body, capture_id)
            rows = {wrapper.name: wrapper.row for wrapper in all_wrappers(home)}
            for kind, (name, selectors) in list(current.items()):
                checks[kind] += 1
                with home.store.read() as db:
                    incident = ongoing_incident(db, rows[name])
                if incident:
                    label = label_of(selectors, worked, page_input)
                    alarms.append((kind, label, outcome.verdict.value, incident.evidence.reason))
                    unregister_project(home, current.pop(kind)[0])
            if len(current) < len(KINDS) and (selectors := selectors_for(page_input)).fields:
                for kind in set(KINDS) - current.keys():
                    current[kind] = f"{kind}{number}", selectors
                    register(home, current[kind][0], kind, selectors)
            worked = page_input
        close_runners()
    return checks, alarms


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("histories", type=Path)
    parser.add_argument("--most", type=int, help="Take only so many captures from the start of each history.")
    arguments = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(replay, (bodies[: arguments.most] for bodies in histories(arguments.histories))))
    for number, (_, alarms) in enumerate(results):
        for alarm in alarms:
            print(number, *alarm, sep=" | ")
    checks = sum((own for own, _ in results), Counter())
    labels = Counter(alarm[:2] for _, alarms in results for alarm in alarms)
    for kind in KINDS:
        print(f"{kind}: {checks[kind]:,} checks;", ", ".join(f"{labels[kind, label]} {label}" for label in LABELS))


if __name__ == "__main__":
    main()
