"""Serialised sensor_msgs/JointState messages, many at a time.

A publisher's messages differ only in their stamps and values. So one is parsed, and that tells where the numbers
lie in all that are like it. Both forms hold a sequence number (ROS 1) or the byte order (CDR, for ROS 2) in four
bytes, then the stamp, the frame's name, the joints' names and three arrays of doubles. Text and arrays follow their
length, and CDR aligns each number to its size.
"""

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jointwatch.files.ros import FIELDS
from jointwatch.tables import SECOND, Floats, Times

_CDR_ORDERS = {b"\0\0": ">", b"\0\1": "<"}


class Alike(NamedTuple):
    """Messages that name the same joints."""

    rows: NDArray[np.intp]
    """Their places among those given."""
    stamps: Times
    columns: dict[str, Floats]
    """By `joint/field`. A field that has not one value a joint is left out."""


class _Layout:
    def __init__(self, message: bytes, is_ros1: bool) -> None:
        self._message, self._is_ros1, self._at = message, is_ros1, 12
        self.order = "<" if is_ros1 else _CDR_ORDERS[message[:2]]
        self.fixed = [] if is_ros1 else [0, 1]
        """The bytes that another message must share to be laid out alike. Padding may hold anything."""
        self._skip(self._length())
        names = [self._text() for _ in range(self._length())]
        self.places: dict[str, int] = {}
        for field in FIELDS:
            length = self._length()
            first = self._skip(8 * length, align=8 if length else 1)
            if length == len(names):
                self.places |= {f"{name}/{field}": first + 8 * index for index, name in enumerate(names)}
        if len(message) - self._at > (0 if is_ros1 else 3):
            raise ValueError("bytes are left over")

    def _skip(self, size: int, align: int = 1) -> int:
        first = self._at if self._is_ros1 else self._at + (4 - self._at) % align
        self._at = first + size
        if self._at > len(self._message):
            raise ValueError("it is cut short")
        return first

    def _length(self) -> int:
        first = self._skip(4, align=4)
        self.fixed += range(first, self._at)
        return int(struct.unpack_from(f"{self.order}I", self._message, first)[0])

    def _text(self) -> str:
        first = self._skip(self._length())
        self.fixed += range(first, self._at)
        return self._message[first : self._at].removesuffix(b"\0").decode()


def read_alike(messages: Sequence[bytes], is_ros1: bool) -> Iterator[Alike]:
    """Damaged messages are in none. Give a few thousand at a time: each layout costs a look at the rest."""
    by_size = defaultdict(list)
    for row, message in enumerate(messages):
        by_size[len(message)].append(row)
    for size, listed in by_size.items():
        rows = np.array(listed)
        block = np.frombuffer(b"".join([messages[row] for row in listed]), np.uint8).reshape(len(rows), size)
        while len(rows):
            try:
                layout = _Layout(block[0].tobytes(), is_ros1)
            except KeyError, ValueError:
                rows, block = rows[1:], block[1:]
                continue
            fixed = block[:, layout.fixed]
            same = (fixed == fixed[0]).all(axis=1)
            yield _read(rows[same], block[same], layout)
            rows, block = rows[~same], block[~same]


def _read(rows: NDArray[np.intp], block: NDArray[np.uint8], layout: _Layout) -> Alike:
    def numbers(kind: str, first: int) -> NDArray[np.float64 | np.int64]:
        return np.ndarray(len(block), layout.order + kind, block, first, block.strides[:1])

    stamps = numbers("i4", 4).astype(np.int64) * SECOND + numbers("u4", 8).astype(np.int64)
    columns = {name: numbers("f8", first).astype(np.float64) for name, first in layout.places.items()}
    return Alike(rows, stamps, columns)
