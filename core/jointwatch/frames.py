"""The frame: about a second of one stream of one robot, and the unit of transport and storage."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from jointwatch.tables import SECOND, Table, Times

MAX_CHANNELS = 2_048
MAX_VALUES = 2_000_000
"""The most values in a frame: 16 MB decoded, about a hundred times a second of a 500 Hz arm."""

_GAP_PERIODS = 5
_SHORTEST_GAP = SECOND // 4


@dataclass(frozen=True, slots=True)
class Frame:
    """Samples with an identity, (robot, stream, epoch, sequence), that is fixed where they were collected."""

    robot: str
    stream: str
    epoch: int
    """A 63-bit number, new at each agent start and clock step. Times rise strictly within an epoch."""
    sequence: int
    """Counts from 0 within the epoch, without holes: a hole means a lost frame."""
    table: Table
    gap: str = ""
    """Why samples are missing just before this frame, in a few words; empty if none are."""

    @property
    def start_ns(self) -> int:
        return self.table.times.item(0)

    @property
    def end_ns(self) -> int:
        return self.table.times.item(-1)


def cut(table: Table, robot: str, stream: str, epoch: int, seconds: float = 1.0) -> Iterator[Frame]:
    """Cut a whole recording into the frames of one epoch, marking its gaps."""
    if not len(table):
        return
    after_gaps = find_gaps(table.times)
    ticks = np.flatnonzero(np.diff((table.times - table.times[0]) // round(seconds * SECOND))) + 1
    full = np.arange(0, len(table), max(1, MAX_VALUES // max(1, len(table.channels))))
    edges = np.unique(np.concatenate([full, ticks, after_gaps, [len(table)]])).tolist()
    gaps = set(after_gaps.tolist())
    for sequence, (first, last) in enumerate(pairwise(edges)):
        gap = "missing from the recording" if first in gaps else ""
        yield Frame(robot, stream, epoch, sequence, table.rows(slice(first, last)), gap)


def find_gaps(times: Times) -> Times:
    """The rows that follow a pause of over five usual periods and a quarter of a second."""
    steps = np.diff(times)
    if not len(steps):
        return steps
    return np.flatnonzero(steps > max(_GAP_PERIODS * np.median(steps), _SHORTEST_GAP)) + 1
