"""Stands in for geometry: an arm's energy as a short sum of waves in its joint angles, chosen from its data.

Potential energy is a sum of cos(k·q) and sin(k·q) for a few whole-number vectors k, such as shoulder plus elbow.
Kinetic energy is a sum of such waves times two rates, (u·v)(w·v). Lagrange's equations turn each term into a torque
on every joint, whatever the signs, offsets and couplings.
"""

from itertools import combinations_with_replacement, product

import numpy as np

from jointwatch.tables import Floats
from jointwatch_operators.diagnosis.motion import Motion

_MOST_JOINTS_IN_A_WAVE = 5
_MOST_RATES = 5
_LANDMARKS = 96
_HORIZON = 2.0
"""In radians: how far from the poses that were seen the waves can still be trusted."""


class Harmonics:
    """`terms` holds k, u and w for each term; u and w are zero in potential ones. Each term has two parameters."""

    def __init__(self, terms: Floats) -> None:
        self.terms = terms
        self._waves, self._first, self._second = (np.ascontiguousarray(part.T) for part in terms.transpose(1, 0, 2))
        self.potential = ~terms[:, 1].any(axis=1)
        self._all = np.concatenate([self._waves, self._first, self._second], axis=1)

    def regressor(self, position: Floats, velocity: Floats, acceleration: Floats) -> Floats:
        """Tick, joint, parameter."""
        along = np.stack([position, velocity, acceleration], axis=1) @ self._all
        (phase, _, _), (rate, first, second), (_, first_rate, second_rate) = along.reshape(
            len(position), 3, 3, -1
        ).transpose(1, 2, 0, 3)
        wave = np.exp(1j * phase)
        torque = (wave * (second_rate + 1j * second * rate))[:, None] * self._first
        torque += (wave * (first_rate + 1j * first * rate))[:, None] * self._second
        torque += (1j * wave * (self.potential - first * second))[:, None] * self._waves
        rows: Floats = torque.view(np.float64)
        return rows

    def load_shapes(self, parameters: Floats) -> Floats:
        """What a load at the tool does to the parameters, as four columns.

        It adds to every term, and relatively more to those of the lighter links near the tool. The first column is
        a typical case, and the others let each link's share differ from it.
        """
        depth = np.repeat([np.flatnonzero(term.any(axis=0))[-1] for term in self.terms], 2)
        depths = np.unique(depth[np.repeat(self.potential, 2)])
        rank = np.minimum(np.searchsorted(depths[1:], depth, side="right"), 3)
        return np.column_stack([parameters * 2.0**rank, *(parameters * (rank >= r) * 2.0**r for r in (1, 2, 3))])


def potential_terms(joints: int) -> Floats:
    """Every sum and difference of up to five joints that lie within five places of each other."""
    waves = [
        (0,) * first + (1, *rest) + (0,) * (joints - first - 1 - len(rest))
        for first in range(joints)
        for rest in product((0, 1, -1), repeat=min(_MOST_JOINTS_IN_A_WAVE, joints - first) - 1)
    ]
    return np.array([[wave, [0] * joints, [0] * joints] for wave in waves], dtype=float)


def kinetic_terms(potential: Floats) -> Floats:
    """Terms built on the angles that gravity showed to matter, strongest first."""
    joints = potential.shape[2]
    single = [tuple(row) for row in np.eye(joints)]
    angles = [tuple(term[0]) for term in potential[:_MOST_RATES]]
    rates = np.array(list(dict.fromkeys(single + angles)))
    base, none = np.eye(joints)[0], np.zeros(joints)
    terms = [(k, u, w) for u, w in combinations_with_replacement(rates, 2) for k in (none, u - w)]
    for u, w in combinations_with_replacement(np.array(angles), 2):
        terms += [(u + w, base, base), (u - w, base, base), (u, base, w), (w, base, u), (u, base, base)]
    return np.unique(np.array(terms), axis=0)


def choose_terms(candidates: Floats, motion: Motion, effort: Floats, scale: Floats, basis: Floats, most: int) -> Floats:
    """Add, one at a time, the term that explains most of what is left, while it earns its keep.

    `scale` takes a torque to the units of `effort`, in which noise is about 1. `basis` is there already.
    """
    columns = Harmonics(candidates).regressor(motion.position, motion.velocity, motion.acceleration)
    columns = (columns * scale[..., None]).reshape(effort.size, -1).T.astype(np.float32)
    spanned = np.linalg.qr(basis.reshape(effort.size, -1))[0].T.astype(np.float32)
    # A term that the data barely tells from those already in would need an absurd size: the ridge rules that out.
    ridge = 1e-3 * np.einsum("ij,ij->i", columns, columns) + 1e-9
    left = effort.ravel().astype(np.float32)
    simplicity = 0.96 ** np.abs(candidates).sum(axis=(1, 2)) * 0.6 ** _holes(candidates[:, 0])
    chosen: list[int] = []
    while len(chosen) < most:
        left -= spanned.T @ (spanned @ left)
        columns -= (columns @ spanned.T) @ spanned
        gains = ((columns @ left) ** 2 / (np.einsum("ij,ij->i", columns, columns) + ridge)).reshape(-1, 2).sum(axis=1)
        best = int(np.argmax(gains * simplicity))
        if chosen and gains[best] <= 0.004 * (left @ left):
            break
        chosen.append(best)
        directions, sizes, _ = np.linalg.svd(columns[2 * best : 2 * best + 2].T, full_matrices=False)
        spanned = directions.T[sizes > 1e-4 * sizes[0]]
    return candidates[chosen]


def _holes(waves: Floats) -> Floats:
    """How many joints each wave skips. A link's height depends on all the joints before it, but an upright first."""
    used = waves != 0
    later = np.maximum.accumulate(used[:, ::-1], axis=1)[:, ::-1]
    holes: Floats = (later & ~used)[:, 1:].sum(axis=1)
    return holes


class Territory:
    """How far a pose is from all that the baseline saw: 0 among them, 1 far away. It is a Gaussian process's spread."""

    def __init__(self, landmarks: Floats, whitening: Floats) -> None:
        self.landmarks, self.whitening = landmarks, whitening

    @classmethod
    def of(cls, positions: Floats) -> Territory:
        points = _on_circles(positions)
        chosen, distance = [0], np.full(len(points), np.inf)
        while len(chosen) < _LANDMARKS:
            distance = np.minimum(distance, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
            if distance.max() < 0.01:
                break
            chosen.append(int(distance.argmax()))
        landmarks = points[chosen].T
        likeness = _likeness(landmarks.T, landmarks)[:, 0] + 1e-4 * np.eye(len(chosen))
        return cls(landmarks, np.linalg.inv(np.linalg.cholesky(likeness)).T)

    def strangeness(self, positions: Floats) -> Floats:
        """As a variance."""
        explained = _likeness(_on_circles(positions), self.landmarks) @ self.whitening
        left: Floats = np.abs(1 - (explained * explained).sum(axis=2))
        return left


def _on_circles(positions: Floats) -> Floats:
    return np.concatenate([np.cos(positions), np.sin(positions)], axis=1)


def _likeness(points: Floats, landmarks: Floats) -> Floats:
    return np.exp((points[:, None] @ landmarks - len(landmarks) / 2) / _HORIZON**2)
