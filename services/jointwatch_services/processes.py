"""Child processes that are started again when they end, and that never outlive their parent."""

import json
import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Self

from jointwatch.logs import configure_logging
from jointwatch_services.settings import Settings

type Command = tuple[str, ...]
"""A module to run, and its arguments."""

_GRACE_S = 6.0
_LONGEST_PAUSE_S = 30.0
_logger = logging.getLogger(__name__)


class Children:
    """Each child gets the settings on its standard input, and stops when that closes. See `as_child`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings.model_dump_json(exclude={"admin_token"}).encode() + b"\n"
        self._running: dict[Command, tuple[subprocess.Popen[bytes], float]] = {}
        self._ending: list[tuple[subprocess.Popen[bytes], float]] = []
        self._retry: dict[Command, tuple[float, float]] = {}
        """When a command that failed may start again, and how long that pause is."""

    def keep(self, commands: Collection[Command], start: bool = True) -> None:
        """Stop the children that are not listed and, with `start`, start those that are missing."""
        now = time.monotonic()
        for command, (process, began) in list(self._running.items()):
            if process.poll():
                pause = 0.5 if now - began > 60 else min(2 * self._retry.get(command, (0, 0.25))[1], _LONGEST_PAUSE_S)
                self._retry[command] = now + pause, pause
                _logger.error("%s ended with status %s, and will start again", " ".join(command), process.returncode)
            if process.returncode is not None or command not in commands:
                del self._running[command]
                _close_input(process)
                self._ending.append((process, now + _GRACE_S))
        self._ending = [(process, deadline) for process, deadline in self._ending if process.poll() is None]
        for process, deadline in self._ending:
            if now > deadline:
                process.kill()
        for command in commands if start else ():
            if command not in self._running and now >= self._retry.get(command, (0, 0))[0]:
                self._running[command] = self._start(command), now

    def _start(self, command: Command) -> subprocess.Popen[bytes]:
        # A session of its own keeps the terminal's Ctrl-C from it: it stops in order, when we close its input.
        # -P, since the working folder may hold anything.
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", *command], stdin=subprocess.PIPE, bufsize=0, start_new_session=True
        )
        assert process.stdin
        process.stdin.write(self._settings)
        return process

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._running or self._ending:
            self.keep(())
            time.sleep(0.02)


def _close_input(process: subprocess.Popen[bytes]) -> None:
    assert process.stdin
    process.stdin.close()


@contextmanager
def as_child() -> Iterator[tuple[Settings, threading.Event]]:
    """In a child: its settings, and an event that is set when it is to stop or its parent has died."""
    # Unbuffered, since a thread that holds a buffer's lock would hang the interpreter's exit.
    channel = os.fdopen(0, "rb", buffering=0, closefd=False)
    settings, stop = Settings(**json.loads(channel.readline())), threading.Event()

    configure_logging(settings.log_level, settings.log_format)

    def watch() -> None:
        channel.read()
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_GRACE_S)
        os._exit(1)

    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    threading.Thread(target=watch, name="parent", daemon=True).start()
    yield settings, stop
