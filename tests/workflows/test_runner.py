from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jointwatch import codec
from jointwatch.frames import cut
from jointwatch.log import FRAMES, LogError, Message
from jointwatch.log.sqlite import SqliteLog
from jointwatch.tables import SECOND
from jointwatch_workflows.baselines import Baseline
from jointwatch_workflows.compiler import Plan
from jointwatch_workflows.recordings import Recording
from jointwatch_workflows.replay import replay
from jointwatch_workflows.runner import StageRunner
from tests.workflows.live import drain, newest, send, start
from tests.workflows.samples import START, chain, signal

DATA = signal(30, [(3, 9), (14, 15), (20, 26)])
APART = {"peak": {"own_pod": True}}


@pytest.fixture
def log(tmp_path):
    with SqliteLog(tmp_path / "log") as log:
        yield log


def undisturbed():
    findings = replay(Baseline(chain("peak", "over")), Recording.of(DATA), robot="r1").findings
    assert len(findings) == 3
    return findings


@pytest.mark.parametrize("nodes", [{}, APART, {"peak": {"placement": "edge"}}])
def test_stages_give_what_a_replay_gives(log, nodes):
    _, runners = start(log, chain("peak", "over", **nodes))
    send(log, cut(DATA, "r1", "controller", 1))
    drain(runners)
    assert newest(log) == undisturbed()


@given(
    st.lists(
        st.tuples(st.sampled_from(["save", "crash", "repeat", "run"]), st.integers(0, 1)), min_size=30, max_size=30
    )
)
def test_crashes_and_repeats_neither_lose_nor_double_anything(tmp_path_factory, events):
    with SqliteLog(tmp_path_factory.mktemp("log") / "log") as log:
        log._db.execute("PRAGMA synchronous = OFF")
        desks, runners = start(log, chain("peak", "over", **APART))
        frames = list(cut(DATA, "r1", "controller", 1))
        for index, (event, which) in enumerate(events):
            send(log, frames[max(0, index - 3) if event == "repeat" else index : index + 1])
            drain(runners[: which + 1])
            if event == "save":
                runners[which].checkpoint()
            elif event == "crash":
                runners[which] = StageRunner(log, desks[which])
        drain(runners)
        assert newest(log) == undisturbed()
        stored = {}
        for record in log.read(log.starts(FRAMES), limit=10_000):
            if (frame := codec.decode(record.value)).stream == "sample.indicators":
                assert stored.setdefault((frame.epoch, frame.sequence), frame) == frame
        assert sum(len(frame.table) for frame in stored.values()) == 300 // 7


AT_EDGE = {"peak": {"placement": "edge"}, "over": {"placement": "edge"}}


def start_of(frame, rows):
    return replace(frame, table=frame.table.rows(slice(rows)))


def indicators(log):
    frames = (codec.decode(record.value) for record in log.read(log.starts(FRAMES), limit=10_000))
    return {
        (frame.epoch, frame.sequence, frame.table.times.tobytes()) for frame in frames if frame.stream != "controller"
    }


def test_a_finding_at_the_edge_does_not_wait_for_the_end_of_its_frame(log):
    (desk,), _ = start(log, chain("peak", "over", **AT_EDGE))
    frames, shown = list(cut(DATA, "r1", "controller", 1)), []
    runner = StageRunner(log, desk, lambda: shown)
    send(log, frames[:2])
    shown[:] = [start_of(frames[3], 6)]
    drain([runner])
    assert not newest(log), "a slice must wait for the frame before it"
    send(log, frames[2:3])
    drain([runner])
    assert [finding.id for finding in newest(log)] == [undisturbed()[0].id]


@given(st.lists(st.sampled_from(["save", "crash", "frame", 1, 4, 7, 10]), min_size=60, max_size=60))
def test_slices_change_no_finding_and_no_indicator_frame_even_through_crashes(tmp_path_factory, events):
    results = []
    for steps in ([], events):
        with SqliteLog(tmp_path_factory.mktemp("log") / "log") as log:
            log._db.execute("PRAGMA synchronous = OFF")
            (desk,), _ = start(log, chain("peak", "over", **AT_EDGE))
            frames, shown = list(cut(DATA, "r1", "controller", 1)), []
            runner = StageRunner(log, desk, shown.copy)
            for event in steps:
                if event == "save":
                    runner.checkpoint()
                elif event == "crash":
                    runner = StageRunner(log, desk, shown.copy)
                elif event == "frame":
                    send(log, frames[:2])
                    del frames[:2]
                else:
                    shown[:] = [start_of(frame, event) for frame in frames[:1]]
                drain([runner])
            send(log, frames)
            drain([runner])
            results.append((newest(log), indicators(log)))
    assert results[0] == results[1]
    assert results[0][0] == undisturbed()


