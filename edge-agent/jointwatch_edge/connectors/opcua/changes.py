"""A subscription's notifications, as dated rows of channels."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from math import nan
from operator import itemgetter

from asyncua import ua
from asyncua.ua.status_codes import StatusCodes

from jointwatch.channels import JOINT_UNITS
from jointwatch.errors import InputError
from jointwatch.states import SafetyMode
from jointwatch.tables import SECOND
from jointwatch_edge.connectors.mapping import element
from jointwatch_edge.connectors.opcua.browsing import STOPS, is_array, numbers_in
from jointwatch_edge.connectors.opcua.options import OpcUaOptions
from jointwatch_edge.connectors.records import since_1970
from jointwatch_edge.stream import Stream

_OVERFLOWED = 0x480
_LONGEST_ARRAY = 64
_ON_ITS_WAY_NS = 2 * SECOND
_NO_TIME = datetime(1970, 1, 2, tzinfo=UTC)  # "none" is also sent as the year 1601


@dataclass(eq=False)
class Item:
    """One node that is wanted. It is kept across connections."""

    name: str
    """Its channel, or for an array its quantity."""
    source: str
    needs_unit: bool = False
    unit: str = ""
    channels: tuple[str, ...] = ()
    """Known once a value has come."""
    node: ua.NodeId | None = None
    """While it is monitored."""
    monitored_as: int = 0
    newest: list[float] | None = None
    """Since it was last subscribed to."""
    problem: str = ""


type _Row = tuple[int, Item, list[float]]


class Changes:
    """For one connection.

    A node's first notification carries the time of its last change, which may be days ago. What it tells is the value
    as of now. So it is dated now, by the source's clock, once later changes have shown how that clock stands.
    """

    def __init__(self, items: Sequence[Item], options: OpcUaOptions, stream: Stream) -> None:
        self.heard = False
        """Set whenever a value comes."""
        self._items, self._options, self._stream = items, options, stream
        self._lag_ns: int | None = None
        self._firsts: list[_Row] = []
        self._firsts_at = self._newest_ns = 0
        self._stops: dict[str, float] = {}

    def lose(self, item: Item) -> None:
        """Its channels must not go on holding their last values."""
        if item.channels:
            self._firsts.append((0, item, [nan] * len(item.channels)))

    def take(self, message: ua.NotificationMessage) -> None:
        now = _nanoseconds(message.PublishTime) or time.time_ns()
        firsts, changes = self._sort_out(message, now)
        if changes:
            self._lag_ns = now - max(row[0] for row in changes)
        waited = bool(self._firsts_at)
        if firsts or self._firsts:
            self._firsts, self._firsts_at = self._firsts + firsts, self._firsts_at or now
        if self._firsts and (waited or self._lag_ns is not None):
            changes = self._date_firsts(changes) + changes
        for time_ns, item, values in sorted(changes, key=itemgetter(0)):
            self._newest_ns = max(self._newest_ns, time_ns)
            self._stream.add_row(time_ns, item.channels, values)
            if item.name in STOPS.values():
                self._stops[item.name] = values[0]
                self._stream.add_row(time_ns, ("safety_mode",), [self._safety_mode()])
        # Until a while ago: a change since then may still be on its way.
        quiet_until = now - (self._lag_ns or 0) - _ON_ITS_WAY_NS
        self._stream.alive(quiet_until if not changes and 0 < self._newest_ns < quiet_until else None)

    def _sort_out(self, message: ua.NotificationMessage, now: int) -> tuple[list[_Row], list[_Row]]:
        firsts: list[_Row] = []
        changes: list[_Row] = []
        overflows, by_source = 0, self._options.clock == "source"
        for notification in message.NotificationData or ():
            for change in getattr(notification, "MonitoredItems", None) or ():
                item, value, self.heard = self._items[change.ClientHandle], change.Value, True
                overflows += bool(value.StatusCode) and value.StatusCode.value & _OVERFLOWED == _OVERFLOWED
                rows = firsts if item.newest is None else changes
                item.newest = numbers_in(value)
                if values := self._fitted(item, value, item.newest):
                    own = by_source and _nanoseconds(value.SourceTimestamp)
                    rows.append((own or _nanoseconds(value.ServerTimestamp) or now, item, values))
        if overflows:
            self._stream.counts.missed += overflows
            self._stream.gap("the server's queue overflowed")
        return firsts, changes

    def _fitted(self, item: Item, value: ua.DataValue, numbers: list[float]) -> list[float]:
        """One value for each of the item's channels."""
        status = value.StatusCode or ua.StatusCode()
        item.problem = "" if numbers else "holds no number" if status.is_good() else status.name
        if not numbers:
            self._stream.counts.bad_values += len(item.channels)
            if status.value == StatusCodes.BadNodeIdUnknown:
                item.node = None
        elif len(numbers) > len(item.channels):
            try:
                self._name_channels(item, len(numbers) if is_array(value) else None)
            except InputError as error:
                item.problem, numbers = str(error), []
        return numbers + [nan] * (len(item.channels) - len(numbers))

    def _name_channels(self, item: Item, length: int | None) -> None:
        if length is None and item.name in JOINT_UNITS:
            raise InputError(f"is one value, so name its joint, as in {item.name}.1")
        if length and length > _LONGEST_ARRAY:
            raise InputError(f"is an array of over {_LONGEST_ARRAY} values")
        item.channels = tuple(element(item.name, index) for index in range(length)) if length else (item.name,)
        self.describe(item)

    def describe(self, item: Item) -> None:
        self._stream.describe([self._options.signal(item.source, channel, item.unit) for channel in item.channels])

    def _date_firsts(self, changes: list[_Row]) -> list[_Row]:
        firsts, now = self._firsts, self._firsts_at - (self._lag_ns or 0)
        self._firsts, self._firsts_at = [], 0
        fresh = [time_ns for time_ns, _, _ in firsts if time_ns > now - SECOND]
        start = min([now, *fresh, *(time_ns for time_ns, _, _ in changes)])
        return [(max(time_ns, start), item, values) for time_ns, item, values in firsts]

    def _safety_mode(self) -> float:
        if self._stops.get("emergency_stop") == 1:
            return SafetyMode.ROBOT_EMERGENCY_STOP
        if self._stops.get("protective_stop") == 1:
            return SafetyMode.PROTECTIVE_STOP
        return SafetyMode.NORMAL if all(stop == 0 for stop in self._stops.values()) else nan


def _nanoseconds(moment: datetime | None) -> int:
    return since_1970(moment) if moment and moment > _NO_TIME else 0
