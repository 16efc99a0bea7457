"""Accepting a wrapper's repairs, or a field's new values. It writes what was shown, or nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from analysis.base.errors import InputError, nearest_hint
from analysis.selector_files.extractor import check_field
from analysis.selector_files.field_checks import FieldState, States, accepted_state, unserved_state
from analysis.selector_files.offers import Offer, RepairPlan, union_of
from monitor.home import Home
from monitor.pipeline.selector_rechecks import check_latest, states_by_page
from monitor.wrappers.registry import Registered, find_wrapper
from monitor.wrappers.repair_offers import RepairOffers
from monitor.wrappers.wrapper_files import edit_file, with_repairs
from reports.messages.offer_text import page_names
from snapshots.tables.pages import Page


@dataclass(frozen=True)
class Acceptance:
    """What accepting would do. Nothing has changed until it is given to `carry_out`."""

    found: Registered
    checked: list[tuple[Page, States]]
    plan: RepairPlan
    relearned: dict[str, list[str]]  # By a field's path, the pages on which its present values become the normal.

    @property
    def offers(self) -> dict[str, Offer]:
        return self.plan.offers


def propose(home: Home, name: str, paths: tuple[str, ...], selector: str | None = None) -> Acceptance:
    """For those fields and the ones nested in them, or for all. `selector` is the one that was shown for the field."""
    found, checked, offers = _standing(home, name, paths)
    if selector is not None:
        if len(paths) != 1:
            raise InputError("A selector belongs to one field. Name exactly one FIELD with --selector.")
        return Acceptance(found, checked, _shown_plan(offers, list(offers.pages), paths[0], selector), {})
    plan = offers.planner.plan(_within(offers.best().offers, paths))
    relearned = {
        path: pages
        for path in paths
        if path not in plan.served and (pages := [page for page in offers.pages if _may_relearn(offers, page, path)])
    }
    if not plan.offers and not relearned:
        raise InputError(f"No repair is on offer. `domdrift wrapper check` shows how {found.wrapper.name} stands.")
    return Acceptance(found, checked, plan, relearned)


def accept_on_page(
    home: Home,
    page: Page,
    name: str,
    path: str,
    selector: str | None,
    nested: Mapping[str, str] | None = None,
    *,
    values_only: bool = False,
    problem: str | None = None,
) -> Acceptance:
    """`selector` and `nested` are what was shown for the field and for those nested in it.

    Without a selector it takes the page's own offer, or the field's present values on this page if there is none.
    With `values_only` it takes nothing but those, and only if their `problem` is still the one that was shown.
    """
    found, checked, offers = _standing(home, name, (path,))
    if page.name not in offers.pages or not offers.pages[page.name][path].problem:
        raise _withdrawn(path)
    offer = offers.on(page.name).get(path)
    if values_only and offer:
        raise InputError(f"A repair of {path} is on offer now, so nothing was changed. See how the field stands.")
    if values_only and problem and problem.split() != str(offers.pages[page.name][path].problem).split():
        raise InputError(f"The values of {path} have changed since they were shown. See how the field stands now.")
    if selector := selector or (offer.selector if offer else None):
        plan = _shown_plan(offers, [page.name], path, selector)
        if nested is not None and _within(plan.offers, ()) != {**nested, path: selector}:
            raise _withdrawn(path)
        accepted = Acceptance(found, checked, plan, {})
    elif _may_relearn(offers, page.name, path):
        accepted = Acceptance(found, checked, offers.planner.plan({}), {path: [page.name]})
    else:
        raise InputError(f"{name}.{path} finds nothing, so there is nothing to accept. Edit its selector.")
    carry_out(home, accepted)
    return accepted


class BreaksPagesError(InputError):
    """A selector is right for one page, and wrong for others on which the field works."""

    def __init__(self, offer: Offer) -> None:
        super().__init__(f"It would break {page_names(offer.breaks)}, so nothing was written.")
        self.union = union_of(offer.selector, offer.old)


def accept_chosen(
    home: Home, page: Page, name: str, path: str, selector: str, *, was: str | None, anyway: bool = False
) -> Acceptance:
    """For a selector that the user pointed out or typed, while the field's own `was` as given."""
    found, checked, offers = _standing(home, name, (path,))
    if was not in (None, next(one.selector for one in found.wrapper.walk() if one.path == path)):
        raise InputError(f"{found.file} was edited meanwhile, so nothing was written. See how its fields stand now.")
    changed = found.wrapper.with_selector(path, selector)
    check_field(next(one for one in changed.walk() if one.path == path), changed.engine)
    plan = replace(offers.planner, vouched=(page.name, path)).plan({path: selector})
    if page.name not in plan.served[path]:
        raise InputError(f"It reads nothing from the latest good capture of {page.name}, so nothing was written.")
    if plan.offers[path].breaks and not anyway:
        raise BreaksPagesError(plan.offers[path])
    carry_out(home, accepted := Acceptance(found, checked, plan, {}))
    return accepted


