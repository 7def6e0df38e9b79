import itertools
import threading
import time
from contextlib import contextmanager
from dataclasses import replace

import pytest
from sqlalchemy import exc

from jointwatch.codec import encode
from jointwatch.findings import Finding
from jointwatch.log import FINDINGS, FRAMES, LogError, Message
from jointwatch.tables import SECOND, Table
from jointwatch.uplink import MAX_BATCH_BYTES, Envelope, edge_topic, encode_batch
from jointwatch_services.ingest import loops
from jointwatch_services.leases import consumer, member, service
from jointwatch_services.platform import Platform
from jointwatch_services.running import running
from jointwatch_services.store import upserts
from jointwatch_services.telemetry.summaries import settle
from jointwatch_services.times import DAY, HOUR, format_time
from tests.servers.postgres import Timescale
from tests.services.support import (
    MONDAY,
    assert_summaries_match,
    enrolled,
    frames_of,
    heartbeat,
    ok,
    signals,
    stored,
)
from tests.support import eventually

INGEST = {"ingest": loops.ingest}


def envelopes(frames):
    return [Envelope(FRAMES, frame.robot, encode(frame)) for frame in frames]


def logged(platform, topic):
    with platform.open_log() as log:
        return [record.value for record in log.read(log.starts(topic))]


@pytest.fixture
def agent(client, client_as):
    agent = enrolled(client, client_as(None))
    heartbeat(agent, "r1", "r2")
    return agent


def send(agent, batch):
    return agent.post("/edge/ingest", content=encode_batch(batch))


def test_an_edge_writes_only_its_own_robots_by_key_and_by_content(agent, client, platform):
    ok(client.post("/robots", json={"name": "theirs"}))
    own, theirs = (encode(frames_of(signals(MONDAY, 1), robot)[0]) for robot in ("r1", "theirs"))
    about = {
        name: Finding(cause="payload", start_ns=1, end_ns=2, message="", robot=name).encode()
        for name in ("r1", "theirs")
    }
    batch = [
        Envelope(FRAMES, "r1", own),
        Envelope(FRAMES, "theirs", theirs),
        Envelope(FRAMES, "r1", theirs),
        Envelope(FINDINGS, "r1", about["theirs"]),
        Envelope(FINDINGS, "r1", about["r1"]),
    ]
    receipt = ok(send(agent, batch))
    assert (receipt["accepted"], list(receipt["held"]), list(receipt["rejected"])) == (2, ["theirs"], ["2", "3"])
    assert (logged(platform, FRAMES), logged(platform, FINDINGS)) == ([own], [about["r1"]])


def test_damaged_frames_are_rejected_and_newer_ones_left_with_the_edge(agent, platform):
    (frame,) = frames_of(table := signals(MONDAY, 1))
    good, other = encode(frame), encode(replace(frame, robot="r2"))
    stretched = encode(
        replace(frame, table=Table(MONDAY + (table.times - MONDAY) * 10_000, table.channels, table.values))
    )
    batch = [Envelope(FRAMES, "r1", value) for value in (good[:-1], b"", stretched, good + bytes(2**20), good)]
    receipt = ok(send(agent, [*batch, Envelope(FRAMES, "r2", other), Envelope(FRAMES, "r2", b"\2" + other[1:])]))
    for index, cause in enumerate(["checksum", "too few", "at most an hour", "at most 1,000,000 bytes"]):
        assert cause in receipt["rejected"][str(index)]
    assert "upgrade the server" in receipt["held"]["r2"]
    assert logged(platform, FRAMES) == [good]
    assert agent.post("/edge/ingest", content=bytes(MAX_BATCH_BYTES + 1)).status_code == 413
    assert agent.post("/edge/ingest", content=bytes(3_000_000)).status_code == 422


def test_nothing_is_acknowledged_that_the_log_did_not_take(agent, platform, monkeypatch):
    def fail(*_):
        raise LogError("the disk is full")

    monkeypatch.setattr(platform.log, "append", fail)
    response = send(agent, envelopes(frames_of(signals(MONDAY, 1))))
    assert (response.status_code, response.headers["Retry-After"]) == (503, "2")


def test_a_store_that_fails_is_retried_and_only_the_undecodable_is_set_aside(platform, client, monkeypatch):
    failures, write = iter(range(12)), platform.store.write

    @contextmanager
    def failing():
        with write() as db:
            yield db
            if next(failures, 0) % 3 == 1:
                raise exc.OperationalError("COMMIT", None, OSError("the disk is full"))

    monkeypatch.setattr(platform.store, "write", failing)
    monkeypatch.setattr(consumer, "_BATCH_BYTES", 1_000)
    table = signals(MONDAY, 30)
    messages = [Message("r1", encode(frame)) for frame in frames_of(table)]
    with running(platform, INGEST):
        platform.log.append(FRAMES, [*messages, Message("r1", b"not a frame"), Message("r2", messages[0].value)])
        eventually(lambda: stored(platform.store) == table)
        eventually(lambda: platform.log.committed("ingest", FRAMES) == platform.log.ends(FRAMES))
    reasons = {item["reason"] for item in ok(client.get("/storage/set-aside"))["items"]}
    assert reasons == {"11 bytes are too few for a frame", "a frame of r1 was sent under another key"}
    assert next(failures, None) is None


