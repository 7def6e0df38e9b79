"""The log in Kafka. Topics and readers carry the URL's prefix, so that platforms can share a cluster.

No consumer joins a group: readers name their positions, and a group only stores what they commit. Each of the
three clients is opened when first needed and dropped after any failure, so that the next call starts afresh.
"""

import re
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition, errors
from kafka.admin import ConfigResource
from kafka.partitioner.default import murmur2
from kafka.protocol.consumer import OffsetSpec

from jointwatch.errors import InputError
from jointwatch.log import kafka_clients as clients
from jointwatch.log.base import MAX_VALUE_BYTES, Cursor, Log, LogError, Message, Record, Trimmed
from jointwatch.log.kafka_url import KafkaUrl

_TOPIC = re.compile(r"[A-Za-z0-9._-]{1,249}")
_RETRY_S = 0.1
_TRUST_S = 5.0
_NOT_YET = (
    errors.CoordinatorLoadInProgressError,
    errors.NotLeaderForPartitionError,
    errors.StaleMetadata,
    errors.UnknownTopicOrPartitionError,
)
"""The brokers are still taking in a change: ask again on the same connection."""
_DAY_MS = 86_400_000


class KafkaLog(Log):
    def __init__(self, url: str) -> None:
        self._url = KafkaUrl.parse(url)
        self.partitions = self._url.partitions
        self._admin_lock, self._producer_lock = threading.Lock(), threading.Lock()
        self._admin: KafkaAdminClient | None = None
        self._producer: KafkaProducer | None = None
        self._consumer: KafkaConsumer | None = None
        self._trusted_until = 0.0
        self._fetched: deque[Record] = deque()
        self._expected: dict[Cursor, int] = {}
        """Where a reader that took everything it was given reads next. `_fetched` carries on from there."""

    def create(self, topic: str) -> None:
        name = self._name(topic)
        if not _TOPIC.fullmatch(name):
            raise InputError(f"a topic's name is up to 249 letters, digits, dots, dashes and underscores, not {name!r}")
        self._check_partitions(name, self._ask(lambda admin: self._create(admin, name)))

    def _check_partitions(self, name: str, found: int) -> None:
        if found != self.partitions:
            raise InputError(
                f"Kafka's topic {name} has {found} partitions, not {self.partitions}, and the number is fixed for"
                f" the life of a log: put partitions={found} in the URL, or start a new log under another prefix"
            )

    def _create(self, admin: KafkaAdminClient, name: str) -> int:
        """Looks before creating, since an edge may be allowed to write its topic but not to create it."""
        retention_ms = round(self._url.retention_days * _DAY_MS)
        retention = {"retention.ms": str(retention_ms), "segment.ms": str(min(retention_ms, _DAY_MS))}
        (described,) = admin.describe_topics([name])
        error = errors.for_code(described["error_code"])
        if error is errors.UnknownTopicOrPartitionError:
            self._make(admin, name, retention)
            raise error(name)  # retried, until the new topic shows
        if error is not errors.NoError:
            raise error(name)
        if "retention_days" in self._url.model_fields_set:
            changed = admin.alter_configs([ConfigResource("topic", name, retention)], raise_on_unknown=False)
            if (outcome := changed["topic"][name]) != "OK":
                raise errors.KafkaError(f"cannot set the retention of {name}: {outcome}")
        return len(described["partitions"])

    def _make(self, admin: KafkaAdminClient, name: str, retention: Mapping[str, str]) -> None:
        copies = self._url.replication or min(3, len(admin.describe_cluster()["brokers"]))
        in_sync = max(1, copies - 1)
        configs = {
            **retention,
            "cleanup.policy": "delete",
            "compression.type": "uncompressed",  # whatever another writer sends, we can read it
            "max.message.bytes": str(clients.MAX_BATCH_BYTES),
            "message.timestamp.type": "LogAppendTime",  # an edge's wrong clock must not expire or refuse its data
            "min.insync.replicas": str(in_sync),
            "unclean.leader.election.enable": "false",
            # Kafka relies on copies, not on the disk. With no second copy, a power cut would lose what it acknowledged.
            **({"flush.messages": "1"} if in_sync == 1 else {}),
        }
        topic = {"num_partitions": self.partitions, "replication_factor": copies, "configs": configs}
        (made,) = admin.create_topics({name: topic}, raise_errors=False)["topics"]
        if (error := errors.for_code(made["error_code"])) not in (errors.NoError, errors.TopicAlreadyExistsError):
            raise error(f"cannot create {name}: {made['error_message']}")

    def delete(self, topic: str) -> None:
        def delete(admin: KafkaAdminClient) -> None:
            (deleted,) = admin.delete_topics([self._name(topic)], raise_errors=False)["topics"]
            _check([errors.for_code(deleted["error_code"])], errors.UnknownTopicOrPartitionError)
            if self._name(topic) in admin.list_topics():
                raise errors.StaleMetadata("the deleted topic still shows")

        self._ask(delete)
        self._drop_consumer()

    def partition_of(self, key: str) -> int:
        return _hash(key) % self.partitions

    def append(self, topic: str, messages: Sequence[Message]) -> None:
        if not messages:
            return
        if max(len(value) for _, value in messages) > MAX_VALUE_BYTES:
            raise InputError(f"a message in the log holds at most {MAX_VALUE_BYTES:,} bytes")
        name = self._name(topic)
        with self._reporting(), self._producer_lock:
            producer = self._producer = self._producer or clients.open_producer(self._url)
        with self._reporting(lambda: self._drop_producer(producer)):
            self._check_partitions(name, len(producer.partitions_for(name)))
            sent = [
                producer.send(name, value, key.encode(), partition=self.partition_of(key)) for key, value in messages
            ]
            producer.flush(self._url.timeout_s)
            for future in sent:
                future.get(self._url.timeout_s)

    def read(self, positions: Mapping[Cursor, int], limit: int = 500, wait: float = 0.0) -> list[Record]:
        if not positions:
            time.sleep(wait)
            return []
        with self._reporting(self._drop_consumer):
            consumer = self._consumer = self._consumer or clients.open_consumer(self._url)
            if positions != self._expected:
                self._move(consumer, positions)
            if not self._fetched:
                self._fetch(consumer, wait)
        records = [self._fetched.popleft() for _ in range(min(limit, len(self._fetched)))]
        self._expected.update({record.cursor: record.offset + 1 for record in records})
        return records

    def _move(self, consumer: KafkaConsumer, positions: Mapping[Cursor, int]) -> None:
        kept = {cursor for cursor, offset in positions.items() if self._expected.get(cursor) == offset}
        self._fetched = deque(record for record in self._fetched if record.cursor in kept)
        resume = {**positions, **{record.cursor: record.offset + 1 for record in self._fetched}}
        consumer.assign([self._partition(cursor) for cursor in positions])
        for cursor, offset in resume.items():
            consumer.seek(self._partition(cursor), offset)
        self._expected, self._trusted_until = dict(positions), 0.0

    def _fetch(self, consumer: KafkaConsumer, wait: float) -> None:
        """An empty poll can also mean a slow or absent broker, so it counts only if the partitions' ends agree.

        Asking for those costs more than the poll, so a reader that stays put and waits asks only now and then.
        """
        if self._poll(consumer, wait) or (wait and time.monotonic() < self._trusted_until):
            return
        ends = self._offsets(self._expected, OffsetSpec.LATEST)
        deadline = time.monotonic() + self._url.timeout_s
        while any(consumer.position(self._partition(cursor)) != end for cursor, end in ends.items()):
            if self._poll(consumer, _RETRY_S):
                return
            if time.monotonic() > deadline:
                raise errors.KafkaTimeoutError("the broker holds messages but sends none")
        self._trusted_until = time.monotonic() + _TRUST_S

    def _poll(self, consumer: KafkaConsumer, wait: float) -> bool:
        cursors = {self._partition(cursor): cursor for cursor in self._expected}
        try:
            # All that has arrived: a partition with messages left over would miss the next fetch, and wait it out.
            polled = consumer.poll(wait * 1000, sys.maxsize)
        except errors.OffsetOutOfRangeError as error:
            # Expired, or past the end of a topic that was made anew. Either way, all that is kept may be unread.
            cursor = cursors[next(iter(error.args[0]))]
            self._drop_consumer()
            raise Trimmed(cursor, self._offsets([cursor], OffsetSpec.EARLIEST)[cursor]) from None
        # Other programs can write to a topic, so a key or value may be missing or not text.
        records = [
            Record(
                cursors[at],
                got.offset,
                (got.key or b"").decode(errors="replace"),
                got.value or b"",
                got.timestamp * 1_000_000,
            )
            for at, batch in polled.items()
            for got in batch
        ]
        self._fetched.extend(records)
        return bool(records)

    def starts(self, topic: str) -> dict[Cursor, int]:
        return self._offsets(self._cursors(topic), OffsetSpec.EARLIEST)

    def ends(self, topic: str) -> dict[Cursor, int]:
        return self._offsets(self._cursors(topic), OffsetSpec.LATEST)

    def _offsets(self, cursors: Iterable[Cursor], which: OffsetSpec) -> dict[Cursor, int]:
        wanted = {self._partition(cursor): cursor for cursor in cursors}
        found = self._ask(lambda admin: admin.list_partition_offsets(dict.fromkeys(wanted, which)))
        return {cursor: found[at].offset for at, cursor in wanted.items()}

    def commit(self, reader: str, positions: Mapping[Cursor, int]) -> None:
        offsets = {self._partition(cursor): OffsetAndMetadata(offset, "", -1) for cursor, offset in positions.items()}
        self._ask(lambda admin: _check(admin.alter_group_offsets(self._name(reader), offsets).values()))

    def committed(self, reader: str, topic: str) -> dict[Cursor, int]:
        group, wanted = self._name(reader), {self._partition(cursor): cursor for cursor in self._cursors(topic)}
        found = self._ask(lambda admin: admin.list_group_offsets({group: list(wanted)}))[group]
        return {wanted[at]: commit.offset for at, commit in found.items() if commit.offset >= 0}

    def forget(self, reader: str) -> None:
        def forget(admin: KafkaAdminClient) -> None:
            (outcome,) = admin.delete_groups([self._name(reader)]).values()
            _check([getattr(errors, outcome, errors.NoError)], errors.GroupIdNotFoundError)

        self._ask(forget)

    def trim(self, keep_s: float = 0.0) -> None:
        """The brokers remove messages older than `retention_days`, read or not."""

    def close(self) -> None:
        self._drop_consumer()
        self._drop_producer(self._producer)
        with self._admin_lock:
            self._drop_admin()

    def _name(self, topic_or_reader: str) -> str:
        return f"{self._url.prefix}.{topic_or_reader}"

    def _partition(self, cursor: Cursor) -> TopicPartition:
        return TopicPartition(self._name(cursor.topic), cursor.partition)

    def _cursors(self, topic: str) -> list[Cursor]:
        return [Cursor(topic, partition) for partition in range(self.partitions)]

    def _ask[T](self, request: Callable[[KafkaAdminClient], T]) -> T:
        """The admin client retries nothing itself, and never forgets a coordinator that has moved."""
        deadline, pause = time.monotonic() + self._url.timeout_s, _RETRY_S
        with self._admin_lock, self._reporting(self._drop_admin):
            while True:
                self._admin = self._admin or clients.open_admin(self._url)
                try:
                    return request(self._admin)
                except (errors.RetriableError, errors.UnknownBrokerIdError) as error:
                    if time.monotonic() > deadline:
                        raise
                    if not isinstance(error, _NOT_YET):
                        self._drop_admin()
                time.sleep(pause)
                pause = min(1.5 * pause, 1.0)

    @contextmanager
    def _reporting(self, drop: Callable[[], None] = lambda: None) -> Iterator[None]:
        try:
            yield
        except errors.KafkaError as error:
            drop()
            raise LogError(f"Kafka at {','.join(self._url.addresses)}: {error}") from error

    def _drop_admin(self) -> None:
        admin, self._admin = self._admin, None
        if admin:
            admin.close()

    def _drop_producer(self, producer: KafkaProducer | None) -> None:
        with self._producer_lock:
            if producer and producer is self._producer:
                self._producer = None
                clients.abandon(producer)

    def _drop_consumer(self) -> None:
        consumer, self._consumer = self._consumer, None
        self._fetched.clear()
        self._expected = {}
        if consumer:
            consumer.close(autocommit=False)


@lru_cache(maxsize=65_536)
def _hash(key: str) -> int:
    """As Kafka's own clients hash keys, so that any of them can write to our topics."""
    return int(murmur2(key.encode())) & 0x7FFFFFFF


def _check(outcomes: Iterable[type[errors.KafkaError]], *harmless: type[errors.KafkaError]) -> None:
    """The admin client returns some errors rather than raising them."""
    for outcome in outcomes:
        if outcome not in (errors.NoError, *harmless):
            raise outcome
