import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from jointwatch.log import LogError, Message
from jointwatch_services.ingest import gathering
from tests.support import eventually


@pytest.fixture
def release(monkeypatch):
    """Nothing is written until this is set."""
    release = threading.Event()
    monkeypatch.setattr(gathering, "sleep", lambda _: release.wait(60))
    return release


def send_together(append, release, keys):
    gatherer = gathering.Gatherer(append)
    with ThreadPoolExecutor(len(keys)) as threads:
        calls = [threads.submit(gatherer.append, "frames", [Message(key, b"1"), Message(key, b"2")]) for key in keys]
        eventually(lambda: len(gatherer._open.get("frames", [()])[0]) == 2 * len(keys))
        assert not any(call.done() for call in calls)
        release.set()
    return gatherer, calls


def test_edges_that_send_together_share_one_write_and_keep_their_order(release):
    written = []
    _, calls = send_together(lambda topic, messages: written.append(list(messages)), release, "abc")
    assert [call.exception() for call in calls] == [None] * 3
    (messages,) = written
    assert sorted(messages, key=lambda one: one.key) == [Message(key, value) for key in "abc" for value in (b"1", b"2")]


def test_a_failed_write_is_acknowledged_to_nobody_and_the_next_starts_clean(release):
    written = []

    def append(topic, messages):
        written.append(list(messages))
        if len(written) == 1:
            raise LogError("away")

    gatherer, calls = send_together(append, release, "abc")
    assert [type(call.exception()) for call in calls] == [LogError] * 3
    gatherer.append("frames", [Message("d", b"1")])
    assert written[1:] == [[Message("d", b"1")]]
