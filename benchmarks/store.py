"""Frames against a row for each sample, on one TimescaleDB with real UR10e values.

Both sides get the same samples in the same order, ready to send, and commit durably after the same number of them.
Ours includes decoding, summaries and the check for duplicates, and decodes one batch while the database writes the
one before, so it can use two cores: `ingest_cpu_ratio` gives no credit for that. The other side has one index, on
robot and time, and none of those duties. It lacks TimescaleDB's own compression, which the Apache edition does not
have.
"""

import argparse
import gc
import json
import statistics
import struct
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import psycopg
from sqlalchemy import text

from jointwatch.codec import encode
from jointwatch.files import ReadOptions, read_file
from jointwatch.frames import Frame, cut
from jointwatch.tables import SECOND, Table, concatenate
from jointwatch_services.ingest.loops import BATCH
from jointwatch_services.leases.overlap import Overlap
from jointwatch_services.store import Store
from jointwatch_services.telemetry.buckets import pack
from jointwatch_services.telemetry.loops import LONGEST_PAUSE_S
from jointwatch_services.telemetry.reading import read_frames
from jointwatch_services.telemetry.summaries import settle
from jointwatch_services.telemetry.writing import frame_seconds, import_frames, prepare, store_frames
from jointwatch_services.times import DAY, MINUTE
from tests.servers.postgres import Timescale
from tests.services.support import Served, ok, span
from tests.support import DATA, UR10E_COLUMNS

ROWS = 100
START = time.time_ns() // DAY * DAY - DAY
YEAR_2000_US = 946_684_800_000_000
COPY_HEAD, COPY_TAIL = b"PGCOPY\n\xff\r\n\0" + bytes(8), struct.pack(">h", -1)
ROW = np.dtype(
    [
        ("fields", ">i2"),
        ("time", [("size", ">i4"), ("value", ">i8")]),
        ("robot", [("size", ">i4"), ("value", ">i4")]),
        ("values", [("size", ">i4"), ("value", ">f8")], 18),
    ]
)


