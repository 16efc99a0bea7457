"""What a page's history has shown, in words."""

from analysis.base.plain_text import counted
from analysis.detection.change_rate import DAY, Freshness
from analysis.detection.region_stats import Habits


def rate_of_change(habits: Habits) -> str | None:
    page = habits.page
    if not page.seen:
        return None
    return f"the main text changed in {page.text:,} of {page.seen:,} comparisons, the structure in {page.structure:,}"


def estimated_rate(freshness: Freshness) -> str | None:
    if (rate := freshness.per_day) is None:
        return None
    seen, gaps = freshness.changes_seen, len(freshness.gaps)
    if not seen:
        return f"no change in the last {_span(sum(length for length, _ in freshness.gaps))}"
    pace = f"a change about every {_span(DAY / rate)}{', or more often' * (seen == gaps)}"
    return f"{pace} (seen in {seen} of the last {counted(gaps, 'comparison')})"


def _span(seconds: float) -> str:
    units = (("day", DAY), ("hour", 3600), ("minute", 60))
    unit, length = next((pair for pair in units if seconds >= 2 * pair[1]), ("second", 1))
    return counted(max(round(seconds / length), 1), unit)


def region_lines(habits: Habits) -> list[str]:
    return [
        f"{region}: {tally.habit} (structure changed {tally.structure:,} of {tally.seen:,} times, text {tally.text:,})"
        if tally.seen
        else f"{region}: new"
        for region, tally in habits.regions.items()
    ]


def regions_by_habit(habits: Habits) -> list[str]:
    """A short line for the stable regions, and one for those that churn."""
    seen = {region: tally.habit == "churning" for region, tally in habits.regions.items() if tally.seen}
    groups = {
        "Stable template": [region for region, churns in seen.items() if not churns],
        "Churning": [region for region, churns in seen.items() if churns],
    }
    return [f"{heading}: {', '.join(regions)}" for heading, regions in groups.items() if regions]
