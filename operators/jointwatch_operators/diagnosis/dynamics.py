"""What effort a healthy robot would need for a motion, how sure that is, and what each fault would add."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jointwatch.tables import SECOND, Floats
from jointwatch_operators.contract import Model
from jointwatch_operators.diagnosis.harmonics import Harmonics, Territory
from jointwatch_operators.diagnosis.indicators import REFERENCE_C, REFERENCE_SPEED
from jointwatch_operators.diagnosis.loads import Places
from jointwatch_operators.diagnosis.motion import MOVING, Motion
from jointwatch_operators.diagnosis.rigid import RigidBody, rigid_body
from jointwatch_operators.diagnosis.ticks import COLUMNS, Column, Ticks

DRIVE_TERMS = 8
"""Dry friction (constant, by load, by its square), viscous (root, speed, square), rotor inertia, sensor offset."""

NOISE_TICKS = 8
"""For how many ticks an error of the model typically lasts: that many count as one observation."""
_LASTING_TICKS = 60
"""The same for what does not average out: doubt about the parameters, and friction at rest."""
LOST = 1e4
"""The variance, in squares of a joint's friction, where the model has nothing to say."""
_FOREIGN = 0.1
"""The strangeness of a pose that has little in common with the baseline's."""


class Drive(NamedTuple):
    """The effort that goes into the joint itself."""

    terms: Floats
    dry: Floats
    viscous: Floats
    rotor: Floats
    hold: Floats
    """The most that friction can bear at rest."""
    leverage: Floats
    """The effort that one more unit of load takes, its friction included."""
    stuck: Floats
    """From 0 in motion to 1 at rest or in a reversal, where friction is unknown."""


def direction_of(velocity: Floats) -> Floats:
    return np.tanh(velocity * (1.5 / MOVING))


def drive_of(model: Model, motion: Motion, load: Floats) -> Drive:
    velocity, weights = motion.velocity, model["drive"].T
    speed, direction = np.abs(velocity), direction_of(velocity)
    warmth = motion.temperature - model["temperature"]
    warmth[np.isnan(warmth)] = 0
    dry_share, viscous_share = np.exp(-model["thinning"][:, None] * np.minimum(np.maximum(warmth, -60), 60))
    burden = np.abs(load)
    relative = burden / model["usual_load"]
    terms = np.empty((DRIVE_TERMS, *velocity.shape))
    terms[0], terms[1], terms[2] = dry_share, burden, burden * relative
    terms[3], terms[4], terms[5] = direction * np.sqrt(speed), velocity, velocity * speed
    terms[6], terms[7] = motion.acceleration, 1
    terms[3:6] *= viscous_share
    parts = terms * weights[:, None]
    terms[:3] *= direction
    hold = parts[0] + parts[1] + parts[2]
    return Drive(
        terms=terms.transpose(1, 2, 0),
        dry=hold * direction,
        viscous=parts[3] + parts[4] + parts[5],
        rotor=parts[6],
        hold=np.abs(hold + viscous_share * (0.22 * weights[3] + 0.05 * weights[4])),
        leverage=1 + direction * np.sign(load) * np.minimum(np.abs(weights[1] + 2 * weights[2] * relative), 0.3),
        stuck=np.exp(-((speed / (MOVING + 0.08 * np.abs(motion.acceleration))) ** 2)),
    )


def reference_friction(model: Model) -> Floats:
    """The effort that each joint's friction takes at the reference speed and temperature, with no load."""
    dry, viscous = np.exp(-model["thinning"] * np.nan_to_num(REFERENCE_C - model["temperature"]))
    friction: Floats = dry * model["drive"][:, 0] + viscous * (
        model["drive"][:, 3:6] @ REFERENCE_SPEED ** np.r_[0.5, 1, 2]
    )
    return friction


def target_load(motion: Motion, friction: Floats) -> Floats:
    """The controller's target effort, less what it adds for friction."""
    load: Floats = motion.target - friction[0] * direction_of(motion.velocity) - friction[1] * motion.velocity
    return load


