"""One run of a fleet against a platform."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import httpx
import numpy as np
from sqlalchemy import func, select

from benchmarks.fleet import load
from benchmarks.platforms import Running, platform
from jointwatch import uplink
from jointwatch.tables import SECOND
from jointwatch_services.platform import Platform
from jointwatch_services.telemetry.tables import frames, streams
from tests.services.support import ok
from tests.support import eventually

_SAMPLE_S = 5
_CATCH_UP_S = 20


def trial(size: str, robots: int, seconds: int) -> dict[str, Any]:
    edges = load.prepare(robots, seconds)
    with platform(size) as running, Platform(running.settings) as own, ThreadPoolExecutor(2) as threads:
        client, stop = running.api.client, threading.Event()
        _set_up(running, edges)
        cursor = ok(client.get("/events", params={"cursor": "now"}))["next"]
        cpu_before, own_before = running.cpu_s(), time.process_time()
        start_ns = time.time_ns() + SECOND
        sending = threads.submit(load.send, running.api.url, edges, seconds, start_ns, stop)
        hearing = threads.submit(_hear_alarms, client, cursor, stop)
        try:
            samples = []
            while (elapsed := time.time() - start_ns / SECOND) < seconds:
                time.sleep(_SAMPLE_S)
                samples.append((*_lags(running, own), running.memory_mb()))
                if len(samples) % 12 == 0:
                    print(
                        "{:.0f} s: ingest {:.2f} s behind, stage {:.2f} s, {:.0f} MB".format(elapsed, *samples[-1]),
                        file=sys.stderr,
                    )
            cpu = {name: (spent - cpu_before.get(name, 0)) / seconds for name, spent in running.cpu_s().items()}
            cpu["load generator"] = (time.process_time() - own_before) / seconds
            deadline = time.monotonic() + _CATCH_UP_S
            while (stored := _stored_frames(own)) < robots * seconds and time.monotonic() < deadline:
                time.sleep(1)
            time.sleep(2)
        finally:
            stop.set()
        heard, late_s = hearing.result(), sending.result()
    onsets = {robot: start_ns / SECOND + edge.phase_s + edge.collision_s for edge in edges for robot in edge.robots}
    delays = [heard[robot] - onset for robot, onset in onsets.items() if heard.get(robot, 0) > onset]
    ingest_lag, stage_lag, memory = np.array(samples).T
    lag, third = np.maximum(ingest_lag, stage_lag), max(1, len(samples) // 3)
    p50, p99 = np.percentile(delays, [50, 99], method="higher").round(2).tolist() if delays else (None, None)
    return {
        "size": size,
        "robots": robots,
        "seconds": seconds,
        "lost": (robots * seconds - stored) * load.RATE_HZ,
        "collisions_missed": robots - len(delays),
        "p50_s": p50,
        "p99_s": p99,
        "memory_mb": round(memory.max()),
        "memory_mb_first_third": round(float(np.median(memory[:third]))),
        "memory_mb_last_third": round(float(np.median(memory[-third:]))),
        "lag_s_first_third": round(float(np.median(lag[:third])), 2),
        "lag_s_last_third": round(float(np.median(lag[-third:])), 2),
        "latest_send_s": round(late_s, 2),
        "cores": {name: round(share, 3) for name, share in cpu.items()},
    }


def _set_up(running: Running, edges: list[load.Edge]) -> None:
    client = running.api.client
    eventually(lambda: client.get("/workflows/diagnosis").is_success)
    for edge in edges:
        secret = ok(client.post("/edges", json={"name": edge.name}))["enrolment_token"]
        edge.token = ok(client.post(running.api.url + uplink.ENROL, headers={"Authorization": f"Bearer {secret}"}))[
            "token"
        ]
        for robot in edge.robots:
            ok(client.post("/robots", json={"name": robot, "edge": edge.name, "arm": load.ARM}))
            ok(client.post("/models", params={"workflow": "diagnosis", "robot": robot}, content=edge.baseline))
    eventually(lambda: ok(client.get("/workflows/diagnosis/status"))["state"] == "running")


def _hear_alarms(client: httpx.Client, cursor: str, stop: threading.Event) -> dict[str, float]:
    """When the API first told of each robot's collision alarm, as an MES that follows the event feed hears it."""
    heard: dict[str, float] = {}
    while not stop.is_set():
        feed = ok(
            client.get("/events", params={"cursor": cursor, "wait": 2, "type": "jointwatch.alarm.raised", "limit": 500})
        )
        cursor, now = feed["next"], time.time()
        for event in feed["items"]:
            if event["data"]["alarm"]["cause"] == "collision":
                heard.setdefault(event["data"]["robot"], now)
    return heard


def _lags(running: Running, own: Platform) -> tuple[float, float]:
    """How old the newest stored sample of the furthest-behind robot is, less its frame; and the stage's own lag."""
    with own.store.read() as db:
        oldest_ns = db.scalar(select(func.min(streams.c.newest_ns)).where(streams.c.name == "controller")) or 0
    (stage,) = ok(running.api.client.get("/workflows/diagnosis/status"))["stages"]
    return max(0.0, time.time() - oldest_ns / SECOND - 1) if oldest_ns else 0.0, stage["lag_s"] or 0.0


def _stored_frames(own: Platform) -> int:
    counted = select(func.count()).select_from(frames.join(streams, streams.c.id == frames.c.stream_id))
    with own.store.read() as db:
        return db.execute(counted.where(streams.c.name == "controller")).scalar_one()
