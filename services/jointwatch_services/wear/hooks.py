import time
from collections.abc import Sequence

from sqlalchemy import Connection

from jointwatch_services.telemetry.writing import Prepared
from jointwatch_services.wear.days import mark_stale
from jointwatch_services.wear.reviewing import review


def frames_stored(db: Connection, stored: Sequence[Prepared]) -> None:
    mark_stale(db, [item.header for item in stored], time.time_ns())


def work_logged(db: Connection, robot: str) -> None:
    review(db, robot, time.time_ns())
