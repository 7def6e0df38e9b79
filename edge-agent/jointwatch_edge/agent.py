"""The edge agent: its parts, and the order in which they start and stop.

One event loop reads every robot. Whatever can block has a thread: the spool's writer, the uplink, the heartbeat,
the status page and local scoring. So neither a slow disk nor a dead network holds up reading.
"""

import asyncio
import fcntl
import logging
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

from jointwatch.errors import InputError
from jointwatch.uplink import (
    TOPICS,
    Heartbeat,
    Instructions,
    ProbeAnswer,
    ProbeRequest,
    RobotDescription,
    SpoolStatus,
)
from jointwatch_edge.client import Client
from jointwatch_edge.config import Config
from jointwatch_edge.connectors import make_connector
from jointwatch_edge.fleet import Fleet
from jointwatch_edge.heartbeat import Heart
from jointwatch_edge.reasons import one_line, reason_for
from jointwatch_edge.scoring import score
from jointwatch_edge.slices import Slices
from jointwatch_edge.spool import HELD, Spool
from jointwatch_edge.status import status_page
from jointwatch_edge.uplink import Uplink
from jointwatch_edge.writer import Writer

logger = logging.getLogger(__name__)

_PROBE_S = 60
_LAST_SEND_S = 2.0


async def run_agent(config: Config, client: Client) -> None:
    """Runs until SIGINT or SIGTERM, then closes every frame, and sends what it can in two seconds."""
    stopping = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    with _alone_in(config.data_dir):
        agent = Agent(config, client)
        with status_page(config.settings.status_host, config.settings.status_port, agent.report):
            await agent.run(stopping)


@contextmanager
def _alone_in(data_dir: Path) -> Iterator[None]:
    data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (data_dir / "agent.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"another agent is using {data_dir}: stop it, or give this one its own `data_dir`"
            ) from None
        yield


class Agent:
    def __init__(self, config: Config, client: Client) -> None:
        self._config, self._client = config, client
        self._started_ns, self._version = time.time_ns(), version("jointwatch")
        self._loop = asyncio.get_running_loop()
        self._spool = self._open_spool()
        self._writer = Writer(self._open_spool())
        self._slices = Slices()
        self._fleet = Fleet(config, self._writer.put, self._spool.journals(), self._slices)
        self._uplink = Uplink(self._open_spool(), client, config.settings.server, self._writer.bytes_per_s)
        self._heart = Heart(client, self.report, self._instructed)
        self._instructions: asyncio.Queue[Instructions] = asyncio.Queue()
        self._probes: dict[str, asyncio.Task[ProbeAnswer]] = {}
        self._stop = threading.Event()

    async def run(self, stopping: asyncio.Event) -> None:
        await self._fleet.resume()
        obeying = asyncio.create_task(self._obey())
        self._thread("heartbeat", self._heart.run)
        uplink = self._thread("uplink", self._uplink.run)
        cache_dir = self._config.data_dir / "scoring"
        scoring = self._thread("scoring", partial(score, self._spool.path, cache_dir, self._client.http, self._slices))
        logger.info("started, with the spool at %s", self._spool.path)
        try:
            await stopping.wait()
        finally:
            obeying.cancel()
            await self._fleet.close()
            self._writer.close()
            deadline = time.monotonic() + _LAST_SEND_S
            while time.monotonic() < deadline and not self._heart.problem and self._spool.backlog(TOPICS)[0]:
                await asyncio.sleep(0.05)
            self._stop.set()
            uplink.join(1)
            scoring.join(5)

    def report(self) -> Heartbeat:
        """May be called from any thread."""
        held = [f"{robot} is held: {reason}" for robot, reason in self._uplink.held.items()]
        return Heartbeat(
            version=self._version,
            host=one_line(socket.gethostname()),
            started_ns=self._started_ns,
            clock_skew_s=self._heart.skew_s,
            uplink="kafka" if self._config.settings.server.kafka else "http",
            uplink_problem=one_line(self._heart.problem or self._uplink.problem or "; ".join(held)),
            spool=self._spool_status(),
            robots=tuple(RobotDescription(name=r.name, labels=r.labels, arm=r.arm) for r in self._config.robots),
            streams=self._fleet.statuses(),
            revision=self._fleet.revision,
        )

    def _open_spool(self) -> Spool:
        return Spool(self._config.data_dir / "spool.sqlite", round(self._config.settings.spool_gb * 1e9))

    def _spool_status(self) -> SpoolStatus:
        used, limit, inflow = self._spool.used_bytes(), self._spool.limit_bytes(), self._writer.bytes_per_s()
        waiting, oldest_ns = self._spool.backlog([*TOPICS, *(HELD + robot for robot in self._uplink.held)])
        losses = self._spool.losses()
        return SpoolStatus(
            used_bytes=used,
            limit_bytes=limit,
            waiting=waiting,
            oldest_ns=oldest_ns,
            hours_left=max(0, limit - used) / inflow / 3600 if inflow else None,
            dropped=losses.get("dropped", 0) + self._writer.uncounted_drops,
            rejected=losses.get("rejected", 0),
            problem=one_line(self._writer.problem),
        )

    def _thread(self, name: str, run: Callable[[threading.Event], None]) -> threading.Thread:
        def keep_running() -> None:
            while not self._stop.is_set():
                try:
                    run(self._stop)
                except Exception:
                    logger.exception("%s failed, and will start again", name)
                    self._stop.wait(5)

        thread = threading.Thread(target=keep_running, name=name, daemon=True)
        thread.start()
        return thread

    def _instructed(self, instructions: Instructions) -> None:
        self._uplink.answered(instructions)
        if not self._stop.is_set():
            self._loop.call_soon_threadsafe(self._instructions.put_nowait, instructions)

    async def _obey(self) -> None:
        while True:
            instructions = await self._instructions.get()
            if instructions.configuration:
                await self._fleet.configure(instructions.configuration)
            # A probe is forgotten only once the server stops asking for it, so it runs once however slow the answer.
            asked = {request.id: request for request in instructions.probes}
            self._probes = {name: task for name, task in self._probes.items() if name in asked or not task.done()}
            for name, request in asked.items():
                if name not in self._probes:
                    self._probes[name] = asyncio.create_task(self._probe(request))
                elif self._probes[name].done():
                    self._heart.answers.put(self._probes[name].result())

    async def _probe(self, request: ProbeRequest) -> ProbeAnswer:
        try:
            async with asyncio.timeout(_PROBE_S):
                found = await make_connector(request, self._config.server_access, self._config.data_dir).probe()
            answer = ProbeAnswer(id=request.id, found=found)
        except Exception as error:
            answer = ProbeAnswer(id=request.id, error=reason_for(error))
        self._heart.answers.put(answer)
        return answer
