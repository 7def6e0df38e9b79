"""Connections and transactions."""

import math
import sqlite3
import threading
import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, make_url
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.pool import ConnectionPoolEntry

from jointwatch.errors import InputError

STORE_ERRORS = (exc.OperationalError, exc.InterfaceError, exc.TimeoutError)
"""The store is away, busy or full: the same call may succeed later."""

_TRUSTED_S = 0.25


class Store:
    """Safe to share between threads. Keep transactions short, and never open one inside a `write`."""

    def __init__(self, url: str) -> None:
        scheme = url.partition("://")[0]
        self._writer: AbstractContextManager[object] = nullcontext()
        self.path: Path | None = None
        """The file, at the embedded size."""
        if scheme == "sqlite":
            self.path = Path(url.removeprefix("sqlite:///"))
            self.engine = _open_sqlite(self.path)
            # SQLite's own waiting sleeps in long steps, so this process's writers queue here instead.
            self._writer = threading.RLock()
        elif scheme in ("postgresql", "postgres", "postgresql+psycopg"):
            self.engine = _open_postgres(url)
        else:
            raise InputError("JOINTWATCH_DATABASE_URL starts with sqlite:/// or postgresql://")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.engine.connect() as db:
            if self.path:
                db.exec_driver_sql("BEGIN")
            yield db

    @contextmanager
    def peek(self) -> Iterator[Connection]:
        """For a small query that is asked all the time. With no transaction it takes one round trip, not three."""
        with self.engine.connect() as db:
            yield db if self.path else db.execution_options(isolation_level="AUTOCOMMIT")

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Commits durably at the end, or rolls back on an error. On PostgreSQL writers run side by side: see `lock`."""
        with self._writer, self.engine.begin() as db:
            if self.path:
                # A read that turns into a write would fail at once when another process is writing.
                db.exec_driver_sql("BEGIN IMMEDIATE")
            yield db

    def migrate(self) -> None:
        """Bring the tables up to date. Of several replicas that start together, one does it and the rest wait."""
        from jointwatch_services.store.migrations import upgrade

        with self.write() as db:
            lock(db, "migrations")
            upgrade(db)

    def close(self) -> None:
        self.engine.dispose()


def is_postgres(db: Connection) -> bool:
    return db.dialect.name == "postgresql"


def lock(db: Connection, name: str, *, shared: bool = False) -> None:
    """Within a `write`, keep out others who ask for this name until it ends. SQLite has one writer anyway."""
    if is_postgres(db):
        db.exec_driver_sql(
            f"SELECT pg_advisory_xact_lock{'_shared' * shared}(%s)", (zlib.crc32(name.encode()) + 2**32,)
        )


def _open_sqlite(path: Path) -> Engine:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    if not path.exists():
        path.touch(mode=0o600)
    options = {"timeout": 30, "isolation_level": None}
    engine = create_engine(
        URL.create("sqlite", database=str(path)), connect_args=options, max_overflow=-1, hide_parameters=True
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        for pragma in (
            "journal_mode = WAL",
            "synchronous = FULL",
            "foreign_keys = ON",
            "journal_size_limit = 67108864",
        ):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _open_postgres(url: str) -> Engine:
    try:
        address = make_url(url).set(drivername="postgresql+psycopg")
    except exc.ArgumentError, ValueError:
        raise InputError("JOINTWATCH_DATABASE_URL is not like postgresql://USER:PASSWORD@HOST:PORT/NAME") from None
    # Without these, a cut network would hold a connection for a quarter of an hour or more.
    patience = {"connect_timeout": "10", "keepalives_idle": "10", "tcp_user_timeout": "30000"}
    address = address.set(query={**patience, **address.query})
    engine = create_engine(address, pool_size=8, max_overflow=16, pool_use_lifo=True, hide_parameters=True)

    @event.listens_for(engine, "checkin")
    def note_use(_: object, record: ConnectionPoolEntry) -> None:
        record.info["used"] = time.monotonic()

    @event.listens_for(engine, "checkout")
    def check_alive(connection: Any, record: ConnectionPoolEntry, _: object) -> None:
        """The server may have restarted while the connection lay unused. The pool then makes new ones."""
        if time.monotonic() - record.info.get("used", math.inf) > _TRUSTED_S:
            try:
                engine.dialect.do_ping(connection)
            except connection.OperationalError as error:
                raise exc.InvalidatePoolError from error

    @event.listens_for(engine, "do_execute")
    def fetch_binary(cursor: Any, statement: str, parameters: object, context: DefaultExecutionContext) -> None:
        """A query with the execution option `binary` gets its bytes as they are, not spelt in hexadecimal."""
        if context.execution_options.get("binary"):
            cursor.format = 1

    return engine
