"""Selectors for a value that a user points to, and sturdier ones for a field that they have."""

from itertools import islice

from analysis.base.page_input import Sample
from analysis.dom.element_query import Language
from analysis.extraction.document import Document, Spot
from analysis.extraction.engines import EngineName
from analysis.extraction.selector import Selector
from analysis.repair.list_items import peers
from analysis.repair.selector_generator import write_selectors
from analysis.wrappers.definition import Wrapper
from analysis.wrappers.extractor import document_of

_PLACES_TRIED = 3
_ALTERNATIVES = 6
_VALUE_ATTRIBUTES = ("content", "href", "src", "value", "datetime", "title", "alt")


def suggest(sample: Sample, text: str, engine: EngineName, language: Language) -> list[str]:
    """For the first places that show the text, and for their whole lists where they are in one."""
    document = document_of(sample, engine)
    found: list[Selector] = []
    for spot, attribute in _places(document, " ".join(text.split()))[:_PLACES_TRIED]:
        if attribute:
            reading = f"::attr({attribute})" if language == "css" else f"/@{attribute}"
        elif spot.text == document.model.text_of(spot, len(spot.text) + 9):
            reading = "::text" if language == "css" else "/text()"
        else:
            reading = " ::text" if language == "css" else "//text()"
        like = [spot] if attribute == "content" else peers(document.model, [spot])
        for targets in [like, [spot]] if len(like) > 2 else [[spot]]:
            found += islice(write_selectors(document, targets, Selector(language, "", reading, attribute)), 2)
    return list(dict.fromkeys(map(str, found)))


def alternatives(wrapper: Wrapper, path: str, sample: Sample) -> list[str]:
    """Other selectors for just what the field finds on this page, the sturdiest by their looks first."""
    document = document_of(sample, wrapper.engine)
    target = next(field for field in wrapper.walk() if field.path == path)
    scopes = None
    for outer in wrapper.above(target):
        scopes = document.spots(Selector.read(outer.selector), scopes)
    selector = Selector.read(target.selector)
    spots = document.spots(selector, scopes)
    return (
        [str(other) for other in islice(write_selectors(document, spots, selector, scopes), _ALTERNATIVES)]
        if spots
        else []
    )


def _places(document: Document, text: str) -> list[tuple[Spot, str | None]]:
    """The innermost elements that show it, the exact ones first; failing those, attributes that hold it."""
    model, wanted = document.model, text.casefold().replace(" ", "")
    holding = {
        spot: own for spot in model.spots if wanted in (own := model.text_of(spot, 5_000).casefold().replace(" ", ""))
    }
    innermost = [
        spot for spot in holding if not any(child in holding for child in spot.children) and spot.tag != "html"
    ]
    innermost.sort(key=lambda spot: (spot.tag == "title", holding[spot] != wanted))
    in_attributes = [
        (spot, name) for spot in model.spots for name in _VALUE_ATTRIBUTES if spot.attributes.get(name) == text
    ]
    return [*((spot, None) for spot in innermost), *in_attributes]
