"""What a user can say about a file that the file does not say itself."""

import codecs
import re
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, field_validator

SKIPPED = "_"
_REPEATED = re.compile(r"(.+?)\[([0-9]{1,4})\](.*)")


class ReadOptions(BaseModel):
    """How to read a recording. A file with usual headings needs none of these."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    columns: str | None = Field(
        default=None,
        description="the columns of a file with no usable header, as in time,position[6],velocity[6],current[6]; "
        "_ skips one, and further columns are ignored",
    )
    units: dict[str, str] = Field(
        default_factory=dict, description="units by quantity or heading, as in position=deg, current=mA or time=ms"
    )
    degrees: bool = Field(default=False, description="angles are in degrees, and speeds in degrees a second")
    time_column: str | None = Field(default=None, description="the heading of the column that holds the time")
    rate: float | None = Field(default=None, ge=1e-4, le=1e6, description="rows a second, in place of a time column")
    start: AwareDatetime | None = Field(
        default=None, description="when the first row was recorded, as in 2026-03-01T08:00:00Z"
    )
    timezone: str | None = Field(default=None, description="the zone of dates that name none, as in Europe/Berlin")
    date_order: Literal["dmy", "mdy", "ymd"] | None = Field(default=None, description="how to read 01/02/2026")
    decimal: Literal["point", "comma"] | None = Field(default=None, description="the decimal mark in 1,234")
    encoding: str = Field(default="utf-8-sig", description="a text file's encoding, if it is not UTF-8")
    sheet: str | None = Field(default=None, description="the workbook's sheet")
    topic: str | None = Field(default=None, description="the bag's topic of JointState messages")
    joints: str | None = Field(
        default=None, description="the arm's ROS joint names from base to tool, as in waist,shoulder,elbow"
    )

    @property
    def decimal_mark(self) -> str | None:
        return {"point": ".", "comma": ",", None: None}[self.decimal]

    @field_validator("units", mode="before", json_schema_input_type=str)
    @classmethod
    def _pairs(cls, units: object) -> object:
        if not isinstance(units, str):
            return units
        pairs = [pair.rpartition("=") for pair in units.split(",") if pair]
        if not all(name.strip() and unit.strip() for name, _, unit in pairs):
            raise ValueError("write NAME=UNIT, as in position=deg,time=ms")
        return {name.strip(): unit.strip() for name, _, unit in pairs}

    @field_validator("columns")
    @classmethod
    def _expands(cls, columns: str | None) -> str | None:
        if columns is not None:
            expand_columns(columns)
        return columns

    @field_validator("start")
    @classmethod
    def _is_storable(cls, start: AwareDatetime | None) -> AwareDatetime | None:
        if start and not 1970 <= start.year < 2200:
            raise ValueError("the year must be from 1970 to 2199")
        return start

    @field_validator("timezone")
    @classmethod
    def _is_a_zone(cls, zone: str | None) -> str | None:
        try:
            return zone and ZoneInfo(zone).key
        except KeyError, ValueError, OSError:
            raise ValueError("not a time zone: use a name such as Europe/Berlin or UTC") from None

    @field_validator("encoding")
    @classmethod
    def _is_an_encoding(cls, encoding: str) -> str:
        try:
            "".encode(codecs.lookup(encoding).name)
        except LookupError:
            raise ValueError("not an encoding: use a name such as cp1252 or utf-16") from None
        return encoding


def expand_columns(columns: str) -> list[str]:
    """`time,current[2] (mA)` gives `time`, `current.1 (mA)` and `current.2 (mA)`."""
    from jointwatch.frames import MAX_CHANNELS  # not above, since `--help` would wait for NumPy

    names: list[str] = []
    for entry in (part.strip() for part in columns.split(",")):
        match = _REPEATED.fullmatch(entry)
        if not entry or entry.count("[") != entry.count("]") or (match and not int(match[2])):
            raise ValueError(f"cannot read {entry!r}: write names and counts, as in time,position[6],current[6]")
        if match:
            numbers = range(1, int(match[2]) + 1)
            names += [SKIPPED if match[1] == SKIPPED else f"{match[1]}.{number}{match[3]}" for number in numbers]
        else:
            names.append(entry)
        if len(names) > MAX_CHANNELS:
            raise ValueError(f"names more than {MAX_CHANNELS} columns")
    return names
