"""The output fields of a Universal Robots controller, and how a client's choice of them is packed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from jointwatch.channels import joint_channels
from jointwatch.states import ProgramState, RobotMode, SafetyMode
from jointwatch.tables import Floats, Table

type Version = tuple[int, ...]
DATA = ord("U")

_LAYOUTS = {
    "UINT32": (">u4", 1),
    "INT32": (">i4", 1),
    "UINT64": (">u8", 1),
    "DOUBLE": (">f8", 1),
    "VECTOR3D": (">f8", 3),
    "VECTOR6D": (">f8", 6),
    "VECTOR6INT32": (">i4", 6),
}
_NEVER = (4,)


class Field(NamedTuple):
    kind: str
    source: Callable[[Table], Floats] | float = 0.0
    """How to get it from the samples or, for what is not simulated, a constant."""
    since: tuple[Version, Version] = ((0,), (0,))
    """The first CB3 and e-Series versions that have it."""


def _joints(quantity: str, otherwise: str = "") -> Field:
    wanted, fallback = joint_channels(quantity, 6), joint_channels(otherwise, 6)

    def read(samples: Table) -> Floats:
        if wanted[0] in samples.channels:
            return samples.columns(wanted)
        return samples.columns(fallback) if otherwise else np.zeros((1, 6))

    return Field("VECTOR6D", read)


def _channels(kind: str, *channels: str) -> Field:
    return Field(kind, lambda samples: samples.columns(channels))


def _status_bits(samples: Table) -> Floats:
    powered = samples.columns(["robot_mode"]) >= RobotMode.POWER_ON
    return np.where(samples.columns(["program_state"]) == ProgramState.PLAYING, 2.0, 0.0) + powered


_SAFETY = _channels("INT32", "safety_mode")
_CENTRE = _channels("VECTOR3D", "payload_centre.x", "payload_centre.y", "payload_centre.z")
_FIELDS = {
    "timestamp": Field("DOUBLE"),
    "actual_q": _joints("position"),
    "actual_qd": _joints("velocity"),
    "actual_current": _joints("current"),
    "joint_control_output": _joints("current"),
    "joint_temperatures": _joints("temperature"),
    "target_q": _joints("target_position", "position"),
    "target_qd": _joints("target_velocity", "velocity"),
    "target_qdd": _joints("target_acceleration"),
    "target_current": _joints("target_current"),
    "target_moment": _joints("target_torque"),
    "robot_mode": _channels("INT32", "robot_mode"),
    "safety_mode": _SAFETY,
    "safety_status": _SAFETY._replace(since=((3, 10), (5, 4))),
    "runtime_state": _channels("UINT32", "program_state"),
    "robot_status_bits": Field("UINT32", _status_bits),
    "safety_status_bits": Field("UINT32", lambda s: 2.0 ** (s.columns(["safety_mode"]) - SafetyMode.NORMAL)),
    "speed_scaling": _channels("DOUBLE", "speed_scaling"),
    "target_speed_fraction": Field("DOUBLE", 1.0),
    "payload": _channels("DOUBLE", "payload")._replace(since=((3, 11), (5, 5, 1))),
    "payload_cog": _CENTRE._replace(since=((3, 11), (5, 5, 1))),
    "payload_inertia": Field("VECTOR6D", since=((3, 15), (5, 11))),
    "ft_raw_wrench": Field("VECTOR6D", since=(_NEVER, (5, 9))),
    "joint_mode": Field("VECTOR6INT32", 253),
    "actual_joint_voltage": Field("VECTOR6D", 48.0),
    "actual_tool_accelerometer": Field("VECTOR3D"),
    **{f"actual_{part}_voltage": Field("DOUBLE", 48.0) for part in ("main", "robot")},
    **{f"actual_{name}": Field("DOUBLE") for name in ("robot_current", "execution_time", "momentum")},
    **{f"{side}_TCP_{name}": Field("VECTOR6D") for side in ("actual", "target") for name in ("pose", "speed")},
    "actual_TCP_force": Field("VECTOR6D"),
    **{f"actual_digital_{way}_bits": Field("UINT64") for way in ("input", "output")},
    **{f"standard_analog_{way}{n}": Field("DOUBLE") for way in ("input", "output") for n in (0, 1)},
    **{f"output_bit_registers{bits}": Field("UINT32") for bits in ("0_to_31", "32_to_63")},
    **{
        f"output_{name}_register_{n}": Field(kind, since=((3, 4), (5,)) if n < 24 else ((3, 9), (5, 3)))
        for name, kind in (("int", "INT32"), ("double", "DOUBLE"))
        for n in range(48)
    },
}


def type_of(name: str, version: Version) -> str:
    """The type that a controller of this version answers with."""
    field = _FIELDS.get(name)
    return field.kind if field and version >= field.since[version[0] >= 5] else "NOT_FOUND"


class Recipe:
    """Packs whole blocks of samples into data packets."""

    def __init__(self, names: Sequence[str], protocol: int) -> None:
        header = [("size", ">u2"), ("type", "u1"), *[("id", "u1")] * (protocol == 2)]
        layouts = [_LAYOUTS[_FIELDS[name].kind] for name in names]
        layout = np.dtype([*header, *((str(i), code, (count,)) for i, (code, count) in enumerate(layouts))])
        self._blank = np.zeros(1, layout)
        self._blank["size"], self._blank["type"] = layout.itemsize, DATA
        if protocol == 2:
            self._blank["id"] = 1
        self._readers = []
        for place, name in enumerate(names):
            if callable(source := _FIELDS[name].source):
                self._readers.append((str(place), source))
            else:
                self._blank[str(place)] = source
        self._clocks = [str(place) for place, name in enumerate(names) if name == "timestamp"]

    def pack(self, samples: Table, uptimes: Floats) -> bytes:
        packets = self._blank.repeat(len(samples))
        for place, read in self._readers:
            packets[place] = read(samples)
        for place in self._clocks:
            packets[place] = uptimes[:, None]
        return packets.tobytes()
