"""The report's section on pages that serve the same text."""

from reports.data.duplicate_summary import Duplicates
from reports.figures.sections import Column, Row, Section

_NAMED = 2


def duplicate_section(groups: list[Duplicates]) -> Section:
    columns = [Column("Pages", 32, "right"), Column("Serve", 105), Column("Titled", 120), Column("Which", 258)]
    rows = []
    for group in groups:
        served = "one parked or error page" if group.is_soft_error else "copies of one page"
        names = ", ".join(name for name, _ in group.members[:_NAMED])
        names += f" and {len(group.members) - _NAMED:,} more" if group.members[_NAMED:] else ""
        rows.append(Row((f"{len(group.members):,}", served, group.title, names), group.is_soft_error))
    return Section("What serves the same text", columns, rows, most_rows=6)
