"""What an operator is.

The runner makes one instance for each robot and calls it from one thread:

    process(port, item)   for each item that arrives, in time order on each port
    interrupt()           at a gap, a new epoch, or the end of the data

The outputs must not depend on where the signal was cut into frames, nor on the wall clock. Everything that
changes from call to call lives in the attributes named by `remembers`, so that another process can take over
between any two calls. Bad data is an `InputError`; it stops this robot in this workflow, and nothing else.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from jointwatch.arms import Arm
from jointwatch.findings import Finding
from jointwatch.tables import Table


class Kind(StrEnum):
    """What flows through a port. All but findings are tables."""

    SIGNAL = "signal"
    """A row is a sample. Where one table ends and the next begins means nothing."""
    SEGMENTS = "segments"
    """Each table is one whole window, cycle or stage, and its rows are samples. Segments may overlap."""
    FEATURES = "features"
    """A row describes the span from `starts` to `times`. Cuts between tables mean nothing."""
    SCORES = "scores"
    """As features, with `score` first (higher is worse) and then each channel's part in it."""
    FINDINGS = "findings"


SCORE = "score"
FAULT = "fault:"
"""Begins the label of a file or range that shows a fault, and so is not to be learnt as healthy."""

type Item = Table | Finding
type Output = tuple[str, Item]
"""An output port's name and what leaves by it."""
type Model = dict[str, Any]
"""What `fit` learnt, in anything that `jointwatch.packing` takes. An ONNX network is bytes.

Its `notes`, if any, are sentences for the user about what was learnt and what the data cannot reveal.
"""


class Input:
    def __init__(self, *kinds: Kind, optional: bool = False, many: bool = False) -> None:
        self.kinds = kinds
        self.optional = optional
        self.many = many
        """Whether several links may end here."""


@dataclass(frozen=True)
class Like:
    """An output of the same kind as whatever is linked to this input."""

    port: str = "in"


class Parameters(BaseModel):
    """The editor's form, the reference and the validation come from these: describe every field."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def parameter(default: Any, description: str, unit: str = "", **limits: Any) -> Any:
    """A field of `Parameters`. A default of `...` makes it required; `limits` are pydantic's (`gt`, `le`)."""
    extra: dict[str, Any] | None = {"unit": unit} if unit else None
    return Field(default, description=description, json_schema_extra=extra, **limits)


@dataclass(frozen=True)
class Context:
    """What is known of the robot that an instance serves."""

    robot: str = ""
    arm: Arm | None = None


@dataclass(frozen=True)
class Run:
    """What reached a node from one unbroken stretch of the data to learn from."""

    items: Mapping[str, Sequence[Item]]
    label: str = ""
    """The class that the user gave this file or range, for supervised operators."""

    def tables(self, port: str = "in") -> list[Table]:
        return [item for item in self.items.get(port, ()) if isinstance(item, Table)]


@dataclass(frozen=True)
class Training:
    runs: Sequence[Run]
    context: Context = field(default_factory=Context)
    seed: int = 0
    progress: Callable[[float], None] = lambda share: None
    """Call it often with the share done, 0 to 1. It raises when the user cancels."""
    faults: Sequence[Run] = ()
    """What came of data labelled `fault:NAME`, with the label `NAME`. None of it is in `runs`."""

    def tables(self, port: str = "in") -> Iterator[Table]:
        for run in self.runs:
            yield from run.tables(port)


class Stateful:
    """Something that can be saved between two calls, and restored into a newly made twin."""

    remembers: ClassVar[tuple[str, ...]] = ()
    """Attributes that hold what `jointwatch.packing` takes, another `Stateful`, or a fixed list of them."""

    def save(self) -> dict[str, Any]:
        state = {}
        for name in self.remembers:
            parts = _parts(value := getattr(self, name))
            state[name] = [part.save() for part in parts] if parts else value
        return state

    def restore(self, state: Mapping[str, Any]) -> None:
        """What an earlier version did not save stays as it was made."""
        for name in filter(state.__contains__, self.remembers):
            if parts := _parts(getattr(self, name)):
                for part, saved in zip(parts, state[name], strict=True):
                    part.restore(saved)
            else:
                setattr(self, name, state[name])


def _parts(value: object) -> list[Stateful]:
    if isinstance(value, list) and value and isinstance(value[0], Stateful):
        return value
    return [value] if isinstance(value, Stateful) else []


class Operator[P: Parameters](Stateful):
    """The docstring of a subclass is its help text: a one-line summary, then what a user needs to know."""

    name: ClassVar[str]
    title: ClassVar[str]
    family: ClassVar[str]
    """Its group in the editor's palette and the reference."""
    parameters: ClassVar[type[Parameters]] = Parameters
    inputs: ClassVar[Mapping[str, Input]] = {"in": Input(Kind.SIGNAL)}
    outputs: ClassVar[Mapping[str, Kind | Like]] = {"out": Like()}
    """The first input and the first output are those that a link means when it names no port."""
    learns: ClassVar[Literal["nothing", "training", "held-out"]] = "nothing"
    """What `fit` is given. `held-out` is healthy data that no earlier node trained on: use it for thresholds."""
    supervised: ClassVar[bool] = False
    """Whether `fit` needs runs with labels."""
    needs_torch: ClassVar[bool] = False
    """Whether `fit` does. `process` never may."""

    def __init__(self, params: P, context: Context, model: Model | None = None) -> None:
        self.params = params
        self.context = context
        self.model: Model = model or {}
        self.start()

    def start(self) -> None:
        """Set up the attributes, as for a robot never seen. Runs for every robot: keep it cheap."""

    @classmethod
    def fit(cls, params: P, training: Training) -> Model:
        """Learn from healthy data. Too little of it is an `InputError` that says how much is needed."""
        raise NotImplementedError

    def process(self, port: str, item: Any) -> Iterable[Output]:
        """Take a table, which may be empty, or a finding. Never change it: other nodes get the same one."""
        raise NotImplementedError

    def interrupt(self) -> Iterable[Output]:
        """Give out what can still be said, and forget what must not be carried across a break in the data.

        What comes next may be earlier in time, as after a clock step.
        """
        self.start()
        return ()
