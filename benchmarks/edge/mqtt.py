"""One robot's MQTT stream (500 Hz, 30 channels, QoS 1) through Mosquitto, into the agent and Node-RED at once.

Each is charged its whole process's CPU time, after a warm-up, and must have every value on disk at the end. The agent
has its default options. Node-RED has no editor, no logging, MQTT 5, and a `join` node that gathers a second for each
synced write. It runs twice: into SQLite with a row a sample, and appending the messages unparsed to a file. The
ratio is against whichever was cheaper. Both acknowledge before they write, which the agent does not.
"""

import json
import sqlite3
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from benchmarks.edge.rtde import CHANNELS, QUANTITIES
from jointwatch_simulator import Robot
from tests.connectors.support import Broker, peers, subscriptions
from tests.edge.support import RunningAgent, joined
from tests.servers.process import HOST, spawn
from tests.support import eventually, free_port

RATE_HZ = 500

_SETTINGS = """module.exports = {
  httpAdminRoot: false, httpNodeRoot: false, uiHost: "127.0.0.1", flowFile: "flows.json", credentialSecret: false,
  logging: { console: { level: "error" } }, telemetry: { enabled: false }, diagnostics: { enabled: false },
  functionGlobalContext: { fs: require("node:fs"), sqlite: require("node:sqlite") },
};"""
_SINKS = {  # what the MQTT node gives; the code that opens the store; the code that writes a batch
    "sqlite": (
        "json",
        f"""const db = new (global.get("sqlite").DatabaseSync)("out");
        db.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;
                 CREATE TABLE samples (time, {", ".join(channel.replace(".", "_") for channel in CHANNELS)})`);
        context.set("store", [db, db.prepare("INSERT INTO samples VALUES (?{", ?" * len(CHANNELS)})")]);""",
        f"""const [db, insert] = context.get("store");
        db.exec("BEGIN");
        for (const s of msg.payload.flat()) insert.run(s.time, {", ".join(f"...s.{name}" for name in QUANTITIES)});
        db.exec("COMMIT");""",
    ),
    "file": (
        "utf8",
        """context.set("store", global.get("fs").openSync("out", "a"));""",
        r"""const fs = global.get("fs"), file = context.get("store");
        fs.writeSync(file, msg.payload.join("\n") + "\n");
        fs.fdatasyncSync(file);""",
    ),
}


@contextmanager
def node_red(folder: Path, sink: str, broker: Broker, topic: str) -> Iterator[subprocess.Popen[bytes]]:
    datatype, opening, writing = _SINKS[sink]
    server = {"broker": HOST, "port": broker.port, "clientid": sink, "protocolVersion": "5", "cleansession": False}
    nodes: list[dict[str, Any]] = [
        {"id": "in", "type": "mqtt in", "broker": "broker", "topic": topic, "qos": "1", "datatype": datatype},
        {"id": "join", "type": "join", "mode": "custom", "build": "array", "property": "payload", "timeout": "1"},
        {"id": "write", "type": "function", "initialize": opening, "func": writing, "outputs": 0},
    ]
    for node, following in zip(nodes, ([["join"]], [["write"]], []), strict=True):
        node.update(x=0, y=0, z="flow", wires=following)
    flows = [{"id": "flow", "type": "tab"}, {"id": "broker", "type": "mqtt-broker", "receiveMaximum": 4_000, **server}]
    folder.mkdir()
    (folder / "flows.json").write_text(json.dumps(flows + nodes))
    (folder / "settings.js").write_text(_SETTINGS)
    command = ["node", peers() / "node_modules/node-red/red.js", "--userDir", folder]
    process = spawn([*command, "--port", free_port()], folder / "log", cwd=folder)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def _rows_in(folder: Path) -> int:
    if folder.name == "file":
        return (folder / "out").read_bytes().count(b'"time"')
    with closing(sqlite3.connect(folder / "out")) as db:
        return int(db.execute("SELECT count(*) FROM samples").fetchone()[0])


def _cpu_s(process: subprocess.Popen[bytes]) -> float:
    """By the kernel's clock for that process, which is far finer than its ticks."""
    return time.clock_gettime(~process.pid << 3 | 2)


def _publish(client: Client, topic: str, messages: list[str], every_s: float) -> None:
    began = time.monotonic()
    for number, message in enumerate(messages):
        time.sleep(max(0, began + number * every_s - time.monotonic()))
        client.publish(topic, message, qos=1)


def _compare(folder: Path, batch: int, warm_s: int, seconds: int) -> dict[str, float]:
    """Values for each CPU-second, by who took them."""
    table = Robot(rate_hz=RATE_HZ, start_ns=time.time_ns()).advance(warm_s + seconds)
    values = table.columns(CHANNELS)
    samples = [
        {"time": time_ns // 1_000_000, **dict(zip(QUANTITIES, row, strict=True))}
        for time_ns, row in zip(table.times.tolist(), values.reshape(len(table), -1, 6).tolist(), strict=True)
    ]
    groups = [samples[at : at + batch] if batch > 1 else samples[at] for at in range(0, len(samples), batch)]
    messages, warm = [json.dumps(group, separators=(",", ":")) for group in groups], warm_s * RATE_HZ // batch
    folder.mkdir()
    with ExitStack() as stack:
        broker = stack.enter_context(Broker("max_queued_messages 0", "set_tcp_nodelay true"))
        away = {"url": f"http://{HOST}:{free_port()}", "token": "away"}
        agent = stack.enter_context(
            RunningAgent(folder, server=away, robots=[{"name": "arm", "url": broker.url("arm")}])
        )
        processes = {sink: stack.enter_context(node_red(folder / sink, sink, broker, "arm")) for sink in _SINKS}
        processes["agent"] = agent.process
        eventually(lambda: subscriptions(broker, "arm") >= len(processes), timeout=240)
        client = Client(CallbackAPIVersion.VERSION2)
        client.max_inflight_messages = 0
        client.connect(HOST, broker.port)
        client.loop_start()
        stack.callback(client.loop_stop)
        stack.callback(client.disconnect)

        _publish(client, "arm", messages[:warm], batch / RATE_HZ)
        before = {name: _cpu_s(process) for name, process in processes.items()}
        _publish(client, "arm", messages[warm:], batch / RATE_HZ)
        eventually(lambda: all(_rows_in(folder / sink) >= len(samples) for sink in _SINKS), every=0.5)
        eventually(lambda: agent.stream("arm")["samples"] >= len(samples), every=0.5)
        used = {name: _cpu_s(process) - before[name] for name, process in processes.items()}
        agent.stop()
    assert np.array_equal(joined(agent.frames()).columns(CHANNELS), values), "the agent's spool lacks values"
    return {name: seconds * RATE_HZ * len(CHANNELS) / cpu_s for name, cpu_s in used.items()}


def measure(folder: Path, quick: bool) -> dict[str, float]:
    figures: dict[str, float] = {}
    for batch, suffix in ((1, ""), (50, "_batched")):
        rates = _compare(folder / str(batch), batch, *((5, 10) if quick else (20, 60)))
        print(f"{batch} sample(s) a message, values a CPU-second:", {name: round(rate) for name, rate in rates.items()})
        figures[f"mqtt_values_per_cpu_s{suffix}"] = round(ours := rates.pop("agent"))
        figures[f"node_red_ratio{suffix}"] = round(ours / max(rates.values()), 2)
    return figures
