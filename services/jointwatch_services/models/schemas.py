from typing import Literal, Self

from pydantic import Field, computed_field, model_validator

from jointwatch.names import Name
from jointwatch_services.api import Body, Line, Reply, Time, TimeIn
from jointwatch_services.store import AnyRow
from jointwatch_services.workflows.schemas import Number
from jointwatch_workflows.spec import Slug, Workflow

Origin = Literal["self-learnt", "requested", "uploaded", "relearnt", "proposed"]


class Range(Body):
    start: TimeIn
    end: TimeIn
    label: Line = Field(default="", description="Its class, for workflows that learn from labels.")

    @classmethod
    def between(cls, start_ns: int, end_ns: int) -> Range:
        return cls.model_construct(start=start_ns, end=end_ns)

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.end <= self.start:
            raise ValueError("a range ends after it starts")
        return self


class Lesson(Body):
    workflow: Slug
    revision: Number | None = Field(default=None, description="The newest, unless given.")
    robot: Name
    ranges: list[Range] = Field(min_length=1, max_length=500, description="When the robot was healthy.")


class Learning(Body):
    """The arguments of a `learn` job."""

    spec: Workflow
    robot: Name
    ranges: list[Range]
    origin: Origin
    by: str
    replaces: int | None = None
    """The model whose data is learnt again, and whose standing the new one takes over."""


class Model(Reply):
    id: int
    workflow: str
    robot: str
    version: int
    signature: str = Field(description="It serves the revisions whose learning nodes have this signature.")
    active: bool = Field(description="Whether those revisions score the robot against it.")
    origin: Origin = Field(description="`relearnt`: from an earlier baseline's data, for a changed workflow or arm.")
    ranges: list[Range]
    seconds: float = Field(description="Of data learnt from.")
    notes: list[str]
    reveals: dict[str, str] = Field(description="For each cause, empty if the data can reveal it, or else why not.")
    shortcomings: list[str] = Field(description="What the data that it learnt from lacks.")
    created_by: str
    created_at: Time = Field(validation_alias="created_ns")
    promoted_at: Time | None = Field(validation_alias="promoted_ns")
    confirmed_by: str | None
    confirmed_at: Time | None = Field(validation_alias="confirmed_ns")

    @computed_field(description="Until a person has confirmed it and it has no shortcomings.")  # type: ignore[prop-decorator]
    @property
    def provisional(self) -> bool:
        return is_provisional(self)


def is_provisional(model: Model | AnyRow) -> bool:
    return not model.confirmed_by or bool(model.shortcomings)
