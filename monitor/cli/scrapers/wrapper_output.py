"""Prints how the fields of wrappers stand, with their repairs and hints."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from analysis.base.errors import InputError
from monitor.cli.base.invocation import say
from monitor.cli.base.output import print_lines, print_records

if TYPE_CHECKING:
    from analysis.selector_files.definition import Wrapper
    from analysis.selector_files.field_checks import States
    from analysis.selector_files.offers import Offer
    from monitor.fixes.repair_acceptance import Acceptance
    from monitor.home import Home


class CheckedPage(NamedTuple):
    name: str
    wrapper: "Wrapper"
    states: "States"
    offers: dict[str, "Offer"]


def checked_pages(home: "Home", read: "Wrapper") -> list[CheckedPage]:
    from monitor.pages.lookup import stored_input
    from monitor.pipeline.selector_rechecks import states_by_page
    from monitor.wrappers.registry import pages_of
    from monitor.wrappers.repair_offers import RepairOffers

    found = states_by_page(home, read)
    if not found:
        cure = (
            "Fetch its pages with `domdrift check`."
            if pages_of(home.store, read)
            else "Give it pages, tags or urls that are watched."
        )
        say(f"{read.name} has no capture to be tried on yet. {cure}")
    for _, states in found[:1]:
        hint_at_other_engine(read, states, stored_input(home, next(iter(states.values())).checked_id))
    offers = RepairOffers(home, read, found)
    return [CheckedPage(page.name, read, offers.shown(page.name, own), offers.on(page.name)) for page, own in found]


def print_wrapper(home: "Home", read: "Wrapper", form: str) -> bool:
    return print_fields(checked_pages(home, read), form)


def print_fields(entries: list[CheckedPage], form: str, scrapers: Sequence[dict[str, Any]] = ()) -> bool:
    """Whether a field is broken. A scraper has a row for each page, with no field."""
    from reports.messages.offer_text import EFFECT_COLUMNS, effect_lines, effect_record
    from reports.messages.wrapper_text import FIELD_COLUMNS, field_rows, repair_lines

    records = [
        {"wrapper": read.name, "items": None} | record | effect_record(offers.get(record["field"]))
        for page, read, states, offers in entries
        for record in field_rows(page, read, states)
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
    for page, read, states, offers in entries if form == "table" else ():
        for one in read.walk():
            if problem := states[read.name, one.path].problem:
                print_lines(
                    [
                        "",
                        f"{read.name}.{one.path} on {page}: {one.selector} is broken: {problem}",
                        *repair_lines(read, one, states),
                        *(effect_lines(offers[one.path]) if one.path in offers else ()),
                    ]
                )
    return any(record["status"] == "broken" for record in records)


def print_acceptance(accepted: "Acceptance") -> None:
    from reports.messages.offer_text import effect_lines, page_names

    for path, offer in accepted.offers.items():
        print_lines([f"{path}: {offer.old} → {offer.selector}", *(f"  {line}" for line in effect_lines(offer))])
    for path, pages in accepted.relearned.items():
        print_lines([f"{path}: its present values are the new normal on {page_names(pages)}"])


def hint_at_other_engine(read: "Wrapper", states: "States", page_input: Any) -> None:
    from analysis.selector_files.extractor import read_fields
    from analysis.selector_files.field_checks import NOTHING

    never = [path for (_, path), state in states.items() if state.problem == NOTHING and state.worked_id is None]
    other = replace(read, engine="html5" if read.engine == "parsel" else "parsel")
    try:
        extracted_fields = {
            path: read_fields(other.only(one), page_input)[path]
            for one in read.walk()
            if (path := one.path) in never and page_input
        }
    except InputError:  # Only one of them understands the selector.
        return
    for path in never:
        if path in extracted_fields and extracted_fields[path].values:
            say(f"{path} matches nothing with {read.engine}, but would with `engine: {other.engine}`.")
