import time

import numpy as np
import pytest
from sqlalchemy import event, insert, update

from jointwatch.codec import encode
from jointwatch.log import FRAMES, Cursor
from jointwatch.states import ProgramState, RobotMode, SafetyMode
from jointwatch.tables import SECOND, Table
from jointwatch_services.alarms.losses import watch_losses
from jointwatch_services.alarms.stops import clear_stops
from jointwatch_services.domains import call_hooks
from jointwatch_services.edges.tables import edges
from jointwatch_services.health.history import check_fleet
from jointwatch_services.health.loops import LOOPS
from jointwatch_services.health.rules import Facts, judge
from jointwatch_services.leases.consumer import put_aside
from jointwatch_services.maintenance.recurrence import is_open
from jointwatch_services.maintenance.service import work_done
from jointwatch_services.models.service import add_model
from jointwatch_services.running import running
from jointwatch_services.telemetry.presence import Presence
from jointwatch_services.telemetry.writing import prepare, store_frames
from jointwatch_services.times import DAY, HOUR, MINUTE, format_time, parse_time
from jointwatch_services.workflows.coverage import Coverage
from jointwatch_workflows.baselines import Baseline
from tests.services.alarm_support import (
    alarms,
    announced,
    collision,
    events,
    finding,
    found,
    heard,
    later,
    scoring,
    states,
    text_later,
    wait,
)
from tests.services.support import MONDAY, both_stores, frames_of, ok
from tests.support import eventually
from tests.workflows.conftest import sample_operators  # noqa: F401
from tests.workflows.samples import chain


def fleet(client, **filters):
    return ok(client.get("/fleet", params={"limit": 1000, **filters}))["items"]


def health(client, robot="r1"):
    return ok(client.get(f"/robots/{robot}/health"))


@pytest.fixture
def tick(store):
    """Runs the timer at these seconds after the test's start, having just heard from those that are `alive`."""

    def tick(*seconds, alive=()):
        for second in seconds:
            heard(store, alive, second, base=tick.base)
            check_fleet(store, tick.base + second * SECOND)

    tick.base = time.time_ns()
    return tick


def judged(state="scoring", *, heard_s=0, age_s=0, scored=None, mode=None, safety=None, program=None):
    presence = Presence(MONDAY - heard_s * SECOND, MONDAY - age_s * SECOND, mode, safety, program)
    facts = Facts(presence, Coverage(state), None, None if scored is None else MONDAY - scored)
    result = judge(facts, MONDAY, 30 * SECOND)
    return result.status, result.activity, result.health, result.fit


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, ("normal", "scoring", 100, "yes")),
        ({"heard_s": 31}, ("unknown", "silent", None, "unknown")),
        ({"age_s": 121}, ("unknown", "behind", None, "unknown")),
        ({"state": "learning"}, ("check_function", "learning", None, "unknown")),
        ({"state": "failed"}, ("unknown", "unscored", None, "unknown")),
        ({"state": "unwatched"}, ("unknown", "unscored", None, "unknown")),
        ({"state": "idle"}, ("unknown", "unscored", None, "unknown")),
        ({"state": "idle", "scored": MINUTE}, ("normal", "idle", 100, "yes")),
        ({"state": "idle", "scored": HOUR}, ("unknown", "idle", None, "yes")),
        ({"state": "idle", "scored": 5 * DAY}, ("unknown", "idle", None, "unknown")),
        ({"state": "idle", "scored": HOUR, "program": ProgramState.PLAYING}, ("unknown", "unscored", None, "unknown")),
        ({"heard_s": 9_000, "mode": RobotMode.POWER_OFF}, ("off", "off", None, "unknown")),
        (
            {"heard_s": 9_000, "mode": RobotMode.POWER_OFF, "safety": SafetyMode.ROBOT_EMERGENCY_STOP},
            ("unknown", "silent", None, "unknown"),
        ),
        ({"safety": SafetyMode.SAFEGUARD_STOP}, ("normal", "scoring", 100, "yes")),
        ({"safety": SafetyMode.PROTECTIVE_STOP}, ("normal", "scoring", 100, "no")),
        ({"safety": SafetyMode.FAULT, "mode": RobotMode.POWER_OFF}, ("failure", "scoring", 40, "no")),
    ],
)
def test_only_a_robot_that_is_being_scored_shows_as_healthy(given, expected):
    assert judged(**given) == expected


