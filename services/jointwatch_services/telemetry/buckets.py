"""Minimum, maximum, sum and count over spans of time: in memory, and packed into a frame's row.

The packed form, version 1, little-endian: u8 version | i64 id of the channels' layout | then for each minute
that the frame has samples in: i64 the minute's start | f64 min, max and sum, a channel each | u32 counts.
"""

import hashlib
import struct
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from jointwatch.tables import Floats, Table, Times
from jointwatch_services.times import MINUTE

VERSION = 1
LARGEST = 1e150
"""Beyond this a value is left out like a bad one, so that no sum can overflow."""

_HEAD = struct.Struct("<Bq")
_MINUTE = struct.Struct("<q")


class Buckets(NamedTuple):
    """One row a span, one column a channel. Where the count is 0, min and max are NaN."""

    times: Times
    """The start of each span."""
    channels: tuple[str, ...]
    min: Floats
    max: Floats
    sum: Floats
    counts: Times

    @property
    def mean(self) -> Floats:
        return self.sum / np.where(self.counts, self.counts, np.nan)

    def rows(self, rows: slice) -> Buckets:
        return Buckets(
            self.times[rows], self.channels, self.min[rows], self.max[rows], self.sum[rows], self.counts[rows]
        )

    def between(self, start_ns: int, end_ns: int) -> Buckets:
        return self.rows(slice(*np.searchsorted(self.times, (start_ns, end_ns))))


def blank(times: Times, channels: tuple[str, ...]) -> Buckets:
    shape = (len(times), len(channels))
    return Buckets(
        times, channels, np.full(shape, np.nan), np.full(shape, np.nan), np.zeros(shape), np.zeros(shape, np.int64)
    )


def summarise(table: Table, step: int) -> Buckets:
    """Spans start at whole multiples of `step` nanoseconds since 1970."""
    good = np.abs(table.values) < LARGEST
    values = np.where(good, table.values, np.nan)
    each = Buckets(table.times, table.channels, values, values, np.where(good, values, 0.0), good.astype(np.int64))
    return _reduce(each, step)


def combine(parts: Sequence[Buckets], step: int, channels: tuple[str, ...]) -> Buckets:
    """Merge buckets, in any order and of any channels, into these channels' spans of `step`."""
    times = np.concatenate([np.empty(0, np.int64), *(part.times for part in parts)])
    order = np.argsort(times, kind="stable")
    whole, places, first = blank(times[order], channels), np.argsort(order), 0
    for part in parts:
        source, target = _common(part.channels, channels)
        rows = places[first : first + len(part.times), None]
        for into, values in zip(whole[2:], part[2:], strict=True):
            into[rows, target] = values[:, source]
        first += len(part.times)
    return _reduce(whole, step)


def pack(table: Table) -> bytes:
    """A frame's summary."""
    head, minute = _head(table.channels), table.times.item(0) // MINUTE * MINUTE
    if table.times.item(-1) < minute + MINUTE:
        values = table.values.astype(np.float64, copy=False).ravel("F")
        firsts, counts = _columns(*table.values.shape)
        lowest, highest = np.minimum.reduceat(values, firsts), np.maximum.reduceat(values, firsts)
        # Nearly every frame lies in one minute and holds nothing bad.
        if np.vdot(lowest, lowest) < LARGEST**2 and np.vdot(highest, highest) < LARGEST**2:
            sums = np.add.reduceat(values, firsts)
            return b"".join((head, _MINUTE.pack(minute), lowest.tobytes(), highest.tobytes(), sums.tobytes(), counts))
    buckets = summarise(table, MINUTE)
    records = np.empty(len(buckets.times), _record(len(table.channels)))
    records["minute"] = buckets.times
    for name, part in zip(Buckets._fields[2:], buckets[2:], strict=True):
        records[name] = part
    return head + records.tobytes()


def layouts_in(summaries: Sequence[bytes]) -> set[int]:
    return {_HEAD.unpack(head)[1] for head in {summary[: _HEAD.size] for summary in summaries}}


def unpack(summaries: Sequence[bytes], starts: Sequence[int], layouts: Mapping[int, Sequence[str]]) -> list[Buckets]:
    """Each row is timed at its frame's start, or at its minute's where the frame began earlier."""
    groups: dict[bytes, tuple[list[bytes], list[int]]] = {}
    for summary, start in zip(summaries, starts, strict=True):
        bodies, times = groups.setdefault(summary[: _HEAD.size], ([], []))
        bodies.append(summary[_HEAD.size :])
        times.append(start)
    parts = []
    for head, (bodies, times) in groups.items():
        channels = tuple(layouts[_HEAD.unpack(head)[1]])
        records = np.frombuffer(b"".join(bodies), _record(len(channels)))
        began = np.repeat(times, np.fromiter(map(len, bodies), np.int64) // records.itemsize)
        columns = (records[name] for name in Buckets._fields[2:])
        parts.append(Buckets(np.maximum(records["minute"], began), channels, *columns))
    return parts


@lru_cache(maxsize=1024)
def layout_id(channels: tuple[str, ...]) -> int:
    return int.from_bytes(hashlib.sha256("\n".join(channels).encode()).digest()[:8], "little") >> 1


def _reduce(buckets: Buckets, step: int) -> Buckets:
    spans = buckets.times // step * step
    firsts = np.flatnonzero(np.diff(spans, prepend=-1))
    return Buckets(
        spans[firsts],
        buckets.channels,
        np.fmin.reduceat(buckets.min, firsts),
        np.fmax.reduceat(buckets.max, firsts),
        np.add.reduceat(buckets.sum, firsts),
        np.add.reduceat(buckets.counts, firsts),
    )


@lru_cache(maxsize=1024)
def _head(channels: tuple[str, ...]) -> bytes:
    return _HEAD.pack(VERSION, layout_id(channels))


@lru_cache(maxsize=1024)
def _columns(rows: int, channels: int) -> tuple[Times, bytes]:
    """Where each column begins, and the packed counts if all its values are good."""
    return np.arange(channels) * rows, rows.to_bytes(4, "little") * channels


@lru_cache(maxsize=1024)
def _record(channels: int) -> np.dtype[np.void]:
    each = (channels,)
    fields = [("min", "<f8", each), ("max", "<f8", each), ("sum", "<f8", each), ("counts", "<u4", each)]
    return np.dtype([("minute", "<i8"), *fields])


@lru_cache(maxsize=1024)
def _common(present: tuple[str, ...], wanted: tuple[str, ...]) -> tuple[list[int], list[int]]:
    place = {name: index for index, name in enumerate(present)}
    target = [index for index, name in enumerate(wanted) if name in place]
    return [place[wanted[index]] for index in target], target
