"""Has another program mend a copy of the source, and checks its edits by the scraper's output."""

import os
import re
import subprocess
from collections.abc import Callable
from dataclasses import replace
from functools import cache

from analysis.items.findings import Findings
from analysis.items.item_checks import judge_items
from analysis.items.item_comparison import doubt_about, same_data, silent_problems, values_by_field
from analysis.items.output import ScraperOutput
from analysis.items.recording import Answer
from analysis.patches.patch import make_patch
from monitor.config.limits import Limits
from monitor.patching.diagnosis import Diagnosis
from monitor.patching.failing_case import write_failing_case
from monitor.patching.trial_page import TrialPage
from monitor.patching.trials import read_sources, text_of
from monitor.patching.unsteady_fields import unsteady_fields
from monitor.scrapers.process_limits import how_it_ended
from monitor.scrapers.recorded_answers import Replay
from monitor.scrapers.run_surveys import with_survey
from monitor.scrapers.sandbox.source_copy import Links, SourceCopy
from monitor.scrapers.scraper import Scraper
from monitor.scrapers.scraper_runner import Runner
from monitor.scrapers.source_folder import look_at
from reports.messages.scraper_text import problem_text

_STANDARD_ERROR = 2
_FIELDS_PROBED = 20
_SCRAMBLED = bytes.maketrans(b"0123456789aeiourstn", b"1234567890eiouastnr")


def mended_by(
    command: str, scraper: Scraper, diagnosis: Diagnosis, findings: Findings, limits: Limits
) -> Diagnosis | str:
    """The diagnosis with the command's patch, or why that was rejected. The command itself has no limits."""
    source, copy = look_at(scraper), SourceCopy(Links.NONE)
    try:
        copy.update(source)
        copied, case = replace(scraper, source=copy.folder), copy.top / "case"
        before = read_sources(look_at(copied))
        write_failing_case(case, copied, diagnosis, findings)
        variables = os.environ | {"DOMDRIFT_CASE": str(case), "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(command, shell=True, cwd=copy.folder, env=variables, stdout=_STANDARD_ERROR, check=False)
        after = read_sources(look_at(copied))
    finally:
        copy.remove()
    if done.returncode:
        return how_it_ended(done.returncode)
    patch = make_patch(before, after, before.keys() - after.keys())
    if not patch.diff:
        return "it changed no file"
    page = diagnosis.page
    given, last_good = page.latest, page.last_good or page.latest
    # In a new copy, so that only what the patch carries can count.
    with Runner(scraper, source, is_trial=True) as runner:

        def read(replay: Replay) -> ScraperOutput:
            return runner.replay(scraper, replay, clock=limits.clock).output

        fields = list(values_by_field(diagnosis.old.items))[:_FIELDS_PROBED]
        was_read = [field for field in fields if _is_read(read, last_good, diagnosis.old, field)]
        runner.edit({file: after.get(file) for file in patch.digests})
        runner.close()
        read_edited = cache(read)
        if objection := objection_to(page, diagnosis.old, read_edited, limits):
            return objection
        output = read_edited(given)
        if fixed := next((field for field in was_read if not _is_read(read, given, output, field)), None):
            return f"{fixed} is no longer read from the page"
        on_old_page = read(last_good)
    unsteady = unsteady_fields(diagnosis.old.items, diagnosis.old.items, last_good.recording.at)
    works = same_data(on_old_page, diagnosis.old, unsteady)
    return replace(diagnosis, patch=patch, patched=output, works_on_old_page=works, mended=frozenset())


def objection_to(
    page: TrialPage, old: ScraperOutput, read: Callable[[Replay], ScraperOutput], limits: Limits
) -> str | None:
    """Return what is wrong with the output of a source that someone else has edited, or None if it passes."""

    @cache
    def surveyed(given: Replay) -> ScraperOutput:
        output = read(given)
        if given.callback or len(given.recording.visits) <= 1:
            output = with_survey(output, given.page, limits)
        # An edit is meant to read other elements. It must still read them under the same headings.
        return replace(output, survey=output.survey and output.survey.without_looks(output.profile.fields))

    text, output = text_of(page.latest.page, limits), surveyed(page.latest)
    problems = judge_items(page.expectation, output) or silent_problems(old, output, text)
    problems = problems or page.sample_problems(surveyed)
    return problem_text(problems[0]) if problems else doubt_about(old.items, [], output.items, text)


def _is_read(read: Callable[[Replay], ScraperOutput], given: Replay, output: ScraperOutput, field: str) -> bool:
    """Tell whether the field changes with the pages. An edit can give the old values whatever they say."""
    values = values_by_field(output.items).get(field, [])
    words = sorted({word for value in values[:3] for word in value.split()}, key=len, reverse=True)[:10]
    pattern = re.compile(b"|".join(re.escape(word.encode()) for word in words), re.IGNORECASE)

    def scrambled(answer: Answer) -> Answer:
        return replace(answer, body=pattern.sub(lambda match: match[0].translate(_SCRAMBLED), answer.body))

    other = read(replace(given, recording=given.recording.with_answers(scrambled)))
    return not values or values_by_field(other.items).get(field) != values
