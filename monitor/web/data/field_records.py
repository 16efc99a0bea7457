"""The fields that a page's files of selectors list, as records for the dashboard and the API."""

from dataclasses import asdict
from typing import Any

from analysis.selector_files.field_states import PageFields, fields_in
from analysis.selector_files.offers import Offer
from monitor.home import Home
from monitor.wrappers.kinds.selector_offers import RepairOffers
from monitor.wrappers.readers import wrappers_on
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.status import present_status
from reports.messages.offer_text import effect_record
from snapshots.tables import scraper_runs, scraper_states
from snapshots.tables.pages import Page


def field_records(home: Home, page: Page) -> list[dict[str, Any]]:
    """Return how each field stood at the page's last check."""
    return [record for wrapper in wrappers_on(home, page) for record in _records(home, page, wrapper)]


def _records(home: Home, page: Page, wrapper: Wrapper) -> list[dict[str, Any]]:
    if (selectors := wrapper.project.selectors) is None:
        return []
    with home.store.read() as db:
        state = scraper_states.of_part(db, wrapper.name, str(page.id))
        worked_ids = scraper_runs.capture_ids(db, state.worked_run_id) if state and state.is_broken else []
    fields, offers = fields_in(selectors, state) if state else PageFields(), {}
    if state and state.is_broken and (status := present_status(home, wrapper)) and str(page.id) in status.parts:
        repairs = RepairOffers(home, status)
        fields, offers = repairs.shown(page.name), repairs.on(page.name)
    records = []
    for field in selectors.walk():
        record: dict[str, Any] = {"wrapper": wrapper.name, "field": field.path, "selector": field.selector}
        record |= {"engine": selectors.engine, "status": fields.status_of(selectors, field), "count": 0, "values": []}
        record |= dict.fromkeys(("problem", "repair", "checked_id", "worked_id"))
        record["offer"] = _offer_record(field.path, offers)
        if own := fields.fields.get(field.path):
            record |= {"count": own.reading.count, "values": list(own.reading.values), "problem": own.problem}
            worked_id = fields.capture_id if record["status"] == "ok" else next(iter(worked_ids), None)
            record |= {"checked_id": fields.capture_id, "worked_id": worked_id}
            record["repair"] = own.repair and asdict(own.repair)
        records.append(record)
    return records


def _offer_record(path: str, offers: dict[str, Offer]) -> dict[str, Any] | None:
    if (offer := offers.get(path)) is None:
        return None
    return {
        "selector": offer.selector,
        "nested": {inner: offers[inner].selector for inner in offers if inner.startswith(f"{path}.")},
        **effect_record(offer),
    }
