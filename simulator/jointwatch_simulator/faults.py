"""What can be wrong with a simulated robot."""

import math
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from jointwatch.findings import Cause
from jointwatch_simulator.options import parse_options

Kind = Literal[
    "payload",
    "missing-part",
    "friction",
    "collision",
    "vibration",
    "backlash",
    "overheating",
    "motor",
    "stuck-sensor",
    "noisy-sensor",
    "skipped-stage",
    "wear",
]


class Nature(NamedTuple):
    cause: Cause
    """What a detector should call it."""
    meaning: str
    options: tuple[str, ...] = ()
    unit: str = ""
    usual: float = 0.0
    most: float = 0.0


KINDS: dict[Kind, Nature] = {
    "payload": Nature(Cause.PAYLOAD, "extra mass at the tool", ("size",), "kg", 2.0, 1000),
    "missing-part": Nature(Cause.PAYLOAD, "the gripper closes on nothing"),
    "friction": Nature(Cause.FRICTION, "more friction", ("joint", "size"), "%", 50.0, 1000),
    "collision": Nature(
        Cause.COLLISION, "one push on the tool, or on a joint's link", ("joint", "size", "direction"), "N", 100.0, 1e5
    ),
    "vibration": Nature(
        Cause.VIBRATION, "a torque that swings while the joint turns", ("joint", "size", "frequency_hz"), "Nm", 4.0, 1e4
    ),
    "backlash": Nature(Cause.BACKLASH, "play in the gear", ("joint", "size"), "rad", 0.005, 0.1),
    "overheating": Nature(Cause.OVERHEATING, "extra heat, within minutes", ("joint", "size"), "°C", 25.0, 150),
    "motor": Nature(Cause.MOTOR, "torque per ampere lost", ("joint", "size"), "%", 20.0, 90),
    "stuck-sensor": Nature(Cause.SENSOR, "a reading stays as it was", ("joint", "quantity")),
    "noisy-sensor": Nature(
        Cause.SENSOR, "noise of this standard deviation", ("joint", "size", "quantity"), "in its own unit", 1.0, 1e4
    ),
    "skipped-stage": Nature(Cause.SEQUENCE, "a stage is left out of each cycle", ("stage",)),
    "wear": Nature(
        Cause.FRICTION, "friction grows, and play with it", ("joint", "size", "doubling_days"), "% a day", 0.5, 100
    ),
}


class Fault(BaseModel):
    """One fault. A robot has at most one of each kind on each joint."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    kind: Kind
    joint: int | None = Field(default=None, ge=1, description="Counted from 1.")
    size: float | None = Field(default=None, gt=0, description="In the kind's unit; by default a plain case.")
    seconds: float | None = Field(default=None, gt=0, le=1e9, description="By default until cleared; a collision, 0.4.")
    frequency_hz: float = Field(default=17.0, gt=0, le=250)
    direction: tuple[float, float, float] | None = Field(default=None, description="In the base's frame.")
    quantity: Literal["position", "velocity", "current", "torque", "temperature"] | None = Field(
        default=None, description="The sensor; by default current or torque."
    )
    stage: str | None = Field(default=None, max_length=64, description="By default one in the middle of the cycle.")
    doubling_days: float | None = Field(default=None, ge=1, description="Wear speeds up, doubling in this time.")

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        nature = KINDS[self.kind]
        for name, field in Fault.model_fields.items():
            if name not in ("kind", "seconds", *nature.options) and getattr(self, name) != field.default:
                raise ValueError(f"{self.kind} takes no {name}")
        if self.joint is None and "joint" in nature.options and self.kind != "collision":
            raise ValueError(f"{self.kind} needs a joint, as in {self.kind},joint=2")
        if self.amount > nature.most:
            raise ValueError(f"the size of {self.kind} is at most {nature.most:g} ({nature.unit})")
        if self.direction == (0, 0, 0):
            raise ValueError("the direction must not be zero")
        return self

    def __str__(self) -> str:
        nature = KINDS[self.kind]
        size = f" ({self.amount:g} {nature.unit})" if nature.unit else ""
        return f"{self.kind}{f' on joint {self.joint}' if self.joint else ''}{size}"

    @property
    def amount(self) -> float:
        """The size, given or usual."""
        return self.size or KINDS[self.kind].usual

    @property
    def lasts_s(self) -> float:
        return self.seconds or (0.4 if self.kind == "collision" else math.inf)

    @property
    def cause(self) -> Cause:
        return KINDS[self.kind].cause

    def worn(self, days: float) -> float:
        """For wear: the friction gained after this many days, in %."""
        if self.doubling_days is None:
            return min(self.amount * days, KINDS["friction"].most)
        growth = 2 ** min(days / self.doubling_days, 60) - 1
        return min(self.amount * self.doubling_days * growth / math.log(2), KINDS["friction"].most)

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a command line's spelling: `friction,joint=2,size=40`."""
        return parse_options(cls, "kind", text)


class ScheduledFault(Fault):
    """A fault as the command line gives it: on which robot, and when."""

    robot: int = Field(default=1, ge=1)
    at: float = Field(default=0.0, ge=0, le=1e9, description="Seconds from the start.")
