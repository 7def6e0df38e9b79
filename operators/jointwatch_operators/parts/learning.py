"""What most `fit` methods begin with, and the keeping of one model for each program or stage."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from jointwatch.errors import InputError
from jointwatch.tables import Floats, Table
from jointwatch_operators.contract import Training
from jointwatch_operators.parts.choosing import origin
from jointwatch_operators.parts.scaling import varies

UNKNOWN = "unknown"
"""The label of rows from a program or stage that was not learnt. They are scored, but raise no alarm."""


def tables_to_learn(training: Training, least_rows: int = 1, least_tables: int = 1) -> list[Table]:
    """The tables that hold any good value, or an error that says how much is needed."""
    tables = [table for table in training.tables() if np.isfinite(table.values).any()]
    if len(tables) < least_tables and least_tables > 1:
        raise InputError(f"learning needs at least {least_tables} cycles or windows, and the data gave {len(tables)}")
    if (rows := sum(map(len, tables))) < least_rows:
        raise InputError(f"learning needs at least {least_rows} rows at this step, and the data gave {rows}")
    return tables


def shared_channels(tables: Sequence[Table]) -> tuple[str, ...]:
    """The channels that every table has."""
    layouts = {table.channels for table in tables}
    return tuple(name for name in tables[0].channels if all(name in layout for layout in layouts))


def stack(tables: Iterable[Table], channels: Sequence[str]) -> Floats:
    return np.concatenate([table.columns(channels) for table in tables])


def complete_rows(tables: Sequence[Table], channels: Sequence[str], least: int) -> tuple[tuple[str, ...], Floats]:
    """Those of the channels that vary and are mostly good, and the rows in which all of them are good."""
    values = stack(tables, channels)
    mostly_good = np.isfinite(values).mean(axis=0) > 0.5
    values = values[np.isfinite(values[:, mostly_good]).all(axis=1)]
    usable = mostly_good & varies(values)
    if len(values) < least:
        raise InputError(f"learning needs at least {least} rows without bad values, and the data gave {len(values)}")
    if not usable.any():
        raise InputError("there is nothing to learn: every channel is constant or mostly bad")
    return tuple(compress(channels, usable)), values[:, usable]


def unwatched_notes(chosen: Sequence[str], kept: Sequence[str]) -> list[str]:
    """Tells the user which channels `complete_rows` left out."""
    watched = set(map(origin, kept))
    unwatched = [name for name in dict.fromkeys(map(origin, chosen)) if name not in watched]
    return [f"Not watched, being constant or mostly bad: {', '.join(unwatched)}."] if unwatched else []


def spaced(count: int, most: int) -> np.typing.NDArray[np.intp]:
    """At most `most` indexes, spread evenly over `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def fit_by_label[M](
    tables: Sequence[Table], fit: Callable[[list[Table]], M], enough: Callable[[list[Table]], bool]
) -> dict[str, M]:
    """A model of all the tables under "", and, if they have several labels, one for each that has enough."""
    groups: dict[str, list[Table]] = {}
    for table in tables:
        groups.setdefault(table.label, []).append(table)
    known = [table for table in tables if table.label != UNKNOWN]
    models = {"": fit(known if known and enough(known) else list(tables))}
    groups.pop(UNKNOWN, None)
    if len(groups) > 1:
        models |= {label: fit(group) for label, group in groups.items() if label and enough(group)}
    return models


def train_by_label[M](
    training: Training,
    tables: Sequence[Table],
    fit: Callable[[list[Table], Training], M],
    enough: Callable[[list[Table]], bool],
) -> dict[str, M]:
    """As `fit_by_label`, for slow methods: each is given a `Training` that reports its own part of the progress."""
    groups = fit_by_label(tables, list, enough)
    models: dict[str, M] = {}
    part = replace(training, progress=lambda done: training.progress((len(models) + done) / len(groups)))
    for label, group in groups.items():
        part.progress(0.0)
        models[label] = fit(group, part)
    return models


def model_for[M](models: Mapping[str, M], label: str) -> M:
    return models[label if label in models else ""]
