"""Rows carried from one frame to the next, so that results do not depend on where frames were cut."""

from collections.abc import Callable, Iterable
from typing import ClassVar

import numpy as np

from jointwatch.tables import SECOND, Floats, Table, Times, concatenate
from jointwatch_operators.contract import Operator, Output, Parameters, Stateful

_ROWS_FOR_PERIOD = 16


def nanoseconds(seconds: float) -> int:
    return round(seconds * SECOND)


def usual_period(times: Times) -> float:
    """The median seconds between rows, or 1 where that cannot be told."""
    steps = np.diff(times)
    steps = steps[steps > 0]
    return float(np.median(steps)) / SECOND if len(steps) else 1.0


def elapsed(times: Times) -> Floats:
    """Seconds since the first row. Subtracting first keeps the nanoseconds that a float would lose."""
    seconds: Floats = (times - times[0]) / SECOND
    return seconds


class Carry(Stateful):
    """Gathers rows in `held` for `take`. A change of label or channels counts as a break in the data."""

    remembers: ClassVar[tuple[str, ...]] = ("held",)
    held: Table | None = None

    def push(self, table: Table) -> list[Table]:
        if not len(table):
            return []
        held = self.held
        if held is not None and (held.label, held.channels) != (table.label, table.channels):
            return self.flush() + self.push(table)
        self.held = table if held is None else concatenate([held, table])
        return self.take(self.held, last=False)

    def flush(self) -> list[Table]:
        """At a break: give out what is left, and start afresh."""
        tables = [] if self.held is None else self.take(self.held, last=True)
        for name in self.remembers:
            setattr(self, name, getattr(type(self), name))
        return tables

    def take(self, held: Table, last: bool) -> list[Table]:
        """Give out what is ready, and leave in `self.held` only what is still needed."""
        raise NotImplementedError


class Paced(Carry):
    """Waits for enough rows to tell the sampling period, for methods that count in samples."""

    remembers: ClassVar[tuple[str, ...]] = ("held", "period")
    period = 0.0

    def knows_period(self, held: Table, last: bool) -> bool:
        if not self.period and (last or len(held) >= _ROWS_FOR_PERIOD):
            self.period = usual_period(held.times[:_ROWS_FOR_PERIOD])
        return bool(self.period)


class Sliding(Paced):
    """Applies a function whose result for a row depends on the rows within some reach on either side.

    `reach` turns the sampling period into rows. `apply` gets rows and that reach, and gives a row for each.
    Rows come out that late; at a break the last ones come out as `apply` treats an edge.
    """

    remembers = (*Paced.remembers, "done")
    done = 0

    def __init__(self, reach: Callable[[float], int], apply: Callable[[Table, int], Table]) -> None:
        self._reach = reach
        self._apply = apply

    def take(self, held: Table, last: bool) -> list[Table]:
        if not self.knows_period(held, last):
            return []
        reach = self._reach(self.period)
        ready = len(held) if last else len(held) - reach
        if ready <= self.done:
            return []
        result = self._apply(held, reach).rows(slice(self.done, ready))
        self.done = min(ready, reach)
        self.held = held.rows(slice(ready - self.done, None))
        return [result]


class Carrying[P: Parameters](Operator[P]):
    """An operator that is no more than the `Carry` which its `start` makes."""

    remembers = ("carry",)
    carry: Carry

    def process(self, port: str, item: Table) -> Iterable[Output]:
        return [("out", table) for table in self.carry.push(item)]

    def interrupt(self) -> Iterable[Output]:
        return [("out", table) for table in self.carry.flush()]
