"""Fits an arm's parameters, its drives and its usual loads to healthy motion, starting from what physics suggests.

Whatever the motion does not reveal stays near its prior and keeps a wide posterior, which is how a narrow baseline
knows what it has not seen.
"""

from copy import copy
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from jointwatch.tables import Floats
from jointwatch_operators.contract import Model
from jointwatch_operators.diagnosis.dynamics import DRIVE_TERMS, NOISE_TICKS, direction_of, drive_of
from jointwatch_operators.diagnosis.loads import BLOCK, find_loads, follow_loads
from jointwatch_operators.diagnosis.motion import MOVING, TICK_NS, TICKS, Flags, Motion, runs_of

_THINNING, _THINNING_SPREAD = (0.003, 0.015), (0.003, 0.007)
"""How much of the dry and of the viscous friction goes with each °C."""
_CHANGE_TICKS = 8
_TRANSFERS = 0.85
"""The quantile of speed above which a move is taken to touch nothing."""
_OWN = DRIVE_TERMS + 3
"""Each joint's own parameters: the drive's terms, the logarithm of its gain, and the two rates of thinning."""


@dataclass(frozen=True)
class Prior:
    mean: Floats
    covariance: Floats
    gains: Floats
    """Effort for each unit of torque."""
    gain_spread: Floats
    """Relative."""


