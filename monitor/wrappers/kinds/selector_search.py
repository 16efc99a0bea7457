"""Looks for the repairs of a broken file of selectors, and says what it found."""

from dataclasses import replace
from itertools import islice

from analysis.base.page_input import PageInput
from analysis.base.secrets import hide_in
from analysis.items.findings import FieldRepair, Findings, SourceLine, sample_of
from analysis.items.recording import Answer
from analysis.selector_files.definition import Field
from analysis.selector_files.field_states import PageFields, fields_in, with_objections
from analysis.selector_files.offers import RepairPlan
from monitor.base.page_secrets import secrets_of
from monitor.home import Home
from monitor.pages.lookup import capture_with_id, stored_input
from monitor.wrappers.field_files import line_of
from monitor.wrappers.kinds.interface import Proposal
from monitor.wrappers.kinds.selector_edits import diff_of
from monitor.wrappers.kinds.selector_offers import RepairOffers, Repairs
from monitor.wrappers.kinds.selector_runs import SelectorRuns
from monitor.wrappers.status import WrapperStatus
from monitor.wrappers.stored_runs import StoredPast, readable_captures, stored_recording
from reports.messages.offer_text import effect_lines, page_names
from reports.messages.wrapper_text import repair_lines
from snapshots.tables.pages import Page

# A search takes up to a second for a page. Further pages are offered what was found for these.
_PAGES_SEARCHED = 20
_OTHER_PAGES_TRIED = 5
_RECENT_CAPTURES_TRIED = 3


def proposal_for(home: Home, status: WrapperStatus, runs: SelectorRuns) -> Proposal:
    """Seek each broken field again on its pages, and offer the selectors that serve most of them."""
    repairs: Repairs = {}
    for part in dict.fromkeys([status.worst, *status.broken]):
        home.clock.raise_if_stopping()
        if len(repairs) < _PAGES_SEARCHED:
            repairs[part] = _repairs_on(home, status, part, runs)
        else:
            borrowed = (pair for own in islice(repairs.values(), _PAGES_SEARCHED) for pair in own.items())
            repairs[part] = {path: replace(repair, old_values=[]) for path, repair in borrowed if repair.selector}
    offers = RepairOffers(home, status, repairs)
    for part, own in repairs.items():
        if (page := offers.parts.get(part)) and page.name in offers.pages:
            repairs[part] = with_objections(own, offers.planner.objections_on(page.name))
    offers = RepairOffers(home, status, repairs)
    return Proposal(_findings(home, status, offers, runs), repairs=repairs)


def _repairs_on(home: Home, status: WrapperStatus, part: str, runs: SelectorRuns) -> dict[str, FieldRepair]:
    state, page = status.broken[part], status.parts[part]
    recording, fields = stored_recording(home, state.broken_run_id), fields_in(runs.selectors, state)
    if recording is None or recording.page is None or not isinstance(page, Page) or not fields.has_all(runs.selectors):
        return {}
    past, trials = StoredPast(home, state, recording), _trials(home, status, part, page)
    repairs = {}
    for field in runs.selectors.walk():
        if fields.needs_repair(runs.selectors, field) and (
            repair := runs.repair_of(field, recording.page, state.expectation, past, trials)
        ):
            repairs[field.path] = FieldRepair(**hide_in(vars(repair), secrets_of(page), keep=("selector",)))
    return repairs


def _trials(home: Home, status: WrapperStatus, part: str, page: Page) -> dict[str, PageInput]:
    """Return the page's other captures since it broke, and the latest of the file's other pages, by name."""
    state, ids = status.broken[part], {}
    for other, its in islice(
        ((other, its) for other, its in status.states.items() if other != part), _OTHER_PAGES_TRIED
    ):
        if isinstance(given := status.parts[other], Page):
            ids[given.name] = its.capture_id
    for capture in readable_captures(home, page, _RECENT_CAPTURES_TRIED, capture_with_id(home.store, state.capture_id)):
        if state.broken_since and capture.captured_at >= state.broken_since:
            ids[f"capture {capture.id}"] = capture.id
    return {name: page_input for name, capture_id in ids.items() if (page_input := stored_input(home, capture_id))}


def _findings(home: Home, status: WrapperStatus, offers: RepairOffers, runs: SelectorRuns) -> Findings:
    project, plan, worst = status.wrapper.project, offers.best(), offers.parts[status.worst]
    names = sorted(offers.pages, key=lambda name: name != worst.name)
    lines, notes = [], []
    for field in runs.selectors.walk():
        if broken := [name for name in names if offers.pages[name].fields[field.path].problem]:
            place = f"{project.file.name}:{line_of(project.row.text, project.file, field.path)}"
            lines.append(SourceLine(place, field.selector, field.path))
            notes += _notes(field, broken, offers, is_alone=len(status.broken) == 1)
    findings = Findings(lines=lines, notes=notes, diff=diff_of(project, plan))
    if not findings.diff:
        return findings
    effects = plan.offers.values()
    own = (page.fields[path].repair for page in offers.pages.values() for path in plan.offers)
    state, repaired = status.broken[status.worst], SelectorRuns(plan.repaired, runs.limits)
    new, old = (_page_in(home, run_id) for run_id in (state.broken_run_id, state.worked_run_id))
    return replace(
        findings,
        items_patched=hide_in(sample_of(repaired.output_for(new).items), secrets_of(worst)) if new else [],
        confidence=min((repair.confidence for repair in own if repair and repair.confidence), default=None),
        works_on_old_page=bool(old and _reads_the_same(runs, repaired, plan, old)),
        left_broken=list(dict.fromkeys(name for offer in effects for name in offer.leaves_broken)),
        newly_broken=list(dict.fromkeys(name for offer in effects for name in offer.breaks)),
    )


def _notes(field: Field, broken: list[str], offers: RepairOffers, *, is_alone: bool) -> list[str]:
    shown: PageFields = offers.shown(broken[0])
    offer = offers.on(broken[0]).get(field.path)
    where = [] if is_alone else [f"{field.path} is broken on {page_names(sorted(broken))}:"]
    effects = effect_lines(offer) if offer and len(offers.pages) > 1 else []
    return [*where, *repair_lines(offers.selectors, field, shown), *effects]


def _page_in(home: Home, run_id: int | None) -> Answer | None:
    recording = stored_recording(home, run_id)
    return recording.page if recording else None


def _reads_the_same(runs: SelectorRuns, repaired: SelectorRuns, plan: RepairPlan, page: Answer) -> bool:
    before, after = (each.output_for(page).readings for each in (runs, repaired))
    return all(
        (before[path].count, before[path].values) == (after[path].count, after[path].values) for path in plan.served
    )