@both_stores
def test_the_fleet_is_ranked_by_need_of_attention(store, client):
    ok(client.post("/lines", json={"name": "paint"}))
    ok(client.post("/robots", json={"name": "worn", "line": "paint", "external_id": "EQ/7"}))
    scoring(store, client, ["fine", "hit", "heavy", "worn", "doubtful", "silent", "resting"])
    ok(client.post("/robots", json={"name": "new"}))
    ok(client.post("/maintenance/windows", json={"kind": "off", "robot": "resting"}))
    check_fleet(store, later(0))
    heard(store, ["silent", "resting"], -200)
    worn = finding(robot="worn", cause="friction", joint=2, message="Joint 2 has 25% more friction")
    found(store, worn, collision(0, robot="hit"), finding(robot="heavy"), finding(robot="doubtful", level="watch"))
    assert [
        (robot["robot"], robot["status"], robot["ne107"], robot["health"], robot["fit"]) for robot in fleet(client)
    ] == [
        ("hit", "failure", 1, 40, "no"),
        ("heavy", "off_specification", 3, 70, "no"),
        ("silent", "unknown", None, None, "unknown"),
        ("worn", "maintenance_required", 4, 70, "yes"),
        ("new", "unknown", None, None, "unknown"),
        ("doubtful", "normal", 0, 95, "yes"),
        ("fine", "normal", 0, 100, "yes"),
        ("resting", "off", None, None, "unknown"),
    ]
    (robot,) = fleet(client, line="paint", external_id="EQ/7")
    assert robot["joints"] == [{"joint": 2, "status": "maintenance_required", "health": 70}]
    assert (robot["reasons"][0]["text"], robot["trend"], robot["days"][-2:]) == (worn.message, "worsening", [None, 70])
    first = ok(client.get("/fleet?limit=5"))
    rest = fleet(client, cursor=first["next"])
    assert [robot["robot"] for robot in rest] == ["doubtful", "fine", "resting"]
    assert (first["counts"]["normal"], len(fleet(client, status=["off", "failure"]))) == (2, 2)
    fitness = ok(client.get("/robots/silent/fitness"))
    assert (fitness["fit"], fitness["reasons"][0]["text"]) == ("unknown", "No data for 3 min")
    assert fitness["data_age_s"] >= 200
    assert client.get("/robots/nobody/fitness").status_code == 404


def test_a_collision_counts_until_someone_has_looked_and_a_lasting_fault_until_it_is_gone(store, client):
    scoring(store, client, ["r1", "r2"])
    found(store, collision(0), finding(robot="r2"))
    for id in (1, 2):
        ok(client.post(f"/alarms/{id}/acknowledge"))
    ok(client.post("/alarms/2/shelve", json={"until": text_later(600)}))
    assert [health(client, robot)["fit"] for robot in ("r1", "r2")] == ["yes", "no"]
    check_fleet(store, later(0))
    found(store, finding(0, 9, robot="r2", ongoing=False))
    check_fleet(store, later(1))
    assert [health(client, "r2")[name] for name in ("status", "trend")] == ["normal", "improving"]
    changes = ok(client.get("/robots/r2/health/changes"))["items"]
    assert [change["health"] for change in changes] == [100, 70]
    told = events(client, type="jointwatch.robot.status", robot="r2")[-1]["data"]
    assert (told["previous"], told["status"], told["fit"]) == ("off_specification", "normal", "yes")


def test_a_robot_that_keeps_colliding_is_not_fit_though_the_alarm_is_acknowledged(store, client):
    scoring(store, client, ["r1"])
    found(store, collision(0), collision(10), collision(20))
    ok(client.post("/alarms/1/acknowledge"))
    assert health(client)["fit"] == "no"
    wait(store, 901)
    assert health(client)["fit"] == "yes"


def test_the_fleet_costs_the_same_queries_whatever_its_size(store, client):
    counts = []
    event.listen(store.engine, "before_cursor_execute", lambda *_: counts.append(1))
    asked = []
    for size in (2, 40):
        names = [f"r{n}" for n in range(size)]
        scoring(store, client, names)
        found(store, *(finding(robot=name) for name in names))
        counts.clear()
        assert len(fleet(client)) == size
        asked.append(len(counts))
    assert asked[0] == asked[1]


