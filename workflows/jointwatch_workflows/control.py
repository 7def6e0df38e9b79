"""All that a running stage needs from the platform, and all that it tells it.

There are three ways to reach it: directly (local processes), through the API with a token for one workflow
(pods), and through the API with a cache on disk (the edge).
"""

from typing import Annotated, Literal, Protocol

from pydantic import BaseModel, Field

from jointwatch.arms import Arm
from jointwatch.names import Name
from jointwatch_workflows.compiler import Stage
from jointwatch_workflows.spec import MAX_NODES, Slug

MAX_REASON = 1_000
_Reason = Annotated[str, Field(max_length=MAX_REASON)]
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ControlError(OSError):
    """The platform cannot be reached just now. The stage carries on with what it has."""


class Subject(BaseModel):
    """A robot that the workflow watches."""

    model: int | None = None
    """The id of its baseline; None if the workflow learns nothing."""
    arm: int | None = None
    """An index into the assignment's arms."""


class Assignment(BaseModel):
    revision: int
    stage: Stage
    robots: dict[str, Subject]
    """Those ready to be scored: a robot that is still learning is left out."""
    arms: list[Arm] = []
    partitions: dict[int, int] = {}
    """This replica's share, each with the fence number of its claim."""


class NodeReport(BaseModel):
    rate: _Amount = Field(default=0.0, description="Rows or findings taken in each second.")
    error: _Reason = ""
    error_robot: str = Field(default="", max_length=63)
    error_ns: int = Field(default=0, ge=0, lt=2**63)


class RobotReport(BaseModel):
    state: Literal["scoring", "idle", "failed"]
    reason: _Reason = ""
    node: Slug | None = Field(default=None, description="The one that failed.")
    data_ns: int = Field(ge=0, lt=2**63, description="The time of the newest data taken.")
    score: float | None = Field(default=None, allow_inf_nan=False)
    ongoing: list[str] | None = Field(default=None, description="The findings that it has yet to end, if it can tell.")


class Report(BaseModel):
    """What one replica of a stage is doing."""

    revision: int = Field(default=0, ge=0, lt=2**31)
    lag_s: _Amount = 0.0
    lost: int = Field(default=0, ge=0, description="Times since the last report that the log had dropped unread data.")
    holding: list[Annotated[int, Field(ge=0, lt=2**15)]] = Field(default=[], max_length=1_000)
    """The partitions that it is working on."""
    nodes: dict[Slug, NodeReport] = Field(default={}, max_length=MAX_NODES)
    robots: dict[Name, RobotReport] = Field(default={}, max_length=100_000)


class Control(Protocol):
    """One replica's view. Any call may raise `ControlError`."""

    def sync(self, report: Report) -> Assignment | None:
        """Report, and renew this replica's claims. None means that the stage should not be running."""

    def baseline(self, model: int) -> bytes: ...

    def load(self, partition: int) -> bytes | None:
        """The partition's newest checkpoint."""

    def save(self, partition: int, fence: int, checkpoint: bytes) -> bool:
        """False if a newer owner has claimed the partition."""

    def leave(self) -> None:
        """Give up all claims, so that others take over at once."""
