"""The repairs on offer for a file of selectors, tried on the latest capture of each of its pages."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from analysis.base.secrets import hide, hide_in
from analysis.items.findings import FieldRepair
from analysis.selector_files.definition import SelectorFile
from analysis.selector_files.field_states import PageFields, fields_in
from analysis.selector_files.file_output import first_values
from analysis.selector_files.offers import UNREAD, Offer, Planner, Reading, RepairPlan, own_repairs, read_variants
from monitor.base.page_secrets import secrets_of
from monitor.home import Home
from monitor.pages.lookup import stored_input
from monitor.workers.process_pool import LimitError, run_in_sandbox
from monitor.wrappers.status import WrapperStatus
from snapshots.tables.pages import Page

Repairs = dict[str, dict[str, FieldRepair]]  # By part, and by the field's path.


class RepairOffers:
    """Whatever shows a repair and whatever accepts one both ask this, so that they agree. Pages go by their names."""

    def __init__(self, home: Home, status: WrapperStatus, repairs: Repairs | None = None) -> None:
        """By default, the `repairs` are those that the latest search found."""
        assert status.wrapper.project.selectors
        self._home, self.selectors = home, status.wrapper.project.selectors
        if repairs is None:
            repairs = status.wrapper.row.offer.repairs if status.wrapper.row.offer else {}
        self.parts = {part: page for part, page in status.parts.items() if isinstance(page, Page)}
        self.checked = {
            page.name: fields_in(self.selectors, status.stored[part]).with_repairs(
                repairs.get(part, {}) if status.stored[part].is_broken else {}
            )
            for part, page in self.parts.items()
            if part in status.stored
        }
        # Those that were checked with every field as it is now.
        self.pages = {name: fields for name, fields in self.checked.items() if fields.has_all(self.selectors)}
        self.planner = Planner(self.selectors, self.pages, self._read)
        self._watched = {page.name: page for page in self.parts.values()}
        self._readings: dict[tuple[str, SelectorFile], Reading] = {}
        self._plans: list[RepairPlan] = []

    def own(self, page: str) -> dict[str, str]:
        return own_repairs(self.selectors, self.pages[page]) if page in self.pages else {}

    def best(self, page: str | None = None) -> RepairPlan:
        """Return the best plan for the whole file. A page that it does not repair gets the best of those that do."""
        self._plans = self._plans or [self.planner.best()]
        if page is None:
            return self._plans[0]
        for plan in self._plans:
            if all(path in plan.offers and page in plan.served[path] for path in self.own(page)):
                return plan
        self._plans.append(self.planner.best(page))
        return self._plans[-1]

    def on(self, page: str) -> dict[str, Offer]:
        """Return the offers for the fields that were found again on that page, by their paths."""
        if not (own := self.own(page)):
            return {}
        plan = self.best(page)
        return {path: offer for path, offer in plan.offers.items() if path in own and page in plan.served[path]}

    def shown(self, page: str) -> PageFields:
        """Return the page's fields, with the selectors on offer in place of those that were found for it alone."""
        fields, secrets = self.checked[page], secrets_of(self._watched[page])
        repairs = {path: state.repair for path, state in fields.fields.items() if state.repair}
        for path, offer in self.on(page).items():
            served = self.best(page).served[path]
            new_values, new_label = hide_in(first_values(served[page]), secrets), hide(served[page].label, secrets)
            repairs[path] = replace(repairs[path], selector=offer.selector, new_values=new_values, new_label=new_label)
            if len(self.pages) > 1:  # The other pages may have changed since it was tried on them.
                repairs[path] = replace(repairs[path], passed=[name for name in served if name != page], failed=[])
        return fields.with_repairs(repairs)

    def _read(self, page: str, variants: Sequence[SelectorFile]) -> list[Reading]:
        if new := [variant for variant in variants if (page, variant) not in self._readings]:
            readings = [UNREAD] * len(new)
            if page_input := stored_input(self._home, self.pages[page].capture_id):
                with suppress(LimitError):
                    readings = run_in_sandbox(self._home.limits, "timeout", read_variants, new, page_input)
            self._readings.update(zip([(page, variant) for variant in new], readings, strict=True))
        return [self._readings[page, variant] for variant in variants]
