import math

import pytest

from jointwatch.errors import InputError
from jointwatch.vendors import UR_JOINTS, arm_joints, conversion, map_names


def channels(names, **units):
    return [signal.channel for signal in map_names(names, units)]


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    ("spelling", "quantity"),
    [
        ("actual_q_{}", "position"),
        ("ACTUAL_QD_{}", "velocity"),
        ("q{}", "position"),
        ("dq[{}]", "velocity"),
        ("q_d[{}]", "target_position"),
        ("Current_J{}", "current"),
        ("J{} Torque", "torque"),
        ("Axis {} motor current", "current"),
        ("Temperature_T{}", "temperature"),
        ("target_moment_{}", "target_torque"),
        ("cmdPos{}", "target_position"),
        ("motor_iq_{}", "current"),
        ("field.effort{}", None),
        ("position.{}", "position"),
        ("actual_TCP_speed_{}", None),
        ("joint_mode_{}", None),
    ],
)
def test_spellings_map_whether_joints_count_from_0_or_1(spelling, quantity, first):
    names = [spelling.format(first + joint) for joint in range(6)]
    assert channels(names) == ([f"{quantity}.{joint}" for joint in range(1, 7)] if quantity else names)


def test_a_left_out_first_joint_does_not_shift_the_others():
    assert channels(["actual_q_1", "actual_q_2"]) == ["position.2", "position.3"]
    assert channels(["Current_J0", "Current_J1", "Temperature_J1"]) == ["current.1", "current.2", "temperature.2"]


def test_a_four_joint_arm_counted_from_1_is_not_taken_for_a_recorder_with_joints_left_out():
    names = [f"{field}_{joint}" for field in ("actual_q", "actual_current") for joint in range(1, 5)]
    assert channels(names) == [f"{field}.{joint}" for field in ("position", "current") for joint in range(1, 5)]


def test_the_teach_pendants_names_are_joints_and_its_wrists_no_arm_of_their_own():
    joints = ["Base", "Shoulder", "Elbow", "Wrist 1", "Wrist 2", "Wrist 3"]
    assert channels([f"{joint} current" for joint in joints]) == [f"current.{joint}" for joint in range(1, 7)]
    assert arm_joints(joints) == []


def test_the_better_of_two_names_wins_and_the_other_keeps_its_own():
    assert channels(["motor_position_1", "joint_position_1"]) == ["motor_position_1", "position.1"]


def test_arrays_expand_to_channels():
    def array_channels(name, length):
        return tuple(channels([f"{name}_{index}" for index in range(length)]))

    assert array_channels("joint_temperatures", 2) == ("temperature.1", "temperature.2")
    assert array_channels("payload_cog", 3) == ("payload_centre.x", "payload_centre.y", "payload_centre.z")
    assert array_channels("actual_TCP_force", 2) == ("actual_TCP_force_0", "actual_TCP_force_1")


@pytest.mark.parametrize(
    ("name", "theirs", "ours"),
    [
        ("q1 [deg]", 180, math.pi),
        ("q1_deg", 90, math.pi / 2),
        ("Speed J1 (°/s)", 180, math.pi),
        ("vel_1_deg_s", 180, math.pi),
        ("speed1 [rpm]", 30, math.pi),
        ("current1 in mA", 1500, 1.5),
        ("current1 [0.1 A]", 15, 1.5),
        ("temp1 [°F]", 212, 100),
        ("temp1 [K]", 273.15, 0),
        ("torque1 [N·m]", 2, 2),
    ],
)
def test_units_in_names_convert(name, theirs, ours):
    (signal,) = map_names([name])
    assert signal.channel.endswith(".1")
    assert theirs * signal.scale + signal.offset == pytest.approx(ours)


def test_a_current_in_percent_is_not_taken_for_amperes():
    assert channels(["current1 [%]"]) == ["current1 [%]"]
    assert map_names(["current1 [%]"], {"current": "0.2 A"})[0].scale == 0.2


def test_effort_declared_in_amperes_is_current():
    assert channels(["effort1"], effort="A") == ["current.1"]


def test_a_unit_of_another_quantity_is_refused():
    with pytest.raises(InputError, match=r"'mm' is not a unit of position.1"):
        conversion("position.1", "mm")


@pytest.mark.parametrize(
    "arm",
    [
        [f"ur_{name}_joint" for name in UR_JOINTS],
        [f"panda_joint{joint}" for joint in range(1, 8)],
        [f"fr3_joint{joint}" for joint in range(1, 8)],
        [f"j2n6s300_joint_{joint}" for joint in range(1, 7)],
        [f"joint_{joint}_{letter}" for joint, letter in enumerate("slurbt", 1)],
        [f"joint_{letter}" for letter in "slurbt"],
        [f"joint_a{joint}" for joint in range(1, 7)],
    ],
)
def test_ros_joints_are_ordered_from_base_to_tool_without_the_gripper(arm):
    assert arm_joints(sorted([*arm, "finger_joint1", "finger_joint2"], reverse=True)) == arm


def test_two_arms_or_unknown_names_give_no_order():
    assert arm_joints([f"{side}_joint{joint}" for side in ("left", "right") for joint in (1, 2, 3)]) == []
    assert arm_joints(["pan", "tilt", "roll"]) == []
