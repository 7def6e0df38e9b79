"""The cleaner and the framer, through the calls that a connector makes."""

import asyncio
import time
from functools import wraps

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jointwatch.codec import decode
from jointwatch.errors import InputError
from jointwatch.tables import SECOND
from jointwatch.uplink import MAX_MESSAGE_BYTES
from jointwatch.vendors import map_names
from jointwatch_edge.options import Options
from jointwatch_edge.slices import Slices
from jointwatch_edge.stream import Stream
from tests.edge.support import joined

T0 = 1_700_000_000 * SECOND
MS = SECOND // 1000
NAN = np.nan


def in_loop(test):
    @wraps(test)
    def run(*arguments, **named):
        asyncio.run(test(*arguments, **named))

    return run


class Bench:
    """A stream whose writes are kept in memory as the spool would keep them."""

    def __init__(self, *, changes_only=False, journal=(), **options):
        self.encoded, self.journal = [], list(journal)
        self.slices = Slices()
        self.stream = Stream("robot", "controller", self.put, self.slices)
        self.counts = self.stream.counts
        if journal:
            self.stream.recover(journal)
        self.stream.configure(Options(**{"frame_s": 10, "wait_s": 0, **options}), changes_only=changes_only)

    def put(self, write, done=None):
        self.encoded += write.frames
        self.journal = ([] if write.replaces_journal else self.journal) + [write.entry] * bool(write.entry)
        if done:
            done()

    def send(self, milliseconds, value=None):
        for ms in milliseconds:
            self.stream.add_row(T0 + ms * MS, ("x",), [ms if value is None else value])

    def row(self, ms, **values):
        self.stream.add_row(T0 + ms * MS, tuple(values), list(values.values()))

    def tick(self):
        self.stream.close_frame(everything=False)

    def frames(self):
        self.stream.close_frame()
        return [decode(data) for data in self.encoded]

    def result(self):
        table = joined(self.frames())
        return ((table.times - T0) / MS).tolist(), table.values

    def shape(self):
        return [(frame.sequence, len(frame.table), frame.gap) for frame in self.frames()]


@in_loop
async def test_a_slice_is_the_start_of_the_coming_frame_and_costs_no_write():
    bench = Bench()
    bench.send(range(0, 100, 10))
    bench.tick()
    assert not bench.slices.newest()
    bench.slices.wanted = frozenset({("robot", "controller")})
    for ms in (100, 110, 120):
        await asyncio.sleep(bench.stream.pause_s)
        bench.send([ms])
    (shown,) = bench.slices.newest()
    assert len(bench.encoded) == 1
    assert (shown, bench.counts.gaps) == (bench.frames()[1], 0)
    assert bench.counts.samples == 13


@in_loop
async def test_a_source_that_is_out_of_order_gets_no_more_slices():
    bench = Bench()
    bench.slices.wanted = frozenset({("robot", "controller")})
    for ms in (10, 30, 20, 40, None, 50):
        await asyncio.sleep(bench.stream.pause_s)
        bench.send([ms]) if ms else bench.tick()
    assert [len(frame.table) for frame in bench.slices.newest()] == [2]
    assert bench.result()[0] == [10, 20, 30, 40, 50]


@pytest.mark.parametrize("wait_s", [0, 0.015, 0.2])
@in_loop
async def test_a_frame_closes_by_itself_when_the_source_falls_silent(wait_s):
    bench = Bench(frame_s=0.05, wait_s=wait_s)
    bench.send([0, 10, 20])
    async with asyncio.timeout(60):
        while sum(len(decode(data).table) for data in bench.encoded) < 3:
            await asyncio.sleep(0.01)


@in_loop
async def test_a_source_whose_clock_stands_still_is_still_framed():
    bench = Bench(frame_s=0.05, wait_s=0.1)
    async with asyncio.timeout(60):
        while not bench.encoded:
            bench.send([0], value=time.monotonic())
            await asyncio.sleep(0)


STEPS = st.sampled_from(["tick", "gap", "restart"]) | st.tuples(st.integers(0, 30), st.sampled_from([0, 1, None]))


@settings(max_examples=150)
@given(st.lists(STEPS, max_size=60), st.sampled_from([0, 1]), st.booleans())
@in_loop
async def test_whatever_arrives_each_row_is_framed_or_counted(steps, wait_s, changes_only):
    bench = Bench(wait_s=wait_s, changes_only=changes_only)
    for step in steps:
        if isinstance(step, tuple):
            bench.row(100 * step[0], x=step[1])
        else:
            bench.tick() if step == "tick" else getattr(bench.stream, step)("a reason")
    frames = bench.frames()
    framed = sum(len(frame.table) for frame in frames)
    assert framed + bench.counts.duplicates + bench.counts.late == sum(isinstance(step, tuple) for step in steps)
    for epoch in {frame.epoch for frame in frames}:
        own = [frame for frame in frames if frame.epoch == epoch]
        assert [frame.sequence for frame in own] == list(range(len(own)))
        assert (np.diff(joined(own).times) > 0).all()


