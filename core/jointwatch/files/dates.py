"""Dates and times of day, in the spellings that loggers and spreadsheets give them."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from jointwatch.errors import InputError
from jointwatch.files.grid import Grid
from jointwatch.files.options import ReadOptions
from jointwatch.files.timeunits import DAY
from jointwatch.tables import SECOND, Times

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATES = (
    r"(?P<Y>\d{4})[-/.:_](?P<m>\d\d?)[-/.:_](?P<d>\d\d?)",
    r"(?P<Y>[12]\d{3})(?P<m>[01]\d)(?P<d>[0-3]\d)(?=[T _-])",
    r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?:(?P<Y>\d{4})|(?P<third>\d\d))",
    rf"(?P<d>\d\d?)\.?[ -](?P<B>{_MONTH})[ ,.-]+(?:(?P<Y>\d{{4}})|(?P<y>\d\d))",
    rf"(?P<B>{_MONTH})\.? +(?P<d>\d\d?),? (?P<Y>\d{{4}})",
)
_WEEKDAY = r"(?:(?P<A>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*),? )?"
_TIME = (
    r"(?:(?:[T:_-]|,?\s+(?:at )?)(?P<H>\d\d?)[-:._]?(?P<M>\d\d)(?:[-:._]?(?P<S>\d\d(?:[.,:]\d+)?))?\s*(?P<p>[AP]M)?"
    r"\s*(?P<utc>Z|UTC|GMT)?(?P<z>[-+]\d\d(?::?\d\d)?)?(?: ?[A-Z]{3,4})?)?"
)
_SPELLINGS = [re.compile(_WEEKDAY + date + _TIME, re.IGNORECASE) for date in _DATES]
_SPELLINGS.append(re.compile(rf"{_WEEKDAY}(?P<B>{_MONTH}) +(?P<d>\d\d?){_TIME} (?P<Y>\d{{4}})", re.IGNORECASE))
_TIME_OF_DAY = (
    r"(?i)^(?:(?P<days>\d{1,4}) days?,? )?(?:(?P<hours>\d{1,4}):)?(?P<minutes>\d\d?):(?P<seconds>\d\d(?:[.,]\d+)?)"
    r"\s*(?P<half>[AP]M)?$"
)
_MOST_SPELLINGS = 6
"""In one column."""


@dataclass(frozen=True, slots=True)
class Clock:
    """A column of times, in the file's order."""

    column: pl.Series
    times: Times
    known: NDArray[np.bool_]
    kind: Literal["utc", "local", "day", "counted"]
    """`local` is a date with no zone, `day` a time with no date, and `counted` runs from a moment not known."""

    @classmethod
    def of(cls, column: pl.Series, nanoseconds: pl.Series, kind: Literal["utc", "local", "day", "counted"]) -> Clock:
        return cls(column, nanoseconds.fill_null(0).to_numpy(), nanoseconds.is_not_null().to_numpy(), kind)


def is_moment(cell: str) -> bool:
    return bool(_spelling(cell) or re.match(_TIME_OF_DAY, cell))


def holds_moments(column: pl.Series) -> bool:
    if column.dtype != pl.String:
        return column.dtype.is_temporal()
    cells = column.drop_nulls().head(30)
    return 2 * sum(is_moment(cell.strip()) for cell in cells) > len(cells)


def read_moments(column: pl.Series, grid: Grid, options: ReadOptions) -> Clock:
    """Read a column for which `holds_moments` is true."""
    if column.dtype == pl.Time:
        return Clock.of(column, column.cast(pl.Int64), "day")
    if column.dtype == pl.Duration:
        return Clock.of(column, column.dt.total_nanoseconds(), "counted")
    if column.dtype != pl.String:
        if column.dt.year().max() in (1899, 1900):  # a spreadsheet's time of day
            return Clock.of(column, column.dt.time().cast(pl.Int64), "day")
        return Clock.of(column, _nanoseconds(column), "utc" if getattr(column.dtype, "time_zone", None) else "local")
    text = column.str.strip_chars()
    first = next(filter(None, map(_spelling, text.drop_nulls().head(30))), None)
    if not first:
        return Clock.of(column, _times_of_day(text), "day")
    zoned = bool(first["utc"] or first["z"])
    orders = _orders(first, options)
    readings = [_parse(text, order, zoned) for order in orders]
    fewest = min(reading.null_count() for reading in readings)
    best, *rivals = (reading for reading in readings if reading.null_count() == fewest)
    for rival in rivals:
        # Where times will count from 0 anyway, the day matters only if the file passes midnight.
        apart = (rival - best).drop_nulls()
        if apart.n_unique() > 1 or ((apart != 0).any() and (zoned or options.timezone) and not options.start):
            raise InputError(
                f"{grid.cite(column, (rival != best).arg_true()[0])} can be read as more than one date: "
                f"give --date-order {' or '.join(orders)}"
            )
    return Clock.of(column, best, "utc" if zoned else "local")


