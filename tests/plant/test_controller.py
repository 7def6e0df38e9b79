"""The controller against a real API server, with no more rights than the chart gives it. No pod runs here."""

import base64
import json
from copy import deepcopy

import pytest

from jointwatch_services.access.tokens import identify, revoke_tokens
from jointwatch_services.controller import crd, loops
from jointwatch_services.controller.kube import KubernetesError, Namespace
from jointwatch_services.controller.service import Controller
from jointwatch_services.running import running
from jointwatch_services.workflows.control import DirectControl
from jointwatch_workflows.control import Report
from jointwatch_workflows.documents import API_VERSION, write_document
from jointwatch_workflows.validator import parse
from tests.cluster.images import CHART
from tests.support import ROOT, eventually

IMAGE = "registry.example.com/motor-load:1.0.0"
SPEC = {
    "nodes": [
        {"id": "robot", "operator": "source"},
        {"id": "near", "operator": "motor-load", "image": IMAGE, "params": {"joint": 2, "odd": [None, 0.5, {"a": 1}]}},
        {"id": "far", "operator": "motor-load", "image": IMAGE, "own_pod": True, "replicas": 2},
    ],
    "links": [{"from": "robot", "to": "near"}, {"from": "robot", "to": "far"}],
}
ONE_STAGE = {"nodes": [{"id": "robot", "operator": "source"}]}
_MERGE = {"Content-Type": "application/merge-patch+json"}


class Release:
    """The chart in a namespace of its own, and what a person with kubectl does there."""

    def __init__(self, kubernetes):
        self.kubernetes, self.namespace = kubernetes, kubernetes.new_namespace()
        self.workflows = f"/apis/{API_VERSION}/namespaces/{self.namespace}/workflows"
        self.core, self.apps = (f"{api}/namespaces/{self.namespace}" for api in ("/api/v1", "/apis/apps/v1"))
        self.install()

    def install(self):
        values = "image.registry=localhost,crd.install=false,servers.existingSecret=s,tls.existingSecret=t"
        self.kubernetes.helm("install", "jointwatch", CHART, f"--namespace={self.namespace}", f"--set={values}")
        asked = self.kubernetes.http.post(f"{self.core}/serviceaccounts/jointwatch-controller/token", json={})
        self.kubeconfig = self.kubernetes.write_kubeconfig(self.namespace, asked.json()["status"]["token"])

    def kubectl(self, *arguments, **options):
        return self.kubernetes.kubectl(f"--namespace={self.namespace}", *arguments, **options)

    def apply(self, spec, name="watch", **options):
        resource = {"apiVersion": API_VERSION, "kind": "Workflow", "metadata": {"name": name}, "spec": spec}
        return self.kubectl("apply", "--filename=-", input=resource, **options)

    def patch(self, path, change):
        self.kubernetes.http.patch(path, content=json.dumps(change), headers=_MERGE).raise_for_status()

    def delete(self, path):
        self.kubernetes.http.delete(path).raise_for_status()

    def resource(self, name="watch"):
        return self.kubernetes.get(f"{self.workflows}/{name}")

    def condition(self, kind, name="watch"):
        return next(found for found in self.resource(name)["status"]["conditions"] if found["type"] == kind)

    def deployments(self, name="watch"):
        found = self.kubernetes.get(f"{self.apps}/deployments", labelSelector=f"jointwatch.io/workflow={name}")
        return {item["metadata"]["labels"]["jointwatch.io/stage"]: item for item in found["items"]}

    def path(self, stage):
        return f"{self.apps}/deployments/{self.deployments()[stage]['metadata']['name']}"

    def token(self):
        variable = _container(self.deployments()["near"])["env"][-1]
        path = f"{self.core}/secrets/{variable['valueFrom']['secretKeyRef']['name']}"
        return path, base64.b64decode(self.kubernetes.get(path)["data"]["token"]).decode()


def _container(deployment):
    return deployment["spec"]["template"]["spec"]["containers"][0]


@pytest.fixture(scope="module")
def shared_release(kubernetes):
    return Release(kubernetes)


@pytest.fixture
def release(shared_release, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(shared_release.kubeconfig))
    shared_release.delete(shared_release.workflows)
    return shared_release


@pytest.fixture
def settings(embedded_settings):
    return embedded_settings.model_copy(update={"allowed_images": IMAGE})


@pytest.fixture
def start(platform, monkeypatch):
    """Gives a newly started controller's `reconcile`."""

    def start(release):
        monkeypatch.setenv("KUBECONFIG", str(release.kubeconfig))
        return Controller(platform, Namespace(release.namespace), "jointwatch-stage").reconcile

    return start


@pytest.fixture
def reconcile(start, release, caplog):
    reconcile = start(release)
    reconcile()  # removes the last test's Deployments
    yield reconcile
    assert not [record.message for record in caplog.get_records("call") if "controller will" in record.message]


