"""Inserts that meet existing rows, spelt once for both databases."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, Insert, Table, exc
from sqlalchemy.dialects import postgresql, sqlite

from jointwatch_services.store.engine import is_postgres


def insert(db: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An insert that has `on_conflict_do_nothing`, `on_conflict_do_update` and `excluded`."""
    return postgresql.insert(table) if is_postgres(db) else sqlite.insert(table)


def upsert(
    db: Connection,
    table: Table,
    rows: Mapping[str, Any] | Sequence[Mapping[str, Any]],
    *,
    key: Sequence[str] | None = None,
    update: Sequence[str] | None = None,
) -> None:
    """Insert rows. Where the `key` (the primary one) exists, set the columns in `update` (all that are given)."""
    rows = [rows] if isinstance(rows, Mapping) else rows
    if not rows:
        return
    key = key or table.primary_key.columns.keys()
    changed = [name for name in rows[0] if name not in key] if update is None else update
    db.execute(_upsert(is_postgres(db), table, tuple(key), tuple(changed)), rows)


@lru_cache(maxsize=512)
def _upsert(postgres: bool, table: Table, key: tuple[str, ...], changed: tuple[str, ...]) -> Insert:
    """Building a statement costs more than running it."""
    statement = postgresql.insert(table) if postgres else sqlite.insert(table)
    if not changed:
        return statement.on_conflict_do_nothing(index_elements=key)
    return statement.on_conflict_do_update(
        index_elements=key, set_={name: statement.excluded[name] for name in changed}
    )


def write_rows(
    db: Connection, table: Table, columns: Sequence[str], rows: Sequence[tuple[Any, ...]], *, replace: bool = False
) -> None:
    """Insert many rows of numbers, text and bytes, several times as fast. `replace` updates those that exist."""
    if not rows:
        return
    target, conflict = f"{table.name} ({', '.join(columns)})", ""
    if replace:
        key = table.primary_key.columns.keys()
        changes = ", ".join(f"{name} = excluded.{name}" for name in columns if name not in key)
        conflict = f"ON CONFLICT ({', '.join(key)}) DO UPDATE SET {changes}"
    if not is_postgres(db):
        db.exec_driver_sql(f"INSERT INTO {target} VALUES ({', '.join('?' * len(columns))}) {conflict}", list(rows))
        return
    types = [table.c[name].type.compile(db.dialect).lower() for name in columns]
    if replace:
        arrays = ", ".join(f"%b::{name}[]" for name in types)
        values = tuple(map(list, zip(*rows, strict=True)))
        db.exec_driver_sql(f"INSERT INTO {target} SELECT * FROM unnest({arrays}) {conflict}", values)
    else:
        _copy(db, f"COPY {target} FROM STDIN (FORMAT binary)", types, rows)


def _copy(db: Connection, statement: str, types: list[str], rows: Sequence[tuple[Any, ...]]) -> None:
    driver: Any = db.connection.driver_connection
    failure = db.dialect.loaded_dbapi.Error
    try:
        with driver.cursor().copy(statement) as copy:
            copy.set_types(types)
            for row in rows:
                copy.write_row(row)
    except failure as error:  # this went past SQLAlchemy, whose errors are the ones that callers know
        if driver.closed:
            db.invalidate()
        raise exc.DBAPIError.instance(statement, None, error, failure) from error