class Dynamics:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.body: RigidBody | Harmonics = rigid_body(model["arm"]) if "arm" in model else Harmonics(model["terms"])
        self.territory = Territory(*model["territory"]) if "territory" in model else None
        self._untried = model["untried"].any()
        self.places = Places(**model["places"]) if "places" in model else None

    def assess(self, motion: Motion, period_ns: int) -> Ticks:
        model, speed = self.model, np.abs(motion.velocity)
        regressor = self.body.regressor(motion.position, motion.velocity, motion.acceleration)
        torques = (regressor @ model["parameters"]) * model["gains"][:, None]
        load, shapes, declared = torques[..., 0], torques[..., 1:], 0.0
        if model["declared"] is not None and isinstance(self.body, RigidBody):
            declared = (shapes @ self.body.declared_load(motion.declared)[..., None])[..., 0]
        learnt = load
        if "target_friction" in model:
            load = load + target_load(motion, model["target_friction"])
        load = load + declared
        drive = drive_of(model, motion, load)
        friction, rigid = drive.dry + drive.viscous, load + drive.rotor
        features = np.concatenate([regressor, drive.terms], axis=2, dtype=np.float32)
        spread = features[:, :, None] @ model["doubt"]
        doubt = (spread * spread).sum(axis=(2, 3)) + (model["gain_doubt"] * declared) ** 2
        if self._untried:
            doubt += np.where(motion.velocity < 0, model["untried"][0], model["untried"][1]) ** 2
        if self.territory:
            strangeness = self.territory.strangeness(motion.position)
            doubt += strangeness * model["unseen"] ** 2
            doubt += (strangeness > model["frontier"]) * LOST * model["friction"] ** 2
            if "target_friction" in model:
                # What is added to the target was small where it was learnt, and may be all error where it was not.
                doubt += np.minimum(strangeness / _FOREIGN, 1) * learnt * learnt / 2
        if "briskest" in model:
            # A learnt model knows the arm's inertia only for motion as brisk as the baseline's.
            beyond = np.maximum(np.abs(motion.acceleration) - model["briskest"], 0).max(axis=1, keepdims=True)
            doubt += (beyond * model["inertia"]) ** 2
        ticks: Ticks = np.empty((*speed.shape, COLUMNS), np.float32)
        ticks[..., Column.USUAL_LOAD], process = self.places.recall(motion) if self.places else (-1, 0.0)
        noise = model["noise"] ** 2 + (0.02 * friction) ** 2 + (0.25 * motion.roughness) ** 2
        stiction = drive.hold * drive.stuck
        lasting = doubt + stiction * stiction + process * process
        at_rest = speed.max(axis=1, keepdims=True) < MOVING
        limit = np.sqrt(
            ((6 - 3 * drive.stuck) * model["noise"]) ** 2
            + 9 * doubt
            + ((1.2 + 15 * period_ns / SECOND) * motion.roughness) ** 2
        )
        limit += 1.9 * stiction + 0.2 * np.abs(friction) + 0.04 * np.abs(rigid) + 1.6 * process
        if "terms" in model and model["declared"] is not None:
            change = np.abs(motion.declared[:, :1] - model["declared"][:, 0]).min(axis=1, keepdims=True)
            limit += (change > 0.005) * model["declared_doubt"] * 2 * model["load_error"]
        blind = motion.frozen | ~self._usable(motion, at_rest)[:, None]
        ticks[..., Column.LOAD : Column.FRICTION] = shapes * drive.leverage[..., None]
        ticks[..., Column.FRICTION] = friction
        ticks[..., Column.VISCOUS] = drive.viscous
        ticks[..., Column.RIGID] = rigid
        ticks[..., Column.OFFSET] = 1
        ticks[..., Column.RESIDUAL] = motion.effort - rigid - friction - model["drive"][:, -1]
        ticks[..., Column.WEIGHT] = ~blind / (NOISE_TICKS * noise + _LASTING_TICKS * lasting)
        ticks[..., Column.VARIANCE] = noise + lasting
        ticks[..., Column.LIMIT] = np.where(blind, np.inf, limit)
        ticks[..., Column.STICTION] = stiction
        ticks[..., Column.EFFORT] = motion.effort
        ticks[..., Column.VELOCITY] = motion.velocity
        ticks[..., Column.SLIP] = motion.slip
        ticks[..., Column.ACCELERATION] = motion.acceleration
        ticks[..., Column.CURVATURE] = motion.curvature
        ticks[..., Column.TEMPERATURE] = motion.temperature
        ticks[..., Column.DECLARED] = motion.declared[:, :1]
        ticks[..., Column.RUNNING] = np.where(motion.judged, 1, -1.0 * motion.tripped)[:, None]
        return ticks

    def _usable(self, motion: Motion, at_rest: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Not while the drives are off, nor while positions and velocities tell different stories."""
        astray = np.abs(motion.slip) > 0.04 + 0.3 * np.abs(motion.velocity)
        astray |= np.abs(motion.acceleration) > 0.8 + 1.3 * np.abs(motion.curvature)
        usable: NDArray[np.bool_] = motion.judged & ~astray.any(axis=1)
        if at_rest.any():
            usable &= ~(at_rest & (np.abs(motion.effort) + motion.roughness < self.model["dead"])).all(axis=1)
        return usable
