"""The streams that are being collected: those in the agent's file, and those that the server asks for."""

import asyncio
import logging
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from pydantic import ValidationError

from jointwatch.disk import write_whole
from jointwatch.uplink import Configuration, RobotSetup, StreamSetup, StreamStatus
from jointwatch_edge.access import Access
from jointwatch_edge.collector import Collector
from jointwatch_edge.config import Config
from jointwatch_edge.connectors import make_connector
from jointwatch_edge.connectors.base import Connector
from jointwatch_edge.slices import Slices
from jointwatch_edge.stream import Put, Stream

logger = logging.getLogger(__name__)

Key = tuple[str, str]


class _Kept(Configuration):
    format: int = 1


class Fleet:
    def __init__(self, config: Config, put: Put, journals: Mapping[Key, Sequence[bytes]], slices: Slices) -> None:
        self.revision = ""
        self._config, self._put, self._slices = config, put, slices
        self._path = config.data_dir / "configuration.json"
        self._streams: dict[Key, Stream] = {}
        self._assigned: dict[Key, Collector] = {}
        for key, journal in journals.items():
            self._stream(key).recover(journal)
        self._own = [self._start(key, setup, config.own_access) for key, setup in _setups(config.robots).items()]

    async def resume(self) -> None:
        """Collect what the server last asked for, whether or not it can be reached now."""
        try:
            await self._apply(_Kept.model_validate_json(self._path.read_bytes()))
        except FileNotFoundError:
            pass
        except ValidationError:
            logger.warning("%s is damaged: waiting for the server to send it again", self._path)

    async def configure(self, configuration: Configuration) -> None:
        if configuration.revision != self.revision:
            await self._apply(configuration)
            kept = _Kept(**dict(configuration)).model_dump_json().encode()
            try:
                await asyncio.to_thread(write_whole, self._path, kept, 0o600)
            except OSError as error:
                logger.warning("the server's configuration runs, but could not be kept: %s", error)

    def statuses(self) -> tuple[StreamStatus, ...]:
        """May be called from any thread."""
        return tuple(collector.status() for collector in (*self._own, *list(self._assigned.values())))

    async def close(self) -> None:
        await asyncio.gather(*(collector.close() for collector in (*self._own, *self._assigned.values())))

    async def _apply(self, configuration: Configuration) -> None:
        """A stream whose setup is unchanged is not touched."""
        own = {robot.name for robot in self._config.robots}
        wanted = _setups(robot for robot in configuration.robots if robot.name not in own)
        for key in [key for key, collector in self._assigned.items() if collector.setup != wanted.get(key)]:
            await self._assigned[key].close()
            del self._assigned[key]
        for key in [key for key in wanted if key not in self._assigned]:
            self._assigned[key] = self._start(key, wanted[key], self._config.server_access)
        self.revision = configuration.revision

    def _start(self, key: Key, setup: StreamSetup, access: Access) -> Collector:
        connector: Connector[Any] | Exception
        try:
            connector = make_connector(setup, access, self._config.data_dir)
        except Exception as error:
            connector = error
        return Collector(self._stream(key), setup, connector)

    def _stream(self, key: Key) -> Stream:
        if key not in self._streams:
            self._streams[key] = Stream(*key, self._put, self._slices)
        return self._streams[key]


def _setups(robots: Iterable[RobotSetup]) -> dict[Key, StreamSetup]:
    return {(robot.name, name): setup for robot in robots for name, setup in robot.streams.items()}
