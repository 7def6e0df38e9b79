"""Puts frames into the store, as the edge's own bytes. A frame that is stored already changes nothing."""

import math
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from functools import lru_cache
from itertools import starmap
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, delete, func, insert, select

from jointwatch.codec import FrameError, Header, decode_parts, encode, peek
from jointwatch.frames import Frame
from jointwatch.tables import SECOND, Table
from jointwatch_services.retention.holds import FRAMES_LOCK, hold
from jointwatch_services.robots.service import ensure_robots
from jointwatch_services.store import Store, among, lock, upsert, write_rows
from jointwatch_services.telemetry import buckets, tables
from jointwatch_services.telemetry.presence import STATE_CHANNELS
from jointwatch_services.telemetry.runs import LONGEST_FRAME, RUN_COLUMNS, Run, as_row
from jointwatch_services.telemetry.summaries import settle
from jointwatch_services.telemetry.tables import channels, epochs, runs, streams
from jointwatch_services.times import END_OF_TIME

_IMPORT_BATCH_VALUES = 2_000_000
_DIRTY_COLUMNS = RUN_COLUMNS[:6]


@dataclass(slots=True)
class _Stream:
    """A row of `streams`."""

    id: int
    robot: str
    name: str
    longest_ns: int
    layout_id: int | None
    received_ns: int | None
    newest_ns: int | None
    robot_mode: float | None
    safety_mode: float | None
    program_state: float | None


_STREAM_COLUMNS = tuple(field.name for field in fields(_Stream))
_stream_row = attrgetter(*_STREAM_COLUMNS)

_CHANNELS = select(channels.c.stream_id, channels.c.name).where(among(channels.c.stream_id, "streams"))
_LOCK_STREAMS = (
    select(*streams.c[_STREAM_COLUMNS])
    .where(among(streams.c.robot, "robots"))
    .order_by(streams.c.id)
    .with_for_update(key_share=True)
)
_newer, _later = epochs.alias(), runs.alias()
_HEADS = (
    select(epochs.c.stream_id.label("owner"), epochs.c.epoch, runs)
    .select_from(streams)
    .join(
        epochs, epochs.c.id == select(func.max(_newer.c.id)).where(_newer.c.stream_id == streams.c.id).scalar_subquery()
    )
    .join(runs, runs.c.epoch_id == epochs.c.id)
    .where(
        among(streams.c.id, "streams"),
        runs.c.first_sequence
        == select(func.max(_later.c.first_sequence)).where(_later.c.epoch_id == epochs.c.id).scalar_subquery(),
    )
)
"""The last run of each stream's last epoch, which is where nearly every frame goes."""


class Prepared(NamedTuple):
    """A checked frame. Its samples are let go: holding a batch of them costs more than half of decoding it."""

    header: Header
    data: bytes
    summary: bytes
    states: Table | None
    """Its columns of `STATE_CHANNELS`, if it has any."""


def prepare(data: bytes) -> Prepared:
    """The work that needs no transaction. Raises `FrameError`."""
    header, table = decode_parts(data)
    check_span(header.start_ns, header.end_ns)
    names = _states_among(header.channels)
    states = table.with_values(table.columns(names), names) if names else None
    return Prepared(header, data, buckets.pack(table), states)


@lru_cache(maxsize=1024)
def _states_among(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in STATE_CHANNELS if name in names)


def check_span(start_ns: int, end_ns: int) -> None:
    if end_ns - start_ns > LONGEST_FRAME or end_ns >= END_OF_TIME:
        raise FrameError("a frame spans at most an hour, and lies before the year 2255")


def store_frames(db: Connection, batch: Sequence[Prepared], *, live: bool = True) -> list[Prepared]:
    """Returns the frames that were new. Those that are `live` also tell when their robot was last heard from."""
    by_stream: dict[tuple[str, str], dict[int, list[Prepared]]] = defaultdict(lambda: defaultdict(list))
    for item in batch:
        by_stream[item.header[:2]][item.header.epoch].append(item)
    lock(db, FRAMES_LOCK, shared=True)
    locked = _lock_streams(db, set(by_stream))
    found = db.execute(_HEADS, {"streams": [locked[key].id for key in by_stream]}).all()
    heads = {(stream_id, epoch): Run(*run) for stream_id, epoch, *run in found}
    changes = _Changes()
    for key, by_epoch in by_stream.items():
        stream, before = locked[key], len(changes.new)
        for epoch, items in by_epoch.items():
            sequences = [item.header.sequence for item in items]
            head = heads.get((stream.id, epoch))
            if head and min(sequences) >= head.first_sequence:
                epoch_id, known = head.epoch_id, [head]
            else:
                epoch_id, known = _find_runs(db, stream.id, epoch, min(sequences), max(sequences))
            changes.add(stream.id, epoch_id, known, items)
        if new := changes.new[before:]:
            changes.describe(stream, new, live)
    changes.write(db)
    return changes.new


def import_frames(store: Store, frames: Iterable[Frame]) -> int:
    """Store a recording's frames, keep them from retention, and return how many were new. No workflow sees them."""
    stored, values = 0, 0
    batch: list[Prepared] = []
    spans: dict[tuple[str, int], tuple[int, int]] = {}

    def flush() -> int:
        with store.write() as db:
            new = store_frames(db, batch, live=False)
            for (robot, epoch), span in spans.items():
                hold(db, robot, *span, f"import:{epoch}")
        batch.clear()
        return len(new)

    for frame in frames:
        check_span(frame.start_ns, frame.end_ns)
        data = encode(frame)
        batch.append(Prepared(peek(data), data, buckets.pack(frame.table), states=None))
        start, end = spans.get((frame.robot, frame.epoch), (frame.start_ns, frame.end_ns))
        spans[frame.robot, frame.epoch] = (min(start, frame.start_ns), max(end, frame.end_ns))
        if (values := values + frame.table.values.size) > _IMPORT_BATCH_VALUES:
            stored, values = stored + flush(), 0
    stored += flush() if batch else 0
    settle(store, streams.c.robot.in_({robot for robot, _ in spans}))
    return stored


