"""Independent peers for the connectors: node-opcua, jsmodbus and Node's own sockets, driven a line at a time."""

import asyncio
import json
import os
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from jointwatch.uplink import StreamSetup
from jointwatch_edge.access import Access
from jointwatch_edge.connectors import make_connector
from tests.servers.mosquitto import Mosquitto
from tests.servers.process import HOME, HOST, tool
from tests.support import eventually, free_port

MS = 1_000_000


def peers():
    if not (HOME / "peers.installed").exists():
        pytest.skip("needs node-opcua, jsmodbus and Node-RED: run .ci/install-peers")
    return HOME / "peers"


class Peer:
    """One of the scripts in `peers/`. `peer.name(...)` calls its function of that name, and gives the result."""

    def __init__(self, script):
        folder = peers()
        self._process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", "node", Path(__file__).parent / "peers" / script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"NODE_PATH": str(folder / "node_modules")},
        )

    def __getattr__(self, name):
        def call(*arguments):
            print(json.dumps([name, *arguments]), file=self._process.stdin, flush=True)
            answer = json.loads(next(line for line in self._process.stdout if line.startswith("=>"))[2:])
            assert "error" not in answer, answer["error"]
            return answer.get("result")

        return call

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()


class OpcUaServer:
    """One of the node-opcua peer's servers. Its folder holds its certificate."""

    def __init__(self, peer, folder):
        self._peer, self.folder, self.port = peer, folder, free_port()
        self.url = f"opc.tcp://{HOST}:{self.port}"

    def start(self, **settings):
        self.certificate = bytes.fromhex(self._peer.start(self.port, str(self.folder), settings))
        return self

    def __getattr__(self, name):
        return partial(getattr(self._peer, name), self.port)


def publish(broker, topic, *messages, retain=False):
    """With Mosquitto's own client, at QoS 1. What is not text is sent as JSON."""
    lines = "".join((message if isinstance(message, str) else json.dumps(message)) + "\n" for message in messages)
    command = [tool("mosquitto_pub"), "-h", HOST, "-p", str(broker.port), "-t", topic, "-q", "1", "-l"]
    subprocess.run(command + ["-r"] * retain, input=lines, text=True, check=True)


def subscriptions(broker, topic):
    """How often a topic has been subscribed to, by the log of a `Broker`."""
    return broker.log.read_text().count(f" 1 {topic}\n")


class Broker(Mosquitto):
    def __init__(self, *settings):
        super().__init__("log_type subscribe", "log_type error", *settings)

    def prepare(self):
        """With settings for each listener, Mosquitto 2.0 queues nothing for a subscriber that is away."""
        super().prepare()
        path = self.folder / "mosquitto.conf"
        path.write_text(path.read_text().replace("per_listener_settings true", ""))

    def url(self, topic):
        return f"mqtt://{HOST}:{self.port}/{topic}"


def now_ms():
    return time.time_ns() // MS


def probe(folder, url, allow=None, **options):
    return asyncio.run(make_connector(StreamSetup(url=url, options=options), Access(folder, allow), folder).probe())


def says(collection, text):
    try:
        eventually(lambda: text in collection.status().detail, timeout=60, every=0.02)
    except AssertionError:
        pytest.fail(f"the status never said {text!r}: {collection.status()}")


def column(table, channel):
    return table.columns([channel])[:, 0].tolist()


def gaps(collection):
    return [frame.gap for frame in collection.frames() if frame.gap]


def readings(rows, channels, seed=0):
    """Values that use all 53 bits, so that any rounding on the way shows."""
    return np.random.default_rng(seed).uniform(-3, 3, (rows, channels))


class Tap:
    """A relay in front of a server, which notes what each client sends and can stop passing answers on."""

    def __init__(self, port):
        self.sent, self.muted, self._target = [], False, port
        self._listener, self._sockets = socket.create_server((HOST, 0)), []
        self.port = self._listener.getsockname()[1]
        threading.Thread(target=self._accept, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._sockets.append(self._listener)
        self.cut()

    def cut(self):
        while self._sockets:
            with self._sockets.pop() as end, suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _accept(self):
        with suppress(OSError):
            while True:
                client = self._listener.accept()[0]
                server = socket.create_connection((HOST, self._target))
                self._sockets += [client, server]
                self.sent.append(bytearray())
                threading.Thread(target=self._pass, args=(client, server, self.sent[-1]), daemon=True).start()
                threading.Thread(target=self._pass, args=(server, client, None), daemon=True).start()

    def _pass(self, source, sink, record):
        with suppress(OSError):
            while data := source.recv(65_536):
                if record is not None:
                    record += data
                if record is not None or not self.muted:
                    sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)


@contextmanager
def sending(*pieces):
    """A TCP source that sends these to its first client, and then nothing. Gives its URL."""
    with socket.create_server((HOST, 0)) as listener:

        def serve():
            with suppress(OSError), listener.accept()[0] as client:
                client.sendall(b"".join(pieces))
                client.recv(1)

        threading.Thread(target=serve, daemon=True).start()
        yield f"tcp://{HOST}:{listener.getsockname()[1]}"
