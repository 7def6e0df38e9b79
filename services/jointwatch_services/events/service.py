"""Publishing and reading. An event commits with the change that it tells of, or not at all."""

import time
import uuid
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, delete, func, or_, select, update

from jointwatch_services.errors import Refusal
from jointwatch_services.events.schemas import TYPE_PREFIX, Event, EventData, Feed
from jointwatch_services.events.tables import event_counter as counter
from jointwatch_services.events.tables import events
from jointwatch_services.robots.tables import robots
from jointwatch_services.store import lock

_COUNT = update(counter).values(last=counter.c.last + 1).returning(counter.c.last)
_PLACE = select(robots.c.line, robots.c.external_id).where(robots.c.name == bindparam("robot"))


class CursorGone(Refusal):
    status = 410


def lock_feed(db: Connection) -> None:
    """Held from the first event to the commit. Changes to alarms take it first, so they have one order too."""
    lock(db, "events")


def publish(db: Connection, kind: str, summary: str, *, robot: str | None = None, **data: Any) -> Event:
    """Add `jointwatch.<kind>` to the feed. `data` holds `EventData`'s fields and any others, as plain JSON or models.

    Other publishers wait until this transaction ends, so call it late.
    """
    if robot is not None:
        known = db.execute(_PLACE, {"robot": robot}).first()
        line, external_id = known or (None, None)
        data |= {"lines": [line] if line else [], "external_id": external_id}
        summary = f"{robot}: {summary}"
    lock_feed(db)
    if (sequence := db.scalar(_COUNT)) is None:
        db.execute(counter.insert(), {"id": 1, "last": (sequence := 1), "trimmed": 0})
    event = Event(
        id=str(uuid.uuid4()),
        type=TYPE_PREFIX + kind,
        subject=robot or "platform",
        time=time.time_ns(),
        sequence=_cursor(sequence),
        data=EventData(summary=summary, robot=robot, **data),
    )
    row = {"sequence": sequence, "type": event.type, "robot": robot, "time_ns": event.time}
    db.execute(events.insert(), {**row, "body": event.model_dump_json()})
    return event


def newest(db: Connection) -> int:
    return db.scalar(select(counter.c.last)) or 0


def read(db: Connection, after: int | None, limit: int, types: Sequence[str] = (), robot: str | None = None) -> Feed:
    """What follows `after` or, with None, everything still kept. `types` are beginnings of types."""
    last = newest(db)
    query = select(events.c.sequence, events.c.body).where(events.c.sequence > (after or 0), events.c.sequence <= last)
    if types:
        query = query.where(or_(*(events.c.type.startswith(start, autoescape=True) for start in types)))
    if robot:
        query = query.where(events.c.robot == robot)
    rows = db.execute(query.order_by(events.c.sequence).limit(limit)).all()
    # Checked after reading, so that a trim in between cannot hide a loss.
    if after is not None and not (db.scalar(select(counter.c.trimmed)) or 0) <= after <= last:
        cause = "is ahead of the feed, as after a restore" if after > last else "is older than the events still kept"
        raise CursorGone(f"the cursor {cause}: read the present state, then the feed with no cursor")
    items = [Event.model_validate_json(row.body) for row in rows]
    return Feed(items=items, next=_cursor(rows[-1].sequence if len(rows) == limit else last))


def trim(db: Connection, before_ns: int) -> None:
    if last := db.scalar(select(func.max(events.c.sequence)).where(events.c.time_ns < before_ns)):
        db.execute(delete(events).where(events.c.sequence <= last))
        db.execute(update(counter).values(trimmed=last))


def _cursor(sequence: int) -> str:
    """Padded, because CloudEvents compares sequences as text."""
    return f"{sequence:016d}"
