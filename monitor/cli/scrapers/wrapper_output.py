"""Prints how the fields of files of selectors stand, with their repairs and hints."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from analysis.base.errors import InputError
from monitor.cli.base.invocation import say
from monitor.cli.base.output import print_lines, print_records

if TYPE_CHECKING:
    from analysis.base.page_input import PageInput
    from analysis.selector_files.definition import SelectorFile
    from analysis.selector_files.field_states import PageFields
    from analysis.selector_files.offers import Offer
    from monitor.fixes.repair_acceptance import Acceptance
    from monitor.home import Home
    from monitor.wrappers.status import WrapperStatus


class CheckedPage(NamedTuple):
    name: str
    selectors: "SelectorFile"
    fields: "PageFields"
    offers: dict[str, "Offer"]


def checked_pages(home: "Home", status: "WrapperStatus") -> list[CheckedPage]:
    from monitor.pages.lookup import stored_input
    from monitor.wrappers.kinds.selector_offers import RepairOffers

    offers = RepairOffers(home, status)
    for fields in list(offers.checked.values())[:1]:
        hint_at_other_engine(offers.selectors, fields, stored_input(home, fields.capture_id))
    return [CheckedPage(name, offers.selectors, offers.shown(name), offers.on(name)) for name in offers.checked]


def print_fields(entries: list[CheckedPage], form: str, scrapers: Sequence[dict[str, Any]] = ()) -> bool:
    """Print a row for each field, and return whether one is broken. Code has a row for each page, with no field."""
    from reports.messages.offer_text import EFFECT_COLUMNS, effect_lines, effect_record
    from reports.messages.wrapper_text import FIELD_COLUMNS, field_rows, repair_lines

    records = [
        {"wrapper": selectors.name, "items": None} | record | effect_record(offers.get(record["field"]))
        for page, selectors, fields, offers in entries
        for record in field_rows(page, selectors, fields)
    ]
    blank = dict.fromkeys((*FIELD_COLUMNS, *EFFECT_COLUMNS))
    records += [blank | row | {"count": row["items"]} for row in scrapers]
    if records or form != "table":
        print_records(
            records,
            ("wrapper", *FIELD_COLUMNS, *EFFECT_COLUMNS, "items"),
            form,
            brief=("wrapper", "page", "field", "status", "count", "values"),
        )
    for page, selectors, fields, offers in entries if form == "table" else ():
        for field in selectors.walk():
            if (state := fields.fields.get(field.path)) and state.problem:
                heading = f"{selectors.name}.{field.path} on {page}: {field.selector} is broken: {state.problem}"
                effects = effect_lines(offers[field.path]) if field.path in offers else []
                print_lines(["", heading, *repair_lines(selectors, field, fields), *effects])
    return any(record["status"] == "broken" for record in records)


def print_acceptance(accepted: "Acceptance") -> None:
    from reports.messages.offer_text import effect_lines, page_names

    for path, offer in accepted.offers.items():
        print_lines([f"{path}: {offer.old} → {offer.selector}", *(f"  {line}" for line in effect_lines(offer))])
    for path, pages in accepted.relearned.items():
        print_lines([f"{path}: its present values are the new normal on {page_names(pages)}"])


def hint_at_other_engine(selectors: "SelectorFile", fields: "PageFields", page: "PageInput | None") -> None:
    """Name the fields that have never matched, and would with the other engine."""
    from analysis.items.field_readings import NOTHING
    from analysis.selector_files.extractor import read_fields

    other = replace(selectors, engine="html5" if selectors.engine == "parsel" else "parsel")
    for field in selectors.walk():
        state = fields.fields.get(field.path)
        if page and state and state.problem == NOTHING and field.path not in fields.expectation.selectors:
            with suppress(InputError):  # Only one of them understands the selector.
                if read_fields(other.only(field), page)[field.path].values:
                    say(f"{field.path} matches nothing, but would with `engine: {other.engine}`.")