@pytest.mark.parametrize("failing", range(4))
def test_a_backlog_is_not_passed_over_when_a_write_fails_behind_the_decoding(platform, monkeypatch, failing):
    calls, threads, store = itertools.count(), set(), loops._store

    def fail_once(db, batch):
        threads.add(threading.current_thread().name)
        if next(calls) == failing:
            raise exc.OperationalError("COPY", None, OSError("the disk is full"))
        store(db, batch)

    monkeypatch.setattr(loops, "_store", fail_once)
    monkeypatch.setattr(loops, "BATCH", 5)
    table = signals(MONDAY, 20)
    platform.log.append(FRAMES, [Message("r1", encode(frame)) for frame in frames_of(table)])
    with running(platform, INGEST):
        eventually(lambda: platform.log.committed("ingest", FRAMES) == platform.log.ends(FRAMES))
        assert stored(platform.store) == table
    assert threads - {"ingest"}


def test_messages_that_the_log_dropped_unread_are_reported(platform, monkeypatch):
    losses = []
    monkeypatch.setattr(consumer, "call_hooks", lambda *call: losses.append(call[0:3:2]))
    first, second = frames_of(signals(MONDAY, 2))
    log = platform.log
    log.append(FRAMES, [Message("r1", encode(first))])
    log.commit("ingest", log.ends(FRAMES))
    log.trim()
    log.commit("ingest", dict.fromkeys(log.ends(FRAMES), 0))
    log.append(FRAMES, [Message("r1", encode(second))])
    with running(platform, INGEST):
        eventually(lambda: stored(platform.store) == second.table)
    assert losses == [("messages_lost", "ingest")]


def test_pushed_samples_arrive_once_and_can_make_one_recording(platform, client):
    ok(client.post("/robots", json={"name": "r1"}))
    now = time.time_ns() // HOUR * HOUR - HOUR

    def push(second, **fields):
        times = [format_time(now + second * SECOND + tenth * SECOND // 10) for tenth in range(2)]
        return client.post("/robots/r1/telemetry", json={"times": times, "channels": {"force": [0, None]}, **fields})

    with running(platform, INGEST):
        for second, fields in [(0, {}), (0, {}), (10, {"epoch": 7, "sequence": 0}), (11, {"epoch": 7, "sequence": 1})]:
            assert ok(push(second, **fields)) == {"samples": 2}
        eventually(lambda: len(stored(platform.store) or ()) == 6)
    assert len(ok(client.get("/robots/r1/gaps"))["items"]) == 1
    for fields, cause in [
        ({"times": [format_time(now)] * 2}, "rise strictly"),
        ({"times": [format_time(now)]}, "2 values for 1 times"),
        ({"times": [format_time(now), format_time(now + 9 * DAY)]}, "check the source's clock"),
        ({"stream": "w.indicators"}, "push to another"),
    ]:
        assert cause in push(0, **fields).json()["detail"]


@pytest.mark.parametrize("database", ["timescale"], indirect=True)
def test_replicas_share_kafka_and_relay_an_edges_own_topic(settings, kafka_url, app, client, client_as, monkeypatch):
    monkeypatch.setattr(member, "RENEW_S", 0.2)
    robots = [f"r{number}" for number in range(8)]
    heartbeat(enrolled(client, client_as(None)), *robots, uplink="kafka")
    table = signals(MONDAY, 30)
    by_second = list(zip(*(envelopes(frames_of(table, robot)) for robot in [*robots, "theirs"]), strict=True))
    plant = settings.model_copy(update={"log_url": kafka_url})
    both = {**INGEST, "relay": loops.relay}
    with Platform(plant) as first, Platform(plant) as second:

        def write(seconds):
            messages = [Message(one.key, encode_batch([one])) for batch in seconds for one in batch]
            first.log.append(edge_topic("e1"), messages)

        def arrived(seconds):
            return all(stored(first.store, robot) == table.rows(slice(10 * seconds)) for robot in robots)

        first.log.create(edge_topic("e1"))
        with running(second, both):
            with running(first, both):
                write(by_second[:20])
                eventually(lambda: arrived(20), every=0.5)
            write(by_second[15:])
            eventually(lambda: arrived(30), every=0.5)
        settle(first.store)
        assert_summaries_match(first.store, table, "r5")
        assert stored(first.store, "theirs") is None
    assert {item["robot"] for item in ok(client.get("/storage/set-aside"))["items"]} == {"theirs"}


def test_the_log_is_trimmed_only_behind_ingest(platform, monkeypatch):
    monkeypatch.setattr(loops, "_LOG_KEPT_S", 0)
    platform.log.append(FRAMES, [Message("r1", encode(frames_of(signals(MONDAY, 1))[0]))])
    platform.log.commit("a stage", platform.log.ends(FRAMES))
    loops._trim_log(platform)
    assert logged(platform, FRAMES)
    with running(platform, INGEST):
        eventually(lambda: loops._trim_log(platform) or not logged(platform, FRAMES))
    assert stored(platform.store)


def test_a_database_killed_in_mid_write_loses_and_doubles_nothing(settings, monkeypatch):
    table, copy = signals(MONDAY, 90), upserts._copy
    with (
        Timescale(quick=True) as server,
        Platform.open(settings.model_copy(update={"database_url": server.fresh_url()})) as platform,
    ):
        calls, killed = itertools.count(), threading.Event()

        def dying(*arguments):
            if next(calls) == 3:
                server.kill()
                killed.set()
            copy(*arguments)

        monkeypatch.setattr(upserts, "_copy", dying)
        monkeypatch.setattr(loops, "BATCH", 30)
        monkeypatch.setattr(service, "EXPIRY_S", 1)
        monkeypatch.setattr(member, "RENEW_S", 0.2)
        platform.log.append(FRAMES, [Message("r1", encode(frame)) for frame in frames_of(table)])
        with running(platform, INGEST):
            eventually(killed.is_set)
            server.start()
            eventually(lambda: stored(platform.store) == table)
        settle(platform.store)
        assert_summaries_match(platform.store, table)
