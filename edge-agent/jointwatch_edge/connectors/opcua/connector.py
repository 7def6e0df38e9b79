"""Which nodes to subscribe to, decided anew on each connection."""

# asyncua exports no names, and annotates plain numbers with types of its own.
# mypy: disable-error-code="attr-defined, arg-type"

from collections.abc import Sequence
from math import isfinite
from pathlib import Path

from asyncua import Client, ua
from pydantic import JsonValue

from jointwatch.channels import split
from jointwatch.uplink import Discovery, Signal
from jointwatch_edge.access import Address
from jointwatch_edge.connectors.base import Connector
from jointwatch_edge.connectors.opcua import browsing
from jointwatch_edge.connectors.opcua.changes import Item
from jointwatch_edge.connectors.opcua.options import OpcUaOptions
from jointwatch_edge.connectors.opcua.session import connected
from jointwatch_edge.connectors.opcua.subscription import Subscription
from jointwatch_edge.reasons import SourceError, one_line
from jointwatch_edge.stream import Stream

_MOST_LISTED = 200
_MOST_READ = 1_000


class OpcUa(Connector[OpcUaOptions]):
    options_model = OpcUaOptions
    default_ports = {"opc.tcp": 4840}

    def __init__(self, address: Address, options: OpcUaOptions, data_dir: Path) -> None:
        super().__init__(address, options, data_dir)
        self._signals = dict(options.signals)
        self._items: dict[str, Item] = {}

    @property
    def changes_only(self) -> bool:
        return True

    async def run(self, stream: Stream) -> None:
        async with connected(self.address, self.options, self.data_dir) as client:
            if not (items := await self._wanted(client, await client.get_namespace_array())):
                raise SourceError("the server describes no OPC 40010 axes: give `signals`, which `probe` lists")
            await Subscription(client, items, self.options, stream).run()

    async def probe(self) -> Discovery:
        async with connected(self.address, self.options, self.data_dir) as client:
            self.description = f"the OPC UA server {client.server_name}"
            namespaces = await client.get_namespace_array()
            unused = await self._look_around(client, namespaces, await self._wanted(client, namespaces))
        found = (
            await super().probe() if self._signals or self._items else Discovery(description=one_line(self.description))
        )
        options: dict[str, JsonValue] = {"signals": dict(self._signals)} if self._signals else {}
        notes = ["Signals with no channel are not collected: add them under `signals`."] if unused else []
        if self._signals.keys() != self.options.signals.keys():
            notes.append("The nodes under `signals` were chosen by their names: check them, and their units.")
        if client.identity:
            options["server_fingerprint"] = client.server_fingerprint
            notes += [
                f"Check that the server's certificate has the SHA-256 fingerprint {client.server_fingerprint}.",
                f"This agent's certificate is {client.identity}.",
            ]
        else:
            notes.append("The connection is neither signed nor encrypted.")
        signals, notes = (
            (*sorted(found.signals, key=lambda signal: signal.channel), *unused[:_MOST_LISTED]),
            [*found.notes, *map(one_line, notes)],
        )
        return found.model_copy(update={"signals": signals, "options": options, "notes": tuple(notes)})

    async def _wanted(self, client: Client, namespaces: Sequence[str]) -> list[Item]:
        for name, source in self._signals.items():
            # An index is tied to the URI that it first stood for, since a restart may hand it to another namespace.
            if 0 < (given := ua.ExpandedNodeId.from_string(source)).NamespaceIndex < len(namespaces):
                self._signals[name] = browsing.with_uri(given, namespaces)
        sources = dict(self._signals)
        if self.options.robotics and browsing.ROBOTICS in namespaces:
            for channel, node in (await browsing.robotics_nodes(client, self.options.device)).items():
                own = {channel, split(channel)[0]} | ({"safety_mode"} if channel in browsing.STOPS.values() else set())
                if own.isdisjoint(self._signals):
                    sources[channel] = browsing.with_uri(node, namespaces)
        for name, source in sources.items():
            # The standard leaves an axis's unit to the server, so there is none to fall back on.
            needs_unit = name not in self._signals and name not in browsing.STOPS.values()
            self._items.setdefault(name, Item(name, source, needs_unit)).source = source
        return list(self._items.values())

    async def _look_around(self, client: Client, namespaces: Sequence[str], taken: Sequence[Item]) -> list[Signal]:
        """The other numeric variables. Unless the user has chosen some, those with telling names are taken up."""
        objects = await browsing.crawl(client, ua.NodeId(ua.ObjectIds.ObjectsFolder), 9, variables=True)
        used = {item.source for item in taken}
        sources = {place: browsing.with_uri(place.node, namespaces) for place in objects.walk() if place.is_variable}
        places = [place for place, source in sources.items() if source not in used][:_MOST_READ]
        values = dict(zip(places, await browsing.read(client, [place.node for place in places]), strict=True))
        numbers = {place: found for place, value in values.items() if (found := browsing.numbers_in(value))}
        if not self.options.signals:
            covered = {name for item in taken for name in (item.name, split(item.name)[0])}
            lengths = [
                (place, len(found) if browsing.is_array(values[place]) else None) for place, found in numbers.items()
            ]
            for name, place in browsing.recognise(lengths).items():
                if name not in covered:
                    self._signals[name] = sources[place]
                    del numbers[place]
        return [
            Signal(
                source=one_line(f"{sources[place]} ({place.name})"),
                channel="",
                value=found[0] if isfinite(found[0]) else None,
            )
            for place, found in numbers.items()
        ]