class Regression:
    def __init__(self, motion: Motion, regressor: Floats, prior: Prior, given: Floats | float = 0.0) -> None:
        """`given` is effort that is known to be needed besides."""
        self.motion, self.regressor, self.prior, self.given = motion, regressor, prior, given
        ticks, self.joints, size = regressor.shape
        self.moving = np.abs(motion.velocity) > 2 * MOVING
        self.parameters = prior.mean.copy()
        self.shapes = np.zeros((size, 4))
        self.load_spread = np.ones(4)
        self.declared = np.zeros((ticks, 4))
        self.loads = np.zeros((1, 4))
        self.carried = np.zeros(ticks, np.intp)
        self.working: Flags = np.zeros(ticks, bool)
        """Where the tool presses on its work, which says nothing of the arm."""
        self.load_scatter = 0.0
        """How far the mass that a short stretch seems to carry is from any of `loads`."""
        self._masses = np.zeros(ticks)
        self._rows = np.ascontiguousarray(regressor.transpose(1, 0, 2))
        self.scale, self.noise = rough_friction(motion, (regressor @ prior.mean) * prior.gains + given)
        self._mean, self._spread = self._drive_prior()
        self.own = self._mean.copy()
        self._temperature = column_medians(motion.temperature, np.isfinite(motion.temperature))
        self._usual_load = np.maximum(np.sqrt((motion.effort**2).mean(axis=0)), 4 * self.scale)
        # Going over the same ground again teaches little, since the model makes the same errors there.
        cells = np.unique(np.round(np.hstack([motion.position / 0.3, motion.velocity / 0.3])), axis=0)
        self._share = min(2 * len(cells) / ticks, 1 / NOISE_TICKS)
        self._evaluate()

    @property
    def gains(self) -> Floats:
        return np.exp(self.own[:, DRIVE_TERMS])

    @property
    def misfit(self) -> float:
        """The typical joint's error as a share of its friction."""
        return float(np.exp(np.log(self.noise / self.scale).mean()))

    @property
    def poor(self) -> bool:
        return bool((self.noise > 0.09 * self.scale).any())

    def drive_model(self) -> Model:
        return {
            "drive": self.own[:, :DRIVE_TERMS].copy(),
            "thinning": self.own[:, -2:].T.copy(),
            "temperature": self._temperature,
            "usual_load": self._usual_load,
        }

    def improve(self, steps: int) -> None:
        for _ in range(steps):
            self._step()

    def discover_loads(self, least: float) -> None:
        """Let each short stretch carry a mass of its own, see which masses recur, and fit again with only those."""
        stretches = _stretches(self.moving.max(axis=1))
        for _ in range(4):
            spreads = self._step(stretches)
        masses = find_loads(self._masses[stretches], spreads, least)
        strays = np.abs(self._masses[stretches, None] - masses).min(axis=1)
        if len(masses) > 1:
            masses = masses[np.argsort(np.abs(masses))]
        self.parameters += self.shapes[:, 0] * masses[0]
        self.loads, self._masses = np.outer(masses - masses[0], [1, 0, 0, 0]), 0 * self._masses
        for _ in range(3):
            self._assign_loads(least)
            self.improve(1)
        self._set_work_aside(least, stretches)
        if len(strays := strays[~self.working[stretches]]):
            self.load_scatter = float(np.quantile(strays, 0.8))

    def covariance(self, joint: int) -> Floats:
        """Of the body's parameters and this joint's drive terms, as they bear on its effort."""
        size = len(self.parameters)
        own = len(self._posterior) - (self.joints - joint) * _OWN
        mix = np.zeros((size + DRIVE_TERMS, len(self._posterior)))
        mix[:size, :size] = np.eye(size) * self.gains[joint]
        mix[:size, own + DRIVE_TERMS] = self.parameters * self.gains[joint]
        # The declared load is most often the baseline's, whose gain the data has tied down with the rest.
        mix[:size, own + DRIVE_TERMS] += self.shapes @ np.median(self.declared, axis=0) * self.gains[joint]
        mix[size:, own : own + DRIVE_TERMS] = np.eye(DRIVE_TERMS)
        covariance: Floats = mix @ self._posterior @ mix.T
        return covariance

    def gain_doubt(self) -> Floats:
        return np.sqrt(np.diag(self._posterior)[-self.joints * _OWN :].reshape(self.joints, _OWN)[:, DRIVE_TERMS])

    def load_doubt(self) -> Floats:
        """The standard deviations of the four numbers that describe a carried load."""
        size, count = len(self.parameters), len(self.loads) - 1
        variances: Floats = np.diag(self._posterior)[size : size + 4 * count].reshape(count, 4).max(axis=0, initial=0)
        return np.sqrt(variances)

    def strain(self) -> float:
        """How far the data has pulled the body from its prior, in standard deviations."""
        pull = self.parameters - self.prior.mean
        return float(np.sqrt(pull @ np.linalg.solve(self.prior.covariance, pull)))

    def _drive_prior(self) -> tuple[Floats, Floats]:
        scale, none, one = self.scale, np.zeros(self.joints), np.ones(self.joints)
        mean = [0.5 * scale, 0.04 * one, none, 0.2 * scale, 0.5 * scale, none, 0.15 * scale, none]
        spread = [0.4 * scale, 0.05 * one, 0.03 * one, 0.4 * scale, 0.5 * scale, 0.1 * scale, 0.3 * scale, 0.05 * scale]
        mean += [np.log(self.prior.gains), *np.outer(_THINNING, one)]
        spread += [self.prior.gain_spread, *np.outer(_THINNING_SPREAD, one)]
        return np.column_stack(mean), np.column_stack(spread)

    def _evaluate(self) -> None:
        motion = self.motion
        self.signatures = (self.regressor @ self.shapes) * self.gains[:, None]
        extra = self.declared + self.loads[self.carried] + np.outer(self._masses, [1, 0, 0, 0])
        self.torque = (self.regressor @ self.parameters) * self.gains + (self.signatures @ extra[..., None])[..., 0]
        self.drive = drive = drive_of(self.drive_model(), motion, self.torque + self.given)
        friction = drive.dry + drive.viscous
        self.residual = motion.effort - self.torque - self.given - friction - drive.rotor - self.own[:, DRIVE_TERMS - 1]
        self._stiction = (drive.hold * drive.stuck) ** 2
        self._extra = (0.02 * friction) ** 2 + (0.25 * motion.roughness) ** 2

    @property
    def variance(self) -> Floats:
        variance: Floats = self.noise**2 + self._extra + self._stiction
        return variance

    def weights(self) -> Floats:
        """Student's t, tick by tick, so that a bump or a carried part that is not yet known does little harm."""
        surprise = (self.residual**2 / self.variance).mean(axis=1, keepdims=True)
        trust = np.minimum(5 / (3 + surprise), 1) * ~self.working[:, None]
        weights: Floats = trust * self._share / (self.variance + 8 * self._stiction)
        return weights

    def _step(self, stretches: NDArray[np.intp] | None = None) -> Floats:
        """One Gauss-Newton step. With `stretches`, each has a free mass, and their spreads are returned."""
        size, count, weights = len(self.parameters), len(self.loads) - 1, self.weights()
        shared = size + 4 * count
        spread = np.concatenate([np.tile(self.load_spread, count), self._spread.ravel()])
        curvature = np.diag(np.concatenate([np.zeros(size), spread**-2]))
        curvature[:size, :size] = np.linalg.inv(self.prior.covariance)
        pull = [self.parameters - self.prior.mean, self.loads[1:].ravel(), (self.own - self._mean).ravel()]
        slope = -curvature @ np.concatenate(pull)
        warmth = np.nan_to_num(self.motion.temperature - self._temperature)
        signatures = self.signatures * self.drive.leverage[..., None]
        which = self.carried[:, None] == np.arange(1, count + 1)
        cross = np.zeros((0 if stretches is None else len(stretches), len(slope)))
        for joint, drive in enumerate(self.drive.terms.transpose(1, 0, 2)):
            leverage = self.drive.leverage[:, joint, None]
            design = np.column_stack(
                [
                    self._rows[joint] * (self.gains[joint] * leverage),
                    (which[..., None] * signatures[:, None, joint]).reshape(len(which), -1),
                    drive,
                    self.torque[:, joint, None] * leverage,
                    -warmth[:, joint] * drive[:, 0] * self.own[joint, 0],
                    -warmth[:, joint] * self.drive.viscous[:, joint],
                ]
            )
            place = np.r_[:shared, shared + joint * _OWN : shared + (joint + 1) * _OWN]
            weighted = design * weights[:, joint, None]
            curvature[np.ix_(place, place)] += weighted.T @ design
            slope[place] += weighted.T @ self.residual[:, joint]
            if stretches is not None:
                cross[:, place] += np.add.reduceat(weighted * signatures[:, joint, :1], stretches)
        spreads = np.empty(0)
        if stretches is None:
            self._posterior = _invert(curvature)
            change = self._posterior @ slope
        else:
            mass, ease = signatures[..., 0], self.load_spread[0] ** -2
            grip = np.add.reduceat((weights * mass * mass).sum(axis=1), stretches) + ease
            push = np.add.reduceat((weights * mass * self.residual).sum(axis=1), stretches)
            push -= ease * self._masses[stretches]
            change = _invert(curvature - cross.T @ (cross / grip[:, None])) @ (slope - cross.T @ (push / grip))
            self._masses += np.repeat((push - cross @ change) / grip, np.diff(stretches, append=len(weights)))
            spreads = np.sqrt(self._share * NOISE_TICKS / grip)
        own = change[shared:].reshape(self.joints, _OWN)
        stride = min(1.0, 0.7 / (np.abs(own[:, DRIVE_TERMS]).max() + 1e-12))
        self.parameters += stride * change[:size]
        self.loads[1:] += stride * change[size:shared].reshape(count, 4)
        self.own += stride * own
        self._evaluate()
        self._measure_noise()
        return spreads

    def _measure_noise(self) -> None:
        clean = self.moving & (self.drive.stuck < 0.01) & ~self.working[:, None]
        typical = 1.48 * column_medians(np.abs(self.residual), clean)
        self.noise = np.fmax(np.where(clean.sum(axis=0) > TICKS, typical, 0.1 * self.scale), 0.008 * self.scale)

    def _assign_loads(self, least: float) -> None:
        """Give each block its likeliest load, and drop loads that are hardly carried or no different from another."""
        blocks = np.arange(0, len(self.carried), BLOCK)
        while True:
            self._evaluate()
            signatures = self.signatures * self.drive.leverage[..., None]
            bare = self.residual + (signatures @ self.loads[self.carried][..., None])[..., 0]
            surprise = ((bare[..., None] - signatures @ self.loads.T) ** 2 / self.variance[..., None]).sum(axis=1)
            costs = np.add.reduceat(8 * np.log1p(surprise / 8), blocks) / NOISE_TICKS
            path = follow_loads(costs, np.add.reduceat(self.moving.any(axis=1), blocks) == BLOCK)
            self.carried = np.repeat(path, BLOCK)[: len(self.carried)]
            self._evaluate()
            seen = np.bincount(self.carried[self.moving.any(axis=1)], minlength=len(self.loads))
            masses = self.loads[:, 0]
            spare = [
                k for k in range(1, len(masses)) if seen[k] < TICKS or np.abs(masses[:k] - masses[k]).min() < least
            ]
            if not spare:
                return
            self.loads, self.carried = np.delete(self.loads, spare[-1], axis=0), 0 * self.carried

    def _alone(self, working: Flags, parameters: Floats, own: Floats, steps: int) -> Regression:
        """A fit with one load to the ticks that are not `working`, from this start."""
        alone = copy(self)
        alone.parameters, alone.own, alone.working = parameters.copy(), own.copy(), _widen(working)
        alone.loads, alone.carried = 0 * self.loads[:1], 0 * self.carried
        # The work's drag may have hidden some of the friction.
        if (seen := self.moving[~alone.working].sum(axis=0) > TICKS).any():
            scale = rough_friction(self.motion.rows(~alone.working), (self.torque + self.given)[~alone.working])[0]
            alone.scale = np.maximum(self.scale, scale * seen)
            alone._mean, alone._spread = alone._drive_prior()
        alone._evaluate()
        alone.improve(steps)
        return alone

    def _real_loads(self) -> Flags:
        """A force from the work can pass for a load. Fitted by themselves, its ticks fit far worse than a load's."""
        fits = (
            self._alone(self.carried != number, self.parameters + self.shapes @ load, self.own, 3)
            for number, load in enumerate(self.loads)
        )
        misfits = np.array([fit.misfit for fit in fits])
        real: Flags = misfits < max(1.5 * misfits.min(), 0.04)
        return real

    def _from_transfers(self, stretches: NDArray[np.intp]) -> Regression:
        """Start from the fastest moves, which touch nothing, and take in whatever else agrees with them."""
        lengths = np.diff(stretches, append=len(self.working))
        speeds = np.maximum.reduceat(np.abs(self.motion.velocity).max(axis=1), stretches)
        fit = self._alone(np.repeat(speeds < np.quantile(speeds, _TRANSFERS), lengths), self.prior.mean, self._mean, 6)
        surprise = np.add.reduceat(fit.residual**2 / fit.variance, stretches).max(axis=1) / lengths
        return self._alone(np.repeat(surprise > 6, lengths), fit.parameters, fit.own, 2)

    def _set_work_aside(self, least: float, stretches: NDArray[np.intp]) -> None:
        if len(self.loads) > 1 and not (real := self._real_loads()).all():
            self.working = _widen(~real[self.carried])
            base = self.loads[real][0]
            self.parameters += self.shapes @ base
            self.loads, self.carried = self.loads[real] - base, 0 * self.carried
            self._assign_loads(least)
            self.improve(3)
        if self.poor and (other := self._from_transfers(stretches)).misfit < 0.85 * self.misfit and not other.poor:
            # Even a wrong model fits some of the motion: one that disowns most of the fast moves has found no work.
            speeds = np.abs(self.motion.velocity).max(axis=1)
            if other.working[speeds >= np.quantile(speeds, _TRANSFERS)].mean() < 0.55:
                vars(self).update(vars(other))
        misfit = np.sqrt((self.residual**2 / self.variance).mean(axis=1))
        for run, poor in runs_of(np.convolve(np.minimum(misfit, 6), np.ones(9) / 9, "same") > 3):
            self.working[run] |= poor and run.stop - run.start > TICKS // 3
        self.improve(1)


