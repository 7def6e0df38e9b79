"""Turns samples at any rate into smooth motion on an even grid of ticks.

Positions and efforts pass through the same filter, so the laws of motion hold between them as they did before.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jointwatch.tables import SECOND, Floats, Times
from jointwatch_operators.contract import Stateful
from jointwatch_operators.diagnosis import layout as columns
from jointwatch_operators.diagnosis.layout import Layout

type Flags = NDArray[np.bool_]

TICKS = 25
"""In a second, which is also one window of the analysis."""
TICK_NS = SECOND // TICKS
MOVING = 0.03
"""In rad/s. Below it, a joint's friction may be anything from one direction's to the other's."""
SLOWEST_HZ = 5.0

_FIRST_SAMPLES = 9
_MOST_SAMPLES_A_TICK = 20
_LONGEST_PIECE = 4_000


class Motion(NamedTuple):
    """A row a tick and, but for `times`, `declared` and the states, a column a joint."""

    times: Times
    position: Floats
    velocity: Floats
    acceleration: Floats
    effort: Floats
    target: Floats
    temperature: Floats
    roughness: Floats
    """How much the effort varied within the filter's span."""
    slip: Floats
    """The reported velocity less the positions' slope; NaN without one."""
    curvature: Floats
    """The positions' second derivative."""
    frozen: Flags
    """Where the effort's reading has stopped changing."""
    declared: Floats
    judged: Flags
    tripped: Flags
    """Where the robot is in a protective stop."""
    samples: Floats
    """The effort before filtering: tick, sample, joint."""

    def rows(self, rows: slice | Flags | NDArray[np.intp]) -> Motion:
        return Motion._make(field[rows] for field in self)


def join(motions: Sequence[Motion]) -> Motion:
    """Without their `samples`, whose rates may differ."""
    return Motion._make(map(np.concatenate, zip(*(m._replace(samples=m.samples[:, :0]) for m in motions), strict=True)))


