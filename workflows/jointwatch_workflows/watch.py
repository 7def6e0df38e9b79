"""One robot in one running stage: its operators, what it has seen, and what it still has to take back."""

import hashlib
import logging
import math
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from itertools import groupby
from operator import attrgetter
from typing import Any

import numpy as np

from jointwatch import codec
from jointwatch.errors import InputError
from jointwatch.findings import Finding
from jointwatch.frames import Frame
from jointwatch.log import FINDINGS, FRAMES, Message
from jointwatch.log.base import MAX_VALUE_BYTES
from jointwatch.packing import pack, unpack
from jointwatch.tables import SECOND, Table, concatenate
from jointwatch.uplink import MAX_MESSAGE_BYTES
from jointwatch_operators.contract import Context, Model
from jointwatch_workflows.compiler import Stage
from jointwatch_workflows.control import MAX_REASON, RobotReport
from jointwatch_workflows.graph import Graph, NodeError, Order, Parcel, Pass
from jointwatch_workflows.replay import reported

Outbox = defaultdict[str, list[Message]]

BASELINE_CHANNEL = "baseline"
"""Added to indicators: the id of the baseline that they were measured with."""

_PARCEL_FORMAT = 1
_RETRY_NS = 10 * SECOND
_STARVED_S = 120.0
_channels = attrgetter("channels")

logger = logging.getLogger(__name__)


def indicator_stream(workflow: str) -> str:
    return f"{workflow}.indicators"


def stamp_baseline(indicators: Table, model: int | None) -> Table:
    if model is None or BASELINE_CHANNEL in indicators.channels:
        return indicators
    values = np.column_stack([indicators.values, np.full(len(indicators), float(model))])
    return indicators.with_values(values, (*indicators.channels, BASELINE_CHANNEL))


def encode_parcel(workflow: str, revision: int, parcel: Parcel) -> bytes:
    return pack([_PARCEL_FORMAT, workflow, revision, *parcel[:-1], [list(walk) for walk in parcel.passes]])


def decode_parcel(data: bytes) -> tuple[str, int, Parcel]:
    match unpack(data):
        case [form, str(workflow), int(revision), str(robot), str(stream), int(epoch), int(count), int(end), [*walks]]:
            if form == _PARCEL_FORMAT and walks and all(map(_is_pass, walks)) and 0 <= end < 2**63:
                return workflow, revision, Parcel(robot, stream, epoch, count, end, [Pass(*walk) for walk in walks])
    raise codec.FrameError("this is not a message from an earlier stage, or is from a newer Jointwatch")


def _is_pass(walk: object) -> bool:
    match walk:
        case [str(), bool(), dict(outputs)]:
            return all(isinstance(items, list) for items in outputs.values())
    return False


