"""How fields become channels and times, for MQTT, TCP and Modbus alike."""

import asyncio
import json
import math
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from jointwatch.codec import decode
from jointwatch.tables import SECOND
from jointwatch_edge.connectors.formats import Json
from jointwatch_edge.connectors.records import Recorder
from jointwatch_edge.connectors.tcp import TcpOptions
from jointwatch_edge.stream import Stream
from tests.edge.support import joined

NOON_S = 1_767_268_800  # on 1 January 2026, UTC


def record(*documents, **options):
    """The stream and the frames that these make."""
    frames, options = [], TcpOptions(**options)

    async def run():
        stream = Stream("robot", "controller", lambda write, done=None: frames.extend(map(decode, write.frames)))
        stream.configure(options, changes_only=options.changes_only)
        recorder = Recorder(options)
        recorder.begin(stream)
        recorder.add(Json(options.records).feed("\n".join(map(json.dumps, documents)).encode()))
        stream.close_frame()
        return stream

    return asyncio.run(run()), frames


def values(*documents, **options):
    table = joined(record(*documents, **options)[1])
    return dict(zip(table.channels, table.values[-1].tolist(), strict=True))


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ({"actual_q": [0, 2]}, {"position.1": 0, "position.2": 2}),
        ({"data": {"Current_J1": 1, "Current_J2": "2.5"}}, {"current.1": 1, "current.2": 2.5}),
        ({"joints": [{"torque": 1}, {"torque": 2}]}, {"torque.1": 1, "torque.2": 2}),
        ({"q1 [deg]": 180, "target": {"q": [3]}}, {"position.1": math.pi, "target_position.1": 3}),
        ({"tool": {"position": [5]}, "name": "cell", "on": True}, {"tool.position_0": 5, "on": 1}),
    ],
)
def test_usual_names_are_recognised_and_others_keep_their_own(document, expected):
    assert values(document) == expected


def test_signals_choose_fields_by_path_and_units_convert_them():
    document = {"ax": [{"p": 90}, {"p": 1500}], "I": {"A2": 20, "A1": 10}, "air": [7], "other": 1}
    signals = {"position": "$.ax[*].p", "current": "I.A*", "pressure": "air", "payload": "nowhere"}
    units = {"position": "deg", "position.2": "mm", "current": "-0.1 A", "pressure": "0.5 bar"}
    assert values(document, signals=signals, units=units) == {
        "position.1": math.pi / 2,
        "position.2": 1.5,
        "current.1": -1,
        "current.2": -2,
        "pressure_0": 3.5,
    }
    assert "no field yet for payload" in record(document, signals=signals)[0].note


def test_a_value_that_is_no_number_is_missing_alone():
    stream, frames = record({"t": NOON_S, "q": [0, None, "n/a", 10**400, "", "true"]})
    assert np.array_equal(joined(frames).values, [[0, np.nan, np.nan, np.nan, np.nan, 1]], equal_nan=True)
    assert stream.counts.bad_values == 2