def rough_friction(motion: Motion, load: Floats) -> tuple[Floats, Floats]:
    """Each joint's friction at a middling speed, and the error of so rough a fit: the scales for all else."""
    scales, errors = np.full((2, motion.effort.shape[1]), np.nan)
    for joint, (effort, velocity) in enumerate(zip(motion.effort.T, motion.velocity.T, strict=True)):
        if (moving := np.abs(velocity) > 2 * MOVING).sum() > TICKS:
            angle = motion.position[:, joint]
            terms = [direction_of(velocity) + velocity, load[:, joint], np.sin(angle), np.cos(angle)]
            design = np.column_stack([*terms, np.ones(len(angle)), motion.acceleration[:, joint]])
            weights = np.linalg.lstsq(design[moving], effort[moving], rcond=1e-3)[0]
            errors[joint] = np.std((effort - design @ weights)[moving])
            jumps = np.linalg.lstsq(changes_of(motion, design), changes_of(motion, effort), rcond=1e-3)[0]
            scales[joint] = max(1.5 * abs(weights[0]), 1.5 * jumps[0], errors[joint])
    # A joint that never moved may have as much friction as any, or as the most heavily loaded gear would.
    scales = np.where(np.isnan(scales), np.nanmax([*scales, 0.4 * np.abs(motion.effort).max()]), scales) + 1e-9
    return scales, np.fmax(errors, 0.1 * scales)


