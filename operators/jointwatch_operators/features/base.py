"""What every operator that describes segments shares."""

from collections.abc import Iterable

import numpy as np

from jointwatch.tables import SECOND, Floats, Table
from jointwatch_operators.contract import Input, Kind, Operator, Output, Parameters
from jointwatch_operators.parts.choosing import Patterns, channels_parameter, choose, derived
from jointwatch_operators.parts.scores import row_for

_MOST_BAD = 0.1


class FeatureParameters(Parameters):
    channels: Patterns = channels_parameter("The channels to describe")


class Features[P: FeatureParameters](Operator[P]):
    family = "Features"
    inputs = {"in": Input(Kind.SEGMENTS)}
    outputs = {"out": Kind.FEATURES}

    def names(self) -> tuple[str, ...]:
        raise NotImplementedError

    def describe(self, series: Floats, rate: float) -> Floats:
        """A row of features for each row of `series`, which is finite and sampled at `rate` Hz."""
        raise NotImplementedError

    def process(self, port: str, item: Table) -> Iterable[Output]:
        if not len(item):
            return
        channels = choose(item.channels, self.params.channels)
        series, usable = bridged(item.columns(channels).T)
        rate = max(len(item) - 1, 1) / ((item.times[-1] - item.times[0]) / SECOND or 1.0)
        features = np.where(usable[:, None], self.describe(series, rate), np.nan)
        yield "out", row_for(item, derived(channels, self.names()), features)


def bridged(series: Floats) -> tuple[Floats, np.typing.NDArray[np.bool_]]:
    """The series with bad values interpolated, and which of them had few enough for that; the rest become 0."""
    bad = ~np.isfinite(series)
    usable = bad.mean(axis=1) <= _MOST_BAD
    if bad.any():
        series = np.where(bad, 0.0, series)
        for index in np.flatnonzero(usable & bad.any(axis=1)):
            good = np.flatnonzero(~bad[index])
            series[index] = np.interp(np.arange(series.shape[1]), good, series[index, good])
    return series, usable
