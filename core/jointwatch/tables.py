"""Timed rows of named channels: what frames hold and operators pass to each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from jointwatch.errors import InputError

type Times = NDArray[np.int64]
type Floats = NDArray[np.float64]
type Rows = slice | NDArray[np.bool_] | NDArray[np.intp]

SECOND = 1_000_000_000


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    """Rows in time order. Its arrays are shared between readers: never write to them."""

    times: Times
    """UTC nanoseconds: when each row was sampled, or the end of the span that it describes."""
    channels: tuple[str, ...]
    values: Floats
    """One row a time, one column a channel; NaN where a value is bad."""
    starts: Times | None = None
    """Where each row's span begins, for rows that describe a window or a cycle."""
    label: str = ""
    """The program, stage or class that all the rows belong to, where that is known."""

    def __post_init__(self) -> None:
        if self.values.shape != (len(self.times), len(self.channels)):
            raise ValueError(
                f"{self.values.shape} values for {len(self.times)} times and {len(self.channels)} channels"
            )

    def __len__(self) -> int:
        return len(self.times)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Table)
            and (self.channels, self.label) == (other.channels, other.label)
            and np.array_equal(self.times, other.times)
            and np.array_equal(self.span_starts, other.span_starts)
            and np.array_equal(self.values, other.values, equal_nan=True)
        )

    @property
    def span_starts(self) -> Times:
        """The start of each row's span; a sample spans only its own time."""
        return self.times if self.starts is None else self.starts

    def rows(self, rows: Rows) -> Table:
        starts = None if self.starts is None else self.starts[rows]
        return Table(self.times[rows], self.channels, self.values[rows], starts, self.label)

    def between(self, start_ns: int, end_ns: int) -> Table:
        """The rows with start_ns <= time < end_ns."""
        first, last = np.searchsorted(self.times, (start_ns, end_ns))
        return self.rows(slice(first, last))

    def columns(self, channels: Sequence[str]) -> Floats:
        """The values of these channels, in this order. A missing one is an `InputError`."""
        return self.values[:, _indexes(self.channels, tuple(channels))]

    def column(self, channel: str) -> Floats:
        return self.values[:, _indexes(self.channels, (channel,))[0]]

    def with_values(self, values: Floats, channels: Sequence[str] | None = None) -> Table:
        """The same rows with other values, and other channels if given."""
        names = self.channels if channels is None else tuple(channels)
        return Table(self.times, names, values, self.starts, self.label)


def concatenate(tables: Sequence[Table]) -> Table:
    """Join one or more tables end to end. A channel that only some have is NaN in the others."""
    first = tables[0]
    if len(tables) == 1:
        return first
    times = np.concatenate([table.times for table in tables])
    starts = None if first.starts is None else np.concatenate([table.span_starts for table in tables])
    if all(table.channels == first.channels for table in tables):
        return Table(times, first.channels, np.concatenate([t.values for t in tables]), starts, first.label)
    channels = tuple(dict.fromkeys(name for table in tables for name in table.channels))
    values = np.full((len(times), len(channels)), np.nan)
    row = 0
    for table in tables:
        values[row : row + len(table), _indexes(channels, table.channels)] = table.values
        row += len(table)
    return Table(times, channels, values, starts, first.label)


@lru_cache(maxsize=1024)
def _indexes(present: tuple[str, ...], wanted: tuple[str, ...]) -> NDArray[np.intp]:
    place = {name: index for index, name in enumerate(present)}
    if missing := [name for name in wanted if name not in place]:
        raise InputError(f"the data lacks the channel{'s' * (len(missing) > 1)} {', '.join(missing)}")
    return np.array([place[name] for name in wanted], dtype=np.intp)
