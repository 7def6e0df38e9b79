"""An engineer's whole story on the Helm install: the editor, training through Celery, `kubectl apply`, an alarm.

Each workflow has a simulated robot of its own name, and settings that make its network quick to train.
"""

import time

import pytest
from playwright.sync_api import expect

from jointwatch.frames import cut
from jointwatch.names import MAIN_STREAM
from jointwatch.tables import SECOND
from jointwatch_services.times import format_time, parse_time
from jointwatch_simulator import Robot
from jointwatch_workflows.templates import load_workflow
from tests.cluster.installation import PATIENCE_S, wait
from tests.web.browser import choose, press
from tests.web.editing import confirm, connect, drop, menu, middle, node, settings

pytestmark = [pytest.mark.cluster, pytest.mark.timeout(1_800)]

WIDE = {"width": 1920, "height": 1080}
BUILT = "built-by-hand"
SETTINGS = {
    "optics-trajectories": {},
    BUILT: {
        "ae-dtw": {"window": 24, "step": 24, "filters": 16, "epochs": 10},
        "threshold": {"delay": 0.5, "release": 30},
    },
    "transformer-sd": {
        "resample": {"rate": 10},
        "detect": {"history": 4, "horizon": 16, "patch": 2, "trend": 15, "encoders": 1, "decoders": 1}
        | {"epochs": 20, "learning_rate": 0.01},
    },
}
DECIDER = {BUILT: "threshold", "transformer-sd": "persist", "optics-trajectories": "decide"}
HEALTHY_S = 60


def simulated(occasion):
    return Robot("ur10e", "pick-and-place", seed=3, rate_hz=50, occasion=occasion)


@pytest.fixture(scope="module")
def histories(plant, tmp_path_factory):
    folder = tmp_path_factory.mktemp("histories")
    return {name: plant.import_history(name, simulated(occasion=1), 330, folder) for name in SETTINGS}


@pytest.fixture(scope="module")
def untrained(plant, histories):
    """A job that the chart's default worker was given."""
    spec = load_workflow("ae-dtw").model_dump(mode="json")
    plant.post("/workflows", json={"spec": spec | {"name": "too-soon"}})
    return plant.learn("too-soon", BUILT, histories[BUILT])


@pytest.fixture(scope="module")
def trainer(plant, untrained):
    plant.training_image.result()
    plant.upgrade("worker.training=true")


def start_from(page, card, name):
    page.goto("/workflows")
    page.get_by_role("button").filter(has=page.get_by_text(card, exact=True)).click()
    page.get_by_role("dialog").get_by_label("Name").fill(name)
    confirm(page, "Create")
    choose(page, "These robots", name)
    page.keyboard.press("Escape")


def build_chain(page):
    (left, y), (right, _) = (middle(node(page, id)) for id in ("robot", "report"))
    for share, title in enumerate(["Wavelet denoising", "Normalise", "AE-DTW", "Calibrated threshold"]):
        drop(page, title, (left + share * (right - left) / 3, y + 220))
    connect(page, "robot.out", "wavelet-denoise.in")
    connect(page, "wavelet-denoise.out", "normalise.in")
    connect(page, "normalise.out", "ae-dtw.in")
    connect(page, "ae-dtw.scores", "threshold.in")
    connect(page, "threshold.findings", "report.findings")


def set_and_learn(page, name):
    for id, params in SETTINGS[name].items():
        panel = settings(page, id)
        for param, value in params.items():
            panel.get_by_label(param.replace("_", " ").capitalize(), exact=True).fill(str(value))
    expect(page.get_by_role("tab", name="No problems")).to_be_visible()
    press(page, "Learn")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("combobox", name="Robot")).to_have_value(name)
    press(dialog, "Choose all that is shown")
    dialog.get_by_role("button", name="Learn from").click()
    outcome = dialog.get_by_role("region", name="Learnt").or_(dialog.get_by_role("alert"))
    outcome.wait_for(timeout=1_000 * PATIENCE_S)
    expect(outcome).to_contain_text("Ready, not deployed")
    confirm(page, "Done")


def export_resource(page):
    menu(page, "Export")
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("Kubernetes resource").click()
    expect(dialog).to_contain_text("kind: Workflow")
    with page.expect_download() as download:
        dialog.get_by_role("link", name="Download").click()
    return download.value.path().read_text()


def send_a_faulty_run(plant, name):
    """Faster than real time: a healthy minute, then one with a load. Gives the time at which that began."""
    robot = simulated(occasion=2)
    robot.now_ns = time.time_ns() - 2 * HEALTHY_S * SECOND
    onset_ns = robot.inject("payload,size=12", after_s=HEALTHY_S)
    for frame in cut(robot.advance(2 * HEALTHY_S), name, MAIN_STREAM, epoch=1, seconds=5):
        table = frame.table
        samples = {
            "times": [format_time(time_ns) for time_ns in table.times.tolist()],
            "channels": dict(zip(table.channels, table.values.T.tolist(), strict=True)),
        }
        plant.post(f"/robots/{name}/telemetry", json=samples | {"epoch": frame.epoch, "sequence": frame.sequence})
    return onset_ns


def test_a_worker_with_no_torch_names_the_value_to_set(untrained):
    assert untrained["state"] == "failed"
    assert "worker.training=true" in untrained["error"]


@pytest.mark.parametrize(
    "name",
    ["optics-trajectories", *(pytest.param(name, marks=pytest.mark.training) for name in (BUILT, "transformer-sd"))],
)
def test_it_is_made_in_the_editor_trained_applied_and_raises_its_alarm(plant, histories, visit, name, request):
    if request.node.get_closest_marker("training"):
        request.getfixturevalue("trainer")
    page = visit(plant, "/", viewport=WIDE, ignore_https_errors=True)
    start_from(page, "Blank" if name == BUILT else name, name)
    if name == BUILT:
        build_chain(page)
    set_and_learn(page, name)
    resource = export_resource(page)
    page.goto("about:blank")  # Chromium drops its requests when a pod's network appears

    assert plant.get(f"/workflows/{name}/status")["state"] == "draft"
    plant.kubectl("apply", "--filename=-", input=resource)
    wait(lambda: plant.is_ready(name))
    nodes = {one["id"]: one for one in plant.get(f"/workflows/{name}")["deployed_spec"]["nodes"]}
    assert all(params.items() <= nodes[id]["params"].items() for id, params in SETTINGS[name].items())

    onset_ns = send_a_faulty_run(plant, name)
    (alarm,) = wait(lambda: plant.get("/alarms", robot=name, cause="unknown")["items"])
    assert [(found["workflow"], found["node"]) for found in alarm["findings"]] == [(name, DECIDER[name])]
    # A score is for a whole window or cycle, which may have begun before the load did.
    assert -12 < (parse_time(alarm["start"]) - onset_ns) / SECOND < 30
    assert [job["state"] for job in plant.get("/jobs", workflow=name)["items"]] == ["succeeded"], "it learnt again"
