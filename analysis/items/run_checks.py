"""Judges a whole run: what each callback gave, and whether the scraper or its site is at fault for what is lacking."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from analysis.base.plain_text import counted, one_line
from analysis.items.amounts import Presence, Range
from analysis.items.item_checks import data_lost, judge_items, learned_from
from analysis.items.item_expectation import ItemExpectation
from analysis.items.list_checks import Lists, list_problems, with_twins
from analysis.items.output import Failure, FailureKind, ScraperOutput, Step
from analysis.items.page_survey import joined_survey
from analysis.items.problems import ItemProblem, Symptom
from analysis.items.url_shapes import url_shape
from analysis.items.user_rules import UserRules, rule_problems

WHOLE = ""  # The name under which the run of a function or a command is judged, as it has no callbacks.
_MOST_CALLBACKS = 40
_MOST_START_PAGES = 30
# A spider that asks for each day's page may expect a 404 on some days, but not for ever.
_MOST_BLANK_RUNS = 10
_LONGEST_PROBLEM = 400
_NO_REQUEST = "it makes no request. Scrapy calls `start()`, and since 2.16 no longer `start_requests()`"
_OF_A_SHORTFALL = (Symptom.NO_ITEMS, Symptom.FEW_ITEMS, Symptom.NO_REQUESTS, Symptom.FEW_REQUESTS)


@dataclass(frozen=True)
class RunExpectation:
    """What a scraper's good runs lead us to expect of the next."""

    callbacks: dict[str, ItemExpectation] = field(default_factory=dict)  # Of all that each gives in a run.
    start_pages: dict[str, ItemExpectation] = field(default_factory=dict)  # By request, for those of the last run.
    site_errors: tuple[str, ...] = ()  # The kinds that the last good run met too.
    odd_pages: tuple[str, ...] = ()  # The kinds of page on which the last good run raised errors too.
    blank_runs: int = 0  # How many in a row met only errors that the spider expects.
    lists: Lists = field(default_factory=dict)  # A file of selectors has these in the place of callbacks.
    keys: dict[str, str] = field(default_factory=dict)  # By path, the key of each field that the lists are about.
    selectors: dict[str, str] = field(default_factory=dict)  # By path, those that the last good run had.

    @property
    def has_given_items(self) -> bool:
        return any(usual.presence.ever for usual in (*self.callbacks.values(), *self.lists.values()))

    @property
    def stale_runs(self) -> int:
        """For how many runs its data has not changed, if it used to in most."""
        every = (*self.callbacks.values(), *self.lists.values())
        return min((usual.stale_runs for usual in every if usual.is_lively), default=0)

    def after_edit(self, output: ScraperOutput) -> "RunExpectation":
        """Return what to expect of a source that has been edited, in which callbacks may have other names."""
        if output.lists:
            return self
        named = {*_by_callback(output), *(request.callback for request in output.requests)}
        gone = [name for name, usual in self.callbacks.items() if name not in named and usual.presence.ever]
        givers = [name for name, steps in _by_callback(output).items() if any(step.output.items for step in steps)]
        new = [name for name in givers if not self.callbacks.get(name, _NOTHING).presence.ever]
        if not new and not (givers and _by_callback(output).keys() - self.callbacks.keys()):
            return self
        kept = {name: usual for name, usual in self.callbacks.items() if name in givers}
        kept |= {new[0]: self.callbacks[gone[0]]} if len(new) == len(gone) == 1 else {}
        unbound = {name: replace(usual, items=Range(), callbacks={}, requests={}) for name, usual in kept.items()}
        return replace(self, callbacks=unbound, start_pages={})

    def after(self, output: ScraperOutput) -> "RunExpectation":
        """Take the run for a good one, whatever it lacks."""
        if output.lists:
            lists = {name: self.lists.get(name, _NOTHING).after(listed) for name, listed in output.lists.items()}
            return RunExpectation(
                lists=with_twins(lists, output),
                keys={path: reading.key for path, reading in output.readings.items()},
                selectors={path: reading.selector for path, reading in output.readings.items()},
            )
        read = {name: usable for name, steps in _by_callback(output).items() if (usable := _usable(steps))}
        learned = {name: self.callbacks.get(name, _NOTHING).after(_joined(steps, name)) for name, steps in read.items()}
        starts = {_key_of(step): step for steps in read.values() for step in steps if step.is_start}
        errors = {step.site_error.kind for step in output.steps if step.site_error and _is_expected(step)}
        return RunExpectation(
            dict(list((learned | self.callbacks | learned).items())[:_MOST_CALLBACKS]),
            {
                key: self.start_pages.get(key, _NOTHING).after(_joined([step], step.request.callback, is_alone=True))
                for key, step in list(starts.items())[:_MOST_START_PAGES]
                if not step.output.failure
            },
            tuple(sorted(errors)),
            tuple(sorted({_kind_of(step) for steps in read.values() for step in steps if step.output.failure})),
            self.blank_runs + 1 if errors and not output.items and not output.is_partial else 0,
        )


