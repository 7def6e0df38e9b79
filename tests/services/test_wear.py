import numpy as np
import pytest
from sqlalchemy import delete

from jointwatch.codec import decode
from jointwatch.frames import Frame, cut
from jointwatch.log import FRAMES
from jointwatch_services.demo import plant
from jointwatch_services.demo.past import feed_past
from jointwatch_services.models.schemas import Range
from jointwatch_services.models.service import add_model
from jointwatch_services.models.tables import models
from jointwatch_services.telemetry.tables import frames, hours, minutes
from jointwatch_services.telemetry.writing import import_frames
from jointwatch_services.times import DAY, HOUR, format_time, parse_time
from jointwatch_services.wear.reviewing import catch_up
from jointwatch_simulator import Robot
from jointwatch_workflows.learning import learn
from jointwatch_workflows.recordings import Recording
from jointwatch_workflows.replay import replay
from jointwatch_workflows.templates import load_workflow
from jointwatch_workflows.watch import stamp_baseline
from tests.services.alarm_support import alarms, announced, later
from tests.services.support import both_stores, ok
from tests.services.wear_support import confirm, day, ingest, live, measured, wear

SLOW, FAST = np.r_[np.zeros(5), 0.3 * np.arange(45)], np.r_[np.zeros(5), 0.8 * np.arange(30)]


def log(client, kind, **fields):
    return ok(client.post("/maintenance/log", json={"robot": "r1", "kind": kind, **fields}))


def due(client, **filters):
    return ok(client.get("/maintenance/due", params=filters))["items"]


@both_stores
def test_a_wearing_joint_gets_an_index_and_a_forecast_and_the_other_none(platform, client):
    live(platform, SLOW)
    found = wear(client)
    sound, worn = found["joints"]
    assert (sound["state"], sound["forecast"], sound["band"]) == ("steady", None, [])
    assert sound["index"] > 95
    assert (worn["state"], worn["index"]) == ("wearing", pytest.approx(57, abs=3))
    assert worn["days"][-1]["friction"] == pytest.approx(13.2, abs=1.5)
    assert worn["days"][-1]["vibration"] is None
    assert worn["forecast"]["earliest_days"] < 55 < worn["forecast"]["latest_days"]
    assert all(point["low"] <= point["index"] <= point["high"] for point in worn["band"])
    assert (worn["band"][0]["index"], worn["band"][-1]["high"]) == (pytest.approx(55, abs=4), 0)
    assert "simulation only" in found["caveat"] == worn["forecast"]["caveat"]
    assert found["message"] == worn["message"]
    assert (worn["running_hours"], worn["travel"]) == (50, 15_000)
    (listed,) = ok(client.get("/wear?state=wearing"))["items"]
    assert (listed["robot"], listed["joint"], listed["forecast"]) == ("r1", 2, worn["forecast"])
    assert len(ok(client.get("/robots/r1/wear?days=7"))["joints"][0]["days"]) == 7
    assert alarms(client) == []


def test_wear_counts_from_the_first_confirmed_baseline_even_once_that_is_deleted(platform, store, client):
    ingest(store, measured(FAST))
    catch_up(platform, later(0))
    found = wear(client)
    assert (found["counted_from"], found["joints"][1]["index"], alarms(client)) == (None, None, [])
    assert "confirm the robot's baseline" in found["message"]
    confirm(store, len(FAST))
    catch_up(platform, later(0))
    before = wear(client)
    assert (parse_time(before["counted_from"]), before["joints"][1]["state"]) == (day(len(FAST)), "near_limit")
    confirm(store, 1, version=2)
    ok(client.delete("/models/1"))
    catch_up(platform, later(0) + HOUR)
    assert wear(client) == before


def test_another_baseline_neither_adds_wear_nor_hides_it(platform, store, client):
    robot = Robot("ur5e", "sweep", seed=1, rate_hz=50, start_ns=day(2), cold=True)
    healthy = robot.advance(60)
    first = learn(load_workflow("diagnosis"), [Recording.of(healthy)], robot.arm)
    robot.skip(86_400)
    robot.inject("friction,joint=2,size=20")
    worn = robot.advance(60)
    # Learnt from the worn joint, and blind to how cold it is.
    second = learn(load_workflow("diagnosis"), [Recording.of(worn)], robot.arm)
    second.models["diagnose"]["dynamics"]["thinning"] *= 0
    readings = []
    for epoch, (baseline, table) in enumerate([(first, healthy), (second, worn)]):
        import_frames(store, cut(table, "r1", "controller", epoch))
        with store.write() as db:
            model = add_model(db, "r1", baseline, [Range.between(*table.times[[0, -1]].tolist())], "requested", "a", "")
        rows = replay(baseline, Recording.of(table)).indicators
        ingest(store, [Frame("r1", "diagnosis.indicators", epoch, 0, stamp_baseline(rows, model))])
        catch_up(platform, later(0))
        with store.write() as db:
            db.execute(delete(models))
        readings.append(rows.column("friction.1")[0])
    assert abs(readings[1] / readings[0] - 1) > 0.06
    rises = [joint["days"][1]["friction"] - joint["days"][0]["friction"] for joint in wear(client)["joints"]]
    assert rises == pytest.approx([0, 20, 0, 0, 0, 0], abs=4)


