"""An arm's links as arrays, with the kinematics that programs are taught by."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from jointwatch.arms import Arm, Pose
from jointwatch.tables import Floats

_LINK_RADIUS = 0.05
_MASS_PER_METRE = 8.0


@dataclass(frozen=True, eq=False)
class Chain:
    """Each link's frame is turned so that it moves about, or along, its z axis.

    A pose is what the controller reports: a position for each driven joint. Coupled links follow from it.
    """

    rotations: Floats
    """Each joint's frame at position 0 within the one before; the last entry is the flange."""
    offsets: Floats
    sliding: NDArray[np.bool_]
    masses: Floats
    centres: Floats
    inertias: Floats
    """About each link's centre of mass."""
    gravity: Floats
    transmission: Floats
    """From a pose to the links' positions."""
    driven: NDArray[np.intp]
    """The link that each joint moves."""
    springs: Floats
    """A counterbalance's torque on each link, by the sine and cosine of its position."""

    def __len__(self) -> int:
        return len(self.masses)

    @property
    def joints(self) -> int:
        return len(self.driven)

    def by_kind(self, turning: float, sliding: float) -> Floats:
        """One value or the other for each joint."""
        return np.where(self.sliding[self.driven], sliding, turning)

    @property
    def length(self) -> float:
        return max(float(np.linalg.norm(self.offsets[1:], axis=1).sum()), 0.3)

    @property
    def capacity(self) -> float:
        """The payload in kg that an arm of this weight would be rated for."""
        return max(0.4 * float(self.masses.sum()), 0.5)

    def on_flange(self, point: tuple[float, float, float]) -> Floats:
        """A point of the flange's frame, in the last link's frame."""
        place: Floats = self.offsets[-1] + self.rotations[-1] @ point
        return place

    def individual(self, random: np.random.Generator) -> Chain:
        """As built: no link is quite what the drawing says."""
        scale = random.normal(1, 0.025, len(self))
        centres = self.centres + random.normal(0, 0.002 * self.length, self.centres.shape)
        return replace(self, masses=self.masses * scale, centres=centres, inertias=self.inertias * scale[:, None, None])

    def frames(self, poses: Floats) -> tuple[Floats, Floats]:
        """For each pose, the rotation and origin of every link and then the flange, in the base's frame."""
        poses = poses @ self.transmission.T
        rotations = np.empty((len(poses), len(self) + 1, 3, 3))
        origins = np.empty((len(poses), len(self) + 1, 3))
        rotation, origin = np.tile(np.eye(3), (len(poses), 1, 1)), np.zeros((len(poses), 3))
        for link in range(len(self) + 1):
            origin = origin + rotation @ self.offsets[link]
            rotation = rotation @ self.rotations[link]
            if link < len(self) and self.sliding[link]:
                origin = origin + rotation[..., 2] * poses[:, link, None]
            elif link < len(self):
                cos, sin = np.cos(poses[:, link, None]), np.sin(poses[:, link, None])
                x, y = rotation[..., 0], rotation[..., 1]
                rotation[..., 0], rotation[..., 1] = cos * x + sin * y, cos * y - sin * x
            rotations[:, link], origins[:, link] = rotation, origin
        return rotations, origins

    def reach(self, places: Floats, pointing: Floats, start: Floats) -> Floats:
        """Poses near `start` that put the flange at each place and point it, as nearly as the arm can."""
        poses = np.broadcast_to(start, (len(places), self.joints)).copy()
        weight = 0.25 * self.length
        for _ in range(24):
            rotations, origins = self.frames(poses)
            axes, tool = rotations[:, :-1, :, 2], rotations[:, -1:, :, 2]
            slides = self.sliding[:, None]
            moves = np.where(slides, axes, np.cross(axes, origins[:, -1:] - origins[:, :-1]))
            jacobian = self.transmission.T @ np.concatenate([moves, weight * np.cross(axes, tool) * ~slides], axis=2)
            error = np.concatenate([places - origins[:, -1], weight * (pointing - tool[:, 0])], axis=1)
            damped = jacobian @ jacobian.transpose(0, 2, 1) + (0.2 * weight) ** 2 * np.eye(self.joints)
            step = np.linalg.solve(damped, jacobian @ error[..., None])[..., 0]
            poses += step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / 0.3, 1)
        return poses


def chain_of(arm: Arm) -> Chain:
    """Links whose mass the description leaves out get one from their length."""
    return _chain_of(arm.model_dump_json())


