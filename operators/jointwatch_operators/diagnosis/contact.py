"""Collisions: a sudden effort that no load, friction or weak motor accounts for, or that comes and goes."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from jointwatch.tables import Floats, Times
from jointwatch_operators.contract import Model, Stateful
from jointwatch_operators.diagnosis.dynamics import LOST
from jointwatch_operators.diagnosis.motion import MOVING, TICK_NS, TICKS
from jointwatch_operators.diagnosis.ticks import LOADS, SIGNATURES, Column, Ticks

_RELEASED = 0.65
"""The share of the limit below which a contact may be over."""
_CREEPING = MOVING / 5
"""In rad/s. A slow seam keeps all of its friction, and a push moves a standing arm by less."""
_CALM_TICKS, _HANDOVER_TICKS, _SETTLED_TICKS = 8, 12, 35
_STRAYED_TICKS = 10 * TICKS
_PUSH_TICKS, _LONGEST_TICKS = 40, 5 * TICKS
"""What could be a lasting fault is taken for one after the first in motion, and anything after the second."""
_REPEATS, _REPEAT_TICKS = 3, 4 * TICKS
"""What strikes a moving arm more often than this, each time so soon after the last, is a lasting fault too."""


class Collision(NamedTuple):
    start_ns: int
    end_ns: int
    now_ns: int
    joint: int
    """From 0. It is fixed at the first report, being part of the finding's identity."""
    peaks: Ticks
    """The most effort that each joint felt."""
    margin: float
    ongoing: bool


