"""The ways to name an element in one step of a selector, each with a cost: the sturdier, the cheaper."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from analysis.dom.class_names import is_handwritten, is_passing, stem
from analysis.dom.element_query import Language
from analysis.extraction.document import ElementInfo
from analysis.repair.elements.element_features import ROLE_ATTRIBUTES, name_words

_IDENTIFIER = re.compile(r"-?[A-Za-z_][\w-]*", re.ASCII)
_PLAIN_TAG = re.compile(r"[a-z][a-z0-9-]*")
DISTINCT_TAGS = frozenset(
    {"h1", "main", "article", "title", "time", "table", "form", "nav", "header", "footer", "aside"}
)
# Classes that say how an element looks, which the next stylesheet will change.
_UTILITY = re.compile(
    r"(?:[mp][trblxysehv]?|[wh]|d|z|col|row|gap|text|font|bg|flex|grid|border|rounded|items|justify|leading|space|max|min"
    r"|pull|float|align|w3|uk|fa|u|size|hidden|block|inline|relative|absolute|container|left|right|center|large|small)(?:-.*)?"
)
_OTHER_ATTRIBUTES = {"aria-label": 2.5, "type": 3.0, "placeholder": 3.5, "value": 7.0}
_BOILERPLATE = frozenset({"nav", "header", "footer"})
POSITION_COST = 6.0


@dataclass(frozen=True)
class Step:
    tag: str
    cost: float
    test: Literal["", "id", "class", "class part", "has", "equals", "ends", "place"] = ""
    name: str = ""
    value: str = ""

    def fits(self, element: ElementInfo) -> bool:
        if self.tag not in ("*", element.tag):
            return False
        match self.test:
            case "":
                return True
            case "class":
                return self.value in element.classes and self.value in element.classes.split()
            case "class part":
                return self.value in element.classes
            case "has":
                return self.name in element.attributes
            case "ends":
                return self.value in element.attributes.get(self.name, "")
            case "place":
                return str(element.place) == self.value
        return element.attributes.get(self.name) == self.value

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


def steps_for(elements: list[ElementInfo], language: Language, hint: frozenset[str]) -> list[Step]:
    """Return the steps that fit all the elements, the cheapest first. A word of `hint` makes a name cheaper."""
    tag = elements[0].tag if all(element.tag == elements[0].tag for element in elements) else "*"
    costs = {}
    for step in _steps(elements[0], tag, language):
        if is_quotable(step.value) and all(map(step.fits, elements)):
            costs[step] = step.cost - 0.4 * bool(name_words(step.value) & hint) + len(step.value) / 100
    return [
        Step(step.tag, cost, step.test, step.name, step.value)
        for step, cost in sorted(costs.items(), key=lambda p: p[1])
    ]


def place_step(element: ElementInfo) -> Step:
    alone = sum(sibling.tag == element.tag for sibling in (element.parent or element).children) <= 1
    return Step(element.tag, 1.0) if alone else Step(element.tag, POSITION_COST, "place", value=str(element.place))


def is_quotable(value: str) -> bool:
    return len(value) <= 80 and value.isprintable() and not re.search(r"""['"\\]|::""", value)


def _steps(element: ElementInfo, tag: str, language: Language) -> Iterator[Step]:
    attributes = element.attributes
    yield Step(tag, 1.8 if tag in DISTINCT_TAGS else 3.5)
    if element.id and is_handwritten(element.id):
        yield Step(tag, 1.0, "id", "id", element.id)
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
    for word in element.classes.split()[:20]:
        if _IDENTIFIER.fullmatch(word) and not is_passing(word):
            yield from _class_steps(word, tag, language)
    # A link in the boilerplate is known by where it leads. One in the content leads elsewhere tomorrow.
    link = re.sub(r"^\w+://|[?#].*", "", attributes.get("href", ""))
    if (
        1 < len(link) <= 40
        and not any(map(str.isdigit, link))
        and any(up.tag in _BOILERPLATE for up in element.ancestry())
    ):
        yield Step(tag, 4.5, "ends", "href", link)


def _class_steps(word: str, tag: str, language: Language) -> Iterator[Step]:
    if is_handwritten(word):
        cost = 4.0 if _UTILITY.fullmatch(word) else 1.5
        yield Step(tag, cost, "class" if language == "css" else "class part", "class", word)
        yield Step(tag, cost + (0.5 if language == "xpath" else 2.5), "equals", "class", word)
    elif len(kept := stem(word)) > 3 and kept in word:
        yield Step(tag, 2.5, "class part", "class", kept)
