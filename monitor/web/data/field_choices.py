"""Selectors for a field of a selector file, from what a user points at."""

from analysis.base.errors import InputError
from analysis.base.page_input import PageInput
from analysis.extraction.engines import EngineName
from analysis.items.list_checks import list_of
from analysis.selector_files.definition import Field, SelectorFile
from analysis.viewing.choices import Choice, Pointer, field_choices
from monitor.home import Home
from monitor.workers.process_pool import run_in_sandbox
from monitor.wrappers.readers import wrappers_on
from snapshots.tables import scraper_states
from snapshots.tables.pages import Page


def page_fields(home: Home, page: Page) -> dict[str, tuple[SelectorFile, Field]]:
    """Return the fields that the page's files list, by the wrapper's name and the field's path with a dot between."""
    return {f"{file.name}.{field.path}": (file, field) for file in selectors_on(home, page) for field in file.walk()}


def selectors_on(home: Home, page: Page) -> list[SelectorFile]:
    return [wrapper.project.selectors for wrapper in wrappers_on(home, page) if wrapper.project.selectors]


def choices_for(
    home: Home, page: Page, page_input: PageInput, pointer: Pointer, subject: str, engine: EngineName
) -> list[Choice]:
    """Return selectors for what was pointed at. With no `subject`, they are for no field, and use that `engine`."""
    file, field, expected = SelectorFile("", (Field("value", "*::text"),), engine), "value", 1
    if subject:
        if subject not in (known := page_fields(home, page)):
            raise InputError(f"{page.name} has no field {subject!r}. Choose one from the list.")
        file, field = known[subject][0], known[subject][1].path
        with home.store.read() as db:
            state = scraper_states.of_part(db, file.name, str(page.id))
        listed = state.expectation.lists.get(list_of(field)) if state else None
        expected = round(listed.fields[field].reading.numbers.most or 1) if listed and field in listed.fields else 1
    given = page_input, pointer, file, field, expected
    return run_in_sandbox(home.limits, "selector_timeout" if pointer.selector else "timeout", field_choices, *given)
