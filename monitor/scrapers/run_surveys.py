"""Has the pages of a run surveyed for the values that the scraper read from them."""

from collections import Counter
from dataclasses import replace

from analysis.base.page_input import PageInput
from analysis.items.item_profile import values_to_find
from analysis.items.output import ScraperOutput, Step
from analysis.items.recording import Recording
from analysis.items.surveying import survey_page
from monitor.config.limits import Limits
from monitor.scrapers.run_log import Result
from monitor.workers.process_pool import LimitError, run_in_sandbox

# A survey costs about as much as parsing the page twice, so larger runs and pages are judged by their items alone.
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
        replace(step, output=_with_survey(step, recording, limits)) if is_wanted(step) else step
        for step in output.steps
    ]
    # A function's run is its one step.
    survey = steps[0].output.survey if steps and steps[0].request.callback is None else None
    return replace(result, output=replace(output, steps=steps, survey=survey))


def _with_survey(step: Step, recording: Recording, limits: Limits) -> ScraperOutput:
    answer = recording.page_of(step.visit)
    if answer is None or step.output.failure or step.site_error or len(answer.body) > _LARGEST_PAGE:
        return step.output
    page = PageInput(answer.body, content_type=answer.header("content-type"))
    try:
        survey = run_in_sandbox(limits, "timeout", survey_page, page, values_to_find(step.output))
    except LimitError:
        return step.output
    return replace(step.output, survey=survey)
