"""How soon a real agent that scores its own robots finds a collision, and what that costs it."""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.fleet import load
from jointwatch.findings import Cause, Finding
from jointwatch.log import FINDINGS
from jointwatch.log.sqlite import SqliteLog
from jointwatch.tables import SECOND
from jointwatch_simulator import Fleet
from jointwatch_simulator.servers.rtde import RtdeServer
from jointwatch_workflows.templates import load_workflow
from tests.edge.platform import server_settings
from tests.edge.support import RunningAgent
from tests.services.support import Served, ok
from tests.support import eventually

_FIELDS = ["actual_q", "actual_qd", "actual_current"]
_APART_S = 6
"""A robot that is struck more often than this has a lasting fault, not collisions."""


def at_edge(rounds: int) -> dict[str, float | None]:
    spec = load_workflow().model_dump(mode="json") | {"baseline_minutes": 0}
    spec["nodes"][1]["placement"] = "edge"
    baselines = {f"robot-{number}": load.baseline_of(number) for number in range(len(load.PROGRAMS))}
    robots = {name: load.robot_of(number, occasion=1) for number, name in enumerate(baselines)}
    with (
        tempfile.TemporaryDirectory() as folder,
        Served(Path(folder) / "server", default_workflow="none") as served,
        Fleet(robots, tick_s=1 / load.RATE_HZ) as fleet,
    ):
        client, options = served.client, {"rate_hz": load.RATE_HZ, "fields": _FIELDS}
        ok(client.post("/workflows", json={"spec": spec, "deploy": True}))
        for name, baseline in baselines.items():
            ok(client.post("/robots", json={"name": name}))
            ok(client.post("/models", params={"workflow": spec["name"], "robot": name}, content=baseline))
        sources = [{"name": name, "url": fleet.serve(name, RtdeServer()).url, "options": options} for name in robots]
        with (
            RunningAgent(Path(folder), server=server_settings(served), robots=sources) as agent,
            SqliteLog(agent.data_dir / "spool.sqlite") as spool,
        ):
            eventually(lambda: all(one["state"] == "scoring" for one in ok(client.get("/coverage"))["items"]))
            random, process, began = np.random.default_rng(0), psutil.Process(agent.process.pid), time.monotonic()
            cpu_before = sum(process.cpu_times()[:2])
            delays = [delay for _ in range(rounds) for delay in _collide(fleet, spool, random)]
            cores = (sum(process.cpu_times()[:2]) - cpu_before) / (time.monotonic() - began)
    p50, p90, most = np.percentile(delays, [50, 90, 100]).round(3).tolist() if delays else [None] * 3
    return {
        "collisions": rounds * len(robots),
        "collisions_missed": rounds * len(robots) - len(delays),
        "p50_s": p50,
        "p90_s": p90,
        "longest_s": most,
        "agent_cores": round(cores, 3),
    }


def _collide(fleet: Fleet, spool: SqliteLog, random: np.random.Generator) -> list[float]:
    """From each robot's first colliding sample until its finding is in the spool."""
    positions, onsets = spool.ends(FINDINGS), {}
    spool.commit("benchmark", positions)  # or the spool drops findings once they are sent
    for name in fleet.robots:
        time.sleep(random.uniform(0, 0.4))
        onsets[name] = fleet.inject(name, load.COLLISION)
    found: dict[str, float] = {}
    deadline = time.monotonic() + _APART_S
    while time.monotonic() < deadline:
        for record in spool.read(positions, wait=0.2):
            positions[record.cursor] = record.offset + 1
            if Finding.decode(record.value).cause == Cause.COLLISION and record.appended_ns > onsets[record.key]:
                found.setdefault(record.key, (record.appended_ns - onsets[record.key]) / SECOND)
    return list(found.values())
