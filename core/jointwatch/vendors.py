"""Vendors' names and units, mapped to our channels: the one table for connectors and file readers."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from jointwatch.channels import JOINT_UNITS, ROBOT_UNITS, split, unit_of
from jointwatch.errors import InputError

# Spellings are compared in lower case, without separators or the joint's number. Where a source has two for one
# channel, the earlier wins and the other keeps its own name.
_WORDS = {
    "position": "position positions q pos angle angles theta",
    "velocity": "velocity velocities qd dq qdot vel speed speeds omega",
    "acceleration": "acceleration qdd ddq acc",
    "current": "current currents iq cur curr i",
    "torque": "torque torques moment tau trq effort efforts",
    "temperature": "temperature temperatures temp",
    "voltage": "voltage voltages volt",
}
_MEASURED = "actual act measured meas feedback fb"
_TARGET = "target desired des commanded command cmd reference ref setpoint set"
_OWNERS = ("", "joint", "axis", "supply", "motor")
_JOINT_MARKS = ("", "joint", "axis", "jnt", "ax", "j", "a", "t")
_BARE_POSITIONS = ("joint", "axis", "j", "a", "axisact", "axisactmeas")
_FRANKA = {"q_d": "targetq", "dq_d": "targetdq", "ddq_d": "targetddq", "tau_j_d": "targettau"}
"""In libfranka a trailing `_d` means desired, while everywhere else `qd` is a velocity."""

_RECORDER = re.compile(r"(actual|target)_(qd{0,2}|moment)_\d|(actual_current|joint_temperatures)_\d")
"""Universal Robots' recorder, whose `actual_q_1` is the second joint even where the first was left out."""

_ROBOT_NAMES = {
    **{name: name for name in ROBOT_UNITS},
    "safety_status": "safety_mode",
    "runtime_state": "program_state",
    "payload_cog_0": "payload_centre.x",
    "payload_cog_1": "payload_centre.y",
    "payload_cog_2": "payload_centre.z",
}

UR_JOINTS = ("shoulder_pan", "shoulder_lift", "elbow", "wrist_1", "wrist_2", "wrist_3")
_PENDANT_JOINTS = re.compile(r"(base)|(shoulder)|(elbow)|(wrist.?1)|(wrist.?2)|(wrist.?3)", re.IGNORECASE)
_NAMED_ARMS = (
    UR_JOINTS,
    ("shoulder_pan", "shoulder_lift", "upperarm_roll", "elbow_flex", "forearm_roll", "wrist_flex", "wrist_roll"),
    ("waist", "shoulder", "elbow", "forearm_roll", "wrist_angle", "wrist_rotate"),
    ("waist", "shoulder", "elbow", "wrist_angle", "wrist_rotate"),
    tuple(f"joint_{letter}" for letter in "sleurbt"),
    tuple(f"joint_{letter}" for letter in "slurbt"),
)
"""The arms whose ROS joints have names instead of numbers, from base to tool."""
_NOT_ARM = re.compile(r"finger|grip|knuckle|hand|jaw|wheel|caster|robotiq|thumb", re.IGNORECASE)

_ANGLES = {
    **dict.fromkeys(("rad", "radian", "radians"), 1.0),
    **dict.fromkeys(("deg", "degree", "degrees", "°"), math.pi / 180),
    **dict.fromkeys(("rev", "turn", "turns"), math.tau),
    "mrad": 1e-3,
    "mdeg": math.pi / 180_000,
}
_SCALES = {
    "rad": _ANGLES,
    "rad/s": {f"{angle}/{second}": scale for angle, scale in _ANGLES.items() for second in ("s", "sec")}
    | {"rpm": math.tau / 60, "1/min": math.tau / 60},
    "rad/s²": {f"{angle}/{squared}": scale for angle, scale in _ANGLES.items() for squared in ("s²", "s2", "s/s")},
    "A": {"a": 1.0, "amp": 1.0, "amps": 1.0, "ma": 1e-3},
    "Nm": {"nm": 1.0, "ncm": 1e-2, "nmm": 1e-3, "mnm": 1e-3, "knm": 1e3, "kgfm": 9.80665, "lbfft": 1.3558179483314},
    "°C": dict.fromkeys(("°c", "c", "degc", "celsius", "k", "kelvin"), 1.0)
    | dict.fromkeys(("°f", "f", "degf", "fahrenheit"), 5 / 9),
    "V": {"v": 1.0, "mv": 1e-3},
    "kg": {"kg": 1.0, "g": 1e-3, "lb": 0.45359237},
    "m": {"m": 1.0, "cm": 1e-2, "mm": 1e-3},
    "": {"": 1.0, "-": 1.0, "%": 1e-2},
}
_OFFSETS = dict.fromkeys(("k", "kelvin"), -273.15) | dict.fromkeys(("°f", "f", "degf", "fahrenheit"), -160 / 9)

