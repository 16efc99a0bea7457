"""Has another program mend a copy of the source, and checks its edits by the scraper's output."""

import os
import re
import subprocess
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from analysis.items.findings import Findings
from analysis.items.item_checks import judge_items
from analysis.items.item_comparison import doubt_about, same_data, silent_problems, values_by_field
from analysis.items.output import ScraperOutput
from analysis.patches.patch import make_patch
from monitor.config.limits import Limits
from monitor.scrapers.diagnosis import Diagnosis
from monitor.scrapers.failing_case import write_case
from monitor.scrapers.limited_process import how_it_ended
from monitor.scrapers.runner_process import Runner
from monitor.scrapers.scraper import Scraper, ScraperInput
from monitor.scrapers.source_folder import source_copy
from monitor.scrapers.trials import TrialPage, read_sources, text_of
from monitor.scrapers.unsteady_fields import unsteady_fields
from reports.messages.scraper_text import problem_text

_STANDARD_ERROR = 2
_FIELDS_PROBED = 20
_SCRAMBLED = bytes.maketrans(b"0123456789aeiourstn", b"1234567890eiouastnr")


def mended_by(
    command: str, scraper: Scraper, diagnosis: Diagnosis, findings: Findings, limits: Limits
) -> Diagnosis | str:
    """The diagnosis with the command's patch, or why that was rejected. The command itself has no limits."""
    with source_copy(scraper.source) as copy, TemporaryDirectory(prefix="domdrift-case-") as case:
        before = read_sources(copy)
        write_case(Path(case), replace(scraper, source=copy), diagnosis, findings)
        variables = os.environ | {"DOMDRIFT_CASE": case, "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(command, shell=True, cwd=copy, env=variables, stdout=_STANDARD_ERROR, check=False)
        after = read_sources(copy)
    if done.returncode:
        return how_it_ended(done.returncode)
    patch = make_patch(before, after, before.keys() - after.keys())
    if not patch.diff:
        return "it changed no file"
    page = diagnosis.page
    given, last_good = given, last_good = page.inputs[0], page.last_good or page.inputs[0]
    # In a new copy, so that only what the patch carries can count.
    with source_copy(scraper.source) as copy, Runner(replace(scraper, source=copy)) as runner:
        fields = list(values_by_field(diagnosis.old.items))[:_FIELDS_PROBED]
        was_read = [field for field in fields if _is_read(runner, last_good, diagnosis.old, field)]
        for file in patch.digests:
            _put(copy / file, after.get(file))
        runner.close()
        output = runner.run(given, clock=limits.clock)
        if objection := objection_to(page, diagnosis.old, output, limits):
            return objection
        if fixed := next((field for field in was_read if not _is_read(runner, given, output, field)), None):
            return f"{fixed} is no longer read from the page"
        on_old_page = runner.run(last_good, clock=limits.clock)
    works = same_data(on_old_page, diagnosis.old, unsteady_fields(diagnosis.old.items, diagnosis.old.items))
    return replace(diagnosis, patch=patch, patched=output, works_on_old_page=works, mended=frozenset())


def objection_to(page: TrialPage, old: ScraperOutput, output: ScraperOutput, limits: Limits) -> str | None:
    text = text_of(page.inputs[0], limits)
    problems = judge_items(page.expectation, output) or silent_problems(old, output, text)
    return problem_text(problems[0]) if problems else doubt_about(old.items, [], output.items, text)


def _is_read(runner: Runner, given: ScraperInput, output: ScraperOutput, field: str) -> bool:
    """Whether the field changes with the page. An edit can give the old values whatever the page says."""
    values = values_by_field(output.items).get(field, [])
    words = sorted({word for value in values[:3] for word in value.split()}, key=len, reverse=True)[:10]
    pattern = re.compile(b"|".join(re.escape(word.encode()) for word in words), re.IGNORECASE)
    body = pattern.sub(lambda found: found[0].translate(_SCRAMBLED), given.response.body)
    other = runner.run(replace(given, response=replace(given.response, body=body)))
    return not values or values_by_field(other.items).get(field) != values


def _put(file: Path, content: bytes | None) -> None:
    if content is None or file.is_symlink():
        file.unlink(missing_ok=True)
    if content is not None:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)
