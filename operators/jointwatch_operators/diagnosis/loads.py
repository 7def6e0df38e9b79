"""What the baseline showed to be normal at the tool: the loads that it carried, and the forces of its work."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jointwatch.tables import Floats
from jointwatch_operators.diagnosis.motion import MOVING, Motion

BLOCK = 5
"""Ticks that are taken to share one load."""
MOST_LOADS = 6

_SWITCH_MOVING, _SWITCH_AT_REST = 12.0, 1.0
_HEADING = 0.2
"""How many radians apart two passes through one pose count as, per unit of difference in direction."""
_SAME_PLACE, _NEAR = 0.12, 0.3
_MOST_PLACES = 600


def find_loads(masses: Floats, spreads: Floats, least: float) -> Floats:
    """The distinct masses among estimates from short stretches. They differ by `least` or more."""
    sure = spreads <= max(2 * float(np.median(spreads)), least / 2)
    left, spreads, found = masses[sure], spreads[sure], list[float]()
    reach = max(least, 3 * float(np.median(spreads)))
    while len(left) and len(found) < MOST_LOADS:
        width = reach + 0.1 * np.abs(left - (found[0] if found else left))
        near = np.abs(left[:, None] - left) < width[:, None]
        members = near[near.sum(axis=1).argmax()]
        if found and members.sum() < max(3, 0.04 * sure.sum()):
            break
        found.append(float(np.median(left[members])))
        left = left[np.abs(left - found[-1]) > 2 * reach + 0.2 * abs(found[-1] - found[0])]
    return np.array(found)


def follow_loads(costs: Floats, moving: NDArray[np.bool_], before: int = -1) -> NDArray[np.intp]:
    """The likeliest load in each block, given each load's χ² there. Loads seldom change in motion."""
    totals = [0.0 if before in (-1, load) else _SWITCH_AT_REST for load in range(costs.shape[1])]
    choices = []
    for row, in_motion in zip(costs.tolist(), moving.tolist(), strict=True):
        best = totals.index(least := min(totals))
        switch = least + (_SWITCH_MOVING if in_motion else _SWITCH_AT_REST)
        choices.append([load if total <= switch else best for load, total in enumerate(totals)])
        totals = [min(total, switch) + cost for total, cost in zip(totals, row, strict=True)]
    path = [totals.index(min(totals))]
    for choice in choices[:0:-1]:
        path.append(choice[path[-1]])
    return np.array(path[::-1])


@dataclass
class Places:
    """Points along the baseline's paths, each with what happened there."""

    points: NDArray[np.float32]
    """A column each: the pose, the direction of travel, and minus half their squared length."""
    loads: NDArray[np.int8]
    """Which load was always carried near each, or -1."""
    forces: NDArray[np.float32]
    """The most effort that the work took near each, for each joint."""

    @classmethod
    def of(cls, motion: Motion, loads: NDArray[np.intp], forces: Floats) -> Places:
        points, cell = _points(motion)[:, :-1], _SAME_PLACE
        while len(kept := np.unique(np.round(points / cell), axis=0, return_index=True)[1]) > _MOST_PLACES:
            cell *= 1.25
        joints, usual, most = forces.shape[1], [], []
        for point in points[kept]:
            squares = (points - point) ** 2
            seen = loads[squares.sum(axis=1) < (2 * _SAME_PLACE) ** 2]
            usual.append(seen[0] if (seen == seen[0]).all() and len(seen) >= 2 * BLOCK else -1)
            most.append(forces[squares[:, :joints].sum(axis=1) < max(_NEAR / 2, cell) ** 2].max(axis=0))
        columns = np.vstack([points[kept].T, -0.5 * (points[kept] ** 2).sum(axis=1)])
        return cls(columns.astype(np.float32), np.array(usual, np.int8), np.array(most, np.float32))

    def recall(self, motion: Motion) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
        """For each tick, the usual load (or -1) and the usual effort of the work."""
        points = _points(motion)
        closeness = (points[:, None].astype(np.float32) @ self.points)[:, 0]
        nearest = closeness.argmax(axis=1)
        squares = ((points * points).sum(axis=1) - 1 - 2 * closeness[np.arange(len(points)), nearest])[:, None]
        loads = np.where(squares < _SAME_PLACE**2, self.loads[nearest, None], -1)
        return loads, self.forces[nearest] * (squares < _NEAR**2 + 2 * _HEADING**2)


def _points(motion: Motion) -> Floats:
    speed = np.sqrt((motion.velocity**2).sum(axis=1, keepdims=True))
    heading = motion.velocity * (_HEADING / np.maximum(speed, 2 * MOVING))
    return np.concatenate([motion.position, heading, np.ones_like(speed)], axis=1)
