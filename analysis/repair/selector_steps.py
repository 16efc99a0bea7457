"""The ways to name an element in one step of a selector, each with a cost: the sturdier, the cheaper."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from analysis.dom.class_names import is_handwritten, is_passing, stem
from analysis.dom.element_query import Language
from analysis.extraction.document import Spot
from analysis.repair.element_features import ROLE_ATTRIBUTES, name_words

_IDENTIFIER = re.compile(r"-?[A-Za-z_][\w-]*", re.ASCII)
_PLAIN_TAG = re.compile(r"[a-z][a-z0-9-]*")
_TELLING_TAGS = frozenset(
    {"h1", "main", "article", "title", "time", "table", "form", "nav", "header", "footer", "aside"}
)
# Classes that say how an element looks, which the next stylesheet will change.
_UTILITY = re.compile(
    r"(?:[mp][trblxyse]?|[wh]|d|z|col|row|gap|text|font|bg|flex|grid|border|rounded|items|justify|leading|space|max|min"
    r"|pull|float|align|w3|uk|fa|u|size|hidden|block|inline|relative|absolute|container|left|right|center|large|small)(?:-.*)?"
)
_OTHER_ATTRIBUTES = {"aria-label": 2.5, "type": 3.0, "placeholder": 3.5, "value": 7.0}
_FURNITURE = frozenset({"nav", "header", "footer"})
POSITION_COST = 6.0


@dataclass(frozen=True)
class Step:
    tag: str
    cost: float
    test: Literal["", "id", "class", "class part", "has", "equals", "ends", "place"] = ""
    name: str = ""
    value: str = ""

    def fits(self, spot: Spot) -> bool:
        if self.tag not in ("*", spot.tag):
            return False
        match self.test:
            case "":
                return True
            case "class":
                return self.value in spot.classes and self.value in spot.classes.split()
            case "class part":
                return self.value in spot.classes
            case "has":
                return self.name in spot.attributes
            case "ends":
                return self.value in spot.attributes.get(self.name, "")
            case "place":
                return str(spot.place) == self.value
        return spot.attributes.get(self.name) == self.value

    def written(self, language: Language) -> str:
        return self._css() if language == "css" else self._xpath()

    def _css(self) -> str:
        tag = "" if self.tag == "*" and self.test else re.sub(r"[^\w*-]", r"\\\g<0>", self.tag)
        value = self.value if _IDENTIFIER.fullmatch(self.value) else f'"{self.value}"'
        forms = {
            "": "",
            "id": f"#{value}" if value == self.value else f"[id={value}]",
            "class": f".{value}",
            "class part": f"[class*={value}]",
            "has": f"[{self.name}]",
            "equals": f"[{self.name}={value}]",
            "ends": f"[{self.name}*={value}]",
            "place": f":nth-of-type({self.value})",
        }
        return tag + forms[self.test]

    def _xpath(self) -> str:
        tag = self.tag if self.tag == "*" or _PLAIN_TAG.fullmatch(self.tag) else f"*[name()='{self.tag}']"
        if self.test in ("class", "class part", "ends"):
            return f"{tag}[contains(@{self.name}, '{self.value}')]"
        tests = {"": "", "has": f"[@{self.name}]", "place": f"[{self.value}]"}
        return tag + tests.get(self.test, f"[@{self.name}='{self.value}']")


def steps_for(spots: list[Spot], language: Language, hint: frozenset[str]) -> list[Step]:
    """Those that fit every one of the spots, the cheapest first. Names with a word of `hint` are preferred."""
    tag = spots[0].tag if all(spot.tag == spots[0].tag for spot in spots) else "*"
    found = {}
    for step in _steps(spots[0], tag, language):
        if is_quotable(step.value) and all(map(step.fits, spots)):
            found[step] = step.cost - 0.4 * bool(name_words(step.value) & hint) + len(step.value) / 100
    return [
        Step(step.tag, cost, step.test, step.name, step.value)
        for step, cost in sorted(found.items(), key=lambda p: p[1])
    ]


def place_step(spot: Spot) -> Step:
    alone = sum(sibling.tag == spot.tag for sibling in (spot.parent or spot).children) <= 1
    return Step(spot.tag, 1.0) if alone else Step(spot.tag, POSITION_COST, "place", value=str(spot.place))


def is_quotable(value: str) -> bool:
    return len(value) <= 80 and value.isprintable() and not re.search(r"""['"\\]|::""", value)


def _steps(spot: Spot, tag: str, language: Language) -> Iterator[Step]:
    attributes = spot.attributes
    yield Step(tag, 1.8 if tag in _TELLING_TAGS else 3.5)
    if spot.id and is_handwritten(spot.id):
        yield Step(tag, 1.0, "id", "id", spot.id)
    for name in (*ROLE_ATTRIBUTES, *_OTHER_ATTRIBUTES):
        if value := attributes.get(name):
            cost = _OTHER_ATTRIBUTES.get(name, 2.5 if name in ("rel", "role") else 0.8)
            yield Step(tag, cost if not re.search(r"\d{3}", value) else 9.0, "equals", name, value)
    for name, value in attributes.items():
        if (
            name.startswith("data-")
            and _IDENTIFIER.fullmatch(name)
            and is_handwritten(name)
            and name not in ROLE_ATTRIBUTES
        ):
            if value and _IDENTIFIER.fullmatch(value) and is_handwritten(value) and value not in ("true", "false"):
                yield Step(tag, 2.6, "equals", name, value)
            yield Step(tag, 3.2, "has", name)
    for word in spot.classes.split()[:20]:
        if _IDENTIFIER.fullmatch(word) and not is_passing(word):
            yield from _class_steps(word, tag, language)
    # A link in the furniture is known by where it leads. One in the content leads elsewhere tomorrow.
    link = re.sub(r"^\w+://|[?#].*", "", attributes.get("href", ""))
    if 1 < len(link) <= 40 and not any(map(str.isdigit, link)) and any(up.tag in _FURNITURE for up in spot.lineage()):
        yield Step(tag, 4.5, "ends", "href", link)


def _class_steps(word: str, tag: str, language: Language) -> Iterator[Step]:
    if is_handwritten(word):
        cost = 4.0 if _UTILITY.fullmatch(word) else 1.5
        yield Step(tag, cost, "class" if language == "css" else "class part", "class", word)
        yield Step(tag, cost + (0.5 if language == "xpath" else 2.5), "equals", "class", word)
    elif len(kept := stem(word)) > 3 and kept in word:
        yield Step(tag, 2.5, "class part", "class", kept)
