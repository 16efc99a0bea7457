"""Has the pages of a run surveyed for the values that the scraper read from them."""

from collections import Counter
from dataclasses import replace

from analysis.base.page_input import PageInput
from analysis.items.output import ScraperOutput, Step
from analysis.items.page_survey import PageSurvey
from analysis.items.recording import Answer
from analysis.items.surveying import survey_lists
from monitor.config.limits import Limits
from monitor.scrapers.run_log import Result
from monitor.workers.process_pool import LimitError, run_in_sandbox

# A survey costs more than the rest of a check, so larger runs and pages are judged by their items alone.
_MOST_PAGES_FOR_A_CALLBACK = 10
_LARGEST_PAGE = 3_000_000


def surveyed(result: Result, limits: Limits) -> Result:
    """Return the result with a survey in the output of each step whose items came from one known page."""
    output, recording = result.output, result.recording
    pages = Counter(step.request.callback for step in output.steps)
    givers = {step.request.callback for step in output.steps if step.output.items}

    def is_wanted(step: Step) -> bool:
        callback = step.request.callback
        if callback is None:
            return len(recording.visits) + bool(recording.page) == 1
        is_of_items = callback in givers or not (givers or step.output.requests)
        return is_of_items and step.visit is not None and pages[callback] <= _MOST_PAGES_FOR_A_CALLBACK

    steps = [
        replace(step, output=with_survey(step.output, recording.page_of(step.visit), limits))
        if is_wanted(step) and not step.site_error
        else step
        for step in output.steps
    ]
    # A function's run is its one step.
    survey = steps[0].output.survey if steps and steps[0].request.callback is None else None
    return replace(result, output=replace(output, steps=steps, survey=survey))


def surveys_of(page: Answer, lists: dict[str, dict[str, list[str]]], limits: Limits) -> dict[str, PageSurvey] | None:
    """Return where each list's values stand in the page, or None if the page is beyond a survey."""
    if len(page.body) > _LARGEST_PAGE:
        return None
    try:
        page_input = PageInput(page.body, content_type=page.header("content-type"))
        return run_in_sandbox(limits, "timeout", survey_lists, page_input, lists)
    except LimitError:
        return None


def with_survey(output: ScraperOutput, page: Answer | None, limits: Limits) -> ScraperOutput:
    """Return the output with a survey of the one page that it came from, if that can be made."""
    if page is None or output.failure:
        return output
    surveys = surveys_of(page, {"": output.profile.values_to_find}, limits)
    return replace(output, survey=surveys[""]) if surveys else output
