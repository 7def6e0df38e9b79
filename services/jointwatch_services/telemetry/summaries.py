"""Minute and hour rows.

Storing frames leaves a `dirty` row in the same transaction. Settling it computes its minutes afresh from
the frames' summaries, and their hours from the minutes, so late and repeated data cannot skew them. The
exception is an hour that retention has removed frames from: computing that afresh would erase what they
gave, so there the late frames are added to the rows that exist.
"""

from collections.abc import Mapping, Sequence
from itertools import accumulate, chain

import numpy as np
from sqlalchemy import BigInteger, ColumnElement, Connection, Table, bindparam, cast, delete, func, select, true

from jointwatch.codec import decode
from jointwatch_services.store import AnyRow, Store, lock, write_rows
from jointwatch_services.telemetry import buckets
from jointwatch_services.telemetry.buckets import Buckets
from jointwatch_services.telemetry.reading import frame_rows, summarise_frames
from jointwatch_services.telemetry.runs import LONGEST_FRAME, Overlaps, Run, runs_of_each, visible
from jointwatch_services.telemetry.tables import channels, dirty, hours, minutes, streams
from jointwatch_services.times import HOUR, MINUTE

SUMMARIES_LOCK = "summaries"

# Together these bound a transaction's memory and time.
_CHANNELS_AT_ONCE = 1_000
_DIRTY_AT_ONCE = 20_000
_LONGEST_SPAN = 10 * MINUTE

_OWN = select(channels.c.id).where(channels.c.stream_id.in_(bindparam("streams")))
_IN_RANGE = (
    minutes.c.channel_id.in_(_OWN),
    minutes.c.start_ns >= bindparam("start"),
    minutes.c.start_ns < bindparam("end"),
)
_CLEAR_MINUTES = delete(minutes).where(*_IN_RANGE)
_CLEAR_HOUR = delete(hours).where(hours.c.channel_id.in_(_OWN), hours.c.start_ns == bindparam("start"))
_OLDEST = select(dirty.c.id).where(dirty.c.stream_id.in_(bindparam("streams"))).order_by(dirty.c.start_ns)
_TAKE = delete(dirty).where(dirty.c.id.in_(_OLDEST.limit(_DIRTY_AT_ONCE))).returning(dirty)


def _totals(table: Table) -> tuple[ColumnElement[float] | ColumnElement[int], ...]:
    c = table.c
    return func.min(c.min), func.max(c.max), func.sum(c.sum), cast(func.sum(c["count"]), BigInteger)


_FILL_HOUR = hours.insert().from_select(
    hours.c.keys(),
    select(minutes.c.channel_id, bindparam("start", type_=BigInteger), *_totals(minutes))
    .where(*_IN_RANGE)
    .group_by(minutes.c.channel_id),
)


def settle(store: Store, which: ColumnElement[bool] | None = None) -> None:
    """Bring the summaries of these streams (all) up to date with the frames stored so far."""
    for group in unsettled(store, which):
        settle_group(store, group)


