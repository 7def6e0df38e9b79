"""Simulated faults: what is named, and how a finding lives."""

import numpy as np
import pytest

from jointwatch.findings import Finding
from jointwatch.packing import pack
from jointwatch.tables import SECOND, Table
from jointwatch_simulator import Fault
from tests.diagnosis.support import Watch, baseline, learn, robot, seconds, without


def after(fault, lasting_s=40, program="pick-and-place", **params):
    arm = robot(program=program)
    watch = Watch(baseline(), **params).feed(arm.advance(10))
    onset_ns = arm.inject(fault)
    return watch.feed(arm.advance(lasting_s)).interrupt(), onset_ns


@pytest.mark.parametrize(
    ("fault", "cause", "joint", "size", "unit"),
    [
        ("payload,size=1.5", "payload", None, 1.5, "kg"),
        ("friction,joint=2,size=40", "friction", 2, 40, "%"),
        ("friction,joint=6,size=40", "friction", 6, 40, "%"),
        ("motor,joint=2,size=20", "motor", 2, 20, "%"),
        ("backlash,joint=1,size=0.006", "backlash", 1, 0.006, "rad"),
        ("vibration,joint=3,size=4,frequency_hz=23", "vibration", 3, 4 / 9.8, "A"),
        ("noisy-sensor,joint=2,size=1", "sensor", 2, 1, "A"),
    ],
)
def test_a_fault_on_a_new_program_gives_one_alarm_with_its_cause_joint_and_size(fault, cause, joint, size, unit):
    watch, onset_ns = after(fault, 50, "sweep")
    (alarm,) = watch.alarms
    assert (alarm.cause, alarm.joint, alarm.unit) == (cause, joint, unit)
    assert alarm.interval[0] <= size <= alarm.interval[1] < 2 * size
    assert -1 < seconds(onset_ns, alarm.start_ns) < 20
    assert alarm.advice
    assert len(alarm.evidence[0].measured) == len(alarm.evidence[0].seconds) > 10
    assert alarm.frequency_hz == (pytest.approx(23, abs=0.5) if cause == "vibration" else None)


@pytest.mark.parametrize("quantity", ["current", "position", "velocity"])
def test_a_stuck_reading_is_a_sensor_fault_and_nothing_else(quantity):
    (alarm,) = after(f"stuck-sensor,joint=2,quantity={quantity}")[0].alarms
    assert (alarm.cause, alarm.joint, alarm.channels) == ("sensor", 2, (f"{quantity}.2",))


def test_a_channel_that_loses_its_values_is_a_sensor_fault():
    table = robot().advance(30)
    values = table.values.copy()
    values[1000:, table.channels.index("current.4")] = np.nan
    watch = Watch(baseline()).feed(table.with_values(values))
    assert watch.named == [("sensor", 4)]
    assert watch.operator.idle == "current.4 has no valid value"


def test_a_joint_that_heats_up_is_overheating():
    (alarm,) = after("overheating,joint=4,size=30", 90)[0].alarms
    assert (alarm.cause, alarm.joint, alarm.evidence[0].channel) == ("overheating", 4, "temperature.4")


def test_the_temperature_limit_holds_whatever_the_baseline_saw():
    assert ("overheating", 1) in Watch(baseline(), temperature_limit=25).feed(robot().advance(10)).named


@pytest.mark.parametrize("program", ["pick-and-place", "pick-and-place,declared=false"])
def test_a_part_that_was_not_picked_up_is_missed(program):
    arm = robot(program=program)
    arm.inject("missing-part")
    (alarm,) = Watch(baseline(program=program)).feed(arm.advance(60)).alarms
    assert alarm.message.startswith("An expected part is missing")


def test_a_missing_part_is_not_carried_over_to_a_program_that_has_none():
    arm = robot(program="pick-and-place,declared=false")
    arm.inject("missing-part")
    watch = Watch(baseline(program="pick-and-place,declared=false")).feed(arm.advance(48))
    arm.run("sweep")
    changed_ns = arm.now_ns
    (alarm,) = watch.feed(arm.advance(50)).alarms
    assert (alarm.ongoing, seconds(changed_ns, alarm.end_ns) < 3) == (False, True)