def test_a_silent_robot_raises_an_alarm_on_the_timer(platform, store, client, tick):
    heard(store, ["r1"], -300)
    tick(-100, -80, -60, -40)
    assert alarms(client) == [], "the platform itself had only just come up"
    tick(-20, -1)
    with running(platform, LOOPS):
        (alarm,) = alarms(client)
        assert (alarm["cause"], alarm["robot"], alarm["active"]) == ("silence", "r1", True)
        heard(store, ["r1"], 600)
        eventually(lambda: states(client) == ["returned"])


@both_stores
def test_a_power_cut_to_50_robots_gives_no_flood(store, client, tick):
    names = [f"r{n}" for n in range(50)]
    tick(-100, -75, -50, -25, alive=[*names, "a", "b", "c"])
    for n, name in enumerate(names):
        heard(store, [name], n * 0.4, base=tick.base)
    tick(*range(0, 150, 10), alive="abc")
    (alarm,) = alarms(client)
    assert (alarm["robot"], len(alarm["robots"]), announced(client)) == (None, 50, ["alarm.raised"])
    ok(client.post("/alarms/1/acknowledge"))
    heard(store, ["r0"], -100)
    assert health(client, "r0")["reasons"][0]["alarm"] == 1
    tick(160, alive=[*names[1:], *"abc"])
    assert [(alarm["state"], alarm["robots"]) for alarm in alarms(client)] == [("acknowledged", ["r0"])]
    tick(180, 200, 220, 230, alive=names[1:])
    assert (states(client), len(announced(client))) == (["unacknowledged"], 2), "three more have gone"
    tick(240, alive=[*names, *"abc"])
    assert states(client) == ["returned"]


def test_a_closed_silence_alarm_comes_back_only_after_its_grace(store, client, tick):
    heard(store, ["r1"], -300)
    tick(-100, -75, -50, -25)
    ok(client.post("/alarms/1/close", json={"verdict": "real"}))
    tick(*range(0, 290, 25))
    assert states(client) == ["closed"]
    tick(*range(300, 401, 25))
    assert states(client) == ["closed", "unacknowledged"]
    ok(client.post("/maintenance/windows", json={"kind": "off", "fleet": True}))
    ok(client.post("/alarms/2/acknowledge"))
    tick(405)
    wait(store, 405 + 901)
    assert (states(client), health(client)["status"]) == (["closed", "closed"], "off")


@both_stores
def test_maintenance_takes_alarms_out_of_service_and_then_announces_what_is_left(store, client):
    ok(client.post("/lines", json={"name": "paint"}))
    ok(client.post("/robots", json={"name": "r1", "line": "paint"}))
    found(store, finding(cause="friction"))
    window = ok(client.post("/maintenance/windows", json={"line": "paint", "end": text_later(3600), "reason": "Oil"}))
    found(store, collision(0), finding(), finding(robot="r2"))
    assert states(client) == ["out_of_service"] * 3 + ["unacknowledged"]
    assert [health(client)[name] for name in ("status", "fit", "unacknowledged")] == ["check_function", "no", 0]
    assert [len(ok(client.get(f"/maintenance/windows?robot={name}"))["items"]) for name in ("r1", "r2")] == [1, 0]
    found(store, finding(0, 9, cause="friction", ongoing=False))
    assert len(announced(client)) == 2
    ok(client.delete(f"/maintenance/windows/{window['id']}"))
    assert (states(client), len(announced(client))) == (["returned", "normal", "unacknowledged", "unacknowledged"], 3)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"end": "2100-01-01T00:00:00Z"}, "one of robot, line and fleet"),
        ({"fleet": True}, "needs an end"),
        ({"fleet": True, "end": "2000-01-01T00:00:00Z"}, "ends after it starts"),
        ({"fleet": True, "end": "2100-01-01T00:00:00Z", "repeat": "weekly"}, "cannot repeat"),
        ({"fleet": True, "kind": "off", "time_zone": "Mars/Olympus"}, "not a time zone"),
        ({"robot": "nobody", "kind": "off"}, "no robot called"),
    ],
)
def test_a_window_that_makes_no_sense_is_refused(client, body, words):
    assert words in client.post("/maintenance/windows", json=body).json()["detail"]


def test_a_nightly_window_keeps_its_local_hours_in_summer():
    night = parse_time("2027-01-04T22:00:00+01:00"), parse_time("2027-01-05T06:00:00+01:00")
    moments = ("01-04T05:00:00+01:00", "07-01T21:59:00+02:00", "07-01T22:00:00+02:00", "07-02T06:00:00+02:00")
    open_at = [is_open(*night, "daily", "Europe/Berlin", parse_time(f"2027-{moment}")) for moment in moments]
    assert open_at == [False, False, True, False]


