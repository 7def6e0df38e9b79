"""Servers that put a simulated robot behind a real protocol, one module each."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jointwatch_simulator.servers.base import Server

PROTOCOLS = {
    "rtde": "rtde:RtdeServer",
    "opcua": "opcua:OpcUaServer",
    "mqtt": "mqtt:MqttServer",
    "tcp": "tcp:JsonServer",
    "tcp-xml": "tcp:XmlServer",
    "tcp-csv": "tcp:CsvServer",
    "tcp-binary": "tcp:BinaryServer",
    "modbus": "modbus:ModbusServer",
}


def server_class(protocol: str) -> type[Server]:
    module, name = PROTOCOLS[protocol].split(":")
    found: type[Server] = getattr(import_module(f"{__name__}.{module}"), name)
    return found
