from typing import Annotated, Any, Literal

from pydantic import Field

from jointwatch_operators.contract import Kind
from jointwatch_services.api import Body, Line, Reply, Time
from jointwatch_workflows.spec import Placement, Workflow
from jointwatch_workflows.validator import Problem

State = Literal["draft", "suspended", "starting", "running", "degraded", "down"]
Number = Annotated[int, Field(ge=1, lt=2**31)]


class NodeError(Reply):
    message: str
    robot: str
    at: Time


class NodeStatus(Reply):
    stage: str
    state: State
    rate: float = Field(description="Rows or findings taken in each second, over all robots.")
    lag_s: float | None = Field(description="How long the data last taken had waited in the log.")
    failing_robots: int
    last_error: NodeError | None


class StageLayout(Reply):
    name: str
    placement: Placement
    image: str | None
    nodes: list[str]
    replicas: int


class StageStatus(StageLayout):
    state: State
    reason: str
    running: int = Field(description="The replicas, or edges, that have reported lately.")
    robots: int
    lag_s: float | None


class WorkflowStatus(Reply):
    """Observed, from what the stages report."""

    state: State
    reason: str
    stages: list[StageStatus]
    nodes: dict[str, NodeStatus]


class WorkflowSummary(Reply):
    name: str
    description: str
    revision: int = Field(description="The newest.")
    deployed: int | None = Field(description="The revision that runs, unless it is suspended.")
    suspended: bool
    deployed_at: Time | None = Field(validation_alias="deployed_ns")
    deployed_by: str | None
    signature: str | None = Field(description="The deployed revision uses the active baselines with this signature.")
    status: WorkflowStatus


class WorkflowDetail(WorkflowSummary):
    spec: Workflow = Field(description="Of the newest revision.")
    deployed_spec: Workflow | None


class Revision(Reply):
    revision: int
    note: str
    created_by: str
    created_at: Time = Field(validation_alias="created_ns")
    deployed_at: Time | None = Field(validation_alias="deployed_ns")


class NewWorkflow(Body):
    spec: Workflow
    note: Line = ""
    deploy: bool = Field(default=False, description="Also deploy it, and save nothing if it is not valid.")


class WorkflowChange(NewWorkflow):
    base_revision: Number = Field(description="The revision that you edited. If it is not the newest, you get 412.")


class Deployment(Body):
    revision: Number | None = Field(default=None, description="The newest, unless given.")


class Draft(Body):
    spec: dict[str, Any] = Field(description="A workflow, however wrong or unfinished.")


class Validation(Reply):
    problems: list[Problem]
    kinds: dict[str, Kind] = Field(description="What each `node.port` gives, where that can be told.")
    stages: list[StageLayout] = Field(description="Empty while there are problems.")
    learns: bool
    signature: str | None = Field(description="Of the baselines that would serve it. Null while there are problems.")


class Document(Body):
    text: str = Field(max_length=1_000_000, description="YAML: a workflow, or a `Workflow` resource.")


class Export(Body):
    spec: Workflow
    resource: bool = Field(default=False, description="As a Kubernetes resource, for `kubectl apply`.")


class RobotCoverage(Reply):
    robot: str
    workflow: str
    state: Literal["scoring", "idle", "learning", "failed", "unwatched"]
    reason: str
    progress: float | None = Field(description="Of learning its first baseline, from 0 to 1.")
    provisional: bool