def test_an_extra_mass_is_weighed_on_top_of_an_undeclared_part():
    arm = robot(program="pick-and-place,declared=false")
    arm.inject("payload,size=2", after_s=10)
    (alarm,) = Watch(baseline(program="pick-and-place,declared=false")).feed(arm.advance(60)).interrupt().alarms
    assert (alarm.cause, alarm.size) == ("payload", pytest.approx(2, rel=0.1))


def test_two_faults_at_once_give_two_alarms():
    arm = robot()
    arm.inject("payload,size=1", after_s=5)
    arm.inject("friction,joint=3,size=50", after_s=5)
    assert Watch(baseline()).feed(arm.advance(50)).named == [("friction", 3), ("payload", None)]


def test_what_fits_no_fault_is_unknown_and_no_flood_of_collisions():
    table = robot(program="sweep").advance(90)
    values = table.values.copy()
    values[:, table.channels.index("current.1")] += np.sin(np.arange(len(table)) / 100 * 4.4)
    *collisions, unknown = Watch(baseline()).feed(table.with_values(values)).named
    assert (len(collisions) <= 4, unknown) == (True, ("unknown", None))


@pytest.mark.parametrize("at_s", [5.1, 6.8, 9.95, 12.4])
def test_a_collision_is_reported_within_half_a_second_with_its_onset(at_s):
    arm = robot(program="sweep")
    watch = Watch(baseline()).feed(arm.advance(at_s))
    onset_ns = arm.inject("collision,size=120")
    (alarm,) = watch.feed(arm.advance(0.5)).alarms
    assert (alarm.cause, seconds(onset_ns, alarm.start_ns)) == ("collision", pytest.approx(0, abs=0.1))
    (last,) = watch.feed(arm.advance(20)).findings
    assert (last.id, last.ongoing) == (alarm.id, False)


def test_a_push_that_weighs_like_a_load_is_a_collision_once_it_ends():
    arm = robot(program="sweep")
    arm.advance(3)
    watch = Watch(baseline()).feed(arm.advance(5))
    arm.inject("payload,size=6,seconds=0.8")
    assert [cause for cause, _ in watch.feed(arm.advance(20)).named] == ["collision"]


def test_a_push_that_lifts_more_than_the_arm_carries_is_a_collision_before_it_ends():
    arm = robot(program="sweep")
    watch = Watch(baseline()).feed(arm.advance(6))
    arm.inject(Fault(kind="collision", size=120, direction=(0, 0, 1), seconds=1))
    assert [(alarm.cause, alarm.ongoing) for alarm in watch.feed(arm.advance(0.7)).alarms] == [("collision", True)]


def test_a_heavy_tool_that_falls_off_is_a_payload_and_no_collision():
    arm = robot(program="sweep")
    arm.inject("payload,size=7")
    watch = Watch(learn([arm.advance(150)], "ur10e")).feed(arm.advance(8))
    arm.clear()
    (alarm,) = watch.feed(arm.advance(30)).alarms
    assert (alarm.cause, alarm.size) == ("payload", pytest.approx(-7, rel=0.05))


def test_a_collision_that_trips_a_protective_stop_is_reported():
    arm = robot(program="sweep")
    watch = Watch(baseline()).feed(arm.advance(7))
    arm.inject("collision,size=150")
    arm.after(0.08, lambda: arm.interrupt("protective-stop", 5))
    assert [cause for cause, _ in watch.feed(arm.advance(15)).named] == ["collision"]


def test_a_collision_is_felt_on_top_of_a_lasting_fault():
    arm = robot(program="sweep")
    arm.inject("payload,size=2")
    arm.inject("collision,size=150", after_s=31)
    assert [cause for cause, _ in Watch(baseline()).feed(arm.advance(40)).named] == ["collision", "payload"]


def test_a_lasting_fault_is_one_finding_across_gaps_and_stops_until_it_is_mended():
    arm, watch = robot(), Watch(baseline())
    arm.inject("friction,joint=2,size=50")
    watch.feed(arm.advance(40)).interrupt()
    arm.skip(3600)
    arm.interrupt("drives-off", 60)
    watch.feed(arm.advance(100))
    arm.clear()
    *copies, last = watch.feed(arm.advance(80)).outputs["findings"]
    assert {copy.id for copy in copies} == {last.id}
    assert all(copy.ongoing and last.supersedes(copy) for copy in copies)
    assert len(copies) >= 4
    assert (last.ongoing, last.size) == (False, pytest.approx(50, rel=0.25))
    assert Finding.decode(last.encode()) == last


