"""Reads a topic into the store: read, write, and only then commit the position."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from prometheus_client import Counter, Gauge
from sqlalchemy import Connection, delete, func, insert, select

from jointwatch.errors import InputError, printable_line
from jointwatch.log import Cursor, Log, Record, Trimmed
from jointwatch.tables import SECOND
from jointwatch_services.domains import call_hooks
from jointwatch_services.leases.member import Member
from jointwatch_services.leases.overlap import Overlap
from jointwatch_services.leases.service import check_fences
from jointwatch_services.leases.tables import set_aside
from jointwatch_services.platform import Platform

_WAIT_S = 0.5
_BACKLOG_S = 2.0
_BATCH_BYTES = 64 * 2**20
_KEPT_ASIDE = 1_000
_KEPT_BYTES = 2**20
_READ = Counter("jointwatch_messages_read", "Messages taken from the log.", ["reader"])
_SET_ASIDE = Counter("jointwatch_messages_set_aside", "Messages that could not be used.", ["reader"])
_LOSSES = Counter("jointwatch_log_losses", "Times that the log had dropped unread messages.", ["reader"])
_LAG = Gauge("jointwatch_reader_lag_seconds", "How long the messages last read had waited in the log.", ["reader"])
_logger = logging.getLogger(__name__)


def consume[Item](
    platform: Platform,
    stop: threading.Event,
    reader: str,
    topic: str | Callable[[], Sequence[str]],
    decode: Callable[[Record], Item],
    handle: Callable[[Connection, list[Item]], object],
    *,
    then: Callable[[list[Item]], object] = lambda items: None,
    size: Callable[[Item], int] = lambda item: 0,
    limit: int = 500,
    pause_s: float = 0.0,
    commit_every_s: float = 0.0,
) -> None:
    """The body of a loop, which the replicas named `reader` share by partition.

    A record whose `decode` raises `InputError` is set aside. `handle` gets the rest within one transaction,
    and must be idempotent: after any error the loop starts again from the committed position, for ever.
    `then` follows the commit. `size` gives an item's bytes, where decoding makes it much larger. `pause_s`
    lets a batch gather. With a backlog there is no pause, and a batch is handled in another thread while the next is
    decoded. While records keep coming, the position is committed only every `commit_every_s`. `topic` may be a
    function that lists changing topics.
    """
    held: dict[int, int] = {}
    topics: Sequence[str] = ()
    positions: dict[Cursor, int] = {}
    uncommitted, commit_due = False, 0.0

    def write(fences: dict[int, int], items: list[Item], refused: list[tuple[str, bytes, str]]) -> None:
        with platform.store.write() as db:
            check_fences(db, reader, fences)
            put_aside(db, reader, refused)
            if items:
                handle(db, items)
        then(items)

    def commit() -> None:
        nonlocal uncommitted, commit_due
        writer.wait()
        if uncommitted:
            log.commit(reader, positions)
            uncommitted, commit_due = False, time.monotonic() + commit_every_s

    with (
        platform.open_log() as log,
        Member(platform.store, reader, log.partitions) as member,
        Overlap(reader) as writer,
    ):
        while not stop.is_set():
            if (work := (member.fences(), topic() if callable(topic) else [topic])) != (held, topics):
                commit()
                held, topics = work
                positions = _resume(log, reader, topics, list(held))
            try:
                records = log.read(positions, limit, _WAIT_S)
            except Trimmed as loss:
                _report(platform, reader, loss)
                positions[loss.cursor], uncommitted = loss.resume, True
                commit()
                continue
            lag_s = max(0, time.time_ns() - records[0].appended_ns) / SECOND if records else 0
            _LAG.labels(reader).set(lag_s)
            backlog = len(records) == limit or lag_s > _BACKLOG_S  # Kafka's fetches can be full with fewer
            for items, refused in _batches(records, decode, size):
                (writer.start if backlog else writer.do)(partial(write, held, items, refused))
                commit_due = 0.0 if refused else commit_due  # or an error would have them set aside twice
            positions |= {record.cursor: record.offset + 1 for record in records}
            uncommitted |= bool(records)
            if not records or time.monotonic() >= commit_due:
                commit()
            _READ.labels(reader).inc(len(records))
            if records and not backlog:
                stop.wait(pause_s)
        commit()


def put_aside(db: Connection, reader: str, refused: Sequence[tuple[str, bytes, str]]) -> None:
    """Count messages (key, value, reason) that can never be used, and keep the newest to be looked at."""
    if not refused:
        return
    _logger.warning("%s set %d message(s) aside: %s", reader, len(refused), refused[0][2])
    _SET_ASIDE.labels(reader).inc(len(refused))
    now = time.time_ns()
    plain = partial(printable_line, limit=500)
    rows = [
        {"reader": reader, "key": plain(key), "reason": plain(reason), "at_ns": now, "message": value[:_KEPT_BYTES]}
        for key, value, reason in refused
    ]
    db.execute(insert(set_aside), rows)
    newest = select(func.max(set_aside.c.id)).scalar_subquery()
    db.execute(delete(set_aside).where(set_aside.c.id <= newest - _KEPT_ASIDE))


def _resume(log: Log, reader: str, topics: Sequence[str], partitions: list[int]) -> dict[Cursor, int]:
    positions: dict[Cursor, int] = {}
    for topic in topics:
        log.create(topic)
        known = log.starts(topic) | log.committed(reader, topic)
        positions |= {cursor: offset for cursor, offset in known.items() if cursor.partition in partitions}
    if positions:
        log.commit(reader, positions)  # from now on the log keeps messages for this reader
    return positions


def _batches[Item](
    records: list[Record], decode: Callable[[Record], Item], size: Callable[[Item], int]
) -> Iterator[tuple[list[Item], list[tuple[str, bytes, str]]]]:
    items: list[Item] = []
    refused, total = [], 0
    for record in records:
        try:
            items.append(decode(record))
            total += size(items[-1])
        except InputError as error:
            refused.append((record.key, record.value, str(error)))
        if total > _BATCH_BYTES or record is records[-1]:
            yield items, refused
            items, refused, total = [], [], 0


def _report(platform: Platform, reader: str, loss: Trimmed) -> None:
    _logger.error("%s lost data: %s", reader, loss)
    _LOSSES.labels(reader).inc()
    with platform.store.write() as db:
        call_hooks("messages_lost", db, reader, loss.cursor)
