"""The pages that are watched."""

import heapq
import json
from collections import defaultdict
from collections.abc import Collection, Generator, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from hashlib import sha256
from itertools import islice
from operator import itemgetter
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, func, insert, literal, or_, select, update

from analysis.base.codec import from_json, to_json
from snapshots.db.prepared_statements import Prepared, row_by, rows_by
from snapshots.db.schema import captures, page_tags, pages
from snapshots.tables import bodies, incidents, marks, stylesheets

# Well under both databases' limits on the values in one statement.
_IDS_PER_QUERY = 5_000
# SQLite nests each OR in the last, and refuses a depth of 1,000.
_MOST_ALTERNATIVES = 500
OWN_SCHEDULE = pages.c.options["schedule"].as_string()
_RESCHEDULE = (
    update(pages)
    .where(pages.c.id == bindparam("key"), OWN_SCHEDULE.is_distinct_from(bindparam("schedule")))
    .values(due_rule="")
)
_UPDATE = update(pages).where(pages.c.id == bindparam("key"))
_LAST_CAPTURE = select(func.max(captures.c.id)).where(captures.c.page_id == pages.c.id).scalar_subquery()
_MOVE = _UPDATE.where(pages.c.url != bindparam("new_url")).values(verdict=None, moved_after_id=_LAST_CAPTURE)
_LOCK = Prepared(select(pages.c.id).where(pages.c.id == bindparam("key")).with_for_update())
_UNTAG = delete(page_tags).where(page_tags.c.page_id == bindparam("key"))
# An option that has its default is not stored.
_IS_PUSHED = pages.c.options["pushed"].as_string().is_not(None)
_IS_OURS_TO_FETCH = ~_IS_PUSHED & pages.c.options["scraped"].as_string().is_(None)
IS_FETCHED = (pages.c.state == "active") & _IS_OURS_TO_FETCH
# A page that we do not fetch never has a due time, so that the index on those finds it.
_SET_DUE = Prepared(_UPDATE.where(_IS_OURS_TO_FETCH))
# The `scraped` of a page that is asked for with no cookie or credential, which several scrapers can then share.
SHARED = "shared"
_UNSCHEDULE = _UPDATE.values(due_at=None, due_rule=None)
# Of a capture: it was made at its page's present URL.
IS_OF_PRESENT_URL = captures.c.id > func.coalesce(pages.c.moved_after_id, 0)


