"""Tables made small enough to plot."""

import math
from collections.abc import Sequence

import numpy as np

from jointwatch.channels import unit_of
from jointwatch.tables import SECOND, Table, Times, concatenate
from jointwatch_services.trials.schemas import Series

MAX_POINTS = 4_000
MAX_CHANNELS = 64

_GAP_STEPS = 5
"""A step between rows of more than so many usual ones is a gap."""
_MOST_GAPS = 500


def _rows_after_gaps(times: Times) -> Times:
    steps = np.diff(times)
    long = np.flatnonzero(steps > _GAP_STEPS * np.median(steps)) if len(steps) else steps
    return np.sort(long[np.argsort(steps[long])[-_MOST_GAPS:]]) + 1


def _thin(table: Table, gaps: Times) -> Table:
    """Each stretch of rows becomes two, its lowest and its highest values, so that no spike is lost."""
    if len(table) + len(gaps) <= MAX_POINTS:
        return table
    stretches = (MAX_POINTS - 3 * len(gaps)) // 2
    firsts = np.union1d(np.linspace(0, len(table), stretches, endpoint=False).astype(np.intp), gaps)
    lasts = np.append(firsts[1:], len(table)) - 1
    extremes = np.stack([np.fmin.reduceat(table.values, firsts), np.fmax.reduceat(table.values, firsts)], axis=1)
    times = np.stack([table.times[firsts], table.times[lasts]], axis=1)
    return Table(times.reshape(-1), table.channels, extremes.reshape(-1, len(table.channels)))


def _drawable(table: Table) -> Table:
    """Thinned, with an empty row in each gap so that no line is drawn across it."""
    gaps = _rows_after_gaps(table.times)
    thinned, resumed = _thin(table, gaps), table.times[gaps]
    places = np.searchsorted(thinned.times, resumed)
    times = np.insert(thinned.times, places, resumed - (resumed - table.times[gaps - 1]) // 2)
    return Table(times, table.channels, np.insert(thinned.values, places, np.nan, axis=0))


def as_series(tables: Sequence[Table]) -> Series | None:
    if not tables:
        return None
    whole = concatenate(tables)
    channels = whole.channels[:MAX_CHANNELS]
    # Windows may overlap.
    rows = np.unique(whole.times, return_index=True)[1]
    table = _drawable(Table(whole.times[rows], channels, whole.values[rows, : len(channels)]))
    return Series(
        channels=list(channels),
        units=[unit_of(name) for name in channels],
        seconds=(table.times / SECOND).tolist(),
        values=[
            [float(f"{v:.6g}") if math.isfinite(v) else None for v in column] for column in table.values.T.tolist()
        ],
        rows=len(rows),
    )
