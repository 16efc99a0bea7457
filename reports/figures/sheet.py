"""A sheet of paper that is filled from the top. Lengths are in points, from the top left corner."""

from collections.abc import Sequence
from io import BytesIO
from typing import Literal

from matplotlib import rc_context
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from matplotlib.text import Text

from reports.figures.fonts import BASE_FAMILY, fit, font_for, in_two_lines
from reports.figures.styles import GRID, INK, MUTED, RULE

WIDTH, HEIGHT = 595.0, 842.0  # A4
LEFT, RIGHT, TOP, BOTTOM = 40.0, 555.0, 36.0, 800.0
BODY_SIZE = 8.5
SMALL_SIZE = 7.5
_PNG_DPI = 130

Align = Literal["left", "center", "right"]


class Sheet:
    """Fixed positions, since matplotlib's layout engines would draw every figure twice."""

    def __init__(self) -> None:
        self.figure = Figure(figsize=(WIDTH / 72, HEIGHT / 72), facecolor="white")
        self.y = TOP  # How far down it is filled.

    def text(
        self,
        x: float,
        baseline: float,
        text: str,
        *,
        width: float = RIGHT - LEFT,
        size: float = BODY_SIZE,
        bold: bool = False,
        colour: str = INK,
        align: Align = "left",
    ) -> Text:
        """Safe for anyone's words, which are cut to `width`."""
        shown = fit(text, width, size, bold=bold)
        font = font_for(shown, size, bold=bold)
        position = x / WIDTH, 1 - baseline / HEIGHT
        return self.figure.text(*position, shown, font=font, color=colour, ha=align, parse_math=False, usetex=False)

    def line(self, text: str, *, size: float = BODY_SIZE, bold: bool = False, colour: str = INK) -> None:
        """Write a sentence across the sheet. A long one goes on to a second line, and is cut there."""
        for part in in_two_lines(text, RIGHT - LEFT, size, bold=bold):
            self.text(LEFT, self.y + size, part, size=size, bold=bold, colour=colour)
            self.y += size * 1.5

    def heading(self, title: str, subtitle: str) -> None:
        self.line(title, size=16, bold=True)
        self.line(subtitle, colour=MUTED)
        self.y += 6

    def band(self, top: float, height: float, colour: str) -> None:
        left, bottom, width, tall = _fractions(LEFT, top, RIGHT - LEFT, height)
        self.figure.add_artist(Rectangle((left, bottom), width, tall, facecolor=colour, linewidth=0))

    def axes(self, left: float, top: float, width: float, height: float) -> Axes:
        axes = self.figure.add_axes(_fractions(left, top, width, height))
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(RULE)
        axes.tick_params(labelsize=SMALL_SIZE, labelfontfamily=BASE_FAMILY, color=RULE, labelcolor=INK, length=2.5)
        axes.grid(color=GRID, linewidth=0.5)
        axes.set_axisbelow(True)
        return axes

    def legend(self, handles: Sequence[Artist], middle: float, right: float = RIGHT) -> None:
        """All in one row."""
        legend = self.figure.legend(
            handles=handles,
            loc="center right",
            bbox_to_anchor=(right / WIDTH, 1 - middle / HEIGHT),
            ncols=len(handles),
            fontsize=SMALL_SIZE,
            frameon=False,
            borderpad=0,
            borderaxespad=0,
            columnspacing=1.1,
            handletextpad=0.5,
        )
        for text in legend.get_texts():  # Some are the names of users' fields.
            text.set(font=font_for(text.get_text(), SMALL_SIZE), parse_math=False)

    def footer(self, text: str, number: int) -> None:
        self.text(LEFT, BOTTOM + 22, text, width=RIGHT - LEFT - 40, size=SMALL_SIZE, colour=MUTED)
        self.text(RIGHT, BOTTOM + 22, str(number), size=SMALL_SIZE, colour=MUTED, align="right")

    def png(self, comment: str | None = None) -> bytes:
        image = BytesIO()
        metadata = {"Software": "domdrift", "Comment": comment}
        # Hinting snaps small glyphs to pixels, which makes a text wider than the column that it was cut for.
        with rc_context({"text.hinting": "no_hinting"}):
            self.figure.savefig(image, format="png", dpi=_PNG_DPI, metadata=metadata)
        return image.getvalue()


def _fractions(left: float, top: float, width: float, height: float) -> tuple[float, float, float, float]:
    return left / WIDTH, 1 - (top + height) / HEIGHT, width / WIDTH, height / HEIGHT