def unsettled(
    store: Store, which: ColumnElement[bool] | None = None, width: int = _CHANNELS_AT_ONCE
) -> list[list[int]]:
    """The streams whose summaries are behind, in groups of about `width` channels."""
    behind = select(dirty.c.id).where(dirty.c.stream_id == streams.c.id).exists()
    widths = select(streams.c.id, select(func.count()).where(channels.c.stream_id == streams.c.id).scalar_subquery())
    with store.read() as db:
        waiting = db.execute(widths.where(behind, true() if which is None else which)).all()
    groups: dict[int, list[int]] = {}
    for (stream_id, _), reached in zip(waiting, accumulate(width for _, width in waiting), strict=True):
        groups.setdefault(reached // width, []).append(stream_id)
    return list(groups.values())


def settle_group(store: Store, stream_ids: list[int]) -> None:
    more = True
    while more:
        with store.write() as db:
            more = settle_streams(db, stream_ids)


def settle_streams(db: Connection, stream_ids: list[int]) -> bool:
    """Returns whether more is left to do. Streams that are dirty in the same minutes share their queries."""
    lock(db, SUMMARIES_LOCK)
    taken = db.execute(_TAKE, {"streams": stream_ids}).all()
    # Read after the dirty rows, so that these know of all their frames.
    found = {row.id: row for row in db.execute(select(streams).where(streams.c.id.in_(stream_ids)))}
    ids: dict[int, dict[str, int]] = {stream_id: {} for stream_id in found}
    for channel_id, stream_id, name in db.execute(select(channels).where(channels.c.stream_id.in_(found))).all():
        ids[stream_id][name] = channel_id
    for hour, by_stream in _dirty_minutes(taken).items():
        afresh: dict[tuple[int, int], list[AnyRow]] = {}
        for stream_id, near in runs_of_each(db, list(by_stream.keys() & found), hour, hour + HOUR).items():
            if trimmed := [run for run in near if run.is_trimmed_after(hour)]:
                late = [row for row in taken if row.stream_id == stream_id]
                _add_late_frames(db, found[stream_id], ids[stream_id], hour, late, trimmed)
                continue
            for span in _spans(by_stream[stream_id]):
                afresh.setdefault(span, []).append(found[stream_id])
        for (start, end), chosen in afresh.items():
            rows = []
            for stream_id, parts in summarise_frames(db, chosen, start, end, MINUTE, LONGEST_FRAME):
                own = ids[stream_id]
                rows += _as_rows(own, buckets.combine(parts, MINUTE, tuple(own)).between(start, end))
            db.execute(_CLEAR_MINUTES, {"streams": [stream.id for stream in chosen], "start": start, "end": end})
            write_rows(db, minutes, minutes.c.keys(), rows)
        if changed := list({stream.id for chosen in afresh.values() for stream in chosen}):
            for statement in (_CLEAR_HOUR, _FILL_HOUR):
                db.execute(statement, {"streams": changed, "start": hour, "end": hour + HOUR})
    return len(taken) == _DIRTY_AT_ONCE


def read_summaries(
    db: Connection, table: Table, ids: Mapping[str, int], start_ns: int, end_ns: int, step: int
) -> Buckets:
    """The rows of `minutes` or `hours` for these channels, merged into spans of `step`."""
    key = (table.c.channel_id, (table.c.start_ns // step).label("number"))
    query = select(*key, *_totals(table)).group_by(*key)
    query = query.where(table.c.channel_id.in_(ids.values()), table.c.start_ns >= start_ns, table.c.start_ns < end_ns)
    rows = db.execute(query.execution_options(binary=True)).all()
    channel, number, *totals = np.fromiter(chain.from_iterable(rows), np.float64, 6 * len(rows)).reshape(-1, 6).T
    numbers, row = np.unique(number.astype(np.int64), return_inverse=True)
    wanted = np.array(list(ids.values()))
    order = np.argsort(wanted)
    column = order[np.searchsorted(wanted, channel, sorter=order)]
    found = buckets.blank(numbers * step, tuple(ids))
    for into, values in zip(found[2:], totals, strict=True):
        into[row, column] = values
    return found


def _dirty_minutes(taken: Sequence[AnyRow]) -> dict[int, dict[int, set[int]]]:
    """By hour and then by stream."""
    found: dict[int, dict[int, set[int]]] = {}
    for stream_id, first, last in {
        (stream_id, start // MINUTE, end // MINUTE) for _, stream_id, *_, start, end in taken
    }:
        for minute in range(first * MINUTE, (last + 1) * MINUTE, MINUTE):
            found.setdefault(minute // HOUR * HOUR, {}).setdefault(stream_id, set()).add(minute)
    return found


def _spans(starts: set[int]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for minute in sorted(starts):
        follows = spans and spans[-1][1] == minute and minute % _LONGEST_SPAN
        spans.append((spans.pop()[0] if follows else minute, minute + MINUTE))
    return spans


def _add_late_frames(
    db: Connection, stream: AnyRow, ids: Mapping[str, int], hour: int, pending: Sequence[AnyRow], trimmed: list[Run]
) -> None:
    """What was counted can no longer be taken out, so here the trimmed epochs hide the newer ones."""
    parts: list[Buckets] = []
    for late in pending:
        if late.start_ns >= hour + HOUR or late.end_ns < hour:
            continue
        others = Overlaps([run for run in trimmed if run.epoch_id != late.epoch_id])
        for row in frame_rows(db, [stream], max(hour, late.start_ns), min(hour + HOUR, late.end_ns + 1)):
            if row.epoch_id == late.epoch_id and late.first_sequence <= row.sequence <= late.last_sequence:
                tables = visible(decode(row.data).table, others.hiding(0, row.start_ns, row.end_ns))
                parts += (buckets.summarise(table.between(hour, hour + HOUR), MINUTE) for table in tables)
    for table, step in ((minutes, MINUTE), (hours, HOUR)):
        existing = read_summaries(db, table, ids, hour, hour + HOUR, step)
        rows = _as_rows(ids, buckets.combine([existing, *parts], step, tuple(ids)))
        write_rows(db, table, table.c.keys(), rows, replace=True)


def _as_rows(ids: Mapping[str, int], found: Buckets) -> list[tuple[float, ...]]:
    row, column = np.nonzero(found.counts)
    columns = (np.array(list(ids.values()))[column], found.times[row], *(part[row, column] for part in found[2:]))
    return list(zip(*(values.tolist() for values in columns), strict=True))
