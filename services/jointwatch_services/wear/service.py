"""A robot's wear, worked out from its days whenever it is asked for."""

from statistics import median
from typing import NamedTuple, get_args

import numpy as np
from sqlalchemy import Connection, select

from jointwatch_services.assets.service import find
from jointwatch_services.maintenance.service import work_done
from jointwatch_services.models.schemas import Model
from jointwatch_services.models.tables import models
from jointwatch_services.robots.tables import robots
from jointwatch_services.times import DAY
from jointwatch_services.wear import wording
from jointwatch_services.wear.assessing import Assessment, assess
from jointwatch_services.wear.days import Days, day_of, load_days
from jointwatch_services.wear.schemas import JointStanding, JointWear, LikeRobots, RobotWear, WearLimits, WearState
from jointwatch_services.wear.servicing import ARM_NAME, due_services
from jointwatch_services.wear.tables import joint_standings, wear_robots

WARNING_STATES = ("near_limit", "at_limit")

_IDLE_TRAVEL = 1.0
"""In rad a day."""


class Joint(NamedTuple):
    standing: JointStanding
    assessment: Assessment | None
    friction: float | None
    """Lately, in the robot's unit of effort."""


def limits_of(db: Connection, robot: str) -> WearLimits:
    return WearLimits.model_validate(db.scalar(select(wear_robots.c.limits).filter_by(robot=robot)) or {})


def origin_of(db: Connection, robot: str) -> int | None:
    """When the data of its first confirmed baseline begins."""
    if (known := db.scalar(select(wear_robots.c.origin_ns).filter_by(robot=robot))) is not None:
        return int(known)
    confirmed = select(models).where(models.c.robot == robot, models.c.confirmed_ns.is_not(None))
    if not (row := db.execute(confirmed.order_by(models.c.confirmed_ns, models.c.id).limit(1)).first()):
        return None
    model = Model.model_validate(row)
    return min((span.start for span in model.ranges), default=model.created_at)


def assess_joints(db: Connection, days: Days, origin_ns: int | None, now: int) -> list[Joint]:
    limits, repairs = limits_of(db, days.robot), work_done(db, "repair", days.robot)
    before = db.execute(select(*joint_standings.c["joint", "state"]).filter_by(robot=days.robot))
    warned = {joint for joint, state in before if state in WARNING_STATES}
    joints = []
    for joint in range(1, days.joints + 1):
        repaired = [entry.time for entry in repairs if entry.joint == joint]
        hours, travel = days.use(db, max(repaired, default=0))
        worked = days.travel[:, joint - 1] > _IDLE_TRAVEL
        measures = days.measures[worked, joint - 1]
        standing = JointStanding(
            joint=joint,
            state="unconfirmed",
            message=wording.UNCONFIRMED,
            index=None,
            since=None,
            repaired=False,
            forecast=None,
            running_hours=round(hours, 2),
            travel=round(travel[joint - 1], 1),
        )
        found = None
        if origin_ns is not None:
            since = [origin_ns, *(time for time in repaired if time > origin_ns)]
            # The day of a repair is partly the worn joint's.
            origins = [day_of(origin_ns), *(day_of(time) + DAY for time in since[1:])]
            found = assess(joint, days.days[worked], measures, origins, limits, day_of(now))
            standing.state = found.state(joint in warned)
            standing.message = wording.describe_joint(joint, standing.state, found)
            standing.index, standing.since, standing.repaired = found.index, since[-1], len(since) > 1
            standing.forecast = found.trend.forecast if found.trend else None
        mended = days.days[worked] > max(repaired, default=0)
        lately = measures[mended & ~np.isnan(measures[:, 0]), 0][-3:]
        joints.append(Joint(standing, found, float(np.median(lately)) if len(lately) else None))
    return joints


def robot_wear(db: Connection, name: str, shown_days: int, now: int) -> RobotWear:
    robot, days, origin_ns = find(db, robots, name), load_days(db, name), origin_of(db, name)
    joints = assess_joints(db, days, origin_ns, now)
    alike = select(*joint_standings.c["joint", "health", "friction"]).join(robots).where(robots.c.name != name)
    others = db.execute(alike.where(robot.arm["name"] == ARM_NAME)).all() if robot.arm else []
    worst = max((joint.standing for joint in joints), key=_urgency, default=None)
    return RobotWear(
        robot=name,
        message=wording.UNCONFIRMED if origin_ns is None else worst.message if worst else wording.UNMEASURED,
        counted_from=origin_ns,
        limits=limits_of(db, name),
        joints=[
            JointWear(
                **dict(standing),
                days=found.history(day_of(now) - shown_days * DAY) if found else [],
                band=found.band(day_of(now)) if found else [],
                like_robots=_compare(standing, friction, [row[1:] for row in others if row.joint == standing.joint]),
            )
            for standing, found, friction in joints
        ],
        services=due_services(db, robot, days, now),
    )


def _urgency(standing: JointStanding) -> tuple[int, float]:
    return get_args(WearState).index(standing.state), -(standing.forecast.days_left if standing.forecast else 0)


def _compare(own: JointStanding, friction: float | None, others: list[tuple[float | None, ...]]) -> LikeRobots | None:
    if not others:
        return None
    indexes, frictions = ([value for value in column if value is not None] for column in zip(*others, strict=True))
    usual = median(frictions) if frictions else 0
    return LikeRobots(
        robots=len(others),
        index=median(indexes) if indexes else None,
        healthier=sum(own.index is not None and index > own.index for index in indexes),
        friction_ratio=round(friction / usual, 3) if friction and usual > 0 else None,
    )
