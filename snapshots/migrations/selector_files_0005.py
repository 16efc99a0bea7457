"""The part of the migration to format 0005 that makes each file of selectors a wrapper like any other.

What was learned of a field goes on as what is expected of it. A break that was known stays one, and nothing is alerted.
"""

import json
import zlib
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import PurePath
from typing import Any

import sqlalchemy as sa
from alembic import op

Json = dict[str, Any]

_KEEPER = "wrapper_keeper:"
_SYMPTOMS = {"missing": "missing", "fill": "fill_rate", "shape": "shape", "count": "many", "elsewhere": "element"}
_TABLES = ("wrappers", "field_states", "marks", "pages", "captures", "incidents", "outbox")
_TABLES_OF_WRAPPERS = ("projects", "scrapers", "scraper_states", "scraper_runs")


def move_selector_files(db: sa.Connection) -> None:
    names = (*_TABLES, *_TABLES_OF_WRAPPERS)
    tables = {name: sa.Table(name, sa.MetaData(), autoload_with=db, resolve_fks=False) for name in names}
    files = db.execute(sa.select(tables["wrappers"])).all()
    ongoing = _incidents_by_file(db, tables["incidents"], [file.name for file in files])
    for file in files:
        _File(db, tables, file, ongoing[file.name]).move()
    db.execute(sa.delete(tables["marks"]).where(tables["marks"].c.name.startswith(_KEEPER)))
    op.drop_table("field_states")
    op.drop_table("wrappers")


def _incidents_by_file(db: sa.Connection, incidents: sa.Table, names: list[str]) -> dict[str, list[tuple[Any, str]]]:
    """Give each field's incident its file as its subject. Return the ongoing ones, each with its field's path."""
    ongoing, longest_first = defaultdict(list), sorted(names, key=len, reverse=True)
    for row in db.execute(sa.select(incidents).where(incidents.c.kind == "wrapper").order_by(incidents.c.id)).all():
        name = next((name for name in longest_first if row.subject.startswith(f"{name}.")), None)
        if name is None or "findings" in row.evidence:
            continue
        path = row.subject.removeprefix(f"{name}.")
        evidence = row.evidence | {"broken_fields": [path], "broken_pages": 1}
        db.execute(sa.update(incidents).where(incidents.c.id == row.id).values(subject=name, evidence=evidence))
        if row.ongoing:
            ongoing[name].append((row, path))
    return ongoing


class _File:
    def __init__(
        self, db: sa.Connection, tables: dict[str, sa.Table], row: Any, ongoing: list[tuple[Any, str]]
    ) -> None:
        self._db, self._tables, self._row, self._ongoing = db, tables, row, ongoing

    def move(self) -> None:
        name, file_name, states = self._row.name, PurePath(self._row.path).name, self._tables["field_states"]
        keeper = self._find("marks", name=_KEEPER + name)
        code = {"kind": "selectors", "target": file_name, "source": self._row.path}
        project = {"code": code, "machine": keeper.note if keeper else "", "halted": False, "listed_digest": ""}
        self._insert("projects", self._row._asdict() | project)
        wrapper = {"name": name, "project": name, "target": file_name, "takes": "page"}
        self._insert("scrapers", wrapper | {"incident_id": self._joined_incident(), "unsettled": len(self._ongoing)})
        by_page: dict[int, dict[str, Json]] = defaultdict(dict)
        for row in self._db.execute(sa.select(states).where(states.c.wrapper == name).order_by(states.c.field)):
            by_page[row.page_id][row.field] = row.state
        for page_id, fields in by_page.items():
            self._move_page(page_id, fields)

    def _joined_incident(self) -> int | None:
        """Keep the oldest open one, which stands for the others, and return its id."""
        if not self._ongoing:
            return None
        incidents, outbox = self._tables["incidents"], self._tables["outbox"]
        kept, *others = sorted((row for row, _ in self._ongoing), key=lambda row: row.closed_at is not None)
        paths, pages = sorted({path for _, path in self._ongoing}), {row.page_id for row, _ in self._ongoing}
        evidence = kept.evidence | {"broken_fields": paths, "broken_pages": len(pages), "has_had_patch": True}
        self._db.execute(sa.update(incidents).where(incidents.c.id == kept.id).values(evidence=evidence))
        latest = max(row.noticed_at for row, _ in self._ongoing)
        for row in others:
            ended: Json = {"ongoing": False}
            if row.closed_at is None:
                ended |= {"state": "resolved", "ending": "superseded", "closed_at": latest}
            self._db.execute(sa.update(incidents).where(incidents.c.id == row.id).values(ended))
            reminders = outbox.c.incident_id == row.id, outbox.c.event == "reminder", outbox.c.state == "waiting"
            self._db.execute(sa.delete(outbox).where(*reminders))
        return int(kept.id)

    def _move_page(self, page_id: int, fields: dict[str, Json]) -> None:
        checked = self._find("captures", id=max(field["checked_id"] or 0 for field in fields.values()))
        if checked is None:
            return
        broken = {path: field for path, field in fields.items() if field["problem"]}
        problem = next((f"{path}: {field['problem']}" for path, field in broken.items()), None)
        worked_ids = [field["worked_id"] for field in broken.values() if field["worked_id"]]
        worked = self._find("captures", id=min(worked_ids, default=0))
        worked_run = self._add_run(worked, _summary({}, None)) if worked else None
        summary = _summary(fields, problem)
        run = self._add_run(checked, summary)
        noticed = [row.noticed_at for row, _ in self._ongoing if row.page_id == page_id]
        state = {
            "checked_at": _time(checked.captured_at),
            "summary": summary,
            "run_id": run,
            "capture_id": checked.id,
            "readings": {path: _reading(field) for path, field in fields.items()},
            "expectation": _expectation(fields),
            "worked_run_id": worked_run if broken else run,
            "broken_run_id": run if broken else None,
            "problems": [_problem(path, field, 1 / len(fields)) for path, field in broken.items()],
            "blame": "site" if worked else "unknown",
        }
        row = {"scraper": self._row.name, "part": str(page_id), "page_id": page_id, "state": state}
        if broken:
            row |= {"broken_since": min(noticed, default=checked.captured_at), "troubled_with": ""}
        self._insert("scraper_states", row)

    def _add_run(self, capture: Any, summary: Json) -> int:
        page = {
            "request": {"url": self._find("pages", id=capture.page_id).url},
            "status": 200,
            "headers": [["Content-Type", capture.content_type]] if capture.content_type else [],
            "capture_id": capture.id,
        }
        content = json.dumps({"recording": {"at": _time(capture.captured_at), "page": page}})
        row = {"scraper": self._row.name, "part": str(capture.page_id), "at": capture.captured_at}
        row |= summary | {"capture_id": capture.id, "content": zlib.compress(content.encode())}
        runs = self._tables["scraper_runs"]
        return int(self._db.execute(sa.insert(runs).returning(runs.c.id), row).scalar_one())

    def _find(self, table: str, /, **key: object) -> Any:
        return self._db.execute(sa.select(self._tables[table]).filter_by(**key)).first()

    def _insert(self, table: str, row: Json) -> None:
        self._db.execute(sa.insert(self._tables[table]), row)


