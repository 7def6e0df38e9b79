"""The programs that a simulated robot can run, each taught to the arm at hand from a seed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator

from jointwatch.errors import InputError
from jointwatch.tables import Floats
from jointwatch_simulator.chain import Chain, home_of
from jointwatch_simulator.options import parse_options


class Program(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str = "pick-and-place"
    variant: int = Field(default=0, ge=0, description="Each number gives other poses, paths and part.")
    speed: float = Field(default=1.0, ge=0.05, le=1.5, description="As a share of the programmed speed.")
    part_kg: float | None = Field(default=None, ge=0, le=1000, description="By default, it suits the arm.")
    declared: bool = Field(default=True, description="Whether the controller is told of the carried part.")
    joint: int | None = Field(default=None, ge=1, description="For joint-sweep; by default each in turn.")

    @field_validator("name")
    @classmethod
    def _known(cls, name: str) -> str:
        if name not in PROGRAMS:
            raise ValueError(f"there is no program called {name!r}: use one of {', '.join(PROGRAMS)}")
        return name

    @classmethod
    def parse(cls, text: str) -> Program:
        """From a command line's spelling: `welding,variant=3,speed=0.5`."""
        return parse_options(cls, "name", text)


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """One stage of a cycle: a move to a pose, a path, or a wait."""

    name: str
    poses: Floats | None = None
    """Where to move, a row for each cycle in turn."""
    path: Floats | None = None
    seconds: float = 0.0
    """How long a path or a wait takes."""
    pace: float = 1.0
    holds_kg: float | None = None
    """What the gripper holds from here on, if that changes."""
    forces: Floats | None = None
    """What the work does to the tool along the path, in the last link's frame."""
    optional: bool = False
    """Whether this is the stage that is skipped when a fault names none."""


