"""Simulated robots with nothing wrong."""

import numpy as np
import pytest

from benchmarks.diagnosis.simulated import live
from jointwatch.errors import InputError
from jointwatch_operators.diagnosis.monitor import NOT_ENOUGH_EVIDENCE
from jointwatch_simulator import Robot, live_normally
from tests.diagnosis.support import HEAVY, Watch, baseline, learn, robot, without


@pytest.mark.parametrize(
    ("arm", "program", "told", "hidden"),
    [
        ("ur10e", "pick-and-place", True, ()),
        ("ur10e", "pick-and-place,declared=false", True, ()),
        ("ur5e", "polishing", True, ()),
        ("ur3e", "welding", True, ("temperature", "velocity", "target")),
        ("ur5e", "palletising", False, ()),
        ("ur5e", "palletising", False, ("target",)),
    ],
)
def test_mixed_normal_life_raises_no_alarm(arm, program, told, hidden):
    living = robot(arm, program)
    diary = live_normally(living, seed=1, every_s=20)
    watch = Watch(baseline(arm, program, told, hidden)).feed(*(without(living.advance(150), *hidden) for _ in range(4)))
    assert len({what for _, what in diary}) >= 6
    assert watch.alarms == []


def test_a_cold_start_without_thermometers_is_no_friction_fault():
    hidden = ("temperature",)
    assert Watch(baseline(hidden=hidden)).feed(without(robot(cold=True).advance(90), *hidden)).findings == []


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        ("drives-off", "drives off"),
        ("brakes-on", "brakes on"),
        ("protective-stop", "protective stop"),
        ("jog", "no program is running"),
        ("hand-guide", "no program is running"),
    ],
)
def test_a_robot_that_is_not_running_is_not_scored_and_says_why(event, reason):
    arm = robot()
    arm.interrupt(event, 30)
    arm.advance(2)
    watch = Watch(baseline()).feed(arm.advance(20))
    assert (watch.operator.idle, watch.outputs["scores"], watch.findings) == (reason, [], [])
    assert watch.feed(arm.advance(30)).operator.idle == ""


def test_drives_going_off_are_no_collision_even_without_state_channels():
    states = ("robot_mode", "safety_mode", "program_state")
    arm = robot()
    arm.after(10, lambda: arm.interrupt("drives-off", 10))
    assert Watch(baseline()).feed(without(arm.advance(40), *states)).findings == []


def test_thermometers_that_the_baseline_lacked_change_nothing():
    assert Watch(baseline(hidden=("temperature",))).feed(robot().advance(30)).table("scores").values.max() < 0.5


def test_temperatures_of_zero_before_power_comes_on_are_no_sudden_heat():
    table = robot().advance(30)
    unpowered = np.outer(np.arange(len(table)) < 500, [name.startswith("temperature") for name in table.channels])
    assert Watch(baseline()).feed(table.with_values(table.values * ~unpowered)).findings == []


def test_a_baseline_that_learnt_one_joints_motion_says_that_it_cannot_judge_the_rest():
    model = baseline("ur10e", "joint-sweep,joint=6", False, ("target",))
    watch = Watch(model).feed(without(robot(program="sweep").advance(40), "target"))
    assert (watch.operator.idle, watch.findings) == (NOT_ENOUGH_EVIDENCE, [])
    assert "Joint 2 hardly moved, so little is known of its friction." in model["provisional"]


def test_a_tool_that_is_declared_at_last_has_not_gone_missing():
    history = Robot("ur10e", "sweep", seed=3)
    history.change_tool(3)
    table = history.advance(100)
    undeclared = table.with_values(table.values * [not name.startswith("payload") for name in table.channels])
    assert Watch(learn([undeclared], "ur10e")).feed(history.advance(40)).alarms == []


@pytest.mark.parametrize("mounting", ["wall", "ceiling"])
def test_a_mounting_that_nobody_mentioned_is_found(mounting):
    model, arm = baseline(mounting=mounting), robot(program="welding", mounting=mounting)
    assert any("not mounted as described" in note for note in model["notes"])
    watch = Watch(model).feed(arm.advance(40))
    assert watch.findings == []
    arm.inject("payload,size=2")
    (alarm,) = watch.feed(arm.advance(30)).alarms
    assert (alarm.unit, alarm.size) == ("kg", pytest.approx(2, rel=0.1))


@pytest.mark.parametrize(
    ("arm", "effort", "kg"), [("panda", "torque", 1), (HEAVY, "torque", 30), (HEAVY, "current", 30)], ids=str
)
def test_other_kinds_of_arm_are_weighed_in_kilograms(arm, effort, kg):
    model = learn([without(Robot(arm, "sweep", seed=3, effort=effort).advance(100), "target")], arm)
    other = robot(arm, "sweep,variant=2", effort=effort)
    watch = Watch(model).feed(other.advance(40))
    assert watch.findings == []
    other.inject(f"payload,size={kg}")
    (alarm,) = watch.feed(other.advance(30)).alarms
    assert (alarm.cause, alarm.unit, alarm.size) == ("payload", "kg", pytest.approx(kg, rel=0.15))


