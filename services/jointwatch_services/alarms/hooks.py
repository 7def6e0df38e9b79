import time
from collections.abc import Sequence

from sqlalchemy import Connection

from jointwatch.log import Cursor
from jointwatch_services.alarms import stops
from jointwatch_services.alarms.causes import SystemCause
from jointwatch_services.alarms.system import raise_alarm
from jointwatch_services.telemetry.writing import Prepared


def frames_stored(db: Connection, stored: Sequence[Prepared]) -> None:
    for item in stored:
        if item.states and stops.CHANNEL in item.states.channels:
            stops.count_stops(db, item.header, item.states, time.time_ns())


def messages_lost(db: Connection, reader: str, cursor: Cursor) -> None:
    raise_alarm(
        db,
        SystemCause.DATA_LOSS,
        f"The log dropped {cursor.topic} before {reader} had read them",
        source=f"reader {reader}",
        advice="It was stopped or behind for longer than the log keeps messages. Find out why, or keep them longer.",
    )
