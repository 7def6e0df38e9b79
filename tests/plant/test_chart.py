"""The chart against a real API server, which validates it and holds it to the strictest pod security standard."""

import base64
import tomllib

import pytest
import yaml
from cryptography import x509

from jointwatch.log.kafka_url import KafkaUrl
from tests.cluster.images import CHART, VERSION
from tests.support import ROOT

TRIAL = "bundled.enabled=true"
OWN_SERVERS = "servers.databaseUrl=postgresql://d/j,servers.logUrl=kafka://k:9093,servers.redisUrl=rediss://r"
EVERYTHING = (
    f"{OWN_SERVERS},image.pullSecrets={{pull}},privateCaConfigMap=plant-ca,"
    "ingress.enabled=true,ingress.host=robots.example.com,ingress.tlsSecret=public,worker.training=true,"
    "settings.RAW_DAYS=30,stages.nodeSelector.pool=robots,stages.logSecret=lesser"
)


@pytest.fixture
def namespace(kubernetes):
    return kubernetes.new_namespace()


@pytest.fixture
def helm(kubernetes, namespace):
    def helm(command, values, *flags, chart=CHART, **options):
        values = f"--set=image.registry=registry.example.com/team,crd.install=false,{values}".rstrip(",")
        return kubernetes.helm(command, "jointwatch", chart, f"--namespace={namespace}", values, *flags, **options)

    return helm


def secrets_in(kubernetes, namespace):
    found = kubernetes.get(f"/api/v1/namespaces/{namespace}/secrets", labelSelector="app.kubernetes.io/name")["items"]
    return {
        secret["metadata"]["name"]: {key: base64.b64decode(value) for key, value in secret["data"].items()}
        for secret in found
    }


def pod_specs(documents):
    return {
        found["metadata"]["name"]: found.get("spec", found)["template"]["spec"]
        for found in documents
        if found and found["kind"] in ("Deployment", "StatefulSet", "PodTemplate")
    }


def test_the_chart_has_the_projects_version():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"] == VERSION


@pytest.mark.parametrize(
    "values", [TRIAL, EVERYTHING, f"{OWN_SERVERS},tls.enabled=false"], ids=["trial", "all", "http"]
)
def test_it_installs_with_no_warning_and_every_container_has_limits_and_a_probe(helm, values):
    installed = helm("install", values)
    assert not installed.stderr
    for name, pod in pod_specs(yaml.safe_load_all(helm("template", values).stdout)).items():
        (container,) = pod["containers"]
        assert container["resources"]["limits"]["memory"]
        assert container.keys() & {"livenessProbe", "readinessProbe"}
        assert pod.get("automountServiceAccountToken", True) == (name == "jointwatch-controller")


def test_a_private_registry_is_the_only_source_of_images(helm):
    pods = pod_specs(yaml.safe_load_all(helm("template", EVERYTHING).stdout)).values()
    containers = [container for pod in pods for container in pod["containers"] + pod.get("initContainers", [])]
    assert {container["image"] for container in containers} == {
        f"registry.example.com/team/jointwatch/{name}:{VERSION}" for name in ("platform", "training", "operator")
    }
    assert all(pod["imagePullSecrets"] == [{"name": "pull"}] for pod in pods)


def test_passwords_are_random_and_outlast_upgrades_and_a_reinstall(helm, kubernetes, namespace):
    helm("install", TRIAL)
    first = secrets_in(kubernetes, namespace)
    passwords = first["jointwatch-secrets"]
    assert KafkaUrl.parse(passwords["log-url"].decode()).secret().encode() == passwords["kafka-password"]
    assert base64.b64encode(passwords["admin-token"]).decode() not in helm("template", TRIAL).stdout
    helm("upgrade", TRIAL)
    assert secrets_in(kubernetes, namespace) == first

    kubernetes.helm("uninstall", "jointwatch", f"--namespace={namespace}")
    helm("install", f"{TRIAL},tls.names={{robots.example.com}}")
    again = secrets_in(kubernetes, namespace)
    assert again["jointwatch-secrets"] == passwords
    certificate = x509.load_pem_x509_certificate(again["jointwatch-tls"]["tls.crt"])
    certificate.verify_directly_issued_by(x509.load_pem_x509_certificate(first["jointwatch-tls"]["ca.crt"]))
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert {"robots.example.com", "jointwatch-api"} <= set(names.get_values_for_type(x509.DNSName))


def test_the_released_chart_upgrades_to_this_one_and_keeps_its_secrets(helm, kubernetes, namespace):
    """Kubernetes refuses some changes, such as to a selector or a volume claim."""
    helm("install", TRIAL, chart=ROOT / "tests" / "stored" / "jointwatch-0.1.0.tgz")
    before = secrets_in(kubernetes, namespace)
    helm("upgrade", "image.tag=next", "--reset-then-reuse-values")
    assert secrets_in(kubernetes, namespace) == before


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("", "set servers.databaseUrl"),
        (f"{TRIAL},image.registry=", "set image.registry"),
        (f"{TRIAL},{OWN_SERVERS}", "not both"),
        (f"{TRIAL},ingress.enabled=true", "set ingress.host"),
    ],
)
def test_a_missing_value_is_named(helm, values, cause):
    assert cause in helm("template", values, check=False).stderr
