"""What detectors that judge one row at a time share: scaling, missing values, programs and averaging."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from jointwatch.errors import InputError
from jointwatch.tables import Floats, Table
from jointwatch_operators.contract import Input, Kind, Model, Operator, Output, Parameters, Training, parameter
from jointwatch_operators.parts.choosing import Patterns, channels_parameter, choose
from jointwatch_operators.parts.learning import (
    complete_rows,
    model_for,
    shared_channels,
    spaced,
    stack,
    tables_to_learn,
    train_by_label,
    unwatched_notes,
)
from jointwatch_operators.parts.missing import covariance_root, estimate_missing
from jointwatch_operators.parts.scores import root_of_squares
from jointwatch_operators.parts.windows import Averages

_LEAST_ROWS = 8
_MOST_ROWS = 50_000
_MOST_CHANNELS = 2_048
_LEAST_SPREAD = 0.05
_FURTHEST = 1e12


class RowParameters(Parameters):
    channels: Patterns = channels_parameter("The channels or features to watch")
    seconds: float = parameter(
        1.0,
        "A signal's scores are averaged over this long; features get a score a row. Longer is steadier, but "
        "dilutes brief faults.",
        "s",
        ge=0.001,
        le=3600,
    )


class RowDetector[P: RowParameters](Operator[P]):
    """Keeps a model for each program. Missing values are estimated from the row's others, if most are there."""

    family = "Detectors"
    inputs = {"in": Input(Kind.SIGNAL, Kind.FEATURES)}
    outputs = {"scores": Kind.SCORES}
    learns = "training"
    remembers = ("averages",)

    @classmethod
    def fit_rows(cls, params: P, rows: Floats, training: Training) -> dict[str, Any]:
        """Learn from complete, standardised rows."""
        raise NotImplementedError

    def squares(self, model: dict[str, Any], rows: Floats) -> Floats:
        """Each standardised row's squared score, split among its columns."""
        raise NotImplementedError

    @classmethod
    def fit(cls, params: P, training: Training) -> Model:
        tables = tables_to_learn(training, _LEAST_ROWS)
        chosen = choose(shared_channels(tables), params.channels)
        if len(chosen) > _MOST_CHANNELS:
            raise InputError(f"{len(chosen)} channels or features are over the limit of {_MOST_CHANNELS}: choose fewer")
        channels, everything = complete_rows(tables, chosen, _LEAST_ROWS)
        # A joint that one program leaves alone would otherwise be judged by its last digit.
        least_spread = _LEAST_SPREAD * everything.std(axis=0)

        def rows_of(group: list[Table]) -> Floats:
            rows = stack(group, channels)
            return rows[np.isfinite(rows).all(axis=1)]

        def fit_one(group: list[Table], part: Training) -> dict[str, Any]:
            rows = rows_of(group)
            rows = rows[spaced(len(rows), _MOST_ROWS)]
            centre, spread = rows.mean(axis=0), np.maximum(rows.std(axis=0), least_spread)
            rows = (rows - centre) / spread
            scaling = {"centre": centre, "spread": spread, "covariance_root": covariance_root(rows)}
            return scaling | cls.fit_rows(params, rows, part)

        return {
            "channels": channels,
            "programs": train_by_label(training, tables, fit_one, lambda group: len(rows_of(group)) >= _LEAST_ROWS),
            "notes": unwatched_notes(chosen, channels),
        }

    def start(self) -> None:
        self.averages = Averages(self.params.seconds)

    def process(self, port: str, item: Table) -> Iterable[Output]:
        channels, model = self.model["channels"], model_for(self.model["programs"], item.label)
        rows = np.clip((item.columns(channels) - model["centre"]) / model["spread"], -_FURTHEST, _FURTHEST)
        usable = estimate_missing(rows, model["covariance_root"])
        squares = np.full(rows.shape, np.nan)
        squares[usable] = self.squares(model, rows[usable])
        table = item.with_values(squares, channels)
        return map(_score, self.averages.push(table) if item.starts is None else [table.rows(usable)])

    def interrupt(self) -> Iterable[Output]:
        return map(_score, self.averages.flush())


def _score(squares: Table) -> Output:
    return "scores", root_of_squares(squares)
