"""What a page's history has shown, in words."""

from analysis.base.plain_text import counted
from analysis.detection.change_rate import DAY, ChangeRate
from analysis.detection.region_stats import RegionStats


def rate_of_change(region_stats: RegionStats) -> str | None:
    page = region_stats.page
    if not page.seen:
        return None
    return f"the main text changed in {page.text:,} of {page.seen:,} comparisons, the structure in {page.structure:,}"


def estimated_rate(change_rate: ChangeRate) -> str | None:
    if (rate := change_rate.per_day) is None:
        return None
    seen, gaps = change_rate.changes_seen, len(change_rate.gaps)
    if not seen:
        return f"no change in the last {_span(sum(length for length, _ in change_rate.gaps))}"
    pace = f"a change about every {_span(DAY / rate)}{', or more often' * (seen == gaps)}"
    return f"{pace} (seen in {seen} of the last {counted(gaps, 'comparison')})"


def _span(seconds: float) -> str:
    units = (("day", DAY), ("hour", 3600), ("minute", 60))
    unit, length = next((pair for pair in units if seconds >= 2 * pair[1]), ("second", 1))
    return counted(max(round(seconds / length), 1), unit)


def region_lines(region_stats: RegionStats) -> list[str]:
    return [
        f"{region}: {counts.habit} "
        f"(structure changed {counts.structure:,} of {counts.seen:,} times, text {counts.text:,})"
        if counts.seen
        else f"{region}: new"
        for region, counts in region_stats.regions.items()
    ]


def regions_by_churn(region_stats: RegionStats) -> list[str]:
    """A short line for the stable regions, and one for those that churn."""
    seen = {region: counts.habit == "churning" for region, counts in region_stats.regions.items() if counts.seen}
    groups = {
        "Stable template": [region for region, churns in seen.items() if not churns],
        "Churning": [region for region, churns in seen.items() if churns],
    }
    return [f"{heading}: {', '.join(regions)}" for heading, regions in groups.items() if regions]
