"""A one-node Kubernetes cluster that runs real pods, in a network namespace with no route out.

The calling thread joins that namespace while the cluster lasts, so whatever it starts can reach the pods. There is
no kube-proxy: a Service's name resolves straight to its ready pods, which is why the chart maps no port to another.
"""

import json
import os
import signal
import subprocess
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import httpx

from tests.cluster.images import SANDBOX
from tests.servers.kubernetes import Kubernetes
from tests.servers.process import spawn, tool
from tests.support import eventually, program

NODE = "10.96.0.1"
"""Where pods find the API server, the name server and whatever a test serves."""

# In namespaces of their own, so that every mount, image and pod ends with this script. The kubelet would change
# some of the machine's kernel settings: it is shown files that already hold what it wants.
_NODE_SCRIPT = """
    for folder in /run /var/log /var/lib; do mount --types tmpfs --options size=16g none $folder; done
    for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
        kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
      file=$(mktemp --tmpdir=/run); echo "${setting#*=}" >"$file"; mount --bind "$file" "/proc/sys/${setting%=*}"
    done
    mount --make-rshared /
    containerd --config containerd.toml &
    until [ -S containerd.sock ]; do sleep 0.1; done
    "$1" --config kubelet.json --kubeconfig "$2" --root-dir "$PWD/kubelet" --cert-dir "$PWD/kubelet" \
      --hostname-override node --node-ip "$3"
"""
# The node keeps images in memory, so a layer's archive goes once it is unpacked.
_IMPORT_SCRIPT = """
    export CONTAINERD_ADDRESS=containerd.sock CONTAINERD_NAMESPACE=k8s.io
    tar --create --directory "$0" . | ctr images import -
    ctr content rm $(ls "$0" | sed '/json$/d; s/^/sha256:/')
"""


