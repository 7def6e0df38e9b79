"""Alarms of the platform's own, for any domain to raise and clear within its transaction."""

import time
from collections.abc import Sequence

from sqlalchemy import Connection

from jointwatch_services.alarms import records
from jointwatch_services.alarms.causes import SystemCause
from jointwatch_services.alarms.records import Record
from jointwatch_services.alarms.tables import alarms
from jointwatch_services.events.service import lock_feed


def raise_alarm(
    db: Connection,
    cause: SystemCause,
    message: str,
    *,
    robot: str | None = None,
    joint: int | None = None,
    source: str = "",
    advice: str = "",
    size: float | None = None,
    unit: str | None = None,
    robots: Sequence[str] = (),
    worse: bool = False,
    start_ns: int | None = None,
    now: int | None = None,
) -> None:
    """Say that a condition holds, as often as you like: it stays one alarm until `clear_alarm`.

    `source` tells apart conditions with the same robot, cause and joint, such as two service tasks. `robots` are
    those concerned where there is no one robot; one that joins them is news, and so is a condition that has become
    `worse`. Lost data needs no clearing.
    """
    now = now or time.time_ns()
    start_ns = start_ns or now
    lock_feed(db)
    key = records.key_of(robot, cause, joint, source)
    alarm = records.newest(db, alarms.c.key == key)
    news = alarm is not None and (worse or not set(robots) <= set(alarm.robots))
    if alarm and alarm.closed_ns is not None:
        if alarm.present and not news and now < alarm.closed_ns + alarm.grace_ns:
            return
        alarm.cease(now)
        records.save(db, alarm, now)
        alarm = None
    alarm = alarm or Record(
        key=key, robot=robot, cause=cause, joint=joint, start_ns=start_ns, end_ns=now, raised_ns=now
    )
    if news or not alarm.present:
        records.begin(db, alarm, start_ns, now, distinct=news)
    alarm.message, alarm.advice, alarm.size, alarm.unit = message, advice, size, unit
    alarm.robots, alarm.end_ns = sorted(robots), now
    if alarm.meaning.distinct:
        alarm.cease(now)
    records.save(db, alarm, now)


def clear_alarm(
    db: Connection,
    cause: SystemCause,
    *,
    robot: str | None = None,
    joint: int | None = None,
    source: str = "",
    now: int | None = None,
) -> None:
    """Say that the condition does not hold. Where it never did, this costs one query."""
    present = (alarms.c.key == records.key_of(robot, cause, joint, source)) & alarms.c.present
    if records.newest(db, present):
        lock_feed(db)
        end_alarms(db, records.load(db, present), now or time.time_ns())


def end_alarms(db: Connection, ended: Sequence[Record], now: int) -> None:
    for alarm in ended:
        if alarm.cause != SystemCause.PROTECTIVE_STOPS:  # which were over with the last of them
            alarm.end_ns = max(alarm.end_ns, now)
        alarm.cease(now)
        records.save(db, alarm, now)
