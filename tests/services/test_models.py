import threading

import pytest
from sqlalchemy import select, update

from jointwatch.frames import cut
from jointwatch.tables import SECOND
from jointwatch_services.jobs import service as jobs
from jointwatch_services.jobs.execution import execute
from jointwatch_services.models.first_baselines import advance
from jointwatch_services.retention.tables import holds
from jointwatch_services.telemetry.tables import streams
from jointwatch_services.telemetry.writing import import_frames
from jointwatch_services.times import format_time
from jointwatch_workflows.baselines import Baseline
from jointwatch_workflows.learning import learn
from jointwatch_workflows.recordings import Recording
from tests.services.support import both_stores, ok
from tests.workflows.conftest import sample_operators  # noqa: F401
from tests.workflows.samples import START, chain, signal


def spec(minutes=1, **nodes):
    return chain("centre", "peak", "calibrated", **nodes).model_dump(mode="json") | {"baseline_minutes": minutes}


def span(first, last):
    return {"start": format_time(START + first * SECOND), "end": format_time(START + last * SECOND)}


@pytest.fixture
def arrive(store):
    """Store r1's signal for these seconds, as if it had come from an edge."""

    def arrive(first, last, level=0.0):
        table = signal(last - first, [(0, last)], level, START + first * SECOND)
        import_frames(store, list(cut(table, "r1", "controller", first)))
        with store.write() as db:
            db.execute(update(streams).values(received_ns=START, newest_ns=START))

    return arrive


@pytest.fixture
def work(platform):
    """Let the platform look for what to learn, and do every job."""

    def work():
        advance(platform)
        while True:
            with platform.store.read() as db:
                if (job := jobs.next_in_turn(db)) is None:
                    return advance(platform)
            execute(platform, job, threading.Event())

    return work


def models(client):
    return ok(client.get("/models"))["items"][::-1]


def mean_of(client, model):
    return Baseline.decode(client.get(f"/models/{model['id']}/file").content).models["centre"]["mean"]


def learning(client):
    (one,) = ok(client.get("/coverage"))["items"]
    return one


def result(client, work, route, **body):
    job = ok(client.post(route, json={"robot": "r1", **body}))
    assert client.get(f"{route}/{job['id']}").status_code == 409
    work()
    return ok(client.get(f"{route}/{job['id']}"))


@both_stores
def test_a_new_robot_learns_its_first_baseline_and_never_a_lasting_fault(client, store, arrive, work):
    ok(client.post("/workflows", json={"spec": spec(), "deploy": True}))
    arrive(0, 30)
    work()
    assert (learning(client)["state"], learning(client)["progress"]) == ("learning", 0.45)
    arrive(30, 61)
    work()
    arrive(61, 300, level=9)
    work()
    (model,) = models(client)
    assert (model["origin"], model["active"], model["provisional"], mean_of(client, model)) == (
        "self-learnt",
        True,
        True,
        0,
    )
    assert learning(client)["provisional"]
    assert not ok(client.post(f"/models/{model['id']}/confirm"))["provisional"]
    with store.read() as db:
        assert db.scalar(select(holds.c.end_ns).where(holds.c.owner.startswith("model:"))) > START + 60 * SECOND


def test_data_that_will_not_do_is_tried_again_with_more_and_says_why(client, arrive, work):
    ok(client.post("/workflows", json={"spec": spec(peak={"params": {"rows": 170}}), "deploy": True}))
    arrive(0, 61)
    work()
    assert (models(client), "too little data" in learning(client)["reason"]) == ([], True)
    arrive(61, 201)
    work()
    assert len(models(client)) == 1


@both_stores
def test_later_baselines_wait_for_a_person_and_can_be_rolled_back(client, arrive, work):
    ok(client.post("/workflows", json={"spec": spec(0), "deploy": True}))
    arrive(0, 60)
    arrive(60, 120, level=9)
    work()
    assert "choose healthy data" in learning(client)["reason"]
    for chosen in (span(0, 60), span(60, 120)):
        ok(client.post("/models/learn", json={"workflow": "sample", "robot": "r1", "ranges": [chosen]}))
        work()
    first, second = models(client)
    assert [(one["version"], one["active"], mean_of(client, one)) for one in (first, second)] == [
        (1, True, 0),
        (2, False, 9),
    ]
    ok(client.post(f"/models/{second['id']}/promote"))
    assert client.delete(f"/models/{second['id']}").status_code == 409
    assert ok(client.post(f"/models/{second['id']}/roll-back"))["id"] == first["id"]
    ok(client.delete(f"/models/{second['id']}"))
    assert [(one["id"], one["active"]) for one in models(client)] == [(first["id"], True)]


