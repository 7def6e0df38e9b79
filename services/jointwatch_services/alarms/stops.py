"""Repeated protective stops. One is routine; several in an hour mean that something needs changing."""

import numpy as np
from sqlalchemy import Connection, delete, select, update

from jointwatch.codec import Header
from jointwatch.states import SafetyMode
from jointwatch.tables import Table
from jointwatch_services.alarms import records
from jointwatch_services.alarms.causes import SystemCause
from jointwatch_services.alarms.system import end_alarms, raise_alarm
from jointwatch_services.alarms.tables import alarms
from jointwatch_services.alarms.tables import protective_stops as stops
from jointwatch_services.events.service import lock_feed
from jointwatch_services.retention.holds import hold
from jointwatch_services.store import upsert
from jointwatch_services.times import HOUR, MINUTE

REPEATED = 3
WITHIN_NS = HOUR

CHANNEL = "safety_mode"


def count_stops(db: Connection, frame: Header, states: Table, now: int) -> None:
    modes = states.column(CHANNEL)
    if not (modes == SafetyMode.PROTECTIVE_STOP).any():
        return
    known = ~np.isnan(modes)
    stopped = modes[known] == SafetyMode.PROTECTIVE_STOP
    onsets = states.times[known][stopped & ~np.r_[False, stopped[:-1]]].tolist()
    own = stops.c.robot == frame.robot
    last = db.execute(select(stops).where(own).order_by(stops.c.start_ns.desc()).limit(1)).first()
    if last and stopped[0] and last.lasting_in is not None and frame.sequence in (0, last.lasting_in + 1):
        del onsets[0]
    upsert(db, stops, [{"robot": frame.robot, "start_ns": onset} for onset in onsets])
    newest = onsets[-1] if onsets or not last else last.start_ns
    lasting_in = frame.sequence if stopped[-1] else None
    db.execute(update(stops).where(own, stops.c.start_ns == newest).values(lasting_in=lasting_in))
    if onsets:
        db.execute(delete(stops).where(own, stops.c.start_ns <= newest - WITHIN_NS))
        _judge(db, frame.robot, sorted(db.scalars(select(stops.c.start_ns).where(own))), now)


def _judge(db: Connection, robot: str, onsets: list[int], now: int) -> None:
    if len(onsets) < REPEATED:
        return
    for onset in onsets[-REPEATED:]:
        hold(db, robot, onset - MINUTE, onset + MINUTE, f"stop:{onset}")
    raise_alarm(
        db,
        SystemCause.PROTECTIVE_STOPS,
        f"{len(onsets)} protective stops within an hour",
        robot=robot,
        advice="Check the path for obstacles, the declared payload, and the program's accelerations.",
        size=len(onsets),
        unit="stops",
        start_ns=onsets[0],
        now=now,
    )


def clear_stops(db: Connection, now: int) -> None:
    lock_feed(db)
    quiet = (alarms.c.cause == SystemCause.PROTECTIVE_STOPS, alarms.c.present, alarms.c.end_ns <= now - WITHIN_NS)
    end_alarms(db, records.load(db, *quiet), now)
