import time
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Connection, select, update

from jointwatch.arms import Arm, named_arm, read_urdf
from jointwatch.uplink import RobotDescription
from jointwatch_services.assets import service as assets
from jointwatch_services.assets.tables import lines
from jointwatch_services.errors import NotFound
from jointwatch_services.events.schemas import TYPE_PREFIX
from jointwatch_services.events.service import publish
from jointwatch_services.events.tables import events
from jointwatch_services.retention.holds import FRAMES_LOCK
from jointwatch_services.robots.schemas import RobotChange, RobotDetail, Urdf
from jointwatch_services.robots.tables import robots
from jointwatch_services.store import among, lock, upsert

ROBOTS = select(
    *(column for column in robots.c if column.name not in ("arm", "announced")),
    lines.c.site,
    robots.c.arm["name"].as_string().label("arm_name"),
).select_from(robots.outerjoin(lines, robots.c.line == lines.c.name))
"""Its rows make `Robot`s."""

_DELETED = "robot.deleted"


def get_robot(db: Connection, name: str) -> RobotDetail:
    if row := db.execute(ROBOTS.add_columns(robots.c.arm).where(robots.c.name == name)).first():
        return RobotDetail.model_validate(row)
    raise NotFound(f"there is no robot called {name}")


def ensure_robots(db: Connection, names: Iterable[str]) -> None:
    """Make those that do not exist yet."""
    upsert(db, robots, [{"name": name, "created_ns": time.time_ns()} for name in sorted(names)], update=())


def delete_robot(db: Connection, name: str, by: str) -> None:
    lock(db, FRAMES_LOCK)
    assets.find(db, robots, name, locked=True)
    publish(db, _DELETED, "deleted, with all its data", robot=name, by=by)
    assets.remove(db, robots, name)


def deleted_among(db: Connection, names: set[str]) -> set[str]:
    """Those whose messages were still in the log when they were deleted. None is deleted until the commit.

    A robot that is merely unknown, as after a restore, is not among them: its data is wanted.
    """
    lock(db, FRAMES_LOCK, shared=True)  # before the feed's, as all take them
    known = db.scalars(select(robots.c.name).where(among(robots.c.name, "names")), {"names": list(names)}).all()
    if not (missing := names.difference(known)):
        return set()
    return set(
        db.scalars(select(events.c.robot).filter_by(type=TYPE_PREFIX + _DELETED).where(events.c.robot.in_(missing)))
    )


def robots_of(db: Connection, edge: str) -> set[str]:
    """The robots that this edge may write."""
    return set(db.scalars(select(robots.c.name).where(robots.c.edge == edge)))


def announce(db: Connection, edge: str, described: Sequence[RobotDescription], *, claim: bool = True) -> dict[str, str]:
    """Make or claim the robots that an edge collects. Returns those that are another edge's, with the reason.

    A robot's labels and arm follow the edge's file when that changes; between changes, people's edits stand.
    """
    by_name = {robot.name: robot for robot in described}
    query = select(robots.c.name, robots.c.edge, robots.c.labels, robots.c.announced).where(robots.c.name.in_(by_name))
    if claim:
        ensure_robots(db, by_name.keys() - set(db.scalars(query)))
    refused = {}
    for row in db.execute(query.order_by(robots.c.name).with_for_update(key_share=True)).all():
        if row.edge not in (None, edge):
            refused[row.name] = f"{row.name} belongs to the edge {row.edge}: move it to this one, or name it otherwise"
            continue
        now, before = by_name[row.name].model_dump(mode="json"), row.announced or {"labels": {}, "arm": None}
        if now == before if row.edge else not claim:
            continue
        values: dict[str, Any] = {"edge": edge, "announced": now}
        if now["labels"] != before["labels"]:
            values["labels"] = {k: v for k, v in row.labels.items() if k not in before["labels"]} | now["labels"]
        if now["arm"] not in (None, before["arm"]):
            values["arm"] = now["arm"]
        db.execute(update(robots).where(robots.c.name == row.name).values(values))
    return refused


def as_columns(change: RobotChange) -> dict[str, Any]:
    """The fields that were given, with the arm as a whole description."""
    values = change.model_dump(exclude_unset=True)
    if change.arm is not None:
        values["arm"] = _describe(change.arm).model_dump(mode="json")
    return values


def _describe(arm: str | Urdf | Arm) -> Arm:
    if isinstance(arm, Urdf):
        return read_urdf(arm.urdf.encode(), arm.tip)
    return named_arm(arm) if isinstance(arm, str) else arm
