"""What a connector is: one protocol's way of reading samples into a `Stream`.

The agent does the rest for all of them: checking options and the allow-list, judging freshness, reconnecting with
capped back-off, cleaning, framing and spooling. A connector never sends anything that changes a controller.
"""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

import numpy as np

from jointwatch.codec import decode
from jointwatch.uplink import Discovery
from jointwatch_edge.access import Address
from jointwatch_edge.options import Options
from jointwatch_edge.reasons import SourceError, one_line
from jointwatch_edge.spool import Write
from jointwatch_edge.stream import Stream

_LISTEN_S = 1.5


class Connector[OptionsT: Options](ABC):
    options_model: ClassVar[type[Options]]
    default_ports: ClassVar[dict[str, int]] = {}
    """By URL scheme. Without one, the URL must give the port."""
    networked: ClassVar[bool] = True

    def __init__(self, address: Address, options: OptionsT, data_dir: Path) -> None:
        """Made once, and kept across reconnections. `data_dir` is for what must outlive the agent: a certificate."""
        self.address, self.options, self.data_dir = address, options, data_dir
        self.description = address.url.scheme
        """What is at the other end, once known."""

    @property
    def changes_only(self) -> bool:
        """Whether a channel keeps its value until the source sends another, so that a pause is no gap."""
        return False

    @abstractmethod
    async def run(self, stream: Stream) -> None:
        """Make one fresh connection, and read from it into the stream.

        Raise when it fails, to be called again; return only if the source has ended for good. The task is cancelled
        when the stream has had nothing for `silence_s`, so close the connection in a `finally`. All streams share one
        event loop: never block it.
        """

    async def probe(self) -> Discovery:
        """What the source offers. By default, whatever a short run gives."""
        stream, newest = await self._listen()
        return Discovery(
            description=one_line(self.description),
            rate_hz=stream.framer.rate_hz,
            signals=stream.intake.listing(newest),
            notes=(one_line(stream.note),) if stream.note else (),
        )

    async def _listen(self) -> tuple[Stream, dict[str, float]]:
        newest: dict[str, float] = {}

        def put(write: Write, done: Callable[[], object] | None = None) -> None:
            for table in (decode(frame).table for frame in write.frames):
                for channel, column in zip(table.channels, table.values.T, strict=True):
                    good = column[np.isfinite(column)]
                    newest[channel] = float(good[-1]) if len(good) else newest.get(channel, np.nan)
            if done:
                done()

        stream = Stream("probe", "probe", put)
        stream.configure(self.options, changes_only=self.changes_only)
        running = asyncio.create_task(self.run(stream))
        try:
            async with asyncio.timeout(min(self.options.silence_s, 30) + _LISTEN_S):
                while not (running.done() or stream.heard_at):
                    await asyncio.wait([running], timeout=0.05)
            await asyncio.wait([running], timeout=_LISTEN_S)
        except TimeoutError:
            raise SourceError(stream.note or "no data came") from None
        finally:
            await stop(running)
            stream.close_frame()
        if not running.cancelled() and (error := running.exception()) and not newest:
            raise error
        return stream, newest


async def stop(task: asyncio.Task[None]) -> None:
    """Cancel a connector's run, and wait for it to let go of its connection."""
    interrupted = None
    while not task.done():  # again if need be: a library may swallow a cancellation
        task.cancel()
        try:
            await asyncio.wait([task], timeout=3)
        except asyncio.CancelledError as error:
            interrupted = error
    if interrupted:
        raise interrupted