@pytest.mark.parametrize("seed", [4, 5])
def test_a_wrong_geometry_is_not_excused_as_forces_from_the_work(seed):
    plain = [joint.model_copy(update={"coupling": {}, "offset": 0}) for joint in HEAVY.joints]
    notes = learn([Robot(HEAVY, "sweep", seed=seed).advance(100)], HEAVY.model_copy(update={"joints": tuple(plain)}))[
        "notes"
    ]
    assert "fits the data badly" in notes[0]
    assert not any("Forces from the work" in note for note in notes)


def test_where_the_geometry_is_wrong_it_says_so_and_a_learnt_model_stands_in():
    plain = [joint.model_copy(update={"coupling": {}, "offset": 0}) for joint in HEAVY.joints]
    table = Robot(HEAVY, "sweep", seed=3).advance(100)
    model = learn([table], HEAVY.model_copy(update={"joints": tuple(plain)}))
    assert "fits the data badly" in model["notes"][0]
    other = robot(HEAVY, "sweep,variant=2")
    other.inject("friction,joint=1,size=50", after_s=30)
    assert Watch(model).feed(other.advance(70)).named == [("friction", 1)]


def test_the_controllers_target_lets_a_learnt_model_judge_a_new_program():
    arm = robot("ur5e", "welding")
    arm.inject("payload,size=2")
    (alarm,) = Watch(baseline("ur5e", "palletising", False, ())).feed(arm.advance(50)).alarms
    assert (alarm.cause, alarm.unit) == ("payload", "%")


def test_optional_channels_may_be_absent_later_but_needed_ones_may_not():
    table = robot().advance(40)
    bare = without(table, "temperature", "target", "velocity", "payload", "robot_mode", "safety", "program")
    assert Watch(baseline()).feed(bare).findings == []
    with pytest.raises(InputError, match=r"lacks position\.3"):
        Watch(baseline()).feed(without(table, "position.3"))


def test_velocities_that_are_all_zero_are_replaced_by_the_positions_slope():
    def spoilt(table):
        return table.with_values(table.values * [not name.startswith("velocity") for name in table.channels])

    arm = robot()
    model = learn([spoilt(arm.advance(60))], "ur10e")
    arm.inject("payload,size=2", after_s=15)
    assert "velocities do not match" in model["notes"][-1]
    assert Watch(model).feed(spoilt(arm.advance(35))).named == [("payload", None)]


def test_a_position_that_wraps_round_is_no_collision():
    table = without(robot(program="sweep").advance(30), "velocity")
    values, column = table.values.copy(), table.channels.index("position.6")
    values[:, column] -= 2 * np.pi * (values[:, column] > np.median(values[:, column]))
    assert Watch(baseline()).feed(table.with_values(values)).findings == []


def test_a_baseline_is_provisional_until_it_covers_a_warm_up():
    assert any("cold and warm" in reason for reason in baseline()["provisional"])
    assert learn([Robot("ur5e", "sweep", rate_hz=25, cold=True).advance(1200)], "ur5e")["provisional"] == []


@pytest.mark.parametrize(
    "seed",
    [90_089, 90_103, 90_160, 90_117],
    ids=["far from one sweep", "crossing a narrow path", "a brisk return", "a part carried one way, slowly"],
)
def test_an_hour_that_strains_the_model_raises_no_alarm(seed):
    assert not live(seed, 1)[2]


def test_a_baseline_lists_what_its_data_cannot_reveal():
    hidden = {
        cause
        for cause, why in baseline("ur3e", "welding", True, ("temperature", "velocity", "target"))["reveals"].items()
        if why
    }
    assert hidden == {"overheating", "backlash", "sequence"}


@pytest.mark.parametrize(
    ("table", "arm", "reason"),
    [
        (lambda: robot().advance(10), None, "only [0-9] s of a program's motion"),
        (lambda: robot(program="standstill").advance(60), None, "only 0 s of a program's motion"),
        (lambda: without(robot().advance(1), "current"), None, "no current or torque"),
        (lambda: without(robot().advance(1), "position.4"), None, r"lacks position\.4"),
        (lambda: robot().advance(1), "panda", "panda has 7 joints, but the data has current for 6"),
        (lambda: robot(rate_hz=1).advance(100), None, "data this slow, or without positions, needs 300 s"),
    ],
)
def test_data_that_cannot_make_a_baseline_is_refused_with_the_reason(table, arm, reason):
    with pytest.raises(InputError, match=reason):
        learn([table()], arm)


def test_hand_guiding_is_not_learnt():
    arm = robot()
    arm.interrupt("hand-guide", 100)
    with pytest.raises(InputError, match="of a program's motion"):
        learn([arm.advance(90)], "ur10e")
