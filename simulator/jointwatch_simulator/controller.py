"""The robot's controller: it runs a program, is interrupted, and says what the arm should do at each instant."""

from collections import deque
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jointwatch.states import ProgramState, RobotMode, SafetyMode
from jointwatch.tables import Floats
from jointwatch_simulator.chain import Chain
from jointwatch_simulator.motion import Motion, brake, follow, move, stay, trace
from jointwatch_simulator.programs import Program, Step, teach

Interruption = Literal["pause", "protective-stop", "brakes-on", "drives-off", "jog", "hand-guide"]


class Mode(NamedTuple):
    robot: RobotMode = RobotMode.RUNNING
    safety: SafetyMode = SafetyMode.NORMAL
    program: ProgramState = ProgramState.STOPPED
    motors_on: bool = True
    friction_share: float = 1.0
    """How much of the friction the motors overcome; a guiding hand does the rest."""


_PLAYING = Mode(program=ProgramState.PLAYING)
_INTERRUPTED: dict[Interruption, Mode] = {
    "pause": Mode(program=ProgramState.PAUSED),
    "protective-stop": Mode(safety=SafetyMode.PROTECTIVE_STOP, program=ProgramState.PAUSED),
    "brakes-on": Mode(RobotMode.IDLE, motors_on=False),
    "drives-off": Mode(RobotMode.POWER_OFF, motors_on=False),
    "jog": Mode(),
    "hand-guide": Mode(friction_share=0.3),
}


@dataclass(frozen=True, slots=True)
class Stage:
    """A motion, and what holds during it. Outside a program's cycles, `cycle` is -1."""

    name: str
    motion: Motion
    mode: Mode
    program: Program
    part_kg: float = 0.0
    cycle: int = -1
    step: int = 0
    forces: Floats | None = None


class Setpoints(NamedTuple):
    """What the controller wants at each instant of a block."""

    motion: Floats
    forces: Floats
    stages: list[Stage]
    stage_of_row: NDArray[np.intp]


class Controller:
    def __init__(self, chain: Chain, program: Program, random: np.random.Generator) -> None:
        self._chain, self._random = chain, random
        self._speeds = chain.by_kind(1.3, 0.4)
        self.program, self.steps = program, teach(chain, program)
        self.skipped: str | None = None
        self._cycle, self._step, self._part_kg = 0, 0, 0.0
        self._queue: deque[Stage] = deque()
        self._begun_s = 0.0
        rest = self.steps[-2].poses
        assert rest is not None
        self._stage = Stage("rest", stay(rest[0], 0.5), _PLAYING, program)

    @property
    def optional_stage(self) -> str | None:
        return next((step.name for step in self.steps if step.optional), None)

    def run(self, program: Program, now_s: float) -> None:
        """A new speed holds from the next stage. Another program starts from its rest pose, after a stop."""
        steps = teach(self._chain, program)
        same = program == self.program.model_copy(update={"speed": program.speed})
        if not same:
            self._stop("change", now_s, 0.6, _PLAYING)
        self.program, self.steps = program, steps
        if not same:
            self._cycle, self._step, self._part_kg = self._cycle + 1, 0, 0.0
            self._queue.append(replace(self._perform(steps[-2], self._stage.motion.end), name="change"))

    def interrupt(self, kind: Interruption, seconds: float, now_s: float) -> None:
        """Stop, spend this long on something else, then take up the interrupted stage again."""
        mode = _INTERRUPTED[kind]
        sudden = kind == "protective-stop"
        self._stop(kind, now_s, 0.2 if sudden else 0.6, mode if sudden else Mode(program=ProgramState.PAUSING))
        pose = origin = self._stage.motion.end
        while seconds > 0:
            forces = None
            if kind == "jog":
                target = pose.copy()
                joint = self._random.integers(len(pose))
                target[joint] = origin[joint] + self._random.uniform(-0.3, 0.3) * self._speeds[joint]
                motions = [move(pose, target, self._speeds * self._random.uniform(0.08, 0.3), 0.15), stay(target, 0.7)]
            elif kind == "hand-guide":
                target = origin + self._random.uniform(-0.2, 0.2, len(pose)) * self._speeds
                motions = [move(pose, target, self._speeds * self._random.uniform(0.1, 0.3), 0.7)]
                forces = self._random.normal(0, 1.2 * self._chain.capacity, (3, 3))
            else:
                motions = [stay(pose, seconds)]
            for motion in motions:
                self._queue.append(Stage(kind, motion, mode, self.program, self._part_kg, forces=forces))
                pose, seconds = motion.end, seconds - motion.seconds

    def setpoints(self, times: Floats) -> Setpoints:
        stages, begins = [self._stage], [self._begun_s]
        while self._begun_s + self._stage.motion.seconds <= times[-1]:
            self._next()
            stages.append(self._stage)
            begins.append(self._begun_s)
        knots = [begin + stage.motion.knots[:-1] for begin, stage in zip(begins, stages, strict=True)]
        counts = [len(each) for each in knots]
        motion, pieces = follow(
            np.concatenate([*knots, [self._begun_s + self._stage.motion.seconds]]),
            np.concatenate([stage.motion.coefficients for stage in stages]),
            times,
        )
        forces = [np.zeros((n, 3)) if s.forces is None else s.forces for n, s in zip(counts, stages, strict=True)]
        stage_of_piece = np.repeat(np.arange(len(stages)), counts)
        return Setpoints(motion, np.concatenate(forces).take(pieces, axis=0), stages, stage_of_piece[pieces])

    def state_at(self, now_s: float) -> Floats:
        """Position, velocity and acceleration."""
        return self.setpoints(np.array([now_s])).motion[:, 0]

    def _stop(self, name: str, now_s: float, seconds: float, mode: Mode) -> None:
        motion = brake(self.state_at(now_s), seconds)
        if self._stage.cycle >= 0:
            self._cycle, self._step = self._stage.cycle, self._stage.step
        self._queue.clear()
        self._stage, self._begun_s = Stage(name, motion, mode, self.program, self._part_kg), now_s

    def _next(self) -> None:
        self._begun_s += self._stage.motion.seconds
        if self._queue:
            self._stage = self._queue.popleft()
            return
        while self._step == len(self.steps) or self.steps[self._step].name == self.skipped:
            self._step += 1
            if self._step >= len(self.steps):
                self._cycle, self._step = self._cycle + 1, 0
        step, pose, index = self.steps[self._step], self._stage.motion.end, self._step
        if step.path is not None and np.abs(pose - step.path[0]).max() > 1e-9:
            step = Step(step.name, step.path[:1])  # after an interruption, a path is begun again from its start
        else:
            self._step += 1
        self._stage = replace(self._perform(step, pose), cycle=self._cycle, step=index)

    def _perform(self, step: Step, pose: Floats) -> Stage:
        speed, forces = self.program.speed, step.forces
        if step.holds_kg is not None:
            self._part_kg = step.holds_kg
        if step.poses is not None:
            target = step.poses[self._cycle % len(step.poses)]
            motion = move(pose, target, self._speeds * (speed * step.pace), 0.45 / speed)
        elif step.path is not None:
            motion = trace(step.path, step.seconds / speed)
            if forces is not None:
                forces = forces * self._random.normal(self._random.normal(1, 0.04), 0.05, (len(forces), 1))
        else:
            motion = stay(pose, step.seconds * self._random.uniform(0.95, 1.05))
        return Stage(step.name, motion, _PLAYING, self.program, self._part_kg, forces=forces)