def recording():
    """The programs end to end, with the controller's own jitter between samples."""
    files = sorted(path for folder in ("learn", "healthy", "loaded") for path in (DATA / "ur10e" / folder).iterdir())
    tables = [read_file(path, ReadOptions(columns=UR10E_COLUMNS)).table for path in files]
    steps = np.concatenate(
        [np.diff(table.times, prepend=table.times[0] - SECOND // 100) // 1000 * 1000 for table in tables]
    )
    return steps, concatenate(tables)


def fleet_frames(steps, source, robots, count):
    """In the order of arrival. Each robot starts elsewhere in the recording, and goes round it."""
    clocks = [START] * robots
    for sequence in range(count):
        for robot in range(robots):
            rows = (robot * 997 + sequence * ROWS + np.arange(ROWS)) % len(steps)
            table = Table(clocks[robot] + np.cumsum(steps[rows]), source.channels, source.values[rows])
            clocks[robot] = int(table.times[-1])
            yield Frame(f"r{robot}", "controller", 1, sequence, table)


def as_copy_rows(frame):
    rows = np.empty(ROWS, ROW)
    rows["fields"] = 20
    rows["time"]["size"], rows["robot"]["size"], rows["values"]["size"] = 8, 4, 8
    rows["time"]["value"] = frame.table.times // 1000 - YEAR_2000_US
    rows["robot"]["value"] = int(frame.robot[1:])
    rows["values"]["value"] = frame.table.values
    return rows.tobytes()


class Clock:
    """Wall time, and the CPU time of this process and the database's together."""

    def __init__(self, server):
        self.database, self.wall, self.cpu = psutil.Process(server.process.pid), 0.0, 0.0

    def _used(self):
        processes = [self.database, *self.database.children()]
        return time.process_time() + sum(sum(process.cpu_times()[:4]) for process in processes)

    @contextmanager
    def running(self):
        cpu, wall = self._used(), time.perf_counter()
        yield
        self.wall += time.perf_counter() - wall
        self.cpu += self._used() - cpu


def ingest(store, batches):
    """As the ingest loop works off a backlog, and then the summaries' loop."""

    def write(prepared):
        with store.write() as db:
            assert len(store_frames(db, prepared)) == len(prepared)

    with Overlap("ingest") as writer:
        for batch in batches:
            writer.start(partial(write, [prepare(data) for data in batch]))
    settle(store)


def make_row_table(db):
    columns = ", ".join(f"c{number} float8" for number in range(18))
    db.execute("CREATE EXTENSION timescaledb")
    db.execute(f"CREATE TABLE samples (time timestamptz NOT NULL, robot int NOT NULL, {columns})")
    db.execute(
        "SELECT create_hypertable('samples', by_range('time', interval '1 hour'), create_default_indexes => false)"
    )
    db.execute("CREATE INDEX ON samples (robot, time)")


def read_rows(db, robot, minutes):
    since = f"to_timestamp({START // SECOND})"
    query = (
        f"SELECT * FROM samples WHERE robot = {robot} AND time >= {since} AND time < {since} + interval '{minutes} min'"
    )
    with db.cursor().copy(f"COPY ({query} ORDER BY time) TO STDOUT (FORMAT binary)") as copy:
        data = b"".join(copy)
    return np.frombuffer(data[len(COPY_HEAD) : -len(COPY_TAIL)], ROW)["values"]["value"].astype(np.float64)


def read_ours(store, robot, minutes):
    return concatenate(
        [frame.table for frame in read_frames(store, f"r{robot}", START, START + minutes * MINUTE)]
    ).values


def timed(work, *arguments):
    began = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - began, result


def days_plot_ms(url, store, source):
    """A day's plot reads only minute rows, so one sample a second makes the same rows as a hundred would."""
    day = Table(START + np.arange(86_400) * SECOND, source.channels, np.resize(source.values, (86_400, 18)))
    import_frames(store, cut(day, "plotted", "controller", 1, frame_seconds(day)))
    with (
        tempfile.TemporaryDirectory() as folder,
        Served(Path(folder) / "data", ("service", "api"), database_url=url) as api,
    ):
        asked = [timed(lambda: api.client.get("/robots/plotted/plot", params=span(START, DAY))) for _ in range(21)]
    plot = ok(asked[-1][1])
    assert (len(plot["times"]), len(plot["channels"])) == (720, 18)
    return 1000 * statistics.median(seconds for seconds, _ in asked)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="8 robots")
    parser.add_argument("--robots", type=int, default=50)
    options = parser.parse_args()
    robots, minutes = 8 if options.quick else options.robots, 10
    steps, source = recording()
    frames = fleet_frames(steps, source, robots, 60 * minutes)
    values = robots * 60 * minutes * ROWS * 18

    # With these, no checkpoint falls into either side's turn.
    tuning = {"shared_buffers": "1GB", "max_wal_size": "16GB", "checkpoint_timeout": "1h", "jit": "off"}
    with Timescale(settings=tuning) as server, psycopg.connect(server.fresh_url(), autocommit=True) as db:
        store = Store(url := server.fresh_url())
        store.migrate()
        make_row_table(db)
        size = "SELECT pg_database_size(current_database())"
        with store.read() as connection:
            empty = connection.scalar(text(size)), db.execute(size).fetchone()[0]

        ours, theirs, encoding, backlog = Clock(server), Clock(server), 0.0, []
        gc.freeze()  # as the services do
        while batch := [frame for _, frame in zip(range(BATCH), frames, strict=False)]:
            began = time.process_time()
            backlog.append([encode(frame) for frame in batch])
            encoding += time.process_time() - began
            buffer = b"".join([COPY_HEAD, *map(as_copy_rows, batch), COPY_TAIL])
            with theirs.running(), db.cursor().copy("COPY samples FROM STDIN (FORMAT binary)") as copy:
                copy.write(buffer)
            if len(backlog) * BATCH >= robots * LONGEST_PAUSE_S:  # summaries as often as for a large fleet
                with ours.running():
                    ingest(store, backlog)
                repeated, backlog = backlog[-1], []
        with ours.running():
            ingest(store, backlog)
        with store.write() as connection:
            assert store_frames(connection, [prepare(data) for data in repeated]) == []
            assert connection.scalar(text("SELECT sum(count) FROM hours")) == values
            sizes = connection.scalar(text(size)) - empty[0], db.execute(size).fetchone()[0] - empty[1]
            connection.execute(text("ANALYZE"))
        db.execute("VACUUM ANALYZE")

        reads = []
        for robot in range(min(robots, 15)):
            (our_s, our_values), (their_s, their_values) = (
                timed(read_ours, store, robot, minutes),
                timed(read_rows, db, robot, minutes),
            )
            assert np.array_equal(our_values, their_values)
            reads.append((our_s, their_s))
        our_read, their_read = np.median(reads, axis=0)
        plot_ms = days_plot_ms(url, store, source)
        store.close()

    # Noise below the fourth decimal stands in for the digits that the recording's publishers left out.
    noise = np.random.default_rng(0)
    unrounded = [
        f.table.with_values(f.table.values + noise.uniform(-5e-5, 5e-5, (ROWS, 18)))
        for f in fleet_frames(steps, source, 20, 10)
    ]
    unrounded_bytes = np.mean([len(encode(Frame("r", "controller", 1, 0, t))) + len(pack(t)) for t in unrounded])
    figures = {
        "ingest_ratio": theirs.wall / ours.wall,
        "ingest_cpu_ratio": theirs.cpu / ours.cpu,
        "size_ratio": sizes[1] / sizes[0],
        "read_ratio": their_read / our_read,
        "plot_ms": plot_ms,
        "values_per_s": values / ours.wall,
        "baseline_values_per_s": values / theirs.wall,
        "bytes_per_value": sizes[0] / values,
        "baseline_bytes_per_value": sizes[1] / values,
        "unrounded_frame_bytes_per_value": unrounded_bytes / (ROWS * 18),
        "read_ms": 1000 * our_read,
        "baseline_read_ms": 1000 * their_read,
        "encode_us_per_frame": 1e6 * encoding * ROWS * 18 / values,
        "cpu_us_per_frame": 1e6 * ours.cpu * ROWS * 18 / values,
        "baseline_cpu_us_per_frame": 1e6 * theirs.cpu * ROWS * 18 / values,
    }
    print(json.dumps({"robots": robots, **{name: round(float(value), 2) for name, value in figures.items()}}))


if __name__ == "__main__":
    main()
