"""Selectors for a broken scraper's queries, from what a user points at, and the patch that they make."""

from dataclasses import dataclass

from analysis.base.errors import InputError
from analysis.base.page_input import PageInput
from analysis.base.plain_text import one_line
from analysis.items.item_comparison import field_fed_by, values_by_field
from analysis.patches.suspects import Suspect
from analysis.patches.traced_selector import selector_of
from analysis.viewing.choices import Choice, Pointer, query_choices
from monitor.home import Home
from monitor.patching.diagnosis import OpenQueries, open_queries
from monitor.scrapers.source_folder import look_at, source_line
from monitor.workers.process_pool import run_in_sandbox
from monitor.wrappers.projects import RegisteredScraper
from monitor.wrappers.scraper_offers import offer_anew
from monitor.wrappers.scraper_status import ScraperStatus, present_status
from monitor.wrappers.siblings import RegisteredSiblings
from monitor.wrappers.trial_pages import trial_pages
from reports.messages.scraper_text import problem_text


@dataclass(frozen=True)
class BrokenLine:
    number: int  # Of its query in the trace of the last good capture.
    place: str
    text: str
    field: str | None
    old_value: str


class ScraperMending:
    """A scraper on its worst page, with the selectors that have been chosen so far."""

    def __init__(self, home: Home, found: RegisteredScraper, chosen: dict[int, str]) -> None:
        status = present_status(home, found)
        if status is None or not status.broken:
            raise InputError(f"{found.name} is not broken, so there is nothing to patch.")
        if not found.may_run or found.project.missing_part:
            raise InputError(
                f"{found.name} cannot be run on this machine. Use the dashboard of one that has its source."
            )
        self._home, self._chosen = home, chosen
        self.status: ScraperStatus = status
        self.capture_id = status.broken[status.worst].capture_id
        self._open: OpenQueries | None = None

    @property
    def lines(self) -> list[BrokenLine]:
        """Those that a selector could mend."""
        scraper, values = self.status.found.scraper, values_by_field(self._queries().old.items)
        return [
            BrokenLine(
                one.number,
                str(one.place),
                one_line(self._queries().hidden.text(source_line(scraper.source, one.place) or "")),
                field_fed_by(one.repair.old_text, values),
                one_line(self._queries().hidden.text(one.repair.old_text), 120),
            )
            for one in self._suspects()
        ]

    def choices(self, page_input: PageInput, pointer: Pointer, number: int) -> list[Choice]:
        queries = self._queries()
        suspect = next((one for one in self._suspects() if one.number == number), None)
        if suspect is None or not queries.output.trace or not queries.old.trace:
            raise InputError("That line is no longer one of the broken ones. Choose another.")
        rows = {row for call in suspect.old.calls for row in call.matches}
        later = [one for one in queries.old.trace.queries[number + 1 :] if one.tree == suspect.old.tree]
        gives_rows = len(rows) > 1 and any(call.scope in rows for one in later for call in one.calls)
        tree = queries.output.trace.trees[suspect.new.tree or 0]
        given = page_input, pointer, tree, suspect.old, suspect.new, gives_rows
        return run_in_sandbox(self._home.limits, "timeout", query_choices, *given)

    def offer_patch(self) -> bool:
        """True if the chosen selectors make a patch that passes every check. That is then the one on offer."""
        if self._queries().unwritten:
            raise InputError("That selector changes nothing there, or the line cannot take it. Choose another.")
        return offer_anew(
            self._home, self.status, look_at(self.status.found.scraper), self._chosen, only_with_patch=True
        )

    def why_no_patch(self) -> str:
        problems = [one_line(self._queries().hidden.text(problem_text(one)), 200) for one in self._queries().problems]
        return "; ".join(problems[:3]) or (
            "the items are not like the earlier ones, or the scraper's other pages no longer read as they did"
        )

    def _suspects(self) -> list[Suspect]:
        found = [one for one in self._queries().suspects if selector_of(one.old) and one.new.tree is not None]
        return sorted(found, key=lambda one: not one.is_lost)

    def _queries(self) -> OpenQueries:
        if self._open is None:
            if not (pages := trial_pages(self._home, self.status, self.status.worst)):
                raise InputError("The capture on which it broke cannot be read. Check the page again.")
            self._open = open_queries(
                self.status.found.scraper,
                pages[0],
                self._home.limits,
                self._chosen,
                RegisteredSiblings(self._home, self.status.found),
            )
        return self._open