@in_loop
async def test_one_bad_status_dropped_the_whole_row():
    bench = Bench()
    bench.stream.add_row(T0, ("current.1", "current.2", "current.3", "current.4"), [0.0, None, 1e305, -np.inf])
    np.testing.assert_array_equal(bench.result()[1], [[0, NAN, NAN, NAN]])
    assert bench.counts.bad_values == 2


@given(st.lists(st.floats(-1e30, 1e30), max_size=20))
@in_loop
async def test_values_are_kept_to_the_bit(values):
    bench, values = Bench(), np.array([-0.0, *values])
    for ms, value in enumerate(values):
        bench.row(ms, x=value)
    assert bench.result()[1].tobytes() == values.tobytes()


@in_loop
async def test_units_are_converted_before_ranges_are_checked():
    bench = Bench(ranges={"position.*": (-4, 4)})
    bench.stream.describe(map_names(["q1", "q2"], {"position": "deg"}))
    bench.stream.add(np.array([T0]), ("position.1", "position.2"), np.array([[180.0, 360.0]]))
    np.testing.assert_allclose(bench.result()[1], [[np.pi, NAN]])


@in_loop
async def test_channels_can_be_renamed_converted_and_left_out():
    bench = Bench(rename={"amps": {"to": "current.1", "unit": "mA"}, "a": "b", "b": "a", "junk": None})
    bench.row(0, amps=1500, junk=9, a=1, b=2, other=3)
    (frame,) = bench.frames()
    assert (frame.table.channels, frame.table.values.tolist()) == (("current.1", "b", "a", "other"), [[1.5, 1, 2, 3]])
    with pytest.raises(InputError, match=r"both mapped to current\.1"):
        bench.row(1, **{"current.1": 0})


@in_loop
async def test_arrival_time_replaced_the_sources_time():
    bench, then = Bench(), time.time_ns() - 3600 * SECOND
    bench.stream.add_row(then, ("x",), [1])
    assert bench.frames()[0].start_ns == then
    assert bench.stream.skew_s == pytest.approx(-3600, abs=120)


@in_loop
async def test_impossible_times_are_counted_and_spoil_nothing():
    bench = Bench()
    for time_ns in (T0, -5, 10**30, time.time_ns() + 400 * 24 * 3600 * SECOND, T0 + MS):
        bench.stream.add_row(time_ns, ("x",), [1])
    assert (bench.result()[0], bench.counts.late) == ([0, 1], 3)
    assert "clock" in bench.stream.note


@given(st.lists(st.tuples(st.integers(0, 20), st.booleans(), st.booleans()), min_size=1, max_size=80))
@in_loop
async def test_disorder_and_duplicates_within_the_wait_come_out_once_and_in_order(plan):
    bench = Bench(wait_s=5)
    arrivals = [(100 * (at + delay), 100 * at, tick) for at, (delay, _, tick) in enumerate(plan)]
    again = [(100 * (at + 20), 100 * at, False) for at, (_, twice, _) in enumerate(plan) if twice]
    for _, ms, tick in sorted(arrivals + again):
        bench.send([ms])
        if tick:
            bench.tick()
    times, values = bench.result()
    assert times == values[:, 0].tolist() == [100 * at for at in range(len(plan))]
    assert (bench.counts.duplicates, bench.counts.late) == (len(again), 0)


@in_loop
async def test_a_straggler_past_the_wait_is_counted_and_starts_no_epoch():
    bench = Bench()
    for batch in ([0, 10, 30], [40, 20], [50]):
        bench.send(batch)
        bench.tick()
    assert (bench.result()[0], bench.counts.late) == ([0, 10, 30, 40, 50], 1)
    assert len({frame.epoch for frame in bench.frames()}) == 1


@in_loop
async def test_a_source_clock_set_back_starts_an_epoch_and_loses_nothing():
    bench = Bench()
    bench.send(range(5000, 5500, 10))
    bench.tick()
    bench.send(range(5500, 5600, 10))
    bench.send(range(5000, 5100, 10), value=-1)
    bench.tick()
    bench.send(range(5100, 5200, 10), value=-1)
    assert bench.shape() == [(0, 50, ""), (1, 10, ""), (0, 20, "the source's clock went back")]
    assert bench.frames()[1].epoch != bench.frames()[2].epoch


@in_loop
async def test_a_step_of_the_edges_clock_starts_an_epoch(monkeypatch):
    bench, real = Bench(), time.time_ns
    bench.send([0, 10])
    monkeypatch.setattr(time, "time_ns", lambda: real() - 3600 * SECOND)
    bench.send([20, 30, 40])
    assert [gap for _, _, gap in bench.shape()] == ["", "the edge's clock was stepped"]


