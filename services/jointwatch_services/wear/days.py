"""Each joint's measures and use for each UTC day.

Storing indicators marks their day stale in the same transaction, and a stale day is worked out afresh from its hours,
so late and repeated data cannot skew it.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, delete, func, insert, select

from jointwatch.codec import Header
from jointwatch.tables import Floats, Times
from jointwatch_services.store import Store, upsert
from jointwatch_services.telemetry.presence import DERIVED_SUFFIX
from jointwatch_services.telemetry.summaries import settle
from jointwatch_services.telemetry.tables import minutes, streams
from jointwatch_services.times import DAY, MINUTE
from jointwatch_services.wear.assessing import MEASURES
from jointwatch_services.wear.indicators import RUNNING, read_indicators
from jointwatch_services.wear.scaling import friction_factors
from jointwatch_services.wear.tables import stale_days, wear_days

_TODAY_LAG_NS = 15 * MINUTE
_MARKS_AT_ONCE = 10_000


class Days(NamedTuple):
    """A row a day and a column a joint."""

    robot: str
    days: Times
    measures: Floats
    travel: Floats
    running_s: Floats

    @property
    def joints(self) -> int:
        return int(self.travel.shape[1])

    def use(self, db: Connection, since_ns: int) -> tuple[float, Floats]:
        """Running hours and each joint's travel."""
        whole = self.days >= since_ns
        seconds, travel = self.running_s[whole].sum(), self.travel[whole].sum(axis=0)
        if (day := day_of(since_ns)) < since_ns and (
            rest := read_indicators(db, self.robot, since_ns, day + DAY, minutes)
        ):
            seconds, shared = seconds + rest.running_s.sum(), min(self.joints, rest.travel.shape[1])
            travel[:shared] += rest.travel.sum(axis=0)[:shared]
        return float(seconds) / 3600, travel


def day_of(ns: int) -> int:
    return ns // DAY * DAY


def mark_stale(db: Connection, frames: Sequence[Header], now: int) -> None:
    touched = {
        (frame.robot, day_of(ns))
        for frame in frames
        if frame.stream.endswith(DERIVED_SUFFIX) and RUNNING in frame.channels
        for ns in (frame.start_ns, frame.end_ns)
    }
    if touched:
        marks = [(robot, day, min(now + _TODAY_LAG_NS, day + DAY)) for robot, day in touched]
        db.execute(insert(stale_days), [{"robot": r, "day_ns": day, "due_ns": due} for r, day, due in marks])


def stale_robots(db: Connection, now: int) -> set[str]:
    """Today changes every minute, so once it has a row it waits its turn."""
    counted = select(wear_days).filter_by(robot=stale_days.c.robot, day_ns=stale_days.c.day_ns).exists()
    return set(db.scalars(select(stale_days.c.robot).where((stale_days.c.due_ns <= now) | ~counted).distinct()))


def recount(store: Store, robot: str) -> None:
    with store.read() as db:
        marks = db.execute(select(stale_days).filter_by(robot=robot).order_by("id").limit(_MARKS_AT_ONCE)).all()
    settle(store, (streams.c.robot == robot) & streams.c.name.endswith(DERIVED_SUFFIX))
    rows = [row for day in sorted({mark.day_ns for mark in marks}) for row in _count_day(store, robot, day)]
    with store.write() as db:
        upsert(db, wear_days, rows)
        db.execute(delete(stale_days).where(stale_days.c.id.in_([mark.id for mark in marks])))


def load_days(db: Connection, robot: str) -> Days:
    numbers = (wear_days.c.day_ns // DAY, *wear_days.c["joint", *MEASURES, "travel", "running_s"])
    found = db.execute(select(*numbers).where(wear_days.c.robot == robot)).all()
    rows = np.array(list(chain.from_iterable(found)), float).reshape(-1, len(numbers))
    (days, place), joint = np.unique(rows[:, 0].astype(np.int64), return_inverse=True), rows[:, 1].astype(int)
    values = np.full((len(days), joint.max(initial=0), len(numbers) - 2), np.nan)
    values[place, joint - 1] = rows[:, 2:]
    travel, running_s = np.nan_to_num(values[..., -2]), np.nan_to_num(values[..., -1]).max(axis=1, initial=0)
    return Days(robot, days * DAY, values[..., :-2], travel, running_s)


def _count_day(store: Store, robot: str, day: int) -> list[dict[str, object]]:
    with store.read() as db:
        found = read_indicators(db, robot, day, day + DAY)
        before = db.scalar(select(func.max(wear_days.c.running_s)).filter_by(robot=robot, day_ns=day))
    # With less than before, retention has removed the hours that the day was counted from.
    if found is None or (running_s := float(found.running_s.sum())) < (before or 0):
        return []
    joints = found.travel.shape[1]
    for model in dict.fromkeys(found.baselines[found.baselines > 0].tolist()):
        own = found.baselines == model
        found.means[own, :, 0] *= friction_factors(store, robot, model, joints, int(found.times[own][0]))
    return [
        {"robot": robot, "day_ns": day, "joint": joint + 1, "travel": float(travel), "running_s": running_s}
        | dict(
            zip(MEASURES, map(_typical, found.means[:, joint].T, found.counts[:, joint].T, strict=True), strict=True)
        )
        for joint, travel in enumerate(found.travel.sum(axis=0))
    ]


def _typical(means: Floats, counts: Floats) -> float | None:
    """The median over the day's hours, so that a cold start or a passing fault does not count as wear."""
    if not (known := counts > 0).any():
        return None
    return float(np.quantile(means[known], 0.5, weights=counts[known], method="inverted_cdf"))
