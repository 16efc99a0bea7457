"""A failing case: a folder with all that it takes to see a break again, mend it, and test the mending."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from analysis.base.codec import from_json, to_json
from analysis.base.errors import InputError
from analysis.items.findings import Findings
from analysis.items.item_expectation import ItemExpectation
from analysis.items.output import ScraperOutput
from analysis.patches.suspects import place_of
from monitor.base.subprocesses import python_running
from monitor.patching.case_folder import CaseWriter, read_description, read_replay, read_scraper
from monitor.patching.diagnosis import Diagnosis
from monitor.patching.trial_page import TrialPage
from monitor.scrapers.recorded_answers import FurtherPages
from monitor.scrapers.scraper import Scraper, ScraperKind
from monitor.scrapers.source_folder import look_at
from reports.messages.scraper_text import finding_lines

_TEMPLATES = files("monitor.patching") / "case_files"


@dataclass(frozen=True)
class Case:
    scraper: Scraper
    page: TrialPage
    old: ScraperOutput | None  # What the scraper gave before, which its mended source may no longer give.


def write_failing_case(folder: Path, scraper: Scraper, diagnosis: Diagnosis, findings: Findings) -> None:
    writer, page = CaseWriter(folder, diagnosis.hidden), diagnosis.page
    landmarks = [line.place.rpartition(":")[0] for line in findings.lines] or [landmark_of(scraper)]
    described = {
        "domdrift": python_running("monitor.cli"),
        "expectation": to_json(page.expectation),
        "of_callback": page.of_callback and to_json(page.of_callback),
        "old": page.last_good and writer.stored_replay("old", page.last_good),
        "new": writer.stored_replay("new", page.latest),
    }
    writer.write_description(scraper, landmarks[0], described)
    writer.write_json("old_items.json", diagnosis.old.items)
    writer.write_json("new_items.json", diagnosis.new.items)
    traces = {"old": _queries(diagnosis, diagnosis.old), "new": _queries(diagnosis, diagnosis.new)}
    writer.write_json("trace.json", traces)
    writer.write_json("candidates.json", _candidates(diagnosis))
    write_instructions(writer, "README.txt", map(diagnosis.hidden.text, [*findings.problems, *finding_lines(findings)]))
    writer.write("test_scraper.py", (_TEMPLATES / "test_scraper.txt").read_bytes())


def write_instructions(writer: CaseWriter, template: str, findings: Iterable[str]) -> None:
    told = "\n".join(f"    {line}" for line in findings)
    writer.write("README.md", Template((_TEMPLATES / template).read_text()).substitute(told=told).encode())


def read_failing_case(folder: Path, source: Path | None = None, python: Path | None = None) -> Case:
    with reading_case(folder):
        kept = read_description(folder)
        if "expectation" not in kept:
            raise InputError(
                f"{folder} is no failing case of a scraper's code. Run it with `domdrift wrapper replay {folder}`."
            )
        latest, further = read_replay(folder, kept["new"])
        old = read_replay(folder, kept["old"])[0] if kept["old"] else None
        latest = replace(latest, further=FurtherPages(old.recording, fetched=further) if old else None)
        of_callback = from_json(ItemExpectation, kept["of_callback"]) if kept.get("of_callback") else None
        page = TrialPage("the new page", latest, _expectation_in(kept["expectation"]), old, of_callback=of_callback)
        old_items = list(json.loads((folder / "old_items.json").read_bytes()))
        return Case(read_scraper(folder, kept, source, python), page, ScraperOutput(old_items))


@contextmanager
def reading_case(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, AttributeError, EOFError) as error:
        is_missing = isinstance(error, OSError) and error.filename
        cause = f"{getattr(error, 'filename', '')} cannot be read" if is_missing else "its files have been changed"
        raise InputError(f"{folder} is not a case: {cause}. Write one with `domdrift wrapper case`.") from None


def landmark_of(scraper: Scraper) -> str:
    """Return a file by which the scraper's source folder can be known."""
    if scraper.kind is ScraperKind.SCRAPY:
        return "scrapy.cfg"
    if scraper.kind is ScraperKind.SELECTORS:
        return scraper.target
    known, words = look_at(scraper).files, scraper.target.replace(":", " ").split()
    named = {*words, *(f"{top}{word.replace('.', '/')}.py" for word in words for top in ("", "src/"))}
    return next((file for file in known if file in named), known[0] if known else "")


def _expectation_in(kept: dict[str, Any]) -> ItemExpectation:
    if isinstance(kept["fields"], list):  # As in a case of version 1.
        kept = kept | {"fields": {field["name"]: field for field in kept["fields"]}}
    return from_json(ItemExpectation, kept)


def _queries(diagnosis: Diagnosis, output: ScraperOutput) -> list[dict[str, object]]:
    return [
        {
            "place": str(place),
            "method": query.method,
            "arguments": query.arguments,
            "keywords": query.keywords,
            "calls": len(query.calls),
            "results": query.results,
        }
        for query in (output.trace.queries if output.trace else ())
        if (place := place_of(query, diagnosis.sources))
    ]


def _candidates(diagnosis: Diagnosis) -> list[dict[str, object]]:
    return [
        {
            "place": str(one.place),
            "arguments": one.old.arguments,
            "problem": one.repair.reason,
            "old_text": one.repair.old_text[:300],
            "candidates": [vars(found) | {"selector": str(found.selector)} for found in one.repair.candidates],
        }
        for one in sorted(diagnosis.suspects, key=lambda one: one.number)
    ]
