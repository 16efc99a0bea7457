"""The statements that run for every capture.

On SQLite, SQLAlchemy's work around such a statement takes several times as long as the statement. So it is compiled
once, and then run on the driver's own connection. With PostgreSQL the wait is for the server, and nothing is skipped.
"""

import sqlite3
from collections import namedtuple
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, cast

from sqlalchemy import Connection, Delete, Dialect, Insert, Select, Table, Update, bindparam, select
from sqlalchemy.exc import DBAPIError

Statement = Select[Any] | Insert | Update | Delete
_Converters = list[tuple[int, Callable[[Any], Any]]]


class Prepared:
    """Its parameters are single values: a list for `IN` would need other SQL each time."""

    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        self._plans: dict[tuple[str, ...], _Plan] = {}

    def rows(self, db: Connection, **values: Any) -> Sequence[Any]:
        """As named tuples."""
        if db.dialect.name != "sqlite":
            return db.execute(self._statement, values).all()
        plan = self._plan(db, values)
        return [plan.row(found) for found in run_on_sqlite(db, plan.sql, plan.parameters(values))[0]]

    def first(self, db: Connection, **values: Any) -> Any:
        return found[0] if (found := self.rows(db, **values)) else None

    def change(self, db: Connection, **values: Any) -> int:
        """The number of rows that it changed."""
        if db.dialect.name != "sqlite":
            return db.execute(self._statement, values).rowcount
        plan = self._plan(db, values)
        return run_on_sqlite(db, plan.sql, plan.parameters(values))[1]

    def _plan(self, db: Connection, values: dict[str, Any]) -> "_Plan":
        if (names := tuple(values)) not in self._plans:
            self._plans[names] = _Plan(self._statement, db.dialect, names)
        return self._plans[names]


class _Plan:
    """A statement's SQL, and the conversions that its columns' types ask for."""

    def __init__(self, statement: Statement, dialect: Dialect, given: tuple[str, ...]) -> None:
        compiled: Any = statement.compile(dialect=dialect, column_keys=list(given))
        self.sql = str(compiled)
        self._names: list[str] = compiled.positiontup
        self._constants = {name: value for name, value in compiled.params.items() if not compiled.binds[name].required}
        sent = (compiled.binds[name].type.dialect_impl(dialect).bind_processor(dialect) for name in self._names)
        self._to_driver: _Converters = [(place, convert) for place, convert in enumerate(sent) if convert]
        columns = statement.exported_columns
        read = (column.type.dialect_impl(dialect).result_processor(dialect, None) for column in columns)
        self._from_driver: _Converters = [(place, convert) for place, convert in enumerate(read) if convert]
        self._row: Any = namedtuple("Row", map(str, columns.keys()), rename=True)  # type: ignore[misc]

    def parameters(self, values: dict[str, Any]) -> list[Any]:
        known = self._constants | values
        return _converted([known[name] for name in self._names], self._to_driver)

    def row(self, found: tuple[Any, ...]) -> Any:
        return self._row._make(_converted(list(found), self._from_driver))


def _converted(values: list[Any], converters: _Converters) -> list[Any]:
    for place, convert in converters:
        values[place] = convert(values[place])
    return values


def run_on_sqlite(db: Connection, sql: str, parameters: Sequence[Any] = ()) -> tuple[list[Any], int]:
    """The rows found, and the number changed. It fails as `db.execute` would."""
    try:
        cursor = cast(sqlite3.Connection, db.connection.dbapi_connection).execute(sql, parameters)
        return cursor.fetchall(), cursor.rowcount
    except sqlite3.Error as error:
        raise DBAPIError.instance(sql, None, error, sqlite3.Error) from error


def rows_by(db: Connection, table: Table, column: str, key: Any) -> Sequence[Any]:
    """In the order of the primary key."""
    return _lookup(table, column).rows(db, key=key)


def row_by(db: Connection, table: Table, column: str, key: Any) -> Any:
    """None if there is none."""
    return _lookup(table, column).first(db, key=key)


def upsert(db: Connection, table: Table, row: dict[str, Any]) -> None:
    """Insert the row, replacing the one with the same primary key."""
    _upsert(db.dialect.name, table).change(db, **row)


@cache
def _lookup(table: Table, column: str) -> Prepared:
    return Prepared(select(table).where(table.c[column] == bindparam("key")).order_by(*table.primary_key))


@cache
def _upsert(dialect: str, table: Table) -> Prepared:
    if dialect == "sqlite":
        from sqlalchemy.dialects.sqlite import insert
    else:
        from sqlalchemy.dialects.postgresql import insert  # type: ignore[assignment]
    statement = insert(table)
    changed = {column.name: statement.excluded[column.name] for column in table.c if not column.primary_key}
    return Prepared(statement.on_conflict_do_update(index_elements=list(table.primary_key), set_=changed))
