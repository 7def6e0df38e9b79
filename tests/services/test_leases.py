import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from jointwatch_services.leases import Fenced, check_fences, every, member, release, renew, service
from jointwatch_services.running import paced, running
from tests.services.support import both_stores
from tests.support import eventually


@pytest.fixture
def beat(store):
    def beat(name, busy=(), partitions=5):
        with store.write() as db:
            return renew(db, "group", name, partitions, busy)

    return beat


@both_stores
def test_partitions_are_shared_evenly_and_the_old_owner_lets_go_first(store, beat):
    assert beat("b") == dict.fromkeys(range(5), 1)
    assert beat("a") == {}
    assert list(beat("b", busy=range(5))) == [0, 1, 2]
    assert beat("a") == {}
    with store.write() as db:
        check_fences(db, "group", {3: 1, 4: 1})
    beat("b", busy=range(3))
    assert beat("a") == {3: 2, 4: 2}
    with store.write() as db:
        release(db, "group", "b")
    assert beat("a") == dict.fromkeys(range(5), 2)


@both_stores
def test_a_member_that_was_thought_dead_cannot_commit(store, beat, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(service, "EXPIRY_S", -1)
        old = beat("slow")
    assert beat("new") == dict.fromkeys(range(5), 2)
    with pytest.raises(Fenced), store.write() as db:
        check_fences(db, "group", old)
    assert beat("slow", busy=old) == {}


@both_stores
def test_the_only_partition_is_kept_while_its_owner_lives_and_not_after(store, monkeypatch):
    monkeypatch.setattr(member, "RENEW_S", 0)
    first, second = (member.Member(store, "group", 1) for _ in range(2))
    assert [one.fences() for one in (first, second, first, second)] == [{0: 1}, {}, {0: 1}, {}]
    with monkeypatch.context() as patch:
        patch.setattr(service, "EXPIRY_S", -1)
        first.fences()
    assert [one.fences() for one in (second, first)] == [{0: 2}, {}]


@both_stores
def test_members_that_start_together_never_share_a_partition(beat):
    names = list("abcd")
    with ThreadPoolExecutor(4) as pool:
        rounds = [list(pool.map(lambda name: beat(name, partitions=12), names)) for _ in range(4)]
    claims = [
        (claim, name) for answers in rounds for name, held in zip(names, answers, strict=True) for claim in held.items()
    ]
    assert len(set(claims)) == len(dict(claims))
    assert sorted(map(len, rounds[-1])) == [3, 3, 3, 3]


def test_a_long_job_rests_between_its_steps_and_ends_when_told(monkeypatch):
    clock, rests, done, stop = [0.0], [], [], threading.Event()
    monkeypatch.setattr("jointwatch_services.running.time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(stop, "wait", rests.append)
    for step_s in paced([0.01, 0.01, 0.08, 0.5, 0.02, 0.03], stop):
        clock[0] += step_s
        done.append(step_s)
        if step_s == 0.02:
            stop.set()
    assert (done, rests) == ([0.01, 0.01, 0.08, 0.5, 0.02], pytest.approx([0.4, 2.0]))


def test_a_timer_runs_on_one_replica_outlives_errors_and_moves_when_that_one_stops(platform, monkeypatch):
    monkeypatch.setattr(member, "RENEW_S", 0.05)
    ticks = []

    def tick(_):
        ticks.append(threading.current_thread().name)
        if len(ticks) == 1:
            raise ZeroDivisionError

    with running(platform, {"first": every(0.01, "timer", tick)}) as _:
        eventually(lambda: len(ticks) > 2)
        second = running(platform, {"second": every(0.01, "timer", tick)})
        second.__enter__()
        eventually(lambda: len(ticks) > 30)
        assert set(ticks) == {"first"}
    eventually(lambda: "second" in ticks)
    second.__exit__(None, None, None)
