"""The store: SQLAlchemy Core over SQLite, PostgreSQL or TimescaleDB."""

from jointwatch_services.store.engine import STORE_ERRORS, Store, is_postgres, lock
from jointwatch_services.store.lists import among
from jointwatch_services.store.schema import AnyRow, Nanoseconds, metadata, serial_id
from jointwatch_services.store.upserts import insert, upsert, write_rows

__all__ = [
    "STORE_ERRORS",
    "AnyRow",
    "Nanoseconds",
    "Store",
    "among",
    "insert",
    "is_postgres",
    "lock",
    "metadata",
    "serial_id",
    "upsert",
    "write_rows",
]