_LONGEST_NAME = 200
_BRACKETED_UNIT = re.compile(r"(.*?\S)[\s_]*[\[({\uff08]\s*((?:\d[\d.e-]*\s*)?[^\d\s\])}][^\])}]*)[\])}\uff09]")
_SUFFIXED_UNIT = re.compile(r"(.+?)(?:\s+in\s+|\s*/\s+|[\s_]+)([^\s_\d]+(?:[_/](?:per_)?s(?:ec)?\^?2?)?)", re.I)
_FACTOR = re.compile(r"(-?\d+\.?\d*(?:e-?\d+)?)(?![\d/])\s*\*?(.+)")


def _squash(text: str) -> str:
    return re.sub(r"[\W_]+", "", text.casefold())


def _spellings() -> dict[str, tuple[str, int]]:
    """Each spelling's quantity and rank."""
    found: dict[str, tuple[str, int]] = {}
    for owner in _OWNERS:
        for quantity, words in _WORDS.items():
            for name, roles in ((quantity, ["", *_MEASURED.split()]), (f"target_{quantity}", _TARGET.split())):
                for role in roles if name in JOINT_UNITS else ():
                    for word in words.split():
                        for spelling in (role + owner + word, owner + role + word, owner + word + role):
                            found.setdefault(spelling, (name, len(found)))
    return found | dict.fromkeys(_BARE_POSITIONS, ("position", len(found)))


_SPELLINGS = _spellings()
_ROBOT_SPELLINGS = {_squash(name): (channel, rank) for rank, (name, channel) in enumerate(_ROBOT_NAMES.items())}


@dataclass(frozen=True, slots=True)
class Signal:
    """What a source's name means. Our value is theirs times `scale`, plus `offset`."""

    source: str
    channel: str
    unit: str
    """The unit after conversion: ours, or for another channel whatever the source said."""
    declared: str = ""
    """The unit that the name or the user gave, if any."""
    scale: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, slots=True)
class _Match:
    quantity: str
    rank: int
    number: int | None
    unit: str


def conversion(channel: str, unit: str) -> tuple[float, float]:
    """The scale and offset from `unit` to that of one of our channels or quantities.

    A unit may carry a factor, as in `0.01 deg`. A channel that is not ours is left as it is.
    """
    if not unit or not (channel in JOINT_UNITS or channel in ROBOT_UNITS or split(channel)[1]):
        return 1.0, 0.0
    ours = JOINT_UNITS.get(channel) or unit_of(channel)
    if found := _conversion(ours, unit):
        return found
    raise InputError(f"{unit!r} is not a unit of {channel}: use one of {', '.join(list(_SCALES[ours])[:12])}")


def _conversion(ours: str, unit: str) -> tuple[float, float] | None:
    factor, unit = 1.0, unit.casefold().strip()
    if match := _FACTOR.fullmatch(unit):
        factor, unit = float(match[1]), match[2]
    unit = re.sub(r"[\s.·*^]|(?<=\w)-", "", re.sub(r"_per_|_(?=s)", "/", unit)).replace("º", "°").replace("℃", "°c")
    return (factor * _SCALES[ours][unit], _OFFSETS.get(unit, 0.0)) if unit in _SCALES[ours] else None


def is_unit(text: str) -> bool:
    return any(_conversion(ours, text) for ours in _SCALES)


def split_unit(name: str) -> tuple[str, str]:
    """`q1 [deg]` gives ("q1", "deg"); a name with no unit in brackets gives (itself, "")."""
    match = _BRACKETED_UNIT.fullmatch(name.strip()) if len(name) <= _LONGEST_NAME else None
    return (match[1], match[2].strip()) if match else (name.strip(), "")


def map_names(names: Sequence[str], units: Mapping[str, str] | None = None) -> list[Signal]:
    """Map all of a source's names at once: only together do they show whether joints count from 0 or 1.

    `units` is keyed by source name, channel or quantity; `position` covers `target_position` too. A name that is
    not recognised, or whose own unit cannot be converted (a current in %), stays a channel of that name.
    """
    units = {key.casefold(): unit for key, unit in (units or {}).items()}
    numbered = _number_named_joints(names)
    matches = {name: match for name in names if (match := _recognise(numbered[name]))}
    first = _first_numbers(matches)
    signals: dict[str, Signal] = {}
    taken: dict[str, str] = {}
    for name, match in sorted(matches.items(), key=lambda item: item[1].rank):
        joint = "" if match.number is None else f".{match.number + 1 - first[match.quantity]}"
        quantity = match.quantity
        effort = "effort" if "effort" in name.casefold() else quantity
        keys = (name, split_unit(name)[0], quantity + joint, effort, quantity, quantity.removeprefix("target_"))
        given = next((units[key.casefold()] for key in keys if key.casefold() in units), "")
        unit = given or match.unit
        if effort == "effort" and _conversion("A", unit):
            quantity = quantity.replace("torque", "current")
        channel = quantity + joint
        if unit and not given and not _conversion(unit_of(channel), unit):
            continue
        if channel not in taken:
            taken[channel] = name
            signals[name] = Signal(name, channel, unit_of(channel), unit, *conversion(channel, unit))
        elif matches[taken[channel]].rank == match.rank and taken[channel].casefold() == name.casefold():
            raise InputError(f"both {taken[channel]!r} and {name!r} mean {channel}")
    return [signals.get(name) or _foreign(name, units, name in matches) for name in names]


