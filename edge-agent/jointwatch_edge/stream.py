"""One stream of one robot, from a connector's samples to frames on their way to the spool.

    connector -> intake (units, ranges) -> cleaner (duplicates, order, alignment) -> framer -> writer -> spool

A frame is closed `frame_s` after its first sample, whether or not more arrive. Until then its samples are only in
memory, unless the connector asks for them to be `durable`: they are then added to the spool's journal, which the
next start finishes into frames. Everything here runs in the event loop's thread and never blocks.
"""

import asyncio
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from math import inf
from typing import Protocol

from jointwatch.codec import encode
from jointwatch.errors import InputError
from jointwatch.packing import pack, unpack
from jointwatch.tables import SECOND, Floats, Table, Times
from jointwatch.vendors import Signal
from jointwatch_edge.cleaner import Cleaner, Counts
from jointwatch_edge.clock import STEPPED, StepWatch
from jointwatch_edge.framer import MAX_FRAME_VALUES, Framer
from jointwatch_edge.intake import Intake, Values
from jointwatch_edge.options import Options
from jointwatch_edge.slices import Slices
from jointwatch_edge.spool import Write

JOURNAL_FORMAT = 1

_FURTHEST_AHEAD_NS = 24 * 3600 * SECOND
_UNSLICED_S = 60.0


class Put(Protocol):
    def __call__(self, write: Write, done: Callable[[], object] | None = None) -> None: ...


