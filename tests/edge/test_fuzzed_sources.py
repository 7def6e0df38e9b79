"""Whole conversations with damage in them, from the first byte to the frames.

Whatever comes, the connector raises only a `SourceError`, makes only frames that the server takes, and reads the
next connection whole.
"""

import asyncio
import json
import random
import re
import struct
from contextlib import suppress
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from jointwatch.codec import decode
from jointwatch.uplink import StreamSetup
from jointwatch_edge.access import Access
from jointwatch_edge.connectors import make_connector
from jointwatch_edge.connectors.rtde import _Link
from jointwatch_edge.reasons import SourceError
from jointwatch_edge.stream import Stream
from jointwatch_services.telemetry.writing import prepare
from tests.fuzzing import mutated, seeds

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ROWS = 12
NOON_S = 1_767_268_800
WORDS = [
    *(bytes([byte]) for byte in b"{}[]<>/\"'\\,;:=&.-\n\r\0\xff 09"),
    *(b"1e999", b"NaN", b"-1e308", b"9" * 30, b"null", b"true", b"[]", b"{}", b"\\ud800", b"\\u0000", b"&#10;"),
    *(b"time", b"q", b"[deg]", b"<R>", b"</R>", b"Z", b"+23:59", b"0001-", b"9999-", b"NOT_FOUND", b"\0\3M"),
]


class Script(_Link):
    """Stands where either connector's link does, and gives these bytes in pieces."""

    def __init__(self, dice, data):
        super().__init__(None)
        cuts = sorted({0, len(data), *(dice.randint(0, len(data)) for _ in range(dice.randrange(5)))})
        self._pieces = [data[start:end] for start, end in pairwise(cuts)]

    async def read(self):
        if not self._pieces:
            raise SourceError("closed")
        return self._pieces.pop(0)

    async def drain(self):
        self.buffer += await self.read()


def rtde(rows):
    def packet(kind, body):
        return struct.pack(">Hc", 3 + len(body), kind) + body

    answers = [
        packet(b"V", b"\1"),
        packet(b"v", struct.pack(">4I", 5, 11, 0, 0)),
        packet(b"O", b"\0DOUBLE,VECTOR6D,NOT_FOUND,INT32"),
        packet(b"M", b"hello"),
        packet(b"O", b"\1DOUBLE,VECTOR6D,INT32"),
        packet(b"S", b"\1"),
    ]
    return b"".join([*answers, *(packet(b"U", struct.pack(">Bd6di", 1, t % 1e6, *[q] * 6, 7)) for t, q in rows)])


def lines(form, heading=""):
    return lambda rows: (heading + "".join(form(t, q) + "\n" for t, q in rows)).encode()


def dated(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


SOURCES = {
    "rtde": ({"fields": ["actual_q", "payload", "robot_mode"]}, rtde),
    "json": ({}, lines(lambda t, q: json.dumps({"time": t, "q": [q, 1], "tool": {"on": True, "name": "x"}}))),
    "json columns": (
        {},
        lambda rows: json.dumps({"t": [dated(t) for t, _ in rows], "q1": [q for _, q in rows]}).encode(),
    ),
    "json uptime": ({"time_unit": "ms"}, lines(lambda t, q: json.dumps({"t": t % 1e6 * 1e3, "q1 [rad]": q}))),
    "xml": ({}, lines(lambda t, q: f'<R time="{dated(t)}"><q>{q}</q><q>1</q><Tool x="2"/></R>')),
    "delimited": ({}, lines(lambda t, q: f"{t};{q};3,5", "time;q1;temperature1 [K]\n")),
    "binary": (
        {"format": "binary", "byte_order": "big", "marker": "AA", "columns": "time:float64,q:float32[2],n:uint64"},
        lambda rows: b"".join(struct.pack(">BdffQ", 0xAA, t, q, 1, 5) for t, q in rows),
    ),
}


async def converse(connector, stream, link):
    """What `run` does once it is connected, and the agent when that fails."""
    with suppress(SourceError):
        if hasattr(connector, "_handshake"):
            recipe, rate_hz = await connector._handshake(link, stream)
            stream.describe(recipe.signals)
            connector._clock.reconnected()
            await connector._read(link, recipe, rate_hz, stream)
        else:
            connector._recorder.begin(stream)
            await connector._read(link, stream)
    stream.gap("closed")


@pytest.mark.parametrize("name", SOURCES)
def test_a_fuzzed_connection_makes_sound_frames_and_spoils_no_later_one(name, tmp_path, monkeypatch):
    options, write = SOURCES[name]
    setup = StreamSetup(url=f"{'rtde' if name == 'rtde' else 'tcp'}://127.0.0.1:9", options=options)
    first, second = (
        [(NOON_S + at + row / 125, size + row / 64) for row in range(ROWS)] for at, size in [(0, 0), (61.5, 2)]
    )

    async def nothing(*_):
        pass

    async def attempt(seed):
        dice, sent = random.Random(seed), []
        connector = make_connector(setup, Access(tmp_path), tmp_path)
        stream = Stream("robot", "controller", lambda write, done=None: sent.extend(write.frames))
        stream.configure(connector.options, changes_only=False)
        damaged = mutated(dice, write(first), WORDS)
        await converse(connector, stream, Script(dice, damaged))
        spoilt, late = len(sent), stream.counts.late
        await converse(connector, stream, Script(dice, write(second)))
        for before, after in pairwise(prepare(data).header for data in sent):
            assert before.epoch != after.epoch or before.end_ns < after.start_ns
        if re.search(rb"[qe][\W_]?0(?![.0-9])", damaged):  # a joint 0 renumbers the others, as it should
            return True
        read = [value for data in sent[spoilt:] for value in decode(data).table.column("position.1")]
        # Rows from before a damaged time that was believed are late, and counted as that.
        assert read == [q for _, q in second][stream.counts.late - late :]
        assert read
        return bool(spoilt)

    async def attempts():
        monkeypatch.setattr(asyncio.get_running_loop(), "sock_sendall", nothing)
        read = 0
        for seed in seeds(300):
            try:
                read += await attempt(seed)
            except Exception as error:
                error.add_note(f"seed {seed}")
                raise
        assert read > 50

    monkeypatch.setattr(asyncio, "sleep", nothing)
    asyncio.run(attempts())