class Watch:
    def __init__(self, robot: str, saved: Mapping[str, Any] | None = None) -> None:
        saved = saved or {}
        self.robot = robot
        self.graph: Graph | None = None
        self.error: NodeError | None = None
        self.rows: Counter[str] = Counter()
        """What each node has taken in since the runner last cleared this."""
        self._order = Order(saved.get("seen"), saved.get("sliced"))
        self._model: int | None = saved.get("model")
        self._states: dict[str, bytes] = saved.get("states", {})
        """Each step's state, while there is no graph to hold it."""
        self._ongoing: dict[str, tuple[str, Finding]] = saved.get("ongoing", {})
        """Findings last sent as ongoing, each with the signature of its step."""
        self._orphans: list[Finding] = saved.get("orphans", [])
        """Those whose step has started afresh, and so will never end them."""
        self._indicators: list[int] = saved.get("indicators", [-1, 0, 0])
        """The input's epoch, and the epoch and next sequence of the indicator frames made from it."""
        self._unsent: list[Table] = saved.get("unsent", [])
        """Indicators made from slices. They wait for the whole frame, so that a replay cuts them alike."""
        self._failed_ns: int | None = saved.get("failed_ns")
        self._data_ns = 0
        self._fed_at = 0.0
        self._score: float | None = None

    def save(self) -> dict[str, Any]:
        return {
            "seen": self._order.seen,
            "sliced": self._order.sliced,
            "model": self._model,
            "states": self._saved_states(),
            "ongoing": self._ongoing,
            "orphans": self._orphans,
            "indicators": self._indicators,
            "unsent": self._unsent,
            "failed_ns": self._failed_ns,
        }

    def reconfigure(self) -> None:
        """Have the operators made again for the next frame. Those that have not changed keep their state."""
        self._states, self.graph, self._failed_ns = self._saved_states(), None, None

    def take(
        self,
        parcel: Parcel,
        stage: Stage,
        revision: int,
        model: int | None,
        prepare: Callable[[], tuple[Context, Mapping[str, Model]]],
        outbox: Outbox,
        whole: bool = True,
    ) -> None:
        """Run a frame, or the start of one. A failing operator starts afresh ten seconds later; the rest see a gap."""
        if self._failed_ns is not None and 0 <= parcel.end_ns - self._failed_ns < _RETRY_NS:
            return
        if model != self._model:
            self._model, self._states, self.graph, self._unsent = model, {}, None, []
        try:
            graph = self.graph or self._build(stage, *prepare())
            if not (passes := self._order.admit(parcel) if whole else self._order.admit_slice(parcel)):
                return
            self._data_ns, self._fed_at = parcel.end_ns, time.monotonic()
            try:
                graph.run(passes)
                self._publish(parcel._replace(passes=passes), stage, revision, outbox, whole)
                self._tell(self._orphans, stage, outbox)
                self._orphans = []
            finally:
                # Nodes that ran before one failed have moved on, and will not make these findings again.
                made = (item for walk in passes for _, _, item in reported(stage, self.robot, walk))
                self._tell([item for item in made if isinstance(item, Finding)], stage, outbox)
        except NodeError as error:
            self._fail(error, stage, parcel.end_ns)
        else:
            self.error = self._failed_ns = None

    def report(self) -> RobotReport | None:
        if self.error:
            reason = str(self.error)[:MAX_REASON]
            return RobotReport(state="failed", reason=reason, node=self.error.node, data_ns=self._data_ns)
        if self.graph is None or not self._data_ns:
            return None
        idle = self.graph.idle[:MAX_REASON]
        if (waited_s := time.monotonic() - self._fed_at) > _STARVED_S:
            idle = f"the data that its workflow reads stopped {waited_s / 60:.0f} min ago"
        return RobotReport(
            state="idle" if idle else "scoring",
            reason=idle,
            data_ns=self._data_ns,
            score=self._score,
            ongoing=list(self._ongoing),
        )

    def _build(self, stage: Stage, context: Context, models: Mapping[str, Model]) -> Graph:
        kept = {}
        for step in stage.steps:
            if step.signature in self._states:
                try:
                    kept[step.signature] = unpack(self._states[step.signature])
                except InputError as error:
                    raise NodeError(step.id, error) from error
        self.graph = Graph(stage.steps, context, models, kept)
        self.graph.rows = self.rows
        for name, (signature, finding) in list(self._ongoing.items()):
            if signature not in kept:
                self._orphans.append(finding.model_copy(update={"ongoing": False}))
                del self._ongoing[name]
        if len(kept) < len(stage.steps):
            self._indicators = [-1, 0, 0]
        return self.graph

    def _saved_states(self) -> dict[str, bytes]:
        if self.graph is None:
            return self._states
        states = {}
        for step in self.graph.steps:
            try:
                states[step.signature] = pack(self.graph.operators[step.id].save())
            except Exception as error:
                self.error = NodeError(step.id, error)
        return states

    def _fail(self, error: NodeError, stage: Stage, time_ns: int) -> None:
        if str(error) != str(self.error):
            logger.error("workflow %s failed on %s: %s", stage.workflow, self.robot, error, exc_info=error.__cause__)
        self.reconfigure()
        for step in stage.steps:
            if step.id == error.node:
                self._states.pop(step.signature, None)
        self.error, self._failed_ns, self._data_ns = error, time_ns, time_ns

    def _publish(self, parcel: Parcel, stage: Stage, revision: int, outbox: Outbox, whole: bool) -> None:
        messages = []
        try:
            for report, port, item in (out for walk in parcel.passes for out in reported(stage, self.robot, walk)):
                self.rows[report] += len(item) if isinstance(item, Table) else 1
                if isinstance(item, Finding):
                    continue
                if port == "indicators":
                    self._unsent.append(item)
                elif port == "scores":
                    self._score = score if math.isfinite(score := float(item.values[-1, 0])) else None
            if whole:
                unsent, self._unsent = sorted(self._unsent, key=_channels), []
                for _, alike in groupby(unsent, _channels):
                    frame = self._indicator_frame(concatenate(list(alike)), parcel, stage.workflow, revision)
                    messages.append((FRAMES, frame))
            if stage.writes:
                passes = [
                    walk._replace(items={key: items for key, items in walk.items.items() if key in stage.forwards})
                    for walk in parcel.passes
                ]
                data = encode_parcel(stage.workflow, revision, parcel._replace(passes=passes))
                # The log's own refusal would stop the stage for every robot.
                if len(data) > (limit := MAX_MESSAGE_BYTES if stage.placement == "edge" else MAX_VALUE_BYTES):
                    raise InputError(
                        f"one frame passes {len(data):,} bytes to the next stage, and the limit is {limit:,}:"
                        " run the nodes that read this output in the same stage"
                    )
                messages.append((stage.writes, data))
        except Exception as error:
            raise NodeError(stage.steps[-1].id, error) from error
        for topic, value in messages:
            outbox[topic].append(Message(self.robot, value))

    def _tell(self, findings: list[Finding], stage: Stage, outbox: Outbox) -> None:
        for finding in findings:
            try:
                # `model_copy` checks nothing, and a checkpoint that held an invalid finding could not be read.
                Finding.decode(data := finding.encode())
            except (InputError, ValueError) as error:
                raise NodeError(finding.node, error) from error
            outbox[FINDINGS].append(Message(self.robot, data))
            self._ongoing.pop(finding.id, None)
            if finding.ongoing:
                signature = next(step.signature for step in stage.steps if step.id == finding.node)
                self._ongoing[finding.id] = (signature, finding)

    def _indicator_frame(self, table: Table, parcel: Parcel, workflow: str, revision: int) -> bytes:
        """Its identity follows from the input's, so that a replay stores nothing twice."""
        if self._indicators[0] != parcel.epoch:
            seed = f"{parcel.epoch} {parcel.sequence} {revision} {self._model}".encode()
            self._indicators = [parcel.epoch, int.from_bytes(hashlib.sha256(seed).digest()[:8]) >> 1, 0]
        _, epoch, sequence = self._indicators
        self._indicators[2] += 1
        table = stamp_baseline(table.rows(np.unique(table.times, return_index=True)[1]), self._model)
        return codec.encode(Frame(self.robot, indicator_stream(workflow), epoch, sequence, table))