def frame_seconds(table: Table) -> float:
    """How long to cut a recording's frames: a second, or up to ten minutes if that is needed for 100 rows."""
    period = float(np.median(np.diff(table.times))) / SECOND if len(table) > 1 else 0.0
    return min(600, max(1, round(100 * period)))


class _Changes:
    """The rows that one batch writes."""

    def __init__(self) -> None:
        self.new: list[Prepared] = []
        self._streams: list[_Stream] = []
        self._layouts: dict[int, tuple[str, ...]] = {}
        self._channels: dict[tuple[int, str], None] = {}
        self._frames: list[tuple[Any, ...]] = []
        self._dirty: list[tuple[Any, ...]] = []
        self._runs: list[Run] = []
        self._absorbed: list[Run] = []

    def add(self, stream_id: int, epoch_id: int, known: list[Run], items: list[Prepared]) -> None:
        firsts = [run.first_sequence for run in known]
        fresh: list[Run] = []
        for sequence, item in sorted({item.header.sequence: item for item in items[::-1]}.items()):
            if (after := bisect_right(firsts, sequence)) and sequence <= known[after - 1].last_sequence:
                continue
            (_, _, _, _, start, end, rows, _, gap), data, summary, _ = item
            self.new.append(item)
            self._frames.append((stream_id, start, end, epoch_id, sequence, summary, data))
            size = len(data) + len(summary)
            run = Run(epoch_id, sequence, sequence, stream_id, start, end, rows, size, gap)
            if not (fresh and fresh[-1].absorb(run)):
                fresh.append(run)
        if not fresh:
            return
        self._dirty += (as_row(run)[: len(_DIRTY_COLUMNS)] for run in fresh)
        first, *others = sorted(known + fresh, key=attrgetter("first_sequence"))
        self._runs.append(first)
        for run in others:
            if not self._runs[-1].absorb(run):
                self._runs.append(run)
            elif run.first_sequence in firsts:
                self._absorbed.append(run)

    def describe(self, stream: _Stream, new: list[Prepared], live: bool) -> None:
        """Bring the stream's row up to these frames, and note channels that it may not have had before."""
        self._streams.append(stream)
        for names in dict.fromkeys(item.header.channels for item in new):
            if (layout_id := buckets.layout_id(names)) != stream.layout_id:
                stream.layout_id, self._layouts[layout_id] = layout_id, names
                self._channels |= dict.fromkeys((stream.id, name) for name in names)
        stream.longest_ns = max(stream.longest_ns, *(item.header.end_ns - item.header.start_ns for item in new))
        if live:
            last = new[-1].states
            stream.received_ns, stream.newest_ns = time.time_ns(), new[-1].header.end_ns
            for name in STATE_CHANNELS:
                state = float(last.column(name)[-1]) if last and name in last.channels else math.nan
                setattr(stream, name, state if math.isfinite(state) else None)

    def write(self, db: Connection) -> None:
        if self._layouts:
            layouts = [{"id": key, "channels": names} for key, names in sorted(self._layouts.items())]
            upsert(db, tables.layouts, layouts, update=())
            known = set(map(tuple, db.execute(_CHANNELS, {"streams": list({key for key, _ in self._channels})})))
            write_rows(db, channels, ("stream_id", "name"), [named for named in self._channels if named not in known])
        for run in self._absorbed:
            db.execute(delete(runs).where(runs.c.epoch_id == run.epoch_id, runs.c.first_sequence == run.first_sequence))
        write_rows(db, tables.frames, tables.frames.c.keys(), self._frames)
        write_rows(db, tables.dirty, _DIRTY_COLUMNS, self._dirty)
        write_rows(db, runs, RUN_COLUMNS, [as_row(run) for run in self._runs], replace=True)
        write_rows(db, streams, _STREAM_COLUMNS, [_stream_row(stream) for stream in self._streams], replace=True)


def _lock_streams(db: Connection, keys: set[tuple[str, str]]) -> dict[tuple[str, str], _Stream]:
    """A stream's row is its lock: one writer at a time decides which of its frames are new."""
    robots = list({robot for robot, _ in keys})
    locked = starmap(_Stream, db.execute(_LOCK_STREAMS, {"robots": robots}).all())
    found = {(stream.robot, stream.name): stream for stream in locked}
    if not (missing := sorted(keys - found.keys())):
        return found
    ensure_robots(db, {robot for robot, _ in missing})
    upsert(db, streams, [{"robot": robot, "name": name} for robot, name in missing], key=("robot", "name"))
    return _lock_streams(db, keys)


def _find_runs(db: Connection, stream_id: int, epoch: int, first: int, last: int) -> tuple[int, list[Run]]:
    """The epoch's id, and its runs that hold or adjoin these sequences."""
    epoch_id = db.scalar(select(epochs.c.id).where(epochs.c.stream_id == stream_id, epochs.c.epoch == epoch))
    if epoch_id is None:
        return db.execute(insert(epochs).returning(epochs.c.id), {"stream_id": stream_id, "epoch": epoch}).one().id, []
    near = select(runs).where(runs.c.epoch_id == epoch_id, runs.c.last_sequence >= first - 1)
    near = near.where(runs.c.first_sequence - 1 <= last).order_by(runs.c.first_sequence)
    return epoch_id, [Run(*row) for row in db.execute(near)]