@in_loop
async def test_distinct_samples_under_a_coarse_clock_are_all_kept():
    bench = Bench()
    for value in range(30):
        bench.row(value // 10 * 1000, x=value)
        if value % 7 == 0:
            bench.tick()
    assert bench.result()[1][:, 0].tolist() == list(range(30))
    assert bench.counts.gaps == 0


@in_loop
async def test_a_pause_is_a_gap_and_takes_the_reason_given():
    bench = Bench()
    bench.send([*range(0, 100, 10), *range(500, 600, 10)])
    bench.stream.gap("cable pulled")
    bench.stream.gap("connection refused")
    bench.send(range(630, 700, 10))
    assert bench.shape() == [(0, 10, ""), (1, 10, "the source sent nothing"), (2, 7, "cable pulled")]


@in_loop
async def test_a_reconnection_that_missed_nothing_is_no_gap():
    bench = Bench()
    bench.send(range(0, 100, 10))
    bench.stream.gap("connection reset")
    bench.send(range(50, 200, 10))
    assert bench.shape() == [(0, 10, ""), (1, 10, "")]


@in_loop
async def test_a_slow_stream_has_no_gaps_until_it_pauses():
    bench = Bench()
    for second in (0, 5, 10, 15, 20, 100):
        bench.send([1000 * second])
        bench.tick()
    assert [bool(gap) for _, _, gap in bench.shape()] == [False] * 5 + [True]


@in_loop
async def test_changes_are_aligned_and_held_and_a_bad_value_stays_bad():
    bench = Bench(changes_only=True, align_s=0.002)
    bench.row(0, a=1)
    bench.row(1, b=0)
    bench.row(10, a=None)
    bench.tick()
    bench.row(60_000, b=3)
    bench.row(5, a=7)  # late, yet it is the value from now on
    bench.row(60_001, b=4)  # within the tolerance, but merging would lose a value
    bench.tick()
    bench.stream.alive(T0 + 61_000 * MS)
    times, values = bench.result()
    assert np.round(times).tolist() == [0, 10, 60_000, 60_001, 61_000]
    np.testing.assert_array_equal(values, [[1, 0], [NAN, 0], [7, 3], [7, 4], [7, 4]])
    assert bench.counts.gaps == 0


@in_loop
async def test_old_first_values_after_a_reconnection_are_no_step_of_the_clock():
    bench = Bench(changes_only=True)
    bench.row(9_000, a=1, b=1, c=1)
    bench.stream.gap("connection reset")
    for name in "abc":
        bench.row(0, **{name: 2})
    bench.tick()
    bench.stream.alive(T0 + 20_000 * MS)
    assert bench.shape() == [(0, 1, ""), (1, 1, "connection reset")]
    assert (bench.result()[0], bench.result()[1].tolist()) == ([9_000, 20_000], [[1, 1, 1], [2, 2, 2]])


@in_loop
async def test_in_a_sampled_stream_a_value_not_sent_is_missing():
    bench = Bench()
    bench.row(0, a=1)
    bench.row(0, b=2)
    bench.row(10, b=0)
    np.testing.assert_array_equal(bench.result()[1], [[1, 2], [NAN, 0]])


@in_loop
async def test_durable_samples_survive_a_crash_and_are_not_doubled_when_sent_again():
    before = Bench(wait_s=0.02)
    for first in range(0, 300, 50):
        before.send(range(first, first + 50, 10))
        await before.stream.durable()
        if first == 100:
            before.tick()
    before.send([300])
    assert len(before.encoded) == 1  # being durable made no small frames

    after = Bench(journal=before.journal)
    after.send(range(100, 400, 10))
    frames = [*map(decode, before.encoded), *after.frames()]
    assert joined(frames).values[:, 0].tolist() == list(range(0, 400, 10))
    assert frames[-1].gap == "the agent was not running"
    assert Bench(journal=after.journal).frames() == []


@in_loop
async def test_a_burst_of_noise_is_cut_into_frames_that_the_uplink_can_carry():
    bench, rows = Bench(), 3_000
    values = np.random.default_rng(0).normal(size=(rows, 200))
    bench.stream.add(T0 + np.arange(rows) * 1000, tuple(f"c{n}" for n in range(200)), values)
    assert np.array_equal(bench.result()[1], values)
    assert max(map(len, bench.encoded)) < MAX_MESSAGE_BYTES


@pytest.mark.parametrize(
    ("channels", "message"),
    [(("a", "a"), "both mapped to a"), (("a\nb",), "is no channel"), (tuple(map(str, range(3000))), "at most 2048")],
)
@in_loop
async def test_bad_channels_are_refused_and_the_stream_goes_on(channels, message):
    bench = Bench()
    with pytest.raises(InputError, match=message):
        bench.stream.add_row(T0, channels, [1] * len(channels))
    bench.send([0])
    assert bench.frames()[0].table.channels == ("x",)
