"""Learns the model that `Dynamics` runs: from the arm's geometry where that fits, or else from the data alone."""

from dataclasses import asdict
from itertools import product

import numpy as np
from numpy.typing import NDArray

from jointwatch.arms import Arm
from jointwatch.tables import Floats
from jointwatch_operators.contract import Model
from jointwatch_operators.diagnosis.dynamics import direction_of, drive_of, target_load
from jointwatch_operators.diagnosis.harmonics import Harmonics, Territory, choose_terms, kinetic_terms, potential_terms
from jointwatch_operators.diagnosis.loads import Places
from jointwatch_operators.diagnosis.motion import MOVING, TICKS, Motion
from jointwatch_operators.diagnosis.regression import Prior, Regression, changes_of, rough_friction
from jointwatch_operators.diagnosis.rigid import RigidBody

_DOUBT_RANK = 16
_SELECTION_TICKS = 700
_LEAST_RELATIVE_LOAD = 0.08
_NARROW, _FRONTIER = 0.25**2, 0.003
"""Poses that spread less than this fit many wrong terms, which say nothing beyond this strangeness (about 0.1 rad)."""
_LEVER_S2 = 0.08
"""A lever over g: a link's inertia is about this times the most that its weight takes."""


class Fit:
    """A fitted model, with what is needed to compare it to another."""

    def __init__(self, regression: Regression, body: RigidBody | Harmonics, model: Model) -> None:
        self.regression, self.body = regression, body
        self.model = model | _common(regression, body)
        self.misfit = float(np.exp(np.log(regression.noise / np.abs(regression.motion.effort).mean(axis=0)).mean()))
        """Comparable between fits to the same motion."""

    @property
    def suspect(self) -> bool:
        """Whether the geometry may be wrong: much is left over, or its masses had to be bent a long way."""
        return self.strained or self.regression.poor

    def yields_to(self, learnt: Fit) -> bool:
        """Geometry holds in any pose, so a learnt model must fit far better, unless the geometry is plainly wrong."""
        wrong = self.strained or (self.regression.noise > 5 * learnt.regression.noise).any()
        return learnt.misfit < (1.15 if wrong else 0.6) * self.misfit

    @property
    def strained(self) -> bool:
        return self.regression.strain() > 10


def fit_geometry(arm: Arm, motion: Motion, gains: Floats, in_newton_metres: bool) -> Fit:
    """`gains` are each joint's effort for a newton-metre, NaN where unknown. Other mountings are tried if need be."""
    fit = _fit_rigid(RigidBody(arm), motion, gains, in_newton_metres)
    if fit.suspect or fit.regression.working.any():
        for mounted in _likelier_mountings(arm, motion):
            other = _fit_rigid(RigidBody(mounted), motion, gains, in_newton_metres)
            if other.misfit < (1.1 if fit.strained and not other.strained else 0.85) * fit.misfit:
                fit = other
            if not fit.suspect:
                break
    return fit


