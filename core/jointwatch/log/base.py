"""What a log promises, whichever server holds it.

A message's key is its robot, and a key always goes to the same partition number in every topic, so each
robot's messages are read in the order they were appended. Readers say where to read from: the log hands out
no partitions, since the platform's leases do that the same way for both sizes.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

FRAMES = "frames"
"""Encoded frames, as the edge made them."""
FINDINGS = "findings"
"""Encoded findings."""
HANDOVER = "handover"
"""What stages at the edge pass on to the rest of their workflows."""

MAX_VALUE_BYTES = 20_000_000
"""The most that every log takes in one message. It is above the largest frame, uncompressed."""


class Message(NamedTuple):
    key: str
    value: bytes


class Cursor(NamedTuple):
    topic: str
    partition: int


class Record(NamedTuple):
    cursor: Cursor
    offset: int
    """Rises within a partition, though not always by one. Read on from `offset + 1`."""
    key: str
    value: bytes
    appended_ns: int


class LogError(OSError):
    """The log cannot be reached or written just now. Nothing is promised of the failed call: try it again."""


class Trimmed(Exception):
    """Messages from the asked position on were removed unread. Report the loss, then read from `resume`."""

    def __init__(self, cursor: Cursor, resume: int) -> None:
        super().__init__(f"unread messages in partition {cursor.partition} of {cursor.topic} were removed")
        self.cursor = cursor
        self.resume = resume


class Log(ABC):
    """`append` may be called from any thread. Each thread that reads opens a log of its own."""

    partitions: int
    """The same for every topic, and fixed for the life of the log."""

    @abstractmethod
    def create(self, topic: str) -> None:
        """Make the topic unless it exists. Call it before appending or reading."""

    @abstractmethod
    def delete(self, topic: str) -> None:
        """Remove the topic and its messages, if it exists."""

    @abstractmethod
    def partition_of(self, key: str) -> int: ...

    @abstractmethod
    def append(self, topic: str, messages: Sequence[Message]) -> None:
        """Return only once all the messages are durable."""

    @abstractmethod
    def read(self, positions: Mapping[Cursor, int], limit: int = 500, wait: float = 0.0) -> list[Record]:
        """Up to `limit` records at or after the positions, waiting up to `wait` seconds for the first."""

    @abstractmethod
    def starts(self, topic: str) -> dict[Cursor, int]:
        """For each partition, the position that reads everything still kept."""

    @abstractmethod
    def ends(self, topic: str) -> dict[Cursor, int]:
        """For each partition, the position that reads only what is appended from now on."""

    @abstractmethod
    def commit(self, reader: str, positions: Mapping[Cursor, int]) -> None:
        """Record that this reader needs nothing before these positions."""

    @abstractmethod
    def committed(self, reader: str, topic: str) -> dict[Cursor, int]:
        """What this reader committed, for the partitions where it did."""

    @abstractmethod
    def forget(self, reader: str) -> None:
        """Stop keeping messages for this reader."""

    @abstractmethod
    def trim(self, keep_s: float = 0.0) -> None:
        """Free what all of a partition's readers have passed, if older than `keep_s`. Kafka trims by itself."""

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
