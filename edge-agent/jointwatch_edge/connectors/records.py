"""Named values into a stream, for MQTT, TCP and Modbus: which field is the time, and which are channels."""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from math import inf, nan
from operator import itemgetter
from typing import Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from pydantic import Field

from jointwatch.errors import InputError
from jointwatch.files.timeunits import TIME_UNITS, clock_unit
from jointwatch.tables import SECOND
from jointwatch.vendors import Signal
from jointwatch_edge.clock import UptimeClock
from jointwatch_edge.connectors.documents import Record
from jointwatch_edge.connectors.mapping import MappedOptions, is_ours
from jointwatch_edge.connectors.naming import as_given, by_name
from jointwatch_edge.stream import Stream

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_EARLIEST_S, _LATEST_S = 10**9, 4 * 10**9  # 2001 to 2096, so no number is a date in two units
_DATE_UNITS = (SECOND, 1_000_000, 1_000, 1)
_LONGEST_UPTIME_S = 1e9
_DISORDER_S = 1.0
_MAX_LAYOUTS = 1_024
_WORDS = {"true": 1.0, "false": 0.0, "": nan}


class RecordOptions(MappedOptions):
    time: str | None = Field(default=None, description="The field with the time, or `arrival`. Else found by its name.")
    time_unit: Literal["s", "ms", "us", "ns"] | None = Field(default=None, description="Of a time that is an uptime.")
    time_zone: ZoneInfo | None = Field(default=None, description="Of dates that name none.")
    changes_only: bool = Field(default=False, description="Whether a value holds until the source sends another.")


@dataclass(slots=True)
class _Layout:
    """What to do with records that have these fields."""

    channels: tuple[str, ...]
    pick: Callable[[Sequence[Any]], Sequence[Any]]
    clock: int | None
    dated: bool = False


class _Row(NamedTuple):
    uptime_s: float
    channels: tuple[str, ...]
    values: list[float]


