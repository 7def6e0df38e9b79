"""Running hours, travel and days against service intervals."""

from sqlalchemy import ColumnElement, Connection, func, or_, select

from jointwatch_services.maintenance.service import work_done
from jointwatch_services.robots.tables import robots
from jointwatch_services.store import AnyRow
from jointwatch_services.times import DAY
from jointwatch_services.wear.days import Days, day_of
from jointwatch_services.wear.schemas import DueService, ServiceInterval
from jointwatch_services.wear.tables import intervals

ARM_NAME = robots.c.arm["name"].as_string()
COVERS: ColumnElement[bool] = or_(
    intervals.c.robot == robots.c.name,
    func.lower(intervals.c.arm) == func.lower(ARM_NAME),
    intervals.c.robot.is_(None) & intervals.c.arm.is_(None),
)

_SOON = 0.9
_PACE_DAYS = 28
_FURTHEST_DAYS = 36_500


def due_services(db: Connection, robot: AnyRow, days: Days, now: int) -> list[DueService]:
    query = select(intervals).join(robots, COVERS).where(robots.c.name == robot.name).order_by(intervals.c.id)
    if not (covering := [ServiceInterval.model_validate(row) for row in db.execute(query)]):
        return []
    done, first_ns = work_done(db, "service", robot.name), int(days.days.min(initial=robot.created_ns))
    lately_ns = day_of(max(now - _PACE_DAYS * DAY, first_ns))
    lately, pace_days = days.use(db, lately_ns), max((now - lately_ns) / DAY, 1)
    services = []
    for interval in covering:
        met = [
            entry.time
            for entry in done
            if entry.task.strip().casefold() == interval.task.strip().casefold()
            and entry.joint in (None, interval.joint)
        ]
        since_ns = max(met, default=first_ns)
        which = slice(interval.joint - 1, interval.joint) if interval.joint else slice(None)
        (hours, travel), (recent_hours, recent_travel) = (
            (running, float(travelled[which].max(initial=0)))
            for running, travelled in (days.use(db, since_ns if met else 0), lately)
        )
        age = max(now - since_ns, 0) / DAY
        counters = [
            (interval.running_hours, hours, recent_hours / pace_days),
            (interval.travel, travel, recent_travel / pace_days),
            (interval.days, age, 1.0),
        ]
        used = max(count / limit for limit, count, _ in counters if limit)
        left = min(((limit - count) / pace for limit, count, pace in counters if limit and pace), default=None)
        services.append(
            DueService(
                robot=robot.name,
                external_id=robot.external_id,
                interval=interval,
                state="due" if used >= 1 else "soon" if used >= _SOON else "ok",
                used=round(used, 4),
                since=since_ns,
                serviced=bool(met),
                running_hours=round(hours, 2),
                travel=round(travel, 1),
                days=round(age, 1),
                expected=day_of(now + round(left * DAY)) if used < 1 and left and left < _FURTHEST_DAYS else None,
            )
        )
    return services
