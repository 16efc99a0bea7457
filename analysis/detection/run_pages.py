"""What becomes of an outage on a page that a scraper reads, where the scraper's run has the last word."""

from analysis.base.outages import Cause
from analysis.base.page_input import AnalysisOptions, PageInput
from analysis.base.verdicts import Verdict
from analysis.detection.assessment import Assessment, assess
from analysis.detection.page_state import PageState

_WALLS = frozenset({Cause.BOT_CHALLENGE, Cause.LOGIN_WALL, Cause.CONSENT_WALL, Cause.ERROR_PAGE})
_NOT_THE_PAGE = _WALLS | {Cause.FETCH_FAILED, Cause.ERROR_STATUS, Cause.CUT_OFF, Cause.DAMAGED_BODY}


def for_a_scraper(outage: Assessment, status: int | None, *, is_answer: bool) -> Assessment:
    """Return a verdict with no measures in the place of the outage, unless the capture is plainly not the page.

    A capture that is the answer to a scraper's own request is never an outage by itself.
    """
    is_plainly_down = outage.cause in _NOT_THE_PAGE or status not in (None, 200, 304)
    if outage.cause is Cause.DAMAGED_BODY or (is_plainly_down and not is_answer):
        return outage
    return Assessment(Verdict.CONTENT, f"not measured, and left to its scraper: {outage.reason}")


def wall_in(page_input: PageInput) -> str | None:
    """Return what stands in the page's place, if it is plainly a wall."""
    assessment = assess(page_input, None, None, PageState(), AnalysisOptions())[0]
    return assessment.reason if assessment.cause in _WALLS else None
