"""The one validator, behind the editor, the API, the controller and the commands."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from pydantic import BaseModel, ValidationError

from jointwatch.errors import InputError, message_of
from jointwatch_operators.contract import Kind, Like, Operator
from jointwatch_operators.registry import find_operator, operator_names
from jointwatch_workflows.spec import Node, Workflow

SOURCE, REPORT = "source", "report"


class Problem(BaseModel):
    node: str | None = None
    field: str | None = None
    """Within the node (`params.seconds`, `inputs.in`, `image`), or within the workflow if no node is named."""
    link: int | None = None
    """The index of the link at fault, if one is."""
    message: str

    def __str__(self) -> str:
        place = [f"node {self.node}"] * bool(self.node) + [self.field or ""] * bool(self.field)
        return f"{', '.join(place)}: {self.message}" if place else self.message


class InvalidWorkflow(InputError):
    def __init__(self, problems: list[Problem]) -> None:
        shown = "; ".join(map(str, problems[:5]))
        super().__init__(shown + (f"; and {len(problems) - 5} more" if len(problems) > 5 else ""))
        self.problems = problems


class Wire(NamedTuple):
    """A link with both of its ports named."""

    source: str
    output: str
    target: str
    input: str
    link: int


@dataclass
class Analysis:
    """What could be made of a workflow, and what is wrong with it."""

    nodes: dict[str, Node] = field(default_factory=dict)
    """In an order that puts every node after those that feed it."""
    operators: dict[str, type[Operator[Any]]] = field(default_factory=dict)
    """Lacks the operators that exist only in a node's own image."""
    feeds: defaultdict[str, list[Wire]] = field(default_factory=lambda: defaultdict(list))
    """The wires that end at each node."""
    kinds: dict[tuple[str, str], Kind] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def ancestors(self, nodes: Collection[str]) -> set[str]:
        found: set[str] = set()
        for name in reversed(self.nodes):
            if name in nodes or name in found:
                found.update(wire.source for wire in self.feeds[name])
        return found


def parse(document: Any) -> Workflow:
    """Check a document's shape, blaming nodes by their ids."""
    try:
        return Workflow.model_validate(document)
    except ValidationError as error:
        problems = []
        for detail in error.errors():
            place, node = detail["loc"], None
            if len(place) > 2 and place[0] == "nodes" and "id" in document["nodes"][place[1]]:
                place, node = place[2:], str(document["nodes"][place[1]]["id"])
            problems.append(Problem(node=node, field=".".join(map(str, place)) or None, message=message_of(detail)))
        raise InvalidWorkflow(problems) from error


def analyse(workflow: Workflow, allowed_images: Collection[str] | None = None) -> Analysis:
    """Images are checked only if an allow-list is given."""
    analysis = Analysis()
    for node in workflow.nodes:
        analysis.problems += _check_node(node, analysis, allowed_images)
    for index, link in enumerate(workflow.links):
        analysis.problems += _wire(index, link.source, link.target, analysis)
    analysis.problems += _sort(analysis)
    for node in analysis.nodes.values():
        analysis.problems += _check_inputs(node, analysis)
    if not any(node.operator == SOURCE for node in workflow.nodes):
        analysis.problems.append(Problem(field="nodes", message="add a `source` node, to read a robot's signals"))
    return analysis


def require_valid(workflow: Workflow, allowed_images: Collection[str] | None = None) -> Analysis:
    analysis = analyse(workflow, allowed_images)
    if analysis.problems:
        raise InvalidWorkflow(analysis.problems)
    return analysis


def _check_node(node: Node, analysis: Analysis, allowed_images: Collection[str] | None) -> Iterator[Problem]:
    if node.id in analysis.nodes:
        yield Problem(node=node.id, field="id", message="another node has this id")
        return
    analysis.nodes[node.id] = node
    if node.image and allowed_images is not None and node.image not in allowed_images:
        setting = "JOINTWATCH_ALLOWED_IMAGES or, with Helm, stages.allowedImages"
        message = f"{node.image} is not on the allow-list; an admin can add it to {setting}"
        yield Problem(node=node.id, field="image", message=message)
    if node.placement == "edge" and (node.image or node.own_pod):
        yield Problem(node=node.id, field="placement", message="a node at the edge has no pod or image of its own")
    if node.image and node.operator not in operator_names():
        return
    try:
        operator = analysis.operators[node.id] = find_operator(node.operator)
        operator.parameters.model_validate(node.params)
    except ValidationError as error:
        for detail in error.errors():
            place = ".".join(map(str, ("params", *detail["loc"])))
            yield Problem(node=node.id, field=place, message=message_of(detail))
    except InputError as error:
        yield Problem(node=node.id, field="operator", message=str(error))


def _wire(index: int, source: str, target: str, analysis: Analysis) -> Iterator[Problem]:
    ends = []
    for end, side, default in ((source, "outputs", "out"), (target, "inputs", "in")):
        name, _, port = end.partition(".")
        if name not in analysis.nodes:
            yield Problem(field=f"links.{index}", link=index, message=f"there is no node called {name}")
            return
        ports = list(getattr(analysis.operators[name], side)) if name in analysis.operators else [port or default]
        if not ports or (port and port not in ports):
            message = f"it has no {side[:-1]} {port}; it has {', '.join(ports)}" if ports else f"it has no {side}"
            yield Problem(node=name, field=f"{side}.{port}".rstrip("."), link=index, message=message)
            return
        ends.append((name, port or ports[0]))
    analysis.feeds[ends[1][0]].append(Wire(*ends[0], *ends[1], index))


def _sort(analysis: Analysis) -> Iterator[Problem]:
    graph = {name: [wire.source for wire in analysis.feeds[name]] for name in analysis.nodes}
    try:
        analysis.nodes = {name: analysis.nodes[name] for name in TopologicalSorter(graph).static_order()}
    except CycleError as error:
        loop = error.args[1]
        yield Problem(node=loop[0], field="inputs", message=f"the links form a loop: {' → '.join(loop)}")


def _check_inputs(node: Node, analysis: Analysis) -> Iterator[Problem]:
    """Also works out the kinds of the node's outputs, so nodes must come in order."""
    operator = analysis.operators.get(node.id)
    arriving: dict[str, Kind] = {}
    seen = set()
    for wire in analysis.feeds[node.id]:
        before, kind = analysis.nodes[wire.source], analysis.kinds.get((wire.source, wire.output))
        message = ""
        if wire[:4] in seen:
            message = f"it is linked to {wire.source} twice"
        elif node.placement == "edge" and before.placement != "edge" and before.operator != SOURCE:
            message = "" if node.operator == REPORT else f"it is at the edge, so {wire.source} must be too"
        elif operator and kind and kind not in (kinds := operator.inputs[wire.input].kinds):
            message = f"it takes {' or '.join(kinds)}, but {wire.source} gives {kind}"
        elif kind:
            arriving[wire.input] = kind
        seen.add(wire[:4])
        if message:
            yield Problem(node=node.id, field=f"inputs.{wire.input}", link=wire.link, message=message)
    if operator is None:
        return
    links = Counter(wire[3] for wire in seen)
    for name, port in operator.inputs.items():
        if not links[name] and not port.optional:
            yield Problem(node=node.id, field=f"inputs.{name}", message=f"link {' or '.join(port.kinds)} to it")
        elif links[name] > 1 and not port.many:
            yield Problem(node=node.id, field=f"inputs.{name}", message="it takes one link only")
    for name, output in operator.outputs.items():
        if kind := arriving.get(output.port) if isinstance(output, Like) else output:
            analysis.kinds[node.id, name] = kind
