"""Workflows and baselines, on `jointwatch serve` with one simulated robot."""

import re

import pytest
import yaml
from playwright.sync_api import expect

from tests.services.support import Served, ok
from tests.support import eventually
from tests.web.browser import PHONE, assert_accessible, choose, drag, drag_over_plot, press
from tests.web.editing import Sender, confirm, connect, drop, links, menu, middle, node, port, settings, tab

pytestmark = pytest.mark.timeout(600)


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    with Served(tmp_path_factory.mktemp("editor") / "data", default_workflow="none", workers=1) as served:
        yield served


@pytest.fixture(scope="module")
def arm(server):
    (sender := Sender(server, "arm-1")).send(150)
    return sender


def hot(name, **params):
    limit = {"id": "limit", "operator": "limits", "params": {"channels": ["temperature.*"], "high": 90} | params}
    return {
        "name": name,
        "nodes": [{"id": "robot", "operator": "source"}, limit, {"id": "report", "operator": "report"}],
        "links": [{"from": "robot", "to": "limit"}, {"from": "limit", "to": "report"}],
    }


@pytest.fixture
def edit(server, arm, visit):
    """`edit(spec)` saves a workflow and opens it. Whatever a test deployed is stopped after it."""

    def open_editor(spec, **options):
        ok(server.client.post("/workflows", json={"spec": spec}))
        return visit(server, f"/workflows/{spec['name']}", **options)

    yield open_editor
    for workflow in ok(server.client.get("/workflows"))["items"]:
        if workflow["deployed"]:
            ok(server.client.post(f"/workflows/{workflow['name']}/suspend"))


def saved(server, name):
    return ok(server.client.get(f"/workflows/{name}"))


def save(page, server, name):
    """The nodes that the server then has, by id."""
    press(page, "Save")
    expect(page.get_by_role("status", name="Draft")).to_contain_text("Saved as")
    return {one["id"]: one for one in saved(server, name)["spec"]["nodes"]}


