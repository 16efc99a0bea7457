"""Hypothesis strategies that the property tests share. Each shrinks towards the smallest page or history."""

from dataclasses import dataclass, field
from random import Random

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from tests.snapshots.records import versions


def budget(share):
    """A share of the profile's examples, for a test whose examples are slow."""
    return settings(max_examples=max(2, round(settings.default.max_examples * share)))


def budget_with_fixtures(share):
    """The same, for a test with fixtures. Its examples share them, so each must leave nothing that the next can see."""
    waived = [*settings.default.suppress_health_check, HealthCheck.function_scoped_fixture]
    return settings(budget(share), suppress_health_check=waived)


def long_lists(elements, longest, shortest=0):
    """Lists of any length up to `longest`. Left to itself, `st.lists` seldom goes far beyond five elements."""
    return st.integers(shortest, longest).flatmap(lambda least: st.lists(elements, min_size=least, max_size=longest))


_TAGS = ["div", "p", "ul", "li", "b", "h2", "span", "section", "a", "br", "img", "em", "dl", "dd", "form"]
_WHOLE_PIECES = [
    "word ",
    " ",
    "<!-- c -->",
    "<script>a<b</script>",
    "<style>p{}</style>",
    "<noscript><p>x</p></noscript>",
    "<svg><g/></svg>",
    "<table><tr><td>x<td><p>y</table>",
]
_PIECES = [
    *(f"<{tag} class=c{number}>" for tag in _TAGS for number in range(3)),
    *(f"</{tag}>" for tag in _TAGS * 2),
    *_WHOLE_PIECES * 4,
]


def tag_soup():
    """Tags opened and closed in any order, as careless pages have them."""
    return long_lists(st.sampled_from(_PIECES), 40).map(lambda pieces: "<!doctype html><body>" + "".join(pieces))


_STEMS = ("shop", "news", "side", "main", "hero", "card", "menu", "data")
_CLASS_NAMES = [a + b for a in _STEMS for b in ("box", "area", "pane", "item", "zone", "unit", "part", "line")]


@dataclass(eq=False, repr=False)
class Box:
    """An element of a well-formed page, which a test can edit."""

    tag: str
    name: str
    text: str
    children: list = field(default_factory=list)

    def __repr__(self):
        return self.html()

    def html(self):
        inside = "".join(child.html() for child in self.children)
        return f'<{self.tag} class="{self.name}">{self.text}{inside}</{self.tag}>'

    def walk(self, parent=None):
        yield self, parent
        for child in self.children:
            yield from child.walk(self)


@st.composite
def box_trees(draw, largest=50):
    """A `main` with four or more elements in it, no two of which have the same class or text."""
    boxes, unused = [Box("main", "page", "")], list(_CLASS_NAMES)
    for number in range(draw(st.integers(4, largest))):
        name = unused.pop(draw(st.integers(0, len(unused) - 1)))
        box = Box(draw(st.sampled_from(["div", "section", "span"])), name, f"text {number}")
        boxes[draw(st.integers(0, number))].children.append(box)
        boxes.append(box)
    return boxes[0]


@st.composite
def reshuffled_sections(draw):
    """The content of one page on several days: each day has three of the same five sections, in some order."""
    sections = [draw(box_trees(20)).html() for _ in range(5)]
    return ["".join(order[:3]) for order in draw(long_lists(st.permutations(sections), 6, shortest=2))]


ZSTD_DICTIONARY_MAGIC = b"\x37\xa4\x30\xec"
AWKWARD_BODIES = [b"", b"x", b"\0" * 7, b"\0" * 70_000, ZSTD_DICTIONARY_MAGIC + b"<p>" * 50]
# Too large to draw byte by byte, or to print. A history names each by its index.
BODY_POOL = [*versions(Random(0), 40), *AWKWARD_BODIES]


def body_histories(page_names):
    """Captures in the order of their arrival, each as a page's name, a day, and an index into BODY_POOL."""
    capture = st.tuples(st.sampled_from(page_names), st.integers(0, 49), st.integers(0, len(BODY_POOL) - 1))
    return long_lists(capture, 70)


def search_queries():
    """Operators, quotes, brackets and odd characters, in any order."""
    pieces = ["lamp", *"\"'()-*:&|!\\ \0\ud800_京é\u0301", " OR ", " NOT ", " AND ", "NEAR"]
    return st.lists(st.sampled_from(pieces), max_size=8).map("".join)
