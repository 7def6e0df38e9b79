"""Nothing lingers, grows or comes back after a workflow, a stage or a robot has gone."""

import time

import pytest

from jointwatch.codec import encode
from jointwatch.log import FINDINGS, FRAMES, Message
from jointwatch_services.alarms.abandoned import end_abandoned
from jointwatch_services.alarms.intake import decode
from jointwatch_services.ingest.loops import ingest
from jointwatch_services.running import running
from jointwatch_services.times import DAY, format_minute
from jointwatch_services.workflows.backlog import LONGEST_NS, STEP_NS, Backlog
from jointwatch_services.workflows.control import DirectControl
from jointwatch_workflows.runner import StageRunner
from tests.services.alarm_support import alarms, events, finding, found, later, states
from tests.services.support import MONDAY, both_stores, frames_of, ok, signals, stored
from tests.services.test_workflows import deploy, spec
from tests.support import eventually
from tests.workflows.conftest import sample_operators  # noqa: F401
from tests.workflows.samples import chain, signal


def fault(start=0, end=None):
    return finding(start, end, workflow="sample", node="over")


def redeploy(client, workflow):
    return client.put("/workflows/sample", json={"spec": workflow, "base_revision": 1, "deploy": True})


def send(platform, frames):
    platform.log.append(FRAMES, [Message(frame.robot, encode(frame)) for frame in frames])


@pytest.mark.parametrize(
    "stop",
    [
        lambda client: client.post("/workflows/sample/suspend"),
        lambda client: client.delete("/workflows/sample"),
        lambda client: redeploy(client, spec() | {"robots": {"names": ["r2"]}}),
        lambda client: redeploy(client, chain("peak", "calibrated").model_dump(mode="json")),
        lambda client: redeploy(client, chain("peak", "other", other={"operator": "over"}).model_dump(mode="json")),
    ],
    ids=["stopped", "deleted", "given other robots", "learning anew", "its node renamed"],
)
def test_an_alarm_ends_with_a_note_when_nothing_follows_its_fault(client, store, stop):
    deploy(client)
    found(store, fault())
    end_abandoned(store, later(600))
    assert states(client) == ["unacknowledged"], "a stage that is only down may come back"
    ok(stop(client))
    end_abandoned(store, later(0))
    assert states(client) == ["unacknowledged"]
    end_abandoned(store, later(600))
    alarm = ok(client.get("/alarms/1"))
    assert (alarm["state"], alarm["active"], alarm["findings"][0]["ongoing"]) == ("returned", False, False)
    assert "Workflow sample no longer" in alarm["history"][-1]["note"]


@both_stores
def test_an_alarm_stays_for_another_workflow_and_is_back_when_its_own_resumes(client, store):
    deploy(client)
    found(store, fault(), finding(workflow="gone"))
    end_abandoned(store, later(600))
    assert states(client) == ["unacknowledged"]
    ok(client.post("/workflows/sample/suspend"))
    end_abandoned(store, later(600))
    assert states(client) == ["returned"]
    found(store, fault(0, 900), after=700)
    assert states(client) == ["unacknowledged"]


def test_an_alarm_ends_when_a_renamed_stage_knows_nothing_of_its_finding(client, platform):
    ok(client.post("/robots", json={"name": "r1"}))
    deploy(client)
    frames = frames_of(signal(8, [(1, 4)]))

    def run(stage, frames):
        runner = StageRunner(platform.log, control := DirectControl(platform, "sample", stage, "a"))
        runner.step()
        send(platform, frames)
        while runner.step():
            pass
        runner.sync()
        found(platform.store, *map(decode, platform.log.read(platform.log.starts(FINDINGS))))
        end_abandoned(platform.store, later(600))
        control.leave()

    run("peak", frames[:3])
    assert states(client) == ["unacknowledged"]
    renamed = chain("top", "over", top={"operator": "peak"}, over={"params": {"limit": 20}})
    ok(redeploy(client, renamed.model_dump(mode="json")))
    run("top", frames[3:])
    assert states(client) == ["returned"]
    assert "started afresh" in ok(client.get("/alarms/1"))["history"][-1]["note"]


def test_a_stage_that_stays_down_does_not_hold_the_log_and_nothing_stored_is_lost(client, platform):
    deploy(client)
    log, backlog, began = platform.log, Backlog(), time.time_ns()
    log.commit("ingest", log.starts(FRAMES))
    table = signals(MONDAY, 4)
    send(platform, frames_of(table)[:2])
    backlog.bound(platform, began)
    send(platform, frames_of(table)[2:])
    # The platform was off for a day, which counts as one step.
    times = range(began + DAY, began + DAY + LONGEST_NS, STEP_NS)
    for now in times[:-1]:
        backlog.bound(platform, now)
    assert alarms(client) == []
    backlog.bound(platform, times[-1])
    (alarm,) = alarms(client)
    assert alarm["cause"] == "data_loss"
    assert f"to {format_minute(began)}: its stage peak was over 2 h behind" in alarm["message"]
    log.trim()
    assert len(log.read(log.starts(FRAMES))) == 4
    with running(platform, {"ingest": ingest}):
        eventually(lambda: log.committed("ingest", FRAMES) == log.ends(FRAMES))
    log.trim()
    assert (len(log.read(log.starts(FRAMES))), stored(platform.store)) == (2, table)


def test_a_stage_that_keeps_up_is_left_alone(client, platform):
    deploy(client)
    log, backlog = platform.log, Backlog()
    for step, frame in enumerate(frames_of(signals(MONDAY, 20))):
        log.commit("workflow.sample.frames", log.ends(FRAMES))
        send(platform, [frame])
        backlog.bound(platform, MONDAY + step * STEP_NS)
    assert (alarms(client), len(log.read(log.committed("workflow.sample.frames", FRAMES)))) == ([], 1)


@both_stores
def test_what_is_in_flight_does_not_bring_a_deleted_robot_back(client, platform):
    table = signals(MONDAY, 2)
    ok(client.post("/robots", json={"name": "r1", "external_id": "EQ-1"}))
    send(platform, frames_of(table))
    ok(client.delete("/robots/r1"))
    found(platform.store, finding())
    with running(platform, {"ingest": ingest}):
        eventually(lambda: platform.log.committed("ingest", FRAMES) == platform.log.ends(FRAMES))
        assert (ok(client.get("/robots"))["items"], alarms(client)) == ([], [])
        assert [(e["type"], e["data"]["external_id"]) for e in events(client)] == [("jointwatch.robot.deleted", "EQ-1")]
        ok(client.post("/robots", json={"name": "r1"}))
        send(platform, frames_of(table, epoch=2))
        eventually(lambda: stored(platform.store) == table)