def deploy(client, spec=SPEC, name="watch"):
    body = {"spec": {"name": name, **spec}, "deploy": True}
    if (found := client.get(f"/workflows/{name}")).is_success:
        client.put(f"/workflows/{name}", json=body | {"base_revision": found.json()["revision"]}).raise_for_status()
    else:
        client.post("/workflows", json=body).raise_for_status()


def running_spec(client, name="watch"):
    return client.get(f"/workflows/{name}").json()["deployed_spec"]


def test_the_charts_crd_is_the_one_that_the_spec_makes():
    assert json.loads((CHART / "files" / "workflow-crd.json").read_text()) == crd.definition(), crd.__doc__


def test_a_deployment_by_the_api_becomes_a_resource_and_a_deployment_for_each_stage(client, release, reconcile, store):
    deploy(client)
    reconcile()
    assert release.resource()["spec"] == SPEC
    near, far = (release.deployments()[stage] for stage in ("near", "far"))
    assert (near["spec"]["replicas"], far["spec"]["replicas"]) == (1, 2)
    assert far["metadata"]["ownerReferences"][0]["uid"] == release.resource()["metadata"]["uid"]
    container = _container(far)
    assert container["image"] == IMAGE
    assert container["command"] + container["args"] == ["python", "-m", "jointwatch_workflows", "watch", "far"]
    names = {variable["name"].removeprefix("JOINTWATCH_") for variable in container["env"]}
    assert names == {"API_URL", "CA_FILE", "LOG_URL", "METRICS_PORT", "STAGE_TOKEN"}
    with store.read() as db:
        caller = identify(db, release.token()[1], "api")
    assert (caller.role, caller.subject) == ("stage", "watch")


def test_kubectl_apply_change_suspend_and_delete_show_in_the_api(client, release, reconcile, store):
    release.apply(SPEC)
    reconcile()
    assert [node["id"] for node in running_spec(client)["nodes"]] == ["robot", "near", "far"]
    _, token = release.token()

    release.apply(ONE_STAGE)
    reconcile()
    assert client.get("/workflows/watch").json()["deployed"] == release.resource()["status"]["revision"] == 2
    assert [_container(found)["image"] for found in release.deployments().values()] == [
        "localhost/jointwatch/operator:0.2.0"
    ]

    release.apply(ONE_STAGE | {"suspended": True})
    reconcile()
    assert client.get("/workflows/watch/status").json()["state"] == "suspended"
    assert (release.deployments(), release.condition("Ready")["reason"]) == ({}, "Suspended")

    release.apply(ONE_STAGE)
    reconcile()
    assert len(release.deployments()) == 1

    release.kubectl("delete", "jwf", "watch")
    reconcile()
    reconcile()
    assert (release.resource(), release.deployments()) == (None, {})
    assert client.get("/workflows/watch/status").json()["state"] == "draft"
    assert len(client.get("/workflows/watch/revisions").json()["items"]) == 2
    with store.read() as db:
        assert identify(db, token, "api") is None


def test_the_apis_change_roll_back_suspend_and_delete_show_in_the_cluster(client, release, reconcile):
    release.apply(SPEC)
    reconcile()
    deploy(client, ONE_STAGE)
    reconcile()
    assert (release.resource()["spec"], set(release.deployments())) == (ONE_STAGE, {"robot"})
    client.post("/workflows/watch/roll-back").raise_for_status()
    reconcile()
    assert (release.resource()["spec"], set(release.deployments())) == (SPEC, {"near", "far"})
    client.post("/workflows/watch/suspend").raise_for_status()
    reconcile()
    assert (release.resource()["spec"]["suspended"], release.deployments()) == (True, {})
    client.post("/workflows/watch/resume").raise_for_status()
    reconcile()
    client.delete("/workflows/watch").raise_for_status()
    reconcile()
    assert (release.resource(), release.deployments()) == (None, {})


def test_odd_parameters_come_back_from_kubernetes_as_they_went(client, release, reconcile):
    params = {"none": None, "small": 1e-9, "whole": 2.0, "large": 2**53 + 1, "text": "é\\n", "nested": [{"a": None}]}
    deploy(client, SPEC | {"nodes": [*SPEC["nodes"][:2], SPEC["nodes"][2] | {"params": params}]})
    reconcile()
    reconcile()
    assert release.resource()["spec"]["nodes"][2]["params"] == params
    assert client.get("/workflows/watch").json()["revision"] == 1


