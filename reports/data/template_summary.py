"""The watched pages by template, from what the analysis remembers of each. No body is read."""

from collections.abc import Iterable, Iterator
from typing import Any

from analysis.base.plain_text import counted
from analysis.classes.template_groups import SAME_TEMPLATE, Group, group_by_template, likeness, profile_of
from snapshots.db.store import Connection
from snapshots.tables import pages, series
from snapshots.tables.pages import Page

GROUP_COLUMNS = ("template", "size", "page", "likeness", "watch")
# A member less like its group than this is worth watching too.
_ODD_MEMBER = 0.6
_KIN_CONSIDERED = 60


def groups_of(db: Connection, watched: Iterable[Page]) -> list[Group[str]]:
    histories = ((page.name, series.progress(db, page.id).page_state.history) for page in watched)
    return group_by_template((name, profile_of(history.latest)) for name, history in histories if history)


def group_records(groups: list[Group[str]]) -> Iterator[dict[str, Any]]:
    """It is enough to watch each group's most typical page, and its oddest if that is odd."""
    for number, group in enumerate(groups, start=1):
        ranked = group.ranked()
        for place, (name, alike) in enumerate(ranked):
            watch = place == 0 or (place == len(ranked) - 1 and alike < _ODD_MEMBER)
            yield dict(zip(GROUP_COLUMNS, (number, len(ranked), name, round(alike, 3), watch), strict=True))


def groups_line(groups: list[Group[str]]) -> str:
    watch = sum(record["watch"] for record in group_records(groups))
    total = sum(len(group.members) for group in groups)
    subject = "1 page has" if total == 1 else f"{total:,} pages have"
    return f"{subject} {counted(len(groups), 'template')}; watching {watch:,} would cover them."


def class_left(db: Connection, page: Page) -> tuple[str, list[str]]:
    """For a page whose template has just changed: a name for the old one, and the site's pages that still have it."""
    history = series.progress(db, page.id).page_state.history
    if history is None or not history.others:
        return "", []
    old, had, still = profile_of(history.others[0].template), [page.name], []
    for other in pages.of_site(db, page.site, _KIN_CONSIDERED):
        if other.id != page.id and (theirs := series.progress(db, other.id).page_state.history):
            now, *before = (
                likeness(old, profile_of(t)) >= SAME_TEMPLATE
                for t in (theirs.latest, *(v.template for v in theirs.others[:1]))
            )
            had += [other.name] * (now or any(before))
            still += [other.name] * now
    return min(had), still
