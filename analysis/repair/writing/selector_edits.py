"""Small edits to a broken selector. They keep the conditions that its author wrote, which no page can show us."""

import re
from collections.abc import Iterator

from analysis.dom.element_query import Language
from analysis.extraction.selector import Selector
from analysis.extraction.selector_syntax import branches, masked, steps, union

Steps = list[tuple[str, str]]

_TESTS = {"css": re.compile(r"[.#][\w-]+|\[_*\]|:[\w-]+(?:\(_*\))?"), "xpath": re.compile(r"\[_*\]")}
_WHOLE_CLASS = re.compile(r"""@class\s*=\s*(["'])([^"']*)\1""")
_TAG = re.compile(r"(?<![\w-])[a-zA-Z][a-zA-Z0-9]*(?![\w(:-])")
_MOST_STEPS = 12


def loosened(selector: Selector) -> Iterator[Selector]:
    """Yield edits that leave out a step or a test, or ask for less. A step is edited in each branch that has it."""
    language, paths = selector.language, _paths(selector)
    for step in dict.fromkeys(step for path in paths for _, step in path):
        for other in dict.fromkeys(_looser_steps(step, language)):
            yield _written(selector, [[(joint, other if own == step else own) for joint, own in p] for p in paths])
        yield _written(selector, [_without(path, step, language) for path in paths])
    anywhere = _descendant(language)
    for place in range(1, max(map(len, paths), default=0)):
        if any(path[place][0].strip() in ("/", ">") for path in paths if len(path) > place):
            yield _written(
                selector, [[(anywhere if n == place else j, step) for n, (j, step) in enumerate(p)] for p in paths]
            )


def with_any_last_tag(selector: Selector) -> Selector:
    """Return the selector with `*` for the tag of its last step: `//td[3]/*` for `//td[3]/a`."""
    paths = [[*head, (joint, re.sub(r"^\w+(?![\w(:-])", "*", last))] for *head, (joint, last) in _paths(selector)]
    return _written(selector, paths)


def tails(selector: Selector) -> Iterator[tuple[str, str]]:
    """Yield each way to cut a branch in two, the longest tail first: the head, and the tail with its joint."""
    for path in _paths(selector):
        for place in range(1, len(path)):
            yield _joined(path[:place]), _joined(path[place:])


def last_steps(selector: Selector) -> Selector | None:
    """Return a selector for the elements that pass the last step's tests, wherever they are."""
    lasts = [path[-1][1] for path in _paths(selector) if "::" not in path[-1][1] and path[-1][1][0] not in "(."]
    anywhere = "" if selector.language == "css" else "//"
    finder = union([anywhere + step for step in lasts], selector.language)
    return Selector(selector.language, finder) if lasts else None


def has_tests(selector: Selector) -> bool:
    """Tell whether the selector asks for more than tags."""
    return bool(_TESTS[selector.language].search(masked(selector.finder, selector.language)))


def renamed(old: Selector, edited: Selector, step: str) -> Selector | None:
    """Return the edit with that last step, where it has left a bare tag of one that had a name."""
    before, after = _paths(old), _paths(edited)
    if len(before) != 1 or len(after) != 1:
        return None
    *head, (joint, last) = after[0]
    if last == before[0][-1][1] or not re.fullmatch(r"[\w*]+", last):
        return None
    return _written(edited, [[*head, (joint, step)]])


def _paths(selector: Selector) -> list[Steps]:
    paths = [steps(branch, selector.language) for branch in branches(selector.finder, selector.language)]
    return [path for path in paths if 0 < len(path) <= _MOST_STEPS]


def _looser_steps(step: str, language: Language) -> Iterator[str]:
    if step.startswith("("):
        return
    mask = masked(step, language)
    tests = list(_TESTS[language].finditer(mask))
    for test in tests:
        yield (step[: test.start()] + step[test.end() :]) or "*"
    if tests and (tag := _TAG.search(mask[: tests[0].start()])):
        yield step[: tag.start()] + ("*" if language == "xpath" else "") + step[tag.end() :]
    if language == "xpath" and (whole := _WHOLE_CLASS.search(step)):
        before, after = step[: whole.start()], step[whole.end() :]
        quote, names = whole[1], whole[2].split()[:4]
        for name in names:
            yield f"{before}contains(@class, {quote}{name}{quote}){after}"
        for name in names if len(names) > 1 else ():  # As a whole word, where other classes begin alike.
            yield before + f"contains(concat(' ', @class, ' '), ' {name} ')".replace("'", quote) + after


def _without(path: Steps, step: str, language: Language) -> Steps:
    place = next((place for place, (_, own) in enumerate(path[:-1]) if own == step), None)
    if place is None or step == ".":
        return path
    joint = "" if language == "css" and not place else _descendant(language)
    return [*path[:place], (joint, path[place + 1][1]), *path[place + 2 :]]


def _descendant(language: Language) -> str:
    return " " if language == "css" else "//"


def _joined(path: Steps) -> str:
    return "".join(joint + step for joint, step in path)


def _written(selector: Selector, paths: list[Steps]) -> Selector:
    return selector.finding(union(list(map(_joined, paths)), selector.language))
