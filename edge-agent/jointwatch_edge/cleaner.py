"""Turns rows as they arrived into rows in time order: once each, aligned, with strictly rising times.

The work is done on a frame's worth at a time. Whatever is left out is counted.
"""

import hashlib
from collections import deque
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from jointwatch.tables import Floats, Table, Times

ABSENT = np.inf
"""Marks a channel that a row says nothing about, as against NaN, which says that its value is bad."""

_REMEMBERED_FRAMES = 30
_ROWS_OF_A_STEP = 3


@dataclass
class Counts:
    samples: int = 0
    gaps: int = 0
    missed: int = 0
    duplicates: int = 0
    late: int = 0
    bad_values: int = 0


class Cleaner:
    def __init__(self, counts: Counts) -> None:
        self.channels: tuple[str, ...] = ()
        self.changes_only = False
        self.wait_ns = self.align_ns = 0
        self._counts = counts
        self._waiting: list[tuple[Times, Floats]] = []
        self._seen: deque[Times] = deque(maxlen=_REMEMBERED_FRAMES)
        self._held: Floats = np.empty(0)
        self._newest = self._last_given = 0

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, times: Times, values: Floats) -> None:
        """The columns are the first of `channels`, which may only grow."""
        self._waiting.append((times, values))

    def forget_time(self) -> None:
        self._newest = self._last_given = 0

    def forget_channels(self) -> None:
        self.channels, self._held = (), np.empty(0)

    def take(self, *, everything: bool, waited: bool) -> tuple[Table, bool]:
        """The rows that are settled, and whether the source's clock went back before them.

        The newest `wait_ns` stay, for stragglers to join, unless they have `waited`. So does a run of old
        rows at the very end: only what follows can tell stragglers from a clock that was set back.
        """
        times, values, marks = self._without_duplicates(*self._gather())
        late = times < self._newest
        stepped = bool(late.all()) and _is_series(values)
        if stepped:
            self.forget_time()
            late[:] = False
        stay = np.logical_and.accumulate(late[::-1])[::-1]
        if everything and not _is_series(values[stay]):
            stay[:] = False
        elif len(times) and not (everything or waited or stay.any()):
            stay = times > times.max() - self.wait_ns
        self._waiting = [(times[stay], values[stay])] if stay.any() else []
        if len(marks):
            self._seen.append(marks[~stay])
        if self.changes_only:
            # A change is all that will ever be said of that value, so a late one is moved rather than dropped.
            earliest = self._newest if late.all() else times[~late].min()
            times, late = np.where(late, earliest, times), np.zeros_like(late)
        self._counts.late += int((late & ~stay).sum())
        go = np.flatnonzero(~(late | stay))
        go = go[np.argsort(times[go], kind="stable")]
        return self._align(times[go], values[go]), stepped

    def peek(self) -> Table | None:
        """The waiting rows, if they are whole and in order, so that `take` will give them as they are."""
        times, values = self._gather()
        plain = (np.diff(times, prepend=self._last_given) > 0).all() and not (values == ABSENT).any()
        return Table(times, self.channels, values) if plain else None

    def _gather(self) -> tuple[Times, Floats]:
        times = np.concatenate([np.empty(0, np.int64), *(times for times, _ in self._waiting)])
        values = np.full((len(times), len(self.channels)), ABSENT)
        row = 0
        for _, part in self._waiting:
            values[row : row + len(part), : part.shape[1]] = part
            row += len(part)
        return times, values

    def _without_duplicates(self, times: Times, values: Floats) -> tuple[Times, Floats, Times]:
        """A duplicate has the time and the values of an earlier row. Each row gets a mark made of both."""
        bits = np.where(values == ABSENT, 0, (values.view(np.int64) >> 32) + values.view(np.int64) + 1)
        weights = np.array([_weight(channel) for channel in self.channels], dtype=np.int64)
        marks: Times = (times + bits @ weights).astype(np.int64)
        if not len(times) or (0 < self._newest < times[0] and (times[1:] > times[:-1]).all()):
            return times, values, marks
        first = np.sort(np.unique(marks, return_index=True)[1])
        if self._seen:
            first = first[~np.isin(marks[first], np.concatenate(self._seen))]
        self._counts.duplicates += len(times) - len(first)
        return times[first], values[first], marks[first]

    def _align(self, times: Times, values: Floats) -> Table:
        if not len(times):
            return Table(times, self.channels, values)
        self._newest = int(times[-1])
        absent = values == ABSENT
        if absent.any():
            for tolerance in sorted({0, self.align_ns}):
                times, values = _merge(times, values, tolerance)
            values = self._fill(values)
        self._held = values[-1].copy()
        # Distinct rows that share a time, as a coarse clock gives them, are set a nanosecond apart.
        steps = np.arange(1, len(times) + 1)
        times = np.maximum(np.maximum.accumulate(times - steps), self._last_given) + steps
        self._last_given = int(times[-1])
        return Table(times, self.channels, values)

    def _fill(self, values: Floats) -> Floats:
        if not self.changes_only:
            return np.where(values == ABSENT, np.nan, values)
        held = np.pad(self._held, (0, values.shape[1] - len(self._held)), constant_values=np.nan)
        values = np.vstack([held, values])
        sources = np.maximum.accumulate(np.where(values == ABSENT, 0, np.arange(len(values))[:, None]))
        return np.take_along_axis(values, sources, axis=0)[1:]

    def save(self) -> dict[str, Any]:
        """Enough to finish the waiting rows after a crash, and to know the latest ones if they are sent again."""
        times, values = self._gather()
        return {
            "waiting": Table(times, self.channels, values),
            "seen": list(self._seen)[-2:],
            "held": self._held,
            "times": [self._newest, self._last_given, self.align_ns],
            "changes_only": self.changes_only,
        }

    def restore(self, saved: dict[str, Any], since: list[Table]) -> None:
        for table in (saved["waiting"], *since):
            self.channels = table.channels
            self.add(table.times, table.values)
        self._seen.extend(saved["seen"])
        self._held, self.changes_only = saved["held"], saved["changes_only"]
        self._newest, self._last_given, self.align_ns = saved["times"]


@lru_cache(maxsize=8192)
def _weight(channel: str) -> int:
    return int.from_bytes(hashlib.blake2b(channel.encode(), digest_size=8).digest(), signed=True) | 1


def _is_series(values: Floats) -> bool:
    """Whether these rows follow each other in time, as against giving each channel once."""
    present = values != ABSENT
    return bool(max(present.sum(axis=0).max(initial=0), (~present.any(axis=1)).sum()) >= _ROWS_OF_A_STEP)


def _merge(times: Times, values: Floats, tolerance_ns: int) -> tuple[Times, Floats]:
    """Join neighbouring rows into one, wherever no channel would lose a value by it."""
    opens = np.diff(times, prepend=times[0] - tolerance_ns - 1) > tolerance_ns
    present = np.add.reduceat(values != ABSENT, np.flatnonzero(opens), dtype=np.intp)
    opens |= (present.max(axis=1) > 1)[np.cumsum(opens) - 1]
    starts = np.flatnonzero(opens)
    return times[starts], np.minimum.reduceat(values, starts)
