"""Sums up the residuals of the last half minute of motion, and estimates each fault's size from them.

Each fault has a signature, the effort that one unit of it adds, and its size is a weighted least-squares estimate.
A healthy robot's friction, gains and load also wander a little, and those changes have the same signatures. They
enter as Gaussian nuisances, so that a size is only as certain as the data can tell it from them: more friction in
every joint is a cold morning, and more in one is a fault.
"""

from typing import NamedTuple

import numpy as np

from jointwatch.tables import Floats
from jointwatch_operators.contract import Stateful
from jointwatch_operators.diagnosis.hypotheses import KINDS, LOAD, Verdict, choose, number_of, parts_of, structure
from jointwatch_operators.diagnosis.ticks import Column, Ticks

_MEMORY = 0.95
"""The share of the evidence that is kept from one second of motion to the next."""
_SURPRISE = 5.0
"""A window this many times worse than the others means that something has changed, and the past is let go."""
_HINT = 0.3
"""Added to sums of squares before they are compared, so that a joint that hardly moved seems to fit."""
_IDENTITY = np.eye(Column.RESIDUAL)


class Window(NamedTuple):
    sums: Floats
    """For each joint, the weighted products of its signatures and its residual."""
    allowance: Floats
    """The weighted squares that healthy residuals would sum to."""

    @classmethod
    def of(cls, ticks: Ticks) -> Window:
        rows, weights = ticks[..., : Column.RESIDUAL + 1].astype(float), ticks[..., Column.WEIGHT]
        sums = (rows * weights[..., None]).transpose(1, 2, 0) @ rows.transpose(1, 0, 2)
        return cls(sums, (weights * ticks[..., Column.VARIANCE]).sum(axis=0, dtype=float))

    def squares(self, weights: Floats) -> Floats:
        """Each joint's weighted sum of squares, once its signatures are taken off with these weights."""
        mix = np.concatenate([weights, np.full((len(weights), 1), -1)], axis=1)
        squares: Floats = np.abs((mix[:, None] @ self.sums @ mix[..., None])[:, 0, 0])
        return squares


class Tracker(Stateful):
    remembers = ("sums", "allowance", "misfit", "astray", "weights", "faults")

    def __init__(self, joints: int, load_shape: Floats, least_load: float) -> None:
        self._known, self._load_shape, self._least_load = structure(joints), load_shape, least_load
        self.sums = np.zeros((joints, Column.RESIDUAL + 1, Column.RESIDUAL + 1), np.float32)
        self.allowance = np.zeros(joints)
        self.misfit, self.astray = np.ones((2, joints))
        """How many times worse than a healthy joint each one fits, and has lately been foretold."""
        self.weights = np.zeros((joints, Column.RESIDUAL))
        """The best guess of each joint's signatures' weights, faults and nuisances together."""
        self.faults: dict[int, Floats] = {}
        """The part of `weights` that each chosen hypothesis accounts for."""

    def add(self, window: Window) -> Floats:
        """Gives how many times worse than a healthy joint's each joint's window was foretold."""
        surprise: Floats = (window.squares(self.weights) + _HINT) / (window.allowance + _HINT)
        kept = _MEMORY ** min(float(window.allowance.max()), 1)
        kept *= min(1, (_SURPRISE / float((surprise / self.misfit).max())) ** 3)
        self.sums = (kept * self.sums + window.sums).astype(np.float32)
        self.allowance = kept * self.allowance + window.allowance
        self.astray = self.astray * (np.maximum(surprise / 2, 1) / self.astray) ** (
            0.3 * np.minimum(window.allowance, 1)
        )
        return surprise

    def solve(self, nuisance: Floats, prices: Floats | float, sensitivity: float) -> Verdict:
        """`nuisance` is the covariance of all the signatures' weights on a healthy robot; `prices` are extra."""
        sums, (spread, directions, _, _) = self.sums.astype(float), self._known
        # Noise beyond the baseline's, whatever its cause, makes that joint's evidence count for less.
        cross = sums[:, :-1, -1:]
        own = np.linalg.solve(sums[:, :-1, :-1] * (1 + 1e-5 * _IDENTITY) + 1e-6 * _IDENTITY, cross)
        left = np.abs(sums[:, -1, -1] - (own * cross).sum(axis=(1, 2)))
        self.misfit = np.maximum((left + _HINT) / (self.allowance + _HINT), self.astray)
        scaled, gather = sums[:, :-1] / self.misfit[:, None, None], spread.reshape(-1, len(nuisance)).T
        information = gather @ (scaled[..., :-1] @ spread).reshape(-1, len(nuisance))
        both = np.concatenate([information @ directions, gather @ scaled[..., -1].reshape(-1, 1)], axis=1)
        both = np.linalg.solve(np.eye(len(nuisance)) + information @ nuisance, both)
        information, score = directions.T @ both[:, :-1], directions.T @ both[:, -1]
        # Where a joint bears a load, more motion will tell friction from a weak motor, so it is worth waiting for.
        owners, loaded = (
            self._known.owners.copy(),
            sums[:, Column.RIGID, Column.RIGID] > sums[:, Column.FRICTION, Column.FRICTION],
        )
        owners[number_of(0, "motor") :: len(KINDS)] += len(owners) * loaded
        priced = self._known._replace(owners=owners, prices=self._known.prices + prices)
        verdict = choose(information + np.diag(self._ridge(information, score)), score, priced, sensitivity)
        chosen = parts_of(*verdict.chosen)
        healthy = nuisance @ (both[:, -1] - both[:, chosen] @ verdict.sizes[chosen] if chosen else both[:, -1])
        self.faults = {
            each: spread @ (directions[:, parts_of(each)] @ verdict.sizes[parts_of(each)]) for each in verdict.chosen
        }
        self.weights = sum(self.faults.values(), spread @ healthy)
        return verdict

    def errors(self) -> Floats:
        """By how much effort each joint has lately been foretold worse than a healthy one."""
        weights = self.sums[:, Column.OFFSET, Column.OFFSET] + 1e-30
        errors: Floats = np.sqrt(2 * np.abs(self.astray - 1) * self.allowance / weights)
        return errors

    def borne(self, column: int = Column.LOAD) -> Floats:
        """The effort that one unit of load, or of one of its moments, has lately meant for each joint."""
        weights = self.sums[:, Column.OFFSET, Column.OFFSET] + 1e-30
        borne: Floats = np.sqrt(np.abs(self.sums[:, column, column]) / weights)
        return borne

    def _ridge(self, information: Floats, score: Floats) -> Floats:
        """A load's centre lies near the flange, so its moments are bounded by its mass."""
        mass = abs(score[LOAD]) / (information[LOAD, LOAD] + 1e-4 / self._least_load**2)
        ridge = np.full(len(score), 1e-9)
        ridge[LOAD] = (300 * self._least_load) ** -2
        ridge[1:4] = (self._load_shape * (mass + self._least_load)) ** -2
        return ridge
