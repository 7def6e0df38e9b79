"""Rigid-body inverse dynamics by the recursive Newton-Euler method. The detectors share none of it."""

import math

import numpy as np
from numpy.typing import NDArray

from jointwatch.tables import Floats
from jointwatch_simulator.chain import Chain
from jointwatch_simulator.compiled import compiled

type _Vector = tuple[float, float, float]


def joint_torques(chain: Chain, motion: Floats, loads: Floats, wrenches: dict[int, Floats] | None = None) -> Floats:
    """The torque at each joint, a row a sample.

    `motion` is position, velocity and acceleration, stacked. `loads` is a point mass on the last link: kg, then
    its first moments. `wrenches` gives, by link, a force from outside and its moment, in that link's frame.
    """
    wrenches = wrenches or {}
    motion = motion @ chain.transmission.T
    torques = np.empty(motion.shape[1:])
    _newton_euler(
        chain.rotations,
        chain.offsets,
        chain.sliding,
        chain.masses,
        chain.centres,
        chain.inertias,
        chain.gravity,
        motion,
        loads,
        np.array(list(wrenches), dtype=np.int64),
        np.array(list(wrenches.values())).reshape(len(wrenches), len(loads), 6),
        np.empty((len(chain), 3, 3)),
        torques,
    )
    for link in np.flatnonzero(chain.springs.any(axis=1)):
        sin, cos = np.sin(motion[0, :, link]), np.cos(motion[0, :, link])
        # A spring's lever changes as it stretches, so its torque is no pure sine.
        torques[:, link] -= (chain.springs[link, 0] * sin + chain.springs[link, 1] * cos) * (1 + 0.1 * cos)
    return torques @ chain.transmission


@compiled
def _add(a: _Vector, b: _Vector) -> _Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@compiled
def _scale(a: _Vector, factor: float) -> _Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@compiled
def _cross(a: _Vector, b: _Vector) -> _Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@compiled
def _acceleration_at(point: _Vector, linear: _Vector, spin: _Vector, spin_rate: _Vector) -> _Vector:
    return _add(linear, _add(_cross(spin_rate, point), _cross(spin, _cross(spin, point))))


@compiled
def _times(m: Floats, link: int, a: _Vector) -> _Vector:
    return (
        m[link, 0, 0] * a[0] + m[link, 0, 1] * a[1] + m[link, 0, 2] * a[2],
        m[link, 1, 0] * a[0] + m[link, 1, 1] * a[1] + m[link, 1, 2] * a[2],
        m[link, 2, 0] * a[0] + m[link, 2, 1] * a[1] + m[link, 2, 2] * a[2],
    )


@compiled
def _inward(m: Floats, link: int, cos: float, sin: float, a: _Vector) -> _Vector:
    """From a link's frame to its parent's."""
    return _times(m, link, (cos * a[0] - sin * a[1], sin * a[0] + cos * a[1], a[2]))


@compiled
def _outward(m: Floats, link: int, cos: float, sin: float, a: _Vector) -> _Vector:
    """From a parent's frame to the link's."""
    x = m[link, 0, 0] * a[0] + m[link, 1, 0] * a[1] + m[link, 2, 0] * a[2]
    y = m[link, 0, 1] * a[0] + m[link, 1, 1] * a[1] + m[link, 2, 1] * a[2]
    z = m[link, 0, 2] * a[0] + m[link, 1, 2] * a[1] + m[link, 2, 2] * a[2]
    return cos * x + sin * y, cos * y - sin * x, z


@compiled
def _newton_euler(
    rotations: Floats,
    offsets: Floats,
    sliding: NDArray[np.bool_],
    masses: Floats,
    centres: Floats,
    inertias: Floats,
    gravity: Floats,
    motion: Floats,
    loads: Floats,
    pushed: NDArray[np.int64],
    wrenches: Floats,
    kept: Floats,
    torques: Floats,
) -> None:
    """`kept` carries each link's force, moment and (cos, sin, travel) from the outward pass to the inward."""
    links, zero = len(masses), (0.0, 0.0, 0.0)
    for row in range(len(torques)):
        spin, spin_rate, linear = zero, zero, (-gravity[0], -gravity[1], -gravity[2])
        for i in range(links):
            q, qd, qdd = motion[0, row, i], motion[1, row, i], motion[2, row, i]
            angle, travel = (0.0, q) if sliding[i] else (q, 0.0)
            cos, sin = math.cos(angle), math.sin(angle)
            linear = _acceleration_at((offsets[i, 0], offsets[i, 1], offsets[i, 2]), linear, spin, spin_rate)
            linear = _outward(rotations, i, cos, sin, linear)
            spin, spin_rate = _outward(rotations, i, cos, sin, spin), _outward(rotations, i, cos, sin, spin_rate)
            if sliding[i]:
                linear = _acceleration_at((0.0, 0.0, travel), linear, spin, spin_rate)
                linear = _add(linear, (2 * spin[1] * qd, -2 * spin[0] * qd, qdd))
            else:
                spin_rate = _add(spin_rate, (spin[1] * qd, -spin[0] * qd, qdd))
                spin = _add(spin, (0.0, 0.0, qd))
            centre = (centres[i, 0], centres[i, 1], centres[i, 2])
            force = _scale(_acceleration_at(centre, linear, spin, spin_rate), masses[i])
            moment = _add(_times(inertias, i, spin_rate), _cross(spin, _times(inertias, i, spin)))
            moment = _add(moment, _cross(centre, force))
            kept[i, 0, 0], kept[i, 0, 1], kept[i, 0, 2] = force
            kept[i, 1, 0], kept[i, 1, 1], kept[i, 1, 2] = moment
            kept[i, 2, 0], kept[i, 2, 1], kept[i, 2, 2] = cos, sin, travel
        for k in range(len(pushed)):
            for part in range(6):
                kept[pushed[k], part // 3, part % 3] -= wrenches[k, row, part]
        centre = _scale((loads[row, 1], loads[row, 2], loads[row, 3]), 1 / max(loads[row, 0], 1e-9))
        force = _scale(_acceleration_at(centre, linear, spin, spin_rate), loads[row, 0])
        moment = _cross(centre, force)
        for i in range(links - 1, -1, -1):
            force = _add(force, (kept[i, 0, 0], kept[i, 0, 1], kept[i, 0, 2]))
            moment = _add(moment, (kept[i, 1, 0], kept[i, 1, 1], kept[i, 1, 2]))
            torques[row, i] = force[2] if sliding[i] else moment[2]
            cos, sin, travel = kept[i, 2, 0], kept[i, 2, 1], kept[i, 2, 2]
            moment = _inward(rotations, i, cos, sin, _add(moment, _cross((0.0, 0.0, travel), force)))
            force = _inward(rotations, i, cos, sin, force)
            moment = _add(moment, _cross((offsets[i, 0], offsets[i, 1], offsets[i, 2]), force))