def test_weak_evidence_is_only_watched_and_more_sensitivity_makes_it_an_alarm():
    (finding,) = after("friction,joint=1,size=17", 60)[0].findings
    assert (finding.cause, finding.level) == ("friction", "watch")
    assert after("friction,joint=1,size=17", 60, sensitivity=1.5)[0].named == [("friction", 1)]


def test_a_fault_is_still_found_by_the_lighter_look_at_a_calm_robot():
    arm = robot()
    watch = Watch(baseline()).feed(arm.advance(100))
    arm.inject("friction,joint=2,size=40")
    arm.inject("vibration,joint=1,size=8")
    assert ("friction", 2) in watch.feed(arm.advance(15)).named
    assert watch.feed(arm.advance(45)).named == [("friction", 2), ("vibration", 1)]


def test_scores_rise_with_a_fault_and_point_at_its_joint():
    watch, onset_ns = after("friction,joint=5,size=60")
    scores = watch.table("scores")
    assert (scores.times - scores.starts).max() <= 3 * SECOND
    assert scores.between(0, onset_ns).column("score").max() < 0.5 < 1 < scores.column("score")[-1]
    assert scores.channels[1 + scores.values[-1, 1:].argmax()] == "current.5"


def test_indicators_follow_friction_and_play_whichever_baseline_is_used():
    arm = robot()
    healthy = arm.advance(61)
    arm.inject("friction,joint=2,size=20")
    arm.inject("backlash,joint=2,size=0.002")
    worn = arm.advance(61)
    rows = [
        [Watch(model).feed(table).outputs["indicators"][0] for table in (healthy, worn)]
        for model in (baseline(), baseline(program="sweep", cold=True))
    ]
    (before, later), (other, _) = rows
    assert later.column("friction.2") / before.column("friction.2") == pytest.approx(1.2, abs=0.05)
    assert other.column("friction.2") == pytest.approx(before.column("friction.2"), rel=0.1)
    assert later.column("backlash.2") - before.column("backlash.2") == pytest.approx(0.002, rel=0.2)
    assert before.column("travel.1") == pytest.approx(
        np.abs(np.diff(healthy.column("position.1")[:6000])).sum(), rel=0.05
    )
    assert before.column("running_s") == pytest.approx(60)


def test_the_saved_state_stays_small():
    arm, watch = robot(rate_hz=125), Watch(baseline(rate_hz=125))
    sizes = [len(pack(watch.feed(arm.advance(3.3)).operator.save())) for _ in range(30)]
    assert max(sizes) < 40_000


def test_a_lasting_finding_is_closed_when_the_clock_steps_back():
    arm = robot()
    arm.inject("payload,size=2")
    table = without(arm.advance(20), "temperature")
    earlier = Table(table.times - 3600 * SECOND, table.channels, table.values)
    first, second = Watch(baseline()).feed(table).interrupt().feed(earlier).alarms
    assert (first.ongoing, second.ongoing) == (False, True)


def test_a_weak_motor_in_a_joint_that_bears_nothing_is_not_taken_for_friction():
    watch, onset_ns = after("motor,joint=6,size=30", 70, "sweep")
    (alarm,) = watch.alarms
    assert (alarm.cause, alarm.joint) == ("motor", 6)
    assert seconds(onset_ns, alarm.start_ns) < 10


def test_a_fault_that_awaits_its_name_is_reported_when_the_data_ends():
    arm = robot(program="sweep")
    arm.inject("friction,joint=6,size=30")
    watch = Watch(baseline()).feed(arm.advance(15))
    assert not watch.alarms
    (alarm,) = watch.interrupt().alarms
    assert (alarm.cause, alarm.joint) == ("friction", 6)
    assert alarm.evidence


def test_a_payload_is_shown_on_the_joints_that_bear_it():
    (alarm,) = after("payload,size=1.5", 20)[0].alarms
    assert {"current.2", "current.3"} < set(alarm.channels)
