"""Selectors for a broken scraper's queries, from what a user points at, and the patch that they make."""

from dataclasses import dataclass
from functools import cached_property

from analysis.base.errors import InputError
from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.items.item_comparison import field_fed_by, values_by_field
from analysis.patches.suspects import Suspect
from analysis.patches.traced_selector import selector_of
from analysis.viewing.choices import Choice, Pointer, query_choices
from monitor.home import Home
from monitor.patching.diagnosis import OpenQueries, open_queries
from monitor.pipeline.wrapper_turns import lock_name
from monitor.scrapers.source_folder import source_line
from monitor.workers.process_pool import run_in_sandbox
from monitor.wrappers.kinds.siblings import RegisteredSiblings
from monitor.wrappers.kinds.sources import kind_of
from monitor.wrappers.kinds.trial_pages import trial_pages
from monitor.wrappers.offers import offer_anew
from monitor.wrappers.registry import Wrapper
from monitor.wrappers.status import WrapperStatus, present_status
from reports.messages.scraper_text import problem_text

_NO_LONGER_BROKEN = "That line is no longer one of the broken ones. Choose another."


@dataclass(frozen=True)
class BrokenLine:
    query_id: int
    place: str
    text: str
    field: str | None
    old_value: str
    chosen: str | None  # The selector that the user has given it.


@dataclass(frozen=True)
class ChoiceOutcome:
    has_patch: bool
    open_lines: int  # Those for which no selector has been chosen yet.
    why_no_patch: str


def choose_selector(home: Home, wrapper: Wrapper, query_id: int, selector: str) -> ChoiceOutcome:
    """Keep the selector with the user's earlier ones, and offer the patch that they make in place of any other.

    Raises InputError, and keeps nothing, if they make no patch and no further line is left to point at.
    """
    # A search that is under way would otherwise end by putting its guess back.
    with home.lock(lock_name("search", wrapper.project.row.code.source), wait=True):
        return ScraperMending(home, wrapper, {query_id: selector}).offer(query_id)


def forget_selectors(home: Home, wrapper: Wrapper) -> None:
    """Drop the user's selectors, and look for a patch without them."""
    with home.lock(lock_name("search", wrapper.project.row.code.source), wait=True):
        offer_anew(home, _status_to_mend(home, wrapper), kind_of(wrapper, home.limits), {})


def _status_to_mend(home: Home, wrapper: Wrapper) -> WrapperStatus:
    status = present_status(home, wrapper)
    if status is None or not status.broken:
        raise InputError(f"{wrapper.name} is not broken, so there is nothing to patch.")
    if wrapper.project.selectors:
        raise InputError(f"{wrapper.name} lists its fields. Choose the field that the value is for.")
    if not wrapper.may_run or wrapper.project.missing_part:
        raise InputError(f"{wrapper.name} cannot be run on this machine. Use the dashboard of one that has its source.")
    return status


class ScraperMending:
    """A scraper on its worst page, with the selectors that have been chosen so far, and any that is to be tried."""

    def __init__(self, home: Home, wrapper: Wrapper, tried: dict[int, str] | None = None) -> None:
        self._home, self._status = home, _status_to_mend(home, wrapper)
        offer = self._status.wrapper.row.offer
        self._chosen = (offer.chosen if offer else {}) | (tried or {})

    @property
    def lines(self) -> list[BrokenLine]:
        """Return those that a selector could mend. Those that have been given one come last."""
        scraper, queries = self._status.wrapper.scraper, self._queries
        values = values_by_field(queries.old.items)
        lines = [
            BrokenLine(
                query_id,
                str(suspect.place),
                one_line(queries.hidden.text(source_line(scraper.source, suspect.place) or "")),
                field_fed_by(suspect.repair.old_text, values),
                one_line(queries.hidden.text(suspect.repair.old_text), 120),
                self._chosen.get(query_id),
            )
            for query_id, suspect in self._suspects.items()
        ]
        return sorted(lines, key=lambda line: line.chosen is not None)

    def choices(self, page_input: PageInput, pointer: Pointer, query_id: int) -> list[Choice]:
        queries, suspect = self._queries, self._suspects.get(query_id)
        if suspect is None or not queries.output.trace or not queries.old.trace:
            raise InputError(_NO_LONGER_BROKEN)
        rows = {row for call in suspect.old.calls for row in call.matches}
        later = [query for query in queries.old.trace.queries[suspect.number + 1 :] if query.tree == suspect.old.tree]
        gives_rows = len(rows) > 1 and any(call.scope in rows for query in later for call in query.calls)
        tree = queries.output.trace.trees[suspect.new.tree or 0]
        given = page_input, pointer, tree, suspect.old, suspect.new, gives_rows
        return run_in_sandbox(self._home.limits, "timeout", query_choices, *given)

    def offer(self, query_id: int) -> ChoiceOutcome:
        """Save the chosen selectors with the patch that they make, if any. That query's is the one being tried."""
        if query_id not in self._suspects:
            raise InputError(_NO_LONGER_BROKEN)
        if query_id not in self._queries.written:
            raise InputError("That selector changes nothing there, or the line cannot take it. Choose another.")
        open_lines = len(self._suspects.keys() - self._chosen.keys())
        kind = kind_of(self._status.wrapper, self._home.limits)
        has_patch = offer_anew(self._home, self._status, kind, self._chosen, only_with_patch=not open_lines)
        if not has_patch and not open_lines:
            raise InputError(f"With that selector the scraper does not pass: {self._why_no_patch()}.")
        return ChoiceOutcome(has_patch, open_lines, self._why_no_patch())

    def _why_no_patch(self) -> str:
        problems = [
            one_line(self._queries.hidden.text(problem_text(problem)), 200) for problem in self._queries.problems
        ]
        return "; ".join(problems[:3]) or (
            "the items are not like the earlier ones, or the scraper's other pages no longer read as they did"
        )

    @cached_property
    def _suspects(self) -> dict[int, Suspect]:
        """By the query's id. Those that find nothing come first."""
        in_order = sorted(self._queries.suspects.items(), key=lambda pair: not pair[1].is_lost)
        return {key: suspect for key, suspect in in_order if selector_of(suspect.old) and suspect.new.tree is not None}

    @cached_property
    def _queries(self) -> OpenQueries:
        wrapper = self._status.wrapper
        if not (pages := trial_pages(self._home, self._status, self._status.worst)):
            raise InputError("The capture on which it broke cannot be read. Check the page again.")
        siblings = RegisteredSiblings(self._home, wrapper)
        return open_queries(wrapper.scraper, pages[0], self._home.limits, self._chosen, siblings)