def _fit_rigid(body: RigidBody, motion: Motion, gains: Floats, in_newton_metres: bool) -> Fit:
    regressor = body.regressor(motion.position, motion.velocity, motion.acceleration)
    (mean, spread), shapes = body.prior(), body.load_shapes()
    declared = body.declared_load(motion.declared)
    load_spread = 0.1 * body.mass * np.array([1, *[0.06 * body.reach] * 3])
    tool = shapes * load_spread * (0.3 if declared.any() else 1)
    nominal = regressor @ mean + (regressor @ shapes @ declared[..., None])[..., 0]
    guesses = _guess_gains(motion, nominal)
    if in_newton_metres and (not body.weighed or 0.25 < np.median(guesses) < 4):
        gains = np.ones(len(gains))
    known = np.isfinite(gains)
    prior = Prior(
        mean, np.diag(spread**2) + tool @ tool.T, np.where(known, gains, guesses), np.where(known, 0.015, 0.6)
    )
    regression = Regression(motion, regressor, prior)
    regression.shapes, regression.load_spread, regression.declared = shapes, load_spread, declared
    least = 0.004 * body.mass
    regression.improve(2)
    regression.discover_loads(2 * least)
    seen = np.isfinite(motion.declared[:, 0])
    model = {
        "arm": body.arm.model_dump_json(),
        "declared": _commonest(np.column_stack([motion.declared[:, 0], declared])[seen]) if seen.any() else None,
        "undeclared": _tool_mass(regression, tool) + float(regression.loads[:, 0].min()),
        "declared_doubt": 0.015,
        "least_load": least,
        "load_unit": "kg",
        "load_scale": 1.0,
        "load_shape": np.full(3, 0.08 * body.reach),
        "model_error": 1.0,
        "load_error": 2 * np.minimum(regression.gain_doubt(), 0.5) * np.abs(regression.signatures[..., 0]).max(axis=0),
    }
    if not (body.weighed or known.any()):
        model |= {"load_unit": "%", "load_scale": 100 * _rms(regression.signatures[..., 0]) / _rms(regression.torque)}
    return Fit(regression, body, model)


def _tool_mass(regression: Regression, tool: Floats) -> float:
    """The part of the fitted parameters that is best put down to a tool that nobody declared."""
    pull = np.linalg.solve(regression.prior.covariance, regression.parameters - regression.prior.mean)
    return float(tool[:, 0] @ pull * tool[:, 0].max() / regression.shapes[:, 0].max())


def _explain(motion: Motion, joint: int, torques: Floats) -> tuple[Floats, Floats]:
    """The joint's effort and some torques, where it moves, less all that its own drive could account for."""
    velocity = motion.velocity[:, joint]
    moving = np.abs(velocity) > 2 * MOVING
    drive = np.column_stack([np.sign(velocity), velocity, motion.acceleration[:, joint]])[moving]
    both = np.column_stack([motion.effort[:, joint], torques])[moving]
    both -= drive @ np.linalg.lstsq(drive, both)[0]
    return both[:, 0], both[:, 1:]


def _guess_gains(motion: Motion, nominal: Floats) -> Floats:
    """By how the effort follows the nominal torque. A joint that bears little takes the best-known joint's."""
    gains, certainty = np.ones((2, nominal.shape[1]))
    for joint in range(len(gains)):
        effort, torque = _explain(motion, joint, nominal[:, joint])
        gains[joint] = effort @ torque[:, 0] / (torque[:, 0] @ torque[:, 0] + 1e-12)
        certainty[joint] = gains[joint] * np.linalg.norm(torque) / (np.linalg.norm(effort) + 1e-12)
    best = abs(gains[np.argmax(certainty * (certainty.max() - certainty < 0.1) * nominal.std(axis=0))]) + 1e-9
    return np.where((certainty > 0.9) & (np.abs(nominal).mean(axis=0) > 0.1 * np.abs(nominal).mean()), gains, best)