class State(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"
    REMOVED = "removed"


@dataclass(frozen=True)
class Options:
    """How one page is fetched and judged. Text may hold `${VARIABLE}`, which is stored as written."""

    schedule: str | None = None
    method: str = "GET"
    headers: dict[str, str] = field(default_factory=dict)
    cookies: dict[str, str] = field(default_factory=dict)
    body: str | None = None
    login: str | None = None  # The "user:password" that the URL came with.
    proxy: str | None = None
    robots: bool = True
    browser: bool = False
    wait_for: str | None = None
    login_state: str | None = None  # The path of a file that Playwright saved.
    region: str | None = None
    ignore: list[str] = field(default_factory=list)
    sensitivity: str | None = None
    read_as: str | None = None  # Its format, where the user has chosen it.
    owner: str | None = None
    stale_after: str | None = None  # A duration: alert when the content has not changed for so long.
    reach: str | None = None  # The addresses that it may be fetched from, where someone else supplied its URL.
    listed_in: str | None = None  # The key of the page list that it follows.
    paused_by_list: bool = False  # So that a list resumes only what it paused.
    pushed: bool = False  # Its captures are pushed to us, and it is never fetched.
    pushed_from: str | None = None  # For a sample of a crawl's pages, which come and go: the URL that led to it.
    # Its captures come from scrapers' runs alone. It is SHARED, or else tells it from others with the same request.
    scraped: str | None = None

    @property
    def is_fetched(self) -> bool:
        return not self.pushed and not self.scraped


DEFAULT_OPTIONS = vars(Options())


@dataclass(frozen=True)
class Page:
    name: str
    url: str
    site: str
    tags: tuple[str, ...] = ()
    rank: int | None = None
    options: Options = field(default_factory=Options)
    state: State = State.ACTIVE
    due_at: datetime | None = None
    id: int = 0

    @property
    def request_text(self) -> str:
        """All of it that can name a `${VARIABLE}`."""
        options = self.options
        return f"{self.url} {options.headers} {options.cookies} {options.body} {options.login} {options.proxy}"

    @property
    def request_key(self) -> str:
        """Equal for two pages that send the same request."""
        options = self.options
        headers = {name.lower(): value for name, value in options.headers.items()}
        request = [self.url, options.method, options.body, headers, options.cookies, options.login, options.proxy]
        request += [options.wait_for, options.login_state] if options.browser else []
        request += [options.scraped] if options.scraped not in (None, SHARED) else []
        return sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()[:24]


def add(db: Connection, page: Page, now: datetime) -> int:
    page_id: int = db.execute(insert(pages).returning(pages.c.id), _row(page) | {"added_at": now}).scalar_one()
    _tag(db, {page_id: page.tags})
    return page_id


def add_many(db: Connection, new: Sequence[Page], now: datetime) -> None:
    if new:
        rows = [_row(page) | {"added_at": now} for page in new]
        ids = {row.name: row.id for row in db.execute(insert(pages).returning(pages.c.name, pages.c.id), rows)}
        _tag(db, {ids[page.name]: page.tags for page in new})


def save(db: Connection, *changed: Page) -> None:
    if changed:
        _follow_new_names(db, {page.id: page.name for page in changed})
        db.execute(_MOVE, [{"key": page.id, "new_url": page.url} for page in changed])
        db.execute(_RESCHEDULE, [{"key": page.id, "schedule": page.options.schedule} for page in changed])
        db.execute(_UPDATE, [_row(page) | {"key": page.id} for page in changed])
        if pushed := [{"key": page.id} for page in changed if not page.options.is_fetched]:
            db.execute(_UNSCHEDULE, pushed)
        db.execute(_UNTAG, [{"key": page.id} for page in changed])
        _tag(db, {page.id: page.tags for page in changed})


def tagged_alike(db: Connection, tags: Collection[str], site: str) -> list[Page]:
    """Return the site's pages that have one of those tags, removed ones too."""
    return _select(
        db, (pages.c.site == site) & pages.c.id.in_(select(page_tags.c.page_id).where(page_tags.c.tag.in_(tags)))
    )


def carry_on(db: Connection, page: Page) -> None:
    """Save a page whose URL holds a date or a token that has changed. Its history goes on."""
    db.execute(_UPDATE, _row(page) | {"key": page.id})


def purge(db: Connection, page_id: int) -> None:
    """Delete the page and its whole history."""
    used = set(db.scalars(select(captures.c.body_id).where(captures.c.page_id == page_id))) - {None}
    db.execute(delete(pages).where(pages.c.id == page_id))
    marks.remove(db, cookie_mark(page_id))
    bodies.drop_unused(db, used)
    stylesheets.drop_unused(db)


def cookie_mark(page_id: int) -> str:
    """Return the name of the mark that holds the cookies which the page's site has renewed."""
    return f"cookies {page_id}"


def lock(db: Connection, page_id: int) -> bool:
    """Keep other writers off the page until the transaction ends. False if it has been purged."""
    return _LOCK.first(db, key=page_id) is not None


def lock_all(db: Connection, page_ids: Iterable[int]) -> set[int]:
    """Lock the pages in one order, so that two writers cannot wait for each other. Return those that still exist."""
    return {page_id for page_id in sorted(page_ids) if lock(db, page_id)}


def with_ids(db: Connection, page_ids: Iterable[int]) -> list[Page]:
    found: list[Page] = []
    remaining = iter(page_ids)
    while batch := list(islice(remaining, _IDS_PER_QUERY)):
        found += _select(db, pages.c.id.in_(batch))
    return found


def with_id(db: Connection, page_id: int) -> Page | None:
    row = row_by(db, pages, "id", page_id)
    return _page(row, [tagged.tag for tagged in rows_by(db, page_tags, "page_id", page_id)]) if row else None


def named(db: Connection, name: str) -> Page | None:
    return next(iter(_select(db, pages.c.name == name)), None)


def with_request(db: Connection, request_key: str) -> Page | None:
    return next(iter(_select(db, pages.c.request_key == request_key)), None)


def with_requests(db: Connection, request_keys: Collection[str]) -> list[Page]:
    return _select(db, pages.c.request_key.in_(request_keys))


def at_url(db: Connection, url: str) -> list[Page]:
    return _select(db, pages.c.url == url)


def names(db: Connection) -> list[str]:
    return list(db.scalars(select(pages.c.name)))


def count_named_like(db: Connection, prefix: str) -> int:
    return db.scalar(select(func.count()).where(pages.c.name.startswith(prefix, autoescape=True))) or 0


def listed(
    db: Connection, tag: str | None = None, states: Collection[State] = (State.ACTIVE, State.PAUSED)
) -> list[Page]:
    condition: ColumnElement[bool] = pages.c.state.in_(states)
    if tag is not None:
        condition &= pages.c.id.in_(select(page_tags.c.page_id).where(page_tags.c.tag == tag))
    return _select(db, condition)


def resembling(db: Connection, names: Sequence[str], tags: Sequence[str], patterns: Sequence[str]) -> list[Page]:
    """Return the watched pages that have one of the names, URLs or tags, or the longest plain part of a URL pattern."""
    parts = {max(pattern.split("*"), key=len) for pattern in patterns if "*" in pattern}
    whole = [pattern for pattern in patterns if "*" not in pattern]
    names = [*names, *(scheme + url for url in whole for scheme in ("", "http://", "https://"))]
    if len(parts) > _MOST_ALTERNATIVES or len(names) + len(tags) > _IDS_PER_QUERY:
        return listed(db)
    conditions: list[ColumnElement[bool]] = [pages.c.name.in_(names), pages.c.url.in_(names)] if names else []
    conditions += [or_(*(pages.c.url.contains(part, autoescape=True) for part in parts))] if parts else []
    queries = [select(pages.c.id).where(condition) for condition in conditions]
    queries += [select(page_tags.c.page_id).where(page_tags.c.tag.in_(tags))] if tags else []
    found = with_ids(db, {page_id for query in queries for page_id in db.scalars(query)})
    return sorted((page for page in found if page.state is not State.REMOVED), key=lambda page: page.name)


def of_site(db: Connection, site: str, most: int) -> list[Page]:
    """The first that were added, of those that are active."""
    query = select(pages.c.id).where(pages.c.site == site, pages.c.state == State.ACTIVE).order_by(pages.c.id)
    return with_ids(db, db.scalars(query.limit(most)).all())


def active_urls(db: Connection) -> dict[int, str]:
    """The URL of each page that we fetch, by its id."""
    return {
        row.id: row.url for row in db.execute(select(pages.c.id, pages.c.url).where(IS_FETCHED).order_by(pages.c.id))
    }


def following(db: Connection, page_id: int, most: int) -> list[Page]:
    """In the order of their ids, and in any state."""
    ids = db.scalars(select(pages.c.id).where(pages.c.id > page_id).order_by(pages.c.id).limit(most)).all()
    return sorted(_select(db, pages.c.id.between(ids[0], ids[-1])), key=lambda page: page.id) if ids else []


def due_by(db: Connection, moment: datetime) -> Generator[tuple[int, str, datetime], None, None]:
    """The id, URL and due time of each, as a stream, the longest due first. A new page is due from its adding."""
    fetched = select(pages.c.id, pages.c.url).where(IS_FETCHED).execution_options(yield_per=1_000)
    new = fetched.add_columns(pages.c.added_at).where(pages.c.due_at.is_(None)).order_by(pages.c.id)
    due = fetched.add_columns(pages.c.due_at).where(pages.c.due_at <= moment).order_by(pages.c.due_at, pages.c.id)
    with db.execute(new) as first, db.execute(due) as second:
        yield from heapq.merge(first, second, key=itemgetter(2, 0))


def bring_forward(db: Connection, page_id: int, moment: datetime) -> None:
    db.execute(update(pages).where(pages.c.id == page_id, pages.c.due_at > moment).values(due_at=moment))


def only_pushed(db: Connection) -> list[Page]:
    """Those that are active."""
    return _select(db, (pages.c.state == State.ACTIVE) & pages.c.due_at.is_(None) & _IS_PUSHED)


def added_at(db: Connection, page_id: int) -> datetime | None:
    row = row_by(db, pages, "id", page_id)
    return row.added_at if row else None


def is_of_present_url(db: Connection, page_id: int, capture_id: int) -> bool:
    row = row_by(db, pages, "id", page_id)
    return bool(row and capture_id > (row.moved_after_id or 0))


def set_due(db: Connection, page_id: int, due_at: datetime | None, rule: str | None) -> None:
    """`rule` names the schedule that gave the time, so that a change of schedule is noticed."""
    _SET_DUE.change(db, key=page_id, due_at=due_at, due_rule=rule)


def due_by_other_rule(db: Connection, rules: tuple[str, str], most: int) -> list[Page]:
    """Some of the pages whose due time came from neither of the rules that now apply."""
    (low, high), rule = rules, pages.c.due_rule
    low, high = (low, high) if db.scalar(select(literal(low, rule.type) < high)) else (high, low)
    # As ranges, which the index can serve.
    gaps = rule < low, (rule > low) & (rule < high), rule > high
    found = (select(pages.c.id).where(gap, pages.c.due_at.is_not(None)).order_by(rule).limit(most) for gap in gaps)
    return with_ids(db, [page_id for query in found for page_id in db.scalars(query)])


def _row(page: Page) -> dict[str, Any]:
    options = to_json(page.options, defaults=False)
    return {
        "name": page.name,
        "url": page.url,
        "request_key": page.request_key,
        "site": page.site,
        "rank": page.rank,
        "state": page.state,
        "options": options,
    }


def _follow_new_names(db: Connection, new_names: dict[int, str]) -> None:
    remaining = iter(new_names)
    while batch := list(islice(remaining, _IDS_PER_QUERY)):
        for page_id, name in db.execute(select(pages.c.id, pages.c.name).where(pages.c.id.in_(batch))).all():
            if name != new_names[page_id]:
                incidents.rename_page(db, page_id, name, new_names[page_id])


def _tag(db: Connection, tags: dict[int, tuple[str, ...]]) -> None:
    if rows := [{"page_id": page_id, "tag": tag} for page_id, own in tags.items() for tag in set(own)]:
        db.execute(insert(page_tags), rows)


def _select(db: Connection, condition: ColumnElement[bool]) -> list[Page]:
    tags: dict[int, list[str]] = defaultdict(list)
    for row in db.execute(select(page_tags).join(pages).where(condition)):
        tags[row.page_id].append(row.tag)
    found = (_page(row, tags.get(row.id, ())) for row in db.execute(select(pages).where(condition)))
    return sorted(found, key=lambda page: page.name)


def _page(row: Row[Any], tags: Iterable[str]) -> Page:
    options, state = from_json(Options, row.options), State(row.state)
    return Page(row.name, row.url, row.site, tuple(sorted(tags)), row.rank, options, state, row.due_at, row.id)
