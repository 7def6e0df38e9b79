"""A stage's operators for one robot. Files, previews, back-tests, pods and the edge all go through here."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic import ValidationError

from jointwatch.errors import InputError, explain
from jointwatch.frames import Frame
from jointwatch.tables import Table
from jointwatch_operators.contract import Context, Item, Model, Operator, Output
from jointwatch_operators.registry import find_operator
from jointwatch_workflows.compiler import Step
from jointwatch_workflows.validator import SOURCE

_RAW = "raw"
_EPOCHS_KEPT = 16


class Pass(NamedTuple):
    """One walk through the steps. Each adds its outputs to `items`, where later ones find them by key."""

    stream: str
    interrupts: bool
    items: dict[str, list[Item]]


class Parcel(NamedTuple):
    """A frame on its way through a workflow, under the identity that the edge gave it."""

    robot: str
    stream: str
    epoch: int
    sequence: int
    end_ns: int
    passes: list[Pass]

    @classmethod
    def of(cls, frame: Frame) -> Parcel:
        passes = [Pass(frame.stream, True, {})] if frame.gap else []
        passes.append(Pass(frame.stream, False, {_RAW: [frame.table]}))
        return cls(frame.robot, frame.stream, frame.epoch, frame.sequence, frame.end_ns, passes)


class Order:
    """Drops the frames and rows of a robot that were seen before, and notices the frames that never came."""

    def __init__(self, seen: dict[str, dict[int, int]] | None = None, sliced: list[int] | None = None) -> None:
        self.seen = seen or {}
        """The newest sequence in each stream's latest epochs, the current one last."""
        self.sliced = sliced or [-1, 0]
        """The epoch, and the time of the last row, that slices have given."""

    def admit(self, parcel: Parcel) -> list[Pass]:
        """The passes to run: none for a repeat, and an interruption first after a break."""
        epochs = self.seen.setdefault(parcel.stream, {})
        if parcel.sequence <= epochs.get(parcel.epoch, -1):
            return []
        follows = not epochs or self._is_next(parcel)
        epochs.pop(parcel.epoch, None)
        epochs[parcel.epoch] = parcel.sequence
        if len(epochs) > _EPOCHS_KEPT:
            del epochs[next(iter(epochs))]
        passes = self._unsliced(parcel)
        return passes if follows or passes[0].interrupts else [Pass(parcel.stream, True, {}), *passes]

    def admit_slice(self, parcel: Parcel) -> list[Pass]:
        """For the start of a frame: its new rows, if that frame comes next and without a break."""
        epoch, until_ns = self.sliced
        if (parcel.epoch == epoch and parcel.end_ns <= until_ns) or parcel.passes[0].interrupts:
            return []
        if not self._is_next(parcel):
            return []
        passes, self.sliced = self._unsliced(parcel), [parcel.epoch, parcel.end_ns]
        return passes

    def _is_next(self, parcel: Parcel) -> bool:
        newest = next(reversed(self.seen.get(parcel.stream, {}).items()), None)
        return newest == (parcel.epoch, parcel.sequence - 1)

    def _unsliced(self, parcel: Parcel) -> list[Pass]:
        (epoch, until_ns), (*before, last) = self.sliced, parcel.passes
        if epoch != parcel.epoch or _RAW not in last.items:
            return parcel.passes
        rest = (item.between(until_ns + 1, parcel.end_ns + 1) for item in last.items[_RAW] if isinstance(item, Table))
        return [*before, last._replace(items={_RAW: [table for table in rest if len(table)]})]


class NodeError(InputError):
    def __init__(self, node: str, error: Exception) -> None:
        if isinstance(error, ValidationError):
            self.reason = explain(error)
        else:
            self.reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        super().__init__(f"{self.reason} (node {node})")
        self.node = node


class Graph:
    def __init__(
        self,
        steps: Sequence[Step],
        context: Context,
        models: Mapping[str, Model],
        states: Mapping[str, Any] | None = None,
    ) -> None:
        """`states` are what operators saved, by their steps' signatures."""
        self.steps = steps
        self.rows: Counter[str] = Counter()
        """How many rows or findings each step has been given."""
        self.operators: dict[str, Operator[Any]] = {}
        for step in steps:
            try:
                self.operators[step.id] = operator = _make(step, context, models.get(step.id))
                if states and step.signature in states:
                    operator.restore(states[step.signature])
            except Exception as error:
                raise NodeError(step.id, error) from error

    def run(self, passes: Iterable[Pass]) -> None:
        for stream, interrupts, items in passes:
            for step in self.steps:
                if stream in step.streams:
                    try:
                        self._run(step, items, interrupts)
                    except Exception as error:
                        raise NodeError(step.id, error) from error

    def _run(self, step: Step, items: dict[str, list[Item]], interrupts: bool) -> None:
        operator = self.operators[step.id]
        outputs: list[Output] = []
        for port, key in [("", _RAW)] if step.operator == SOURCE else step.inputs:
            for item in items.get(key, ()):
                self.rows[step.id] += len(item) if isinstance(item, Table) else 1
                outputs += operator.process(port, item)
        if interrupts:
            outputs += operator.interrupt()
        for port, item in outputs:
            if not isinstance(item, Table) or len(item):
                items.setdefault(step.key(port), []).append(item)

    @property
    def idle(self) -> str:
        """Why the robot is not being scored just now, if an operator says that it is not."""
        return next(filter(None, (getattr(operator, "idle", "") for operator in self.operators.values())), "")


def _make(step: Step, context: Context, model: Model | None) -> Operator[Any]:
    operator = find_operator(step.operator)
    if operator.learns != "nothing" and model is None:
        raise InputError("nothing has been learnt for it; an operator that learns must be installed on the platform")
    return operator(operator.parameters.model_validate(step.params), context, model)
