"""Writes repairs into a file of selectors, and shows them as a patch."""

from dataclasses import replace
from difflib import unified_diff

from analysis.base.errors import InputError
from analysis.items.list_checks import without_settings
from analysis.items.scraper_state import NO_VERSION, ScraperState
from analysis.selector_files.offers import RepairPlan
from monitor.home import Home
from monitor.wrappers.field_files import with_repairs
from monitor.wrappers.registry import Project
from monitor.wrappers.status import WrapperStatus
from monitor.wrappers.yaml_files import edit_file
from snapshots.tables import scraper_states, scrapers


def diff_of(project: Project, plan: RepairPlan) -> str | None:
    """Return the plan as a patch of the file, or None if it has no repair that can be written."""
    try:
        old, new = project.row.text, _repaired_text(project, plan, project.row.text)
    except InputError:
        return None
    names = f"a/{project.file.name}", f"b/{project.file.name}"
    lines = unified_diff(old.splitlines(keepends=True), new.splitlines(keepends=True), *names)
    return "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines) or None


def write_plan(home: Home, status: WrapperStatus, plan: RepairPlan) -> None:
    """Write the plan's selectors. An edit of another field that was saved meanwhile is kept."""
    project = status.wrapper.project
    if project.row.machine not in ("", home.machine):
        raise InputError(f"Another machine keeps {project.file}, so nothing was written. Accept the repair there.")
    try:
        edit_file(project.file, lambda text: _repaired_text(project, plan, text))
    except OSError as error:
        raise InputError(f"{project.file} cannot be written: {error.strerror}. Copy the selector into it.") from None
    with home.store.write() as db:
        if scrapers.lock(db, project.name):
            for part, state in scraper_states.of_scraper(db, project.name).items():
                scraper_states.save(db, project.name, part, _after_plan(state, plan, status.name_of(db, part)))


def _repaired_text(project: Project, plan: RepairPlan, text: str) -> str:
    assert project.selectors
    selectors = {path: offer.selector for path, offer in plan.offers.items()}
    return with_repairs(text, project.file, project.selectors, selectors)


def _after_plan(state: ScraperState, plan: RepairPlan, page: str) -> ScraperState:
    """Hold the new selectors to what the old ones read. A field that the user edits is learned afresh instead."""
    usual, served = state.expectation, [path for path, pages in plan.served.items() if page in pages]
    keys = {field.path: plan.repaired.key_of(field) for field in plan.repaired.walk() if field.path in plan.served}
    state = replace(
        state, expectation=replace(usual, keys=usual.keys | keys, lists=without_settings(usual.lists, served))
    )
    if len(served) == len(plan.served):
        return state
    # The edit was not made for this page, so what it changes here is not taken as meant.
    return replace(state, summary=replace(state.summary, source_digest=NO_VERSION))
