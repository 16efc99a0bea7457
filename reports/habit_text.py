"""What a page's history has shown, in words."""

from analysis.habits import Habits


def rate_of_change(habits: Habits) -> str | None:
    page = habits.page
    if not page.seen:
        return None
    return f"the main text changed in {page.text:,} of {page.seen:,} comparisons, the structure in {page.structure:,}"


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
