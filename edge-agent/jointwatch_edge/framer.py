"""Gives a stream's clean rows their identity, and marks the gaps between them."""

import secrets
from copy import copy
from itertools import pairwise

import numpy as np

from jointwatch.frames import Frame, find_gaps
from jointwatch.tables import SECOND, Table, Times
from jointwatch_edge.cleaner import Counts

MAX_FRAME_VALUES = 100_000
"""Keeps a frame within the uplink's message limit, even if it does not compress at all."""

_RECENT_ROWS = 16


class Framer:
    def __init__(self, robot: str, stream: str, counts: Counts) -> None:
        self._robot, self._stream, self._counts = robot, stream, counts
        self.new_epoch("")

    def new_epoch(self, gap: str) -> None:
        self._epoch, self._sequence, self._gap = secrets.randbits(63), 0, gap
        self._recent: Times = np.empty(0, np.int64)

    def expect_gap(self, reason: str) -> None:
        """The first reason stands: what follows it are mostly the failures to reconnect."""
        if self._sequence:
            self._gap = self._gap or reason

    @property
    def rate_hz(self) -> float | None:
        steps = np.diff(self._recent)
        return float(SECOND / np.median(steps)) if len(steps) else None

    def frames(self, table: Table, *, regular: bool) -> list[Frame]:
        """In a stream that is not `regular`, a pause is no gap."""
        if not len(table):
            return []
        gaps = self._find_gaps(table.times, regular)
        seconds = (table.times - table.times[0]) // SECOND
        # A backlog is cut into seconds, but a live frame that is a little long stays whole.
        ticks = np.flatnonzero(np.diff(seconds)) + 1 if seconds[-1] > 1 else ()
        full = range(0, len(table), MAX_FRAME_VALUES // (len(table.channels) + 1))
        frames = []
        for first, last in pairwise(sorted({*full, *map(int, ticks), *gaps, len(table)})):
            rows = table.rows(slice(first, last))
            frames.append(Frame(self._robot, self._stream, self._epoch, self._sequence, rows, gaps.get(first, "")))
            self._sequence += 1
        self._counts.samples += len(table)
        self._counts.gaps += len(gaps)
        return frames

    def preview(self, table: Table, *, regular: bool) -> list[Frame]:
        """What `frames` would give, with nothing changed."""
        twin = copy(self)
        twin._counts = Counts()
        return twin.frames(table, regular=regular)

    def _find_gaps(self, times: Times, regular: bool) -> dict[int, str]:
        before = len(self._recent)
        ticks = np.concatenate([self._recent, times])
        # Rows that the cleaner set a nanosecond apart say nothing about the rate.
        rows = np.flatnonzero(np.diff(ticks, prepend=0) > 1)
        ticks, rows = ticks[rows], rows - before
        self._recent = ticks[-_RECENT_ROWS:]
        found = rows[find_gaps(ticks)].tolist() if regular else []
        gaps = {row: "the source sent nothing" for row in found if row >= 0}
        if self._gap:
            # A source that kept its samples through an interruption leaves no hole, and so no gap.
            steps = np.diff(ticks[: before + 1])
            seamless = regular and 1 < before <= len(steps) and steps[-1] < 1.9 * np.median(steps[:-1])
            if not seamless:
                gaps[0] = self._gap
            self._gap = ""
        return gaps
