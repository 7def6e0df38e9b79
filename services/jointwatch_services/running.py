"""Runs the domains' loops, each in a thread, and starts one again when it fails."""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

from prometheus_client import Counter

from jointwatch.log import LogError
from jointwatch_services import domains
from jointwatch_services.platform import Platform
from jointwatch_services.store import STORE_ERRORS

type Loop = Callable[[Platform, threading.Event], None]
"""Works until the event is set. One that returns earlier had nothing to do at this size, and is left ended."""


_BURST_S, _REST = 0.05, 4
_LONGEST_PAUSE_S = 5.0
_STOP_WITHIN_S = 10.0
_FAILURES = Counter("jointwatch_loop_failures", "Errors after which a loop was started again.", ["loop"])
_logger = logging.getLogger(__name__)


def find_loops(*, served_only: bool = False) -> dict[str, Loop]:
    return {
        name: loop
        for module in domains.modules("loops")
        for name, loop in module.LOOPS.items()
        if not (served_only and name in getattr(module, "NOT_SERVED", ()))
    }


@contextmanager
def running(platform: Platform, loops: Mapping[str, Loop]) -> Iterator[None]:
    """Run the loops for as long as the block lasts."""
    stop = threading.Event()
    threads = [
        threading.Thread(target=keep_running, args=(name, loop, platform, stop), name=name, daemon=True)
        for name, loop in loops.items()
    ]
    for thread in threads:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        deadline = time.monotonic() + _STOP_WITHIN_S
        for thread in threads:
            thread.join(max(0.0, deadline - time.monotonic()))


def paced[Item](items: Iterable[Item], stop: threading.Event) -> Iterator[Item]:
    """For a timer's long job. It works a fifth of the time, so that alarms and scoring do not wait for it."""
    began = time.monotonic()
    for item in items:
        if (worked_s := time.monotonic() - began) > _BURST_S:
            stop.wait(min(_REST * worked_s, _LONGEST_PAUSE_S))
            began = time.monotonic()
        if stop.is_set():
            return
        yield item


def keep_running(name: str, loop: Loop, platform: Platform, stop: threading.Event) -> None:
    pause = 0.1
    while not stop.is_set():
        began = time.monotonic()
        try:
            loop(platform, stop)
            return
        except (*STORE_ERRORS, LogError) as error:
            _logger.warning("%s is waiting for a server: %s", name, getattr(error, "orig", error))
        except Exception:
            _logger.exception("%s failed, and will start again", name)
        _FAILURES.labels(name).inc()
        pause = 0.1 if time.monotonic() - began > 60 else min(2 * pause, _LONGEST_PAUSE_S)
        stop.wait(pause)
