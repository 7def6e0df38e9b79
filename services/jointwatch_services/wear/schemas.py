from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from jointwatch.names import Name
from jointwatch_services.api import Body, Line, Reply, Time

Measure = Literal["friction", "backlash", "vibration"]
WearState = Literal["unconfirmed", "measuring", "steady", "wearing", "near_limit", "at_limit"]
ServiceState = Literal["ok", "soon", "due"]
Joint = Annotated[int, Field(ge=1, le=64)]

CAVEAT = "Forecasts were checked in simulation only. They assume that the robot goes on working as it has."

_Percent = Annotated[float, Field(ge=1, le=10_000, description="In % above the reference.")]
_Play = Annotated[float, Field(ge=1e-5, le=1, description="In rad above the reference.")]


class JointLimits(Body):
    """What is left out is as for the robot."""

    joint: Joint
    friction: _Percent | None = None
    backlash: _Play | None = None
    vibration: _Percent | None = None


class WearLimits(Body):
    """Where a joint needs service. The defaults are a starting point, not a maker's figures."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"joints": [{"joint": 2, "friction": 20}]}]})

    friction: _Percent = 30
    backlash: _Play = 0.002
    vibration: _Percent = 200
    warning_days: int = Field(default=28, ge=1, le=365, description="Alarm when a limit may be this near.")
    joints: list[JointLimits] = Field(default=[], max_length=64)

    def of(self, joint: int, measure: Measure) -> float:
        own = (getattr(each, measure) for each in self.joints if each.joint == joint)
        return float(next(own, None) or getattr(self, measure))

    @model_validator(mode="after")
    def _once_each(self) -> Self:
        if len({each.joint for each in self.joints}) < len(self.joints):
            raise ValueError("a joint is listed twice")
        return self


class WearDay(Reply):
    """A measure is null if the data does not show it, or the joint hardly moved."""

    day: Time = Field(description="Its start, in UTC.")
    index: float | None = Field(description="100 at the reference; 0 at the nearest limit, and less beyond it.")
    friction: float | None = Field(description="In % above the reference, at one speed and temperature.")
    backlash: float | None = Field(description="In rad above the reference.")
    vibration: float | None = Field(description="In % above the reference.")


class BandPoint(Reply):
    """The index that the forecast's measure will give, with its 80% interval."""

    day: Time
    index: float
    low: float
    high: float


class Forecast(Reply):
    measure: Measure = Field(description="The one that reaches its limit first.")
    rate: float = Field(description="Its present rise a day, in `unit`.")
    unit: str
    days_left: float = Field(description="As likely more as less.")
    earliest_days: float = Field(description="With `latest_days`, an 80% interval.")
    latest_days: float | None = Field(description="Null if over two years.")
    date: Time = Field(description="When `days_left` are over.")
    caveat: str = CAVEAT


class LikeRobots(Reply):
    """The same joint of the other robots with this arm."""

    robots: int
    index: float | None = Field(description="Their median.")
    healthier: int = Field(description="How many have a higher index.")
    friction_ratio: float | None = Field(description="This joint's friction over their median.")


class JointStanding(Reply):
    joint: int
    state: WearState = Field(
        description="`unconfirmed`: no confirmed baseline. `measuring`: too few measured days. `steady`: no trend."
    )
    message: str
    index: float | None = Field(description="From 100 (as at the reference) to 0 (at a limit), over the last days.")
    since: Time | None = Field(description="When its wear counts from.")
    repaired: bool = Field(description="Whether that is a repair, rather than the first confirmed baseline.")
    forecast: Forecast | None = Field(description="Null where there is no trend.")
    running_hours: float = Field(description="Since its last repair, or else in all that was watched.")
    travel: float = Field(description="In rad, over the same time.")


class JointWear(JointStanding):
    days: list[WearDay] = Field(description="Oldest first. Each counts from the reference of its own time.")
    band: list[BandPoint] = Field(description="Empty with no forecast.")
    like_robots: LikeRobots | None


class FleetJoint(JointStanding):
    robot: str
    external_id: str | None


class NewInterval(Body):
    """Due when the first of its limits is reached. With neither `robot` nor `arm`, it is for every robot."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"task": "Grease", "arm": "ur10e", "running_hours": 8000, "days": 730}]}
    )

    task: Annotated[Line, Field(min_length=1, description="Log a `service` with this task to meet it.")]
    robot: Name | None = None
    arm: Line | None = Field(default=None, min_length=1, description="For every robot with this arm.")
    joint: Joint | None = Field(default=None, description="Without one, the joint that travels most counts.")
    running_hours: float | None = Field(default=None, ge=1, le=1e6)
    travel: float | None = Field(default=None, ge=1, le=1e12, description="In rad.")
    days: float | None = Field(default=None, ge=1, le=36_500)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.robot and self.arm:
            raise ValueError("give robot or arm, not both")
        if not (self.running_hours or self.travel or self.days):
            raise ValueError("give at least one of running_hours, travel and days")
        return self


class ServiceInterval(Reply):
    id: int
    task: str
    robot: str | None
    arm: str | None
    joint: int | None
    running_hours: float | None
    travel: float | None
    days: float | None


class DueService(Reply):
    robot: str
    external_id: str | None
    interval: ServiceInterval
    state: ServiceState = Field(description="`soon` from 90% of the interval.")
    used: float = Field(description="The share of the interval: due at 1.")
    since: Time = Field(description="Its last service or, if none is logged, when the robot was first watched.")
    serviced: bool = Field(description="Whether a service is logged.")
    running_hours: float
    travel: float
    days: float
    expected: Time | None = Field(description="When it falls due at the last four weeks' pace. Null once it is due.")


class RobotWear(Reply):
    robot: str
    message: str = Field(description="Of the worst joint, or why there is nothing to show yet.")
    counted_from: Time | None = Field(description="The data of its first confirmed baseline. Null if it has none.")
    caveat: str = CAVEAT
    limits: WearLimits
    joints: list[JointWear]
    services: list[DueService]
