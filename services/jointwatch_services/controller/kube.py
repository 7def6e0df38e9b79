"""One namespace of the Kubernetes API, in plain dictionaries."""

import json
import os
from http import HTTPStatus
from typing import Any

from kubernetes import client, config
from urllib3.exceptions import HTTPError

from jointwatch.errors import InputError
from jointwatch_services.controller.crd import PLURAL
from jointwatch_workflows.documents import API_VERSION

type Object = dict[str, Any]

_TIMEOUT_S = 15
_PLACES = {
    "Deployment": ("apis/apps/v1", "deployments"),
    "Pod": ("api/v1", "pods"),
    "PodTemplate": ("api/v1", "podtemplates"),
    "Secret": ("api/v1", "secrets"),
    "Workflow": (f"apis/{API_VERSION}", PLURAL),
}


class KubernetesError(OSError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Namespace:
    """Signs in with the pod's service account or, outside a pod or if KUBECONFIG is set, as kubectl would."""

    def __init__(self, name: str) -> None:
        self.name = name
        settings = client.Configuration()
        try:
            if "KUBERNETES_SERVICE_HOST" in os.environ and "KUBECONFIG" not in os.environ:
                config.load_incluster_config(settings)
                settings.proxy = None  # the plant's proxy is for what lies outside the cluster
            else:
                config.load_kube_config(os.environ.get("KUBECONFIG"), client_configuration=settings)
        except config.ConfigException as error:
            raise InputError(f"the controller needs a service account or a kubeconfig: {error}") from error
        settings.retries = 0
        self._client = client.ApiClient(settings)

    def all(self, kind: str, label: str | None = None) -> list[Object]:
        items = self._call("GET", kind, query=[("labelSelector", label)] if label else None)["items"]
        return [{"kind": kind, **item} for item in items]

    def get(self, kind: str, name: str) -> Object | None:
        try:
            return self._call("GET", kind, name)
        except KubernetesError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            return None

    def put(self, wanted: Object, found: Object | None) -> Object:
        """Create it, or replace all of what was found. A change since it was found is a conflict."""
        if found is None:
            return self._call("POST", wanted["kind"], body=wanted)
        body = wanted | {"metadata": found["metadata"] | wanted["metadata"]}
        return self._call("PUT", wanted["kind"], found["metadata"]["name"], body)

    def try_creating(self, wanted: Object) -> None:
        """Raises as creating it would, and changes nothing."""
        self._call("POST", wanted["kind"], body=wanted, query=[("dryRun", "All")])

    def put_status(self, found: Object, status: Object) -> None:
        self._call("PUT", found["kind"], found["metadata"]["name"], found | {"status": status}, part="/status")

    def delete(self, found: Object) -> None:
        unchanged = {key: found["metadata"][key] for key in ("uid", "resourceVersion")}
        self._call("DELETE", found["kind"], found["metadata"]["name"], {"preconditions": unchanged})

    def _call(
        self, method: str, kind: str, name: str = "", body: Object | None = None, part: str = "", query: Any = None
    ) -> Object:
        api, plural = _PLACES[kind]
        path = f"/{api}/namespaces/{self.name}/{plural}/{name}{part}".rstrip("/")
        headers = {"Accept": "application/json", "Content-Type": "application/json"}
        request = self._client.param_serialize(
            method, path, query_params=query, header_params=headers, auth_settings=["BearerToken"]
        )
        try:
            reply = self._client.call_api(*request[:3], body, _request_timeout=_TIMEOUT_S)
            text = reply.read().decode(errors="replace")
        except (HTTPError, client.ApiException) as error:
            raise KubernetesError(f"Kubernetes cannot be reached: {error}") from error
        if reply.status >= HTTPStatus.MULTIPLE_CHOICES:
            cause = json.loads(text).get("message") if text.startswith("{") else text.strip()[:300]
            raise KubernetesError(f"{method} {plural} {name}".strip() + f": {cause}", reply.status)
        result: Object = json.loads(text)
        return result
