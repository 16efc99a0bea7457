"""Sites' changes against another of their numbers, with the outliers named."""

from dataclasses import dataclass
from statistics import median

from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator, NullLocator, StrMethodFormatter
from matplotlib.transforms import Bbox

from reports.figures.fonts import fit, width_of
from reports.figures.sheet import HEIGHT, SMALL_SIZE, Sheet
from reports.figures.styles import ACCENT, MUTED

_MOST_NAMED = 5
_NAME_SIZE = 6.5
_NAME_WIDTH = 95


@dataclass(frozen=True)
class Point:
    name: str
    x: float
    changes: float


def draw_scatter(sheet: Sheet, axes: Axes, points: list[Point], label: str, *, logarithmic: bool) -> None:
    xs, changes = [point.x for point in points], [point.changes for point in points]
    size, alpha = (4.5, 0.85) if len(points) <= 100 else (3, 0.45)
    axes.plot(xs, changes, "o", color=ACCENT, markersize=size, markeredgewidth=0, alpha=alpha)
    if logarithmic:
        axes.set_xscale("log")
        axes.set_xlim(min(xs) / 2, max(xs) * 2)
        axes.xaxis.set_major_locator(FixedLocator(_round_numbers(*axes.get_xlim())))
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.set_xlim(0, max(xs) * 1.08)
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    _scale_changes(axes, changes)
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.set_xlabel(label, fontsize=SMALL_SIZE)
    _name_outliers(sheet, axes, points)


def _scale_changes(axes: Axes, changes: list[float]) -> None:
    highest = max(changes) or 1
    # One churning site would otherwise press all the others onto the floor.
    skewed = highest > 20 * max(median(changes), 1)
    if skewed:
        axes.set_yscale("symlog", linthresh=1, linscale=0.5)
        axes.set_ylim(-0.2, 2 * highest)
        axes.yaxis.set_minor_locator(NullLocator())
    else:
        axes.set_ylim(-0.05 * highest, 1.1 * highest)
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.set_ylabel("change sites per capture" + (" (log scale above 1)" if skewed else ""), fontsize=SMALL_SIZE)


def _round_numbers(low: float, high: float) -> list[float]:
    """Ticks for a log axis. matplotlib's own turn linear on a short one, and run together."""
    steps = (1,) if high > 100 * low else (1, 2, 5)
    return [step * 10**power for power in range(10) for step in steps if low <= step * 10**power <= high]


def _name_outliers(sheet: Sheet, axes: Axes, points: list[Point]) -> None:
    """A name goes beside its dot, or else above it, and is left out where it would cover something."""
    to_points = 72 / sheet.figure.dpi
    frame = Bbox(axes.bbox.get_points() * to_points)
    ordered = sorted(points, key=lambda point: -point.changes)
    spots = axes.transData.transform([(point.x, point.changes) for point in ordered]) * to_points
    taken = [Bbox.from_bounds(x - 2, y - 2, 4, 4) for x, y in spots]
    for point, (x, y) in zip(ordered[:_MOST_NAMED], spots, strict=False):
        width = width_of(fit(point.name, _NAME_WIDTH, _NAME_SIZE), _NAME_SIZE)
        for left, middle in ((x + 4.5, y), (x - 4.5 - width, y), (x - width / 2, y + 7.5), (x + 2 - width, y + 7.5)):
            box = Bbox.from_bounds(left, middle - 3.5, width, 7)
            if frame.x0 < box.x0 and box.x1 < frame.x1 and not box.count_overlaps(taken):
                sheet.text(left, HEIGHT - middle + 2.2, point.name, width=_NAME_WIDTH, size=_NAME_SIZE, colour=MUTED)
                taken.append(box)
                break
