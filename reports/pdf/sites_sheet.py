"""The sheet that compares sites: the paper's three figures, rates of change, and each strategy's matched share."""

from statistics import fmean

import numpy as np
from matplotlib.patches import Patch
from matplotlib.ticker import NullLocator, PercentFormatter

from analysis.base.plain_text import counted
from reports.data.page_summary import NODE_KINDS
from reports.data.site_summary import Site
from reports.figures.sheet import LEFT, RIGHT, SMALL_SIZE, Sheet
from reports.figures.site_scatter import Point, draw_scatter
from reports.figures.styles import ACCENT, MUTED, NODE_STROKES, strategy_strokes
from reports.messages.phrases import percent

_MOST_BARS = 30
_NAME_WIDTH = 140.0
_BARS_LEFT = LEFT + _NAME_WIDTH + 6
_NUMBER_WIDTH = 38.0
_RATES_LEFT = RIGHT - 160
_KINDS_RIGHT = _RATES_LEFT - 16
# Changes a day. A rate beyond the axis is drawn at its end.
_RATE_TICKS = {1 / 365: "yearly", 1 / 7: "weekly", 24: "hourly"}
_SLOWEST, _FASTEST = 1 / 1000, 100
_HALF = (RIGHT - LEFT) / 2 + 8
_SCATTER_HEIGHT = 170.0
_NOTHING_COMPARED = "No site has two captures to compare."


def sites_sheet(sites: list[Site]) -> Sheet:
    sheet = Sheet()
    sheet.heading("Across sites", f"Means over the range, for {counted(len(sites), 'site')} with a good capture in it")
    _node_kinds(sheet, sites)
    _changes(sheet, sites)
    _matched_shares(sheet, sites)
    return sheet


def _node_kinds(sheet: Sheet, sites: list[Site]) -> None:
    shown = sites[:_MOST_BARS]
    _title(sheet, "Node kinds" if shown == sites else f"Node kinds, {len(shown)} largest sites")
    sheet.y += 11  # For the key.
    top = sheet.y
    rows = [(site.name, f"{site.total_nodes:,.0f}") for site in shown]
    bars = [[site.nodes[kind] / site.total_nodes for site in shown] for kind in NODE_KINDS]
    label = "share of a page’s nodes"
    _bars(sheet, rows, bars, [[NODE_STROKES[kind].colour] for kind in NODE_KINDS], label, _KINDS_RIGHT)
    key = [Patch(facecolor=NODE_STROKES[kind].colour, label=kind) for kind in NODE_KINDS]
    sheet.legend(key, top - 10, right=_KINDS_RIGHT - _NUMBER_WIDTH)
    sheet.text(_KINDS_RIGHT, top - 7.5, "nodes", size=SMALL_SIZE, colour=MUTED, align="right")
    _rates(sheet, [site.changes_per_day for site in shown], top)


def _rates(sheet: Sheet, rates: list[float | None], top: float) -> None:
    """Beside the node kinds, whose rows name the sites."""
    pitch = _pitch(len(rates))
    sheet.text(_RATES_LEFT, top - 19, "Rate of change", size=9, bold=True)
    sheet.text(RIGHT, top - 7.5, "changes a day", size=SMALL_SIZE, colour=MUTED, align="right")
    axes = sheet.axes(_RATES_LEFT, top, RIGHT - _NUMBER_WIDTH - _RATES_LEFT, pitch * len(rates))
    dots = {row: min(max(rate, _SLOWEST), _FASTEST) for row, rate in enumerate(rates) if rate}
    axes.set(xscale="log", xlim=(_SLOWEST, _FASTEST), ylim=(len(rates) - 0.5, -0.5), yticks=[])
    axes.hlines(list(dots), _SLOWEST, list(dots.values()), color=ACCENT, linewidth=0.6, alpha=0.4)
    axes.plot(list(dots.values()), list(dots), "o", color=ACCENT, markersize=4.5, markeredgewidth=0, clip_on=False)
    axes.set_xticks(list(_RATE_TICKS), list(_RATE_TICKS.values()))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_xlabel("latest estimate (log scale)", fontsize=SMALL_SIZE)
    for row, rate in enumerate(rates):
        number = "–" if rate is None else f"{rate:,.0f}" if rate >= 10 else f"{round(rate, 4):.2g}"
        sheet.text(RIGHT, top + (row + 0.5) * pitch + 2.6, number, size=SMALL_SIZE, align="right")


def _changes(sheet: Sheet, sites: list[Site]) -> None:
    compared = [(site, site.changes) for site in sites if site.changes is not None]
    by_size = [Point(site.name, site.nodes["structure"], changes) for site, changes in compared]
    by_rank = [Point(site.name, site.popularity, changes) for site, changes in compared if site.popularity]
    sheet.y += 24
    for left, title, points, label in (
        (LEFT, "Changes against tree size", by_size, "structure nodes (log scale)"),
        (LEFT + _HALF, "Changes against popularity", by_rank, "popularity, 1 / ln(rank + 1)"),
    ):
        sheet.text(left, sheet.y - 8, title, size=9, bold=True)
        if points:
            axes = sheet.axes(left + 38, sheet.y, _HALF - 54, _SCATTER_HEIGHT)
            draw_scatter(sheet, axes, points, label, logarithmic=points is by_size)
        else:
            why = "No compared page has a traffic rank." if compared else _NOTHING_COMPARED
            sheet.text(left, sheet.y + 8, why, colour=MUTED)
    sheet.y += _SCATTER_HEIGHT + 30 if compared else 16


def _matched_shares(sheet: Sheet, sites: list[Site]) -> None:
    _title(sheet, "Mean matched share")
    strokes = strategy_strokes()
    known = {name: [share for site in sites if (share := site.shares[name]) is not None] for name in strokes}
    means = {name: fmean(shares) for name, shares in known.items() if shares}
    if not means:
        sheet.line(_NOTHING_COMPARED, colour=MUTED)
        return
    rows = [(name, percent(mean)) for name, mean in means.items()]
    colours = [[strokes[name].colour for name in means]]
    _bars(sheet, rows, [list(means.values())], colours, "structure nodes matched with the previous capture")


def _bars(
    sheet: Sheet,
    rows: list[tuple[str, str]],
    layers: list[list[float]],
    colours: list[list[str]],
    label: str,
    right: float = RIGHT,
) -> None:
    """Stacked shares, each between a name and a number."""
    pitch = _pitch(len(rows))
    axes = sheet.axes(_BARS_LEFT, sheet.y, right - _NUMBER_WIDTH - _BARS_LEFT, pitch * len(rows))
    filled = np.zeros(len(rows))
    for shares, colour in zip(layers, colours, strict=True):
        axes.barh(range(len(rows)), shares, 0.78, filled, color=colour, edgecolor="white", linewidth=0.5)
        filled = filled + shares
    axes.set(xlim=(0, 1), ylim=(len(rows) - 0.5, -0.5), yticks=[])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel(label, fontsize=SMALL_SIZE)
    for name, number in rows:
        baseline = sheet.y + pitch / 2 + 2.6
        sheet.text(_BARS_LEFT - 6, baseline, name, width=_NAME_WIDTH, size=SMALL_SIZE, align="right")
        sheet.text(right, baseline, number, size=SMALL_SIZE, align="right")
        sheet.y += pitch
    sheet.y += 30


def _pitch(rows: int) -> float:
    return 11.0 if rows > 15 else 15.0


def _title(sheet: Sheet, title: str) -> None:
    sheet.text(LEFT, sheet.y + 16, title, size=9, bold=True)
    sheet.y += 24
