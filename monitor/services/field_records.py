"""The fields of a page's wrappers as records, for the dashboard and the API."""

from dataclasses import asdict
from typing import Any

from analysis.wrappers.field_checks import field_status
from monitor.home import Home
from monitor.wrappers.registry import wrappers_on
from snapshots.tables import wrappers
from snapshots.tables.pages import Page


def field_records(home: Home, page: Page) -> list[dict[str, Any]]:
    """How each field of the page's wrappers stood at its last check."""
    attached = wrappers_on(home, page)
    with home.store.read() as db:
        states = wrappers.states_of(db, page.id)
    records = []
    for wrapper in attached:
        for field in wrapper.walk():
            state = states.get((wrapper.name, field.path))
            record: dict[str, Any] = {"wrapper": wrapper.name, "field": field.path, "selector": field.selector}
            record |= {"engine": wrapper.engine, "status": "unchecked", "count": 0, "values": []}
            record |= dict.fromkeys(("problem", "repair", "checked_id", "worked_id"))
            if state and state.key == wrapper.key_of(field):
                record |= {name: getattr(state, name) for name in ("count", "values", "problem", "checked_id")}
                record |= {"worked_id": state.worked_id, "repair": state.repair and asdict(state.repair)}
                record["status"] = field_status(wrapper, field, states)
            records.append(record)
    return records