class _Cell:
    """The workplace: places are given by bearing (rad), then distance and height as shares of the arm's length."""

    def __init__(self, chain: Chain, program: Program) -> None:
        self.chain, self.program, self.home = chain, program, home_of(chain)
        self.random = np.random.default_rng([program.variant, *program.name.encode()])
        self.uniform = self.random.uniform
        usual = self.uniform(0.08, 0.3) * chain.capacity
        self.part_kg = round(usual, 2) if program.part_kg is None else program.part_kg
        self.side = self.random.choice([-1, 1])
        self.range = chain.by_kind(1.0, 0.15 * chain.length)
        self.rest = self.poses(self.place(self.uniform(-0.2, 0.2), (0.34, 0.42), (0.28, 0.36)))

    def place(self, bearing: float, distance: tuple[float, float], height: tuple[float, float]) -> Floats:
        radius, up = self.chain.length * self.uniform(*distance), self.chain.length * self.uniform(*height)
        return np.array([radius * np.cos(bearing), radius * np.sin(bearing), up])

    def poses(self, places: Floats, tilt: Floats | float = 0.0, twist: Floats | float = 0.0) -> Floats:
        """The tool points down, but for `tilt`; `twist` turns the last joint."""
        pointing = np.array([0, 0, -1.0]) + tilt
        pointing /= np.linalg.norm(pointing, axis=-1, keepdims=True)
        places, pointing = np.broadcast_arrays(np.atleast_2d(places), pointing)
        # All from one pose among them, or a redundant arm could change its posture between neighbouring places.
        middle = [len(places) // 2]
        poses = self.chain.reach(places, pointing, self.chain.reach(places[middle], pointing[middle], self.home))
        poses[:, -1] += twist * self.range[-1]
        return poses

    def station(self, places: Floats) -> tuple[Floats, Floats]:
        """The poses above some places, and at them."""
        places = np.atleast_2d(places)
        both = np.concatenate([places + np.array([0, 0, 0.1 * self.chain.length]), places])
        poses = self.poses(both, self.uniform(-0.25, 0.25, 3), self.uniform(-1.2, 1.2))
        return poses[: len(places)], poses[len(places) :]

    def carry(self, drops: Floats, *between: Step) -> list[Step]:
        above_pick, pick = self.station(self.place(self.side * self.uniform(0.4, 1.0), (0.36, 0.58), (0.0, 0.15)))
        above_drop, drop = self.station(drops)
        return [
            Step("approach", above_pick),
            Step("descend", pick, pace=0.4),
            Step("grip", seconds=0.5, holds_kg=self.part_kg),
            Step("lift", above_pick, pace=0.4),
            *between,
            Step("transfer", above_drop),
            Step("lower", drop, pace=0.4),
            Step("release", seconds=0.4, holds_kg=0.0),
            Step("retract", above_drop, pace=0.5),
        ]

    def cycle(self, *steps: Step) -> tuple[Step, ...]:
        return (*steps, Step("return", self.rest), Step("rest", seconds=self.uniform(0.8, 1.4)))


def _progress(seconds: float, ramp_s: float = 0.8) -> Floats:
    """From 0 to 1 at a steady rate, with gentle ends, ten points a second."""
    times = np.linspace(0, seconds, round(10 * seconds) + 1)
    rate = np.sin(np.minimum(np.minimum(times, seconds - times) / ramp_s, 1) * np.pi / 2) ** 2
    done: Floats = np.cumsum(rate) - rate / 2
    return done / float(done[-1])


def _pick_and_place(cell: _Cell) -> tuple[Step, ...]:
    camera = cell.place(cell.uniform(-0.3, 0.3), (0.4, 0.55), (0.35, 0.48))
    shown = cell.poses(camera, np.array([cell.uniform(0.5, 1.2), cell.side * cell.uniform(0.6, 1.2), 0]), 1.0)
    drop = cell.place(-cell.side * cell.uniform(0.4, 1.0), (0.36, 0.58), (0.0, 0.2))
    return cell.cycle(*cell.carry(drop, Step("inspect", shown, optional=True)))


def _palletising(cell: _Cell) -> tuple[Step, ...]:
    corner = cell.place(-cell.side * cell.uniform(0.6, 1.0), (0.4, 0.46), (-0.08, 0.0))
    grid = np.array([(x, y, z) for z in range(3) for y in (0, -cell.side) for x in range(2)])
    clear = cell.poses(cell.place(0, (0.34, 0.42), (0.38, 0.46)), cell.uniform(-0.5, 0.5, 3))
    return cell.cycle(*cell.carry(corner + 0.09 * cell.chain.length * grid, Step("clear", clear, optional=True)))


def _welding(cell: _Cell) -> tuple[Step, ...]:
    steps = []
    for seam in (1, 2, 3):
        bearing, seconds = cell.side * 0.55 * (seam - 2), cell.uniform(3, 5)
        start, end = (cell.place(bearing + turn, (0.38, 0.56), (0.05, 0.2)) for turn in (-0.2, 0.2))
        along = _progress(seconds)[:, None]
        places = start + along * (end - start) + np.sin(np.pi * along) * cell.uniform(-0.04, 0.04, 3)
        tilt = cell.uniform(-0.5, 0.5, 3) * [1, 1, 0] + along * cell.uniform(-0.4, 0.4, 3)
        path = cell.poses(places, tilt, cell.uniform(-0.8, 0.8) + cell.uniform(-0.7, 0.7) * along[:, 0])
        steps += [Step(f"approach-{seam}", path[:1]), Step(f"seam-{seam}", path=path, seconds=seconds)]
    steps[3] = replace(steps[3], optional=True)
    return cell.cycle(*steps)


def _polishing(cell: _Cell) -> tuple[Step, ...]:
    steps, newtons = [], cell.uniform(1.5, 3) * cell.chain.capacity
    for face in (1, 2):
        seconds, radius = cell.uniform(6, 8), cell.uniform(0.025, 0.04) * cell.chain.length
        start, end = (cell.place(0.9 * (face - 1.5) + turn, (0.4, 0.52), (0.1, 0.12)) for turn in (-0.2, 0.2))
        along = _progress(seconds)[:, None]
        angle = 2 * np.pi * 4 * along
        places = start + along * (end - start) + radius * np.hstack([np.cos(angle), np.sin(angle), 0 * angle])
        path = cell.poses(places, cell.uniform(-0.3, 0.3, 3), cell.uniform(-1, 1))
        rotations, _ = cell.chain.frames(path[1:])
        heading = np.diff(places, axis=0)
        drag = 0.25 * heading / (np.linalg.norm(heading, axis=1, keepdims=True) + 1e-3)
        forces = np.einsum("pij,pi->pj", rotations[:, -2], -newtons * (rotations[:, -1, :, 2] + drag))
        polish = Step(f"polish-{face}", path=path, seconds=seconds, forces=forces, optional=face == 2)
        steps += [Step(f"approach-{face}", path[:1]), polish]
    return cell.cycle(*steps)


def _sweep(cell: _Cell) -> tuple[Step, ...]:
    seconds, orders = 20.0, np.arange(1, 9)[:, None]
    along = _progress(seconds, 1.5)[:, None, None]
    shape = (len(orders), cell.chain.joints)
    waves = cell.uniform(0.4, 1, shape) / orders * np.sin(2 * np.pi * orders * along + cell.uniform(0, 7, shape))
    path = waves.sum(axis=1) - waves[0].sum(axis=0)
    fastest = np.abs(np.diff(path, axis=0)).max(axis=0) * 10
    path *= cell.range * np.minimum(cell.uniform(1.0, 1.4, len(fastest)) / fastest, 1.3 / np.abs(path).max(axis=0))
    return cell.cycle(Step("sweep", path=cell.rest + path, seconds=seconds, optional=True))


def _joint_sweep(cell: _Cell) -> tuple[Step, ...]:
    joints, steps = cell.chain.joints, []
    if (cell.program.joint or 1) > joints:
        raise InputError(f"the arm has {joints} joints, so joint {cell.program.joint} cannot be swept")
    for joint in [cell.program.joint] if cell.program.joint else range(1, joints + 1):
        swing = np.eye(joints)[joint - 1] * cell.range * cell.uniform(0.5, 0.8)
        steps += [
            Step(f"out-{joint}", cell.rest + swing, pace=0.3, optional=True),
            Step(f"across-{joint}", cell.rest - swing, pace=0.7),
            Step(f"back-{joint}", cell.rest),
        ]
    return cell.cycle(*steps)


def _standstill(cell: _Cell) -> tuple[Step, ...]:
    return Step("return", cell.rest), Step("rest", seconds=30.0)


PROGRAMS: dict[str, Callable[[_Cell], tuple[Step, ...]]] = {
    "pick-and-place": _pick_and_place,
    "palletising": _palletising,
    "welding": _welding,
    "polishing": _polishing,
    "sweep": _sweep,
    "joint-sweep": _joint_sweep,
    "standstill": _standstill,
}


def teach(chain: Chain, program: Program) -> tuple[Step, ...]:
    """One cycle's steps. The last two are always the return to the rest pose, and the rest."""
    return _teach(chain, program.model_copy(update={"speed": 1.0}))


@lru_cache(maxsize=256)
def _teach(chain: Chain, program: Program) -> tuple[Step, ...]:
    return PROGRAMS[program.name](_Cell(chain, program))
