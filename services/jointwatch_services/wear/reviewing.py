"""Keeps each robot's standings, and its `wear` and `service_due` alarms, up to date."""

from functools import partial

from sqlalchemy import Connection, delete, select

from jointwatch_services.alarms import records
from jointwatch_services.alarms.causes import SystemCause
from jointwatch_services.alarms.system import clear_alarm, raise_alarm
from jointwatch_services.alarms.tables import alarms
from jointwatch_services.models.tables import models
from jointwatch_services.platform import Platform
from jointwatch_services.robots.tables import robots
from jointwatch_services.running import paced
from jointwatch_services.store import lock, upsert
from jointwatch_services.times import DAY, HOUR
from jointwatch_services.wear.days import load_days, recount, stale_robots
from jointwatch_services.wear.schemas import CAVEAT
from jointwatch_services.wear.service import WARNING_STATES, assess_joints, origin_of
from jointwatch_services.wear.servicing import due_services
from jointwatch_services.wear.tables import joint_standings, service_standings, wear_robots
from jointwatch_services.wear.wording import describe_service

REVIEW_LOCK = "wear"

_REMINDER_NS = 7 * DAY
_WEAR_ADVICE = "Plan to check the joint's grease and gear. Once it is mended, log the repair with its joint. " + CAVEAT
_SERVICE_ADVICE = "Once it is done, log a service with this task."


def catch_up(platform: Platform, now: int) -> None:
    """Count the days that have changed, and review those robots, any newly confirmed, and each once an hour."""
    confirmed = select(models).where(models.c.robot == robots.c.name, models.c.confirmed_ns.is_not(None)).exists()
    reviewed = wear_robots.c.reviewed_ns
    waiting = reviewed.is_(None) | (reviewed <= now - HOUR) | (wear_robots.c.origin_ns.is_(None) & confirmed)
    with platform.store.read() as db:
        stale = stale_robots(db, now)
        due = set(db.scalars(select(robots.c.name).outerjoin(wear_robots).where(waiting)))
    for robot in paced(sorted(stale | due), platform.stopping):
        if robot in stale:
            recount(platform.store, robot)
        with platform.store.write() as db:
            review(db, robot, now)


def review(db: Connection, name: str, now: int) -> None:
    """Call it before publishing anything in this transaction, since its lock comes before the feed's."""
    lock(db, REVIEW_LOCK)
    if not (robot := db.execute(select(robots).filter_by(name=name)).first()):
        return
    days, origin_ns = load_days(db, name), origin_of(db, name)
    joints, services = assess_joints(db, days, origin_ns, now), due_services(db, robot, days, now)
    upsert(db, wear_robots, {"robot": name, "origin_ns": origin_ns, "reviewed_ns": now})
    near = db.scalars(select(joint_standings.c.joint).filter_by(robot=name, state="near_limit")).all()
    for standing, _, friction in joints:
        columns = {"robot": name, "joint": standing.joint, "state": standing.state, "health": standing.index}
        upsert(db, joint_standings, columns | {"friction": friction, "standing": standing.model_dump(mode="json")})
    gone = db.execute(delete(service_standings).filter_by(robot=name).returning(service_standings.c.standing))
    concerned = {(each["interval"]["id"], each["interval"]["joint"]): "" for each in gone.scalars()}
    for service in services:
        columns = {"robot": name, "interval_id": service.interval.id, "state": service.state}
        upsert(db, service_standings, columns | {"standing": service.model_dump(mode="json")})
        concerned[service.interval.id, service.interval.joint] = describe_service(service) * (service.state == "due")
    tell = partial(_tell, db, name, now)
    for standing, found, _ in joints:
        if found and standing.state in WARNING_STATES:
            (size, unit), reached = found.rise, standing.state == "at_limit" and standing.joint in near
            tell(SystemCause.WEAR, standing.joint, "", standing.message, _WEAR_ADVICE, size, unit, reached)
        else:
            tell(SystemCause.WEAR, standing.joint, "", "")
    for (interval, joint), message in concerned.items():
        tell(SystemCause.SERVICE_DUE, joint, str(interval), message, _SERVICE_ADVICE)


def _tell(
    db: Connection,
    robot: str,
    now: int,
    cause: SystemCause,
    joint: int | None,
    source: str,
    message: str,
    advice: str = "",
    size: float | None = None,
    unit: str | None = None,
    worse: bool = False,
) -> None:
    """Raise the alarm or, with no message, clear it. One that is closed while its cause lasts returns in a week."""
    if not message:
        clear_alarm(db, cause, robot=robot, joint=joint, source=source, now=now)
        return
    last = records.newest(db, alarms.c.key == records.key_of(robot, cause, joint, source))
    if worse or not (last and last.present and last.closed_ns and now < last.closed_ns + _REMINDER_NS):
        raise_alarm(
            db,
            cause,
            message,
            robot=robot,
            joint=joint,
            source=source,
            advice=advice,
            size=size,
            unit=unit,
            worse=worse,
            now=now,
        )
