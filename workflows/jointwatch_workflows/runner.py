"""Runs one replica of a stage against the log.

Read, run, append the outputs, and only then checkpoint. A crash anywhere repeats work from the last checkpoint;
the outputs then come again under the same identities, and whoever reads them drops the repeats.
"""

import logging
import math
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from jointwatch import codec
from jointwatch.errors import InputError
from jointwatch.frames import Frame
from jointwatch.log import FINDINGS, FRAMES, Cursor, Log, LogError, Record, Trimmed
from jointwatch.packing import pack, unpack
from jointwatch_operators.contract import Context, Model
from jointwatch_workflows.baselines import Baseline
from jointwatch_workflows.compiler import Stage
from jointwatch_workflows.control import MAX_REASON, Assignment, Control, ControlError, NodeReport, Report
from jointwatch_workflows.graph import NodeError, Parcel
from jointwatch_workflows.watch import Outbox, Watch, decode_parcel

CHECKPOINT_FORMAT = 1
SYNC_S = 2.0
CHECKPOINT_S = 12.0

_WAIT_S = 0.25
_SLICE_WAIT_S = 0.001
_AFTER_HANG_S = 3600.0

logger = logging.getLogger(__name__)


class Hung(InputError):
    """Raised within an operator that does not return."""


@dataclass
class _Partition:
    fence: int
    position: int
    watches: dict[str, Watch] = field(default_factory=dict)
    saved_position: int | None = None
    turn_at: float = -math.inf