def _likelier_mountings(arm: Arm, motion: Motion) -> list[Arm]:
    """The directions of gravity that explain the efforts better than the arm's own does, in steps of 15°.

    The best square ones come first, since a force from the work can make a tilt seem to fit.
    """
    # Fast moves are the least likely to touch anything.
    speeds = np.abs(motion.velocity).max(axis=1)
    motion = _thin(motion.rows(speeds >= np.quantile(speeds, 0.6)))
    torques = []
    for rpy in ((0, 0, 0), (np.pi, 0, 0), (np.pi / 2, 0, 0), (0, np.pi / 2, 0)):
        body = RigidBody(arm.model_copy(update={"mounting": rpy}))
        loaded = body.prior()[0][:, None] + body.load_shapes()[:, :1] * body.mass * [0, 0.05, 0.15]
        torques.append(body.regressor(motion.position, motion.velocity, motion.acceleration) @ loaded)
    down, up, along_y, along_x = torques
    inertial = (down + up) / 2
    parts = np.stack([inertial, along_x - inertial, inertial - along_y, up - inertial], axis=3)
    steps = np.radians(np.arange(-180, 180, 15))
    options = [arm, *(arm.model_copy(update={"mounting": (r, p, 0.0)}) for r, p in product(steps, steps[6:19]))]
    pulls = np.array([[1, *option.gravity() / 9.81] for option in options])
    costs = np.zeros((3, len(options)))
    for joint, tool in product(range(parts.shape[1]), range(3)):
        effort, torque = _explain(motion, joint, parts[:, joint, tool])
        explained = np.maximum(pulls @ (torque.T @ effort), 0) ** 2 / (((pulls @ torque.T) ** 2).sum(axis=1) + 1e-12)
        costs[tool] += np.log(1.002 * (effort @ effort) - explained + 1e-12)
    cost = costs.min(axis=0)
    best = np.unique(pulls.round(6), axis=0, return_index=True)[1]
    best = best[np.argsort(cost[best])]
    square = best[np.abs(pulls[best, 1:]).max(axis=1) > 0.999]
    return [options[each] for each in dict.fromkeys([*square[:2], *best[:2]]) if cost[each] < cost[0] - 0.3]


def fit_harmonics(motion: Motion) -> Fit:
    """Terms, gains and carried loads depend on each other, so they are found in turn, from few terms to many."""
    joints = motion.effort.shape[1]
    rows = _thinning(motion)
    few, gains = motion.rows(rows), np.ones(joints)
    scale, noise = rough_friction(motion, 0 * motion.effort)
    own = np.stack([np.tanh(few.velocity / MOVING), few.velocity, few.acceleration], axis=2)
    basis = (own[:, :, None] * np.eye(joints)[..., None]).reshape(len(rows), joints, -1)
    effort, inertial, working = few.effort, 0 * few.effort, np.zeros(len(rows), bool)
    for most_potential, most_kinetic in ((3, 3), (5, 8), (10, 24)):
        weight = ~working[:, None] / np.hypot(noise, scale * np.exp(-((few.velocity / (3 * MOVING)) ** 2)))
        weighted, torque = basis * weight[..., None], gains * weight
        terms = choose_terms(
            potential_terms(joints), few, (effort - inertial) * weight, torque, weighted, most_potential
        )
        gravity = Harmonics(terms).regressor(few.position, few.velocity, few.acceleration)
        weighted = np.concatenate([weighted, gravity * torque[..., None]], axis=2)
        kinetic = choose_terms(kinetic_terms(terms), few, effort * weight, torque, weighted, most_kinetic)
        body = Harmonics(np.concatenate([terms, kinetic]))
        regression = _regress_harmonics(body, motion, gains)
        gains, noise, working = regression.gains, regression.noise, regression.working[rows]
        carried = (regression.signatures @ regression.loads[regression.carried][..., None])[..., 0]
        effort = few.effort - (regression.drive.dry + regression.drive.viscous + carried)[rows]
        inertial = regression.regressor[rows] @ (regression.parameters * ~np.repeat(body.potential, 2)) * gains
    territory = Territory.of(motion.position)
    seen = np.isfinite(motion.declared[:, 0])
    model = {
        "terms": body.terms,
        "territory": (territory.landmarks, territory.whitening),
        "unseen": _unseen(regression),
        "briskest": np.quantile(np.abs(motion.acceleration), 0.99, axis=0),
        "inertia": _LEVER_S2 * np.maximum.accumulate(np.abs(regression.torque).max(axis=0)[::-1])[::-1],
        "frontier": _FRONTIER if _explored(motion) < _NARROW else np.inf,
        "declared": _commonest(motion.declared[seen, :1] * [1, 0, 0, 0, 0]) if seen.any() else None,
        "undeclared": 0.0,
        "declared_doubt": 1.0,
        "least_load": _LEAST_RELATIVE_LOAD,
        "load_unit": "%",
        "load_scale": 100.0,
        "load_shape": np.ones(3),
        "model_error": 2.0,
        "load_error": np.full(joints, 0.3 * np.sqrt((regression.torque**2).mean(axis=0)).max()),
    }
    return Fit(regression, body, model)