def in_zone(clock: Clock, zone: str) -> Clock:
    """Place local times. In the hour that autumn repeats, rows after the clock's step back are the later ones."""
    local = pl.Series(clock.times).cast(pl.Datetime("ns"))
    early, late = (
        local.dt.replace_time_zone(zone, ambiguous=choice, non_existent="null").dt.epoch("ns")
        for choice in ("earliest", "latest")
    )
    highest = np.maximum.accumulate(np.where(clock.known, clock.times, 0))
    stepped_back = (highest - clock.times > 60 * SECOND) & (early != late).fill_null(False).to_numpy() & clock.known
    since = np.maximum.accumulate(np.where(stepped_back, clock.times, 0))
    repeated = pl.Series(clock.times - since < DAY)
    return Clock.of(clock.column, late.zip_with(repeated, early).set(pl.Series(~clock.known), None), "utc")


def _spelling(cell: str) -> re.Match[str] | None:
    return next(filter(None, (spelling.fullmatch(cell) for spelling in _SPELLINGS)), None)


def _orders(first: re.Match[str], options: ReadOptions) -> list[str]:
    if "first" not in first.re.groupindex:
        return ["ymd"]
    if options.date_order:
        return [options.date_order]
    if first.string[first.end("first")] == "." and first["Y"]:
        return ["dmy"]
    return ["dmy", "mdy"] if first["Y"] else ["dmy", "mdy", "ymd"]


def _parse(text: pl.Series, order: str, zoned: bool) -> pl.Series:
    """Parse in the spelling of the first cell still unread, until none is left."""
    times = pl.Series(dtype=pl.Int64).extend_constant(None, len(text))
    left = text
    tried: set[str] = set()
    for _ in range(_MOST_SPELLINGS):
        matches = filter(None, map(_spelling, left.drop_nulls().head(30)))
        alike = (match for match in matches if bool(match["utc"] or match["z"]) == zoned)
        match = next((match for match in alike if _format(match, order) not in tried), None)
        if not match:
            break
        tried.add(form := _format(match, order))
        if re.search("[,:]", match["S"] or ""):
            tried.discard(form)
            left = left.str.replace(r"(\d\d:\d\d:\d\d)[,:](\d+(?:[^\d:.]|$))", "$1.$2")
        times = times.fill_null(_nanoseconds(left.str.to_datetime(form, time_unit="us", strict=False, cache=False)))
        left = left.set(times.is_not_null(), None)
    return times


def _format(match: re.Match[str], order: str) -> str:
    directives = dict(zip(("first", "second", "third"), (f"%{letter}" for letter in order), strict=True))
    directives |= {"S": "%S%.f", "z": "%#z", "H": "%I" if match["p"] else "%H"}
    form = match.string
    found = [name for name, text in match.groupdict().items() if text and name != "utc"]
    for name in sorted(found, key=match.start, reverse=True):
        form = form[: match.start(name)] + directives.get(name, f"%{name}") + form[match.end(name) :]
    return form


def _nanoseconds(dates: pl.Series) -> pl.Series:
    """Null for the years that only a garbage row has."""
    return dates.set(~dates.dt.year().is_between(1970, 2199).fill_null(False), None).dt.epoch("ns")


def _times_of_day(text: pl.Series) -> pl.Series:
    parts = text.str.extract_groups(_TIME_OF_DAY).struct.unnest()
    days, hours, minutes = (parts[name].cast(pl.Int64, strict=False) for name in ("days", "hours", "minutes"))
    afternoon = (parts["half"].str.to_lowercase() == "pm").cast(pl.Int64)
    hours = (hours % 12 + 12 * afternoon).fill_null(hours)
    seconds = (parts["seconds"].str.replace(",", ".").cast(pl.Float64, strict=False) * SECOND).round().cast(pl.Int64)
    return ((days.fill_null(0) * 24 + hours.fill_null(0)) * 60 + minutes) * 60 * SECOND + seconds