@dataclass(frozen=True)
class RunVerdict:
    problems: list[ItemProblem] = field(default_factory=list)  # The scraper is broken. The worst comes first.
    outage: Step | None = None  # Or else its site is down, as this step shows.
    fault: Failure | None = None  # Or else domdrift cannot tell.

    @property
    def is_good(self) -> bool:
        return not (self.problems or self.outage or self.fault)

    @property
    def lost(self) -> float:
        """The share of its data. Every callback is taken to be needed, so the one that loses most decides."""
        return share_lost(self.problems)


_NOTHING = ItemExpectation()


def learned_from_pages(outputs: Sequence[ScraperOutput]) -> RunExpectation:
    """Learn from what a wrapper gave for each capture of one page, oldest first, as `learned_from` does."""
    latest = outputs[-1]
    if not latest.lists:
        return RunExpectation({WHOLE: learned_from(outputs)})
    lists = {name: learned_from([output.lists[name] for output in outputs]) for name in latest.lists}
    for output in outputs[:-1] or outputs:
        lists = with_twins(lists, output)
    return RunExpectation(lists=lists, keys={path: reading.key for path, reading in latest.readings.items()})


def judge_run(expectation: RunExpectation, output: ScraperOutput, rules: UserRules | None = None) -> RunVerdict:
    """Judge the run of a wrapper of any kind, by what was learned and by the user's own rules."""
    if not (output.steps or output.lists or output.failure or output.refusal or expectation.has_given_items):
        return RunVerdict(fault=Failure(FailureKind.SETUP, _NO_REQUEST))
    verdict = _verdict_on(expectation, output)
    if rules and not verdict.outage and not any(problem.symptom is Symptom.FAILURE for problem in verdict.problems):
        verdict = replace(verdict, problems=_with_rule_problems(verdict.problems, rules, output))
    failures = (output.failure, *(step.output.failure for step in output.steps))
    if verdict.is_good and (output.items or not output.refusal):
        return verdict
    if fault := next((failure for failure in failures if failure and failure.kind.is_ours), output.refusal):
        return RunVerdict(fault=fault)
    shortened = [replace(problem, text=one_line(problem.text, _LONGEST_PROBLEM)) for problem in verdict.problems]
    return replace(verdict, problems=sorted(shortened, key=lambda problem: -problem.lost))


def share_lost(problems: list[ItemProblem]) -> float:
    names = {problem.callback for problem in problems}
    return max((data_lost([problem for problem in problems if problem.callback == name]) for name in names), default=0)


def _verdict_on(expectation: RunExpectation, output: ScraperOutput) -> RunVerdict:
    if output.lists:
        return RunVerdict(list(list_problems(expectation.lists, output)))
    groups = _by_callback(output)
    if output.failure and WHOLE not in groups:
        return RunVerdict([ItemProblem(None, Symptom.FAILURE, output.failure.message, 1)])
    problems: list[ItemProblem] = []
    outages: list[Step] = []
    for name, steps in groups.items():
        usual, usable = expectation.callbacks.get(name, _NOTHING), _usable(steps)
        failing = [step for step in steps if step.site_error and step not in usable]
        own_problems = list(_callback_problems(expectation, name, usable) if usable else _dropped(usual, name, steps))
        if name == WHOLE:
            is_explained = bool(
                own_problems and steps[0].site_error and steps[0].site_error.kind not in expectation.site_errors
            )
            failing = steps if is_explained else []
        elif usable:
            is_short = bool(own_problems) and all(problem.symptom in _OF_A_SHORTFALL for problem in own_problems)
            is_explained = is_short and sum(not _is_expected(step) for step in failing) >= len(usable)
        else:
            is_explained = bool(failing) and _is_outage(expectation, usual, failing, output)
        if is_explained:
            outages += failing
        else:
            problems += own_problems or _start_page_problems(expectation, name, usable)
            outages += [step for step in failing if _has_lost_a_start_page(expectation, step)]
    if problems or outages:
        return RunVerdict(problems, None if problems else outages[0])
    return RunVerdict(list(_no_items(expectation, output)))


