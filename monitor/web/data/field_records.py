"""The fields of a page's wrappers as records, for the dashboard and the API."""

from dataclasses import asdict
from typing import Any

from analysis.selector_files.definition import Wrapper
from analysis.selector_files.field_checks import States, field_status
from analysis.selector_files.offers import Offer
from monitor.home import Home
from monitor.wrappers.registry import pages_of, wrappers_on
from monitor.wrappers.repair_offers import RepairOffers
from reports.messages.offer_text import effect_record
from snapshots.tables import wrappers
from snapshots.tables.pages import Page


def field_records(home: Home, page: Page) -> list[dict[str, Any]]:
    """How each field of the page's wrappers stood at its last check."""
    attached = wrappers_on(home, page)
    with home.store.read() as db:
        states = wrappers.states_of(db, page.id)
    records = []
    for wrapper in attached:
        states, offers = _with_offers(home, page, wrapper, states)
        for field in wrapper.walk():
            state = states.get((wrapper.name, field.path))
            record: dict[str, Any] = {"wrapper": wrapper.name, "field": field.path, "selector": field.selector}
            record |= {"engine": wrapper.engine, "status": "unchecked", "count": 0, "values": []}
            record |= dict.fromkeys(("problem", "repair", "checked_id", "worked_id"))
            record["offer"] = _offer_record(field.path, offers)
            if state and state.key == wrapper.key_of(field):
                record |= {name: getattr(state, name) for name in ("count", "values", "problem", "checked_id")}
                record |= {"worked_id": state.worked_id, "repair": state.repair and asdict(state.repair)}
                record["status"] = field_status(wrapper, field, states)
            records.append(record)
    return records


def _with_offers(home: Home, page: Page, wrapper: Wrapper, states: States) -> tuple[States, dict[str, Offer]]:
    if not any(name == wrapper.name and state.repair and state.repair.selector for (name, _), state in states.items()):
        return states, {}
    attached = pages_of(home.store, wrapper)
    with home.store.read() as db:
        checked = [(one, states if one.id == page.id else wrappers.states_of(db, one.id)) for one in attached]
    offers = RepairOffers(home, wrapper, checked)
    return offers.shown(page.name, states), offers.on(page.name)


def _offer_record(path: str, offers: dict[str, Offer]) -> dict[str, Any] | None:
    if (offer := offers.get(path)) is None:
        return None
    return {
        "selector": offer.selector,
        "nested": {inner: offers[inner].selector for inner in offers if inner.startswith(f"{path}.")},
        **effect_record(offer),
    }
