"""Joints that are named, as in ROS's JointState messages and the tables exported from them."""

import re
from datetime import UTC, datetime

import polars as pl

from jointwatch.channels import split
from jointwatch.errors import InputError
from jointwatch.files.grid import Grid, check_size, some
from jointwatch.files.numbers import to_floats
from jointwatch.files.options import ReadOptions
from jointwatch.tables import SECOND
from jointwatch.vendors import UR_JOINTS, arm_joints, map_names, split_unit

FIELDS = ("position", "velocity", "effort")
_FIELD = f"(?P<field>{'|'.join(FIELDS)})"
_OF_JOINT = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (rf"(?P<joint>.+?)(?P<mark>[/._ ]){_FIELD}", rf"{_FIELD}(?P<mark>[/._ ])(?P<joint>.+)")
]
_IN_SLOT = re.compile(rf"(?:.*[/._])?(name|{'|'.join(FIELDS)})[._\[]?([0-9]{{1,4}})\]?", re.IGNORECASE)
_STAMP = re.compile(r"stamp(?:[/._]secs?)?$", re.IGNORECASE)
_LARGEST_UR_CURRENT = 40.0
_WALL_CLOCK_S = datetime(2010, 1, 1, tzinfo=UTC).timestamp()
"""A simulator's clock counts from 0."""
_TORQUE_SINCE_S = datetime(2025, 7, 1, tzinfo=UTC).timestamp()
"""Until after this day, Universal Robots' ROS 2 driver sent only currents."""


def number_joints(grid: Grid, options: ReadOptions) -> dict[str, str]:
    """Spell headings like `elbow_joint/position` by number, as `position.3`, and keep only the arm's rows."""
    _follow_names(grid)
    headings = [column.name for column in grid.columns]
    matches = {name: match for name in headings for form in _OF_JOINT if (match := form.fullmatch(split_unit(name)[0]))}
    arm = _find_arm(matches, headings, options)
    if not arm:
        return {}
    ours = [column for column in grid.columns if column.name in matches and matches[column.name]["joint"] in arm]
    efforts = [column for column in ours if matches[column.name]["field"].casefold() == "effort"]
    currents = {column.name for column in efforts} if _are_currents(efforts, arm, grid, options) else set()
    spellings = {}
    for heading, match in matches.items():
        if match["joint"] in arm:
            unit = "A" if heading in currents else split_unit(heading)[1]
            spellings[heading] = f"{match['field']}.{arm.index(match['joint']) + 1}" + f" [{unit}]" * bool(unit)
        elif _is_ours(heading):
            spellings[heading] = f"other/{heading}"

    # A gripper's driver often publishes messages of its own on the arm's topic.
    of_arm = pl.select(pl.any_horizontal(column.is_not_null() for column in ours)).to_series()
    others = [column.is_not_null() for column in grid.columns if column.name in matches]
    foreign = pl.select(pl.any_horizontal(others)).to_series() & ~of_arm
    if foreign.any():
        grid.notes.append(f"Left out {foreign.sum():,} {grid.word}s that are only about other joints.")
        grid.columns, grid.numbers = [column.filter(~foreign) for column in grid.columns], grid.numbers.filter(~foreign)
    return spellings


def _follow_names(grid: Grid) -> None:
    """In an export, `position2` belongs to whichever joint `name2` names in that row."""
    found = {(m[1].casefold(), int(m[2])): column for column in grid.columns if (m := _IN_SLOT.fullmatch(column.name))}
    names = {slot: column for (field, slot), column in found.items() if field == "name" and column.dtype == pl.String}
    if not names or len(names) == len(found):
        return
    grid.columns = [column for column in grid.columns if not _IN_SLOT.fullmatch(column.name)]
    joints = pl.concat([column.unique(maintain_order=True) for column in names.values()])
    joints = joints.drop_nulls().unique(maintain_order=True)
    check_size(len(grid.numbers), len(FIELDS) * len(joints))
    for field in FIELDS:
        slots = {slot: to_floats(found[field, slot], grid) for slot in names if (field, slot) in found}
        for joint in joints if slots else ():
            values = pl.coalesce(pl.when(names[slot] == joint).then(column) for slot, column in slots.items())
            grid.columns.append(pl.select(values).to_series().alias(f"{joint}/{field}"))


def _find_arm(matches: dict[str, re.Match[str]], headings: list[str], options: ReadOptions) -> list[str]:
    joints = list(dict.fromkeys(match["joint"] for match in matches.values()))
    if options.joints:
        return [_find_joint(name.strip(), joints) for name in options.joints.split(",")]
    paths = {heading for heading, match in matches.items() if match["mark"] == "/"}
    numbered = [signal for signal in map_names([*set(headings) - paths]) if split(signal.channel)[1]]
    if any(signal.source in matches or signal.channel.startswith("position") for signal in numbered):
        return []
    by_case = {joint.casefold(): joint for joint in joints}
    arm = [by_case[joint] for joint in arm_joints(list(by_case))]
    if paths and not arm:
        raise InputError(f"the joint names ({some(joints)}) do not show one arm's order: list them with --joints")
    return arm


def _find_joint(name: str, joints: list[str]) -> str:
    found = [joint for joint in joints if joint == name] or [joint for joint in joints if joint.endswith(f"/{name}")]
    if len(found) != 1:
        raise InputError(f"--joints names {name!r}, but the file's joints are {some(joints) or 'not named'}")
    return found[0]


def _is_ours(heading: str) -> bool:
    return bool(split(map_names([heading])[0].channel)[1])


def _are_currents(efforts: list[pl.Series], arm: list[str], grid: Grid, options: ReadOptions) -> bool:
    """Universal Robots' drivers long gave motor current as effort. Simulators, and newer ROS 2 drivers, give torque."""
    is_ur = len(arm) == len(UR_JOINTS) and all(a in b.casefold() for a, b in zip(UR_JOINTS, arm, strict=True))
    declared = {"effort", "torque"} & {name.casefold() for name in options.units}
    if not (is_ur and efforts) or declared or any(split_unit(column.name)[1] for column in efforts):
        return False
    sizes = [to_floats(column, grid).fill_nan(None).abs() for column in efforts]
    if max(size.quantile(0.99) or 0 for size in sizes) > _LARGEST_UR_CURRENT:
        return False
    if any((size > 0).any() for size in sizes) and not _is_from_a_driver_of_currents(grid):
        raise InputError(
            "a Universal Robots arm's effort may be current or torque, and this file does not show which: give "
            "--units effort=A (the driver's use_currents_as_efforts, or PolyScope before 5.23) or --units effort=Nm "
            "(newer ROS 2 drivers, or a simulator)"
        )
    grid.notes.append("Effort was read as current, as Universal Robots' driver gave it: --units effort=Nm if not.")
    return True


def _is_from_a_driver_of_currents(grid: Grid) -> bool:
    """Whether the stamps are a real arm's, and under ROS 1 or older than any driver that sends torque."""
    column = next((column for column in grid.columns if _STAMP.search(split_unit(column.name)[0])), None)
    if column is None:
        return False
    is_ros1 = grid.is_ros1 or column.name == "field.header.stamp"  # as `rostopic echo -p` calls it
    in_ns = is_ros1 or split_unit(column.name)[1] == "ns"
    seconds = (to_floats(column, grid).quantile(0.5) or 0) / (SECOND if in_ns else 1)
    return seconds > _WALL_CLOCK_S and (is_ros1 or seconds < _TORQUE_SINCE_S)