def _with_rule_problems(problems: list[ItemProblem], rules: UserRules, output: ScraperOutput) -> list[ItemProblem]:
    """Add the user's rules that the run breaks. Each takes the place of what was learned of the same thing."""
    groups = _by_callback(output)
    if output.is_partial or (WHOLE not in groups and _may_reach(rules.min_items, output)):
        rules = replace(rules, min_items=0)
    givers = [name for name, steps in groups.items() if name != WHOLE and any(step.output.items for step in steps)]
    broken = [replace(problem, callback=next(iter(givers), None)) for problem in rule_problems(rules, output.items)]
    fields = {problem.field for problem in broken} - {None}
    return [*broken, *(problem for problem in problems if problem.field not in fields)]


def _may_reach(items: int, output: ScraperOutput) -> bool:
    """Tell whether the whole crawl, of which that is a sample, may give so many items."""
    if output.start_requests > sum(step.is_start for step in output.steps):
        return True
    groups, taken = _by_callback(output), {step.request.sent for step in output.steps}
    most = len(output.items)
    for request in {request for request in output.requests if request.sent not in taken}:
        alike = groups.get(request.callback or WHOLE)
        if not alike or any(step.output.requests for step in alike):
            return True
        most += max(1, *(len(step.output.items) for step in alike))
    return most >= items


def _callback_problems(expectation: RunExpectation, name: str, steps: list[Step]) -> Iterator[ItemProblem]:
    usual = expectation.callbacks.get(name, _NOTHING)
    if name == WHOLE:
        yield from judge_items(usual, steps[0].output)
        return
    failed = _newly_failed(expectation, steps)
    for step in failed[:1]:
        assert step.output.failure
        share = sum(bool(visited.output.failure) for visited in steps) / len(steps)
        yield ItemProblem(None, Symptom.FAILURE, step.output.failure.message, round(share, 3), name)
    for problem in () if failed else judge_items(_without_short_paging(usual, name, steps), _joined(steps, name)):
        yield replace(problem, callback=name)


def _newly_failed(expectation: RunExpectation, steps: list[Step]) -> list[Step]:
    """One odd page among the samples is no break. Most of a kind are, and so is a start page that used to work."""
    kinds: dict[str, list[Step]] = defaultdict(list)
    for step in steps:
        kinds[_kind_of(step)].append(step)
    failed = [step for step in steps if step.output.failure]
    if len(failed) == len(steps):
        return failed
    widespread = {
        kind
        for kind, alike in kinds.items()
        if expectation.callbacks
        and kind not in expectation.odd_pages
        and sum(bool(step.output.failure) for step in alike) > max(len(alike) / 2, 1)
    }
    return [
        step
        for step in failed
        if _kind_of(step) in widespread
        or _key_of(step) in expectation.start_pages
        or (step.is_start and expectation.callbacks and _kind_of(step) not in expectation.odd_pages)
    ]


def _start_page_problems(expectation: RunExpectation, name: str, steps: list[Step]) -> list[ItemProblem]:
    """One start page of several can break by itself, and all the others hide that in the sum."""
    for step in steps if len(steps) > 1 else ():
        usual = expectation.start_pages.get(_key_of(step))
        if (
            usual
            and not step.site_error
            and (step_problems := judge_items(usual, _joined([step], name, is_alone=True)))
        ):
            where = f", on {step.request.url}"
            return [
                replace(problem, text=problem.text + where, lost=problem.lost / len(steps), callback=name)
                for problem in step_problems
            ]
    return []