def _regress_harmonics(body: Harmonics, motion: Motion, gains: Floats) -> Regression:
    regressor = body.regressor(motion.position, motion.velocity, motion.acceleration)
    # A term that was chosen late is small, and must not grow to stand in for a load.
    spread = np.repeat(np.where(body.potential, 0.5 * 0.7 ** np.arange(len(body.terms)), 0.03), 2)
    spread *= np.abs(motion.effort / gains).max()
    regression = Regression(motion, regressor, Prior(0 * spread, np.diag(spread**2), gains, np.full(len(gains), 0.7)))
    regression.improve(3)
    regression.shapes = _relative_shapes(body, regression)
    regression.load_spread = np.array([0.3, 0.15, 0.15, 0.15])
    regression.improve(1)
    regression.discover_loads(0.4 * _LEAST_RELATIVE_LOAD)
    return regression


def fit_to_target(learnt: Fit) -> Fit:
    """Start from the controller's own target effort, which holds in any pose, and learn only how the arm differs."""
    before = learnt.regression
    motion, regressor = before.motion, before.regressor
    friction = np.zeros((2, before.joints))
    for joint, velocity in enumerate(motion.velocity.T):
        design = np.column_stack([direction_of(velocity), velocity, regressor[:, joint], motion.acceleration[:, joint]])
        changes = changes_of(motion, design), changes_of(motion, motion.target[:, joint])
        friction[:, joint] = np.linalg.lstsq(*changes, rcond=1e-3)[0][:2]
    tool = before.shapes * before.load_spread
    prior = Prior(
        0 * before.parameters, 1e-4 * before.prior.covariance + tool @ tool.T, before.gains, 0.05 + 0 * before.gains
    )
    regression = Regression(motion, regressor, prior, target_load(motion, friction))
    regression.shapes, regression.load_spread = before.shapes, before.load_spread
    regression.improve(2)
    regression.discover_loads(0.4 * _LEAST_RELATIVE_LOAD)
    model = {key: value for key, value in learnt.model.items() if key not in ("places", "briskest", "inertia")}
    # Only what the target leaves out rests on the learnt terms.
    share = 0.04 + 2 * np.abs(regression.torque).max() / np.abs(before.torque).max()
    model |= {"target_friction": friction, "unseen": min(share, 1) * model["unseen"], "declared_doubt": 0.02}
    if share < 0.25:
        model["frontier"] = np.inf
    return Fit(regression, learnt.body, model)


def _explored(motion: Motion) -> float:
    """The variance of the poses in the direction in which it is least."""
    return max(float(np.linalg.eigvalsh(np.atleast_2d(np.cov(motion.position.T)))[0]), 1e-9)


def _unseen(regression: Regression) -> Floats:
    """How wrong the terms may be far from the baseline's poses.

    A bend along the least explored direction shows only as the square of how far that was explored.
    """
    most = np.hypot(1.5 * np.sqrt((regression.torque**2).mean(axis=0)), 0.25 * regression.scale)
    unseen: Floats = np.minimum(most, 0.5 * regression.noise / _explored(regression.motion))
    return unseen


def _relative_shapes(body: Harmonics, regression: Regression) -> Floats:
    """Scaled so that the first weight alone says by what share the arm's whole load has grown."""
    shapes = body.load_shapes(regression.parameters)
    efforts = (regression.regressor @ shapes * regression.gains[:, None]).reshape(-1, 4)
    first = efforts[:, 0] @ efforts[:, 0] + 1e-12
    shapes[:, 1:] -= np.outer(shapes[:, 0], efforts[:, 0] @ efforts[:, 1:] / first)
    scaled: Floats = shapes * _rms(regression.torque) / np.sqrt(first / len(efforts))
    return scaled