class Stream:
    def __init__(self, robot: str, name: str, put: Put, slices: Slices | None = None) -> None:
        self.robot, self.name = robot, name
        self.counts = Counts()
        self.note = ""
        """For the connector to set: what the user should know of a stream that works, such as a missing signal."""
        self.heard_at = 0.0
        self.newest_ns: int | None = None
        self.skew_s: float | None = None
        self.framer = Framer(robot, name, self.counts)
        self._put, self._options = put, Options()
        self._cleaner, self._watch = Cleaner(self.counts), StepWatch()
        self.intake = Intake(self._options, self.counts)
        self._timer: asyncio.TimerHandle | None = None
        self._gathered = 0
        self._added_at, self._stuck_since = 0.0, inf
        self._latest: tuple[int, int] | None = None
        self._unjournalled: list[Table] | None = None
        self._known_to_spool = False
        self._slices, self._slice_at = slices or Slices(), 0.0

    # What connectors call.

    @property
    def pause_s(self) -> float:
        """The longest that a connector should leave samples unread."""
        return min(self._options.frame_s / 4, self._slices.every_s(self.robot, self.name))

    def describe(self, signals: Sequence[Signal]) -> None:
        """Say where channels come from, for `probe`. From now on their values are converted by scale and offset."""
        self._collect()
        self.intake.describe(signals)

    def add(self, times: Times, channels: tuple[str, ...], values: Floats) -> None:
        """Rows in any order, in UTC nanoseconds by the source's clock if it has one. NaN marks a bad value."""
        if len(times):
            self._before_adding()
            self._collect()
            self._accept(self.intake.convert(times, channels, values))
            self._after_adding(int(times[-1]), values.size)

    def add_row(self, time_ns: int, channels: tuple[str, ...], values: Values) -> None:
        """One sample of some or all channels, with None or NaN for a bad value. The values are kept, not copied."""
        self._before_adding()
        self.intake.add_row(time_ns, channels, values)
        self._after_adding(time_ns, len(values) + 1)

    def alive(self, time_ns: int | None = None) -> None:
        """The source works, but has nothing new: this keeps the connection from being rebuilt.

        Where only changes are sent, `time_ns` is the source's time up to which nothing changed. The values are then
        repeated about once a frame, so that a robot at rest does not look silent.
        """
        self.heard_at = time.monotonic()
        if time_ns and self._cleaner.changes_only and self._cleaner.channels and not self._timer:
            self.add_row(time_ns, (), ())

    def gap(self, reason: str) -> None:
        """Samples may be missing from here, for this reason. Where their times show that none are, it is no gap."""
        self.close_frame()
        self.framer.expect_gap(reason)

    def restart(self, reason: str) -> None:
        """The times jump here, so a new epoch begins."""
        self.close_frame()
        self._cleaner.forget_time()
        self.framer.new_epoch(reason if self._known_to_spool else "")

    def durable(self) -> asyncio.Future[None]:
        """Done once everything added so far would survive a crash. It costs a small write, not a small frame."""
        self._collect()
        if self._unjournalled is None:
            self._unjournalled = []
            write = Write(self.robot, self.name, entry=self._snapshot(), replaces_journal=True)
        else:
            write = Write(self.robot, self.name, entry=pack(self._unjournalled) if self._unjournalled else b"")
            self._unjournalled.clear()
        return self._written(write)

    def spooled(self) -> asyncio.Future[None]:
        """Done once the frames closed so far are on disk. A source that can wait uses it to keep to the disk's pace."""
        return self._written(Write(self.robot, self.name))

    # What the agent calls.

    def configure(self, options: Options, *, changes_only: bool) -> None:
        self.gap("the stream was set up anew")
        self._options, self.intake, self.note = options, Intake(options, self.counts), ""
        self._cleaner.forget_channels()
        self._cleaner.changes_only = changes_only
        self._cleaner.wait_ns, self._cleaner.align_ns = round(options.wait_s * SECOND), round(options.align_s * SECOND)

    def recover(self, journal: Sequence[bytes]) -> None:
        """Finish what the last run left in the journal."""
        saved = unpack(journal[0])
        if saved["format"] > JOURNAL_FORMAT:
            raise InputError("the spool was written by a newer Jointwatch: upgrade this one")
        self._known_to_spool = True
        if "cleaner" in saved:
            self._cleaner.restore(saved["cleaner"], [table for entry in journal[1:] for table in unpack(entry)])
            self._unjournalled = []
        self.restart("the agent was not running")
        self._unjournalled = None

    def close_frame(self, *, everything: bool = True) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._gathered = None, 0
        self._collect()
        if not self._cleaner:
            return
        # Waiting for stragglers ends when the source falls silent, or its clock stands still.
        now = time.monotonic()
        waited = now - min(self._added_at, self._stuck_since) >= self._options.wait_s
        frames = self._frames(everything, waited)
        while everything and self._cleaner:
            frames += self._frames(everything, waited)
        self._stuck_since = min(self._stuck_since, now) if self._cleaner and not frames else inf
        entry = b""
        if self._unjournalled is not None:
            self._unjournalled.clear()
            entry = self._snapshot()
        elif not self._known_to_spool:
            entry = pack({"format": JOURNAL_FORMAT})
        self._known_to_spool = True
        self._put(Write(self.robot, self.name, frames, entry, replaces_journal=bool(entry)))
        if self._cleaner and (frames or not waited):
            self._start_timer()

    def _frames(self, everything: bool, waited: bool) -> list[bytes]:
        table, stepped = self._cleaner.take(everything=everything, waited=waited)
        if stepped:
            self.framer.new_epoch("the source's clock went back")
        if len(table):
            self.newest_ns = int(table.times[-1])
        if self._latest:
            self.skew_s = (self._latest[0] - self._latest[1]) / SECOND
        return [encode(frame) for frame in self.framer.frames(table, regular=not self._cleaner.changes_only)]

    def _before_adding(self) -> None:
        if self._watch.stepped():
            self.restart(STEPPED)

    def _after_adding(self, time_ns: int, values: int) -> None:
        self.heard_at = self._added_at = time.monotonic()
        self._latest = (time_ns, time.time_ns())
        self._gathered += values
        if self._gathered >= MAX_FRAME_VALUES:
            self.close_frame(everything=False)
        elif not self._timer:
            self._start_timer()
        if self.heard_at >= self._slice_at and (every_s := self._slices.every_s(self.robot, self.name)) < inf:
            self._show_slice(every_s)

    def _show_slice(self, every_s: float) -> None:
        self._collect()
        table = self._cleaner.peek()
        # A source that sends rows in pieces or out of order is left to the cleaner, or scoring would miss some.
        self._slice_at = self.heard_at + (_UNSLICED_S if table is None else 0.9 * every_s)
        if table is not None and len(table):
            self._slices.show(self.framer.preview(table, regular=not self._cleaner.changes_only)[0])

    def _start_timer(self) -> None:
        loop = asyncio.get_running_loop()
        self._timer = loop.call_later(self._options.frame_s, lambda: self.close_frame(everything=False))

    def _collect(self) -> None:
        if (table := self.intake.take_rows()) is not None:
            self._accept(table)

    def _accept(self, table: Table) -> None:
        possible = (table.times > 0) & (table.times < time.time_ns() + _FURTHEST_AHEAD_NS)
        if not possible.all():
            self.counts.late += int((~possible).sum())
            self.note = "samples dated before 1970, or over a day ahead, were left out: check the source's clock"
            table = table.rows(possible)
        if table.values.size:
            self._cleaner.channels = table.channels
            self._cleaner.add(table.times, table.values)
            if self._unjournalled is not None:
                self._unjournalled.append(table)

    def _snapshot(self) -> bytes:
        return pack({"format": JOURNAL_FORMAT, "cleaner": self._cleaner.save()})

    def _written(self, write: Write) -> asyncio.Future[None]:
        loop = asyncio.get_running_loop()
        future: asyncio.Future[None] = loop.create_future()

        def settle() -> None:
            if not future.done():
                future.set_result(None)

        def done() -> None:
            with suppress(RuntimeError):  # the loop has closed, and nobody waits
                loop.call_soon_threadsafe(settle)

        self._put(write, done)
        return future