def _summary(fields: dict[str, Json], problem: str | None) -> Json:
    """Return a summary with no digest of its source, which marks a run that was put together here."""
    counts = {"item_count": max((field["count"] for field in fields.values()), default=0), "request_count": 0}
    return counts | {"source_digest": "", "filled": {}, "digests": {}, "problem": problem}


def _reading(field: Json) -> Json:
    lack = None if field["count"] else "it matches nothing"
    return {"key": field["key"], "count": field["count"], "values": field["values"], "lack": lack}


def _problem(path: str, field: Json, share: float) -> Json:
    symptom = _SYMPTOMS[next(iter(field.get("symptoms", ())), "shape" if field["count"] else "missing")]
    if not field["count"] and "." not in path:
        symptom = "no_items"
    return {"field": path, "symptom": symptom, "text": field["problem"], "lost": round(share, 3)}


def _expectation(fields: dict[str, Json]) -> Json:
    lists: Json = {}
    for path, field in fields.items():
        usual, parent = _field_expectation(field), path.rpartition(".")[0] or None
        if any(other.startswith(f"{path}.") for other in fields):
            usual["shapes"] = {}  # Rows are judged by their fields.
        listed = lists.setdefault(path.partition(".")[0], {"fields": {}})
        listed["fields"][path] = usual | {"parent": parent}
        if parent is None:
            listed |= {"presence": usual["presence"], "items": usual["reading"].get("numbers", {})}
    selectors = {path: old for field in fields.values() for path, old in field.get("worked_with", {}).items()}
    return {"lists": lists, "keys": {path: field["key"] for path, field in fields.items()}, "selectors": selectors}


def _field_expectation(field: Json) -> Json:
    """Return what is expected of a field. One whose alarm was called false keeps only that it has had values."""
    learned, is_excused = field["expectation"], bool(field.get("excused_id"))
    absent = 0 if field["problem"] else learned["absent"] or int(not any(field["values"]) and not field["count"])
    longest = learned["longest_absence"]
    presence = {"ever": learned["seen"] > 0, "run": -absent or learned["seen"], "longest_absence": longest}
    if is_excused or not learned["seen"]:
        return {"presence": presence, "reading": {}}
    numbers = {"seen": learned["seen"], "least": learned["fewest"], "most": learned["most"]}
    return {
        "presence": presence,
        "fill": learned.get("fill", {}),
        "shapes": {shape: share for shape, share in learned["shapes"].items() if shape != "empty"},
        "reading": {"numbers": numbers, "settings": learned["settings"], "label": learned["label"]},
    }


def _time(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat()