def _dropped(usual: ItemExpectation, name: str, steps: list[Step]) -> Iterator[ItemProblem]:
    dropped = [step for step in steps if step.dropped]
    if usual.presence.is_due or any(presence.is_due for presence in usual.callbacks.values()):
        for step in dropped[: len(dropped) == len(steps)]:
            text = f"no request for {name} gets through, such as {step.request.url}: {step.dropped}"
            yield ItemProblem(None, Symptom.DROPPED, text, 1, name)


def _is_outage(expectation: RunExpectation, usual: ItemExpectation, failing: list[Step], output: ScraperOutput) -> bool:
    """Tell whether it matters that a callback got nothing but errors."""
    if not usual.seen:  # Errors on a side path are nobody's problem.
        return not output.items and not all(map(_is_expected, failing))
    if not all(map(_is_expected, failing)):
        return usual.presence.ever or not output.items
    was_there = any(_key_of(step) in expectation.start_pages for step in failing)
    return not output.items and (was_there or expectation.blank_runs >= _MOST_BLANK_RUNS)


def _has_lost_a_start_page(expectation: RunExpectation, step: Step) -> bool:
    usual = expectation.start_pages.get(_key_of(step), _NOTHING)
    return not _is_expected(step) and (usual.presence.ever or bool(usual.callbacks))


def _no_items(expectation: RunExpectation, output: ScraperOutput) -> Iterator[ItemProblem]:
    """The callbacks that give the items may not have been reached, though none of the others falls short."""
    if output.has_items or output.is_partial:
        return
    reached = {name for name, steps in _by_callback(output).items() if any(step.is_reached for step in steps)}
    due = [name for name, usual in expectation.callbacks.items() if usual.presence.is_due]
    may_be_empty = any(
        presence.longest_absence or presence.run < 0
        for name in reached
        for presence in expectation.callbacks.get(name, _NOTHING).callbacks.values()
    )
    is_blank = any(step.site_error and _is_expected(step) for step in output.steps)
    if due and reached.isdisjoint(due) and not may_be_empty and not is_blank:
        cause = f"its {counted(len(output.steps), 'request')} never led to {due[0]}" if output.steps else _NO_REQUEST
        yield ItemProblem(None, Symptom.NO_ITEMS, f"it gives no items: {cause}", 1)


def _by_callback(output: ScraperOutput) -> dict[str, list[Step]]:
    groups = defaultdict(list)
    for step in output.steps:
        groups[step.request.callback or WHOLE].append(step)
    return groups


def _usable(steps: list[Step]) -> list[Step]:
    """Return the steps that show what the callback makes of its pages. An error page that gave nothing does not."""
    return [
        step
        for step in steps
        if not step.request.callback
        or step.output.items
        or (step.output.requests and _is_expected(step))
        or ((step.is_reached or step.output.failure) and not step.site_error)
    ]


def _is_expected(step: Step) -> bool:
    """Tell whether the scraper took the site's error in its stride."""
    is_handled = step.is_reached or bool(step.output.items or step.output.requests)
    return is_handled and not step.output.failure


def _joined(steps: list[Step], callback: str | None, *, is_alone: bool = False) -> ScraperOutput:
    """Return all that the steps gave. For one page alone, a link to its next page is left out, as lists shrink."""
    if callback in (None, WHOLE):
        return steps[0].output
    requests = [request for step in steps for request in step.output.requests]
    if is_alone and any(step.output.items for step in steps):
        requests = [request for request in requests if request.callback != callback]
    surveys = [step.output.survey for step in steps if step.output.survey]
    survey = joined_survey(surveys) if len(surveys) == len(steps) else None
    return ScraperOutput([item for step in steps for item in step.output.items], requests, survey=survey)


def _without_short_paging(usual: ItemExpectation, callback: str, steps: list[Step]) -> ItemExpectation:
    """A list that has had only two pages may well shrink to one."""
    if callback in usual.requests and usual.requests[callback].least < 2 and any(step.output.items for step in steps):
        return replace(usual, callbacks=usual.callbacks | {callback: Presence()})
    return usual


def _key_of(step: Step) -> str:
    return " ".join(filter(None, step.request.sent))[:300] if step.is_start else ""


def _kind_of(step: Step) -> str:
    return f"{step.request.callback} {url_shape(step.request.url)}"
