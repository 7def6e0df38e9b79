import numpy as np
import pytest

from jointwatch.tables import SECOND
from jointwatch_edge.clock import UptimeClock
from jointwatch_edge.collector import back_off

T0 = 1_700_000_000 * SECOND


class Clocks:
    elapsed = step = 0.0


@pytest.fixture
def clocks(monkeypatch):
    now = Clocks()
    monkeypatch.setattr("jointwatch_edge.clock.time", now)
    now.monotonic_ns = lambda: round(now.elapsed * SECOND)
    now.time_ns = lambda: T0 + round((now.elapsed + now.step) * SECOND)
    return now


def deliver(clock, clocks, true_s, uptimes, delay=0.0):
    clocks.elapsed = true_s + delay
    times, jump = clock.to_utc(np.array(uptimes, dtype=float))
    return (times - T0) / SECOND, jump


@pytest.mark.parametrize("drift", [-200e-6, 200e-6])
def test_uptime_follows_utc_through_drift_and_network_delays(clocks, drift):
    clock, random, mapped = UptimeClock(), np.random.default_rng(0), []
    truth = np.arange(7_200) * 0.5
    for true_s in truth:
        delay = 0.001 + random.exponential(0.02) + 30 * (2000 < true_s < 2002)
        times, jump = deliver(clock, clocks, true_s, [500 + true_s * (1 + drift)], delay)
        assert not jump
        mapped.append(times[0])
    assert np.abs(mapped - truth)[600:].max() < 0.01  # unfollowed, the drift would reach 0.72 s
    assert np.abs(np.diff(mapped) / 0.5 - 1).max() < 1e-3


def test_a_backlog_that_a_starved_agent_reads_in_gulps_keeps_its_times(clocks):
    clock = UptimeClock()
    deliver(clock, clocks, 0, [500])
    for second in range(1, 80):
        times, jump = deliver(clock, clocks, max(second, 50 + second / 100), [500 + second])
        assert (times[0], jump) == (pytest.approx(second, abs=0.05), "")


def test_a_controller_that_has_really_fallen_behind_is_followed(clocks):
    clock = UptimeClock()
    deliver(clock, clocks, 0, [500])
    told = [deliver(clock, clocks, 50 + second, [500 + second]) for second in range(1, 30)]
    assert [jump for _, jump in told if jump] == ["the controller's clock runs slow"]
    assert told[-1][0] == pytest.approx(79, abs=0.05)


def test_a_reboot_is_noticed_even_if_the_new_uptime_is_the_greater(clocks):
    clock = UptimeClock()
    deliver(clock, clocks, 0, [50])
    clock.reconnected()
    assert deliver(clock, clocks, 600, [650]) == (600, "")
    clock.reconnected()
    assert deliver(clock, clocks, 90_000, [700]) == (90_000, "the controller restarted")


def test_a_step_of_the_edges_clock_is_followed_at_once(clocks):
    clock = UptimeClock()
    deliver(clock, clocks, 0, [50])
    clocks.step = -3600
    assert deliver(clock, clocks, 1, [51]) == (-3599, "the edge's clock was stepped")


def test_back_off_grows_to_its_cap_and_stays_there():
    pauses = back_off(10)
    first, *_, last = (next(pauses) for _ in range(5_000))
    assert first <= 0.25
    assert 7.5 <= last <= 10
