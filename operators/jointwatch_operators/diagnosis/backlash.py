"""Play in a gear, as the motion that is lost at each reversal.

It shows where a controller takes positions after the gear and velocities from the motor: on reversing, the motor
turns for a moment while the joint stays.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from jointwatch.findings import Cause
from jointwatch.tables import Floats
from jointwatch_operators.contract import Model, Stateful
from jointwatch_operators.diagnosis.cases import WATCH, Casebook, Claim
from jointwatch_operators.diagnosis.indicators import Indicators
from jointwatch_operators.diagnosis.motion import MOVING, TICKS, Motion
from jointwatch_operators.diagnosis.ticks import Column, Ticks

_TAKEN_UP = 0.04
"""In radians: by this far after a reversal, any play has been crossed."""
_LEAST = 0.0015
_MEMORY = 0.8


class Reversals(Stateful):
    remembers = ("reach", "direction", "lost")

    def __init__(self, lag: Floats) -> None:
        """`lag` is by how many seconds the positions trail the velocities."""
        self._lag = lag
        self.reset()

    def reset(self) -> None:
        self.reach, self.lost = np.full(len(self._lag), np.inf), np.zeros(len(self._lag))
        self.direction = np.zeros(len(self._lag))

    def measure(self, velocity: Floats, acceleration: Floats, slip: Floats) -> Floats:
        """For each joint, the motion lost in the reversal that this window completes, or NaN."""
        ticks, joints = np.arange(1, len(velocity) + 1)[:, None], np.arange(len(self._lag))
        signs = np.concatenate([self.direction[None], np.sign(velocity)])
        directions = signs[np.maximum.accumulate(ticks * (np.abs(velocity) > MOVING / 3)), joints]
        turned = np.maximum.accumulate(ticks * (directions * np.concatenate([signs[:1], directions[:-1]]) < 0))
        # The filter spreads the lost motion to before the turn, and so the two ticks before it count as well.
        steps = np.array([np.abs(velocity), slip - self._lag * acceleration]) / TICKS
        sums = np.concatenate([np.zeros((2, 1, len(joints))), steps.cumsum(axis=1)], axis=1)
        since = sums[:, 1:] - sums[:, np.maximum(turned - 3, 0), joints]
        reach, lost = since + (turned == 0) * np.array([np.minimum(self.reach, 1), self.lost])[:, None]
        through = reach >= _TAKEN_UP
        through[1:] &= ~through[:-1].copy()
        through[0] &= self.reach < _TAKEN_UP
        self.reach, self.lost, self.direction = reach[-1], lost[-1].copy(), directions[-1]
        self.lost[np.isnan(self.lost)] = 0
        count = through.sum(axis=0)
        return np.where(count, (lost * directions * through).sum(axis=0) / np.maximum(count, 1), np.nan)


def learn_backlash(runs: Sequence[Motion]) -> Model | None:
    """None where velocities are absent."""
    runs = [run.rows(run.judged & np.isfinite(run.slip).all(axis=1)) for run in runs]
    if sum(len(run.times) for run in runs) < 10 * TICKS:
        return None
    slip, acceleration = (np.concatenate([getattr(run, name) for run in runs]) for name in ("slip", "acceleration"))
    steady = np.abs(np.concatenate([run.velocity for run in runs])) > 0.25
    lag = (slip * acceleration * steady).sum(axis=0) / ((acceleration**2 * steady).sum(axis=0) + 10)
    measured = [np.full(len(lag), np.nan)]
    for run in runs:
        reversals = Reversals(lag)
        for first in range(0, len(run.times), TICKS):
            window = run.rows(slice(first, first + TICKS))
            measured.append(reversals.measure(window.velocity, window.acceleration, window.slip))
    own = [column[np.isfinite(column)] for column in np.transpose(measured)]
    usual = np.array([np.median(each) if len(each) else 0.0 for each in own])
    scatter = np.array([each.std() if len(each) >= 4 else _LEAST / 2 for each in own])
    return {"lag": lag, "usual": usual, "scatter": scatter}


class Backlash(Stateful):
    remembers = ("reversals", "sums")

    def __init__(self, model: Model, sensitivity: float) -> None:
        self.model, self._limits = model, np.maximum(_LEAST, 3 * model["scatter"]) / sensitivity
        self.reversals = Reversals(model["lag"])
        self.sums = np.zeros((len(model["lag"]), 3))
        """For each joint, the fading sums of its reversals' ones, extra play, and its square."""
        self.strengths = np.zeros(len(self.sums))

    def examine(self, ticks: Ticks, book: Casebook, indicators: Indicators) -> list[Claim]:
        motion = (ticks[..., column].astype(float) for column in (Column.VELOCITY, Column.ACCELERATION, Column.SLIP))
        lost = self.reversals.measure(*motion)
        measured, self.strengths = np.isfinite(lost), np.zeros(len(lost))
        indicators.note("backlash", np.where(measured, lost, 0), 1.0 * measured)
        extra = (lost - self.model["usual"]).tolist()
        return [
            claim for joint in np.flatnonzero(measured).tolist() for claim in self._judge(joint, extra[joint], book)
        ]

    def _judge(self, joint: int, extra: float, book: Casebook) -> Iterator[Claim]:
        limit, (count, total, _) = float(self._limits[joint]), self.sums[joint].tolist()
        # A jump starts the average afresh, so that the size is not dragged down by what went before.
        kept = _MEMORY * (extra <= 2 * max(total, 0) / max(count, 1) + limit)
        self.sums[joint] = kept * self.sums[joint] + (1, extra, extra * extra)
        count, total, squares = self.sums[joint].tolist()
        mean = total / count
        margin = 2 * max(abs(squares / count - mean * mean) ** 0.5, float(self.model["scatter"][joint])) / count**0.5
        self.strengths[joint] = strength = max(min(extra, mean), 0) / max(limit, margin)
        if extra < limit / 2:
            book.deny(Cause.BACKLASH, joint + 1, weight=4)
        elif strength >= WATCH:
            channels = (f"position.{joint + 1}",)
            yield Claim("backlash", joint + 1, strength, channels, mean, margin + 0.15 * mean, "rad", patience=5)