@lru_cache(maxsize=32)
def _chain_of(description: str) -> Chain:
    arm = Arm.model_validate_json(description)
    turns = [np.eye(3), *(_z_onto(np.array(joint.axis)) for joint in arm.joints), np.eye(3)]
    origins = [*(joint.origin for joint in arm.joints), arm.flange]
    rotations = np.array([turns[i].T @ origin.matrix()[:3, :3] @ turns[i + 1] for i, origin in enumerate(origins)])
    offsets = np.array([turns[i].T @ origin.xyz for i, origin in enumerate(origins)])
    sliding = np.array([joint.kind == "prismatic" for joint in arm.joints])
    for link, joint in enumerate(arm.joints):
        if sliding[link]:
            offsets[link] += joint.offset * rotations[link, :, 2]
        else:
            rotations[link] = rotations[link] @ Pose(rpy=(0, 0, joint.offset)).matrix()[:3, :3]
    masses, centres, inertias = [], [], []
    for joint, turn, span in zip(arm.joints, turns[1:], offsets[1:], strict=False):
        mass = joint.mass or 0.5 + _MASS_PER_METRE * float(np.linalg.norm(span))
        masses.append(mass)
        centres.append(turn.T @ joint.centre if joint.mass else span / 2)
        inertias.append(mass * ((_LINK_RADIUS**2 / 2 + span @ span / 10) * np.eye(3) - np.outer(span, span) / 10))
    chain = Chain(
        rotations,
        offsets,
        sliding,
        np.array(masses),
        np.array(centres),
        np.array(inertias),
        arm.gravity(),
        arm.transmission(),
        np.flatnonzero([joint.driven for joint in arm.joints]),
        np.zeros((len(masses), 2)),
    )
    for link in [link for link, joint in enumerate(arm.joints) if joint.counterbalance]:
        poses, levers = _levers(chain, link)
        held = -(levers @ chain.gravity) @ np.append(chain.masses, 0)[link:]
        angles = poses @ chain.transmission[link]
        chain.springs[link] = 0.8 * np.linalg.lstsq(np.column_stack([np.sin(angles), np.cos(angles)]), held)[0]
    return chain


@lru_cache(maxsize=32)
def home_of(chain: Chain) -> Floats:
    """A working pose: the flange out in front and pointing down, the elbow up, no joint wound far."""
    starts = np.random.default_rng(0).uniform(-2, 2, (48, chain.joints)) * chain.by_kind(1, 0.05)
    place = np.array([0.42, 0, 0.28]) * chain.length
    poses = chain.reach(np.tile(place, (len(starts), 1)), np.array([0, 0, -1.0]), starts)
    rotations, origins = chain.frames(poses)
    miss = np.linalg.norm(origins[:, -1] - place, axis=1) / chain.length + 0.2 * rotations[:, -1, 2, 2]
    cost = 10 * miss - origins[:, :, 2].mean(axis=1) / chain.length + 0.005 * (poses**2).sum(axis=1)
    home: Floats = poses[cost.argmin()]
    return home


@lru_cache(maxsize=32)
def ratings_of(chain: Chain) -> Floats:
    """The torque (or force) that each drive would be sized for: the worst static load, with a margin."""
    weights = np.linalg.norm(chain.gravity) * np.append(chain.masses, chain.capacity)
    worst = [(np.linalg.norm(_levers(chain, link)[1], axis=2) @ weights[link:]).max() for link in chain.driven]
    ratings: Floats = 1.1 * np.maximum(worst, 0.17 * max(worst))
    return ratings


def _levers(chain: Chain, link: int) -> tuple[Floats, Floats]:
    """Poses of all sorts and, in each, how the centres of this link, later ones and the flange move with it."""
    poses = np.random.default_rng(0).uniform(-np.pi, np.pi, (64, chain.joints)) * chain.by_kind(1, 0.1)
    rotations, origins = chain.frames(poses)
    places = origins - origins[:, link, None]
    places[:, :-1] += (rotations[:, :-1] @ chain.centres[..., None])[..., 0]
    axes = np.broadcast_to(rotations[:, link, None, :, 2], places.shape)
    return poses, (axes if chain.sliding[link] else np.cross(axes, places))[:, link:]


def _z_onto(axis: Floats) -> Floats:
    z = axis / np.linalg.norm(axis)
    y = np.cross(z, np.eye(3)[np.abs(z).argmin()])
    y /= np.linalg.norm(y)
    return np.column_stack([np.cross(y, z), y, z])
