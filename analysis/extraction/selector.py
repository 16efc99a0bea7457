"""A selector as written, which is what is run, and its parts, from which a repair writes another like it."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Literal

from analysis.dom.class_names import is_handwritten
from analysis.dom.element_query import Language, split_selector
from analysis.extraction.selector_syntax import branches, cut, masked, union

PATH_STEP = re.compile(r"/([a-zA-Z][\w.-]*(?::[\w.-]+)*)\[([1-9]\d{0,8})\]")
ABSOLUTE_PATH = re.compile(rf"/html\[1\](?:{PATH_STEP.pattern})*")
# These four are matched against masked text.
_CSS_ENDING = re.compile(r"(?:(?<=[^\s>+~])\s+\*?)?::(?:text|attr\(_*\))$")
_XPATH_ENDING = re.compile(
    r"(?:^|//?)\s*(?:(?:[a-z-]+::)?(?:text|comment)\(\)|(?:@|attribute::)[\w:.*-]+)(?:\s*\[_*\])*$"
)
_CALL = re.compile(r"(?!(?:id|text|node|comment)\()[\w:-]+\s*\(_*\)")
_GROUP = re.compile(r"\(_*\)(?:\s*\[_*\])*")
_LITERAL = re.compile(r"""\s*(?:"[^"]*"|'[^']*'|[\d.]*\d)\s*""")
_ATTRIBUTE = re.compile(r"""::attr\(\s*["']?([^)"'\s]+)["']?\s*\)|/@([\w:.-]+)""")
_POSITION = re.compile(r"(?<!\))\[\d+\]|:nth-|:(?:first|last)-(?:child|of-type)")
_DEEPEST_NESTING = 8


@dataclass(frozen=True)
class Selector:
    """In `normalize-space(//h1/text())`, `//h1` is the finder and `/text()` the ending. The call is their frame."""

    language: Language
    finder: str
    ending: str = ""  # Empty where the element itself is wanted.
    frame: tuple[str, str] = ("", "")
    written: str = ""  # Each branch of a union can have an ending of its own, so the parts do not always add up to it.

    @staticmethod
    @lru_cache(maxsize=2_000)
    def read(text: str) -> "Selector":
        language, query = split_selector(text)
        parts = _with_frame(query) if language == "xpath" else _without_frame(query, language)
        return replace(parts, written=query)

    @cached_property
    def query(self) -> str:
        """What parsel is given."""
        if self.written:
            return self.written
        whole = union([branch + self.ending for branch in branches(self.finder, self.language)], self.language)
        return self.frame[0] + whole + self.frame[1]

    def __str__(self) -> str:
        return self.query if split_selector(self.query)[0] == self.language else f"{self.language}:{self.query}"

    def finding(self, finder: str) -> "Selector":
        return replace(self, finder=finder, written="")

    def reading(self, attribute: str | None) -> "Selector":
        """With an ending for that attribute, or for all the element's text."""
        endings = (f"::attr({attribute})", " ::text") if self.language == "css" else (f"/@{attribute}", "//text()")
        return replace(self, ending=endings[attribute is None], written="")

    @cached_property
    def attribute(self) -> str | None:
        """The one that it reads of the element itself, if it does no more than that."""
        found = _ATTRIBUTE.fullmatch(self.ending)
        return found and (found[1] or found[2])

    @cached_property
    def extent(self) -> Literal["own", "inside", "beside"]:
        """Where the ending looks, from the element that the finder gives."""
        if re.match(r"/*\s*(?:following|preceding)", self.ending):
            return "beside"
        return "inside" if re.match(r"\s|//|/\s*descendant", self.ending) else "own"

    @cached_property
    def is_absolute(self) -> bool:
        """It names one element by every step to it."""
        return bool(ABSOLUTE_PATH.fullmatch(self.finder))

    @property
    def is_brittle(self) -> bool:
        """By its looks: it leans on positions, or on names that a build tool made."""
        names = re.findall(r"""(?:[.#]|(?:class|id)\W+)(-?[A-Za-z_][\w-]*)""", self.finder)
        return self.is_positional or not all(map(is_handwritten, names))

    @property
    def is_positional(self) -> bool:
        """It counts its way to the element, so that what it finds says little about what was meant."""
        steps = len(_POSITION.findall(self.finder))
        return steps > 1 or (steps == 1 and not re.search(r"@|[.#][a-zA-Z_]|\[[a-z]", self.finder))


def _with_frame(query: str, depth: int = 0) -> Selector:
    mask = masked(query, "xpath")
    if depth < _DEEPEST_NESTING and (_CALL.fullmatch(mask) or _GROUP.fullmatch(mask)):
        start, end = mask.index("(") + 1, mask.index(")")
        for part in cut(query[start:end], "xpath", ","):
            if (inner := part.strip()) not in ("", ",") and not _LITERAL.fullmatch(inner):
                start += part.index(inner)
                found = _with_frame(inner, depth + 1)
                if mask[0] == "(" and not found.ending:  # Such as (//p)[1], which is all finder.
                    break
                before, after = found.frame
                return replace(found, frame=(query[:start] + before, after + query[start + len(inner) :]))
            start += len(part)
    return _without_frame(query, "xpath")


def _without_frame(query: str, language: Language) -> Selector:
    parts = [_split_ending(branch, language) for branch in branches(query, language)]
    ending = next((ending for _, ending in parts if ending), "")
    return Selector(language, union([finder for finder, _ in parts], language) if ending else query, ending)


def _split_ending(branch: str, language: Language) -> tuple[str, str]:
    found = (_CSS_ENDING if language == "css" else _XPATH_ENDING).search(masked(branch, language))
    if not found:
        return branch, ""
    finder, ending = branch[: found.start()], branch[found.start() :]
    if language == "css":
        return finder + "*" * (not finder or finder.rstrip()[-1] in ">+~"), ending
    if not finder and ending.startswith("//"):
        return "//*", ending[1:]
    return finder.strip() or ".", ending if ending.startswith("/") else f"/{ending}"
