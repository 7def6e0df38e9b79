"""The edge's clock, and sources that only count the seconds since they started."""

import time

import numpy as np

from jointwatch.tables import SECOND, Floats, Times

STEPPED = "the edge's clock was stepped"

_STEP_NS = SECOND // 10
_WINDOW_NS = 10 * SECOND
_MOST_SLEW = 500e-6
_MOST_ERROR_NS = 2 * SECOND


class StepWatch:
    """Notices when the wall clock is set, by comparing it with the clock that cannot be."""

    def __init__(self) -> None:
        self._offset: int | None = None

    def stepped(self) -> bool:
        before, wall, after = time.monotonic_ns(), time.time_ns(), time.monotonic_ns()
        if after - before > _STEP_NS // 4:
            return False  # interrupted between the readings
        previous, self._offset = self._offset, wall - before
        return previous is not None and abs(self._offset - previous) > _STEP_NS


class UptimeClock:
    """Maps a source's uptime to UTC, keeping the spacing that the source gave its samples.

    A network only ever delays a sample, so the least delayed one of each ten seconds shows the true offset.
    The mapping slews towards that, by at most 500 ppm, and jumps only when slewing cannot be right.
    """

    def __init__(self) -> None:
        self._watch = StepWatch()
        self._uptime = self._utc = 0
        self._window_began = 0, 0
        self._slew = 0.0
        self._least_delay = 0
        self._connected = False

    def reconnected(self) -> None:
        self._connected = False

    def to_utc(self, seconds: Floats) -> tuple[Times, str]:
        """Takes rising uptimes, the last of which has just arrived. Also says why the times jump, if they do."""
        uptimes = np.rint(seconds * SECOND).astype(np.int64)
        now, newest, known = time.time_ns(), int(uptimes[-1]), self._utc > 0
        jump = self._reason_to_jump(int(uptimes[0]), newest, now)
        if jump or not known:
            self._uptime, self._utc, self._slew = newest, now, 0.0
            self._window_began, self._least_delay = (newest, now), 0
        elapsed = uptimes - self._uptime
        times = self._utc + elapsed + np.rint(elapsed * self._slew).astype(np.int64)
        self._uptime, self._utc, self._connected = newest, int(times[-1]), True
        return times, jump if known else ""

    def _reason_to_jump(self, first: int, newest: int, now: int) -> str:
        if self._watch.stepped():
            return STEPPED
        delay = now - (self._utc + newest - self._uptime)
        if first < self._uptime or (not self._connected and abs(delay) > _MOST_ERROR_NS):
            return "the controller restarted"
        least = self._least_delay = min(delay, self._least_delay)
        # By both clocks: an agent that was held up reads many old seconds in a moment, and they are not late by nature.
        if min(newest - self._window_began[0], now - self._window_began[1]) >= _WINDOW_NS:
            self._slew = max(-_MOST_SLEW, min(_MOST_SLEW, least / (2 * _WINDOW_NS)))
            self._window_began, self._least_delay = (newest, now), delay
            if least > 5 * _MOST_ERROR_NS:
                return "the controller's clock runs slow"
        return "the controller's clock runs fast" if delay < -_MOST_ERROR_NS else ""
