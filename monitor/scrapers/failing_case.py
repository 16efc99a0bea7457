"""A failing case: a folder with all that it takes to see a break again, mend it, and test the mending."""

import json
from dataclasses import asdict, dataclass, replace
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Any

from analysis.base.errors import InputError
from analysis.items.findings import Findings
from analysis.items.output import ScraperOutput, ScraperRequest
from analysis.patches.suspects import place_of
from monitor.base.page_files import read_page_file
from monitor.base.subprocesses import python_running
from monitor.scrapers.diagnosis import Diagnosis
from monitor.scrapers.scraper import Scraper, ScraperInput, ScraperKind, ScraperResponse
from monitor.scrapers.secret_values import concealed_request, revealed_request, without_secrets
from monitor.scrapers.source_folder import look_at
from monitor.scrapers.trials import TrialPage
from reports.messages.scraper_text import finding_lines
from snapshots.tables.item_expectations import read_expectation, stored_expectation

CASE_FILE = "case.json"
_VERSION = 1


@dataclass(frozen=True)
class Case:
    scraper: Scraper
    page: TrialPage
    old: ScraperOutput | None  # What the scraper gave before, which its mended source may no longer give.


def write_case(folder: Path, scraper: Scraper, diagnosis: Diagnosis, findings: Findings) -> None:
    if folder.exists() and not (folder / CASE_FILE).exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} exists, and holds something else than a failing case. Give a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    asked = [*diagnosis.old.requests, *diagnosis.new.requests] if scraper.kind is ScraperKind.CALL else []
    sides = {"old": diagnosis.page.last_good, "new": diagnosis.page.inputs[0]}
    landmarks = [line.place.rpartition(":")[0] for line in findings.lines] or look_at(scraper).files
    described = {
        "version": _VERSION,
        "scraper": asdict(replace(scraper, writable=(), home=None)),
        "landmark": next(iter(landmarks), ""),
        "domdrift": python_running("monitor.cli"),
        "expectation": stored_expectation(diagnosis.page.expectation),
        **{side: given and _written_input(folder, side, given, asked, scraper) for side, given in sides.items()},
    }
    documents = {
        CASE_FILE: described,
        "old_items.json": diagnosis.old.items,
        "new_items.json": diagnosis.new.items,
        "trace.json": {"old": _queries(diagnosis, diagnosis.old), "new": _queries(diagnosis, diagnosis.new)},
        "candidates.json": _candidates(diagnosis),
    }
    for name, document in documents.items():
        text = json.dumps(without_secrets(document, scraper), indent=2, ensure_ascii=False, default=str)
        (folder / name).write_text(text + "\n", "utf-8", "replace")
    told = "\n".join(f"    {line}" for line in [*findings.problems, *finding_lines(findings)])
    templates = files("monitor.scrapers") / "case_files"
    (folder / "README.md").write_text(Template((templates / "README.txt").read_text()).substitute(told=told), "utf-8")
    (folder / "test_scraper.py").write_bytes((templates / "test_scraper.txt").read_bytes())


def read_case(folder: Path) -> Case:
    try:
        kept = json.loads((folder / CASE_FILE).read_bytes())
        if kept["version"] != _VERSION:
            raise InputError(f"{folder} was written by a later release. Upgrade domdrift.")
        told = kept["scraper"]
        paths = {name: Path(told[name]) if told[name] else None for name in ("source", "python")}
        scraper = Scraper(
            **told | paths | {"kind": ScraperKind(told["kind"]), "env": tuple(told["env"]), "writable": ()}
        )
        old = _read_input(folder, kept["old"]) if kept["old"] else None
        page = TrialPage(
            "the new page", (_read_input(folder, kept["new"]),), read_expectation(kept["expectation"]), old
        )
        return Case(scraper, page, ScraperOutput(list(json.loads((folder / "old_items.json").read_bytes()))))
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        cause = f"{error.filename} cannot be read" if isinstance(error, OSError) else "its JSON has been changed"
        raise InputError(f"{folder} is not a failing case: {cause}. Write one with `domdrift wrapper case`.") from None


def _written_input(
    folder: Path, side: str, given: ScraperInput, asked: list[ScraperRequest], scraper: Scraper
) -> dict[str, Any]:
    def written(name: str, response: ScraperResponse) -> dict[str, Any]:
        ending = next((kind for kind in ("html", "json", "xml") if kind in (response.content_type or "")), "html")
        file = f"{name}.{ending}"
        (folder / file).write_bytes(response.body)
        # The headers may hold keys, and a request is known without them.
        request = concealed_request(replace(response.request, headers={}), scraper)
        return {**vars(response), "body": file, "request": asdict(request)}

    others = {request.sent: request for request in asked if request.sent != given.response.request.sent}
    answers = filter(None, map(given.answer, others.values()))
    return {
        "response": written(side, given.response),
        "parents": [written(f"{side}_parent_{number}", one) for number, one in enumerate(given.parents, 1)],
        "answers": [written(f"{side}_fetched_{number}", one) for number, one in enumerate(answers, 1)],
    }


def _read_input(folder: Path, kept: dict[str, Any]) -> ScraperInput:
    def read(one: dict[str, Any]) -> ScraperResponse:
        request = revealed_request(ScraperRequest(**one["request"]))
        body = read_page_file(folder / Path(one["body"]).name)
        return ScraperResponse(request, body, one["content_type"], one["status"], one["final_url"])

    answers = {response.request.sent: response for response in map(read, kept["answers"])}
    return ScraperInput(read(kept["response"]), tuple(map(read, kept["parents"])), lambda one: answers.get(one.sent))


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
