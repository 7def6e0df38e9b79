"""Delivery. The event feed is the outbox: each target has a place in it, and a delivery for each event it wants.

A delivery is marked only after the target has taken it, so a crash sends one again and never drops one.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any

from prometheus_client import Counter
from sqlalchemy import Connection, Select, insert, select, update

from jointwatch.errors import printable_line
from jointwatch.tables import SECOND
from jointwatch_services.alarms.causes import Severity
from jointwatch_services.events import service as feed
from jointwatch_services.events.schemas import TYPE_PREFIX, Event
from jointwatch_services.events.tables import events
from jointwatch_services.notifications import senders
from jointwatch_services.notifications.senders import Destination, Gone, Refused, Unreachable
from jointwatch_services.notifications.service import DELIVERIES, find
from jointwatch_services.notifications.tables import attempts, deliveries, targets
from jointwatch_services.platform import Platform
from jointwatch_services.store import AnyRow

RETRIES_S = (5, 30, 120, 600, 1_800, 3_600, 7_200, 18_000, 36_000, 86_400, 86_400)
"""The pauses after an event was refused. A target that cannot be reached at all is tried for ever."""
LONGEST_PAUSE_S = 60

_TEST = "notification.test"
_BATCH = 500
_ATTEMPTS = Counter("jointwatch_notification_attempts", "Attempts to deliver an event.", ["outcome"])


def route(platform: Platform) -> None:
    """Make deliveries of the events that are new to each target."""
    while True:
        with platform.store.peek() as db:
            behind = targets.c.enabled & (targets.c.position < feed.newest(db))
            if not db.scalar(select(targets.c.id).where(behind).limit(1)):
                return
        with platform.store.write() as db:
            for target in db.execute(select(targets).where(behind).order_by(targets.c.id).with_for_update()).all():
                _route(db, target)


def _route(db: Connection, target: AnyRow) -> None:
    last = min(feed.newest(db), target.position + _BATCH)
    new = select(events).where(events.c.sequence.between(target.position + 1, last)).order_by(events.c.sequence)
    wanted = [row.sequence for row in db.execute(new) if _wants(target, Event.model_validate_json(row.body))]
    if wanted:
        db.execute(
            insert(deliveries).values(target=target.id, state="pending", due_ns=0), [{"event": n} for n in wanted]
        )
    db.execute(update(targets).where(targets.c.id == target.id).values(position=last))


def _wants(target: AnyRow, event: Event) -> bool:
    data = event.data
    return (
        event.type != TYPE_PREFIX + _TEST
        and (not target.types or event.type.startswith(tuple(target.types)))
        and (data.announce or not target.announcements_only)
        and (not target.lines or data.lines is None or not set(data.lines).isdisjoint(target.lines))
        and (
            not target.min_severity
            or (data.severity is not None and data.severity.rank >= Severity(target.min_severity).rank)
        )
    )


def targets_due(db: Connection, now: int) -> list[int]:
    due = _due(now).where(deliveries.c.target == targets.c.id).exists()
    return list(db.scalars(select(targets.c.id).where(targets.c.enabled, targets.c.paused_until_ns <= now, due)))


def deliver(platform: Platform, target_id: int, now: int, stopped: Callable[[], bool] = lambda: False) -> None:
    """Send what is due, oldest first, until the target cannot be reached."""
    with platform.store.read() as db:
        target = db.execute(select(targets).where(targets.c.id == target_id)).first()
        due = db.execute(_due(now).where(deliveries.c.target == target_id).order_by(deliveries.c.id).limit(100)).all()
    if target and due:
        _send(platform, target, due, stopped)


def send_test(platform: Platform, target_id: int, by: str) -> int:
    """Try once, now, and return the delivery's id."""
    with platform.store.write() as db:
        target = find(db, target_id)
        event = feed.publish(db, _TEST, f"{by} sent this test to {target.name}", by=by)
        made = insert(deliveries).values(target=target_id, event=int(event.sequence), state="failed")
        id: int = db.execute(made.returning(deliveries.c.id)).scalar_one()
        delivery = db.execute(DELIVERIES.where(deliveries.c.id == id)).one()
    _send(platform, target, [delivery], lambda: False)
    return id


def resend(db: Connection, id: int) -> None:
    again = update(deliveries).where(deliveries.c.id == id).values(state="pending", refusals=0, due_ns=0)
    owner = select(deliveries.c.target).where(deliveries.c.id == id).scalar_subquery()
    db.execute(update(targets).where(targets.c.id == owner).values(paused_until_ns=0))
    db.execute(again)


def _due(now: int) -> Select[*tuple[Any, ...]]:
    return DELIVERIES.where(deliveries.c.state == "pending", deliveries.c.due_ns <= now)


def _send(platform: Platform, target: AnyRow, due: Sequence[AnyRow], stopped: Callable[[], bool]) -> None:
    delivery = due[0]
    try:
        with senders.connect(_destination(target, platform.settings.url)) as send:
            for delivery in due:
                outcome: str | Refused
                try:
                    outcome = send(Event.model_validate_json(delivery.body))
                except Refused as refusal:
                    outcome = refusal
                if not _record(platform, delivery, outcome) or stopped():
                    return
    except (Unreachable, Gone) as error:
        _record(platform, delivery, error)


def _destination(target: AnyRow, public_url: str) -> Destination:
    keys = [target.secret]
    if target.old_secret and time.time_ns() < target.old_secret_until_ns:
        keys.append(target.old_secret)
    names = ("url", "username", "password", "ca_certificate", "allow_cleartext", "sender", "recipients", "topic")
    return Destination(**{name: getattr(target, name) for name in names}, keys=keys, public_url=public_url)


def _record(platform: Platform, delivery: AnyRow, outcome: str | Exception) -> bool:
    """Returns whether the target is still there and enabled."""
    now, succeeded = time.time_ns(), isinstance(outcome, str)
    answer = printable_line(str(outcome), 300)
    _ATTEMPTS.labels("delivered" if succeeded else type(outcome).__name__.lower()).inc()
    own, its_target = deliveries.c.id == delivery.id, targets.c.id == delivery.target
    with platform.store.write() as db:
        target = db.execute(select(targets).where(its_target).with_for_update()).first()
        if not target or not db.scalar(select(deliveries.c.id).where(own)):
            return False
        db.execute(
            insert(attempts), {"delivery": delivery.id, "time_ns": now, "succeeded": succeeded, "answer": answer}
        )
        health = {"problem": "" if succeeded else answer, "failures": 0, "paused_until_ns": 0}
        if isinstance(outcome, Unreachable):
            pause_s = min(2 ** min(target.failures, 10), LONGEST_PAUSE_S)
            health |= {"failures": target.failures + 1, "paused_until_ns": now + pause_s * SECOND}
        elif isinstance(outcome, Refused) and delivery.refusals < len(RETRIES_S):
            due_ns = now + RETRIES_S[delivery.refusals] * SECOND
            db.execute(update(deliveries).where(own).values(refusals=delivery.refusals + 1, due_ns=due_ns))
        else:
            db.execute(update(deliveries).where(own).values(state="delivered" if succeeded else "failed"))
            health |= {"enabled": False} if isinstance(outcome, Gone) else {}
        db.execute(update(targets).where(its_target).values(health))
    return bool(target.enabled)
