"""A run is an unbroken series of one epoch's frames.

Runs are few, and answer three questions without a look at the frames: whether a frame is stored already,
where samples are missing, and which epoch is read where two overlap.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from itertools import accumulate, pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from sqlalchemy import Connection, bindparam, select

from jointwatch.frames import find_gaps
from jointwatch.tables import Table
from jointwatch_services.telemetry.tables import runs
from jointwatch_services.times import DAY, HOUR, MINUTE

LONGEST_FRAME = HOUR


@dataclass(slots=True)
class Run:
    epoch_id: int
    first_sequence: int
    last_sequence: int
    stream_id: int
    start_ns: int
    end_ns: int
    samples: int
    bytes: int
    gap: str = ""
    trimmed_ns: int = 0

    def absorb(self, later: Run) -> bool:
        """Grow by the run that follows, if it follows without a break."""
        # Ending at midnight bounds how far back a query must look. With a minute's pause at most, every minute
        # of a run holds a sample, so the minutes that new frames hide are ones that they mark as dirty.
        if (
            later.first_sequence != self.last_sequence + 1
            or later.gap
            or not 0 < later.start_ns - self.end_ns <= MINUTE
            or later.start_ns // DAY != self.start_ns // DAY
        ):
            return False
        self.last_sequence, self.end_ns = later.last_sequence, later.end_ns
        self.samples += later.samples
        self.bytes += later.bytes
        self.trimmed_ns = max(self.trimmed_ns, later.trimmed_ns)
        return True

    def share(self, start_ns: int, end_ns: int) -> float:
        """How much of the run lies in the range, from 0 to 1."""
        return max(0, min(end_ns, self.end_ns + 1) - max(start_ns, self.start_ns)) / (self.end_ns + 1 - self.start_ns)

    def is_trimmed_after(self, start_ns: int) -> bool:
        """Whether retention may have removed samples of this run from that time on."""
        return min(self.end_ns + 1, self.trimmed_ns) > start_ns


RUN_COLUMNS = tuple(field.name for field in fields(Run))
as_row = attrgetter(*RUN_COLUMNS)

_BETWEEN = (
    select(runs)
    .where(
        runs.c.stream_id.in_(bindparam("streams")),
        runs.c.start_ns > bindparam("earliest"),
        runs.c.start_ns < bindparam("end"),
        runs.c.end_ns >= bindparam("start"),
    )
    .order_by(runs.c.start_ns)
)


def runs_between(db: Connection, stream_id: int, start_ns: int, end_ns: int) -> list[Run]:
    return runs_of_each(db, [stream_id], start_ns, end_ns)[stream_id]


def runs_of_each(db: Connection, stream_ids: list[int], start_ns: int, end_ns: int) -> dict[int, list[Run]]:
    bounds = {"streams": stream_ids, "start": start_ns, "end": end_ns, "earliest": start_ns - DAY - LONGEST_FRAME}
    found: dict[int, list[Run]] = {stream_id: [] for stream_id in stream_ids}
    for row in db.execute(_BETWEEN, bounds):
        found[row.stream_id].append(Run(*row))
    return found


class Overlaps:
    """Where epochs overlap, the one that reached the store last is read, and the others fill its gaps."""

    def __init__(self, covering: Sequence[Run]) -> None:
        spans = np.array([(run.start_ns, run.end_ns, run.epoch_id) for run in covering], np.int64).reshape(-1, 3)
        self._starts, self._ends, self._epochs = spans.T

    @classmethod
    def among(cls, found: Sequence[Run]) -> Overlaps:
        """Takes runs in order of time, and keeps them only if any overlap, which is rare."""
        return cls(found if any(a.end_ns >= b.start_ns for a, b in pairwise(found)) else ())

    def hiding(self, epoch_id: int, start_ns: int, end_ns: int) -> list[tuple[int, int]]:
        """The spans, ends included, that hide some of this epoch's samples in the range."""
        if not len(self._starts):
            return []
        hits = (self._epochs > epoch_id) & (self._starts <= end_ns) & (self._ends >= start_ns)
        return list(zip(self._starts[hits].tolist(), self._ends[hits].tolist(), strict=True))


def visible(table: Table, hidden: Sequence[tuple[int, int]]) -> list[Table]:
    """The parts of a table before, between and after the hidden spans, which are in order of their starts."""
    parts, start = [], 0
    for first, last in (*hidden, (int(table.times[-1]) + 1, 0)):
        if start < first and len(part := table.between(start, first)):
            parts.append(part)
        start = max(start, last + 1)
    return parts


class Gap(NamedTuple):
    start_ns: int
    """The last sample before it."""
    end_ns: int
    """The first sample after it."""
    reason: str


def gaps_between(db: Connection, stream_id: int, start_ns: int, end_ns: int) -> list[Gap]:
    """Every gap that touches the range, in order."""
    stream = select(runs.c.start_ns).where(runs.c.stream_id == stream_id).limit(1)
    before = db.scalar(stream.where(runs.c.start_ns <= start_ns).order_by(runs.c.start_ns.desc()))
    after = db.scalar(stream.where(runs.c.start_ns >= end_ns).order_by(runs.c.start_ns))
    found = runs_between(db, stream_id, start_ns if before is None else before, (after or end_ns) + 1)
    furthest: Iterator[Run] = accumulate(found, lambda a, b: b if b.end_ns > a.end_ns else a)
    return [
        Gap(reached.end_ns, run.start_ns, reason)
        for reached, run in zip(furthest, found[1:], strict=False)
        if max(reached.end_ns, start_ns) < run.start_ns and reached.end_ns < end_ns
        if (reason := _why_missing(reached, run))
    ]


def _why_missing(before: Run, after: Run) -> str:
    follows = before.epoch_id == after.epoch_id
    if missing := after.first_sequence - (before.last_sequence + 1 if follows else 0):
        return after.gap or ("1 frame has not arrived" if missing == 1 else "frames have not arrived")
    if after.gap or follows:
        return after.gap
    pause = after.start_ns - before.end_ns
    periods = [(run.end_ns - run.start_ns) // (run.samples - 1) for run in (before, after) if run.samples > 1]
    usual = max(periods, default=pause)
    return "nothing was collected" if len(find_gaps(np.cumsum([0, usual, usual, pause]))) else ""