@both_stores
def test_late_and_repeated_data_give_the_same_days_and_they_outlast_retention(platform, store, client):
    live(platform, SLOW[:12], "r2")
    ingest(store, measured(SLOW[:12], "r2", hour=13))
    early, late = measured(SLOW[:12]), measured(SLOW[:12], hour=13)
    confirm(store, 12)
    for batch in (late[6:], early[::-1], late):
        ingest(store, batch)
        catch_up(platform, later(0))
    joints = wear(client)["joints"]
    assert joints == wear(client, "r2")["joints"]
    assert joints[0]["running_hours"] == 24
    with store.write() as db:
        for table in (frames, minutes, hours):
            db.execute(delete(table))
    ingest(store, measured([25], ago=3, hour=20))
    catch_up(platform, later(0))
    assert wear(client)["joints"] == joints


def test_a_passing_fault_or_a_second_workflow_does_not_count(platform, store, client):
    live(platform, np.zeros(12))
    ingest(
        store, measured(np.zeros(12), hour=13) + measured([80], ago=1, hour=14) + measured(np.ones(12), workflow="b")
    )
    catch_up(platform, later(0))
    joint = wear(client)["joints"][1]
    assert (joint["days"][-1]["friction"], joint["running_hours"]) == (pytest.approx(0, abs=1.5), 25)


def test_a_near_limit_is_one_alarm_until_that_joints_repair(platform, store, client):
    live(platform, FAST)
    for hours_on in (1, 2, 30):
        catch_up(platform, later(0) + hours_on * HOUR)
    (alarm,) = alarms(client)
    assert (alarm["cause"], alarm["joint"], announced(client)) == ("wear", 2, ["alarm.raised"])
    assert "80%" in alarm["message"]
    log(client, "repair", joint=1)
    log(client, "service", joint=2, task="Grease")
    assert wear(client)["joints"][1]["state"] == "near_limit"
    mistake = log(client, "repair", joint=2)
    joint = wear(client)["joints"][1]
    assert (joint["state"], joint["repaired"], joint["forecast"], joint["travel"]) == ("measuring", True, None, 0)
    assert joint["days"][-1]["index"] < 30, "its past stays as it was"
    assert ok(client.get("/wear?state=near_limit"))["items"] == []
    ok(client.delete(f"/maintenance/log/{mistake['id']}"))
    assert wear(client)["joints"][1]["state"] == "near_limit"
    assert len(alarms(client)) == 1


def test_a_repaired_joint_counts_from_its_new_friction(platform, client):
    live(platform, np.r_[FAST, np.full(12, 12)])
    log(client, "repair", joint=2, time=format_time(day(13) + 15 * HOUR))
    joint = wear(client)["joints"][1]
    assert (joint["state"], joint["index"], joint["running_hours"]) == ("steady", pytest.approx(100, abs=3), 12)


def test_a_closed_alarm_whose_cause_lasts_returns_only_after_a_week(platform, client):
    live(platform, FAST)
    ok(client.post("/alarms/1/close", json={"verdict": "real"}))
    catch_up(platform, later(0) + 6 * DAY)
    assert len(alarms(client)) == 1
    catch_up(platform, later(0) + 8 * DAY)
    assert len(alarms(client)) == 2


def test_the_users_limits_set_the_index_and_the_alarm(platform, client):
    live(platform, SLOW)
    tag = client.get("/robots/r1/wear/limits").headers["ETag"]
    ok(client.put("/robots/r1/wear/limits", json={"joints": [{"joint": 2, "friction": 12}]}, headers={"If-Match": tag}))
    assert [(joint["state"], joint["index"] > 0) for joint in wear(client)["joints"]] == [
        ("steady", True),
        ("at_limit", False),
    ]
    assert "has reached" in alarms(client)[0]["message"]
    assert client.put("/robots/r1/wear/limits", json={}, headers={"If-Match": tag}).status_code == 412
    ok(client.put("/robots/r1/wear/limits", json={}))
    assert wear(client)["joints"][1]["state"] == "wearing"
    for bad in ({"friction": 0}, {"joints": [{"joint": 1}, {"joint": 1}]}, {"frition": 5}):
        assert client.put("/robots/r1/wear/limits", json=bad).status_code == 422
    assert client.put("/robots/nobody/wear/limits", json={}).status_code == 404


@both_stores
def test_a_joint_is_compared_with_robots_of_its_own_arm(platform, client):
    for name, arm in (("r1", "ur5e"), ("r2", "ur5e"), ("r3", "ur5e"), ("big", "ur20")):
        ok(client.post("/robots", json={"name": name, "arm": arm}))
        live(platform, np.r_[np.zeros(5), np.full(3, 15 * (name == "r1"))], name, usual=9 if name == "big" else 2)
    assert wear(client)["joints"][1]["like_robots"] == {
        "robots": 2,
        "index": pytest.approx(100, abs=3),
        "healthier": 2,
        "friction_ratio": pytest.approx(1.15, abs=0.01),
    }
    assert wear(client, "big")["joints"][1]["like_robots"] is None


