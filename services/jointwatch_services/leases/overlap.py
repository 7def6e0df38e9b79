"""Lets the store write one batch while the next is decoded."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self


class Overlap:
    """Does pieces of work one at a time, in order. One that fails raises from the next call, so none follows it."""

    def __init__(self, name: str) -> None:
        self._thread = ThreadPoolExecutor(1, name)
        self._running: Future[None] | None = None

    def start(self, work: Callable[[], None]) -> None:
        """Returns as soon as the piece before is done."""
        self.wait()
        self._running = self._thread.submit(work)

    def do(self, work: Callable[[], None]) -> None:
        """Returns when this piece is done too."""
        self.wait()
        work()

    def wait(self) -> None:
        running, self._running = self._running, None
        if running:
            running.result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._thread:
            self.wait()