class StageRunner:
    def __init__(self, log: Log, control: Control, slices: Callable[[], Sequence[Frame]] = tuple) -> None:
        """`slices` gives the frames that are still being filled, to be scored without waiting for their ends."""
        self.report = Report()
        """What was last reported."""
        self.stepped_at = time.monotonic()
        self._log = log
        self._control = control
        self._slices = slices
        self._assignment: Assignment | None = None
        self._partitions: dict[int, _Partition] = {}
        self._asked: set[tuple[str, int]] = set()
        """Robots and revisions met in the log that the assignment lacks, perhaps only because it is older."""
        self._answered: set[tuple[str, int]] = set()
        self._errors: dict[str, NodeReport] = {}
        self._hangs: dict[str, tuple[NodeError, float]] = {}
        """By robot, with when to try again. In no checkpoint, since another replica may have the partition by then."""
        self._lag_s = 0.0
        self._lost = 0
        self._reported_at = time.monotonic()
        self._tried_at = -math.inf

    def run(self, stop: threading.Event) -> None:
        while not stop.is_set():
            try:
                self.step(_WAIT_S)
            except (ControlError, LogError) as error:
                logger.warning("the stage will try again: %s", error)
                stop.wait(1.0)
        try:
            self.checkpoint()
            self._control.leave()
        except (ControlError, LogError) as error:
            logger.warning("the stage stops without a last checkpoint: %s", error)

    def step(self, wait: float = 0.0) -> int:
        """Deal with one batch, and say how many records it took."""
        self.stepped_at = time.monotonic()
        if self.stepped_at - self._tried_at >= SYNC_S:
            try:
                self.sync()
                self._save_in_turn()
            except ControlError as error:
                logger.warning("the stage carries on without the platform: %s", error)
            # Waiting for a slow platform must not use up the time for scoring.
            self.stepped_at = self._tried_at = time.monotonic()
        if self._assignment is None or not self._partitions:
            time.sleep(wait)
            return 0
        stage = self._assignment.stage
        if sliced := stage.takes_slices and len(self._slices()):
            time.sleep(min(wait, _SLICE_WAIT_S * (4 + sliced)))
        try:
            records = self._log.read(
                {Cursor(stage.reads, n): part.position for n, part in self._partitions.items()},
                wait=0 if sliced else wait,
            )
        except Trimmed as loss:
            logger.error("workflow %s: %s", stage.workflow, loss)
            self._partitions[loss.cursor.partition].position = loss.resume
            self._lost += 1
            return 0
        self._lag_s = max(0.0, time.time() - min(record.appended_ns for record in records) / 1e9) if records else 0.0
        self._asked |= {(record.key, self._assignment.revision) for record in records} - self._answered
        taken = self._process(records, self._assignment)
        if records and not taken:
            time.sleep(wait)
            self._tried_at = -math.inf
        return taken

    def sync(self) -> None:
        self._tried_at = time.monotonic()
        self.report = self._make_report()
        before, after = self._assignment, self._control.sync(self.report)
        self._lost = 0
        if before and after and before.stage.reads != after.stage.reads:
            # Not saved: the platform would file these positions under the new topic.
            self._partitions.clear()
        claims = after.partitions if after else {}
        for number in [n for n, part in self._partitions.items() if claims.get(n) != part.fence]:
            # The lease is ours until the next report, so the next owner finds this checkpoint.
            self._save(number)
            self._partitions.pop(number, None)
        self._assignment = after
        self._answered |= self._asked
        self._asked.clear()
        if after is None:
            return
        if before is None or before.revision != after.revision:
            self._errors.clear()
            self._hangs.clear()
            for topic in filter(None, (after.stage.reads, after.stage.writes, FINDINGS, FRAMES)):
                self._log.create(topic)
        for part in self._partitions.values():
            for robot, watch in part.watches.items():
                if before and _setup(before, robot) != _setup(after, robot):
                    watch.reconfigure()
        for number, fence in after.partitions.items():
            if number not in self._partitions:
                self._partitions[number] = self._load(after.stage, number, fence)

    def checkpoint(self) -> None:
        for number in list(self._partitions):
            self._save(number)

    def _save_in_turn(self) -> None:
        """A few partitions at each sync, since saving all at once would hold up scoring. New ones go at once."""
        due = math.ceil(len(self._partitions) * SYNC_S / CHECKPOINT_S)
        for turn, (number, part) in enumerate(sorted(self._partitions.items(), key=lambda item: item[1].turn_at)):
            if turn < due or part.saved_position is None:
                part.turn_at = time.monotonic()
                self._save(number)

    def _process(self, records: list[Record], assignment: Assignment) -> int:
        outbox: Outbox = defaultdict(list)
        taken = 0
        try:
            for record in records:
                if not self._take(record, assignment, outbox):
                    break
                self._partitions[record.cursor.partition].position = record.offset + 1
                taken += 1
                if time.monotonic() - self.stepped_at > SYNC_S:
                    break
            for frame in self._slices() if assignment.stage.takes_slices else ():
                self._take_slice(frame, assignment, outbox)
            for topic, messages in outbox.items():
                self._log.append(topic, messages)
        except BaseException:
            # The operators are ahead of what was published: go back to the checkpoints.
            self._partitions.clear()
            raise
        return taken

    def _take(self, record: Record, assignment: Assignment, outbox: Outbox) -> bool:
        """False if the record has to wait for word from the platform."""
        stage, robot = assignment.stage, record.key
        subject = assignment.robots.get(robot)
        try:
            revision, parcel = _open(record, assignment)
        except InputError as error:
            logger.warning("workflow %s skips a message of %s: %s", stage.workflow, robot, error)
            return True
        if (subject is None or revision > assignment.revision) and (robot, revision) not in self._answered:
            self._asked.add((robot, revision))
            return False
        if subject is None or parcel is None:
            return True
        watches = self._partitions[record.cursor.partition].watches
        return self._run(watches.get(robot) or watches.setdefault(robot, Watch(robot)), parcel, assignment, outbox)

    def _take_slice(self, frame: Frame, assignment: Assignment, outbox: Outbox) -> None:
        part = self._partitions.get(self._log.partition_of(frame.robot))
        watch = part.watches.get(frame.robot) if part and frame.robot in assignment.robots else None
        if watch and watch.graph and frame.stream in assignment.stage.streams:
            self._run(watch, Parcel.of(frame), assignment, outbox, whole=False)

    def _run(self, watch: Watch, parcel: Parcel, assignment: Assignment, outbox: Outbox, whole: bool = True) -> bool:
        stage, robot = assignment.stage, watch.robot
        if robot in self._hangs and time.monotonic() < self._hangs[robot][1]:
            watch.error = self._hangs[robot][0]
            return True
        try:
            prepare = partial(self._prepare, assignment, robot)
            watch.take(parcel, stage, assignment.revision, assignment.robots[robot].model, prepare, outbox, whole)
        except ControlError as error:
            logger.warning("workflow %s waits for the baseline of %s: %s", stage.workflow, robot, error)
            return False
        if failure := watch.error:
            if isinstance(failure.__cause__, Hung):
                self._hangs[robot] = failure, time.monotonic() + _AFTER_HANG_S
            reason = failure.reason[:MAX_REASON]
            self._errors[failure.node] = NodeReport(error=reason, error_robot=robot, error_ns=time.time_ns())
        return True

    def _prepare(self, assignment: Assignment, robot: str) -> tuple[Context, Mapping[str, Model]]:
        subject = assignment.robots[robot]
        if subject.model is None:
            return Context(robot, None if subject.arm is None else assignment.arms[subject.arm]), {}
        try:
            baseline = Baseline.decode(self._control.baseline(subject.model))
        except InputError as error:
            raise NodeError(assignment.stage.steps[-1].id, error) from error
        return Context(robot, baseline.arm), baseline.models

    def _load(self, stage: Stage, number: int, fence: int) -> _Partition:
        saved = None
        try:
            if (data := self._control.load(number)) is not None:
                saved = unpack(data)
        except InputError as error:
            logger.error("workflow %s starts partition %d afresh: its checkpoint: %s", stage.workflow, number, error)
        if saved is None:
            cursor = Cursor(stage.reads, number)
            position = self._log.committed(stage.reader, stage.reads).get(cursor)
            return _Partition(fence, self._log.ends(stage.reads)[cursor] if position is None else position)
        if saved["format"] > CHECKPOINT_FORMAT:
            raise ControlError("the checkpoint was written by a newer Jointwatch: upgrade this stage")
        watches = {robot: Watch(robot, state) for robot, state in saved["robots"].items()}
        return _Partition(fence, saved["position"], watches)

    def _save(self, number: int) -> None:
        part = self._partitions[number]
        if self._assignment is None or part.position == part.saved_position:
            return
        stage, revision = self._assignment.stage, self._assignment.revision
        robots = {robot: watch.save() for robot, watch in part.watches.items()}
        data = pack({"format": CHECKPOINT_FORMAT, "revision": revision, "position": part.position, "robots": robots})
        if self._control.save(number, part.fence, data):
            self._log.commit(stage.reader, {Cursor(stage.reads, number): part.position})
            part.saved_position = part.position
        else:
            del self._partitions[number]

    def _make_report(self) -> Report:
        if self._assignment is None:
            return Report()
        stage, robots, rows = self._assignment.stage, {}, Counter[str]()
        for part in self._partitions.values():
            for robot, watch in part.watches.items():
                rows.update(watch.rows)
                watch.rows.clear()
                if robot in self._assignment.robots and (report := watch.report()):
                    robots[robot] = report
        seconds, self._reported_at = time.monotonic() - self._reported_at, time.monotonic()
        nodes = {
            node: self._errors.get(node, NodeReport()).model_copy(update={"rate": rows[node] / seconds})
            for node in stage.nodes
        }
        return Report(
            revision=self._assignment.revision,
            lag_s=self._lag_s,
            lost=self._lost,
            holding=list(self._partitions),
            nodes=nodes,
            robots=robots,
        )


def _open(record: Record, assignment: Assignment) -> tuple[int, Parcel | None]:
    """The revision that the record was made under, and its parcel unless this stage has no use for it."""
    stage = assignment.stage
    if stage.reads != FRAMES:
        workflow, revision, parcel = decode_parcel(record.value)
        return (revision, parcel) if workflow == stage.workflow else (assignment.revision, None)
    wanted = record.key in assignment.robots and codec.peek(record.value).stream in stage.streams
    return assignment.revision, Parcel.of(codec.decode(record.value)) if wanted else None


def _setup(assignment: Assignment, robot: str) -> object:
    subject = assignment.robots.get(robot)
    return assignment.revision, subject and subject.arm is not None and assignment.arms[subject.arm]