def changes_of(motion: Motion, values: Floats) -> Floats:
    """Over a third of a second, in motion.

    A part that is carried one way and not back looks like less friction, or more. It is picked up at rest, though,
    so it has no share in what changes as a joint starts and stops.
    """
    moving = np.abs(motion.velocity).max(axis=1) > MOVING / 3
    unbroken = motion.times[_CHANGE_TICKS:] - motion.times[:-_CHANGE_TICKS] == _CHANGE_TICKS * TICK_NS
    chosen = unbroken & (moving[_CHANGE_TICKS:] | moving[:-_CHANGE_TICKS])
    changes: Floats = (values[_CHANGE_TICKS:] - values[:-_CHANGE_TICKS])[chosen]
    return changes


def column_medians(values: Floats, chosen: Flags) -> Floats:
    """NaN for a column in which nothing is chosen."""
    return np.array([np.median(v[c]) if c.any() else np.nan for v, c in zip(values.T, chosen.T, strict=True)])


def _widen(flags: Flags) -> Flags:
    return np.convolve(flags, np.ones(2 * BLOCK + 1), "same") > 0


def _stretches(moving: Flags) -> NDArray[np.intp]:
    """Where each stretch of up to a second's motion begins. None spans a stop, where parts are picked up."""
    spans = [(run.start, run.stop) for run, moves in runs_of(moving) if moves]
    starts = [np.linspace(first, last, -((first - last) // TICKS), endpoint=False) for first, last in spans]
    return np.unique(np.concatenate([[0], *starts]).astype(np.intp))


def _invert(matrix: Floats) -> Floats:
    scale = np.abs(np.diag(matrix)) ** -0.5
    scales = np.outer(scale, scale)
    return np.asarray(np.linalg.inv(matrix * scales + 1e-12 * np.eye(len(scale))) * scales, float)
