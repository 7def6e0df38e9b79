"""Lists come in pages. The cursor holds the last row's sort key, so rows added meanwhile shift nothing."""

import base64
import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query
from pydantic import BaseModel, Field
from sqlalchemy import ColumnElement, Connection, Select, literal, tuple_

from jointwatch.errors import InputError
from jointwatch_services.store import AnyRow

MAX_PAGE = 1_000


class Page[Item](BaseModel):
    items: list[Item]
    next: str | None = Field(description="Pass it as `cursor` for the following page. Null on the last one.")


@dataclass(frozen=True)
class Pager:
    limit: int = 100
    cursor: str | None = None

    def page[Item](
        self,
        db: Connection,
        query: Select[*tuple[Any, ...]],
        *keys: ColumnElement[Any],
        item: Callable[[AnyRow], Item],
        descending: bool = False,
    ) -> Page[Item]:
        rows, following = self.rows(db, query, *keys, descending=descending)
        return Page(items=[item(row) for row in rows], next=following)

    def rows(
        self, db: Connection, query: Select[*tuple[Any, ...]], *keys: ColumnElement[Any], descending: bool = False
    ) -> tuple[list[AnyRow], str | None]:
        """One page in the order of `keys`: selected columns, never null, and unique together."""
        if self.cursor:
            last = tuple_(*map(literal, self.position(*(key.type.python_type for key in keys))))
            query = query.where(tuple_(*keys) < last if descending else tuple_(*keys) > last)
        query = query.order_by(*(key.desc() if descending else key for key in keys))
        rows = list(db.execute(query.limit(self.limit + 1)))
        if len(rows) <= self.limit:
            return rows, None
        return rows[:-1], self.after(*(rows[-2]._mapping[key] for key in keys))

    @staticmethod
    def after(*key: object) -> str:
        """The cursor that follows this sort key, for lists that do not come from one query."""
        return base64.urlsafe_b64encode(json.dumps(key).encode()).decode().rstrip("=")

    def position(self, *types: type) -> list[Any]:
        """The sort key that the cursor holds."""
        try:
            key: list[Any] = list(json.loads(base64.urlsafe_b64decode(f"{self.cursor}==")))
        except ValueError, TypeError, RecursionError:
            key = []
        if tuple(map(type, key)) != types or any(type(part) is int and abs(part) >= 2**63 for part in key):
            raise InputError("the cursor is not one that this list gave")
        return key


async def _pager(
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100,
    cursor: Annotated[str | None, Query(max_length=1_000, description="The previous page's `next`.")] = None,
) -> Pager:
    return Pager(limit, cursor)


Paging = Annotated[Pager, Depends(_pager)]
