"""Runs a whole selector as Scrapy would, and works back from its results to their elements."""

from typing import Any, NamedTuple

from analysis.base.errors import InputError
from analysis.base.plain_text import spaced
from analysis.extraction.engines import Engine, as_parsel_gives, whole_text
from analysis.extraction.selector import PATH_STEP, Selector


class Match(NamedTuple):
    native: Any
    value: str  # With its white space tidied.
    is_element: bool = False  # The element itself was selected, so Scrapy would give its markup.


_UNJOINED = Match(None, "")


def find_matches(engine: Engine, selector: Selector, within: Any) -> list[Match]:
    """There are some exactly when parsel has results. The texts that are read from one element make one value."""
    if selector.is_absolute and ":" in selector.finder:
        found = _at_path(engine.root, selector.finder)
        return find_matches(engine, selector.finding("."), found[0]) if found else []
    results = engine.run(selector.language, selector.query, within)
    if results and not _is_node(results[0]):
        source = next(iter(found_by_finder(engine, selector, within)), within)
        return [Match(source, spaced([as_parsel_gives(result)])) for result in results]
    subjects = _subjects(engine, selector, within) if results and selector.extent != "own" else {}
    matches: list[Match] = []
    texts: dict[Any, tuple[int, list[str]]] = {}
    for result in results:
        is_text = isinstance(result, str)
        if not is_text and _is_element(result):
            matches.append(Match(result, whole_text(result), is_element=True))
            continue
        native = subjects.get(_identity(result)) if subjects else None
        if native is None and (native := _owner(result)) is None:
            native = within
        if not is_text:
            matches.append(Match(native, spaced([as_parsel_gives(result)])))
        elif getattr(result, "is_attribute", False):
            matches.append(Match(native, result.strip()))
        elif native in texts:
            texts[native][1].append(result)
        else:
            texts[native] = len(matches), [result]
            matches.append(_UNJOINED)
    # `p ::text` is the text of the p, in which <b>12</b>.50 is one word. `p *::text` asks for it piece by piece.
    glue = "" if selector.extent == "inside" and "*" not in selector.ending else " "
    for native, (place, pieces) in texts.items():
        matches[place] = Match(native, " ".join(glue.join(pieces).split()))
    return matches


def _at_path(root: Any, path: str) -> list[Any]:
    """By hand, because XPath cannot name an element such as `fb:like`, and the paths that we print must work."""
    found = [root]
    for tag, place in PATH_STEP.findall(path)[1:]:
        children = [child for child in found[0] if _is_element(child) and child.tag.lower() == tag.lower()]
        if not (found := children[int(place) - 1 : int(place)]):
            break
    return found


def _subjects(engine: Engine, selector: Selector, within: Any) -> dict[Any, Any]:
    """For a text that is inside or beside an element that the finder gives, the first such element."""
    ending = selector.finding("." if selector.language == "xpath" else ":scope")
    subjects: dict[Any, Any] = {}
    for element in found_by_finder(engine, selector, within):
        for result in engine.run(selector.language, ending.finder + ending.ending, element):
            subjects.setdefault(_identity(result), element)
    return subjects


def found_by_finder(engine: Engine, selector: Selector, within: Any) -> list[Any]:
    """The elements that it would read from, whether or not they have what its ending asks for."""
    try:
        return list(filter(_is_element, engine.run(selector.language, selector.finder, within)))
    except InputError:  # The whole is valid, but it is not of a form that we can take apart.
        return []


def _is_element(result: Any) -> bool:
    return isinstance(getattr(result, "tag", None), str)


def _is_node(result: Any) -> bool:
    return hasattr(result, "tag") or (hasattr(result, "getparent") and result.getparent() is not None)


def _identity(result: Any) -> Any:
    return (result.getparent(), result.is_tail, result.attrname) if hasattr(result, "is_tail") else result


def _owner(result: Any) -> Any:
    """lxml hangs a text that follows an element on that element, and not on their parent."""
    parent = result.getparent() if hasattr(result, "getparent") else None
    return parent.getparent() if getattr(result, "is_tail", False) and parent is not None else parent
