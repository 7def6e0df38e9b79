"""A thread's membership of a group."""

import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from jointwatch.hosts import member_name
from jointwatch_services.leases.service import RENEW_S, prolong, release, renew
from jointwatch_services.platform import Platform
from jointwatch_services.running import Loop
from jointwatch_services.store import STORE_ERRORS, Store


class Member:
    """For a worker that has nothing in hand whenever it asks for its `fences`."""

    def __init__(self, store: Store, group: str, partitions: int) -> None:
        self._store, self._group, self._partitions = store, group, partitions
        self._name = member_name()
        self._fences: dict[int, int] = {}
        self._renewed = -math.inf

    def fences(self) -> dict[int, int]:
        """The partitions to work on now. Ask at least every few seconds: it renews the lease when that is due."""
        if time.monotonic() - self._renewed >= RENEW_S:
            with self._store.write() as db:
                if not (self._partitions == 1 and self._fences and prolong(db, self._group, self._name)):
                    self._fences = renew(db, self._group, self._name, self._partitions)
            self._renewed = time.monotonic()
        return self._fences

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(*STORE_ERRORS), self._store.write() as db:
            release(db, self._group, self._name)


def every(seconds: float, group: str, work: Callable[[Platform], object], *, longest_s: float = 0.0) -> Loop:
    """A loop that calls `work` on one replica, at once and then after each pause.

    With `longest_s`, the pause grows up to that, so that the work takes no more than a twentieth of the time.
    Work that outlasts the lease can overlap with another replica's: where that would harm, take `store.lock`.
    """

    def loop(platform: Platform, stop: threading.Event) -> None:
        due = -math.inf
        with Member(platform.store, group, 1) as member:
            while not stop.is_set():
                if not member.fences():
                    stop.wait(RENEW_S)
                elif (wait := due - time.monotonic()) > 0:
                    stop.wait(min(wait, RENEW_S))
                else:
                    began = time.monotonic()
                    work(platform)
                    due = time.monotonic() + max(seconds, min(longest_s, 20 * (time.monotonic() - began)))

    return loop
