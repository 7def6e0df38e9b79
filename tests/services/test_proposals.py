"""With the real default workflow, on a simulated robot."""

import re
import threading
from functools import cache
from itertools import count

import numpy as np
import pytest
from sqlalchemy import delete, update

from jointwatch.frames import cut
from jointwatch.tables import SECOND
from jointwatch_services.alarms.intake import receive
from jointwatch_services.jobs.execution import execute
from jointwatch_services.jobs.service import next_in_turn
from jointwatch_services.models.schemas import Range
from jointwatch_services.models.service import add_model
from jointwatch_services.proposals.loops import look_around
from jointwatch_services.proposals.spans import without
from jointwatch_services.proposals.widening import MOST_MINUTES, spread_out
from jointwatch_services.telemetry.tables import frames, streams
from jointwatch_services.telemetry.writing import import_frames
from jointwatch_services.times import DAY, MINUTE, parse_time
from jointwatch_simulator import Robot
from jointwatch_workflows.baselines import Baseline
from jointwatch_workflows.learning import learn
from jointwatch_workflows.recordings import Recording
from jointwatch_workflows.replay import replay
from jointwatch_workflows.templates import load_workflow
from tests.services.alarm_support import alarms, later
from tests.services.support import MONDAY, both_stores, ok

WORKFLOW = load_workflow("diagnosis")


def new_robot(**options):
    return Robot("ur5e", "sweep", seed=2, rate_hz=50, start_ns=MONDAY, **options)


@cache
def learnt():
    robot = new_robot()
    return (table := robot.advance(130)), learn(WORKFLOW, [Recording.of(table)], robot.arm)


class Cell:
    """r1, with a self-learnt baseline. What it goes through is stored and scored."""

    def __init__(self, platform, client):
        self.platform, self.client, self.epochs = platform, client, count()
        self.robot, (table, self.baseline) = new_robot(occasion=1), learnt()
        ok(client.post("/workflows", json={"spec": WORKFLOW.model_dump(mode="json"), "deploy": True}))
        self.keep(table)
        with platform.store.write() as db:
            add_model(db, "r1", self.baseline, [Range.between(MONDAY, int(table.times[-1]))], "self-learnt", "", "")

    def keep(self, table):
        import_frames(self.platform.store, cut(table, "r1", "controller", next(self.epochs), 10))
        with self.platform.store.write() as db:
            db.execute(update(streams).values(newest_ns=int(table.times[-1])))

    def run(self, *faults, seconds=30, cooling=False):
        self.robot.skip(3 * 3600, cooling=cooling)
        for fault in faults:
            self.robot.inject(fault, after_s=5)
        self.keep(table := self.robot.advance(seconds))
        self.robot.clear()
        found = replay(self.baseline, Recording.of(table), robot="r1").findings
        with self.platform.store.write() as db:
            receive(db, [finding.model_copy(update={"ongoing": False}) for finding in found], later(0))
        return int(table.times[0]), int(table.times[-1])

    def judge(self, cause, verdict):
        (alarm,) = alarms(self.client, cause=cause)
        ok(self.client.post(f"/alarms/{alarm['id']}/close", json={"verdict": verdict}))

    def proposals(self, ahead_ns=0):
        """The open ones by kind, once the platform has looked and done its jobs."""
        look_around(self.platform.store, later(0) + ahead_ns)
        while True:
            with self.platform.store.read() as db:
                if (job := next_in_turn(db)) is None:
                    return {each["kind"]: each for each in ok(self.client.get("/proposals?state=open"))["items"]}
            execute(self.platform, job, threading.Event())
            assert ok(self.client.get(f"/jobs/{job}"))["error"] == ""

    def ask(self, **fields):
        job = ok(self.client.post("/proposals", json={"robot": "r1", **fields}))
        self.proposals()
        return ok(self.client.get(f"/jobs/{job['id']}"))["result"]

    def active(self):
        return ok(self.client.get("/models?active=true"))["items"][0]

    def learns_from(self, proposal, span):
        ranges = ok(self.client.get(f"/models/{proposal['model']}"))["ranges"]
        return any(parse_time(each["start"]) < span[1] and span[0] < parse_time(each["end"]) for each in ranges)


@pytest.fixture
def cell(platform, client):
    return Cell(platform, client)


@both_stores
def test_an_expected_load_is_learnt_and_a_real_fault_is_not(cell, client):
    real, load = cell.run("friction,joint=2,size=70"), cell.run("payload,size=1.5")
    assert cell.proposals() == {}
    cell.judge("friction", "real")
    cell.judge("payload", "expected")
    proposal = cell.proposals()["baseline"]
    assert re.match(r"Also learn from \d\d s of alarms judged", proposal["summary"])
    test = proposal["backtest"]
    assert [(c["verdict"], c["before"], c["after"], c["learnt_from"]) for c in test["cases"]] == [
        ("real", True, True, False),
        ("expected", True, False, True),
    ]
    assert (test["quieted"], test["still_found"], test["recommended"]) == (1, 1, True)
    assert (test["recent"]["before"], test["recent"]["after"]) == (1, 0)
    assert [cell.learns_from(proposal, span) for span in ((MONDAY, MONDAY + MINUTE), load, real)] == [True, True, False]
    assert cell.active()["id"] == proposal["replaces"]
    for _ in range(2):
        assert ok(client.post(f"/proposals/{proposal['id']}/accept"))["decided_by"] == "admin"
    assert (cell.active()["id"], cell.active()["confirmed_by"]) == (proposal["model"], "admin")
    assert cell.proposals() == {}
    assert client.post(f"/proposals/{proposal['id']}/reject").status_code == 409