@contextmanager
def cluster():
    """Gives the `Kubernetes` once its node is ready."""
    with ExitStack() as stack:
        stack.enter_context(_own_network())
        kubernetes = stack.enter_context(Kubernetes(NODE, 443, options=()))
        folder, stop = kubernetes.folder, threading.Event()

        def start(name, *command):
            process = spawn(command, folder / f"{name}.log", cwd=folder)
            stack.callback(process.wait)
            stack.callback(process.kill)
            return process

        _configure(folder)
        alone = [f"--kubeconfig={kubernetes.kubeconfig}", "--leader-elect=false", "--secure-port=0"]
        start("manager", tool("kube-controller-manager"), *alone, f"--root-ca-file={kubernetes.ca.ca_file}")
        start("scheduler", tool("kube-scheduler"), *alone)
        stack.callback(_remove_control_groups)
        node = start(
            "node",
            *("unshare", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-ec", _NODE_SCRIPT),
            *("sh", tool("kubelet"), kubernetes.kubeconfig, NODE),
        )
        (folder / "hosts").touch()
        names = start(
            "names",
            *(program("dnsmasq", "run .ci/install-servers"), "--no-daemon", "--conf-file=", "--no-resolv"),
            *("--no-hosts", f"--addn-hosts={folder}/hosts", "--local=/#/"),
        )
        # Until it has read the file once, the signal to read it again would end it.
        eventually(lambda: f"read {folder}/hosts" in (folder / "names.log").read_text())
        publisher = threading.Thread(target=_publish_services, args=(kubernetes, names, stop))
        publisher.start()
        stack.callback(publisher.join)
        stack.callback(stop.set)
        eventually(lambda: node.poll() is not None or _is_ready(kubernetes), timeout=600, every=0.5)
        assert node.poll() is None, (folder / "node.log").read_text()[-4000:]
        assert names.poll() is None, (folder / "names.log").read_text()
        yield kubernetes


def add_images(kubernetes, folder):
    """Those in a folder that is laid out as `docker save` would."""
    done = subprocess.run(["sh", "-ec", _IMPORT_SCRIPT, folder], cwd=kubernetes.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def add_volumes(kubernetes, count):
    """Folders of the node, for claims to bind to."""
    for number in range(count):
        (path := kubernetes.folder / f"volume-{number}").mkdir()
        here = {"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "Exists"}]}
        spec = {
            "capacity": {"storage": "100Gi"},
            "accessModes": ["ReadWriteOnce"],
            "local": {"path": str(path)},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [here]}},
        }
        volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": path.name}, "spec": spec}
        kubernetes.http.post("/api/v1/persistentvolumes", json=volume).raise_for_status()


def services(kubernetes):
    """The addresses of the ready pods behind each Service, by namespace and name."""
    return {
        (part["metadata"]["namespace"], part["metadata"]["labels"]["kubernetes.io/service-name"]): [
            endpoint["addresses"][0] for endpoint in part["endpoints"] or () if endpoint["conditions"].get("ready")
        ]
        for part in kubernetes.get("/apis/discovery.k8s.io/v1/endpointslices")["items"]
    }


def pod_logs(kubernetes, lines=40):
    files = sorted((kubernetes.folder / "pods").glob("*/*/*.log"))
    return "\n".join(f"== {file}\n" + "".join(file.read_text().splitlines(True)[-lines:]) for file in files)


@contextmanager
def _own_network():
    with Path("/proc/thread-self/ns/net").open() as before:
        os.unshare(os.CLONE_NEWNET)
        try:
            commands = f"link set lo up\nlink add pods type bridge\naddr add {NODE}/16 dev pods\nlink set pods up\n"
            subprocess.run(["ip", "-batch", "-"], input=commands, text=True, check=True)
            # With an address of its own, the bridge does not take a new one each time a pod comes or goes.
            subprocess.run(["ip", "link", "set", "pods", "address", "02:00:00:00:00:01"], check=True)
            yield
        finally:
            os.setns(before, os.CLONE_NEWNET)


def _configure(folder):
    (folder / "cni").mkdir()
    addresses = {"type": "host-local", "ranges": [[{"subnet": "10.96.0.0/16", "rangeStart": "10.96.1.1"}]]}
    network = {
        "cniVersion": "1.0.0",
        "name": "pods",
        "plugins": [{"type": "bridge", "bridge": "pods", "ipam": addresses}],
    }
    (folder / "cni" / "pods.conflist").write_text(json.dumps(network))
    (folder / "containerd.toml").write_text(f"""
        version = 2
        disabled_plugins = ["io.containerd.internal.v1.opt"]
        grpc.address = "{folder}/containerd.sock"
        debug.level = "warn"
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{SANDBOX}"
        restrict_oom_score_adj = true
        cni = {{bin_dir = "/usr/lib/cni", conf_dir = "{folder}/cni"}}
    """)
    kubelet = {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{folder}/containerd.sock",
        "podLogsDir": f"{folder}/pods",
        "volumePluginDir": f"{folder}/plugins",
        "clusterDNS": [NODE],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        "cgroupDriver": "cgroupfs",
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "failSwapOn": False,
        "makeIPTablesUtilChains": False,
        "localStorageCapacityIsolation": False,
        "oomScoreAdj": 0,
        "evictionHard": {"memory.available": "1Mi"},
        "imageGCHighThresholdPercent": 100,
        "crashLoopBackOff": {"maxContainerRestartPeriod": "5s"},
        "featureGates": {"KubeletCrashLoopBackOffMax": True},
    }
    (folder / "kubelet.json").write_text(json.dumps(kubelet))


def _is_ready(kubernetes):
    node = kubernetes.get("/api/v1/nodes/node")
    return node and {"Ready": "True"}.items() <= {c["type"]: c["status"] for c in node["status"]["conditions"]}.items()


def _publish_services(kubernetes, name_server, stop):
    hosts = kubernetes.folder / "hosts"
    while not stop.wait(0.5):
        with suppress(httpx.HTTPError):
            text = "".join(
                f"{address} {name}.{namespace}.svc.cluster.local\n"
                for (namespace, name), addresses in services(kubernetes).items()
                for address in addresses
            )
            if text != hosts.read_text():
                hosts.write_text(text)
                name_server.send_signal(signal.SIGHUP)


def _remove_control_groups():
    """Killed pods leave theirs, empty. One that is in use cannot be removed."""

    def removed():
        for group in [*Path("/sys/fs/cgroup").glob("**/k8s.io/*/"), *Path("/sys/fs/cgroup").glob("**/k8s.io/")]:
            with suppress(OSError):
                group.rmdir()
        return not any(Path("/sys/fs/cgroup").glob("**/k8s.io/"))

    with suppress(AssertionError):
        eventually(removed, timeout=10, every=0.5)
