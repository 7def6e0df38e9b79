"""Universal Robots' Real-Time Data Exchange, read-only: it sets up outputs and never an input.

The socket is emptied several times a frame, and each run of data packets becomes an array in one step. That costs
the same at any rate, and the controller, which cuts off a reader that falls behind, never waits.
"""

import asyncio
import socket
import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from jointwatch.errors import InputError
from jointwatch.tables import Floats
from jointwatch.vendors import Signal, map_names
from jointwatch_edge.access import Address
from jointwatch_edge.clock import UptimeClock
from jointwatch_edge.connectors.base import Connector
from jointwatch_edge.options import Options
from jointwatch_edge.reasons import SourceError
from jointwatch_edge.stream import Stream

_PROTOCOL, _CONTROLLER_VERSION, _OUTPUTS, _START, _DATA, _TEXT = b"VvOSUM"
_HEADER = struct.Struct(">HB")
_TYPES = {
    "BOOL": ("u1", 1),
    "UINT8": ("u1", 1),
    "INT32": (">i4", 1),
    "UINT32": (">u4", 1),
    "UINT64": (">u8", 1),
    "DOUBLE": (">f8", 1),
    "VECTOR3D": (">f8", 3),
    "VECTOR6D": (">f8", 6),
    "VECTOR6INT32": (">i4", 6),
    "VECTOR6UINT32": (">u4", 6),
}
_USUAL_FIELDS = (
    *("actual_q", "actual_qd", "actual_current", "target_current", "joint_temperatures"),
    *("robot_mode", "safety_mode", "runtime_state", "speed_scaling", "payload", "payload_cog"),
)
_MAX_NAME_BYTES = 2_048
_LONGEST_UPTIME_S = 1e9
_READ_BYTES = 65_536
_READS_AT_ONCE = 64
_PACKETS_AT_ONCE = 500

_Fields = tuple[Annotated[str, Field(pattern=r"^[A-Za-z0-9_]{1,64}$")], ...]


class RtdeOptions(Options):
    rate_hz: float = Field(default=125, ge=1, le=500, description="Raised to the next rate that the controller has.")
    fields: _Fields = Field(default=_USUAL_FIELDS, min_length=1, description="Those that it lacks are left out.")
    extra_fields: _Fields = Field(default=(), description="To read besides `fields`.")
    wait_s: float = Field(default=0.0, ge=0, le=10)
    silence_s: float = Field(default=5.0, gt=0)


