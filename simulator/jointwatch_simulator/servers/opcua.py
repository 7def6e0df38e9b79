"""An OPC UA server, open to all and read-only.

Axes and motors have the browse names of OPC 40010 Robotics, though not its types. What the standard lacks, such as
current, is in a maker's namespace, one array a quantity.
"""

# asyncua exports no names, and annotates plain numbers with types of its own.
# mypy: disable-error-code="attr-defined, arg-type"

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta

import asyncua
from asyncua import Node, ua

from jointwatch.errors import InputError
from jointwatch.tables import Table
from jointwatch_simulator.servers.base import Feed, Server
from jointwatch_simulator.servers.streams import fields_of

NAMESPACE = "urn:jointwatch:simulator"

_STANDARD = {  # by quantity: the way to a joint's variable, and its unit's UN/CEFACT code if it turns and if it slides
    "position": ("Axes/A{}/ParameterSet/ActualPosition", "C81", "MTR"),
    "velocity": ("Axes/A{}/ParameterSet/ActualSpeed", "2A", "MTS"),
    "temperature": ("PowerTrains/T{}/Motor/ParameterSet/MotorTemperature", "CEL", "CEL"),
}
_SYMBOLS = {"C81": "rad", "MTR": "m", "2A": "rad/s", "MTS": "m/s", "CEL": "°C"}
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

logging.getLogger("asyncua").addHandler(logging.NullHandler())


class OpcUaServer(Server):
    scheme, usual_port = "opc.tcp", 4840

    @asynccontextmanager
    async def serving(self, feed: Feed) -> AsyncIterator[None]:
        server = self._server = asyncua.Server()
        await server.init()
        server.set_endpoint(self.url)
        server.set_server_name(f"Simulated {feed.robot.arm.name}")
        server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        server.set_identity_tokens([ua.AnonymousIdentityToken])
        variables = await self._build(feed)
        try:
            await server.start()
        except OSError as error:
            raise InputError(f"cannot listen on {self.url}: {error.strerror}") from error
        assert server.bserver
        assert server.bserver.port
        self.port = server.bserver.port
        waiting: asyncio.Queue[Table] = asyncio.Queue()
        writing = asyncio.create_task(self._write(variables, waiting))
        try:
            with feed.subscribed(waiting.put_nowait):
                yield
        finally:
            writing.cancel()
            await server.stop()

    async def _build(self, feed: Feed) -> list[tuple[ua.NodeId, slice | int]]:
        self._own, self._devices, self._robotics = [
            await self._server.register_namespace(uri)
            for uri in (NAMESPACE, "http://opcfoundation.org/UA/DI/", "http://opcfoundation.org/UA/Robotics/")
        ]
        self._objects: dict[str, Node] = {"": self._server.nodes.objects}
        sliding = [joint.kind == "prismatic" for joint in feed.robot.arm.joints if joint.driven]
        variables: list[tuple[ua.NodeId, slice | int]] = []
        for name, at in fields_of(feed.robot.channels).items():
            if name not in _STANDARD or isinstance(at, int):
                first = [0.0] * (at.stop - at.start) if isinstance(at, slice) else 0.0
                variables.append(((await self._variable(f"Controller/{name}", self._own, first)).nodeid, at))
                continue
            way, *units = _STANDARD[name]
            for joint, slides in enumerate(sliding):
                path = f"DeviceSet/System/MotionDevices/Arm/{way.format(joint + 1)}"
                variable, code = await self._variable(path, self._robotics, 0.0), units[slides]
                unit = ua.EUInformation(
                    UnitId=int.from_bytes(code.encode()), DisplayName=ua.LocalizedText(_SYMBOLS[code])
                )
                await variable.add_property_with_id(
                    ua.NodeId(0, self._own), ua.QualifiedName("EngineeringUnits"), ua.Variant.from_python(unit)
                )
                variables.append((variable.nodeid, at.start + joint))
        return variables

    async def _variable(self, path: str, namespace: int, first: float | list[float]) -> Node:
        above, _, name = path.rpartition("/")
        parent = await self._object(above)
        variable = await parent.add_variable_with_id(
            ua.NodeId(path, self._own), ua.QualifiedName(name, namespace), ua.Variant.from_python(first)
        )
        waiting = ua.StatusCode(ua.StatusCodes.BadWaitingForInitialData)
        await self._server.write_attribute_value(variable.nodeid, ua.DataValue(StatusCode=waiting))
        return variable

    async def _object(self, path: str) -> Node:
        if path not in self._objects:
            above, _, name = path.rpartition("/")
            namespace = self._robotics if name in ("MotionDevices", "Axes", "PowerTrains") else self._own
            browse_name = ua.QualifiedName(name, self._devices if name in ("DeviceSet", "ParameterSet") else namespace)
            self._objects[path] = await (await self._object(above)).add_object_with_id(
                ua.NodeId(path, self._own), browse_name
            )
        return self._objects[path]

    async def _write(self, variables: list[tuple[ua.NodeId, slice | int]], waiting: asyncio.Queue[Table]) -> None:
        previous: list[float] = []
        while True:
            samples = await waiting.get()
            for time_ns, row in zip(samples.times.tolist(), samples.values.tolist(), strict=True):
                moment = _EPOCH + timedelta(microseconds=time_ns // 1_000)
                for node, at in variables:
                    if not previous or row[at] != previous[at]:
                        value = ua.DataValue(ua.Variant(row[at], ua.VariantType.Double), SourceTimestamp=moment)
                        await self._server.write_attribute_value(node, value)
                previous = row
