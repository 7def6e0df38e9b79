"""Turns a workflow into stages: the steps that run together in one process, pod or edge agent.

The stages form a chain, whatever the graph's shape. Each reads one topic and passes on what later ones need,
so no stage has to wait for two inputs, and every step sees what it would see in a single process.
"""

import hashlib
import json
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel

from jointwatch.log import FRAMES, HANDOVER
from jointwatch.names import MAIN_STREAM
from jointwatch_workflows.spec import Node, Placement, Workflow
from jointwatch_workflows.validator import REPORT, SOURCE, Analysis, require_valid


class Step(BaseModel):
    id: str
    operator: str
    params: dict[str, Any]
    signature: str
    """Changes when this node, or any that feeds it, does. Saved state and models hold while it does not."""
    streams: frozenset[str]
    """The robot's streams that reach it."""
    inputs: list[tuple[str, str]]
    """Each input port, with the key of the output that it reads."""

    def key(self, port: str) -> str:
        return f"{self.signature}.{port}"


class Reported(NamedTuple):
    """An output that is linked to a report. It is published by the stage that makes it."""

    node: str
    key: str
    report: str
    port: str


class Stage(BaseModel):
    workflow: str
    name: str
    placement: Placement = "cloud"
    image: str | None = None
    replicas: int = 1
    reads: str = FRAMES
    writes: str | None = None
    steps: list[Step]
    reported: list[Reported]
    forwards: frozenset[str] = frozenset()
    """The keys of the outputs that later stages read."""

    @property
    def reader(self) -> str:
        """Its name for the log and for checkpoints, which outlasts a change of its nodes."""
        return f"workflow.{self.workflow}.{self.reads}"

    @cached_property
    def streams(self) -> frozenset[str]:
        return frozenset(stream for step in self.steps for stream in step.streams)

    @property
    def takes_slices(self) -> bool:
        """Whether it may run on a frame that is still being filled. With two streams, their order would matter."""
        return self.placement == "edge" and self.writes is None and len(self.streams) == 1

    @property
    def nodes(self) -> list[str]:
        return list(dict.fromkeys([step.id for step in self.steps] + [item.report for item in self.reported]))


class Plan:
    """A valid workflow, ready to run."""

    def __init__(self, workflow: Workflow) -> None:
        self.workflow = workflow
        self.analysis = require_valid(workflow)
        self.steps: dict[str, Step] = {}
        self._reported: list[Reported] = []
        for node in self.analysis.nodes.values():
            if node.operator != REPORT:
                self.steps[node.id] = self._step(node)
                continue
            for wire in self.analysis.feeds[node.id]:
                key = self.steps[wire.source].key(wire.output)
                self._reported.append(Reported(wire.source, key, node.id, wire.input))
        operators = self.analysis.operators
        self.learners = [name for name in self.steps if name in operators and operators[name].learns != "nothing"]
        self.signature = _digest(sorted(self.steps[name].signature for name in self.learners))
        """A baseline serves every workflow with the signature that it was learnt under."""
        self.streams = self.whole().streams

    def whole(self) -> Stage:
        """Every node as one stage, wherever they ask to run."""
        return self._stage("whole", self.steps)

    def stages(self) -> list[Stage]:
        stages: list[Stage] = []
        for group in _group(self.analysis):
            nodes = [self.analysis.nodes[name] for name in group]
            first = next((node for node in nodes if node.operator != SOURCE), None)
            stage = self._stage(first.id if first else group[0], group)
            stage.replicas = max(node.replicas or 0 for node in nodes) or self.workflow.replicas
            if first:
                stage.placement, stage.image = first.placement, first.image
            if stages:
                at_edge = stages[-1].placement == "edge"
                stage.reads = stages[-1].writes = HANDOVER if at_edge else f"stage.{stage.workflow}.{len(stages)}"
            stages.append(stage)
        wanted: set[str] = set()
        for stage in reversed(stages):
            stage.forwards = frozenset(wanted)
            wanted.update(key for step in stage.steps for _, key in step.inputs)
        return stages

    def _stage(self, name: str, group: Iterable[str]) -> Stage:
        group = set(group)
        steps = [step for step in self.steps.values() if step.id in group]
        reported = [item for item in self._reported if item.node in group]
        return Stage(workflow=self.workflow.name, name=name, steps=steps, reported=reported)

    def _step(self, node: Node) -> Step:
        wires = self.analysis.feeds[node.id]
        # Sorted, so that the order in which links were drawn changes nothing.
        inputs = [(wire.input, self.steps[wire.source].key(wire.output)) for wire in sorted(wires)]
        streams = frozenset(stream for wire in wires for stream in self.steps[wire.source].streams)
        return Step(
            id=node.id,
            operator=node.operator,
            params=node.params,
            signature=_digest([node.id, node.operator, node.params, inputs]),
            streams=frozenset([node.params.get("stream", MAIN_STREAM)]) if node.operator == SOURCE else streams,
            inputs=inputs,
        )


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()[:16]


def _group(analysis: Analysis) -> list[list[str]]:
    """Sources join the first stage. Each stage then takes every node that is ready and may share its process."""
    done = {name for name, node in analysis.nodes.items() if node.operator == SOURCE}
    groups = [[name for name in analysis.nodes if name in done]]
    waiting = [node for node in analysis.nodes.values() if node.operator not in (SOURCE, REPORT)]
    waiting.sort(key=lambda node: node.placement != "edge")
    while waiting:
        home = _home(waiting[0])
        for node in waiting:
            if _home(node) == home and all(wire.source in done for wire in analysis.feeds[node.id]):
                groups[-1].append(node.id)
                done.add(node.id)
        if waiting := [node for node in waiting if node.id not in done]:
            groups.append([])
    return groups


def _home(node: Node) -> tuple[str, str | None, str | None]:
    return node.placement, node.image, node.id if node.own_pod else None
