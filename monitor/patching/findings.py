"""Turns a diagnosis into what a maintainer is told: the fields, the lines, the items and the patch."""

import re
from collections.abc import Iterator

from analysis.base.plain_text import one_line
from analysis.items.findings import Findings, SourceLine, sample_of
from analysis.items.item_comparison import field_fed_by, values_by_field
from analysis.items.scraper_state import Blame
from analysis.items.trace import Place
from analysis.patches.suspects import Suspect, place_of
from monitor.patching.diagnosis import Diagnosis
from monitor.scrapers.scraper import Scraper
from monitor.scrapers.source_folder import source_line
from reports.messages.scraper_text import problem_text

_MOST_LINES = 8
_MOST_UNPATCHED = 4


def findings_of(diagnosis: Diagnosis, scraper: Scraper, blame: Blame) -> Findings:
    failure, patched, hidden = diagnosis.new.failure, diagnosis.patched, diagnosis.hidden
    places = [*(_suspected(diagnosis) if diagnosis.suspects else _empty_queries(diagnosis, scraper))]
    places += [(failure.place, None, "the error was raised here")] if failure and failure.place else []
    lines: dict[str, SourceLine] = {}
    for place, field, note in places if diagnosis.status != "ok" else ():
        text = hidden.text(one_line(source_line(scraper.source, place) or ""))
        lines.setdefault(str(place), SourceLine(str(place), text, field, hidden.text(note)))
    problems = [one_line(hidden.text(problem_text(problem)), 400) for problem in diagnosis.problems]
    fields = [one.field for one in diagnosis.problems] + [line.field for line in lines.values()]
    return Findings(
        blame=blame,
        fields=list(dict.fromkeys(filter(None, fields))),
        problems=problems or ["a query has lost part of what it read"] * bool(patched),
        error=problems[0] if failure else None,
        lines=list(lines.values())[:_MOST_LINES],
        items_before=sample_of(diagnosis.old.items),
        items_after=sample_of(diagnosis.new.items),
        items_patched=sample_of(patched.items) if patched else [],
        diff=diagnosis.patch.diff if diagnosis.patch else None,
        confidence=diagnosis.confidence,
        works_on_old_page=diagnosis.works_on_old_page,
        left_broken=diagnosis.left_broken,
        siblings_tried=diagnosis.siblings_tried,
    )


Suspected = Iterator[tuple[Place, str | None, str]]


def _suspected(diagnosis: Diagnosis) -> Suspected:
    """The queries that the patch edits, or else those that best explain the problems."""
    values, failure = values_by_field(diagnosis.old.items), diagnosis.new.failure
    broken = {problem.field for problem in diagnosis.problems}
    fields = {one.number: field_fed_by(one.repair.old_text, values) for one in diagnosis.suspects}

    def blame(one: Suspect) -> tuple[bool, ...]:
        is_at_failure = bool(failure and failure.place in one.new.stack[:1])
        return is_at_failure, fields[one.number] is not None and fields[one.number] in broken, one.is_lost

    in_order = sorted(diagnosis.suspects, key=lambda one: one.number)
    edited = [one for one in in_order if one.number in diagnosis.mended]
    related = [one for one in in_order if None in broken or fields[one.number] in {None, *broken}]
    for one in edited or sorted(related, key=blame, reverse=True)[:_MOST_UNPATCHED]:
        note = one.repair.reason
        if users := diagnosis.shared.get(one.number):
            note += f"; it was left alone, because {users[0]} uses it too, and is not registered"
        elif not edited and (candidates := one.repair.candidates):
            note += f"; the best candidate is {one_line(str(candidates[0].selector), 200)}"
        yield one.place, fields[one.number], note


def _empty_queries(diagnosis: Diagnosis, scraper: Scraper) -> Suspected:
    """With no good run to compare with, a query that finds nothing is suspected if its line names a broken field."""
    names = [problem.field for problem in diagnosis.problems if problem.field]
    queries = diagnosis.new.trace.queries if diagnosis.new.trace else []
    places = filter(None, (place_of(query, diagnosis.sources) for query in queries[:200] if not query.results))
    for place in list(dict.fromkeys(places))[: None if names else _MOST_UNPATCHED]:
        words = re.findall(r"\w+", source_line(scraper.source, place) or "")
        field = next((name for name in names if name.rpartition(".")[2] in words), None)
        if field or not names:
            yield place, field, "it finds nothing"