def _common(regression: Regression, body: RigidBody | Harmonics) -> Model:
    motion = regression.motion
    # Friction is told from a steady load only by turning both ways.
    turned = (np.array([-motion.velocity, motion.velocity])[:, ~regression.working] > 2 * MOVING).sum(axis=1)
    # Where a joint fits badly, its friction may have been taken for load, and be as large as a neighbour's.
    muddled, scales = regression.noise > 0.15 * regression.scale, np.pad(regression.scale, 1)
    neighbours = np.max([scales[:-2], scales[1:-1], scales[2:]], axis=0)
    model = regression.drive_model() | {
        "parameters": np.column_stack([regression.parameters, regression.shapes]),
        "gains": regression.gains,
        "gain_doubt": regression.gain_doubt(),
        "noise": regression.noise,
        "friction": regression.scale,
        "untried": 0.4 * np.where(muddled, neighbours, regression.scale * (turned < TICKS / 2)),
        "dead": 0.03 * regression.scale,
        "loads": regression.loads,
        "load_doubt": regression.load_doubt(),
    }
    if isinstance(body, Harmonics):
        # A part that the terms were too rough to single out is still normal, and so is its absence.
        model["load_doubt"][0] += regression.load_scatter
    forces = np.abs(regression.residual) * regression.working[:, None]
    # What friction at rest cannot account for is work as well: pressing, or driving a screw.
    pressed = np.abs(regression.residual) > 1.3 * regression.drive.hold + 4 * regression.noise + 1.5 * motion.roughness
    forces = np.where(pressed.any(axis=1, keepdims=True), np.abs(regression.residual), forces)
    if forces.any() or len(regression.loads) > 1:
        carried = np.where(regression.working, -1, regression.carried)
        model["places"] = asdict(Places.of(motion, carried, forces))
    return model | {"doubt": _doubt(regression, body, model)}


def _doubt(regression: Regression, body: RigidBody | Harmonics, model: Model) -> Floats:
    """For each joint, the few directions of the posterior that matter most in motion of any kind."""
    random, rows = np.random.default_rng(0), regression.motion.rows(np.zeros(300, np.intp))
    shape = rows.position.shape
    probes = rows._replace(
        position=rows.position + random.uniform(-np.pi, np.pi, shape),
        velocity=random.normal(0, 0.7, shape),
        acceleration=random.normal(0, 1.5, shape),
    )
    regressor = body.regressor(probes.position, probes.velocity, probes.acceleration)
    drive = drive_of(model, probes, regressor @ regression.parameters * regression.gains)
    features = np.concatenate([regressor, drive.terms], axis=2)
    factors = []
    for joint in range(regression.joints):
        sizes, directions = np.linalg.eigh(regression.covariance(joint))
        root = directions * np.sqrt(np.maximum(sizes, 0))
        factors.append(root @ np.linalg.svd(features[:, joint] @ root, full_matrices=False)[2][:_DOUBT_RANK].T)
    return np.array(factors, np.float32)


def _commonest(rows: Floats, most: int = 16) -> Floats:
    values, counts = np.unique(rows.round(3), axis=0, return_counts=True)
    order = np.argsort(-counts, kind="stable")[:most]
    return values[order[counts[order] >= min(3, int(counts.max()))]]


def _thinning(motion: Motion) -> NDArray[np.intp]:
    moving = np.flatnonzero((np.abs(motion.velocity) > 2 * MOVING).any(axis=1))
    return moving[np.linspace(0, len(moving) - 1, min(len(moving), _SELECTION_TICKS)).astype(np.intp)]


def _thin(motion: Motion) -> Motion:
    return motion.rows(_thinning(motion))


def _rms(values: Floats) -> float:
    return float(np.sqrt((values**2).mean())) + 1e-12
