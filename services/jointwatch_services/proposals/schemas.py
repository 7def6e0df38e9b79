from typing import Literal

from pydantic import Field

from jointwatch.names import Name
from jointwatch_services.alarms.schemas import Verdict
from jointwatch_services.api import Body, Reply, Time
from jointwatch_workflows.spec import Slug

ProposalKind = Literal["baseline", "sensitivity", "wider"]
ProposalState = Literal["open", "accepted", "rejected", "outdated"]
Ground = Literal["verdicts", "coverage"]


class ProposalRequest(Body):
    robot: Name
    workflow: Slug = "diagnosis"
    ground: Ground = Field(default="verdicts", description="`coverage` widens a baseline to cold and warm running.")


class JudgedCase(Reply):
    """One judged alarm's data, replayed."""

    alarm: int
    verdict: Verdict
    cause: str
    joint: int | None
    message: str
    start: Time
    before: bool | None = Field(description="Whether the present baseline raises it. Null if its data is gone.")
    after: bool | None = Field(description="Whether the proposed one does.")
    learnt_from: bool = Field(description="The proposal learnt from this data, so being quiet on it proves less.")


class RecentTrial(Reply):
    """The robot's newest data, replayed."""

    start: Time
    end: Time
    seconds: float
    before: int = Field(description="Alarms with the present baseline.")
    after: int


class ProposalTest(Reply):
    cases: list[JudgedCase]
    recent: RecentTrial | None
    harmless: int = Field(description="False or expected alarms that the present baseline raises.")
    quieted: int = Field(description="Those of them that the proposed one does not.")
    real: int = Field(description="Real alarms that the present baseline raises.")
    still_found: int = Field(description="Those of them that the proposed one does too.")
    recommended: bool = Field(description="It loses no real alarm, and adds none that is false or recent.")


class Proposal(Reply):
    id: int
    robot: str
    workflow: str
    kind: ProposalKind = Field(description="Each kind changes this robot alone.")
    state: ProposalState = Field(description="`outdated`: the active baseline or the verdicts have changed since.")
    summary: str
    model: int | None = Field(description="The proposed baseline. Null once it is deleted.")
    replaces: int = Field(description="The baseline that it was tested against.")
    backtest: ProposalTest
    created_at: Time = Field(validation_alias="created_ns")
    decided_by: str | None
    decided_at: Time | None = Field(validation_alias="decided_ns")
