"""One simulated shift on the Helm install, disturbed as it runs, and then the same data scored in the other two ways.

The path is RTDE, the edge's pod, HTTPS, Kafka, two stages' pods (one from another image), TimescaleDB and the API.
Other robots send all the while, as the load on an upgrade that replaces every pod of our images.
"""

import json
import time
from collections import Counter
from types import SimpleNamespace

import httpx
import numpy as np
import polars as pl
import pytest

from jointwatch import codec
from jointwatch.channels import joint_channels
from jointwatch.log import FRAMES, Message, open_log
from jointwatch.tables import SECOND, concatenate
from jointwatch_services.times import parse_time
from jointwatch_simulator import Fleet, Robot
from jointwatch_simulator.servers.rtde import RtdeServer
from tests.cluster import images
from tests.cluster.installation import OURS, wait
from tests.cluster.node import NODE
from tests.services.support import Served, ok
from tests.support import ROOT, jointwatch

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(1_800)]

ROBOT, NAME = "welder", "shift"
OTHERS = [f"press-{number}" for number in range(1, 12)]
SPEC = {
    "name": NAME,
    "robots": {"names": [ROBOT]},
    "baseline_minutes": 0,
    "nodes": [
        {"id": "robot", "operator": "source"},
        {"id": "diagnose", "operator": "diagnosis"},
        {
            "id": "shoulder",
            "operator": "motor-load",
            "image": images.EXAMPLE,
            "params": {"joint": 2, "rated_current": 11, "time_constant": 3},
        },
        {"id": "report", "operator": "report"},
    ],
    "links": [
        {"from": "robot", "to": "diagnose"},
        {"from": "robot", "to": "shoulder"},
        {"from": "diagnose.findings", "to": "report.findings"},
        {"from": "shoulder.findings", "to": "report.findings"},
    ],
}
PUSHES = 4
MEASURED = [channel for quantity in ("position", "velocity", "current") for channel in joint_channels(quantity, 6)]
LIVE = "frames JOIN streams ON streams.id = stream_id WHERE streams.name = 'controller' AND frames.start_ns > %s"


def simulated(occasion):
    return Robot("ur10e", "welding", rate_hz=125, occasion=occasion)


def findings_of(get):
    return sorted(
        get(f"/findings?robot={ROBOT}")["items"], key=lambda found: (parse_time(found["start"]), found["cause"])
    )


def by_name(pods):
    return {pod["metadata"]["name"]: pod["spec"]["containers"][0]["image"] for pod in pods}