def carry_out(home: Home, accepted: Acceptance) -> None:
    file, wrapper = accepted.found.file, accepted.found.wrapper
    if selectors := _within(accepted.offers, ()):
        if accepted.found.elsewhere:
            raise InputError(f"Another machine keeps {file}, so nothing was written. Accept the repair there.")
        try:
            edit_file(file, lambda text: with_repairs(text, file, wrapper, selectors))
        except OSError as error:
            raise InputError(f"{file} cannot be written: {error.strerror}. Copy the selector into it.") from None
    for page, states in accepted.checked:
        if changed := _states_after(accepted, page.name, states):
            check_latest(home, page, changed)


def _standing(
    home: Home, name: str, paths: tuple[str, ...]
) -> tuple[Registered, list[tuple[Page, States]], RepairOffers]:
    found = find_wrapper(home, name)
    if found.fault:
        raise InputError(found.fault)
    known = [one.path for one in found.wrapper.walk()]
    for path in set(paths) - set(known):
        raise InputError(f"{found.wrapper.name} has no field {path!r}.{nearest_hint(path, known)}")
    checked = states_by_page(home, found.wrapper)
    offers = RepairOffers(home, found.wrapper, checked)
    if len(offers.pages) < len(checked):
        raise InputError(f"{found.file} was edited meanwhile, so nothing was written. See how its fields stand now.")
    return found, checked, offers


def _shown_plan(offers: RepairOffers, pages: list[str], path: str, selector: str) -> RepairPlan:
    for page in pages:
        if (offer := offers.on(page).get(path)) and offer.selector == selector:
            plan = offers.planner.plan(_within(offers.on(page), (path,)))
            if page in plan.served[path]:
                return plan
            raise InputError(f"{path} is repaired along with its rows. Accept the repair of those.")
    # An alert shows the repair of its own page, before the others are fetched.
    for page in pages:
        if (own := offers.own(page)).get(path) == selector:
            plan = offers.planner.plan({inner: own[inner] for inner in own if f"{inner}.".startswith(f"{path}.")})
            if broken := plan.offers[path].breaks:
                raise InputError(
                    f"{selector} would break {page_names(broken)}, so nothing was written."
                    " `domdrift wrapper check` shows what is on offer for all the pages."
                )
            if page in plan.served[path]:
                return plan
    raise _withdrawn(path)


def _within(offers: Mapping[str, Offer], paths: tuple[str, ...]) -> dict[str, str]:
    """The selectors for those fields and the ones nested in them, or for all."""
    return {
        path: offer.selector
        for path, offer in offers.items()
        if not paths or any(f"{path}.".startswith(f"{outer}.") for outer in paths)
    }


def _may_relearn(offers: RepairOffers, page: str, path: str) -> bool:
    state = offers.pages[page][path]
    return bool(state.problem) and state.has_values and path not in offers.on(page)


def _states_after(accepted: Acceptance, page: str, states: States) -> States:
    old, plan, after = accepted.found.wrapper, accepted.plan, {}
    for before, one in zip(old.walk(), plan.repaired.walk(), strict=True):
        place, key = (old.name, one.path), plan.repaired.key_of(one)
        if page in accepted.relearned.get(one.path, ()):
            after[place] = FieldState(key)
        elif reading := plan.served.get(one.path, {}).get(page):
            after[place] = accepted_state(one, states[place], key, reading)
        elif one.path in plan.served:
            after[place] = unserved_state(states[place], key, old.selectors_to(before))
    return after


def _withdrawn(path: str) -> InputError:
    return InputError(f"That repair of {path} is no longer on offer. See how the field stands now.")
