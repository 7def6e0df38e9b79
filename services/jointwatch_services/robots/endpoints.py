import time

from fastapi import APIRouter

from jointwatch.arms import CATALOGUE, Arm
from jointwatch.names import Name
from jointwatch_services.access.scopes import Admin, Engineer, Viewer
from jointwatch_services.api import ETags, Once, Page, Paging, ThePlatform
from jointwatch_services.assets import service as assets
from jointwatch_services.assets.filters import ByExternalId, ByLabel
from jointwatch_services.assets.tables import lines
from jointwatch_services.robots import service
from jointwatch_services.robots.schemas import NewRobot, Robot, RobotChange, RobotDetail
from jointwatch_services.robots.tables import robots

router = APIRouter(tags=["robots"])


@router.get("/robots")
def list_robots(
    _: Viewer,
    platform: ThePlatform,
    paging: Paging,
    site: Name | None = None,
    line: Name | None = None,
    edge: Name | None = None,
    label: ByLabel = (),
    external_id: ByExternalId = None,
) -> Page[Robot]:
    with platform.store.read() as db:
        query = service.ROBOTS.where(
            *assets.matching(db, robots, label, line=line, edge=edge, external_id=external_id),
            *assets.matching(db, lines, (), site=site),
        )
        return paging.page(db, query, robots.c.name, item=Robot.model_validate)


@router.post("/robots", status_code=201)
def create_robot(_: Engineer, platform: ThePlatform, once: Once, body: NewRobot) -> RobotDetail:
    """A robot in an edge's file needs no creating: it appears with the edge's first heartbeat."""
    values = {**service.as_columns(body), "created_ns": time.time_ns()}

    def work() -> RobotDetail:
        assets.add(db, robots, values)
        return service.get_robot(db, body.name)

    with platform.store.write() as db:
        return once(db, RobotDetail, work)


@router.get("/robots/{name}")
def get_robot(_: Viewer, platform: ThePlatform, tags: ETags, name: Name) -> RobotDetail:
    with platform.store.read() as db:
        return tags.send(service.get_robot(db, name))


@router.patch("/robots/{name}")
def change_robot(_: Engineer, platform: ThePlatform, tags: ETags, name: Name, body: RobotChange) -> RobotDetail:
    values = service.as_columns(body)
    with platform.store.write() as db:
        assets.find(db, robots, name, locked=True)
        tags.check(service.get_robot(db, name))
        assets.change(db, robots, name, values)
        return tags.send(service.get_robot(db, name))


@router.delete("/robots/{name}", status_code=204)
def delete_robot(caller: Admin, platform: ThePlatform, name: Name) -> None:
    """Removes the robot and all its data, for good. Take it out of its edge's file first, or it comes back."""
    with platform.store.write() as db:
        service.delete_robot(db, name, caller.name)


@router.get("/arms")
def list_arms(_: Viewer) -> Page[Arm]:
    """The arms that are known by name."""
    return Page(items=list(CATALOGUE.values()), next=None)