def test_a_node_at_the_edge_gets_no_pod(client, release, reconcile):
    smooth = {"id": "smooth", "operator": "smooth", "placement": "edge"}
    links = [{"from": "robot", "to": "smooth"}, {"from": "smooth", "to": "near"}]
    deploy(client, {"nodes": [*SPEC["nodes"][:2], smooth], "links": links})
    reconcile()
    assert set(release.deployments()) == {"near"}
    assert [stage["placement"] for stage in release.resource()["status"]["stages"]] == ["edge", "cloud"]


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ({"id": "x", "operator": "nonsense"}, "node x, operator: there is no operator called 'nonsense'"),
        ({"id": "x", "operator": "source", "params": {"stream": 7}}, "node x, params.stream"),
        ({"id": "x", "operator": "source", "image": "other/image"}, "other/image is not on the allow-list"),
    ],
)
def test_an_invalid_change_says_why_and_the_last_good_spec_keeps_running(client, release, reconcile, node, cause):
    release.apply(SPEC)
    reconcile()
    before = release.deployments()
    release.apply({"nodes": [*ONE_STAGE["nodes"], node]})
    release.apply({"nodes": [*ONE_STAGE["nodes"], node]}, "new")
    reconcile()
    reconcile()
    for name in ("watch", "new"):
        assert release.condition("Accepted", name)["status"] == "False"
        assert cause in release.condition("Accepted", name)["message"]
    assert (release.deployments(), release.deployments("new")) == (before, {})
    assert release.condition("Ready", "new")["reason"] == "NotDeployed"

    deploy(client, ONE_STAGE)
    reconcile()
    assert (release.resource()["spec"], release.condition("Accepted")["status"]) == (ONE_STAGE, "True")


@pytest.mark.parametrize(
    ("name", "spec", "cause"),
    [
        ("watch", ONE_STAGE | {"replicas": 0}, "spec.replicas"),
        ("watch", ONE_STAGE | {"replica": 2}, "spec.replica"),
        ("a.b", ONE_STAGE, "metadata.name"),
    ],
)
def test_kubernetes_itself_refuses_a_misshapen_resource(release, name, spec, cause):
    assert cause in release.apply(spec, name, check=False).stderr


def test_the_example_is_accepted_and_listed_with_its_columns(release, reconcile):
    release.kubectl("apply", "--filename", ROOT / "examples" / "motor-load" / "workflow.yaml")
    reconcile()
    heading, row = (line.split() for line in release.kubectl("get", "jwf").stdout.splitlines())
    assert heading == ["NAME", "ACCEPTED", "READY", "REASON", "PODS", "REVISION", "AGE"]
    assert row[:-1] == ["motor-load", "True", "False", "Starting", "0/1", "1"]


def test_an_exported_resource_can_be_applied(client, release, reconcile):
    spec = parse({"name": "watch", "nodes": [{"id": "n", "operator": "source", "position": {"x": 1.5, "y": 2}}]})
    release.kubectl("apply", "--filename=-", input=write_document(spec, resource=True))
    reconcile()
    assert parse(running_spec(client)) == spec


def test_an_image_taken_off_the_allow_list_stops_running(client, release, reconcile, platform):
    deploy(client)
    reconcile()
    platform.settings = platform.settings.model_copy(update={"allowed_images": ""})
    reconcile()
    assert (release.deployments(), release.condition("Ready")["reason"]) == ({}, "ImageNotAllowed")


def test_drift_is_repaired(client, release, reconcile):
    deploy(client)
    reconcile()
    wanted = {stage: found["spec"] for stage, found in release.deployments().items()}
    pod = deepcopy(wanted["near"]["template"])
    pod["spec"]["containers"][0] |= {"image": "other/image", "workingDir": "/added"}
    for change in (
        {"spec": {"replicas": 0, "paused": True}},
        {"spec": {"template": pod}},
        {"metadata": {"labels": None}},
        None,
    ):
        release.patch(release.path("near"), change) if change else release.delete(release.path("near"))
        reconcile()
        assert {stage: found["spec"] for stage, found in release.deployments().items()} == wanted


def test_a_rollout_restart_is_not_undone(client, release, reconcile):
    """If it were, the old pods would stay, with a password that has been changed."""
    deploy(client)
    reconcile()
    before = release.deployments()["near"]
    release.kubectl("rollout", "restart", f"deployment/{before['metadata']['name']}")
    restarted = release.deployments()["near"]["spec"]
    reconcile()
    assert release.deployments()["near"]["spec"] == restarted != before["spec"]


@pytest.mark.parametrize("loss", ["secret", "token"])
def test_a_lost_token_is_replaced_and_the_pods_restarted(client, release, reconcile, store, loss):
    deploy(client)
    reconcile()
    (path, old), pod = release.token(), release.deployments()["near"]["spec"]["template"]
    if loss == "secret":
        release.delete(path)
    else:
        with store.write() as db:
            revoke_tokens(db, "stage", "watch")
    reconcile()
    assert release.deployments()["near"]["spec"]["template"] != pod
    with store.read() as db:
        assert (identify(db, old, "api"), identify(db, release.token()[1], "api").subject) == (None, "watch")