@pytest.mark.parametrize(
    ("given", "options"),
    [
        *((NOON_S * 10**digits + 10**digits // 4, {}) for digits in (3, 6, 9)),
        (NOON_S + 0.25, {}),
        (f"{NOON_S}250", {}),
        ("2026-01-01T12:00:00.250Z", {}),
        ("2026-01-01T13:00:00.25+01:00", {}),
        ("2026-01-01 07:00:00.25", {"time_zone": "America/New_York"}),
    ],
)
def test_a_time_is_read_in_any_unit_or_spelling(given, options):
    _, frames = record({"uptime": 7, "header": {"timestamp": given}, "q": [1]}, **options)
    assert joined(frames).times.tolist() == [NOON_S * SECOND + SECOND // 4]


@pytest.mark.parametrize("given", [1234.5, "2026-01-01 07:00:00"])
def test_an_ambiguous_time_is_not_guessed_and_nothing_is_lost(given):
    before = time.time_ns()
    stream, frames = record({"time": given, "q": [1]})
    assert joined(frames).times[0] >= before
    assert "dated on arrival, as `time` is no UTC time: give `time_unit` or `time_zone`" in stream.note


def test_one_record_without_its_time_does_not_make_the_rest_late():
    stream, frames = record(*({"time": at and NOON_S + at, "a": 1} for at in (1, None, 2)))
    assert (joined(frames).times // SECOND - NOON_S).tolist() == [1, 2]
    assert "its time is None" in stream.note


def test_an_uptime_keeps_its_spacing_through_disorder_and_a_restart_begins_an_epoch():
    uptimes = (5_000, 5_024, 5_012, 5_036, 12, 24)
    _, frames = record(*({"tick": at, "a": at} for at in uptimes), time="tick", time_unit="ms")
    assert [frame.table.values[:, 0].tolist() for frame in frames] == [[5_000, 5_012, 5_024, 5_036], [12, 24]]
    assert [set(np.diff(frame.table.times)) for frame in frames] == [{12_000_000}] * 2
    assert (frames[1].gap, frames[1].epoch != frames[0].epoch) == ("the controller restarted", True)


@pytest.mark.parametrize(
    ("batch", "options"),
    [
        ({"id": 7, "samples": [{"t": NOON_S, "q": [1, 2]}, {"t": NOON_S + 1, "q": [3, 4]}]}, {}),
        ({"a": {"b": [{"t": NOON_S, "q": [1, 2]}, {"t": NOON_S + 1, "q": [3, 4]}]}}, {"records": "a.b"}),
        ({"time": [NOON_S, NOON_S + 1], "q": [[1, 2], [3, 4]]}, {}),
        (
            {"values": [{"id": f"q{v % 2 + 1}", "v": v + 1, "q": True, "t": NOON_S + v // 2} for v in range(4)]},
            {},
        ),
    ],
    ids=["rows", "nested rows", "columns", "tags"],
)
def test_a_batch_gives_a_row_a_sample(batch, options):
    table = joined(record(batch, **options)[1])
    assert (table.channels, table.values.tolist()) == (("position.1", "position.2"), [[1, 2], [3, 4]])
    assert table.times.tolist() == [NOON_S * SECOND, (NOON_S + 1) * SECOND]


def test_fields_that_never_repeat_are_refused_past_a_limit():
    stream, _ = record({f"field {number}x": 1 for number in range(600)})
    assert "over 512 fields: choose among them with `signals`" in stream.note


KEYS = st.sampled_from(["t", "time", "q", "id", "v", "value", "joints", "current1", "position.1", "", "\n"]) | st.text()
LEAVES = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.just(NOON_S) | st.just("0001-01-01T00:00Z")
)
DOCUMENTS = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4))


@given(st.lists(st.dictionaries(KEYS, DOCUMENTS, max_size=4), max_size=4), st.sampled_from([None, "ms"]))
def test_no_document_stops_the_next_from_being_stored(documents, time_unit):
    _, frames = record(*documents, {"last one": 7}, time_unit=time_unit)
    assert any(7 in frame.table.columns(["last one"]) for frame in frames if "last one" in frame.table.channels)


@pytest.mark.parametrize(
    ("before", "after", "channel"),
    [(["Q1"], "q1", "position.1"), (["position1"], "q1", "position.1"), (["q0", "q1"], "q1", "position.2")],
    ids=["another case", "another word", "one of the same fields"],
)
def test_a_field_renamed_between_connections_keeps_its_channel(before, after, channel):
    frames = []

    async def run():
        stream = Stream("robot", "controller", lambda write, done=None: frames.extend(map(decode, write.frames)))
        recorder = Recorder(TcpOptions(), may_rename=True)
        for number, names in enumerate([before, [after]]):
            recorder.begin(stream)
            recorder.add([(("time", *names), [NOON_S + number, *[number] * len(names)])])
            stream.close_frame()

    asyncio.run(run())
    assert joined(frames).column(channel).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"units": {"current": "deg"}}, "'deg' is not a unit of current.1"),
        ({"preset": "fanuc"}, r"no preset 'fanuc' for this protocol \(known: kuka, abb\)"),
        ({"columns": "a,a"}, "none twice"),
        ({"columns": "a:float16"}, "'float16' is no type"),
        ({"columns": "a:int8"}, "need `format: binary`"),
        ({"format": "binary", "columns": "a:int16"}, "need a `byte_order`"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(ValidationError, match=message):
        TcpOptions(**options)
