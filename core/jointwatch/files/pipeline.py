"""Reading a file, step by step: cells, names, numbers, time, then what must be dropped."""

import hashlib
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jointwatch.channels import JOINT_UNITS, split
from jointwatch.errors import InputError
from jointwatch.files.clocks import read_clock, take_clock_columns
from jointwatch.files.garbage import absurd_rows, of_quantity, unreachable_rows
from jointwatch.files.grid import Grid, Progress
from jointwatch.files.headings import name_columns
from jointwatch.files.options import ReadOptions
from jointwatch.files.ordering import order, usual_step
from jointwatch.files.result import RecordedFile
from jointwatch.files.ros import number_joints
from jointwatch.files.signals import Signals, read_signals, settle_velocity
from jointwatch.frames import find_gaps
from jointwatch.tables import SECOND, Table, Times

_READERS = {
    b"PAR1": "parquet",
    b"PK\x03\x04": "workbook",
    b"\xd0\xcf\x11\xe0": "workbook",
    b"#ROSBAG": "bags",
    b"\x89MCAP": "bags",
    b"SQLite format 3": "bags",
}
"""The module for each format, by its first bytes. Any other file is text, and a folder is a ROS 2 bag."""


def read(path: Path, options: ReadOptions, progress: Progress, name: str) -> RecordedFile:
    try:
        grid = _reader(path)(path, options, progress)
        return _understand(grid, options)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except OSError as error:
        raise InputError(f"{name}: {error.strerror or error}") from None


def _reader(path: Path) -> Callable[[Path, ReadOptions, Progress], Grid]:
    module = "bags"
    if not path.is_dir():
        if path.exists() and not path.is_file():
            raise InputError("is a pipe or a device: save the recording to a file first")
        with path.open("rb") as file:
            start = file.read(16)
        if not start:
            raise InputError("is empty")
        module = next((module for magic, module in _READERS.items() if start.startswith(magic)), "text")
    reader: Callable[[Path, ReadOptions, Progress], Grid] = import_module(f"jointwatch.files.{module}").read_grid
    return reader


def _epoch(table: Table) -> int:
    """A hash of the file as it was read, so that another sheet, start or unit makes another recording."""
    digest = hashlib.sha256("\n".join(table.channels).encode())
    for array in (table.times, table.values.T):
        digest.update(np.ascontiguousarray(array).data)
    return int.from_bytes(digest.digest()[:8]) >> 1


def _understand(grid: Grid, options: ReadOptions) -> RecordedFile:
    if not len(grid.numbers):
        raise InputError("holds no rows")
    name_columns(grid, options)
    spellings = number_joints(grid, options)
    total = len(grid.numbers)
    clock_columns = take_clock_columns(grid, options)
    signals = read_signals(grid, options, spellings, [column.name for column in clock_columns])
    clock = read_clock(clock_columns, grid, signals.values, options)

    empty = np.ones(total, dtype=bool)
    for values in signals.values.values():
        empty &= np.isnan(values)
    incomplete = empty | ~clock.known
    absurd = absurd_rows(signals.values, total) & ~incomplete
    rows = np.flatnonzero(~incomplete & ~absurd)
    if not len(rows):
        raise InputError("has no row with a time and believable values")
    ordered = order(clock, rows, signals.values, grid)
    if not np.array_equal(ordered.rows, np.arange(total)):
        signals.keep(ordered.rows)
    times = ordered.times
    unreachable = unreachable_rows(times, [*of_quantity(signals.values, "position").values()], usual_step(times))
    if unreachable.any():
        signals.keep(~unreachable)
        times = times[~unreachable]
    _note_dropped(grid, "no time or no values, or too few or too many cells", np.flatnonzero(incomplete))
    _note_dropped(grid, "values that no arm gives", np.union1d(np.flatnonzero(absurd), ordered.rows[unreachable]))
    _note_dropped(grid, "a time far from those around", ordered.strays)
    _note_dropped(grid, "the time of an earlier row", ordered.repeats)
    settle_velocity(signals, times, grid, options)

    restarts = np.unique(np.searchsorted(times, ordered.restarts[ordered.restarts <= times[-1]]))
    utc = clock.kind == "utc" and not len(restarts)
    if options.start:
        times = times - times[0] + (options.start - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1) * 1000
    elif not utc:
        times = times - times[0]
    if clock.kind == "local" and not options.start:
        grid.notes.append("Its dates name no zone, so times count from 0; --timezone places them.")
    table = _table(times, signals)
    return RecordedFile(
        table=table,
        channels=tuple(signals.channels[name] for name in table.channels),
        dropped_rows=total - len(times),
        rate_hz=_rate(times),
        utc=utc or bool(options.start),
        epoch=_epoch(table),
        restarts=tuple(restarts.tolist()),
        notes=tuple(grid.notes),
    )


def _note_dropped(grid: Grid, reason: str, rows: NDArray[np.intp]) -> None:
    if len(rows):
        count = f"{len(rows):,} rows" if len(rows) > 1 else "1 row"
        place = grid.place(int(rows.min()))
        grid.notes.append(f"Dropped {count} with {reason}, {'first ' * (len(rows) > 1)}at {place}.")


def _table(times: Times, signals: Signals) -> Table:
    """Joint channels come first, by quantity and joint; the others stay in the file's order."""
    quantities = list(JOINT_UNITS)

    def place(name: str) -> tuple[int, int]:
        quantity, joint = split(name)
        return (quantities.index(quantity), joint) if joint else (len(quantities), 0)

    names = tuple(sorted(signals.values, key=place))
    columns = np.empty((len(names), len(times)))
    for index, name in enumerate(names):
        columns[index] = signals.values.pop(name)
    return Table(times, names, columns.T)


def _rate(times: Times) -> float:
    steps = np.delete(np.diff(times), find_gaps(times) - 1)
    return float(SECOND / steps.mean()) if len(steps) else 0.0
