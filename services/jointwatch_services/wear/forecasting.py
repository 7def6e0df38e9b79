"""When a rising series reaches its limit.

Wear is taken to begin on some day and then rise, steadily or doubling at some pace, under noise that is partly
each day's own and partly a slow wander. Every such shape is fitted and weighted by how well it explains the days, so
the interval includes not knowing the shape. Sudden jumps, as from another program, shift the level but are no trend.
"""

import math
from dataclasses import dataclass

import numpy as np

from jointwatch.tables import Floats, Times

LEAST_DAYS = 10
HORIZON_DAYS = 730

_POINTS = 120
_ONSETS = 10
_DOUBLING_DAYS = np.array([np.inf, 10, 15, 22, 33, 50, 75, 110])
_SHAPE_PRIOR = np.array([7.0, 1, 1, 1, 1, 1, 1, 1])
"""Steady wear is as likely as all that speeds up."""
_OWN_SHARES = (0.01, 0.04, 0.15, 0.5)
"""Of the noise's variance, what may be each day's own."""
_WANDER_DAYS = 20
_JUMP, _CERTAINTY = 5.0, 4.0
"""In standard deviations: of a day's change that is a jump, and of a rise that is a trend."""
_DRAWS = 2_000


@dataclass(frozen=True)
class Futures:
    """Equally likely courses from the last day on, in shares of the limit."""

    levels: Floats
    rates: Floats
    growths: Floats

    def at(self, days: Floats) -> Floats:
        """A row for each of these days ahead."""
        courses: Floats = self.levels + self.rates * np.expm1(self.growths * days[:, None]) / self.growths
        return courses

    def days_left(self) -> Floats:
        """The days by which 10, 50 and 90% have reached the limit."""
        steady = np.maximum(1 - self.levels, 0) / np.maximum(self.rates, 1e-12)
        return np.quantile(np.log1p(self.growths * steady) / self.growths, [0.1, 0.5, 0.9])


def foresee(days: Floats, shares: Floats, least: float) -> Futures | None:
    """None with no trend, under a level of `least`, or with the limit beyond the horizon.

    The last few months are looked at day by day. Failing that, all days are, in blocks, for wear that takes years.
    """
    if len(days) < LEAST_DAYS or np.median(shares[-5:]) < least:
        return None
    for block in sorted({1, math.ceil(len(days) / _POINTS)}):
        kept = min(len(days) // block, _POINTS) * block
        times, values = (each[-kept:].reshape(-1, block).mean(axis=1) for each in (days - days[-1], shares))
        futures = _fit(times, values, least)
        if futures and futures.days_left()[1] <= HORIZON_DAYS:
            return futures
    return None


def _fit(times: Floats, values: Floats, least: float) -> Futures | None:
    jumps = _jumps(values)
    # A jump in the last two days may be only an odd day.
    count = int(jumps[jumps >= len(values) - 2].min(initial=len(values)))
    times, values, jumps = times[:count], values[:count], jumps[jumps < count]
    # The first column's weight is the level of the last stretch.
    levels = np.arange(count)[:, None] < np.array([count, *jumps])
    shapes, slopes, growths, prior = _shapes(times)
    freedom = count - levels.shape[1] - 1
    wander = np.exp(-np.abs(times[:, None] - times) / _WANDER_DAYS)
    fits = []
    for own in _OWN_SHARES:
        root = np.linalg.cholesky(own * np.eye(count) + (1 - own) * wander)
        flat, rest = np.hsplit(np.linalg.solve(root, np.column_stack([levels, values, shapes])), [len(jumps) + 1])
        inverse = np.linalg.inv(flat.T @ flat)
        means = inverse @ flat.T @ rest
        rest = rest - flat @ means
        powers = (rest[:, 1:] ** 2).sum(axis=0) + 1e-12
        rises = rest[:, 0] @ rest[:, 1:] / powers
        squares = np.maximum(rest[:, 0] @ rest[:, 0] - rises**2 * powers, 1e-12)
        evidence = np.linalg.slogdet(inverse)[1] - 2 * np.log(root.diagonal()).sum() - np.log(powers)
        evidence = (evidence - freedom * np.log(squares)) / 2 + np.log(prior)
        fits.append(np.broadcast_arrays(evidence, rises, powers, squares, means[0, 0], means[0, 1:], inverse[0, 0]))
    evidence, *estimates = np.concatenate(fits, axis=1)
    weights, random = np.exp(evidence - evidence.max()), np.random.default_rng(0)
    drawn = random.choice(len(weights), _DRAWS, p=weights / weights.sum())
    rise, power, square, mean, shape_mean, level_variance = (each[drawn] for each in estimates)
    noise = np.sqrt(square / random.chisquare(freedom, _DRAWS))
    # A rise beyond all that healthy joints show needs less proof that it is no wander.
    needed = _CERTAINTY - (np.median(rise) > 1.2 * least)
    if np.median(rise) < least / 2 or np.median(rise * np.sqrt(power) / noise) < needed:
        return None
    rise = rise + noise / np.sqrt(power) * random.standard_normal(_DRAWS)
    # The reference was measured under the same noise, and is never known to better than an eighth of `least`.
    doubt = np.sqrt(noise**2 * level_variance + np.maximum(noise, least / 8) ** 2)
    level = mean + rise * (1 - shape_mean) + doubt * random.standard_normal(_DRAWS)
    shape = drawn % len(prior)
    return Futures(level, rise * slopes[shape], growths[shape])


def _jumps(values: Floats) -> Times:
    """The days whose change stands far out from the changes around them."""
    changes = np.diff(values)
    around = np.lib.stride_tricks.sliding_window_view(np.pad(changes, 4, mode="reflect"), 9)
    surprises = np.abs(changes - np.median(around, axis=1))
    # The median is often the change itself, so the spread is taken from higher up.
    spread = np.quantile(surprises, 0.75) / 1.15 + 1e-6
    return np.flatnonzero(surprises > _JUMP * spread) + 1


def _shapes(times: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Each shape as a column that rises from 0 to 1 at time 0; then its slope there, its growth and its prior."""
    onsets = np.linspace(times[0], times[-LEAST_DAYS // 2], _ONSETS)
    onset, growth = (each.ravel() for each in np.meshgrid(onsets, np.log(2) / _DOUBLING_DAYS + 1e-9))
    whole = -np.expm1(growth * onset)
    shapes = 1 + np.expm1(growth * np.maximum(times[:, None], onset)) / whole
    return shapes, growth / whole, growth, np.repeat(_SHAPE_PRIOR, _ONSETS)