def test_a_lower_sensitivity_changes_one_robots_baseline_and_not_the_workflow(cell, client):
    cell.run("backlash,joint=3,size=0.0021")
    cell.run("payload,size=2")
    cell.judge("backlash", "false")
    cell.judge("payload", "real")
    proposal = cell.proposals()["sensitivity"]
    assert [proposal["backtest"][name] for name in ("quieted", "still_found", "recommended")] == [1, 1, True]
    workflow = ok(client.get("/workflows/diagnosis/revisions"))
    ok(client.post(f"/models/{proposal['model']}/promote"))
    assert cell.proposals() == {}
    assert ok(client.get(f"/proposals/{proposal['id']}"))["state"] == "accepted"
    assert (
        Baseline.decode(client.get(f"/models/{proposal['model']}/file").content).models["diagnose"]["sensitivity"] < 1
    )
    assert "sensitivity" in cell.active()["notes"][-1]
    assert ok(client.get("/workflows/diagnosis/revisions")) == workflow


def test_a_proposal_that_loses_a_real_alarm_is_not_recommended_and_a_rejected_one_stays_away(cell, client):
    cell.run("backlash,joint=3,size=0.003")
    cell.run("backlash,joint=1,size=0.002")
    for alarm in alarms(client):
        ok(client.post(f"/alarms/{alarm['id']}/close", json={"verdict": "false" if alarm["joint"] == 3 else "real"}))
    found = cell.proposals()
    assert [found["sensitivity"]["backtest"][name] for name in ("real", "still_found", "recommended")] == [1, 0, False]
    for proposal in found.values():
        assert ok(client.post(f"/proposals/{proposal['id']}/reject"))["model"] is None
    assert cell.proposals(2 * DAY) == {}
    assert len(ok(client.get("/models"))["items"]) == 1


def test_a_verdict_changed_to_real_outdates_what_learnt_from_it(cell, client):
    cell.run("payload,size=1.5")
    cell.judge("payload", "false")
    proposal = cell.proposals()["baseline"]
    cell.judge("payload", "real")
    assert "outdated" in client.post(f"/proposals/{proposal['id']}/accept").json()["detail"]
    assert cell.proposals() == {}
    assert client.post(f"/models/{proposal['model']}/promote").status_code == 404


def test_data_that_holds_an_unjudged_fault_or_is_gone_gives_a_reason_and_no_proposal(cell, client, store):
    cell.run("payload,size=1.5", "backlash,joint=3,size=0.01")
    cell.judge("payload", "expected")
    result = cell.ask()
    assert (result["proposals"], "has no verdict" in result["message"]) == ([], True)
    with store.write() as db:
        db.execute(delete(frames))
    assert "is gone" in cell.ask()["message"]
    assert client.post("/proposals", json={"robot": "r1", "workflow": "other"}).status_code == 409
    assert client.post("/proposals", json={"robot": "nobody"}).status_code == 404


def test_a_wider_baseline_is_proposed_once_the_robot_has_run_cold_and_warm(cell, client):
    cell.run(seconds=125)
    faulty = cell.run("payload,size=2", seconds=125)
    assert cell.proposals() == {}
    assert ok(client.get("/jobs"))["items"] == []
    cold = cell.run(seconds=125, cooling=True)
    proposal = cell.proposals(DAY)["wider"]
    assert (cell.learns_from(proposal, cold), cell.learns_from(proposal, (faulty[0] + 9 * SECOND, faulty[1]))) == (
        True,
        False,
    )
    assert cell.active()["provisional"]
    ok(client.post(f"/proposals/{proposal['id']}/accept"))
    assert not cell.active()["provisional"]


def test_the_minutes_chosen_are_few_and_hold_the_extremes_and_a_rare_program():
    random = np.random.default_rng(0)
    warmth, motion = random.normal(40, 3, 5_000), random.normal(0, 0.05, (5_000, 12))
    motion[77] += 1
    chosen = spread_out(warmth, motion).tolist()
    assert len(chosen) == MOST_MINUTES
    assert {77, warmth.argmin(), warmth.argmax()} <= set(chosen)


def test_holes_are_cut_from_spans():
    assert without([(5, 20), (0, 10), (30, 40), (50, 60)], [(2, 3), (18, 45)]) == [(0, 2), (3, 18), (50, 60)]
