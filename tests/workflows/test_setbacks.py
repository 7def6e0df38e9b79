"""A stage goes on, and loses nothing, when the platform, a message or an operator lets it down."""

import threading
import time
from types import SimpleNamespace

import pytest

from jointwatch.frames import cut
from jointwatch.log import HANDOVER, Message
from jointwatch.log.sqlite import SqliteLog
from jointwatch.packing import pack, unpack
from jointwatch_workflows import hosting, watch
from jointwatch_workflows.compiler import Plan
from jointwatch_workflows.control import ControlError
from jointwatch_workflows.graph import Parcel, Pass
from jointwatch_workflows.runner import StageRunner
from jointwatch_workflows.spec import Workflow
from tests.workflows.live import Desk, drain, newest, send, start
from tests.workflows.samples import Over, chain, signal

FRAMES = list(cut(signal(10, [(3, 6)]), "r1", "controller", 1))


@pytest.fixture
def log(tmp_path):
    with SqliteLog(tmp_path / "log") as log:
        yield log


def test_a_platform_that_times_out_does_not_starve_the_stage(log, monkeypatch):
    clock = SimpleNamespace(now=0.0, time=time.time, time_ns=time.time_ns, sleep=time.sleep)
    clock.monotonic = lambda: clock.now
    monkeypatch.setattr("jointwatch_workflows.runner.time", clock)
    (desk,), (runner,) = start(log, chain("peak", "over"))
    runner.sync()

    def time_out(report):
        clock.now += 20
        raise ControlError("timed out")

    desk.sync = time_out
    clock.now += 3
    send(log, FRAMES)
    assert runner.step() == len(FRAMES)
    runner.step()
    assert clock.now == 23


def test_a_stage_that_moves_in_the_chain_leaves_no_checkpoint_of_its_old_topic(log):
    (desk,), (runner,) = start(log, chain("peak", "over"))
    runner.sync()
    send(log, FRAMES)
    drain([runner])
    desk.checkpoints.clear()  # the platform files them by the topic that the stage now reads
    moved = Plan(chain("peak", "over", peak={"own_pod": True})).stages()[1]
    desk.assignment = desk.assignment.model_copy(update={"revision": 2, "stage": moved})
    runner.sync()
    assert desk.checkpoints == {}


@pytest.mark.parametrize("part", ["whole", "state"])
def test_a_checkpoint_that_cannot_be_read_does_not_stop_the_stage(log, part):
    (desk,), (runner,) = start(log, chain("peak", "over"))
    send(log, FRAMES[:2])
    drain([runner])
    runner.checkpoint()
    saved = unpack(desk.checkpoints[number := log.partition_of("r1")])
    states = saved["robots"]["r1"]["states"]
    states[list(states)[-1]] = b"\xc1"
    desk.checkpoints[number] = b"\xc1" if part == "whole" else pack(saved)
    send(log, list(cut(signal(30, [(20, 25)]), "r1", "controller", 1))[2:])
    drain([StageRunner(log, desk)])
    assert [finding.ongoing for finding in newest(log)] == [False]


def test_a_failing_node_does_not_take_the_findings_of_another_with_it(log):
    spec = chain("peak", "over", peak={"params": {"rows": 1}}).model_dump(mode="json", by_alias=True)
    spec["nodes"].append({"id": "second", "operator": "over", "params": {"limit": 7}})
    spec["links"] += [{"from": "peak", "to": "second"}, {"from": "second", "to": "report.findings"}]
    _, (runner,) = start(log, Workflow.model_validate(spec))
    send(log, FRAMES[:6])
    drain([runner])
    runner._partitions[log.partition_of("r1")].watches["r1"].graph.operators["second"].process = None
    send(log, FRAMES[6:7])
    drain([runner])
    assert {finding.node: finding.ongoing for finding in newest(log)} == {"over": False, "second": True}


def test_a_finding_that_nobody_could_read_fails_its_node_and_spoils_no_checkpoint(log, monkeypatch):
    def process(self, port, item, process=Over.process):
        for name, finding in process(self, port, item):
            yield name, finding.model_copy(update={"message": "x" * 5_000})

    monkeypatch.setattr(Over, "process", process)
    (desk,), (runner,) = start(log, chain("peak", "over"))
    send(log, FRAMES[:5])
    drain([runner])
    runner.sync()
    runner.checkpoint()
    assert (runner.report.robots["r1"].node, newest(log)) == ("over", [])
    assert unpack(desk.checkpoints[log.partition_of("r1")])["robots"]["r1"]["ongoing"] == {}


@pytest.mark.parametrize(
    ("place", "limit"), [({"own_pod": True}, "MAX_VALUE_BYTES"), ({"placement": "edge"}, "MAX_MESSAGE_BYTES")]
)
def test_output_too_large_for_the_log_fails_that_robot_and_not_the_stage(log, monkeypatch, place, limit):
    monkeypatch.setattr(watch, limit, 100)
    (desk, _), (runner, _) = start(log, chain("peak", "over", peak=place))
    send(log, FRAMES)
    drain([runner])
    runner.sync()
    assert "to the next stage" in runner.report.robots["r1"].reason
    assert log.read(log.starts(desk.assignment.stage.writes)) == []


@pytest.mark.parametrize("fault", ["time", "items"])
def test_a_bad_handover_is_skipped_and_does_not_end_the_stage(log, fault):
    stage = Plan(chain("peak", "over", peak={"placement": "edge"})).stages()[1]
    runner = StageRunner(log, Desk(log, stage))
    items = {stage.reported[0].key: 5} if fault == "items" else {}
    parcel = Parcel("r1", "controller", 1, 0, -1 if fault == "time" else 1, [Pass("controller", False, items)])
    log.append(HANDOVER, [Message("r1", watch.encode_parcel("sample", 1, parcel))])
    drain([runner])
    runner.sync()
    assert runner.report.robots == {}


def test_a_robot_whose_stream_has_stopped_is_not_reported_as_scored(log, monkeypatch):
    _, (runner,) = start(log, chain("peak", "over"))
    send(log, FRAMES)
    drain([runner])
    monkeypatch.setattr(watch, "time", SimpleNamespace(monotonic=lambda: time.monotonic() + 3_600))
    runner.sync()
    assert runner.report.robots["r1"].state == "idle"


def test_an_operator_that_hangs_on_one_robot_stops_no_other(log, monkeypatch):
    process, stop, hangs = Over.process, threading.Event(), []

    def hang_on_r2(self, port, item):
        if self.context.robot == "r2":
            hangs.append(item)
            threading.Event().wait()
        yield from process(self, port, item)
        if item.times[-1] > FRAMES[-1].start_ns:
            stop.set()

    monkeypatch.setattr(Over, "process", hang_on_r2)
    monkeypatch.setattr(hosting, "HUNG_S", 3.0)
    (desk,), (runner,) = start(log, chain("peak", "over"))
    desk.leave = lambda: None
    send(log, [*cut(signal(30), "r2", "controller", 1), *FRAMES])
    hosting.host(runner, stop)
    runner.sync()
    assert ([finding.robot for finding in newest(log)], len(hangs)) == (["r1"], 1)
    assert runner.report.robots["r2"].reason == "it took over 3 s for one frame (node over)"