@both_stores
def test_the_maintenance_log_tells_which_joint_was_repaired(store, client):
    found(store, finding(), finding(robot="r2"))
    repair = {"robot": "r1", "kind": "repair", "joint": 2, "text": "New gearbox", "alarm": 1}
    assert "has no alarm 2" in client.post("/maintenance/log", json={**repair, "alarm": 2}).json()["detail"]
    assert client.post("/maintenance/log", json={**repair, "time": text_later(3600)}).status_code == 422
    ok(client.post("/maintenance/log", json=repair))
    note = ok(client.post("/maintenance/log", json={"robot": "r1", "kind": "note", "time": format_time(MONDAY)}))
    assert [entry["kind"] for entry in ok(client.get("/maintenance/log?robot=r1"))["items"]] == ["repair", "note"]
    ok(client.delete(f"/maintenance/log/{note['id']}"))
    assert events(client)[-1]["data"]["entry"] == note
    with store.read() as db:
        assert [(entry.joint, entry.by) for entry in work_done(db, "repair")] == [(2, "admin")]


@both_stores
def test_repeated_protective_stops_are_an_alarm_and_one_long_stop_is_not(store, client):
    modes = np.ones(600)
    modes[15:200] = modes[300:310] = modes[455:458] = SafetyMode.PROTECTIVE_STOP
    modes[100:105] = np.nan
    frames = frames_of(Table(MONDAY + np.arange(600) * SECOND // 10, ("safety_mode",), modes[:, None]))
    with store.write() as db:
        call_hooks("frames_stored", db, store_frames(db, [prepare(encode(frame)) for frame in frames[:45]]))
    assert alarms(client) == []
    with store.write() as db:
        call_hooks("frames_stored", db, store_frames(db, [prepare(encode(frame)) for frame in frames]))
    assert [(alarm["cause"], alarm["size"], alarm["active"]) for alarm in alarms(client)] == [
        ("protective_stops", 3, True)
    ]
    with store.write() as db:
        clear_stops(db, later(3601))
    assert states(client) == ["returned"]


@both_stores
def test_lost_data_is_an_alarm(store, client):
    def beat(dropped):
        with store.write() as db:
            db.execute(update(edges).values(heartbeat={"spool": {"dropped": dropped, "rejected": 0}}))
            watch_losses(db, time.time_ns())

    with store.write() as db:
        db.execute(insert(edges).values(name="e1", created_ns=0))
        watch_losses(db, time.time_ns())
    beat(0)
    assert alarms(client) == []
    beat(40)
    ok(client.post("/alarms/1/close", json={"verdict": "real"}))
    beat(40)
    assert states(client) == ["closed"]
    with store.write() as db:
        put_aside(db, "ingest", [("r1", b"junk", "not a frame")])
        call_hooks("messages_lost", db, "ingest", Cursor(FRAMES, 0))
    beat(55)
    _, trimmed, spool, aside = alarms(client, cause="data_loss")
    assert "dropped frames" in trimmed["message"]
    assert (spool["size"], aside["message"].endswith("not a frame"), len(announced(client))) == (55, True, 4)


def test_a_scored_robot_is_not_normal_while_a_second_workflow_learns_it(client, store):
    scoring(store, client, ["r1"])
    assert health(client)["status"] == "normal"
    second = chain("centre", "peak", "over", name="second").model_dump(mode="json")
    ok(client.post("/workflows", json={"spec": second, "deploy": True}))
    ok(client.put("/workflows/sample", json={"spec": second | {"name": "sample"}, "base_revision": 1, "deploy": True}))
    with store.write() as db:
        add_model(db, "r1", Baseline(chain("centre", "peak", "over"), None, {}), [], "uploaded", "me", "")
    scoring(store, client, ["r1"])
    robot = health(client)
    assert (robot["status"], robot["activity"], robot["fit"]) == ("check_function", "scoring", "yes")
    assert robot["reasons"][0]["text"].startswith("Workflow second is still learning it")


def test_a_silence_alarm_lasts_until_the_robot_is_back(store, client, tick):
    heard(store, ["r1"], -300, base=tick.base)
    tick(*range(-100, 200, 25))
    tick(200, alive=["r1"])
    (alarm,) = alarms(client)
    assert (alarm["active"], parse_time(alarm["end"]) - parse_time(alarm["start"])) == (False, 500 * SECOND)
