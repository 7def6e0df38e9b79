"""Writes a selection as JSON, CSV or Parquet, a piece at a time, so that memory does not grow with the range."""

import os
import threading
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import chain, takewhile
from tempfile import TemporaryFile
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from polars.io.plugins import register_io_source

from jointwatch.tables import Times
from jointwatch_services.telemetry.series import Selection

_STATISTICS = ("min", "max", "mean", "count")
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S%.fZ"
_PIECE_BYTES = 2**20
_POLL_S = 0.05


def export(selection: Selection, step: int, kind: str) -> Generator[bytes]:
    """Raw samples if `step` is 0, and otherwise four columns for each channel."""
    names = [f"{name}.{statistic}" for name in selection.channels for statistic in _STATISTICS]
    if not step:
        names = list(selection.channels)
        while "time" in names or len(set(names)) < len(names):  # that heading is taken
            names = [f"{name}_" if name.rstrip("_") == "time" else name for name in names]
    if kind == "csv":
        # A spreadsheet would run such a heading as a formula.
        names = [f"'{name}" if name.lstrip().startswith(("=", "+", "-", "@", "'")) else name for name in names]

    def piece(times: Times, columns: list[NDArray[Any]]) -> pl.DataFrame:
        time = pl.Series("time", times).cast(pl.Datetime("ns", "UTC"))
        return pl.DataFrame([time, *(pl.Series(n, c, nan_to_null=True) for n, c in zip(names, columns, strict=True))])

    def pieces() -> Iterator[pl.DataFrame]:
        if not step:
            yield from (piece(table.times, list(table.values.T)) for table in selection.samples())
            return
        for found in selection.spans(step):
            by_channel = zip(found.min.T, found.max.T, found.mean.T, found.counts.T, strict=True)
            yield piece(found.times, list(chain.from_iterable(by_channel)))

    types = (np.int64 if step and index % 4 == 3 else np.float64 for index in range(len(names)))
    empty = piece(np.empty(0, np.int64), [np.empty(0, dtype) for dtype in types])
    return _WRITERS[kind](empty, (piece for piece in pieces() if len(piece)))


def _json(empty: pl.DataFrame, pieces: Iterator[pl.DataFrame]) -> Generator[bytes]:
    yield b'{"items":['
    for number, piece in enumerate(pieces):
        piece.replace_column(0, piece.to_series().dt.strftime(_TIME_FORMAT))
        yield b"," * bool(number) + piece.write_json()[1:-1].encode()
    yield b'],"next":null}'


def _csv(empty: pl.DataFrame, pieces: Iterator[pl.DataFrame]) -> Generator[bytes]:
    yield empty.write_csv().encode()
    for piece in pieces:
        yield piece.write_csv(include_header=False, datetime_format=_TIME_FORMAT).encode()


def _parquet(empty: pl.DataFrame, pieces: Iterator[pl.DataFrame]) -> Generator[bytes]:
    """Polars writes a whole file in one call, so it does that in a thread while we follow the file's end.

    A pipe would need no disk, but a slow client would then hold up the threads that all of Polars shares.
    """
    abandoned = threading.Event()
    source = register_io_source(lambda *_: takewhile(lambda _: not abandoned.is_set(), pieces), schema=empty.schema)
    file, pool = TemporaryFile(buffering=0), ThreadPoolExecutor(1)  # noqa: SIM115
    writing = pool.submit(source.sink_parquet, file, row_group_size=max(1_000, 2_000_000 // empty.width))
    pool.shutdown(wait=False)
    try:
        sent, finished = 0, False
        while not finished:
            finished = bool(wait([writing], _POLL_S).done)
            while piece := os.pread(file.fileno(), _PIECE_BYTES, sent):
                sent += len(piece)
                yield piece
        writing.result()
    finally:
        # This must not wait for the writer: the garbage collector may be running it in that very thread.
        abandoned.set()
        writing.add_done_callback(lambda _: file.close())


_WRITERS: dict[str, Callable[[pl.DataFrame, Iterator[pl.DataFrame]], Generator[bytes]]] = {
    "json": _json,
    "csv": _csv,
    "parquet": _parquet,
}
