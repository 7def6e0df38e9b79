"""Frames as bytes, losslessly.

Version 1, little-endian:

    u8 version | u32 CRC-32 of all that follows | i64 epoch, sequence, first time, last time | u32 rows
    | u8 length of robot, stream and gap | u32 length of the channel names | those four, as UTF-8
    | then blocks, each a u32 length and pcodec data: the times, then each run of channels of one quantity

The names are joined by newlines and deflated. A quantity's channels (`current.1` to `current.6`) share a
block, column after column: they are rounded alike, so that is both smaller and quicker than a block each.
"""

import re
import struct
import zlib
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from pcodec import ChunkConfig, standalone

from jointwatch.errors import InputError
from jointwatch.frames import MAX_CHANNELS, MAX_VALUES, Frame
from jointwatch.names import NAME_PATTERN
from jointwatch.tables import Table

VERSION = 1
MAX_CHANNEL_NAME = 128

_PREFIX = struct.Struct("<BI")
_HEADER = struct.Struct("<qqqqIBBBI")
_LENGTH = struct.Struct("<I")
_CONFIG = ChunkConfig()
_NAME = re.compile(NAME_PATTERN)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")


class FrameError(InputError):
    """These bytes are not a frame, or this frame cannot be encoded."""


class Header(NamedTuple):
    """What can be known of a frame without decompressing its samples."""

    robot: str
    stream: str
    epoch: int
    sequence: int
    start_ns: int
    end_ns: int
    rows: int
    channels: tuple[str, ...]
    gap: str


def encode(frame: Frame) -> bytes:
    table = frame.table
    if not len(table):
        raise FrameError("a frame needs at least one sample")
    gap = frame.gap.encode()[:255].decode(errors="ignore")
    identity = (frame.robot, frame.stream, frame.epoch, frame.sequence)
    header = Header(*identity, frame.start_ns, frame.end_ns, len(table), table.channels, gap)
    _check(header)
    _check_times(table.times, header)
    texts = [frame.robot.encode(), frame.stream.encode(), gap.encode(), _pack_names(table.channels)]
    parts = [_HEADER.pack(*header[2:7], *map(len, texts)), *texts]
    values = np.ascontiguousarray(table.values.T, dtype=np.float64).ravel()
    times = np.ascontiguousarray(table.times, dtype=np.int64)
    for block in (times, *(values[run] for run in _runs(table.channels, len(table)))):
        packed = standalone.simple_compress(block, _CONFIG)
        parts += (_LENGTH.pack(len(packed)), packed)
    body = b"".join(parts)
    return _PREFIX.pack(VERSION, zlib.crc32(body)) + body


def peek(data: bytes) -> Header:
    """Check the bytes against their checksum and read the header alone."""
    return _read_header(data)[0]


def decode(data: bytes) -> Frame:
    header, table = decode_parts(data)
    return Frame(*header[:4], table, header.gap)


def decode_parts(data: bytes) -> tuple[Header, Table]:
    header, at = _read_header(data)
    rows, channels = header.rows, header.channels
    times, values = np.empty(rows, np.int64), np.empty(rows * len(channels))
    for block in (times, *[values[run] for run in _runs(channels, rows)]):
        try:
            (length,) = _LENGTH.unpack_from(data, at)
            at += _LENGTH.size + length
            progress = standalone.simple_decompress_into(data[at - length : at], block)
        except (struct.error, RuntimeError, TypeError) as error:
            raise FrameError(f"the frame's samples are damaged: {error}") from error
        if not progress.finished or progress.n_processed != len(block):
            raise FrameError("the frame holds another number of samples than its header says")
    if at != len(data):
        raise FrameError("the frame is not as long as its header says")
    _check_times(times, header)
    return header, Table(times, channels, values.reshape(-1, rows).T)


def _read_header(data: bytes) -> tuple[Header, int]:
    at = _PREFIX.size + _HEADER.size
    if len(data) < at:
        raise FrameError(f"{len(data)} bytes are too few for a frame")
    version, checksum = _PREFIX.unpack_from(data)
    if version != VERSION:
        raise FrameError(f"frame format {version} is unknown here (known: {VERSION}); upgrade this side")
    if zlib.crc32(memoryview(data)[_PREFIX.size :]) != checksum:
        raise FrameError("the frame's checksum does not match")
    epoch, sequence, start_ns, end_ns, rows, *lengths = _HEADER.unpack_from(data, _PREFIX.size)
    texts = []
    for length in lengths:
        texts.append(data[at : at + length])
        at += length
    try:
        robot, stream, gap = texts[0].decode(), texts[1].decode(), texts[2].decode()
        channels = _unpack_names(texts[3])
    except (UnicodeDecodeError, zlib.error) as error:
        raise FrameError(f"the frame's names are damaged: {error}") from error
    header = Header(robot, stream, epoch, sequence, start_ns, end_ns, rows, channels, gap)
    _check(header)
    return header, at


def _check(header: Header) -> None:
    for name in (header.robot, header.stream):
        if not _NAME.fullmatch(name):
            raise FrameError(f"{name!r} is no name: use up to 63 letters, digits, '.', '-' and '_'")
    if not (0 <= header.epoch < 2**63 and 0 <= header.sequence < 2**63):
        raise FrameError("a frame's epoch and sequence are 63-bit numbers")
    if not 0 <= header.start_ns <= header.end_ns:
        raise FrameError("a frame's times must rise, and lie after 1970")
    if not 0 < header.rows * len(header.channels) <= MAX_VALUES:
        raise FrameError(f"a frame holds 1 to {MAX_VALUES:,} values")
    if _CONTROL_CHARACTER.search(header.gap):
        raise FrameError("the reason for a gap must be one line of text")


def _check_times(times: NDArray[np.int64], header: Header) -> None:
    if times.item(0) != header.start_ns or times.item(-1) != header.end_ns or np.count_nonzero(times[1:] <= times[:-1]):
        raise FrameError("a frame's times must rise strictly")


def _check_names(channels: tuple[str, ...]) -> None:
    if len(channels) > MAX_CHANNELS:
        raise FrameError(f"a frame holds at most {MAX_CHANNELS} channels")
    if len(set(channels)) != len(channels):
        raise FrameError("a frame names a channel twice")
    for name in channels:
        if not 0 < len(name) <= MAX_CHANNEL_NAME or _CONTROL_CHARACTER.search(name):
            raise FrameError(f"a channel's name is one line of 1 to {MAX_CHANNEL_NAME} characters")


@lru_cache(maxsize=256)
def _pack_names(channels: tuple[str, ...]) -> bytes:
    _check_names(channels)
    return zlib.compress("\n".join(channels).encode(), 9, wbits=-15)


@lru_cache(maxsize=256)
def _unpack_names(packed: bytes) -> tuple[str, ...]:
    inflater = zlib.decompressobj(wbits=-15)
    text = inflater.decompress(packed, MAX_CHANNELS * (4 * MAX_CHANNEL_NAME + 1))
    if not inflater.eof:
        raise FrameError("the frame's channel names are cut short or too long")
    channels = tuple(text.decode().split("\n"))
    _check_names(channels)
    return channels


@lru_cache(maxsize=256)
def _runs(channels: tuple[str, ...], rows: int) -> list[slice]:
    """Where each block lies among the values, laid out column after column."""
    runs, first = [], 0
    for _, names in groupby(channels, key=lambda name: name.partition(".")[0]):
        last = first + rows * len(list(names))
        runs.append(slice(first, last))
        first = last
    return runs
