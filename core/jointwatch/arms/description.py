"""The geometry of a serial arm, as plain data."""

from math import asin, atan2, cos, hypot, pi, sin
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from jointwatch.tables import Floats

Vector = tuple[float, float, float]

GRAVITY = 9.81

_MOUNTINGS = {"floor": (0.0, 0.0, 0.0), "ceiling": (pi, 0.0, 0.0), "wall": (pi / 2, 0.0, 0.0)}


class _Description(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Pose(_Description):
    """A frame within its parent, as URDF's `origin` gives it."""

    xyz: Vector = (0.0, 0.0, 0.0)
    rpy: Vector = (0.0, 0.0, 0.0)

    def matrix(self) -> Floats:
        """As a homogeneous transform."""
        (cr, sr), (cp, sp), (cy, sy) = ((cos(angle), sin(angle)) for angle in self.rpy)
        x, y, z = self.xyz
        return np.array(
            [
                [cy * cp, cy * sp * sr - sy * cr, cy * sp * cr + sy * sr, x],
                [sy * cp, sy * sp * sr + cy * cr, sy * sp * cr - cy * sr, y],
                [-sp, cp * sr, cp * cr, z],
                [0, 0, 0, 1],
            ]
        )

    @classmethod
    def of(cls, matrix: Floats) -> Self:
        m = matrix.tolist()
        if hypot(m[0][0], m[1][0]) > 1e-7:
            rpy = (atan2(m[2][1], m[2][2]), asin(-m[2][0]), atan2(m[1][0], m[0][0]))
        else:  # Pitched by a right angle, roll and yaw turn about the same line.
            rpy = (atan2(-m[1][2], m[1][1]), pi / 2 if m[2][0] < 0 else -pi / 2, 0.0)
        return cls(xyz=(m[0][3], m[1][3], m[2][3]), rpy=rpy)


class Joint(_Description):
    origin: Pose = Field(description="The joint's frame at position 0, within the previous joint's frame.")
    axis: Vector = (0.0, 0.0, 1.0)
    kind: Literal["revolute", "prismatic"] = "revolute"
    mass: float | None = Field(default=None, ge=0, description="Of the link that this joint moves, in kg.")
    centre: Vector = Field(default=(0.0, 0.0, 0.0), description="That link's centre of mass, in this frame.")
    torque_per_ampere: float | None = Field(default=None, gt=0, description="At the joint, in Nm/A.")
    sign: Literal[1, -1] = Field(default=1, description="-1 if the controller counts against the axis.")
    offset: float = Field(default=0.0, description="This joint's position when the controller reports 0.")
    coupling: dict[int, float] = Field(
        default={}, description="What other joints add to this one's position: {2: -1} subtracts `position.2`."
    )
    driven: bool = Field(default=True, description="False if it has no motor or channels, and only follows others.")
    counterbalance: bool = Field(default=False, description="Whether a spring or cylinder acts on it.")

    @model_validator(mode="after")
    def _has_axis(self) -> Self:
        if not any(self.axis):
            raise ValueError("the axis has no direction")
        return self


class Arm(_Description):
    name: str
    joints: tuple[Joint, ...] = Field(min_length=1, max_length=16)
    flange: Pose = Field(default=Pose(), description="Where a tool is fixed, within the last joint's frame.")
    mounting: Literal["floor", "ceiling", "wall"] | Vector = Field(
        default="floor", description="By name, or as the base's roll, pitch and yaw in the room."
    )

    @model_validator(mode="after")
    def _couples_to_driven_joints(self) -> Self:
        count = len(self.driven)
        if strays := [other for joint in self.joints for other in joint.coupling if not 1 <= other <= count]:
            raise ValueError(f"a coupling names joint {strays[0]}, but the arm has {count} driven joints")
        if not count:
            raise ValueError("no joint is driven")
        return self

    @property
    def driven(self) -> tuple[Joint, ...]:
        """The joints that have channels, in the channels' order."""
        return tuple(joint for joint in self.joints if joint.driven)

    def gravity(self) -> Floats:
        """Gravity's acceleration in the base's frame."""
        rpy = _MOUNTINGS[self.mounting] if isinstance(self.mounting, str) else self.mounting
        return -GRAVITY * Pose(rpy=rpy).matrix()[2, :3]

    def transmission(self) -> Floats:
        """The matrix that takes reported positions to those of `joints`, before their offsets are added.

        Its transpose takes the joints' torques to the motors'.
        """
        matrix = np.zeros((len(self.joints), len(self.driven)))
        own = 0
        for row, joint in zip(matrix, self.joints, strict=True):
            if joint.driven:
                row[own] = joint.sign
                own += 1
            for other, factor in joint.coupling.items():
                row[other - 1] += factor
        return matrix
