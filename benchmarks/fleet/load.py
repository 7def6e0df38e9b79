"""A fleet's frames, simulated beforehand and sent in real time as edges send them."""

import json
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np

from jointwatch import codec, uplink
from jointwatch.channels import joint_channels
from jointwatch.frames import Frame
from jointwatch.log import FRAMES
from jointwatch.names import MAIN_STREAM
from jointwatch.tables import SECOND, Table
from jointwatch_simulator import Robot
from jointwatch_workflows.learning import learn
from jointwatch_workflows.recordings import Recording
from jointwatch_workflows.templates import load_workflow

RATE_HZ = 100
ARM = "ur10e"
CHANNELS = tuple(name for quantity in ("position", "velocity", "current") for name in joint_channels(quantity, 6))
PROGRAMS = ("welding", "sweep", "welding,variant=1", "sweep,variant=1", "welding,variant=2")
COLLISION = "collision,size=150"
EDGES = 50
"""Each has a recording of its own, which all its robots send, and a moment of its own within each second."""

_SETTLING_S = 15
_BATCH_S = 10


def _signals(robot: Robot, seconds: float) -> Table:
    table = robot.advance(seconds)
    return table.with_values(table.columns(CHANNELS), CHANNELS)


def robot_of(individual: int, occasion: int = 0) -> Robot:
    return Robot(ARM, PROGRAMS[individual], seed=individual, occasion=occasion, rate_hz=RATE_HZ)


@cache
def baseline_of(individual: int) -> bytes:
    robot = robot_of(individual)
    return learn(load_workflow(), [Recording.of(_signals(robot, 240))], robot.arm).encode()


@dataclass
class Edge:
    name: str
    robots: list[str]
    baseline: bytes
    values: np.typing.NDArray[np.float64]
    phase_s: float
    collision_s: float
    """When, from its first sample, each of its robots is hit."""
    token: str = ""

    def envelopes(self, start_ns: int, second: int) -> list[uplink.Envelope]:
        """One encoding serves all the robots, whose names are equally long, so that sending costs little CPU."""
        times = start_ns + round(self.phase_s * SECOND) + second * SECOND + np.arange(RATE_HZ) * (SECOND // RATE_HZ)
        table = Table(times, CHANNELS, self.values[second * RATE_HZ : (second + 1) * RATE_HZ])
        first = codec.encode(Frame(self.robots[0], MAIN_STREAM, start_ns, second, table))
        bodies = [(robot, first[5:].replace(self.robots[0].encode(), robot.encode(), 1)) for robot in self.robots]
        sealed = [(robot, first[:1] + zlib.crc32(body).to_bytes(4, "little") + body) for robot, body in bodies]
        return [uplink.Envelope(FRAMES, robot, frame) for robot, frame in sealed]


def prepare(robots: int, seconds: int) -> list[Edge]:
    random, edges = np.random.default_rng(0), []
    for number in range(min(EDGES, robots)):
        individual = number % len(PROGRAMS)
        robot = robot_of(individual, occasion=number + 1)
        start_ns = robot.now_ns
        onset_ns = robot.inject(COLLISION, after_s=random.uniform(_SETTLING_S, seconds - 5))
        names = [f"robot-{index:05}" for index in range(number, robots, EDGES)]
        values, collision_s = _signals(robot, seconds).values, (onset_ns - start_ns) / SECOND
        edges.append(Edge(f"edge-{number}", names, baseline_of(individual), values, number / EDGES, collision_s))
    return edges


def send(url: str, edges: list[Edge], seconds: int, start_ns: int, stop: threading.Event) -> float:
    """Each edge sends a second once it has passed, until that is acknowledged. Gives the longest that it took.

    Like the agent, one that has fallen behind sends several seconds in a batch.
    """

    def run(edge: Edge) -> float:
        headers, late_s = {"Authorization": f"Bearer {edge.token}"}, 0.0
        # The plainest client, since real edges are not on the server's machine.
        with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
            second = 0
            while second < seconds:
                due_s = start_ns / SECOND + edge.phase_s + second + 1
                ready = min(1 + max(0, int(time.time() - due_s)), _BATCH_S, seconds - second)
                envelopes = [one for at in range(second, second + ready) for one in edge.envelopes(start_ns, at)]
                batch, second = uplink.encode_batch(envelopes), second + ready
                while not stop.wait(max(0.0, due_s - time.time())):
                    connection.request("POST", uplink.INGEST, batch, headers)
                    if json.load(connection.getresponse()).get("accepted") == len(envelopes):
                        break
                    stop.wait(1)
                late_s = max(late_s, time.time() - due_s)
        return late_s

    with ThreadPoolExecutor(len(edges)) as threads:
        return max(threads.map(run, edges))