@both_stores
def test_hours_travel_and_days_make_services_due_until_they_are_logged(platform, client):
    ok(client.post("/robots", json={"name": "r1", "arm": "ur5e", "external_id": "EQ-1"}))
    ok(client.post("/robots", json={"name": "other", "arm": "ur20"}))
    live(platform, np.zeros(20))
    for interval in (
        {"task": "Grease", "arm": "UR5e", "running_hours": 18},
        {"task": "Belt", "robot": "r1", "joint": 1, "travel": 2_100},
        {"task": "Inspection", "days": 365, "running_hours": 30},
    ):
        ok(client.post("/maintenance/intervals", json=interval))
    grease, belt, inspection = due(client, robot="r1")
    assert (grease["state"], grease["external_id"], grease["expected"]) == ("due", "EQ-1", None)
    assert (belt["state"], belt["travel"]) == ("soon", 2_000)
    assert parse_time(inspection["expected"]) - day(0) in (10 * DAY, 11 * DAY)
    assert [each["interval"]["task"] for each in due(client, robot="other")] == ["Inspection"]
    assert due(client, state="due") == [grease] == wear(client)["services"][:1]
    catch_up(platform, later(0) + HOUR)
    assert [(a["cause"], a["message"]) for a in alarms(client)] == [
        ("service_due", "Grease is due: 20 of 18 running hours")
    ]
    log(client, "service", task="Belt", joint=2)
    log(client, "service", task="grease ", time=format_time(day(3) + 11 * HOUR))
    assert [(each["state"], each["running_hours"]) for each in due(client, robot="r1")[:2]] == [("ok", 3), ("soon", 20)]
    assert ok(client.get("/alarms/1"))["state"] == "returned"


def test_changing_or_removing_an_interval_ends_its_alarm(platform, client):
    live(platform, np.zeros(5))
    interval = {"task": "Grease", "running_hours": 2}
    ok(client.post("/maintenance/intervals", json=interval))
    ok(client.put("/maintenance/intervals/1", json=interval | {"joint": 2}))
    assert [(alarm["joint"], alarm["state"]) for alarm in alarms(client)] == [(None, "returned"), (2, "unacknowledged")]
    ok(client.delete("/maintenance/intervals/1"))
    assert (due(client), alarms(client)[1]["state"]) == ([], "returned")
    assert client.delete("/maintenance/intervals/1").status_code == 404
    assert client.post("/maintenance/intervals", json={"task": "Grease"}).status_code == 422
    assert client.post("/maintenance/intervals", json=interval | {"robot": "nobody"}).status_code == 404


def test_a_robot_with_nothing_measured_says_so(store, client):
    confirm(store, 0)
    assert "Nothing is measured yet" in wear(client)["message"]
    assert client.get("/robots/nobody/wear").status_code == 404


def test_the_demos_worn_robot_has_a_trend_and_no_alarm(platform, store, client):
    with store.write() as db:
        plant.register(db)
    assert feed_past(platform)
    ingest(store, [decode(record.value) for record in platform.log.read(platform.log.starts(FRAMES), limit=1000)])
    catch_up(platform, later(0))
    joints = wear(client, plant.WORN)["joints"]
    assert [joint["joint"] for joint in joints if joint["state"] != "steady"] == [plant.WEAR.joint]
    assert (joints[1]["state"], alarms(client)) == ("wearing", [])
    assert joints[1]["forecast"]["earliest_days"] > 35, "well clear of a warning"
    assert not feed_past(platform)


def test_a_wear_alarm_has_a_size_and_is_announced_again_at_the_limit(platform, store, client):
    confirm(store, len(FAST) + 3)
    ingest(store, measured(FAST, ago=len(FAST) + 3))
    catch_up(platform, later(0))
    (alarm,) = alarms(client)
    assert (alarm["size"], alarm["unit"]) == (pytest.approx(22.4, abs=1), "%")
    ok(client.post("/alarms/1/acknowledge"))
    ingest(store, measured([31, 32, 33]))
    for hours_later in (0, 1):
        catch_up(platform, later(hours_later * 3600))
    (alarm,) = alarms(client)
    assert (alarm["state"], "has reached" in alarm["message"]) == ("unacknowledged", True)
    assert announced(client) == ["alarm.raised"] * 2


def test_a_repaired_joint_is_not_compared_by_its_worn_friction(platform, client):
    for robot, rises in (("r1", FAST), ("r2", np.zeros(12))):
        ok(client.post("/robots", json={"name": robot, "arm": "ur5e"}))
        live(platform, rises, robot)
    assert wear(client)["joints"][1]["like_robots"]["friction_ratio"] > 1.2
    log(client, "repair", joint=2)
    assert [bool(joint["like_robots"]["friction_ratio"]) for joint in wear(client)["joints"]] == [True, False]
