"""A finding: what a workflow has to say is wrong with a robot."""

import hashlib
from enum import StrEnum
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from jointwatch.errors import InputError, explain

MAX_EVIDENCE_POINTS = 2_000

_Nanoseconds = Annotated[int, Field(ge=0, lt=2**63)]
_Text = Annotated[str, Field(max_length=1_000, pattern=r"^[^\x00]*$")]
_Series = Annotated[list[float], Field(max_length=MAX_EVIDENCE_POINTS)]


class Cause(StrEnum):
    PAYLOAD = "payload"
    FRICTION = "friction"
    COLLISION = "collision"
    VIBRATION = "vibration"
    BACKLASH = "backlash"
    OVERHEATING = "overheating"
    MOTOR = "motor"
    SENSOR = "sensor"
    SEQUENCE = "sequence"
    UNKNOWN = "unknown"


class Evidence(BaseModel):
    """One plot of what was measured against what a healthy robot would have given."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    channel: _Text
    unit: _Text = ""
    seconds: _Series = Field(description="Counted from the finding's start; negative before it.")
    measured: _Series
    expected: _Series


class Finding(BaseModel):
    """Sent again as evidence grows: of the copies with one id, the one that `supersedes` the rest holds."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    cause: Cause
    joint: int | None = Field(default=None, ge=1, le=64)
    start_ns: _Nanoseconds = Field(description="The onset, which never changes once reported.")
    end_ns: _Nanoseconds = Field(description="The time of the newest evidence.")
    ongoing: bool = Field(default=False, description="Whether the fault was still there at `end_ns`.")
    level: Literal["watch", "alarm"] = Field(default="alarm", description="`watch` notifies nobody.")
    size: float | None = None
    unit: _Text | None = None
    interval: tuple[float, float] | None = Field(default=None, description="Where the true size lies.")
    frequency_hz: float | None = None
    message: _Text
    advice: _Text = Field(default="", description="A sentence on what to check.")
    channels: tuple[_Text, ...] = Field(default=(), max_length=64, description="What drove it, most first.")
    evidence: tuple[Evidence, ...] = Field(default=(), max_length=8)
    # The runner fills these in.
    workflow: _Text = ""
    node: _Text = ""
    robot: _Text = ""

    @property
    def id(self) -> str:
        """The same whenever the same data is scored again, so that a replay doubles nothing."""
        parts = (self.workflow, self.node, self.robot, self.cause, self.joint, self.start_ns)
        return hashlib.sha256("\0".join(map(str, parts)).encode()).hexdigest()[:24]

    def supersedes(self, other: Finding) -> bool:
        return (self.end_ns, not self.ongoing) > (other.end_ns, not other.ongoing)

    def encode(self) -> bytes:
        return self.model_dump_json().encode()

    @classmethod
    def decode(cls, data: bytes) -> Finding:
        try:
            return cls.model_validate_json(data)
        except ValidationError as error:
            raise InputError(f"not a finding: {explain(error)}") from error
