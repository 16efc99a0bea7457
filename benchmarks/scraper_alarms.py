"""Replays page histories against real scrapers, and lists each incident that they would raise.

    python -m benchmarks.scraper_alarms HISTORIES_DIR

HISTORIES_DIR has a folder of dated captures for each page. Each page gets a parsel function that gives one item for
its main content, and one that gives an item for each row of its longest list. They go through the runner and the
checks that a registered scraper does. After an incident, one is written afresh, as a maintainer would. Whether an
incident is false takes a reader's judgement, so each is printed with the results of its queries before and after.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.detection.assessment import assess
from analysis.detection.page_state import PageState
from analysis.items.item_checks import judge_items
from analysis.items.item_expectation import ItemExpectation
from analysis.items.output import ScraperRequest
from analysis.items.recording import Recording, page_answer
from benchmarks.wrapper_alarms import wrapper_for
from monitor.base.clock import Clock
from monitor.scrapers import recorded_answers
from monitor.scrapers.scraper import Scraper, ScraperKind
from monitor.scrapers.scraper_runner import Runner
from monitor.scrapers.source_folder import look_at

SOURCE = """\
import parsel

def texts(found):
    return [text for one in found if (text := " ".join("".join(one.css("::text").getall()).split()))]

def content(html, url):
    page = parsel.Selector(html)
    return {{name: texts(page.css(selector)) for name, selector in {content!r}.items()}}

def rows(html, url):
    for row in parsel.Selector(html).css({rows!r}):
        yield {{name: " ".join(texts(row.css(selector))) for name, selector in {columns!r}.items()}}
"""


def source_for(page_input):
    fields = wrapper_for(page_input, "parsel").fields
    rows = next((field for field in fields if field.fields), None)
    content = {field.path: field.selector for field in fields if field.path != "rows"}
    columns = {field.path: field.selector for field in rows.fields} if rows else {}
    return SOURCE.format(content=content, rows=rows.selector if rows else "none", columns=columns)


class Replay:
    def __init__(self, function, folder):
        self.file, self.checks, self.last = folder / f"{function}.py", 0, None
        self.scraper = Scraper(ScraperKind.CALL, f"{function}:{function}", folder, Path(sys.executable))
        self.runner = Runner(self.scraper, look_at(self.scraper))
        self.expectation = ItemExpectation()

    def run(self, given, trace=False):
        return self.runner.replay(self.scraper, given, trace=trace).output

    def check(self, page_input):
        """What its incident would say, if it raises one."""
        page = page_answer(ScraperRequest("https://site.test/"), page_input.body, None)
        given, told = recorded_answers.Replay(Recording(Clock().now(), page=page)), None
        if self.expectation.presence.ever:
            self.checks += 1
            if not (problems := judge_items(self.expectation, output := self.run(given))):
                self.expectation, self.last = self.expectation.after(output), given
                return None
            found = [[one.results for one in self.run(page, True).trace.queries[:4]] for page in (self.last, given)]
            told = f"{problems[0].field or 'items'}: {problems[0].text} (results {found[0]} -> {found[1]})"
        self.runner.edit({self.file.name: source_for(page_input).encode()})
        self.expectation, self.last = ItemExpectation().after(self.run(given)), given
        return told


def replay(history):
    inputs, state, incidents = {None: None}, PageState(), []
    with TemporaryDirectory() as folder:
        scrapers = {function: Replay(function, Path(folder)) for function in ("content", "rows")}
        for number, file in enumerate(sorted(history.glob("*.html")), 1):
            inputs[number] = page_input = PageInput(file.read_bytes(), number)
            assessment, state = assess(
                page_input, inputs[state.previous_id], inputs[state.first_id], state, AnalysisOptions()
            )
            inputs = {key: inputs[key] for key in (None, state.previous_id, state.first_id)}
            for function, scraper in scrapers.items() if assessment.verdict != "outage" else ():
                if told := scraper.check(page_input):
                    incidents.append((assessment.verdict, f"{history.name} {file.stem} {function} {told}"))
        for scraper in scrapers.values():
            scraper.runner.remove()
    return sum(scraper.checks for scraper in scrapers.values()), incidents


def main():
    with ProcessPoolExecutor() as pool:
        results = list(pool.map(replay, sorted(path for path in Path(sys.argv[1]).iterdir() if path.is_dir())))
    incidents = [incident for _, found in results for incident in found]
    for verdict, line in incidents:
        print(verdict, line)
    at_major = sum(verdict == "major" for verdict, _ in incidents)
    checks = sum(number for number, _ in results)
    print(
        f"{checks:,} checks; {at_major} incidents at major changes, and {len(incidents) - at_major} at other captures"
    )


if __name__ == "__main__":
    main()
