"""One write to the log for all the edges that send at about the same time."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from time import monotonic, sleep

from jointwatch.log import Message

type Append = Callable[[str, Sequence[Message]], None]

GATHER_S = 0.05


class Gatherer:
    """A write costs far more than a message in it: a request to each broker, and a flush of each partition.

    A topic is written at once when it has been idle, and otherwise every `GATHER_S`. The first caller writes for all.
    """

    def __init__(self, append: Append) -> None:
        self._append, self._lock = append, threading.Lock()
        self._open: dict[str, tuple[list[Message], Future[None]]] = {}
        self._due: dict[str, float] = {}

    def append(self, topic: str, messages: Sequence[Message]) -> None:
        """Returns when they are durable. If the write fails, it fails for every caller in it."""
        with self._lock:
            first = topic not in self._open
            gathered, written = self._open.setdefault(topic, ([], Future()))
            gathered.extend(messages)
        if first:
            sleep(max(0.0, self._due.get(topic, 0.0) - monotonic()))
            with self._lock:
                del self._open[topic]
                self._due[topic] = monotonic() + GATHER_S
            try:
                self._append(topic, gathered)
                written.set_result(None)
            except Exception as error:
                written.set_exception(error)
        written.result()