class Recipe:
    """The layout of a data packet, whose first field is `timestamp`."""

    def __init__(self, names: Sequence[str], types: Sequence[str], recipe_id: bytes) -> None:
        kinds = [_TYPES[name] for name in types]
        self._fields = list(names)
        layout = [(name, kind, (size,)) for name, (kind, size) in zip(names, kinds, strict=True)]
        self._packet = np.dtype([("-", "u1", (_HEADER.size + len(recipe_id),)), *layout])
        self._prefix = _HEADER.pack(self._packet.itemsize, _DATA) + recipe_id
        sources = [
            name if size == 1 else f"{name}_{index}"
            for name, (_, size) in zip(names[1:], kinds[1:], strict=True)
            for index in range(size)
        ]
        self.signals: list[Signal] = map_names(sources)

    def parse(self, buffer: bytearray) -> Iterator[Floats]:
        """Take all whole packets off the buffer, and give the values of each run of data packets."""
        size, prefix = self._packet.itemsize, np.frombuffer(self._prefix, np.uint8)
        while True:
            if len(buffer) >= size and buffer.startswith(self._prefix):
                data = bytes(buffer[: min(len(buffer) // size, _PACKETS_AT_ONCE) * size])
                ours = (np.frombuffer(data, np.uint8).reshape(-1, size)[:, : len(prefix)] == prefix).all(axis=1)
                packets = np.frombuffer(data, self._packet, len(ours) if ours.all() else int(ours.argmin()))
                del buffer[: packets.nbytes]
                yield np.concatenate([packets[field] for field in self._fields], axis=1, dtype=np.float64)
            elif (packet := _take_packet(buffer)) is None:
                return
            elif packet.kind != _TEXT:
                raise SourceError("the controller sent data that does not fit the fields agreed on")


class _Packet(NamedTuple):
    kind: int
    body: bytes


def _take_packet(buffer: bytearray) -> _Packet | None:
    if len(buffer) < _HEADER.size:
        return None
    size, kind = _HEADER.unpack_from(buffer)
    if size < _HEADER.size or kind not in (_PROTOCOL, _CONTROLLER_VERSION, _OUTPUTS, _START, _DATA, _TEXT):
        raise SourceError("what answers there does not speak RTDE")
    if len(buffer) < size:
        return None
    body = bytes(buffer[_HEADER.size : size])
    del buffer[:size]
    return _Packet(kind, body)


class _Link:
    def __init__(self, connection: socket.socket) -> None:
        self.buffer = bytearray()
        self._socket = connection

    async def ask(self, kind: int, body: bytes = b"") -> bytes:
        await asyncio.get_running_loop().sock_sendall(self._socket, _HEADER.pack(_HEADER.size + len(body), kind) + body)
        while (packet := _take_packet(self.buffer)) is None or packet.kind == _TEXT:
            if packet is None:
                await self.drain()
        if packet.kind != kind:
            raise SourceError("what answers there does not speak RTDE")
        return packet.body

    async def drain(self) -> None:
        """Wait for something to arrive, then take all that has."""
        data = await asyncio.get_running_loop().sock_recv(self._socket, _READ_BYTES)
        if not data:
            raise SourceError("the controller closed the connection")
        self.buffer += data
        # A failure here is met again by the next call, after what did arrive has been used.
        with suppress(OSError):
            for _ in range(_READS_AT_ONCE):
                if len(data) < _READ_BYTES:
                    break
                data = self._socket.recv(_READ_BYTES)
                self.buffer += data


class Rtde(Connector[RtdeOptions]):
    options_model = RtdeOptions
    default_ports = {"rtde": 30004}

    def __init__(self, address: Address, options: RtdeOptions, data_dir: Path) -> None:
        super().__init__(address, options, data_dir)
        self._clock = UptimeClock()
        self._names = list(dict.fromkeys(("timestamp", *options.fields, *options.extra_fields)))
        if len(",".join(self._names)) > _MAX_NAME_BYTES:
            raise InputError(f"RTDE takes at most {_MAX_NAME_BYTES:,} bytes of field names")

    async def run(self, stream: Stream) -> None:
        host = await self.address.resolve()
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as connection:
            connection.setblocking(False)
            await asyncio.get_running_loop().sock_connect(connection, (host, self.address.port))
            link = _Link(connection)
            recipe, rate_hz = await self._handshake(link, stream)
            stream.describe(recipe.signals)
            self._clock.reconnected()
            await self._read(link, recipe, rate_hz, stream)

    async def _handshake(self, link: _Link, stream: Stream) -> tuple[Recipe, float]:
        modern = await link.ask(_PROTOCOL, struct.pack(">H", 2)) == b"\1"
        if not modern and await link.ask(_PROTOCOL, struct.pack(">H", 1)) != b"\1":
            raise SourceError("the controller speaks neither version 1 nor version 2 of RTDE")
        answer = await link.ask(_CONTROLLER_VERSION)
        version = [int.from_bytes(answer[at : at + 4]) for at in (0, 4, 8)]
        series, cycle_hz = ("CB3", 125) if version[0] < 5 else ("e-Series", 500)
        self.description = f"Universal Robots {series} controller, software {'.'.join(map(str, version))}"
        # The controller sends every nth cycle, so only its own rate divided by a whole number is exact.
        rate_hz = cycle_hz / max(1, int(cycle_hz / self.options.rate_hz)) if modern else 125

        names = self._names
        for _ in range(2):
            answer = await link.ask(_OUTPUTS, struct.pack(">d", rate_hz) * modern + ",".join(names).encode())
            recipe_id, types = answer[:modern], answer[modern:].decode(errors="replace").split(",")
            if len(types) != len(names) or types[0] != "DOUBLE":
                break
            # One unknown name voids the whole recipe, so it is sent again without those.
            known = [name for name, kind in zip(names, types, strict=True) if kind in _TYPES]
            if len(known) == 1:
                raise SourceError(f"the controller has none of the fields {', '.join(self._names[1:])}")
            if known == names:
                if await link.ask(_START) != b"\1":
                    raise SourceError("the controller would not start sending: it may still be booting")
                lacking = [name for name in self._names if name not in names]
                stream.note = f"this controller lacks {', '.join(lacking)}" if lacking else ""
                return Recipe(names, types, recipe_id), rate_hz
            names = known
        raise SourceError("the controller did not accept the list of fields")

    async def _read(self, link: _Link, recipe: Recipe, rate_hz: float, stream: Stream) -> None:
        channels = tuple(signal.channel for signal in recipe.signals)
        previous = np.nan
        while True:
            # All at once, since the clock takes the last row to be the newest there is.
            rows = np.concatenate([np.empty((0, len(channels) + 1)), *recipe.parse(link.buffer)])
            possible = (rows[:, 0] >= 0) & (rows[:, 0] < _LONGEST_UPTIME_S)
            stream.counts.late += int((~possible).sum())
            rows = rows[possible]
            cycles = np.rint(np.diff(rows[:, 0], prepend=previous) * rate_hz)
            stream.counts.missed += int((cycles[cycles > 1] - 1).sum())
            for run in filter(len, np.split(rows, np.flatnonzero(cycles < 0))):
                times, jump = self._clock.to_utc(run[:, 0])
                if jump:
                    stream.restart(jump)
                stream.add(times, channels, run[:, 1:])
                previous = run[-1, 0]
            await asyncio.sleep(min(0.1, stream.pause_s))
            await link.drain()