@pytest.fixture(scope="module")
def shift(plant, tmp_path_factory):
    shift = SimpleNamespace(folder=tmp_path_factory.mktemp("shift"))
    history = plant.import_history(ROBOT, simulated(occasion=1), 120, shift.folder)
    plant.post("/workflows", json={"spec": SPEC, "deploy": True})
    job = plant.learn(NAME, ROBOT, history)
    assert job["result"], job
    shift.model = shift.folder / "model"
    shift.model.write_bytes(plant.request("GET", f"/models/{job['result']['model']}/file").raise_for_status().content)
    wait(lambda: plant.is_ready(NAME))

    def found(cause, ongoing=None):
        return [f for f in findings_of(plant.get) if f["cause"] == cause and ongoing in (None, f["ongoing"])]

    def push():
        time.sleep(5)  # so that each is a collision of its own
        fleet.inject(ROBOT, "collision,size=200")

    def all_stored_since(time_ns):
        return len(plant.query(f"SELECT DISTINCT stream_id FROM {LIVE}", time_ns)) == len(robots)

    robots = {ROBOT: simulated(occasion=2)} | {name: Robot(seed=n, rate_hz=125) for n, name in enumerate(OTHERS, 1)}
    shift.start_ns, shift.sent, entries = time.time_ns() - 60 * SECOND, {name: [] for name in robots}, []
    with Fleet(robots, tick_s=0.1) as fleet:
        for name in robots:
            fleet.subscribe(name, shift.sent[name].append)
            server = fleet.serve(name, RtdeServer(NODE))
            entries.append({"name": name, "url": server.url, "arm": "ur10e", "options": {"silence_s": 60}})
        plant.start_edge(entries)
        wait(lambda: all_stored_since(shift.start_ns))
        wait(lambda: "scoring" in [row["state"] for row in plant.get("/coverage")["items"] if row["robot"] == ROBOT])
        calm_ns = time.time_ns()
        push()
        wait(lambda: found("collision"))

        # Both stages are disturbed while they are in the middle of a finding, whose onset they must remember.
        fleet.inject(ROBOT, "payload,size=10")
        wait(lambda: found("payload", ongoing=True) and found("overheating", ongoing=True))
        shift.stages = plant.pods(f"jointwatch.io/workflow={NAME}")
        plant.kubectl("delete", "pod", "--selector=jointwatch.io/stage=diagnose", "--now", "--wait=false")
        plant.crash(NAME, "shoulder")
        push()
        wait(lambda: len(found("collision")) == 2)

        fleet.clear(ROBOT, "payload")
        push()
        shift.before_upgrade = by_name(plant.pods(OURS))
        plant.upgrade(f"image.tag={images.NEXT}")
        wait(lambda: images.OPERATOR not in by_name(plant.pods(OURS)).values())
        wait(lambda: found("payload", ongoing=False) and found("overheating", ongoing=False))
        push()
        wait(lambda: len(found("collision", ongoing=False)) >= PUSHES)
        end_ns = time.time_ns()
        wait(lambda: all_stored_since(end_ns))
        plant.kubectl("delete", "pod", "edge", "--now")

    shift.disturbed, shift.findings = (calm_ns, end_ns), findings_of(plant.get)
    stored = plant.query(f"SELECT data FROM {LIVE} AND robot = %s ORDER BY frames.start_ns", shift.start_ns, ROBOT)
    shift.frames = [data for (data,) in stored]
    return shift


@pytest.fixture
def example_installed(tmp_path_factory, monkeypatch):
    """Makes the example's operator known to the commands that a test starts, as installing it would."""
    example, about = ROOT / "examples" / "motor-load", tmp_path_factory.mktemp("site") / "motor_load-1.dist-info"
    about.mkdir()
    (about / "METADATA").write_text("Name: motor-load\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[jointwatch.operators]\nmotor-load = motor_load:MotorLoad\n")
    monkeypatch.setenv("PYTHONPATH", f"{about.parent}:{example}", prepend=":")


def test_each_fault_arrives_as_one_alarm_from_pods_of_two_images(plant, shift):
    assert set(by_name(shift.stages).values()) == {images.OPERATOR, images.EXAMPLE}
    causes = Counter((found["node"], found["cause"]) for found in shift.findings if found["level"] == "alarm")
    assert causes == {("diagnose", "collision"): PUSHES, ("diagnose", "payload"): 1, ("shoulder", "overheating"): 1}
    alarms = [alarm for alarm in plant.get("/alarms")["items"] if alarm["cause"] in ("payload", "overheating")]
    assert sorted((alarm["cause"], alarm["robot"], alarm["occurrences"]) for alarm in alarms) == [
        ("overheating", ROBOT, 1),
        ("payload", ROBOT, 1),
    ]
    assert plant.get("/alarms", cause="payload")["items"][0]["size"] == pytest.approx(10, rel=0.1)


def test_the_stages_really_were_deleted_and_killed(plant, shift):
    (deleted,) = (name for name, image in by_name(shift.stages).items() if image == images.OPERATOR)
    assert deleted not in shift.before_upgrade
    (killed,) = plant.pods("jointwatch.io/stage=shoulder")
    assert killed["status"]["containerStatuses"][0]["lastState"]["terminated"]["exitCode"] == 137


def test_the_upgrade_replaced_every_pod_but_that_of_the_users_own_image(plant, shift):
    after = by_name(plant.pods(OURS))
    assert [after[name] for name in after.keys() & shift.before_upgrade.keys()] == [images.EXAMPLE]
    assert set(after.values()) == {images.EXAMPLE, *map(images.next_of, (images.PLATFORM, images.OPERATOR))}


