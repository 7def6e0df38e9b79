"""Live frames through Redis, so that no API replica has to read the log. Nothing here needs to survive."""

import logging
from collections.abc import Sequence
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from jointwatch.codec import peek
from jointwatch.errors import InputError
from jointwatch_services.live.base import Live
from jointwatch_services.platform import Platform
from jointwatch_services.store import AnyRow
from jointwatch_services.telemetry.writing import Prepared

_WAIT_S = 0.1
_logger = logging.getLogger(__name__)


class RedisLive(Live):
    def __init__(self, platform: Platform) -> None:
        super().__init__(platform)
        # Short waits and one more try: while Redis is away, ingest goes on and reads come from the store.
        patience = {"socket_timeout": 1, "socket_connect_timeout": 1, "retry": Retry(NoBackoff(), 1)}
        try:
            self._redis: Any = redis.Redis.from_url(platform.settings.redis_url, health_check_interval=10, **patience)
        except ValueError:
            raise InputError("JOINTWATCH_REDIS_URL is not like redis://:PASSWORD@HOST:PORT/0") from None
        # Channels, unlike keys, are shared between a server's databases.
        self._prefix = f"jointwatch:{self._redis.get_connection_kwargs().get('db', 0)}:"
        self._away = False

    def publish(self, stored: Sequence[Prepared]) -> None:
        if not stored:
            return
        newest = {f"{item.header.robot}/{item.header.stream}": item.data for item in stored}
        try:
            watched = {name.decode() for name in self._redis.pubsub_channels(f"{self._prefix}*")}
            batch = self._redis.pipeline(transaction=False)
            batch.hset(f"{self._prefix}newest", mapping=newest)
            for item in stored:
                if (channel := self._prefix + item.header.robot) in watched:
                    batch.publish(channel, item.data)
            batch.execute()
            self._away = False
        except redis.RedisError as error:
            if not self._away:
                _logger.warning("live values are paused until Redis is back: %s", error)
            self._away = True

    def close(self) -> None:
        super().close()
        self._redis.close()

    def _cached(self, streams: Sequence[AnyRow]) -> Sequence[bytes | None]:
        try:
            found = (
                self._redis.hmget(f"{self._prefix}newest", [f"{s.robot}/{s.name}" for s in streams]) if streams else []
            )
        except redis.RedisError:
            return super()._cached(streams)
        # A Redis that was away may have missed the last frames.
        return [d if d and peek(d).end_ns == s.newest_ns else None for s, d in zip(streams, found, strict=True)]

    def _feed(self) -> None:
        with self._redis.pubsub() as subscription:
            asked: set[str] = set()
            confirmed: set[str] = set()
            while not self._stop.is_set():
                watchers = self._watchers
                wanted = {watcher.robot for watcher in watchers}
                for robots, change in (
                    (wanted - asked, subscription.subscribe),
                    (asked - wanted, subscription.unsubscribe),
                ):
                    if robots:
                        change(*(self._prefix + robot for robot in robots))
                asked = wanted
                confirmed &= wanted
                for watcher in watchers:
                    watcher.ready |= watcher.robot in confirmed
                if (message := subscription.get_message(timeout=_WAIT_S)) and message["channel"]:
                    robot = message["channel"].decode().removeprefix(self._prefix)
                    if message["type"] == "subscribe":
                        confirmed.add(robot)
                    elif message["type"] == "message":
                        self._deliver(robot, message["data"])
