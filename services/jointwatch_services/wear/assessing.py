"""From one joint's daily measures to its index, its forecast and whether to warn. Nothing here touches the store."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, get_args

import numpy as np

from jointwatch.tables import Floats, Times
from jointwatch_services.times import DAY, END_OF_TIME
from jointwatch_services.wear.forecasting import HORIZON_DAYS, LEAST_DAYS, Futures, foresee
from jointwatch_services.wear.schemas import BandPoint, Forecast, Measure, WearDay, WearLimits, WearState

MEASURES: tuple[Measure, ...] = get_args(Measure)
UNITS = ("%", "rad", "%")

_RELATIVE = np.array(UNITS) == "%"
_ORDINARY = np.array([8, 0.0003, 60])
"""How far each measure moves in a healthy joint, with the program and the season."""
_REFERENCE_DAYS, _LEVEL_DAYS, _BLIND_DAYS = 5, 3, 5
_LONGEST_PAUSE = 4
"""A robot that stands does not wear, so a longer pause counts as this many days."""


class Trend(NamedTuple):
    forecast: Forecast
    futures: Futures
    paused: int
    """The days from the last one measured to today."""


@dataclass(frozen=True)
class Assessment:
    days: Times
    rises: Floats
    """A row a day and a column a measure, in `UNITS` above the reference."""
    limits: Floats
    levels: Floats
    """Each measure's share of its limit, lately. NaN where it is not known."""
    counted: int
    """The whole days measured since the last origin."""
    unmeasured: int
    """For how many days the joint has worked without its friction being measured. 0 if only others ever were."""
    trend: Trend | None
    warning_days: int

    @property
    def index(self) -> float | None:
        worst = np.fmax.reduce(self.levels)
        return None if np.isnan(worst) else round(float(np.clip(100 * (1 - worst), 0, 100)), 1)

    @property
    def worst(self) -> Measure:
        return MEASURES[int(np.nan_to_num(self.levels).argmax())]

    @property
    def rise(self) -> tuple[float, str]:
        """Of the measure that a warning speaks of, lately, with its unit."""
        at_limit = np.nan_to_num(self.levels).max() >= 1
        which = MEASURES.index(self.trend.forecast.measure if self.trend and not at_limit else self.worst)
        return float(f"{self.levels[which] * self.limits[which]:.3g}"), UNITS[which]

    @property
    def blind(self) -> bool:
        return self.unmeasured >= _BLIND_DAYS

    def state(self, warned: bool) -> WearState:
        """Once `warned`, it takes much better news to call the warning off."""
        level = np.nan_to_num(self.levels).max() * (self.counted >= _LEVEL_DAYS)
        if level >= 1:
            return "at_limit"
        if self.trend and self.trend.forecast.earliest_days <= self.warning_days * (3 if warned else 1):
            return "near_limit"
        if level >= (0.4 if warned and not self.trend else 0.85):
            return "near_limit"
        if self.trend:
            return "wearing"
        return "steady" if self.counted >= LEAST_DAYS and not self.blind else "measuring"

    def history(self, first_ns: int) -> list[WearDay]:
        shown = self.days >= first_ns
        rises = self.rises[shown]
        indexes = np.minimum(100 * (1 - np.fmax.reduce(rises / self.limits, axis=1)), 100)
        rows = np.column_stack([indexes.round(1), rises.round(6)]).tolist()
        return [
            WearDay(
                day=day, **{k: None if math.isnan(v) else v for k, v in zip(("index", *MEASURES), row, strict=True)}
            )
            for day, row in zip(self.days[shown].tolist(), rows, strict=True)
        ]

    def band(self, today_ns: int) -> list[BandPoint]:
        """Until even its hopeful edge has reached the limit."""
        if not self.trend:
            return []
        forecast, futures, paused = self.trend
        ahead = np.unique(np.linspace(0, np.ceil(forecast.latest_days or HORIZON_DAYS), 30).round())
        indexes = np.clip(100 * (1 - np.quantile(futures.at(ahead + paused), [0.9, 0.5, 0.1], axis=1)), 0, 100)
        return [
            BandPoint(day=today_ns + int(days) * DAY, low=low, index=index, high=high)
            for days, (low, index, high) in zip(ahead, indexes.T.round(1).tolist(), strict=True)
        ]


def assess(
    joint: int, days: Times, measures: Floats, origins: Sequence[int], limits: WearLimits, today_ns: int
) -> Assessment:
    """`days` are those on which the joint worked, and `origins` those from which wear counts afresh.

    Today, being incomplete, takes no part in a forecast.
    """
    own = np.array([limits.of(joint, measure) for measure in MEASURES])
    rises = np.full(measures.shape, np.nan)
    for first, last in pairwise(np.searchsorted(days, [*origins, END_OF_TIME])):
        part = measures[first:last]
        reference = _medians(part, slice(_REFERENCE_DAYS))
        scale = np.where(_RELATIVE, np.where(reference > 0, reference, np.nan) / 100, 1)
        rises[first:last] = (part - reference) / scale
    present = days >= origins[-1]
    whole = present & (days < today_ns)
    known = ~np.isnan(rises[whole])
    levels = _medians(rises[whole if known.any() else present], slice(-_LEVEL_DAYS, None)) / own
    trends = (_trend(each, days[whole], rises[whole, each], own[each], today_ns) for each in range(len(MEASURES)))
    soonest = min(filter(None, trends), key=lambda trend: trend.forecast.days_left, default=None)
    counted, unmeasured = int(known.any(axis=1).sum()), int(known[::-1, 0].argmax()) if known.any() else len(known)
    return Assessment(days, rises, own, levels, counted, unmeasured, soonest, limits.warning_days)


def _medians(values: Floats, which: slice) -> Floats:
    """Of some of each column's known values."""
    known = (column[~np.isnan(column)][which] for column in values.T)
    return np.array([np.median(each) if len(each) else np.nan for each in known])


def _trend(measure: int, days: Times, rises: Floats, limit: float, today_ns: int) -> Trend | None:
    known = ~np.isnan(rises)
    gaps = np.minimum(np.diff(days, append=today_ns) // DAY, _LONGEST_PAUSE)
    worked = (gaps.cumsum() - gaps)[known].astype(float)
    if not (futures := foresee(worked, rises[known] / limit, min(_ORDINARY[measure] / limit, 0.5))):
        return None
    paused = int(gaps.sum() - worked[-1])
    earliest, likely, latest = np.maximum(futures.days_left() - paused, 0).round(1).tolist()
    forecast = Forecast(
        measure=MEASURES[measure],
        rate=float(f"{np.median(futures.rates) * limit:.3g}"),
        unit=UNITS[measure],
        days_left=likely,
        earliest_days=earliest,
        latest_days=latest if latest <= HORIZON_DAYS else None,
        date=today_ns + round(likely) * DAY,
    )
    return Trend(forecast, futures, paused)
