"""A selector taken apart: what finds the elements, and what is read from each."""

import re
from dataclasses import dataclass, replace

from analysis.dom.class_names import is_handwritten
from analysis.dom.element_query import Language, split_selector

PATH_STEP = re.compile(r"/([a-zA-Z][\w.-]*(?::[\w.-]+)*)\[([1-9]\d{0,8})\]")
ABSOLUTE_PATH = re.compile(rf"/html\[1\](?:{PATH_STEP.pattern})*")
_CSS_ENDING = re.compile(r"""\s*::(?:text|attr\(\s*["']?([^)"'\s]+)["']?\s*\))(?=\s*(?:,|$))""")
_XPATH_ENDING = re.compile(r"""/(?:(?:/|following-sibling::)?text\(\)(?:\[\d+\])?|@([\w:.-]+))(?=\s*(?:\||$))""")
_XPATH_FUNCTION = re.compile(r"(normalize-space|string)\((.*)\)", re.DOTALL)
_FIRST_OF = re.compile(r"\((.*)\)\[1\]", re.DOTALL)
_POSITION = re.compile(r"(?<!\))\[\d+\]|:nth-|:(?:first|last)-(?:child|of-type)")


@dataclass(frozen=True)
class Selector:
    language: Language
    finder: str
    ending: str = ""  # As written: `::text`, `/@href`. Empty where the element itself is wanted.
    attribute: str | None = None
    function: str = ""

    @classmethod
    def read(cls, text: str) -> "Selector":
        language, finder = split_selector(text)
        function = ""
        if language == "xpath" and (call := _XPATH_FUNCTION.fullmatch(finder)):
            function, finder = call[1], call[2].strip()
        pattern = _XPATH_ENDING if language == "xpath" else _CSS_ENDING
        first = _FIRST_OF.fullmatch(finder) if language == "xpath" else None
        inner = first[1] if first and pattern.search(first[1]) else finder
        found = pattern.search(inner)
        if found:
            bare = pattern.sub("", inner) or ("." if language == "xpath" else "*")
            finder = bare if inner is finder else f"({bare})[1]"
        return cls(language, finder, found[0] if found else "", found[1] if found else None, function)

    def __str__(self) -> str:
        text = self.finder + self.ending
        text = f"{self.function}({text})" if self.function else text
        return text if split_selector(text)[0] == self.language else f"{self.language}:{text}"

    def finding(self, finder: str) -> "Selector":
        return replace(self, finder=finder)

    @property
    def reads_own_text(self) -> bool:
        """Only the text directly in the element, and not its descendants'."""
        return self.ending.startswith(("::text", "/text"))

    @property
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
