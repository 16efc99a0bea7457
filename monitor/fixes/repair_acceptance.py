"""Accepts the repairs or the new values of single fields in a file. It writes what was shown, or nothing."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from analysis.base.errors import InputError, nearest_hint
from analysis.items.findings import Findings
from analysis.selector_files.extractor import check_field
from analysis.selector_files.offers import Offer, RepairPlan, union_of
from monitor.fixes.patch_acceptance import write_and_rerun
from monitor.fixes.relearning import relearn_fields
from monitor.home import Home
from monitor.pipeline.wrapper_work import bring_up_to_date
from monitor.wrappers.kinds.selector_edits import diff_of, write_plan
from monitor.wrappers.kinds.selector_offers import RepairOffers
from monitor.wrappers.registry import find_wrapper, selectors_of
from monitor.wrappers.status import WrapperStatus, status_of
from reports.messages.offer_text import page_names
from snapshots.tables.pages import Page


@dataclass(frozen=True)
class Acceptance:
    """What accepting would do. Nothing has changed until it is given to `carry_out`."""

    status: WrapperStatus
    plan: RepairPlan
    relearned: dict[str, list[str]]  # By a field's path, the pages on which its present values become the normal.

    @property
    def offers(self) -> dict[str, Offer]:
        return self.plan.offers


class BreaksPagesError(InputError):
    """A selector is right for one page, and wrong for others on which the field works."""

    def __init__(self, offer: Offer) -> None:
        super().__init__(f"It would break {page_names(offer.breaks)}, so nothing was written.")
        self.union = union_of(offer.selector, offer.old)


def propose(home: Home, name: str, paths: tuple[str, ...], selector: str | None = None) -> Acceptance:
    """Plan for those fields and the ones nested in them, or for all. `selector` was shown for the one field."""
    status, offers = _present_offers(home, name, paths)
    if selector is not None:
        if len(paths) != 1:
            raise InputError("A selector belongs to one field. Name exactly one FIELD with --selector.")
        return Acceptance(status, _shown_plan(offers, list(offers.pages), paths[0], selector), {})
    plan = offers.planner.plan(_within(offers.best().offers, paths))
    relearned = {
        path: pages
        for path in paths
        if path not in plan.served and (pages := [page for page in offers.pages if _may_relearn(offers, page, path)])
    }
    if not plan.offers and not relearned:
        raise InputError(f"No repair is on offer. `domdrift wrapper check` shows how {status.wrapper.name} stands.")
    return Acceptance(status, plan, relearned)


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
    """Accept what a page's screen showed: `selector` for the field, and `nested` for those nested in it.

    Without a selector it takes the page's own offer, or the field's present values on this page if there is none.
    With `values_only` it takes nothing but those, and only if their `problem` is still the one that was shown.
    """
    status, offers = _present_offers(home, name, (path,))
    if page.name not in offers.pages or not (present := offers.pages[page.name].fields[path].problem):
        raise _withdrawn(path)
    offer = offers.on(page.name).get(path)
    if values_only and offer:
        raise InputError(f"A repair of {path} is on offer now, so nothing was changed. See how the field stands.")
    if values_only and problem and problem.split() != present.split():
        raise InputError(f"The values of {path} have changed since they were shown. See how the field stands now.")
    if selector := selector or (offer.selector if offer else None):
        plan = _shown_plan(offers, [page.name], path, selector)
        if nested is not None and _within(plan.offers, ()) != {**nested, path: selector}:
            raise _withdrawn(path)
        accepted = Acceptance(status, plan, {})
    elif _may_relearn(offers, page.name, path):
        accepted = Acceptance(status, offers.planner.plan({}), {path: [page.name]})
    else:
        raise InputError(f"{name}.{path} finds nothing, so there is nothing to accept. Edit its selector.")
    carry_out(home, accepted)
    return accepted


def accept_chosen(
    home: Home, page: Page, name: str, path: str, selector: str, *, was: str | None, anyway: bool = False
) -> Acceptance:
    """Write a selector that the user pointed out or typed, while the field's own `was` as given."""
    status, offers = _present_offers(home, name, (path,))
    if was not in (None, next(field.selector for field in offers.selectors.walk() if field.path == path)):
        raise _edited_meanwhile(status)
    changed = offers.selectors.with_selector(path, selector)
    check_field(next(field for field in changed.walk() if field.path == path), changed.engine)
    plan = replace(offers.planner, vouched=(page.name, path)).plan({path: selector})
    if page.name not in plan.served[path]:
        raise InputError(f"It reads nothing from the latest good capture of {page.name}, so nothing was written.")
    if plan.offers[path].breaks and not anyway:
        raise BreaksPagesError(plan.offers[path])
    carry_out(home, accepted := Acceptance(status, plan, {path: [page.name]}))
    return accepted


def carry_out(home: Home, accepted: Acceptance) -> None:
    status, plan = accepted.status, accepted.plan
    if plan.offers:
        written = Findings(diff=diff_of(status.wrapper.project, plan))
        write_and_rerun(home, status.wrapper, written, partial(write_plan, home, status, plan))
    if accepted.relearned:
        pages = {part: page.name for part, page in status.parts.items() if isinstance(page, Page)}
        paths = {
            part: [path for path, own in accepted.relearned.items() if name in own] for part, name in pages.items()
        }
        relearn_fields(home, find_wrapper(home, status.wrapper.name), paths)


def _present_offers(home: Home, name: str, paths: tuple[str, ...]) -> tuple[WrapperStatus, RepairOffers]:
    wrapper = find_wrapper(home, name)
    known = [field.path for field in selectors_of(wrapper).walk()]
    if wrapper.project.fault:
        raise InputError(wrapper.project.fault)
    for path in set(paths) - set(known):
        raise InputError(f"{wrapper.name} has no field {path!r}.{nearest_hint(path, known)}")
    bring_up_to_date(home, [wrapper])
    wrapper = replace(wrapper, row=find_wrapper(home, name).row)
    with home.store.read() as db:
        status = status_of(db, wrapper)
    offers = RepairOffers(home, status)
    if any(offers.parts[part].name not in offers.pages for part in status.states.keys() - status.outdated):
        raise _edited_meanwhile(status)
    return status, offers


def _shown_plan(offers: RepairOffers, pages: list[str], path: str, selector: str) -> RepairPlan:
    for page in pages:
        if (offer := offers.on(page).get(path)) and offer.selector == selector:
            plan = offers.planner.plan(_within(offers.on(page), (path,)))
            if page in plan.served[path]:
                return plan
            raise InputError(f"{path} is repaired along with its rows. Accept the repair of those.")
    # It may have been shown as the repair of one page, before the others were fetched.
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
    """Return the selectors for those fields and the ones nested in them, or for all."""
    return {
        path: offer.selector
        for path, offer in offers.items()
        if not paths or any(f"{path}.".startswith(f"{outer}.") for outer in paths)
    }


def _may_relearn(offers: RepairOffers, page: str, path: str) -> bool:
    state = offers.pages[page].fields[path]
    return bool(state.problem and state.reading.count) and not state.reading.lack and path not in offers.on(page)


def _withdrawn(path: str) -> InputError:
    return InputError(f"That repair of {path} is no longer on offer. See how the field stands now.")


def _edited_meanwhile(status: WrapperStatus) -> InputError:
    file = status.wrapper.project.file
    return InputError(f"{file} was edited meanwhile, so nothing was written. See how its fields stand now.")