def test_every_frame_is_in_a_hypertable_once(plant, shift):
    assert ("frames",) in plant.query("SELECT hypertable_name FROM timescaledb_information.hypertables")
    assert [codec.peek(frame).sequence for frame in shift.frames] == list(range(len(shift.frames)))


def test_every_sample_that_a_robot_sent_is_read_back_once_and_unchanged(plant, shift):
    for robot, tables in shift.sent.items():
        sent = concatenate(tables)
        stored = pl.read_parquet(plant.export(robot, shift.start_ns, time.time_ns()), columns=MEASURED).to_numpy()
        # The edge gives samples its own clock's times, so the first is found by its values.
        (first,) = np.flatnonzero((sent.columns(MEASURED) == stored[0]).all(axis=1))
        heard = sent.rows(slice(first, first + len(stored)))
        assert heard.times[0] < shift.disturbed[0] < shift.disturbed[1] - SECOND < heard.times[-1]
        np.testing.assert_array_equal(stored, heard.columns(MEASURED), err_msg=robot)


def test_undisturbed_local_processes_give_the_same_findings_under_the_same_ids(shift, tmp_path, example_installed):
    with Served(tmp_path / "data", default_workflow="none", allowed_images=images.EXAMPLE) as local:
        ok(local.client.post("/robots", json={"name": ROBOT, "arm": "ur10e"}))
        ok(local.client.post("/workflows", json={"spec": SPEC, "deploy": True}))
        ok(local.client.post("/models", params={"workflow": NAME, "robot": ROBOT}, content=shift.model.read_bytes()))
        with open_log(f"sqlite:///{local.data_dir}/log.db") as log:
            log.append(FRAMES, [Message(ROBOT, frame) for frame in shift.frames])

        def ended():
            findings = findings_of(lambda path: ok(local.client.get(path)))
            return len([found for found in findings if not found["ongoing"]]) >= PUSHES + 2 and findings

        fields = ("id", "node", "cause", "joint", "start", "end", "level")
        for ours, theirs in zip(wait(ended), shift.findings, strict=True):
            assert [ours[field] for field in fields] == [theirs[field] for field in fields]
            assert ours["size"] == pytest.approx(theirs["size"])


def test_check_gives_the_same_findings(plant, shift, example_installed):
    first_ns, last_ns = codec.peek(shift.frames[0]).start_ns, codec.peek(shift.frames[-1]).end_ns
    recording = shift.folder / "shift.parquet"
    recording.write_bytes(plant.export(ROBOT, first_ns - SECOND, last_ns + SECOND))
    checked = jointwatch("check", recording, "--model", shift.model, "--json")
    assert checked.returncode == 1, checked.stderr
    (file,) = json.loads(checked.stdout)["files"]
    by_check = sorted(file["findings"] + file["watch"], key=lambda found: (found["start_s"], found["cause"]))
    for ours, theirs in zip(by_check, shift.findings, strict=True):
        seconds = [(parse_time(theirs[moment]) - first_ns) / SECOND for moment in ("start", "end")]
        assert (ours["cause"], ours["joint"], ours["message"]) == (theirs["cause"], theirs["joint"], theirs["message"])
        assert [ours["start_s"], ours["end_s"]] == pytest.approx(seconds, abs=0.001)
        assert ours["size"] == pytest.approx(theirs["size"])


def test_every_service_and_stage_has_metrics(plant, shift):
    pods = plant.pods(OURS)
    components = set()
    for pod in pods:
        if "deletionTimestamp" not in pod["metadata"]:
            port = pod["metadata"]["annotations"]["prometheus.io/port"]
            assert "jointwatch_" in httpx.get(f"http://{pod['status']['podIP']}:{port}/metrics", trust_env=False).text
            components.add(pod["metadata"]["labels"]["app.kubernetes.io/component"])
    assert len(components) == 5


def test_kubectl_delete_takes_the_pods_away_and_shows_in_the_api(plant, shift):
    plant.kubectl("delete", "workflows.jointwatch.io", NAME)
    wait(lambda: plant.get(f"/workflows/{NAME}/status")["state"] == "draft")
    wait(lambda: not plant.pods(f"jointwatch.io/workflow={NAME}"))
