"""Shows the stages at this edge the frames that are still being filled.

A slice is only in memory, so quick scoring costs no writes. The whole frame follows through the spool, and a stage
skips the rows that it has had.
"""

import math

from jointwatch.frames import Frame

_SHORTEST_S = 0.02
_MOST_A_SECOND = 200
"""Of all streams together: a slice takes about as much work as a frame."""


class Slices:
    def __init__(self) -> None:
        self.wanted: frozenset[tuple[str, str]] = frozenset()
        """Robots and streams. Scoring sets it."""
        self._newest: dict[tuple[str, str], Frame] = {}

    def every_s(self, robot: str, stream: str) -> float:
        wanted = self.wanted
        return max(_SHORTEST_S, len(wanted) / _MOST_A_SECOND) if (robot, stream) in wanted else math.inf

    def show(self, frame: Frame) -> None:
        self._newest[frame.robot, frame.stream] = frame

    def newest(self) -> list[Frame]:
        """May be called from any thread."""
        return [frame for key in self.wanted if (frame := self._newest.get(key))]
