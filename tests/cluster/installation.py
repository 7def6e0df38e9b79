"""Jointwatch installed by Helm on the one-node cluster, with its bundled servers, and ways to look into it."""

import base64
import json
import ssl
import time
from contextlib import suppress

import httpx
import psutil
import psycopg

from jointwatch.tables import SECOND
from jointwatch_services.api import PREFIX
from jointwatch_services.times import format_time
from jointwatch_simulator.recording import record
from jointwatch_workflows.documents import API_VERSION
from tests.cluster import images, node
from tests.services.support import ok
from tests.support import eventually

PATIENCE_S = 420
OURS = "app.kubernetes.io/component in (api, loops, worker, controller, stage)"

_VALUES = {
    "image": {"registry": images.REGISTRY, "pullPolicy": "Never"},
    "settings": {"DEFAULT_WORKFLOW": "none", "WORKERS": 1},
    "stages": {"allowedImages": [images.EXAMPLE]},
    "bundled": {
        "enabled": True,
        "timescaledb": {"image": images.SERVERS},
        "kafka": {"image": images.SERVERS, "javaOptions": "-Xmx512m -XX:TieredStopAtLevel=1"},
        "redis": {"image": images.SERVERS},
    },
}


def wait(probe):
    return eventually(probe, timeout=PATIENCE_S, every=0.5)


class Installation:
    def __init__(self, kubernetes):
        self.kubernetes, self.namespace = kubernetes, kubernetes.new_namespace()
        self._core = f"/api/v1/namespaces/{self.namespace}"

    def install(self):
        node.add_volumes(self.kubernetes, 2)
        values = self.kubernetes.folder / "values.json"
        values.write_text(json.dumps(_VALUES))
        self._helm("install", f"--values={values}")
        self.token = self.secret("secrets", "admin-token")
        self._http = httpx.Client(
            verify=ssl.create_default_context(cadata=self.secret("tls", "ca.crt")),
            headers={"Authorization": f"Bearer {self.token}"},
            timeout=120,
            trust_env=False,
        )

    def upgrade(self, *settings):
        """Returns once the pods from before have gone, and not only been told to."""
        self._helm("upgrade", "--reset-then-reuse-values", *(f"--set={setting}" for setting in settings))
        wait(lambda: not any("deletionTimestamp" in pod["metadata"] for pod in self.pods()))

    def _helm(self, command, *options):
        waiting = (f"--namespace={self.namespace}", "--wait", f"--timeout={PATIENCE_S}s")
        return self.kubernetes.helm(command, "jointwatch", images.CHART, *waiting, *options)

    def kubectl(self, *arguments, **options):
        return self.kubernetes.kubectl(f"--namespace={self.namespace}", *arguments, **options)

    def secret(self, name, key):
        return base64.b64decode(self.kubernetes.get(f"{self._core}/secrets/jointwatch-{name}")["data"][key]).decode()

    def address(self, service):
        return eventually(lambda: node.services(self.kubernetes)[self.namespace, f"jointwatch-{service}"])[0]

    @property
    def url(self):
        return f"https://{self.address('api')}:8000"

    def request(self, method, path, **options):
        """To a replica of the API, whose certificate is checked against the Service's name."""
        url = f"{self.url}{PREFIX}{path}"
        return self._http.request(method, url, extensions={"sni_hostname": "jointwatch-api"}, **options)

    def get(self, path, **query):
        return ok(self.request("GET", path, params=query or None))

    def post(self, path, **options):
        return ok(self.request("POST", path, **options))

    def import_history(self, name, robot, seconds, folder):
        """Registers a robot and imports a recording of it. Gives the range to learn from."""
        robot.now_ns = time.time_ns() - 3_600 * SECOND
        record(robot, seconds, folder / f"{name}.parquet")
        self.post("/robots", json={"name": name, "arm": robot.arm.name})
        imported = self.post(f"/robots/{name}/imports", content=(folder / f"{name}.parquet").read_bytes())
        return {"start": imported["start"], "end": imported["end"]}

    def learn(self, workflow, robot, history):
        """Gives the job, once it has ended."""
        job = self.post("/models/learn", json={"workflow": workflow, "robot": robot, "ranges": [history]})["id"]
        wait(lambda: self.get(f"/jobs/{job}")["ended_at"])
        return self.get(f"/jobs/{job}")

    def export(self, robot, start_ns, end_ns):
        """Its stored samples, as Parquet."""
        span = {"start": format_time(start_ns), "end": format_time(end_ns), "format": "parquet"}
        return self.request("GET", f"/robots/{robot}/telemetry", params=span).raise_for_status().content

    def query(self, statement, *arguments):
        login = {"user": "jointwatch", "password": self.secret("secrets", "timescaledb-password")}
        with psycopg.connect(host=self.address("timescaledb"), **login) as connection:
            return connection.execute(statement, arguments).fetchall()

    def pods(self, selector=""):
        return self.kubernetes.get(f"{self._core}/pods", labelSelector=selector)["items"]

    def is_ready(self, workflow):
        """What the `Workflow` resource says."""
        found = self.kubernetes.get(f"/apis/{API_VERSION}/namespaces/{self.namespace}/workflows/{workflow}") or {}
        conditions = found.get("status", {}).get("conditions", [])
        return any((condition["type"], condition["status"]) == ("Ready", "True") for condition in conditions)

    def crash(self, workflow, stage):
        """Kill a stage with no chance to save anything, as a node's failure would. Pods descend from this process."""
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if process.cmdline()[-3:] == ["jointwatch_workflows", workflow, stage]:
                    return process.kill()
        raise AssertionError(f"no pod runs stage {stage} of {workflow}")

    def start_edge(self, robots):
        """The edge image in a pod, enrolled over HTTPS. `robots` are the entries of its file."""
        token = self.post("/edges", json={"name": "cell"})["enrolment_token"]
        server = {"url": "https://jointwatch-api:8000", "ca": "ca.crt", "enrolment_token": token}
        files = {
            "edge.yaml": json.dumps({"server": server, "data_dir": "/data", "robots": robots}),
            "ca.crt": self.secret("tls", "ca.crt"),
        }
        container = {
            "name": "edge",
            "image": images.EDGE,
            "resources": {"requests": {"cpu": "500m"}},  # with none, starting pods starve it and robots hang up
            "volumeMounts": [{"name": "files", "mountPath": "/etc/jointwatch"}],
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }
        spec = {
            "containers": [container],
            "volumes": [{"name": "files", "secret": {"secretName": "edge"}}],
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}},
        }
        for kind, body in [("secrets", {"stringData": files}), ("pods", {"spec": spec})]:
            ok(self.kubernetes.http.post(f"{self._core}/{kind}", json={"metadata": {"name": "edge"}, **body}))
