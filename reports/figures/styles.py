"""Colours and strokes. The hues are Okabe and Ito's, which colour-blind readers can tell apart."""

from dataclasses import dataclass

from analysis.base.measure_names import STRATEGIES
from analysis.base.verdicts import Verdict

INK = "#1A1A1A"
MUTED = "#5F6368"
RULE = "#B8BCC2"
GRID = "#E6E8EB"
STRIPE = "#F4F5F7"
ALARM = "#C24A00"
ACCENT = "#0072B2"
RANGE_BAND = "#F0E44255"


@dataclass(frozen=True)
class Stroke:
    colour: str
    width: float
    dashes: str = "solid"


@dataclass(frozen=True)
class Mark:
    """How captures with one verdict are flagged along the top of each plot."""

    label: str
    symbol: str
    colour: str
    with_rule: bool = False


TOTAL = Stroke(INK, 1.2)
NODE_STROKES = {
    "structure": Stroke("#80868B", 1.6),
    "content": Stroke("#009E73", 1.1),
    "style": Stroke("#CC79A7", 1.1, "dashed"),
    "script": Stroke("#56B4E9", 1.1, "dashdot"),
}

# The field that has fallen most is the boldest.
FIELD_STROKES = (
    Stroke(ALARM, 2.6),
    Stroke("#0072B2", 1.8),
    Stroke("#E69F00", 1.3, "dashed"),
    Stroke("#009E73", 1.1, "dashdot"),
    Stroke("#CC79A7", 1.1, "dotted"),
    Stroke("#000000", 0.5),
)

# Each is thinner and darker than the one beneath it, so that all still show where they coincide.
_NESTED = (Stroke("#E69F00", 2.4), Stroke("#0072B2", 1.2), Stroke("#000000", 0.5))
_NESTED_DOT_SIZES = (4.6, 2.7, 1.3)

MARKS = {
    Verdict.MAJOR: Mark("major change", "v", ALARM, with_rule=True),
    Verdict.OUTAGE: Mark("outage", "x", INK),
    Verdict.FIRST: Mark("new baseline", "D", ACCENT, with_rule=True),
}
# A ring, so that the mark of the capture that began the incident shows inside it.
INCIDENT_MARK = Mark("incident", "o", ALARM)


def strategy_strokes() -> dict[str, Stroke]:
    return {name: _NESTED[index] for index, name in enumerate(STRATEGIES)}


def strategy_dot_sizes() -> dict[str, float]:
    return {name: _NESTED_DOT_SIZES[index] for index, name in enumerate(STRATEGIES)}