class Contact(Stateful):
    """Anything that could be the onset of a lasting fault is held back until it either ends or stays."""

    remembers = (
        "past",
        "event",
        "muted",
        "repeats",
        "last_ns",
        "rested",
        "handover",
        "declared",
        "known",
        "slack",
        "load",
        "struck",
        "felt",
    )

    def __init__(self, model: Model, sensitivity: float) -> None:
        self._load_ridge = np.diag(np.concatenate([[0], model["load_shape"] ** -2]))
        self._lost = LOST * model["friction"][0] ** 2 if model.get("frontier", np.inf) < np.inf else None
        self._heavy, self._most_shed = 30 * model["least_load"], np.inf
        if model["load_unit"] == "kg":
            declared = 0 if model["declared"] is None else model["declared"][:, 0].max()
            self._most_shed = declared + 1.5 * max(model["undeclared"], 0) + np.ptp(model["loads"][:, 0]) + self._heavy
        self._load_error, self._sensitivity = model["load_error"].astype(np.float32), np.float32(sensitivity)
        self.know(np.zeros((len(self._load_error), Column.RESIDUAL)), 0, 0)
        self.reset()

    def reset(self) -> None:
        self.past: Ticks = np.empty((0, len(self.known)), np.float32)
        """The last second's residuals."""
        self.event: dict[str, Any] = {}
        self.muted = self.load = self.handover = self.repeats = self.last_ns = 0
        self.rested, self.declared = TICKS, np.nan
        self.next_window()

    def know(self, weights: Floats, burden: float, errors: Floats | float) -> None:
        """Take the signatures' weights for the faults known so far, the strange load, and what nothing explains."""
        self.known = weights.astype(np.float32)
        self.slack = (self._load_error * burden + 3 * errors).astype(np.float32)

    def next_window(self) -> None:
        self.struck = False
        self.felt = np.zeros(len(self.known))
        """The most that each joint felt of a contact in this window, as a share of its limit."""

    def watch(self, times: Times, ticks: Ticks, loads: Floats) -> Iterator[Collision]:
        """`loads` are those that are normal, and the best-fitting one is allowed for in each tick."""
        rested, limits = self._limits(ticks)
        options, best = ticks[..., Column.RESIDUAL, None], np.zeros(len(ticks), np.intp)
        residuals = options[..., 0]
        if loads.any():
            options = options - (ticks[..., None, LOADS] * loads.astype(np.float32)).sum(axis=3)
            # By all the joints, or a fault in one would pass for a part.
            best = np.minimum(np.abs(options) / limits[..., None], 1).sum(axis=1).argmin(axis=1)
            residuals = options[np.arange(len(ticks)), :, best]
        history = np.concatenate([self.past, residuals])
        self.past = history[-TICKS:]
        if not (self.event or self.muted or (np.abs(residuals) > limits).any()):
            self.load = int(best[-1])
            return
        # A known fault may have just ended, so a tick is calm if it is so with or without them.
        less_known = options - (ticks[..., SIGNATURES] * self.known).sum(axis=2, keepdims=True)
        options = np.concatenate([options, less_known], axis=2)
        # At rest, a joint with more friction than usual also holds more.
        limits = limits + self.slack + 1.9 * np.maximum(self.known[:, Column.FRICTION], 0) * ticks[..., Column.STICTION]
        shares = (np.abs(options) / limits[..., None]).max(axis=1)
        for row, share in enumerate(shares.min(axis=1).tolist()):
            if self.muted:
                self.muted = max(
                    self.muted - 1, (share > 1) * (_REPEAT_TICKS if self.repeats > _REPEATS else _CALM_TICKS)
                )
            elif share > 1 and not self.event:
                # A shove to a standing arm can be slow, while in motion the model's own errors can grow as fast.
                recent = history[: len(history) - len(ticks) + row + 1][-TICKS // (1 if rested[row] else 2) - 1 :]
                self._open(int(times[row]), options[row, :, shares[row].argmin()] / limits[row], recent, limits[row])
            if self.event:
                carried = options[row, :, self.load % len(loads) :: len(loads)]
                if self.event["age"] == 0:
                    self.event["option"] = int((np.abs(carried) / limits[row, :, None]).max(axis=0).argmin())
                yield from self._follow(
                    int(times[row]), ticks[row], carried[:, self.event["option"]], limits[row], share
                )
            else:
                self.load = int(best[row])

    def finish(self) -> Iterator[Collision]:
        if self.event.get("joint", -1) >= 0:
            yield self._collision(ongoing=False)
            self.repeats = (
                self.repeats + 1 if self.event["moved"] and self.event["gap_ns"] < _REPEAT_TICKS * TICK_NS else 1
            )
            self.last_ns = self.event["end_ns"]
            self.muted = _REPEAT_TICKS * (self.repeats > _REPEATS)
        self.event = {}

    def _limits(self, ticks: Ticks) -> tuple[Times, Ticks]:
        """For each tick, how long the arm has stood still, and the residuals that mean contact."""
        every, limits = np.arange(len(ticks)), ticks[..., Column.LIMIT]
        moving = np.abs(ticks[..., Column.VELOCITY]).max(axis=1) > _CREEPING
        rested = every - np.maximum.accumulate(np.where(moving, every, -1 - self.rested))
        self.rested = int(rested[-1])
        if rested.max() >= _SETTLED_TICKS:
            # After a stop, friction lets go of a good part of what it held.
            limits = limits - np.float32(0.7) * (rested >= _SETTLED_TICKS)[:, None] * ticks[..., Column.STICTION]
        declared = np.concatenate([[self.declared], ticks[:, 0, Column.DECLARED]])
        change, self.declared = np.abs(declared[1:] - declared[:-1]), float(declared[-1])
        # A part is never taken up or let go at the very moment that the controller is told.
        pauses = (change > 0) * _HANDOVER_TICKS
        if self._lost:
            # A path that only crosses a narrow baseline's is no better known for that.
            pauses[ticks[:, 0, Column.VARIANCE] >= self._lost] = _STRAYED_TICKS
        if self.handover or pauses.any():
            left = np.maximum.accumulate(np.maximum(every + pauses, self.handover)) - every
            limits, self.handover = np.where(left[:, None] > 0, np.inf, limits), max(int(left[-1]) - 1, 0)
        return rested, limits / self._sensitivity

    def _open(self, time_ns: int, shares: Ticks, recent: Ticks, limit: Ticks) -> None:
        """A residual that crept past its limit, or was there from the start, is no contact."""
        joint = int(np.abs(shares).argmax())
        below = (recent[-1, joint] - recent[-2::-1, joint]) * np.sign(shares[joint])
        if len(below) < 3 or below.max() < 0.4 * limit[joint]:
            return
        lead = int(np.argmax(below >= 0.55 * min(below.max(), abs(shares[joint]) * limit[joint])))
        self.event = {"start_ns": time_ns - lead * TICK_NS, "end_ns": time_ns, "peaks": 0 * recent[0], "joint": -1}
        self.event |= {"age": 0, "calm": 0, "doubts": 0.0, "share": 0.0, "margin": 0.0, "moved": False, "causes": []}
        self.event["gap_ns"] = time_ns - self.last_ns

    def _follow(self, time_ns: int, tick: Ticks, residual: Ticks, limit: Ticks, share: float) -> Iterator[Collision]:
        event = self.event
        event |= {"age": event["age"] + 1, "now_ns": time_ns}
        event["moved"] |= bool((np.abs(tick[:, Column.VELOCITY]) > 3 * MOVING).any())
        if share > _RELEASED:
            event |= {"end_ns": time_ns, "calm": 0, "peaks": np.maximum(event["peaks"], np.abs(residual))}
        else:
            event["calm"] += 1
        if share > 1:
            self.felt = np.maximum(self.felt, np.abs(residual) / limit)
            if share > event["share"]:
                event |= {"share": share, "margin": float(limit[np.argmax(np.abs(residual) / limit)]) / 2}
        if event["joint"] < 0 and self._convinced(tick, residual, limit, share):
            event["joint"] = int(np.argmax(event["peaks"]))
            yield self._collision(ongoing=True)
        self.struck |= event["joint"] >= 0
        if event["calm"] >= _CALM_TICKS:
            yield from self.finish()
        elif event["age"] > (_PUSH_TICKS if event["moved"] and event["joint"] < 0 else _LONGEST_TICKS):
            yield from self.finish()
            self.muted = max(self.muted, TICKS)

    def _convinced(self, tick: Ticks, residual: Ticks, limit: Ticks, share: float) -> bool:
        """Whether it fits no lasting fault, or has gone although the one that it fitted would still show."""
        event = self.event
        if share > 1:
            if not (causes := list(self._explanations(tick, residual, limit))):
                event["doubts"] += min(max(4 * (share - 1), 0.2), share if share > 1.5 else 1)
            elif share > 0.7 * event["share"]:
                event["causes"] = causes
        elif np.isinf(limit).all():
            # A protective stop cut it short, and a lasting fault would hardly have tripped one.
            return bool(tick[0, Column.RUNNING] < 0 and event["share"] > 1.3)
        elif share < _RELEASED and event["causes"] and event["share"] > 1.3:
            foreseen = np.abs((tick[:, SIGNATURES] * np.array(event["causes"])).sum(axis=2))
            event["doubts"] += 0.75 * bool(((foreseen > limit) & (np.abs(residual) < 0.3 * foreseen)).any(axis=1).all())
        return bool(event["doubts"] >= 3)

    def _explanations(self, tick: Ticks, residual: Ticks, limit: Ticks) -> Iterator[Floats]:
        """For each lasting fault that would give this residual, the weights of each joint's signatures."""
        seen = np.isfinite(limit)
        shapes, friction = tick[:, LOADS] * seen[:, None].astype(float), tick[:, Column.FRICTION].astype(float) + 1e-12
        mass = shapes[:, 0] @ residual / (shapes[:, 0] @ shapes[:, 0] + limit[seen] @ limit[seen] / self._heavy**2)
        error = self._load_error * abs(mass)
        scaled = shapes / (limit + error)[:, None]
        ridge = 0.3 * self._load_ridge / (mass * mass + 1e-12) + 1e-9 * np.eye(4)
        load = np.linalg.solve(scaled.T @ scaled + ridge, scaled.T @ (residual / (limit + error)))
        # An arm cannot drop more than it carries.
        if -load[0] > self._most_shed + np.fmax(tick[0, Column.DECLARED], 0) + abs(self.known[0, Column.LOAD]):
            load = 0 * load
        for weights, slack, most in ((load, 0.1 * np.abs(shapes @ load) + error, 1.0), (0 * load, 0, 1.7)):
            left = residual - shapes @ weights
            over = np.abs(left) > 0.8 * limit + slack
            cause = np.zeros(self.known.shape)
            cause[:, LOADS], cause[:, Column.FRICTION] = weights, left / friction * over
            if (
                -0.6
                < cause[:, Column.FRICTION].min()
                <= cause[:, Column.FRICTION].max()
                < (most if over.sum() == 1 else 0.6)
            ):
                yield cause
        # A joint that is slowing to a stop keeps friction that the model has already let go of.
        joint = int(np.argmax(np.abs(residual) / limit))
        demand = friction[joint] + tick[joint, Column.RIGID] + np.sign(residual[joint]) * tick[joint, Column.STICTION]
        if np.delete(over, joint).sum() == 0 and 0 < (weaker := residual[joint] / demand) < (
            1 if self.event["moved"] else 0.6
        ):
            cause = np.zeros(self.known.shape)
            cause[joint, [Column.FRICTION, Column.RIGID]] = weaker
            yield cause

    def _collision(self, ongoing: bool) -> Collision:
        return Collision._make([*(self.event[name] for name in Collision._fields[:-1]), ongoing])
