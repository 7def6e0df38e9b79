"""What networks that look at windows of a signal share: cutting, scaling, missing values and programs."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jointwatch.errors import InputError
from jointwatch.tables import Floats, Table
from jointwatch_operators.contract import Kind, Model, Operator, Output, Training
from jointwatch_operators.networks.runtime import FURTHEST, Runtime
from jointwatch_operators.networks.settings import FAMILY, NetworkParameters
from jointwatch_operators.parts.carry import usual_period
from jointwatch_operators.parts.learning import (
    complete_rows,
    model_for,
    spaced,
    tables_to_learn,
    train_by_label,
    unwatched_notes,
)
from jointwatch_operators.parts.missing import covariance_root, estimate_missing
from jointwatch_operators.parts.scaling import joint_scaling
from jointwatch_operators.parts.scores import with_scores
from jointwatch_operators.parts.windows import SampleWindows

_LEAST_WINDOWS = 20
_MOST_CHANNELS = 256
_SCALING_ROWS = 100_000
_OTHER_RATE = 1.2


class Cutting(NamedTuple):
    rows: int
    step: int
    training_step: int
    most_windows: int
    """Beyond this many, training takes an even spread of them, so that its time is bounded."""


class WindowNetwork[P: NetworkParameters](Operator[P]):
    """Keeps a network for each program. Arrays of windows are (windows, rows, channels), scaled and complete."""

    family = FAMILY
    outputs = {"scores": Kind.SCORES}
    learns = "training"
    needs_torch = True
    remembers = ("windows",)

    @classmethod
    def cutting(cls, params: P) -> Cutting:
        raise NotImplementedError

    @classmethod
    def choose(cls, params: P, tables: Sequence[Table]) -> dict[str, tuple[str, ...]]:
        """The `channels` to use, and any other lists of them to keep in the model."""
        raise NotImplementedError

    @classmethod
    def fit_windows(cls, params: P, windows: Floats, shared: Model, training: Training) -> dict[str, Any]:
        """`shared` holds what all programs have in common: `channels`, their `centre` and `spread`, and `period`."""
        raise NotImplementedError

    def judge(self, model: dict[str, Any], windows: Floats, tables: list[Table]) -> Iterable[Output]:
        raise NotImplementedError

    @classmethod
    def fit(cls, params: P, training: Training) -> Model:
        cutting = cls.cutting(params)
        least_rows = cutting.rows + (_LEAST_WINDOWS - 1) * cutting.training_step
        tables = tables_to_learn(training, least_rows)
        model: Model = cls.choose(params, tables)
        if len(chosen := model["channels"]) > _MOST_CHANNELS:
            raise InputError(f"{len(chosen)} channels are over the limit of {_MOST_CHANNELS}: choose fewer")
        channels, rows = complete_rows(tables, chosen, least_rows)
        rows = rows[spaced(len(rows), _SCALING_ROWS)]
        centre, spread = rows.mean(axis=0), joint_scaling(rows, channels)[1]
        model |= {"channels": channels, "centre": centre, "spread": spread}
        model["covariance_root"] = covariance_root((rows - centre) / spread)
        windows: list[Table] = []
        for run in training.runs:
            cutter = SampleWindows(cutting.rows, cutting.training_step)
            for table in run.tables():
                training.progress(0.0)
                windows += [window for window in cutter.push(_scaled(model, table)) if _is_complete(window)]
        if len(windows) < _LEAST_WINDOWS:
            raise InputError(
                f"learning needs {_LEAST_WINDOWS} unbroken windows of {cutting.rows} rows, and the data gave "
                f"{len(windows)}: learn from longer stretches, or fill short gaps first"
            )
        model["period"] = _period(windows)

        def fit_one(group: list[Table], part: Training) -> dict[str, Any]:
            values = np.array([group[index].values for index in spaced(len(group), cutting.most_windows)])
            return cls.fit_windows(params, values, model, part)

        programs = train_by_label(training, windows, fit_one, lambda group: len(group) >= _LEAST_WINDOWS)
        return {**model, "programs": programs, "notes": unwatched_notes(chosen, channels)}

    def start(self) -> None:
        cutting = self.cutting(self.params)
        self.windows = SampleWindows(cutting.rows, cutting.step)

    @cached_property
    def runtime(self) -> Runtime:
        return Runtime()

    def process(self, port: str, item: Table) -> Iterable[Output]:
        if not (tables := list(filter(_is_complete, self.windows.push(_scaled(self.model, item))))):
            return ()
        learnt, period = self.model["period"], _period(tables)
        if not 1 / _OTHER_RATE < period / learnt < _OTHER_RATE:
            raise InputError(
                f"the network learnt from {1 / learnt:.3g} Hz, and this data has {1 / period:.3g} Hz: put a "
                "`resample` node before it"
            )
        model = model_for(self.model["programs"], item.label)
        return self.judge(model, np.array([table.values for table in tables]), tables)


def window_scores(tables: list[Table], scores: Floats, blame: Floats, channels: Sequence[str]) -> Output:
    starts, ends = np.array([table.times[[0, -1]] for table in tables]).T
    spans = Table(ends, (), np.empty((len(ends), 0)), starts, tables[0].label)
    return "scores", with_scores(spans, scores, blame, channels)


def _scaled(model: Model, table: Table) -> Table:
    rows = np.clip((table.columns(model["channels"]) - model["centre"]) / model["spread"], -FURTHEST, FURTHEST)
    estimate_missing(rows, model["covariance_root"])
    return table.with_values(rows, model["channels"])


def _is_complete(window: Table) -> bool:
    return bool(np.isfinite(window.values).all())


def _period(windows: list[Table]) -> float:
    return usual_period(np.array([windows[index].times for index in spaced(len(windows), 16)]))
