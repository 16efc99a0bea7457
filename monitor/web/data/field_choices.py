"""Selectors for a field of a selector file, from what a user points at."""

from analysis.base.errors import InputError
from analysis.base.page_input import PageInput
from analysis.extraction.engines import EngineName
from analysis.selector_files.definition import Field, Wrapper
from analysis.viewing.choices import Choice, Pointer, field_choices
from monitor.home import Home
from monitor.workers.process_pool import run_in_sandbox
from monitor.wrappers.registry import wrappers_on
from snapshots.tables import wrappers
from snapshots.tables.pages import Page


def page_fields(home: Home, page: Page) -> dict[str, tuple[Wrapper, Field]]:
    """By the wrapper's name and the field's path, with a dot between them."""
    return {f"{one.name}.{field.path}": (one, field) for one in wrappers_on(home, page) for field in one.walk()}


def choices_for(
    home: Home, page: Page, page_input: PageInput, pointer: Pointer, subject: str, engine: EngineName
) -> list[Choice]:
    """With no `subject`, they are for no field in particular, and run on that `engine`."""
    wrapper, field, expected = Wrapper("", (Field("value", "*::text"),), engine), "value", 1
    if subject:
        if subject not in (known := page_fields(home, page)):
            raise InputError(f"{page.name} has no field {subject!r}. Choose one from the list.")
        wrapper, field = known[subject][0], known[subject][1].path
        with home.store.read() as db:
            state = wrappers.states_of(db, page.id).get((wrapper.name, field))
        expected = round(state.expectation.most or 1) if state else 1
    given = page_input, pointer, wrapper, field, expected
    return run_in_sandbox(home.limits, "selector_timeout" if pointer.selector else "timeout", field_choices, *given)
