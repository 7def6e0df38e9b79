"""Robots running in real time on a thread of their own, with their samples open to subscribers and servers."""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Coroutine, Mapping
from contextlib import AsyncExitStack
from typing import Any, Self

from jointwatch.errors import InputError
from jointwatch.tables import SECOND, Table
from jointwatch_simulator.faults import Fault, Kind
from jointwatch_simulator.robot import Robot
from jointwatch_simulator.servers.base import Feed, Server

_BLOCK_S = 0.25
_log = logging.getLogger(__name__)


class _Pacer:
    """Simulates a block ahead, which is cheap, and lets each sample out once its time has come."""

    def __init__(self, feed: Feed) -> None:
        self.feed = feed
        self._ahead = feed.robot.advance(0)

    def release(self, now_ns: int) -> bool:
        """Publish at most one block of what is due, and say whether more is."""
        if not len(self._ahead) and self.feed.robot.now_ns <= now_ns:
            self._ahead = self.feed.robot.advance(_BLOCK_S)
        if due := int(self._ahead.times.searchsorted(now_ns, side="right")):
            self.feed.publish(self._ahead.rows(slice(due)))
            self._ahead = self._ahead.rows(slice(due, None))
        return not len(self._ahead) and self.feed.robot.now_ns <= now_ns


class Fleet:
    """Use it as a context manager; every method may be called from any other thread.

    On entry the robots' clocks are set to the present. On a busy machine samples come late, but they all come.
    """

    def __init__(self, robots: Mapping[str, Robot], *, tick_s: float = 0.02, speed: float = 1.0) -> None:
        """Samples go out every `tick_s`. With a `speed` above 1, the robots' clocks run ahead of the real one."""
        self.robots = dict(robots)
        self._feeds = {name: Feed(name, robot) for name, robot in robots.items()}
        self._tick_s, self._speed = tick_s, speed
        self._servers = AsyncExitStack()

    def __enter__(self) -> Self:
        Robot().advance(0.1)  # compile before the clock starts
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="simulated-fleet", daemon=True)
        self._thread.start()
        self._wait(self._start())
        return self

    def __exit__(self, *_: object) -> None:
        self._wait(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def serve[ServerT: Server](self, name: str, server: ServerT) -> ServerT:
        """Put a protocol's server in front of a robot until the fleet stops. It is listening on return."""
        self._wait(self._servers.enter_async_context(server.serving(self._feed(name))))
        return server

    def subscribe(self, name: str, receive: Callable[[Table], None]) -> None:
        """`receive` gets all of the robot's samples from now on. It runs on the fleet's thread, so must be quick."""
        self.call(name, lambda _: self._feeds[name].subscribers.append(receive))

    def call[Result](self, name: str, action: Callable[[Robot], Result]) -> Result:
        """Do anything with a robot, between two of its blocks. It shows in the samples within a quarter second."""
        robot = self._feed(name).robot

        async def act() -> Result:
            return action(robot)

        return self._wait(act())

    def inject(self, name: str, fault: Fault | str) -> int:
        """Switch a fault on. Gives the time of its first sample."""
        return self.call(name, lambda robot: robot.inject(fault))

    def clear(self, name: str, kind: Kind | None = None, joint: int | None = None) -> None:
        self.call(name, lambda robot: robot.clear(kind, joint))

    def _feed(self, name: str) -> Feed:
        if name not in self._feeds:
            raise InputError(f"there is no simulated robot called {name!r}: use one of {', '.join(self._feeds)}")
        return self._feeds[name]

    def _wait[Result](self, work: Coroutine[Any, Any, Result]) -> Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _start(self) -> None:
        start_ns = time.time_ns()
        for robot in self.robots.values():
            robot.now_ns = start_ns
        self._pacing = asyncio.create_task(self._pace(start_ns, time.monotonic()))

    async def _stop(self) -> None:
        self._pacing.cancel()
        await self._servers.aclose()
        await asyncio.wait([self._pacing])

    async def _pace(self, start_ns: int, start_s: float) -> None:
        pacers = [_Pacer(feed) for feed in self._feeds.values()]
        try:
            while True:
                tick_s = time.monotonic()
                now_ns = start_ns + round((tick_s - start_s) * self._speed * SECOND)
                behind = [pacer for pacer in pacers if pacer.release(now_ns)]
                while behind:
                    await asyncio.sleep(0)
                    behind = [pacer for pacer in behind if pacer.release(now_ns)]
                await asyncio.sleep(tick_s + self._tick_s - time.monotonic())
        except Exception:
            _log.exception("The simulated fleet has stopped")
