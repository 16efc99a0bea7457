"""Takes a maintainer's word: that an output is right after all, or that an edit of the source has mended it."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from analysis.items.amounts import Presence, Range
from analysis.items.item_expectation import FieldExpectation, ItemExpectation
from analysis.items.list_checks import problems_of_list
from analysis.items.output import ScraperOutput
from analysis.items.place_expectation import PlaceExpectation
from analysis.items.problems import ItemProblem, Symptom
from analysis.items.run_checks import WHOLE, RunExpectation, judge_run
from analysis.items.scraper_state import ScraperState

_Change = Callable[[ItemExpectation, list[ItemProblem]], ItemExpectation]


def taught(usual: RunExpectation, output: ScraperOutput, problems: Sequence[ItemProblem]) -> RunExpectation | None:
    """Return what to expect if that run is right, or None if it cannot be. What was normal before still is."""
    if not all(problem.symptom.can_be_normal for problem in problems):
        return None
    widened = _changed(usual, problems, _widened).after(output)
    left = judge_run(widened, output).problems
    if any(problem.callback is None and problem.field is None for problem in left) and WHOLE not in usual.callbacks:
        return RunExpectation().after(output)  # It no longer reaches the callbacks that gave its items.
    return without_fields(widened, left).after(output) if left else widened


def after_mending(
    usual: RunExpectation,
    broken: ScraperState,
    output: ScraperOutput,
    problems: Sequence[ItemProblem],
    reread: Collection[str] = (),
) -> RunExpectation | None:
    """Return what to expect of an edited source, or None unless it has cured the symptoms of the broken one.

    A mended field may have another shape, and a field that was removed was meant to go. But one that is blank is
    not mended, and nor is one that reads other data, which the old symptom may have hidden. `reread` are the fields
    in which the edit gives other values for the recording of the break.
    """
    fields = output.profile.fields
    old = {_gist(problem) for problem in broken.problems}
    lacked = {problem.field for problem in broken.problems if problem.symptom is Symptom.MISSING}
    for problem in problems:
        if problem.symptom is Symptom.MISSING and problem.field not in fields:
            # Some scrapers leave out the key of a value that they do not find, and then no edit has removed it.
            is_cured = problem.field not in lacked or problem.field in broken.summary.digests
        elif problem.symptom is Symptom.FILL_RATE and problem.field in lacked:
            is_cured = False
        elif problem.symptom is Symptom.ELEMENT and problem.field in reread:
            is_cured = True  # Of two elements of one kind, only the maintainer knows which is right.
        else:
            is_cured = problem.symptom.can_be_normal and not problem.symptom.is_a_lack and _gist(problem) not in old
        if not is_cured or problem.symptom.shows_wrong_values:
            return None
    # A field is told with its first symptom only, so another shape can hide a worse one.
    hidden = judge_run(_changed(usual, problems, _without_shapes), output).problems
    if any(problem.symptom.shows_wrong_values for problem in hidden):
        return None
    return without_places(without_fields(usual, problems))


def with_suspects(usual: RunExpectation, problems: Sequence[ItemProblem]) -> RunExpectation:
    """Return the same, with a note of the fields that those problems show to have wrong values."""

    def noted(expectation: ItemExpectation, own: list[ItemProblem]) -> ItemExpectation:
        fields = dict(expectation.fields)
        for problem in own:
            known = fields.get(problem.field or "")
            if problem.field and known and problem.symptom.is_of_the_values and problem.symptom not in known.suspected:
                fields[problem.field] = replace(known, suspected=(*known.suspected, problem.symptom))
        return replace(expectation, fields=fields)

    return replace(_changed(usual, problems, noted), start_pages=usual.start_pages)


def without_fields(usual: RunExpectation, problems: Sequence[ItemProblem]) -> RunExpectation:
    """Return the same, but with nothing known of what those problems are about."""
    return _changed(usual, problems, _forgotten)


def without_places(usual: RunExpectation) -> RunExpectation:
    """Return the same, but with no memory of where in the page the values stood."""

    def unplaced(expectation: ItemExpectation) -> ItemExpectation:
        fields = {name: replace(known, place=PlaceExpectation()) for name, known in expectation.fields.items()}
        return replace(expectation, fields=fields, container=None)

    callbacks = {name: unplaced(known) for name, known in usual.callbacks.items()}
    lists = {name: unplaced(known) for name, known in usual.lists.items()}
    return replace(usual, callbacks=callbacks, start_pages={}, lists=lists)


def _gist(problem: ItemProblem) -> tuple[str | None, Symptom, str]:
    """Return what stays the same from day to day. Only a wrong shape can give way to another that is right."""
    wording = re.sub("“.*”", "", problem.text) if problem.symptom is Symptom.SHAPE else ""
    return problem.field, problem.symptom, wording


def _changed(usual: RunExpectation, problems: Sequence[ItemProblem], change: _Change) -> RunExpectation:
    callbacks = {
        name: change(known, [problem for problem in problems if (problem.callback or WHOLE) == name])
        for name, known in usual.callbacks.items()
    }
    lists = {name: change(known, problems_of_list(name, problems)) for name, known in usual.lists.items()}
    return replace(usual, callbacks=callbacks, start_pages={}, lists=lists)


def _widened(usual: ItemExpectation, problems: list[ItemProblem]) -> ItemExpectation:
    """Make room for what one more reading would not teach by itself."""
    fields = dict(usual.fields)
    for problem in problems:
        if problem.symptom is Symptom.FILL_RATE and problem.field in fields:
            known = fields[problem.field]
            # A fall teaches nothing until it turns, and with no lowest share there is no fall.
            fields[problem.field] = replace(known, fill=replace(known.fill, readings=0, lowest=0))
    return replace(usual, fields=fields)


def _without_shapes(usual: ItemExpectation, problems: list[ItemProblem]) -> ItemExpectation:
    """Keep of those problems' fields only what tells their own data from other data."""
    fields = dict(usual.fields)
    for name in fields.keys() & {problem.field for problem in problems}:
        known = fields[name]
        fields[name] = FieldExpectation(known.parent, values=known.values.in_any_form(), place=known.place.of_labels())
    return replace(usual, fields=fields)


def _forgotten(usual: ItemExpectation, problems: list[ItemProblem]) -> ItemExpectation:
    """Forget what was learned of the things that those problems are about."""
    fields = dict(usual.fields)
    for problem in problems:
        if problem.field is None:
            usual = replace(usual, presence=Presence(), items=Range(), repeats=None, callbacks={}, requests={})
        elif problem.field in fields:
            fields[problem.field] = FieldExpectation(fields[problem.field].parent)
    return replace(usual, fields=fields)
