"""Finds nodes: the axes that OPC 40010 Robotics describes, and others whose names say what they hold."""

# asyncua exports no names, and annotates plain numbers with types of its own.
# mypy: disable-error-code="attr-defined, arg-type"

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from asyncua import Client, ua

from jointwatch.channels import split
from jointwatch.vendors import map_names
from jointwatch_edge.connectors.mapping import is_ours
from jointwatch_edge.reasons import SourceError

ROBOTICS = "http://opcfoundation.org/UA/Robotics/"
STOPS = {"EmergencyStop": "emergency_stop", "ProtectiveStop": "protective_stop"}
AT_ONCE = 50
"""Nodes in one request. Small controllers refuse more."""

_MAX_NODES = 5_000
_NOT_GOOD = 0xC000_0000
_UNIT_CODES = {  # UN/CEFACT's
    "C81": "rad",
    "DD": "deg",
    "MTR": "m",
    "MMT": "mm",
    "2A": "rad/s",
    "E96": "deg/s",
    "M46": "rpm",
    "RPM": "rpm",
    "MTS": "m/s",
    "C16": "mm/s",
    "CEL": "°C",
    "KEL": "K",
    "FAH": "°F",
    "AMP": "A",
    "4K": "mA",
    "NU": "Nm",
}
_UNITS = {int.from_bytes(code.encode()): unit for code, unit in _UNIT_CODES.items()}


@dataclass(eq=False)
class Place:
    node: ua.NodeId
    name: str = ""
    is_variable: bool = False
    children: list[Place] = field(default_factory=list)
    related: list[ua.NodeId] = field(default_factory=list)
    """What it points to without containing it, such as the power train that an axis requires."""

    def at(self, *names: str) -> list[Place]:
        """`*` is any name."""
        if not names:
            return [self]
        return [found for child in self.children if names[0] in ("*", child.name) for found in child.at(*names[1:])]

    def walk(self) -> Iterator[Place]:
        yield self
        for child in self.children:
            yield from child.walk()


def with_uri(node: ua.NodeId, namespaces: Sequence[str]) -> str:
    """A name that still holds when the server numbers its namespaces differently."""
    uri = namespaces[node.NamespaceIndex] if node.NamespaceIndex else None
    return ua.ExpandedNodeId(node.Identifier, NamespaceUri=uri).to_string()


async def crawl(client: Client, root: ua.NodeId, depth: int, *, variables: bool) -> Place:
    """Breadth first, and no further than some thousands of nodes."""
    top = Place(root)
    level, seen = [top], {root, ua.NodeId(ua.ObjectIds.Server)}
    for _ in range(depth):
        for start in range(0, len(level), AT_ONCE):
            places = level[start : start + AT_ONCE]
            for place, references in zip(places, await _browse(client, places, variables), strict=True):
                for reference in references:
                    node = ua.NodeId(reference.NodeId.Identifier, reference.NodeId.NamespaceIndex)
                    if reference.ReferenceTypeId.NamespaceIndex:
                        place.related.append(node)
                    elif node not in seen and len(seen) < _MAX_NODES:
                        seen.add(node)
                        is_variable = reference.NodeClass == ua.NodeClass.Variable
                        place.children.append(Place(node, reference.BrowseName.Name or "", is_variable))
        level = [
            child for place in level for child in place.children if not child.is_variable and len(seen) < _MAX_NODES
        ]
    return top


async def _browse(client: Client, places: Sequence[Place], variables: bool) -> list[list[ua.ReferenceDescription]]:
    asked = [
        ua.BrowseDescription(
            NodeId=place.node,
            ReferenceTypeId=ua.NodeId(ua.ObjectIds.HierarchicalReferences),
            IncludeSubtypes=True,
            NodeClassMask=ua.NodeClass.Object | (ua.NodeClass.Variable if variables else 0),
            ResultMask=ua.BrowseResultMask.All,
        )
        for place in places
    ]
    found = []
    for result in await client.uaclient.browse(ua.BrowseParameters(NodesToBrowse=asked)):
        references = list(result.References or ())
        while result.ContinuationPoint and len(references) < _MAX_NODES:
            (result,) = await client.uaclient.browse_next(ua.BrowseNextParameters(False, [result.ContinuationPoint]))
            references += result.References or ()
        found.append(references)
    return found