@pytest.mark.parametrize("change", ["parameter", "arm", "made again", "another workflow"])
def test_a_change_learns_from_the_data_that_was_confirmed_healthy(client, arrive, work, change):
    ok(client.post("/workflows", json={"spec": spec(), "deploy": True}))
    arrive(0, 61)
    work()
    ok(client.post(f"/models/{models(client)[0]['id']}/confirm"))
    arrive(61, 300, level=9)
    changed = {"spec": spec(peak={"params": {"rows": 5}}), "deploy": True}
    if change == "parameter":
        ok(client.put("/workflows/sample", json=changed | {"base_revision": 1}))
    elif change == "arm":
        ok(client.patch("/robots/r1", json={"arm": "ur5e"}))
    elif change == "made again":
        ok(client.delete("/workflows/sample"))
        ok(client.post("/workflows", json=changed))
    else:
        ok(client.post("/workflows", json={"spec": spec() | {"name": "other"}, "deploy": True}))
    work()
    work()
    _, again = models(client)
    assert (again["origin"], again["active"], again["provisional"], mean_of(client, again)) == (
        "relearnt",
        True,
        False,
        0,
    )


def test_a_model_from_the_command_line_is_taken_if_it_fits(client, arrive):
    ok(client.post("/workflows", json={"spec": spec(0)}))
    arrive(0, 1)

    def upload(**nodes):
        baseline = learn(chain("centre", "peak", "calibrated", name="local", **nodes), [Recording.of(signal(60))])
        return client.post("/models", params={"workflow": "sample", "robot": "r1"}, content=baseline.encode())

    assert "other nodes or parameters" in upload(peak={"params": {"rows": 5}}).json()["detail"]
    assert ok(upload(peak={"own_pod": True}))["active"]


def test_any_node_of_an_unfinished_draft_can_be_previewed(client, arrive, work):
    arrive(0, 600, level=2)
    arrive(600, 601, level=50)
    draft = spec(calibrated={"params": {"nonsense": 1}})
    preview = result(client, work, "/previews", spec=draft, output="centre", range=span(0, 601))
    series = preview["series"]
    assert (preview["kind"], series["rows"], len(series["seconds"])) == ("signal", 6_010, 4_000)
    assert max(series["values"][0]) == pytest.approx(48, abs=0.1)
    assert "same range" in preview["notes"][0]
    refused = client.post("/previews", json={"robot": "r1", "spec": draft, "output": "calibrated", "range": span(0, 9)})
    assert "node calibrated, params.nonsense" in refused.json()["detail"]


def test_a_back_test_finds_old_faults_and_raises_no_alarm(client, platform, arrive, work):
    ok(client.post("/workflows", json={"spec": spec(), "deploy": True}))
    arrive(0, 61)
    assert (
        "learn one first" in client.post("/backtests", json={"robot": "r1", "spec": spec(), "range": span(0, 9)}).text
    )
    work()
    arrive(61, 70, level=9)
    found = result(client, work, "/backtests", spec=spec(), range=span(0, 100))
    assert (found["alarms"], round(found["seconds"]), max(found["scores"]["values"][0])) == (1, 70, 9)
    assert found["findings"][0]["start"] == format_time(START + 61 * SECOND)
    assert platform.log.read(platform.log.starts("findings")) == []


@pytest.mark.parametrize("seconds", [10, 3_000])
def test_a_preview_draws_no_line_across_a_gap(client, arrive, work, seconds):
    arrive(0, seconds // 2, level=1)
    arrive(seconds // 2 + 3, seconds, level=2)
    series = result(client, work, "/previews", spec=spec(), output="source", range=span(0, seconds))["series"]
    (values,) = series["values"]
    gap = values.index(None)
    assert (set(values[:gap]), set(values[gap + 1 :]), len(values) <= 4_000) == ({1}, {2}, True)
    assert series["seconds"] == sorted(series["seconds"])