def _number_named_joints(names: Sequence[str]) -> dict[str, str]:
    """`Elbow current` becomes `j3 current`, in a source that has all six of the teach pendant's names."""
    if len({match.lastindex for name in names if (match := _PENDANT_JOINTS.search(name))}) < len(UR_JOINTS):
        return {name: name for name in names}
    return {name: _PENDANT_JOINTS.sub(lambda match: f"j{match.lastindex}", name) for name in names}


def _foreign(name: str, units: Mapping[str, str], resembles_ours: bool) -> Signal:
    bare, unit = split_unit(name)
    unit = units.get(name.casefold()) or units.get(bare.casefold(), unit)
    return Signal(name, name.strip() if resembles_ours else bare, unit, unit)


def _recognise(name: str) -> _Match | None:
    bare, unit = split_unit(name)
    if len(name) > _LONGEST_NAME:
        return None
    if match := _look_up(bare, unit):
        return match
    suffixed = None if unit else _SUFFIXED_UNIT.fullmatch(bare)
    if suffixed and (match := _look_up(suffixed[1], suffixed[2])):
        return match if _conversion(JOINT_UNITS.get(match.quantity) or unit_of(match.quantity), match.unit) else None
    return None


def _look_up(name: str, unit: str) -> _Match | None:
    if known := _ROBOT_SPELLINGS.get(_squash(name)):
        return _Match(*known, None, unit)
    parts = re.fullmatch(r"(\D*)([0-9]{1,2})(\D*)", name.casefold())
    if not parts or int(parts[2]) > 32:
        return None
    before, after = _squash(_FRANKA.get(parts[1].strip("_[. "), parts[1])), _squash(parts[3])
    for mark in _JOINT_MARKS:
        known = _SPELLINGS.get(before.removesuffix(mark) + after)
        # `T` marks only a temperature's joint, and a lone `A` after a number is more likely amperes.
        if known and (mark != "t" or known[0] == "temperature") and (before or len(after) > 1):
            return _Match(*known, int(parts[2]), unit)
    return None


def _first_numbers(matches: Mapping[str, _Match]) -> dict[str, int]:
    """For each quantity, the number that the source gives to the first joint."""
    names: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for name, match in matches.items():
        if match.number is not None:
            names[match.quantity][match.number] = split_unit(name)[0].casefold()
    last_from_0 = max((max(found) for found in names.values() if 0 in found), default=0)
    first = {}
    for quantity, found in names.items():
        last = max(found)
        is_whole_arm = len(found) == last >= 4
        if split(found[last])[1]:
            from_0 = False
        elif _RECORDER.fullmatch(found[last]) and not is_whole_arm:
            from_0 = last <= 5
        else:
            from_0 = last <= last_from_0
        first[quantity] = 0 if from_0 or 0 in found else 1
    return first


def arm_joints(names: Sequence[str]) -> list[str]:
    """An arm's joints from base to tool, out of ROS joint names in any order. Empty if the names do not tell."""
    for arm in _NAMED_ARMS:
        found = [[name for name in names if name.removesuffix("_joint").endswith(part)] for part in arm]
        if all(found):
            return [candidates[0] for candidates in found] if max(map(len, found)) == 1 else []
    families: defaultdict[str, dict[int, str]] = defaultdict(dict)
    for name in names:
        if (match := re.fullmatch(r"(.*?)([0-9]{1,3})(\D*)", name)) and not _NOT_ARM.search(name):
            families[match[1]][int(match[2])] = name
    arms = [joints for joints in families.values() if len(joints) >= 3] or list(families.values())
    others = sum(not _NOT_ARM.search(name) for name in names) - sum(map(len, arms))
    if len(arms) != 1 or others >= len(arms[0]) or min(arms[0]) > 1 or max(arms[0]) - min(arms[0]) >= len(arms[0]):
        return []
    return [name for _, name in sorted(arms[0].items())]