class Recorder:
    """Kept across connections, so that an uptime stays tied to UTC."""

    def __init__(self, options: RecordOptions, *, may_rename: bool = False) -> None:
        """With `may_rename`, the fields of a new connection take their channels over from those of earlier ones."""
        self.by_arrival = True
        """Whether the newest record had no time of its own, so that the next should be read the moment it comes."""
        self._options, self._may_rename = options, may_rename
        self._earlier: set[str] = set()
        """Fields that this connection has not sent."""
        self._clock, self._highest_s = UptimeClock(), -inf
        self._signals: dict[str, Signal] = {}
        self._layouts: dict[tuple[str, ...], _Layout] = {}
        self._unfound = set(options.signals)
        self._notes: dict[str, str] = {}
        self._unreadable = 0

    def begin(self, stream: Stream) -> None:
        self._stream = stream
        self._clock.reconnected()
        if self._may_rename:
            self._earlier = set(self._signals)
            self._layouts.clear()

    def add(self, records: Iterable[Record | InputError]) -> None:
        """All that has just arrived. A record that could not be read, or cannot be used, is counted and noted."""
        counted: list[_Row] = []
        for record in records:
            try:
                if isinstance(record, InputError):
                    raise record
                self._add(*record, counted)
            except InputError as error:
                self._leave_out(error)
        if counted:
            self._add_by_uptime(counted)

    def note(self, topic: str, text: str) -> None:
        if self._notes.get(topic, "") != text:
            self._notes[topic] = text
            self._stream.note = "; ".join(filter(None, self._notes.values()))

    def _leave_out(self, error: InputError) -> None:
        self._unreadable += 1
        self._stream.counts.bad_values += 1
        self.note("unreadable", f"{self._unreadable:,} record(s) left out, the last because {error}")

    def _add(self, paths: tuple[str, ...], values: Sequence[Any], counted: list[_Row]) -> None:
        layout = self._layouts.get(paths) or self._lay_out(paths, values)
        if not layout.channels:
            return
        try:
            row = list(map(float, layout.pick(values)))
        except TypeError, ValueError, OverflowError:
            numbers = list(map(_number, layout.pick(values)))
            self._stream.counts.bad_values += numbers.count(None)
            row = [nan if number is None else number for number in numbers]
        given = None if layout.clock is None else values[layout.clock]
        if time_ns := self._date(given):
            self._stream.add_row(time_ns, layout.channels, row)
        elif (uptime_s := self._uptime(given)) is not None:
            counted.append(_Row(uptime_s, layout.channels, row))
        elif layout.dated:
            raise InputError(f"its time is {given!r:.40}")
        else:
            self.by_arrival = True
            self.note("time", self._why_undated(paths, layout.clock))
            self._stream.add_row(time.time_ns(), layout.channels, row)
            return
        if not layout.dated:
            self.note("time", "")
        layout.dated, self.by_arrival = True, False

    def _why_undated(self, paths: tuple[str, ...], clock: int | None) -> str:
        if clock is not None:
            return f"dated on arrival, as `{paths[clock]}` is no UTC time: give `time_unit` or `time_zone`"
        if self._options.time == "arrival":
            return ""
        return "dated on arrival, as " + (
            f"there is no `{self._options.time}`" if self._options.time else "no time was found"
        )

    def _date(self, given: Any) -> int | None:
        if type(given) is str:
            given = _parse_time(given)
        if type(given) in (int, float):
            for unit in _DATE_UNITS:
                if _EARLIEST_S * SECOND <= given * unit < _LATEST_S * SECOND and self._may_count_in(unit):
                    # A float of this size holds microseconds, and no more.
                    return int(given * unit) if type(given) is int else round(given * (unit / 1_000)) * 1_000
        elif type(given) is datetime and (zone := given.tzinfo or self._options.time_zone):
            return since_1970(given.replace(tzinfo=zone))
        return None

    def _may_count_in(self, unit: int) -> bool:
        return self._options.time_unit is None or TIME_UNITS[self._options.time_unit] == unit

    def _uptime(self, given: Any) -> float | None:
        if self._options.time_unit is None or (number := _number(given)) is None:
            return None
        seconds = number * TIME_UNITS[self._options.time_unit] / SECOND
        return seconds if abs(seconds) < _LONGEST_UPTIME_S else None

    def _add_by_uptime(self, rows: list[_Row]) -> None:
        """A step back of under a second is disorder, and a longer one a restart."""
        uptimes = np.array([row.uptime_s for row in rows])
        for run in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(uptimes) < -_DISORDER_S) + 1):
            own = uptimes[run]
            rising = np.maximum.accumulate(own)
            if own[0] >= self._highest_s - _DISORDER_S:
                rising = np.maximum(rising, self._highest_s)
            self._highest_s = rising[-1]
            times, jump = self._clock.to_utc(rising)
            if jump:
                self._stream.restart(jump)
            for index, time_ns in zip(
                run, (times - np.rint((rising - own) * SECOND).astype(np.int64)).tolist(), strict=True
            ):
                try:
                    self._stream.add_row(time_ns, rows[index].channels, rows[index].values)
                except InputError as error:
                    self._leave_out(error)

    def _lay_out(self, paths: tuple[str, ...], values: Sequence[Any]) -> _Layout:
        clock = self._find_clock(paths, values)
        fields = {path: index for index, path in enumerate(paths) if index != clock}
        if self._options.signals:
            signals, found = as_given(list(fields), self._options)
            self._unfound -= found
            self.note("signals", f"no field yet for {', '.join(sorted(self._unfound))}" if self._unfound else "")
        else:
            signals = self._by_name({path: values[index] for path, index in fields.items()})
        self._stream.describe(list(signals.values()))
        if len(self._layouts) >= _MAX_LAYOUTS:
            self._layouts.clear()
        picked = [fields[path] for path in signals]
        pick = itemgetter(*picked) if len(picked) > 1 else lambda values: [values[index] for index in picked]
        self._layouts[paths] = _Layout(tuple(signal.channel for signal in signals.values()), pick, clock)
        return self._layouts[paths]

    def _by_name(self, fields: dict[str, Any]) -> dict[str, Signal]:
        self._earlier -= fields.keys()
        if self._earlier and self._is_contested(fields):
            own = [path for path in self._signals if path not in self._earlier]
            self._signals, self._earlier = by_name(own, self._options), set()
            self._layouts.clear()
        if not fields.keys() <= self._signals.keys():
            before, self._signals = self._signals, by_name({**self._signals, **fields}, self._options)
            if any(self._signals[path] != signal for path, signal in before.items()):
                self._layouts.clear()
                self._stream.gap("new fields changed the meaning of earlier ones: fix them with `signals`")
        signals = {path: self._signals[path] for path in fields}
        return {path: s for path, s in signals.items() if is_ours(s.channel) or _number(fields[path]) is not None}

    def _is_contested(self, fields: dict[str, Any]) -> bool:
        """Whether other known fields keep any of these from the channel that it would be."""
        alone = by_name(fields, self._options)
        try:
            together = by_name({**self._signals, **fields}, self._options)
        except InputError:
            return True
        return any(is_ours(alone[path].channel) and not is_ours(together[path].channel) for path in fields)

    def _find_clock(self, paths: tuple[str, ...], values: Sequence[Any]) -> int | None:
        if wanted := self._options.time:
            ending = "." + wanted.removeprefix("$.")
            found = [index for index, path in enumerate(paths) if f".{path}".endswith(ending) and wanted != "arrival"]
        else:
            found = [index for index, path in enumerate(paths) if clock_unit(path.rpartition(".")[2]) is not None]
        return min(found, key=lambda index: (not self._date(values[index]), paths[index].count(".")), default=None)


def since_1970(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND * 1_000


def _number(value: Any) -> float | None:
    """NaN where the source says that it has no value, and None where what it says is no number."""
    try:
        return nan if value is None else float(value)
    except TypeError, ValueError, OverflowError:
        return _WORDS.get(value.strip().lower()) if isinstance(value, str) else None


def _parse_time(text: str) -> int | float | datetime | None:
    parsers: tuple[Callable[[str], int | float | datetime], ...] = (int, float, datetime.fromisoformat)
    for parse in parsers:
        with suppress(ValueError):
            return parse(text.strip())
    return None
