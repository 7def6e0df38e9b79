"""The one `MetaData` that every domain's tables join. Use SQLAlchemy's plain types, which both databases have."""

from typing import Any

from sqlalchemy import BigInteger, Column, Integer, MetaData, Row

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_key",
        "ix": "%(table_name)s_by_%(column_0_N_name)s",
        "uq": "%(table_name)s_unique_%(column_0_N_name)s",
        "fk": "%(table_name)s_refers_%(column_0_N_name)s",
    }
)

type AnyRow = Row[*tuple[Any, ...]]

Nanoseconds = BigInteger
"""UTC since 1970, as every stored time is."""


def serial_id() -> Column[int]:
    """A primary key that the database counts. Give the table `sqlite_autoincrement=True`, or ids are reused."""
    return Column("id", BigInteger().with_variant(Integer(), "sqlite"), primary_key=True)