@pytest.mark.usefixtures("edit")
def test_a_workflow_is_built_tried_learnt_and_deployed_and_its_alarm_acknowledged(server, arm, visit):
    page = visit(server, "/workflows")
    dialog = page.get_by_role("dialog")
    expect(page.get_by_role("button", name="pca-monitor")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Blank").click()
    dialog.get_by_label("Name").fill("My arm")
    confirm(page, "Create")

    (left, y), (right, _) = middle(node(page, "robot")), middle(node(page, "report"))
    drop(page, "Fill short gaps", (left + (right - left) / 3, y))
    drop(page, "Diagnosis", (left + 2 * (right - left) / 3, y))
    expect(node(page, "diagnosis")).to_contain_text("Link signal to it")
    connect(page, "robot.out", "fill-gaps.in")
    connect(page, "fill-gaps.out", "diagnosis.in")
    connect(page, "diagnosis.findings", "report.findings")
    connect(page, "diagnosis.scores", "report")
    expect(page.get_by_role("tab", name="No problems")).to_be_visible()

    node(page, "fill-gaps").dblclick()
    sheet = page.get_by_role("tabpanel")
    expect(sheet.get_by_role("figure", name="Current", exact=True)).to_have_attribute(
        "data-points", re.compile(r"\d{4}")
    )
    assert saved(server, "my-arm")["revision"] == 1
    assert_accessible(page)

    press(page, "Learn")
    drag_over_plot(dialog.get_by_role("figure", name="Current"), 0.03, 0.97)
    dialog.get_by_role("button", name="Learn from 2 min").click()
    expect(dialog.get_by_role("list", name="It can reveal")).to_contain_text("Friction", timeout=200_000)
    assert_accessible(page)
    confirm(page, "Done")
    press(page, "Deploy")
    expect(dialog).to_contain_text("It will watch 1 robot: arm-1.")
    confirm(page, "Deploy")
    expect(node(page, "diagnosis")).to_contain_text("/s")

    arm.robot.inject("friction,joint=2,size=70", after_s=5)
    arm.send(40)
    arm.robot.clear()
    expect(sheet).to_contain_text("Scoring")
    press(page, "Back-test")
    expect(sheet).to_contain_text(re.compile(r"would have raised 1 alarm.*friction.* joint 2"))
    settings(page, "diagnosis")
    assert_accessible(page)

    page.get_by_role("link", name="Alarms").click()
    page.get_by_role("link", name=re.compile("friction.* joint 2")).click()
    history = page.get_by_role("region", name="History")
    expect(history).to_contain_text("Raised")
    press(page, "Acknowledge")
    expect(history).to_contain_text("Acknowledged by admin")


def test_an_unconfigured_node_shows_what_the_api_refuses_and_a_failing_one_its_error(server, arm, edit):
    page = edit(hot("unset"))
    x, y = middle(node(page, "limit"))
    drop(page, "Arithmetic", (x, y + 160))
    connect(page, "robot.out", "arithmetic")
    expect(node(page, "arithmetic")).to_contain_text("Formula: fill this in")
    expect(page.get_by_role("tab", name="1 problem")).to_be_visible()
    press(page, "Deploy")
    expect(page.get_by_role("tabpanel")).to_contain_text("Formula: fill this in")
    assert_accessible(page)
    save(page, server, "unset")
    refused = server.client.post("/workflows/unset/deploy").json()["problems"]
    assert [(one["node"], one["field"]) for one in refused] == [("arithmetic", "params.formula")]

    settings(page, "arithmetic").get_by_role("combobox", name="Formula").fill("pressure + 1")
    expect(page.get_by_role("tab", name="No problems")).to_be_visible()
    press(page, "Deploy")
    confirm(page, "Deploy")
    arm.send(3)
    expect(node(page, "arithmetic")).to_contain_text(re.compile("Fails on 1 robot.*pressure"))
    assert_accessible(page)


def test_undo_does_not_confuse_what_is_deployed(server, edit):
    page = edit(hot("undone"))
    press(page, "Deploy")
    confirm(page, "Deploy")
    settings(page, "limit").get_by_label("Delay").press_sequentially("0.5")
    press(page, "Deploy")
    expect(page.get_by_role("dialog")).to_contain_text("Delay: 3 s (default) → 0.5 s")
    confirm(page, "Deploy")
    deploy, mark = page.get_by_role("button", name="Deploy"), page.get_by_role("img", name="Not deployed")
    expect(deploy).to_be_disabled()

    press(page, "Undo")
    expect(mark).to_have_count(1)
    expect(tab(page, "1 change")).to_contain_text("Delay: 0.5 s → 3 s (default)")
    assert saved(server, "undone")["deployed_spec"]["nodes"][1]["params"]["delay"] == 0.5
    press(page, "Redo")
    expect(mark).to_have_count(0)
    expect(deploy).to_be_disabled()

    menu(page, "Roll back")
    confirm(page, "Roll back")
    expect(page.get_by_role("tabpanel")).to_contain_text(re.compile(r"From revision 1.*3 s \(default\) → 0.5 s"))
    tab(page, "Revisions").get_by_role("button", name="Use as the draft").last.click()
    expect(mark).to_have_count(0)
    menu(page, "Stop")
    confirm(page, "Stop")
    expect(page.get_by_text("Stopped", exact=True)).to_be_visible()


def test_a_stale_draft_is_refused_and_kept_and_can_be_combined(server, edit):
    page = edit(hot("shared"), tolerate=["412"])
    settings(page, "limit").get_by_label("Delay").fill("7")
    ok(server.client.put("/workflows/shared", json={"spec": hot("shared", high=70), "base_revision": 1}))
    press(page, "Save")
    expect(page.get_by_text("Someone else has saved revision 2")).to_be_visible()
    assert "delay" not in saved(server, "shared")["spec"]["nodes"][1]["params"]

    page.reload()
    expect(settings(page, "limit").get_by_label("Delay")).to_have_value("7")
    press(page, "Compare")
    expect(page.get_by_role("region", name="Their changes")).to_contain_text("High: 90 → 70")
    assert_accessible(page)
    confirm(page, "Combine both")
    assert save(page, server, "shared")["limit"]["params"] == {"channels": ["temperature.*"], "high": 70, "delay": 7}


def test_ports_that_do_not_fit_refuse_and_say_why(edit):
    page = edit(hot("refusing"))
    x, y = middle(node(page, "limit"))
    drop(page, "Statistics", (x, y + 160))
    connect(page, "robot.out", "statistics.in")
    notice = page.get_by_role("application").get_by_role("alert")
    expect(notice).to_contain_text(re.compile("takes segments, but Robot signals gives signal.*between them: .*Window"))

    (x1, y1), (x2, y2) = middle(port(page, "robot.out")), middle(port(page, "limit.in"))
    drop(page, "Smooth", ((x1 + x2) / 2, (y1 + y2) / 2))
    expect(links(page)).to_have_count(3)
    drop(page, "Detrend", (x, y - 160))
    connect(page, "smooth.out", "detrend.in")
    connect(page, "detrend.out", "smooth.in")
    expect(notice).to_contain_text("loop")
    expect(links(page)).to_have_count(4)


def test_the_keyboard_alone_builds_copies_moves_and_deletes(server, edit):
    page = edit(hot("keys"))
    node(page, "robot").press("Enter")
    for id in ("smooth", "window"):
        page.keyboard.press("/")
        page.keyboard.type(id)
        page.keyboard.press("Enter")
        expect(node(page, id)).to_be_focused()
    expect(links(page)).to_have_count(4)
    page.keyboard.press("Control+c")
    page.keyboard.press("Control+v")
    choose(settings(page, "window-2"), "Signal from", "robot.out")
    expect(links(page)).to_have_count(5)
    before = save(page, server, "keys")

    settings(page, "smooth")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Delete")
    expect(links(page)).to_have_count(3)
    page.keyboard.press("Control+z")
    x, y = middle(node(page, "window"))
    drag(page, (x, y), (x - 30, y + 60))
    after = save(page, server, "keys")
    assert after["smooth"]["position"]["y"] == before["smooth"]["position"]["y"] + 10
    assert after["window"]["position"]["y"] > before["window"]["position"]["y"]
    assert len(saved(server, "keys")["spec"]["links"]) == 5


def test_every_shape_of_parameter_has_a_field_that_gives_the_right_type(server, edit):
    operators = {"limit": "limits", "slope": "differentiate", "pose": "cycles-by-pose", "fit": "piecewise-regression"}
    page = edit({"name": "forms", "nodes": [{"id": id, "operator": name} for id, name in operators.items()]})
    panel = settings(page, "limit")
    panel.get_by_role("combobox", name="Channels").fill("current.2")
    page.keyboard.press("Enter")
    page.keyboard.press("Escape")
    panel.get_by_label("Low", exact=True).press_sequentially("-1.05")
    panel.get_by_label("Delay").fill("soon")
    expect(panel).to_contain_text("It should be a valid number")
    panel.get_by_label("Delay").fill("")
    choose(panel, "Cause", "friction")
    choose(panel, "Runs", "At the edge")
    panel.get_by_label("Name", exact=True).fill("pose")
    expect(panel).to_contain_text("Another node has this name")
    panel.get_by_label("Name", exact=True).fill("amps")
    page.keyboard.press("Enter")
    settings(page, "slope").get_by_label("Keep").uncheck()
    settings(page, "pose").get_by_label("Pose", exact=True).fill("0, 1.5, 0")
    settings(page, "fit").get_by_role("combobox", name="Models").press("Backspace")
    nodes = save(page, server, "forms")
    assert nodes["amps"]["placement"] == "edge"
    assert {id: one["params"] for id, one in nodes.items()} == {
        "amps": {"channels": ["current.2"], "low": -1.05, "cause": "friction"},
        "slope": {"keep": False},
        "pose": {"pose": [0, 1.5, 0]},
        "fit": {"models": ["linear", "quadratic"]},
    }


def test_a_resource_goes_out_and_comes_back_and_a_viewer_can_only_look(server, edit, visit):
    page = edit(hot("travels"), tolerate=["422"])
    dialog = page.get_by_role("dialog")
    menu(page, "Export")
    dialog.get_by_text("Kubernetes resource").click()
    expect(dialog).to_contain_text("kind: Workflow")
    with page.expect_download() as download:
        dialog.get_by_role("link", name="Download").click()
    resource = yaml.safe_load(download.value.path().read_text())
    resource["spec"]["nodes"][1]["params"]["high"] = 55
    confirm(page, "Close")
    menu(page, "Import")
    dialog.get_by_label("YAML").fill("nodes: [")
    press(dialog, "Replace the draft")
    expect(dialog).to_contain_text("Line 1")
    dialog.get_by_label("YAML").fill(yaml.safe_dump(resource))
    confirm(page, "Replace the draft")
    assert save(page, server, "travels")["limit"]["params"]["high"] == 55

    token = ok(server.client.post("/tokens", json={"name": "looks", "role": "viewer"}))["token"]
    page = visit(server, "/workflows/travels", token=token)
    expect(settings(page, "limit").get_by_label("High", exact=True)).to_be_disabled()
    page.keyboard.press("Delete")
    expect(page.get_by_role("button", name=re.compile("Deploy|Save"))).to_have_count(0)
    expect(links(page)).to_have_count(2)


@pytest.mark.usefixtures("edit")
def test_a_baseline_is_chosen_promoted_and_rolled_back_and_its_job_listed(server, visit):
    spec = next(one for one in ok(server.client.get("/templates"))["items"] if one["name"] == "pca-monitor")
    ok(server.client.post("/workflows", json={"spec": spec | {"baseline_minutes": 1}, "deploy": True}))
    first, *_ = eventually(lambda: ok(server.client.get("/models?workflow=pca-monitor"))["items"])

    def active():
        return [one["version"] for one in ok(server.client.get("/models?workflow=pca-monitor&active=true"))["items"]]

    page = visit(server, "/models?workflow=pca-monitor")
    expect(page.get_by_role("row", name="version 1")).to_contain_text("In use")
    page.get_by_role("link", name="Learn a baseline").click()
    for shares in ((0.05, 0.3), (0.2, 0.4), (0.5, 0.7)):
        drag_over_plot(page.get_by_role("figure", name="Current"), *shares)
    expect(page.get_by_role("group", name=re.compile(r"^Range \d"))).to_have_count(2)
    page.get_by_role("button", name="Learn from").click()
    learnt = page.get_by_role("region", name="Learnt")
    expect(learnt).to_contain_text("Not promoted")
    assert active() == [1]
    assert_accessible(page)
    press(learnt, "Promote")
    expect(learnt).to_contain_text("In use")
    assert active() == [2]
    learnt.get_by_role("link", name="Open it").click()
    press(page, "Roll back")
    confirm(page, "Roll back")
    expect(page).to_have_url(re.compile(f"/models/{first['id']}$"))
    assert active() == [1]
    assert_accessible(page)

    page.set_viewport_size(PHONE)
    for path, words in {"/jobs": "Learn a baseline · pca-monitor", "/models": "Not promoted"}.items():
        page.goto(path)
        expect(page.get_by_role("main")).to_contain_text(words)
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), path


