from typing import Any, Literal

from pydantic import Field

from jointwatch_services.api import Reply, Time

JobState = Literal["queued", "running", "succeeded", "failed", "cancelled"]


class Job(Reply):
    id: int
    kind: str = Field(examples=["learn", "preview", "backtest"])
    state: JobState
    workflow: str | None
    robot: str | None
    progress: float = Field(description="From 0 to 1.")
    error: str = Field(description="Why it failed.")
    attempt: int = Field(description="Above 1 if a worker died while it had the job.")
    created_by: str
    created_at: Time = Field(validation_alias="created_ns")
    ended_at: Time | None = Field(validation_alias="ended_ns")


class JobDetail(Job):
    result: dict[str, Any] | None = Field(description="For `learn`, the id of the `model`.")
