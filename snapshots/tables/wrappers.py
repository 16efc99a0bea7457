"""The wrappers that are registered, and how each of their fields stands on each page."""

from dataclasses import asdict, dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select

from analysis.selector_files.expectations import Expectation
from analysis.selector_files.field_checks import FieldState, States
from analysis.selector_files.field_repair import FieldRepair
from analysis.selector_files.fill_rate import FillRate
from snapshots.db.prepared_statements import Prepared, rows_by, upsert
from snapshots.db.schema import field_states, wrappers

_ALL = Prepared(select(wrappers).order_by(wrappers.c.name))
_OF_PAGE = field_states.c.page_id == bindparam("page")
_ANY_STATE = Prepared(select(field_states.c.field).where(_OF_PAGE).limit(1))
_FORGET_STATES, _ADD_STATE = Prepared(delete(field_states).where(_OF_PAGE)), Prepared(insert(field_states))


@dataclass(frozen=True)
class Registration:
    name: str
    path: str
    text: str  # The file as it last was when it could be read, which stands in while it cannot.


def registered(db: Connection) -> list[Registration]:
    return [Registration(**row._asdict()) for row in _ALL.rows(db)]


def register(db: Connection, registration: Registration) -> None:
    upsert(db, wrappers, asdict(registration))


def unregister(db: Connection, name: str) -> None:
    db.execute(delete(wrappers).where(wrappers.c.name == name))
    db.execute(delete(field_states).where(field_states.c.wrapper == name))


def states_of(db: Connection, page_id: int) -> States:
    rows = rows_by(db, field_states, "page_id", page_id)
    return {(row.wrapper, row.field): _read_state(row.state) for row in rows}


def has_states(db: Connection, page_id: int) -> bool:
    return _ANY_STATE.first(db, page=page_id) is not None


def save_states(db: Connection, page_id: int, states: States) -> None:
    _FORGET_STATES.change(db, page=page_id)
    for (name, path), state in states.items():
        _ADD_STATE.change(db, page_id=page_id, wrapper=name, field=path, state=_stored_state(state))


def _stored_state(state: FieldState) -> dict[str, Any]:
    """The JSON in `field_states.state`. A key that is added must be read with a default, for older rows."""
    return {
        "key": state.key,
        "expectation": _stored_expectation(state.expectation),
        "checked_id": state.checked_id,
        "worked_id": state.worked_id,
        "problem": state.problem,
        "mend": state.repair and _stored_repair(state.repair),
        "values": state.values,
        "count": state.count,
        "symptoms": state.symptoms,
        "excused_id": state.excused_id,
        "worked_with": state.worked_with,
    }


def _read_state(kept: dict[str, Any]) -> FieldState:
    return FieldState(
        key=kept["key"],
        expectation=_read_expectation(kept["expectation"]),
        checked_id=kept["checked_id"],
        worked_id=kept["worked_id"],
        problem=kept["problem"],
        repair=kept["mend"] and _read_repair(kept["mend"]),
        values=kept["values"],
        count=kept["count"],
        symptoms=kept.get("symptoms", []),
        excused_id=kept.get("excused_id"),
        worked_with=kept.get("worked_with", {}),
    )


def _stored_expectation(expectation: Expectation) -> dict[str, Any]:
    return {
        "seen": expectation.seen,
        "fewest": expectation.fewest,
        "most": expectation.most,
        "shapes": expectation.shapes,
        "settings": expectation.settings,
        "label": expectation.label,
        "checksum": expectation.checksum,
        "changes": expectation.changes,
        "absent": expectation.absent,
        "longest_absence": expectation.longest_absence,
        "fill": _stored_fill(expectation.fill),
    }


def _read_expectation(kept: dict[str, Any]) -> Expectation:
    return Expectation(
        seen=kept["seen"],
        fewest=kept["fewest"],
        most=kept["most"],
        shapes=kept["shapes"],
        settings=kept["settings"],
        label=kept["label"],
        checksum=kept["checksum"],
        changes=kept["changes"],
        absent=kept["absent"],
        longest_absence=kept["longest_absence"],
        fill=_read_fill(kept["fill"]) if "fill" in kept else FillRate(),
    )


def _stored_fill(fill: FillRate) -> dict[str, Any]:
    return {
        "readings": fill.readings,
        "rows": fill.rows,
        "filled": fill.filled,
        "lowest": fill.lowest,
        "highest": fill.highest,
        "dip": fill.dip,
    }


def _read_fill(kept: dict[str, Any]) -> FillRate:
    return FillRate(
        readings=kept["readings"],
        rows=kept["rows"],
        filled=kept["filled"],
        lowest=kept["lowest"],
        highest=kept["highest"],
        dip=kept.get("dip", 1),
    )


def _stored_repair(repair: FieldRepair) -> dict[str, Any]:
    return {
        "status": repair.status,
        "reason": repair.reason,
        "selector": repair.selector,
        "old_values": repair.old_values,
        "new_values": repair.new_values,
        "candidates": repair.candidates,
        "passed": repair.passed,
        "failed": repair.failed,
        "confidence": repair.confidence,
        "reasons": repair.reasons,
        "old_label": repair.old_label,
        "new_label": repair.new_label,
    }


def _read_repair(kept: dict[str, Any]) -> FieldRepair:
    return FieldRepair(
        status=kept["status"],
        reason=kept["reason"],
        selector=kept["selector"],
        old_values=kept["old_values"],
        new_values=kept["new_values"],
        candidates=kept["candidates"],
        passed=kept["passed"],
        failed=kept["failed"],
        confidence=kept.get("confidence"),
        reasons=kept.get("reasons", []),
        old_label=kept.get("old_label", ""),
        new_label=kept.get("new_label", ""),
    )
