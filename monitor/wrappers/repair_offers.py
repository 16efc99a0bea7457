"""The repairs on offer for a wrapper, tried on the latest capture of each of its pages."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from analysis.base.secrets import hide, hide_in
from analysis.selector_files.definition import Wrapper
from analysis.selector_files.field_checks import States, first_values
from analysis.selector_files.offers import UNREAD, Offer, PageStates, Planner, RepairPlan, own_repairs, read_variants
from analysis.selector_files.readings import ExtractedValues
from monitor.base.page_secrets import secrets_of
from monitor.home import Home
from monitor.pages.lookup import stored_input
from monitor.workers.process_pool import LimitError, run_in_sandbox
from snapshots.tables.pages import Page


class RepairOffers:
    """Whatever shows a repair and whatever accepts one both ask this, so that they agree."""

    def __init__(self, home: Home, wrapper: Wrapper, checked: Iterable[tuple[Page, States]]) -> None:
        self._home, self._wrapper = home, wrapper
        checked = list(checked)
        self._watched = {page.name: page for page, _ in checked}
        keys = {one.path: wrapper.key_of(one) for one in wrapper.walk()}
        own = {
            page.name: {
                path: state
                for path, key in keys.items()
                if (state := states.get((wrapper.name, path))) and state.key == key
            }
            for page, states in checked
        }
        self.pages: PageStates = {name: states for name, states in own.items() if len(states) == len(keys)}
        self.planner = Planner(wrapper, self.pages, self._read)
        self._readings: dict[tuple[str, Wrapper], ExtractedValues] = {}
        self._plans: list[RepairPlan] = []

    def own(self, page: str) -> dict[str, str]:
        return own_repairs(self._wrapper, self.pages[page]) if page in self.pages else {}

    def best(self, page: str | None = None) -> RepairPlan:
        """The best for the whole wrapper. A page that it does not repair gets the best of those that do."""
        self._plans = self._plans or [self.planner.best()]
        if page is None:
            return self._plans[0]
        for plan in self._plans:
            if all(path in plan.offers and page in plan.served[path] for path in self.own(page)):
                return plan
        self._plans.append(self.planner.best(page))
        return self._plans[-1]

    def on(self, page: str) -> dict[str, Offer]:
        """By the field's path. A page is offered something only for the fields that were found again on it."""
        if not (own := self.own(page)):
            return {}
        plan = self.best(page)
        return {path: offer for path, offer in plan.offers.items() if path in own and page in plan.served[path]}

    def shown(self, page: str, states: States) -> States:
        """The page's states, with the selectors on offer in place of those that were found for it alone."""
        shown = dict(states)
        for path, offer in self.on(page).items():
            state, served = self.pages[page][path], self.best(page).served[path]
            if repair := state.repair:
                secrets = secrets_of(self._watched[page])
                new_values = hide_in(first_values(served[page]), secrets)
                new_label = hide(served[page].label, secrets)
                repair = replace(repair, selector=offer.selector, new_values=new_values, new_label=new_label)
                if len(self.pages) > 1:  # The other pages may have changed since it was tried on them.
                    repair = replace(repair, passed=[name for name in served if name != page], failed=[])
                shown[self._wrapper.name, path] = replace(state, repair=repair)
        return shown

    def _read(self, page: str, variants: Sequence[Wrapper]) -> list[ExtractedValues]:
        if new := [variant for variant in variants if (page, variant) not in self._readings]:
            page_input = stored_input(self._home, next(iter(self.pages[page].values())).checked_id)
            try:
                limits = self._home.limits
                found = run_in_sandbox(limits, "timeout", read_variants, new, page_input) if page_input else None
            except LimitError:
                found = None
            self._readings.update(zip([(page, variant) for variant in new], found or [UNREAD] * len(new), strict=True))
        return [self._readings[page, variant] for variant in variants]