def test_a_proposal_shows_its_back_test_and_is_accepted(server, edit):
    (arm := Sender(server, "arm-2")).send(130)
    spec = next(one for one in ok(server.client.get("/templates"))["items"] if one["name"] == "diagnosis")
    page = edit(spec | {"baseline_minutes": 2, "robots": {"names": ["arm-2"]}})
    press(page, "Deploy")
    expect(page.get_by_role("dialog")).to_contain_text("1 robot has no baseline for it yet")
    confirm(page, "Deploy")
    first, *_ = eventually(lambda: ok(server.client.get("/models?robot=arm-2&workflow=diagnosis"))["items"])
    page.goto(f"/models/{first['id']}")
    press(page, "Confirm")
    confirm(page, "Confirm")
    expect(page.get_by_role("region", name="Where it came from")).to_contain_text("by admin")

    eventually(lambda: ok(server.client.get("/workflows/diagnosis/status"))["state"] == "running")
    arm.robot.inject("payload,size=1.5", after_s=5)
    arm.send(40)
    alarm, *_ = eventually(lambda: ok(server.client.get("/alarms?robot=arm-2&cause=payload"))["items"])
    ok(server.client.post(f"/alarms/{alarm['id']}/close", json={"verdict": "expected"}))
    menu(page, "from verdicts")
    confirm(page, "Close")
    proposal = page.get_by_role("region", name="Proposed for arm-2").first
    expect(proposal).to_contain_text(re.compile("quiets 1 of 1 harmless alarm.*Expected change.*Raised.*Quiet"))
    assert_accessible(page)
    page.goto("/robots/arm-2")
    page.get_by_role("link", name="A better baseline is proposed").click()
    press(proposal, "Accept")
    expect(page.get_by_role("row", name="diagnosis, version 1")).to_contain_text("Replaced")
