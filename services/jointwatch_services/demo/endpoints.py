"""Switches for the simulated robots' faults. Outside `jointwatch demo` these routes answer 404."""

from typing import TYPE_CHECKING

from fastapi import APIRouter

from jointwatch.findings import Cause
from jointwatch.names import Name
from jointwatch_services.access.scopes import Technician, Viewer
from jointwatch_services.api import Reply, ThePlatform
from jointwatch_services.errors import NotFound
from jointwatch_services.platform import Platform
from jointwatch_simulator.faults import KINDS, Fault, Kind

if TYPE_CHECKING:
    from jointwatch_simulator import Fleet

router = APIRouter(tags=["demo"])

FLEETS: dict[Platform, Fleet] = {}


class FaultKind(Reply):
    kind: Kind
    cause: Cause
    meaning: str
    options: list[str]
    unit: str
    usual: float


class SimulatedRobot(Reply):
    name: str
    joints: int
    program: str
    faults: list[Fault]


class Demo(Reply):
    robots: list[SimulatedRobot]
    kinds: list[FaultKind]


def _fleet(platform: Platform, robot: str | None = None) -> Fleet:
    if (fleet := FLEETS.get(platform)) is None:
        raise NotFound("no simulated fleet is running: this is not `jointwatch demo`, or it is still starting")
    if robot is not None and robot not in fleet.robots:
        raise NotFound(f"{robot} is not one of the simulated robots")
    return fleet


def _describe(fleet: Fleet, name: str) -> SimulatedRobot:
    return fleet.call(
        name,
        lambda one: SimulatedRobot(name=name, joints=one.joints, program=one.program.name, faults=list(one.faults)),
    )


@router.get("/demo")
def get_demo(_: Viewer, platform: ThePlatform) -> Demo:
    fleet = _fleet(platform)
    kinds = [FaultKind.model_validate({"kind": kind, **nature._asdict()}) for kind, nature in KINDS.items()]
    return Demo(robots=[_describe(fleet, name) for name in fleet.robots], kinds=kinds)


@router.post("/demo/robots/{name}/faults")
def inject_fault(_: Technician, platform: ThePlatform, name: Name, body: Fault) -> SimulatedRobot:
    fleet = _fleet(platform, name)
    fleet.inject(name, body)
    return _describe(fleet, name)


@router.delete("/demo/robots/{name}/faults")
def clear_faults(_: Technician, platform: ThePlatform, name: Name) -> SimulatedRobot:
    fleet = _fleet(platform, name)
    fleet.clear(name)
    return _describe(fleet, name)
