import threading
import time
from functools import lru_cache

from prometheus_client import Counter
from sqlalchemy import Connection, select

from jointwatch.codec import FrameError
from jointwatch.log import FRAMES, Record
from jointwatch.uplink import HEARTBEAT_S, Envelope, decode_batch, edge_topic
from jointwatch_services.domains import call_hooks
from jointwatch_services.edges.tables import edges
from jointwatch_services.ingest.service import admit
from jointwatch_services.leases import consume, every
from jointwatch_services.leases.consumer import put_aside
from jointwatch_services.platform import Platform
from jointwatch_services.robots.service import deleted_among, robots_of
from jointwatch_services.telemetry.writing import Prepared, prepare, store_frames

BATCH = 2_000

_LOG_KEPT_S = 120
_FRAMES = Counter("jointwatch_frames_stored", "Frames that were new to the store.")
_VALUES = Counter("jointwatch_values_stored", "The values in those frames.")


def ingest(platform: Platform, stop: threading.Event) -> None:
    """From the log to the store."""
    consume(
        platform,
        stop,
        "ingest",
        FRAMES,
        _decode,
        _store,
        then=platform.live.publish,
        size=lambda item: 8 * _values(item),
        limit=BATCH,
        pause_s=0.35,
        commit_every_s=2,
    )


def _decode(record: Record) -> Prepared:
    item = prepare(record.value)
    if item.header.robot != record.key:
        raise FrameError(f"a frame of {item.header.robot} was sent under another key")
    return item


def _values(item: Prepared) -> int:
    return item.header.rows * len(item.header.channels)


def _store(db: Connection, batch: list[Prepared]) -> None:
    deleted = deleted_among(db, {item.header.robot for item in batch})
    if new := store_frames(db, [item for item in batch if item.header.robot not in deleted]):
        call_hooks("frames_stored", db, new)
    _FRAMES.inc(len(new))
    _VALUES.inc(sum(map(_values, new)))


def relay(platform: Platform, stop: threading.Event) -> None:
    """From the topics of edges that write straight to Kafka, through the same checks as the HTTP route."""
    if platform.settings.log_is_embedded:
        return
    prefix = edge_topic("")

    @lru_cache(maxsize=1)
    def topics(tick: float) -> list[str]:
        with platform.store.read() as db:
            names = db.scalars(select(edges.c.name).where(edges.c.writes_to_kafka).order_by(edges.c.name))
            return [edge_topic(name) for name in names]

    def unwrap(record: Record) -> tuple[str, list[Envelope]]:
        return record.cursor.topic.removeprefix(prefix), decode_batch(record.value)

    def forward(db: Connection, batches: list[tuple[str, list[Envelope]]]) -> None:
        by_edge: dict[str, list[Envelope]] = {}
        for edge, envelopes in batches:
            by_edge.setdefault(edge, []).extend(envelopes)
        for edge, envelopes in by_edge.items():
            receipt = admit(platform.log.append, robots_of(db, edge), envelopes)
            reasons = (receipt.held.get(e.key) or receipt.rejected.get(index) for index, e in enumerate(envelopes))
            refused = [
                (e.key, e.value, f"from {edge}: {why}") for e, why in zip(envelopes, reasons, strict=True) if why
            ]
            put_aside(db, "relay", refused)

    consume(platform, stop, "relay", lambda: topics(time.monotonic() // HEARTBEAT_S), unwrap, forward, limit=BATCH)


def _trim_log(platform: Platform) -> None:
    """The log keeps messages only for readers that it knows, so nothing goes before ingest has made itself known."""
    log = platform.log
    if platform.settings.log_is_embedded and len(log.committed("ingest", FRAMES)) == log.partitions:
        log.trim(_LOG_KEPT_S)


LOOPS = {"ingest": ingest, "relay": relay, "log-trimming": every(10, "log-trimming", _trim_log)}
