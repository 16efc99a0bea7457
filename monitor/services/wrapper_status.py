"""How a wrapper stands on its pages now, and accepting its repairs."""

from dataclasses import dataclass

from analysis.base.errors import InputError, nearest_hint
from analysis.wrappers.definition import Wrapper
from analysis.wrappers.field_checks import FieldState, States
from monitor.config.validation import read_text
from monitor.home import Home
from monitor.pipeline.analyser import analyse_page
from monitor.wrappers.checker import check_wrappers
from monitor.wrappers.field_incidents import record_states
from monitor.wrappers.registry import Registered, find_wrapper, pages_of, wrappers_on
from monitor.wrappers.wrapper_files import parse_wrapper, with_field, write_file
from snapshots.tables import captures, pages, series, wrappers
from snapshots.tables.pages import Page


@dataclass(frozen=True)
class Acceptance:
    selectors: dict[str, tuple[str, str]]  # The old and the new, by the field's path.
    relearned: list[str]  # Fields whose selectors were right, and whose new values are now expected.


def states_by_page(home: Home, wrapper: Wrapper) -> list[tuple[Page, States]]:
    """On each of its pages that has a good capture."""
    found = ((page, check_latest(home, page)) for page in pages_of(home.store, wrapper))
    return [(page, own) for page, states in found if (own := {k: v for k, v in states.items() if k[0] == wrapper.name})]


def check_latest(home: Home, page: Page, forgetting: dict[tuple[str, str], str] | None = None) -> States:
    """On the page's latest good capture. An imported one raises no incidents."""
    analyse_page(home, page)
    attached = wrappers_on(home, page)
    with home.store.read() as db:
        latest = [captures.with_id(db, capture_id) for capture_id in series.good_ids(db, page.id, 1)]
        before = wrappers.states_of(db, page.id)
    if not latest or (capture := latest[0]) is None:
        return {}
    fresh = {key: FieldState(own) for key, own in (forgetting or {}).items()}
    states = check_wrappers(home, page, attached, capture, before | fresh)
    with home.store.write() as db:
        # A daemon may have checked a newer capture meanwhile.
        if states != before and pages.lock(db, page.id) and wrappers.states_of(db, page.id) == before:
            if capture.source == "fetched":
                record_states(db, home, page, attached, capture, states)
            else:
                wrappers.save_states(db, page.id, states)
    return states


def accept_repairs(home: Home, found: Registered, paths: tuple[str, ...]) -> Acceptance:
    """Of those fields and the ones nested in them, or of all."""
    if accepted := _accept(home, found, paths):
        return accepted
    raise InputError(f"No repair is on offer. `domdrift wrapper check` shows how {found.wrapper.name} stands.")


def accept_shown_repair(
    home: Home, page: Page, wrapper: str, path: str, seen: str | None
) -> tuple[Registered, Acceptance]:
    """`seen` is the selector that was on offer, or None to take the field's present values as right."""
    found = find_wrapper(home, wrapper)
    state = check_latest(home, page).get((found.wrapper.name, path))
    if state is None or not state.problem or (state.repair.selector if state.repair else None) != seen:
        raise InputError(f"That repair of {wrapper}.{path} is no longer on offer. See how the field stands now.")
    try:
        accepted = _accept(home, found, (path,))
    except OSError as error:
        raise InputError(f"{found.file} cannot be written: {error.strerror}. Copy the selector into it.") from None
    if accepted is None:
        raise InputError(f"{wrapper}.{path} finds nothing, so there is nothing to accept.")
    return found, accepted


def _accept(home: Home, found: Registered, paths: tuple[str, ...]) -> Acceptance | None:
    wrapper, text = found.wrapper, read_text(found.file)
    parse_wrapper(text, found.file)
    fields = {field.path: field for field in wrapper.walk()}
    for path in set(paths) - set(fields):
        raise InputError(f"{wrapper.name} has no field {path!r}.{nearest_hint(path, fields)}")
    chosen = [
        field
        for field in fields.values()
        if not paths or any(f"{field.path}.".startswith(f"{path}.") for path in paths)
    ]
    now, accepted = states_by_page(home, wrapper), Acceptance({}, [])
    for field in chosen:
        states = [(page, own[wrapper.name, field.path]) for page, own in now]
        offers = [state.repair.selector for _, state in states if state.repair and state.repair.selector]
        if offers:
            selector = max(offers, key=offers.count)
            text = with_field(text, found.file, field.path, {"selector": selector})
            accepted.selectors[field.path] = field.selector, selector
        elif field.path in paths and (
            changed := [page for page, state in states if state.problem and any(state.values)]
        ):
            accepted.relearned.append(field.path)
            for page in changed:
                check_latest(home, page, {(wrapper.name, field.path): wrapper.key_of(field)})
    if accepted.selectors:
        write_file(found.file, text)
        states_by_page(home, parse_wrapper(text, found.file))
    return accepted if accepted.selectors or accepted.relearned else None