class Smoother(Stateful):
    remembers = ("times", "values", "period_ns", "origin_ns", "done", "recent", "samples")

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.reset()

    def reset(self) -> None:
        joints = self.layout.joints
        self.times: Times = np.empty(0, np.int64)
        self.values = np.empty((0, columns.QUANTITIES * joints + 5))
        self.period_ns = self.origin_ns = self.done = 0
        self.recent = np.empty((0, self.values.shape[1] + joints))
        self.samples = np.empty((0, joints))

    @property
    def too_slow(self) -> bool:
        return self.period_ns > 1.25 * SECOND / SLOWEST_HZ

    def push(self, times: Times, values: Floats) -> Iterator[Motion | None]:
        """Take rows of `Layout.read` that have all needed values. `None` stands for a gap, and `reset` follows it."""
        times, values = np.concatenate([self.times, times]), np.concatenate([self.values, values])
        _unwrap(values[:, self.layout.columns(columns.POSITION)])
        _hold(values[:, self.layout.columns(columns.TEMPERATURE).start : -1])
        while True:
            self.times, self.values = times, values
            if not self.period_ns:
                if len(times) < _FIRST_SAMPLES:
                    return
                self.period_ns = max(int(np.median(np.diff(times[:_FIRST_SAMPLES]))), 1)
                self.origin_ns = int(times[0])
            ahead = times[: len(self.times) if len(times) <= _LONGEST_PIECE else _LONGEST_PIECE]
            gaps = np.flatnonzero(ahead[1:] - ahead[:-1] > max(0.3 * SECOND, 4.5 * self.period_ns))
            end = int(gaps[0]) + 1 if len(gaps) else len(ahead)
            kept, motion = (end - 1, None) if self.too_slow else self._smooth(times[:end], values[:end])
            if motion is not None:
                yield motion
            if len(gaps):
                yield None
                self.reset()
                kept = end
            elif end == len(times):
                self.times, self.values = times[kept:].copy(), values[kept:].copy()
                return
            times, values = times[max(kept, 1) :], values[max(kept, 1) :]

    def _smooth(self, times: Times, values: Floats) -> tuple[int, Motion | None]:
        """The ticks that these rows complete, and the first row that later ticks still need."""
        each = min(max(round(TICK_NS / self.period_ns), 1), _MOST_SAMPLES_A_TICK)
        step, since = TICK_NS // each, times - self.origin_ns
        count = (int(since[-1]) - 1 - (each - 1) * step) // TICK_NS + 1 - self.done
        if count <= 0:
            return 0, None
        grid = (np.arange(self.done, self.done + count)[:, None] * TICK_NS + np.arange(each) * step).ravel()
        after = since.searchsorted(grid, "right")
        before = after - 1
        left = values[before]
        fine = left + ((grid - since[before]) / (since[after] - since[before]))[:, None] * (values[after] - left)
        efforts = fine[:, self.layout.columns(columns.EFFORT)]
        means = np.concatenate([fine, efforts * efforts], axis=1).reshape(count, each, -1).sum(axis=1) / each
        kernels = _kernels(max(round(1.1 * self.period_ns / TICK_NS, 1), 1.2))
        half = kernels.shape[1] // 2
        recent, samples = np.concatenate([self.recent, means]), np.concatenate([self.samples, efforts])
        self.done += count
        self.recent, self.samples = recent[-2 * half :].copy(), samples[-half * each :].copy()
        if (ready := len(recent) - 2 * half) <= 0:
            return int(before[-1]), None
        centres = (np.arange(-ready, 0) + self.done - half) * TICK_NS + (self.origin_ns + (each - 1) * step // 2)
        samples = samples[-(ready + half) * each : -half * each].reshape(ready, each, -1)
        return int(before[-1]), self._describe(centres, recent, kernels, samples)

    def _describe(self, times: Times, means: Floats, kernels: Floats, samples: Floats) -> Motion:
        joints, ticks, half = self.layout.joints, len(times), kernels.shape[1] // 2
        spans = np.ndarray((ticks, 2 * half + 1, means.shape[1]), float, means, 0, (means.strides[0], *means.strides))
        smooth, slope, bend = (kernels @ spans).transpose(1, 0, 2)
        position, velocity, effort, target, temperature = map(self.layout.columns, range(columns.QUANTITIES))
        derived = np.isnan(smooth[:, velocity])
        ahead, states = spans[:, -3:, effort], means[:, -joints - 1]
        return Motion(
            times=times,
            position=smooth[:, position],
            velocity=np.where(derived, slope[:, position], smooth[:, velocity]),
            acceleration=np.where(derived, bend[:, position], slope[:, velocity]),
            effort=smooth[:, effort],
            target=smooth[:, target],
            temperature=spans[:, half, temperature],
            roughness=np.sqrt(np.abs(smooth[:, -joints:] - smooth[:, effort] ** 2)),
            slip=smooth[:, velocity] - slope[:, position],
            curvature=bend[:, position],
            frozen=(ahead[:, 0] == ahead[:, 1]) & (ahead[:, 1] == ahead[:, 2]),
            declared=spans[:, half, -joints - 5 : -joints - 1],
            judged=(states[half : half + ticks] >= columns.RUNNING) & (states[:ticks] == columns.RUNNING),
            tripped=states[half : half + ticks] > columns.RUNNING,
            samples=samples,
        )


def _unwrap(positions: Floats) -> None:
    """A joint that turns without end may be reported within one turn."""
    steps = positions[1:] - positions[:-1]
    if np.abs(steps).max(initial=0) > np.pi:
        positions[1:] -= 2 * np.pi * np.round(steps / (2 * np.pi)).cumsum(axis=0)


def _hold(values: Floats) -> None:
    """A temperature or a declared load that is missing is as it last was."""
    known = ~np.isnan(values)
    if (known[:-1] > known[1:]).any():
        rows = np.maximum.accumulate(known * np.arange(len(values))[:, None])
        values[:] = np.take_along_axis(values, rows, axis=0)


def runs_of(flags: Flags) -> Iterator[tuple[slice, bool]]:
    """Each unbroken run of one value."""
    edges = [0, *(np.flatnonzero(flags[1:] != flags[:-1]) + 1).tolist(), len(flags)]
    return ((slice(first, last), bool(flags[first])) for first, last in pairwise(edges) if last > first)


@lru_cache(maxsize=64)
def _kernels(width: float) -> Floats:
    """A Gaussian of this many ticks, and its two derivatives, made exact for a parabola."""
    ticks = np.arange(-(half := round(2.5 * width)), half + 1)
    bell = np.exp(-0.5 * (ticks / width) ** 2)
    bell /= bell.sum()
    seconds = ticks / TICKS
    spread = seconds**2 - bell @ seconds**2
    return np.array([bell, bell * seconds / (bell @ seconds**2), 2 * bell * spread / (bell @ spread**2)])
