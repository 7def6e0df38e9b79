"""`Idempotency-Key`: a request that is sent again gets its first answer, and changes nothing."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Header, Request
from pydantic import BaseModel
from sqlalchemy import Connection, delete, insert, select

from jointwatch.errors import InputError
from jointwatch_services.api.tables import idempotency_keys as keys
from jointwatch_services.store import lock
from jointwatch_services.times import DAY


@dataclass(frozen=True)
class Repeatable:
    request: Request
    key: str | None
    fingerprint: str

    def __call__[Model: BaseModel](self, db: Connection, model: type[Model], work: Callable[[], Model]) -> Model:
        """Do the work unless it was done. Its answer is stored in the same transaction, so it must hold no secret."""
        if not self.key:
            return work()
        key, now = f"{self.request.state.caller.id} {self.key}", time.time_ns()
        lock(db, f"idempotency {key}")
        if first := db.execute(select(keys).where(keys.c.key == key)).first():
            if first.request != self.fingerprint:
                raise InputError("this Idempotency-Key was used for another request")
            return model.model_validate_json(first.response)
        answer = work()
        db.execute(delete(keys).where(keys.c.created_ns < now - DAY))
        response = answer.model_dump_json(by_alias=True)
        db.execute(insert(keys).values(key=key, request=self.fingerprint, response=response, created_ns=now))
        return answer


async def _repeatable(
    request: Request,
    key: Annotated[
        str | None,
        Header(alias="Idempotency-Key", max_length=255, description="Makes it safe to send again, for a day."),
    ] = None,
) -> Repeatable:
    whole = f"{request.method} {request.url.path}?{request.url.query}\n".encode() + await request.body()
    return Repeatable(request, key, hashlib.sha256(whole).hexdigest())


Once = Annotated[Repeatable, Depends(_repeatable)]
