"""The major changes that broke a wrapper: the same capture showed both."""

from collections import defaultdict

from sqlalchemy import Connection, exists, or_, select, union

from snapshots.db.schema import incidents, scraper_backlog, scraper_pages, scraper_states, scrapers
from snapshots.tables.incidents import CHANGE, UNRESOLVED, WRAPPER

_change, _wrapper = incidents.alias(), incidents.alias()
_CHANGES = select(_change.c.id).where(_change.c.kind == CHANGE, _change.c.state.in_(UNRESOLVED))
_PAIRS = _CHANGES.add_columns(_wrapper.c.id).where(_wrapper.c.kind == WRAPPER, _wrapper.c.state.in_(UNRESOLVED))
_OF_SCRAPER = (
    or_(
        scraper_states.c.page_id == _change.c.page_id,
        exists().where(scraper_pages.c.page_id == _change.c.page_id, scraper_pages.c.scraper == scrapers.c.name),
    ),
    scraper_states.c.broken_since == _change.c.noticed_at,
    scrapers.c.name == scraper_states.c.scraper,
)
_ALL_PAIRS = union(
    _PAIRS.where(_wrapper.c.page_id == _change.c.page_id, _wrapper.c.noticed_at == _change.c.noticed_at),
    _PAIRS.where(*_OF_SCRAPER, scrapers.c.incident_id == _wrapper.c.id),
)


def wrappers_broken_by(db: Connection) -> dict[int, list[int]]:
    """Return for the id of each such incident those of the wrappers' incidents. All of them are unresolved."""
    broken = defaultdict(list)
    for change_id, wrapper_id in sorted(db.execute(_ALL_PAIRS)):
        broken[change_id].append(wrapper_id)
    return dict(broken)


def awaiting_scrapers(db: Connection) -> set[int]:
    """Return the changes that a scraper has yet to be run on, or that broke one which is still being looked into."""
    unread = _CHANGES.where(scraper_backlog.c.capture_id == _change.c.capture_id)
    return set(db.scalars(union(unread, _CHANGES.where(*_OF_SCRAPER, scrapers.c.unsettled > 0))))
