"""The JointState messages of a ROS 1 bag, a ROS 2 bag's folder, or one of its SQLite or MCAP files."""

from array import array
from collections.abc import Callable, Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from jointwatch.errors import InputError
from jointwatch.files.grid import Grid, Progress, check_size, some
from jointwatch.files.jointstates import read_alike
from jointwatch.files.options import ReadOptions

_TYPE = "sensor_msgs/msg/JointState"
_AT_ONCE = 2_000
_STORAGE: dict[bytes, Callable[[Path], Any]] = {b"#ROS": rosbag1.Reader, b"\x89MCA": McapReader, b"SQLi": Sqlite3Reader}


def read_grid(path: Path, options: ReadOptions, progress: Progress) -> Grid:
    storage: Callable[[Path], Any] = rosbag2.Reader
    if not path.is_dir():
        with path.open("rb") as file:
            storage = _STORAGE[file.read(4)]
    elif not (path / "metadata.yaml").exists():
        raise InputError("is a folder, and not a ROS 2 bag's, which has a metadata.yaml: name the files in it")
    is_ros1 = storage is rosbag1.Reader
    try:
        bag = storage(path)
        bag.open()
        with closing(bag):
            connections = _choose_topic(bag.connections, options)
            expected = sum(connection.msgcount for connection in connections)
            return _collect(bag.messages(connections), is_ros1, expected, progress)
    except InputError:
        raise
    except Exception as error:  # damage surfaces as whatever the decompressor, struct or SQLite raises
        cure = "`rosbag reindex`" if is_ros1 else "`mcap recover` or `ros2 bag reindex`"
        if "not ros2" in str(error):
            raise InputError("is an MCAP file that ROS 2 did not write: convert it to a ROS 1 or ROS 2 bag") from None
        raise InputError(
            f"is a damaged bag ({str(error) or type(error).__name__}): if the recording was cut off, run {cure} on it"
        ) from None


def _choose_topic(connections: list[Connection], options: ReadOptions) -> list[Connection]:
    states = [connection for connection in connections if connection.msgtype == _TYPE and connection.msgcount]
    topics = sorted({connection.topic for connection in states})
    if not topics:
        others = some(sorted({connection.topic for connection in connections})) or "nothing"
        raise InputError(f"has no sensor_msgs/JointState messages, only {others}")
    wanted = (options.topic or (topics[0] if len(topics) == 1 else "joint_states")).lstrip("/")
    chosen = [connection for connection in states if connection.topic.lstrip("/") == wanted]
    if not chosen:
        raise InputError(f"has joint states on {some(topics)}: choose one with --topic")
    return chosen


def _collect(
    messages: Iterator[tuple[Connection, int, bytes]], is_ros1: bool, expected: int, progress: Progress
) -> Grid:
    """The list of joints differs between publishers, and may change."""
    recorded, found = array("q"), []
    names: dict[str, None] = {}
    while some_messages := list(islice(messages, _AT_ONCE)):
        groups = read_alike([content for _, _, content in some_messages], is_ros1)
        for alike in sorted(groups, key=lambda alike: alike.rows[0]):
            found.append(alike._replace(rows=alike.rows + len(recorded)))
            names |= dict.fromkeys(alike.columns)
            check_size(max(len(recorded), expected), len(names))
        recorded.extend([received for _, received, _ in some_messages])
        progress(len(recorded) / max(len(recorded), expected))

    stamps = np.zeros(len(recorded), np.int64)
    columns = {name: np.full(len(recorded), np.nan) for name in names}
    for alike in found:
        stamps[alike.rows] = alike.stamps
        for name, values in alike.columns.items():
            columns[name][alike.rows] = values
    clocks = [pl.Series("header.stamp [ns]", stamps), pl.Series("bag time [ns]", np.array(recorded))]
    signals = [pl.Series(name, values, nan_to_null=True) for name, values in columns.items()]
    return Grid(clocks + signals, pl.int_range(1, len(stamps) + 1, eager=True), "message", is_ros1=is_ros1)