def test_outputs_that_the_log_refused_are_made_again(log, monkeypatch):
    _, (runner,) = start(log, chain("peak", "over"))
    send(log, cut(DATA, "r1", "controller", 1))
    with monkeypatch.context() as patch:
        patch.setattr(log, "append", lambda *_: (_ for _ in ()).throw(LogError("disk full")))
        with pytest.raises(LogError):
            runner.step()
    runner.checkpoint()
    runner.sync()
    drain([runner])
    assert newest(log) == undisturbed()


@pytest.mark.parametrize(
    "change", [{"sequence": 5}, {"epoch": 2, "sequence": 0}, {"gap": "disconnected"}], ids=["hole", "epoch", "gap"]
)
@pytest.mark.parametrize("nodes", [{}, APART])
def test_operators_are_told_of_every_kind_of_break(log, change, nodes):
    _, runners = start(log, chain("peak", "over", **nodes))
    first, second = cut(signal(2, [(0, 2)]), "r1", "controller", 1)
    send(log, [first, replace(second, **change)])
    drain(runners)
    assert [finding.start_ns - START for finding in newest(log)] == [0, SECOND]


def test_an_operator_that_fails_on_one_robot_stops_no_other_and_recovers(log):
    _, (runner,) = start(log, chain("peak", "over"))
    send(log, [*cut(signal(2, [(0, 1)], level=666), "r2", "controller", 1), *cut(DATA, "r1", "controller", 1)])
    log.append(FRAMES, [Message("r1", b"not a frame")])
    drain([runner])
    runner.sync()
    assert newest(log) == undisturbed()
    assert {robot: report.state for robot, report in runner.report.robots.items()} == {"r1": "scoring", "r2": "failed"}
    node = runner.report.nodes["peak"]
    assert (node.error, node.error_robot, node.rate > 0) == ("ZeroDivisionError: choked", "r2", True)
    send(log, cut(signal(2, start=START + 11 * SECOND), "r2", "controller", 2))
    drain([runner])
    runner.sync()
    assert runner.report.robots["r2"].state == "scoring"


def test_a_stage_scores_on_while_the_platform_is_away(log, monkeypatch):
    monkeypatch.setattr("jointwatch_workflows.runner.SYNC_S", 0.001)
    (desk,), (runner,) = start(log, chain("peak", "over"))
    runner.sync()
    desk.away = True
    send(log, cut(DATA, "r1", "controller", 1))
    drain([runner])
    assert newest(log) == undisturbed()


def test_a_robot_newer_than_the_assignment_loses_no_frame(log):
    (desk,), (runner,) = start(log, chain("peak", "over"))
    known, desk.assignment = desk.assignment, desk.assignment.model_copy(update={"robots": {}})
    runner.step()
    desk.assignment = known
    send(log, [*cut(DATA, "stranger", "controller", 1), *cut(DATA, "r1", "controller", 1)])
    drain([runner])
    assert newest(log) == undisturbed()


def test_a_replica_that_lost_its_claim_saves_nothing_and_lets_go(log):
    (desk,), (runner,) = start(log, chain("peak", "over"))
    send(log, cut(DATA, "r1", "controller", 1))
    drain([runner])
    desk.fence, before = 2, dict(desk.checkpoints)
    runner.checkpoint()
    assert (desk.checkpoints, set(log.committed(desk.assignment.stage.reader, FRAMES).values())) == (before, {0})
    runner.sync()
    assert log.partition_of("r1") not in runner.report.holding


@pytest.mark.parametrize(("nodes", "starts"), [({"peak": {"replicas": 2}}, 1), ({"over": {"params": {"limit": 6}}}, 2)])
def test_a_new_revision_keeps_unchanged_state_and_ends_the_findings_of_changed_nodes(log, nodes, starts):
    (desk,), (runner,) = start(log, chain("peak", "over"))
    frames = list(cut(signal(10, [(0, 10)]), "r1", "controller", 1))
    send(log, frames[:5])
    drain([runner])
    (stage,) = Plan(chain("peak", "over", **nodes)).stages()
    desk.assignment = desk.assignment.model_copy(update={"revision": 2, "stage": stage})
    runner.sync()
    send(log, frames[5:])
    drain([runner])
    assert [finding.ongoing for finding in newest(log)] == [False] * (starts - 1) + [True]


def test_data_trimmed_before_it_was_read_is_reported(log):
    (desk,), (runner,) = start(log, chain("peak", "over"))
    runner.sync()
    send(log, cut(DATA, "r1", "controller", 1))
    log.commit(desk.assignment.stage.reader, log.ends(FRAMES))
    log.trim()
    runner.step()
    runner.sync()
    assert runner.report.lost == 1