def test_a_restart_changes_nothing_and_catches_up_with_both_sides(client, release, reconcile, start):
    for name in ("watch", "by-api", "by-kubectl", "gone-by-api", "gone-by-kubectl"):
        deploy(client, SPEC, name)
    reconcile()
    before = release.resource(), release.deployments(), release.token()

    deploy(client, ONE_STAGE, "by-api")
    client.delete("/workflows/gone-by-api").raise_for_status()
    release.patch(f"{release.workflows}/by-kubectl", {"spec": {"replicas": 3}})
    release.delete(f"{release.workflows}/gone-by-kubectl")
    start(release)()

    assert (release.resource(), release.deployments(), release.token()) == before
    assert release.resource("by-api")["spec"] == ONE_STAGE
    assert running_spec(client, "by-kubectl")["replicas"] == 3
    assert (release.resource("gone-by-api"), running_spec(client, "gone-by-kubectl")) == (None, None)
    assert release.deployments("gone-by-api") == release.deployments("gone-by-kubectl") == {}


def test_a_crash_just_after_writing_a_resource_does_not_undo_a_later_deployment(client, release, start, monkeypatch):
    deploy(client)
    start(release)()
    deploy(client, SPEC | {"replicas": 2})
    put = Namespace.put

    def put_and_crash(*arguments):
        put(*arguments)
        raise SystemExit

    with monkeypatch.context() as patched, pytest.raises(SystemExit):  # noqa: PT012
        patched.setattr(Namespace, "put", put_and_crash)
        start(release)()
    deploy(client, SPEC | {"replicas": 3})
    start(release)()
    assert running_spec(client)["replicas"] == release.resource()["spec"]["replicas"] == 3


def test_deleting_the_namespace_undeploys_nothing_and_a_new_one_is_filled(client, kubernetes, release, start):
    doomed = Release(kubernetes)
    deploy(client)
    start(doomed)()
    doomed.delete(doomed.core)
    doomed.delete(doomed.workflows)  # as the namespace's own controller would
    start(doomed)()
    assert running_spec(client)
    start(release)()
    assert release.resource()["spec"] == SPEC


def test_names_that_run_together_get_deployments_of_their_own(client, release, reconcile):
    longest = "x" * 30
    for name, node in [("a-b", "c"), ("a", "b-c"), (longest, longest)]:
        deploy(client, {"nodes": [{"id": node, "operator": "source"}]}, name)
    reconcile()
    assert [set(release.deployments(name)) for name in ("a-b", "a", longest)] == [{"c"}, {"b-c"}, {longest}]


def test_ready_needs_the_pods_and_the_stages_own_word(client, release, reconcile, platform):
    deploy(client, ONE_STAGE)
    reconcile()
    counts = {"observedGeneration": 1, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1}
    release.patch(f"{release.path('robot')}/status", {"status": counts})
    reconcile()
    assert (release.resource()["status"]["pods"], release.condition("Ready")["status"]) == ("1/1", "False")
    control = DirectControl(platform, "watch", "robot", "pod-1")
    control.sync(Report(revision=control.sync(Report()).revision))
    reconcile()
    assert release.condition("Ready")["status"] == "True"


def test_a_pod_that_cannot_start_gives_its_reason(client, release, reconcile, kubernetes):
    deploy(client, ONE_STAGE)
    reconcile()
    pod = release.deployments()["robot"]["spec"]["template"]
    pod["metadata"]["name"], pod["spec"]["serviceAccountName"] = "stuck", "jointwatch-controller"
    kubernetes.http.post(f"{release.core}/pods", json=pod).raise_for_status()
    waiting = {"name": "stage", "state": {"waiting": {"reason": "ImagePullBackOff", "message": "no such image"}}}
    release.patch(f"{release.core}/pods/stuck/status", {"status": {"containerStatuses": [waiting]}})
    reconcile()
    release.delete(f"{release.core}/pods/stuck")
    ready = release.condition("Ready")
    assert (ready["reason"], ready["message"]) == ("ImagePullBackOff", "stage robot: no such image")


def test_the_controller_may_not_look_beyond_its_namespace_or_list_secrets(release):
    for namespace, kind in [("default", "Deployment"), (release.namespace, "Secret")]:
        with pytest.raises(KubernetesError, match="forbidden"):
            Namespace(namespace).all(kind)


def test_the_loop_reconciles_by_itself(client, release, platform):
    platform.settings = platform.settings.model_copy(update={"stages_url": f"kubernetes://{release.namespace}"})
    deploy(client, ONE_STAGE)
    with running(platform, loops.LOOPS):
        eventually(lambda: (release.resource() or {}).get("status"))
