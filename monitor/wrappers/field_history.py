"""What a page's stored captures teach a field that is new or was edited."""

from dataclasses import replace

from analysis.selector_files.definition import Field, Wrapper
from analysis.selector_files.extractor import read_fields
from analysis.selector_files.field_checks import FieldState, is_missing, updated_state
from monitor.home import Home
from monitor.pages.lookup import capture_with_id, input_of
from monitor.workers.process_pool import LimitError, run_in_sandbox
from snapshots.tables import incidents, series
from snapshots.tables.captures import Capture
from snapshots.tables.incidents import Incident

CAPTURES_LEARNED_FROM = 60


def learned_states(home: Home, wrapper: Wrapper, fields: list[Field], latest: Capture) -> dict[str, FieldState]:
    """Learn the fields from the captures before `latest`. What went wrong during an incident teaches nothing."""
    with home.store.read() as db:
        earlier = series.good_ids(db, latest.page_id, CAPTURES_LEARNED_FROM, before=latest.position)
        past = incidents.of_wrapper(db, wrapper.name)
    states = {one.path: FieldState(wrapper.key_of(one)) for one in fields}
    for capture in filter(None, (capture_with_id(home.store, capture_id) for capture_id in reversed(earlier))):
        if (page_input := input_of(home, capture)) is None:
            continue
        try:
            extracted_fields = run_in_sandbox(home.limits, "selector_timeout", read_fields, wrapper, page_input)
        except LimitError:
            break
        told = [incident.evidence for incident in past if _was_open(incident, capture)]
        broken = {path for evidence in told for path in (*evidence.broken_fields, *evidence.mended_fields)}
        for one in fields:
            state, extracted = states[one.path], extracted_fields[one.path]
            was_broken = one.path in broken
            # An absence can outlast an incident that was closed by hand.
            if is_missing(one, extracted):
                is_skipped = was_broken or bool(state.problem)
            else:
                is_skipped = was_broken and bool(state.expectation.shortfalls(extracted, one.optional))
            states[one.path] = (
                replace(state, problem="it was broken on an earlier capture")
                if is_skipped
                else updated_state(one, state, extracted, capture.id)
            )
    return states


def _was_open(incident: Incident, capture: Capture) -> bool:
    is_over = incident.closed_at is not None and incident.closed_at <= capture.captured_at
    return capture.id == incident.capture_id or (incident.noticed_at <= capture.captured_at and not is_over)
