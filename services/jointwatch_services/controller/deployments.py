"""A Deployment for each stage in the cloud, and a Secret for each workflow's token."""

import base64
from copy import deepcopy

from jointwatch_services.access.tokens import identify, mint_token, revoke_tokens
from jointwatch_services.controller.crd import GROUP
from jointwatch_services.controller.kube import Namespace, Object
from jointwatch_services.controller.resources import digest
from jointwatch_services.store import Store
from jointwatch_workflows.compiler import Stage
from jointwatch_workflows.documents import API_VERSION, KIND

WORKFLOW_LABEL, STAGE_LABEL = f"{GROUP}/workflow", f"{GROUP}/stage"

_RESTARTED = "kubectl.kubernetes.io/restartedAt"


class Deployments:
    def __init__(self, store: Store, namespace: Namespace) -> None:
        self._store, self._namespace = store, namespace
        self._written: dict[str, object] = {}
        """What each was last made from, and its generation then. Any change to its spec raises that."""

    def keep(self, resource: Object, stages: list[Stage], template: Object, found: list[Object]) -> dict[str, Object]:
        """Make the workflow's Deployments those of these stages, and give them by stage."""
        existing = {deployment["metadata"]["name"]: deployment for deployment in found}
        token_id = self._token(resource) if stages else ""
        kept = {}
        for stage in stages:
            wanted = _deployment(resource, stage, template, token_id)
            name = wanted["metadata"]["name"]
            deployment = existing.pop(name, None)
            # `kubectl rollout restart` is no drift: undoing it would keep the old pods.
            if deployment and (restarted := _pod_annotations(deployment).get(_RESTARTED)):
                _pod_annotations(wanted)[_RESTARTED] = restarted
            if deployment is None or self._written.get(name) != _state(wanted, deployment):
                deployment = self._namespace.put(wanted, deployment)
                self._written[name] = _state(wanted, deployment)
            kept[stage.name] = deployment
        self.remove(resource["metadata"]["name"], list(existing.values()))
        return kept

    def remove(self, workflow: str, found: list[Object]) -> None:
        for deployment in found:
            if workflow_of(deployment) == workflow:
                self._namespace.delete(deployment)
                self._written.pop(deployment["metadata"]["name"], None)

    def _token(self, resource: Object) -> str:
        """The id of the token in the workflow's Secret, after replacing one that is missing or no longer valid."""
        workflow = resource["metadata"]["name"]
        metadata = _metadata(resource, "token")
        secret = self._namespace.get("Secret", metadata["name"])
        if secret and secret["metadata"].get("ownerReferences") == metadata["ownerReferences"]:
            token = base64.b64decode(secret.get("data", {}).get("token", "")).decode(errors="replace")
            with self._store.read() as db:
                caller = identify(db, token, "api")
            if caller and (caller.role, caller.subject) == ("stage", workflow):
                return caller.id
        with self._store.write() as db:
            revoke_tokens(db, "stage", workflow)
            minted = mint_token(db, f"pods of {workflow}", "stage", subject=workflow)
        wanted = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"token": minted.secret}}
        self._namespace.put(wanted, secret)
        return minted.id


def workflow_of(deployment: Object) -> str | None:
    name: str | None = deployment["metadata"].get("labels", {}).get(WORKFLOW_LABEL)
    return name


def _pod_annotations(deployment: Object) -> Object:
    annotations: Object = deployment["spec"]["template"]["metadata"].get("annotations", {})
    return annotations


def _state(wanted: Object, deployment: Object) -> object:
    return wanted, [deployment["metadata"].get(key) for key in ("uid", "generation", "labels", "ownerReferences")]


def _metadata(resource: Object, part: str) -> Object:
    workflow = resource["metadata"]["name"]
    owner = {"apiVersion": API_VERSION, "kind": KIND, "name": workflow, "uid": resource["metadata"]["uid"]}
    # The hash tells a-b's stage c from a's stage b-c, and both from anything else in the namespace.
    name = f"{workflow}-{part}"[:40].rstrip("-") + f"-{digest([workflow, part])[:6]}"
    return {"name": name, "labels": {WORKFLOW_LABEL: workflow}, "ownerReferences": [owner | {"controller": True}]}


def _deployment(resource: Object, stage: Stage, template: Object, token_id: str) -> Object:
    selector = {WORKFLOW_LABEL: stage.workflow, STAGE_LABEL: stage.name}
    pod = deepcopy(template)
    about = pod.setdefault("metadata", {})
    about["labels"] = about.get("labels", {}) | selector
    about["annotations"] = about.get("annotations", {}) | {f"{GROUP}/token": token_id}  # a new one restarts the pods
    container = pod["spec"]["containers"][0]
    container["image"] = stage.image or container["image"]
    container["args"] = [stage.workflow, stage.name]
    token = {"secretKeyRef": {"name": _metadata(resource, "token")["name"], "key": "token"}}
    container.setdefault("env", []).append({"name": "JOINTWATCH_STAGE_TOKEN", "valueFrom": token})
    spec = {
        "replicas": stage.replicas,
        "revisionHistoryLimit": 1,
        "selector": {"matchLabels": selector},
        "template": pod,
    }
    metadata = _metadata(resource, stage.name) | {"labels": about["labels"]}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": metadata, "spec": spec}