async def robotics_nodes(client: Client, device_name: str | None) -> dict[str, ua.NodeId]:
    """By channel. It goes by browse names, which the standard fixes, since makers derive types of their own."""
    objects = await crawl(client, ua.NodeId(ua.ObjectIds.ObjectsFolder), 4, variables=False)
    systems = [await crawl(client, p.node, 7, variables=True) for p in objects.walk() if p.at("MotionDevices")]
    devices = [
        (system, device) for system in systems for device in system.at("MotionDevices", "*") if device.at("Axes")
    ]
    chosen = [(system, device) for system, device in devices if device_name in (None, device.name)]
    if len(chosen) != 1:
        if not (devices or device_name):
            return {}
        raise SourceError(f"choose one motion device with `device`: {', '.join(d.name for _, d in devices) or 'none'}")
    system, device = chosen[0]
    axes, trains = (_in_order(device.at(folder, "*")) for folder in ("Axes", "PowerTrains"))
    found = {"speed_scaling": device.at("ParameterSet", "SpeedOverride")}
    for joint, axis in enumerate(axes, 1):
        found[f"position.{joint}"] = axis.at("ParameterSet", "ActualPosition")
        found[f"velocity.{joint}"] = axis.at("ParameterSet", "ActualSpeed")
        own = [train for train in trains if train.node in axis.related or axis.node in train.related]
        if len(own) == 1 or len(trains) == len(axes):
            train = own[0] if len(own) == 1 else trains[joint - 1]
            found[f"temperature.{joint}"] = train.at("*", "ParameterSet", "MotorTemperature")[:1]
    found |= {channel: system.at("SafetyStates", "*", "ParameterSet", name) for name, channel in STOPS.items()}
    return {channel: places[0].node for channel, places in found.items() if len(places) == 1}


def _in_order(places: Sequence[Place]) -> list[Place]:
    """By their numbers, the arm's `A1` to `A6` before an external `E1`; without numbers, as the server lists them."""
    places = [place for place in places if not place.is_variable]
    parts = {place: match for place in places if (match := re.fullmatch(r"(.*?)([0-9]{1,4})\D*", place.name))}
    if len(parts) < len(places):
        return places
    sizes = Counter(match[1] for match in parts.values())
    return sorted(places, key=lambda place: (-sizes[parts[place][1]], parts[place][1], int(parts[place][2])))


async def read(client: Client, nodes: Sequence[ua.NodeId]) -> list[ua.DataValue]:
    found: list[ua.DataValue] = []
    for start in range(0, len(nodes), AT_ONCE):
        asked = [ua.ReadValueId(node, ua.AttributeIds.Value) for node in nodes[start : start + AT_ONCE]]
        found += await client.uaclient.read(ua.ReadParameters(NodesToRead=asked))
    return found


def numbers_in(value: ua.DataValue) -> list[float]:
    """None at all, unless the status is good and the value is a number or an array of them."""
    given = value.Value.Value if value.Value and not (value.StatusCode and value.StatusCode.value & _NOT_GOOD) else ()
    try:
        return list(map(float, given)) if isinstance(given, list | tuple) else [float(given)]
    except TypeError, ValueError:
        return []


def is_array(value: ua.DataValue) -> bool:
    return bool(value.Value and isinstance(value.Value.Value, list))


async def units_of(client: Client, nodes: Sequence[ua.NodeId]) -> list[str]:
    """Each node's engineering unit, or an empty text."""
    step = ua.RelativePathElement(
        ua.NodeId(ua.ObjectIds.HasProperty), False, True, ua.QualifiedName("EngineeringUnits")
    )
    paths = [ua.BrowsePath(node, ua.RelativePath([step])) for node in nodes]
    results = await client.uaclient.translate_browsepaths_to_nodeids(paths)
    holders = {index: result.Targets[0].TargetId for index, result in enumerate(results) if result.Targets}
    units = [""] * len(nodes)
    for index, value in zip(holders, await read(client, list(holders.values())), strict=True):
        if isinstance(unit := value.Value and value.Value.Value, ua.EUInformation):
            units[index] = _UNITS.get(unit.UnitId) or unit.DisplayName.Text or ""
    return units


def recognise(variables: Sequence[tuple[Place, int | None]]) -> dict[str, Place]:
    """By channel, or by quantity for an array, the variables whose names say what they are. Each has its length."""
    names = Counter(place.name for place, _ in variables)
    sources = {
        place.name if length is None else f"{place.name}[0]": (place, length)
        for place, length in variables
        if names[place.name] == 1 and (length is None or length <= 32)
    }
    found = {}
    for arrays in (False, True):
        for signal in map_names([name for name, (_, length) in sources.items() if (length is not None) == arrays]):
            if is_ours(signal.channel):
                found[split(signal.channel)[0] if arrays else signal.channel] = sources[signal.source][0]
    return found
