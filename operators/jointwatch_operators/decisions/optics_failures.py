import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from jointwatch.tables import Floats, Table
from jointwatch_operators.contract import FAULT, Input, Kind, Model, Output, Run, Stateful, Training, parameter
from jointwatch_operators.decisions.base import Decision, DecisionParameters
from jointwatch_operators.kernels.statistics import ratio
from jointwatch_operators.parts.clustering import optics_groups
from jointwatch_operators.parts.episodes import Episodes, mostly_in
from jointwatch_operators.parts.learning import (
    UNKNOWN,
    complete_rows,
    fit_by_label,
    model_for,
    shared_channels,
    spaced,
    stack,
    tables_to_learn,
)
from jointwatch_operators.parts.merging import Matched, Merger

_LEAST_HEALTHY = 8
_USUAL_SPREADS = 3.0
_MOST_CYCLES = 500
_KEPT_CYCLES = 10
_MOST_REMEMBERED = 60
_WAIT_SECONDS = 3600.0


class OpticsFailuresParameters(DecisionParameters):
    reach: float = parameter(
        0.4,
        "How unlike two cycles of one group may be: 0 is the same pattern of changes, and 1 is nothing in common. "
        "Too small splits a failure; too large merges two.",
        gt=0,
        le=1,
    )
    least_cycles: int = parameter(3, "A group needs this many cycles that are alike.", ge=2, le=10)


class OpticsFailures(Decision[OpticsFailuresParameters]):
    """Reports cycles that are over their limit, and sorts them into groups of like failures that you can name.

    The third step of the cobot paper. Link a threshold's `scores` to `in`, and the same cycles' statistics to
    `features`. A failure is described by which features left their healthy range, and which way, but not by how
    far, so that a light load and a heavy one are one group. `groups` gives each such cycle's score, labelled with
    its group. Groups belong to one program.

    To name a failure, learn again with a recording of it under the label `fault:NAME`. OPTICS finds its dense
    groups, and the name is kept in the baseline. Other failures are grouped as they come, by the same rule of
    density, under a code that lasts until the baseline changes. The paper clusters them all afresh each time.
    """

    name = "optics-failures"
    title = "Failure groups by OPTICS"
    parameters = OpticsFailuresParameters
    inputs = {"in": Input(Kind.SCORES), "features": Input(Kind.FEATURES)}
    outputs = {**Decision.outputs, "groups": Kind.SCORES}
    learns = "training"
    remembers = (*Decision.remembers, "merger", "met")
    episodes: _Failures

    @classmethod
    def fit(cls, params: OpticsFailuresParameters, training: Training) -> Model:
        features = [Run({"in": run.tables("features")}) for run in training.runs]
        tables = tables_to_learn(replace(training, runs=features), _LEAST_HEALTHY)
        channels, _ = complete_rows(tables, shared_channels(tables), _LEAST_HEALTHY)

        def rows_of(group: list[Table]) -> Floats:
            rows = stack(group, channels)
            return rows[np.isfinite(rows).all(axis=1)]

        def usual(group: list[Table]) -> tuple[Floats, Floats]:
            rows = rows_of(group)
            centre, spread = np.median(rows, axis=0), rows.std(axis=0)
            return centre, np.where(spread > 1e-9 * np.abs(centre), spread, 0.0)

        programs = fit_by_label(tables, usual, lambda group: len(rows_of(group)) >= _LEAST_HEALTHY)
        model: Model = {"channels": channels, "programs": programs, "named": [], "notes": []}
        for name in dict.fromkeys(run.label for run in training.faults):
            cycles = [cycle for run in training.faults if run.label == name for cycle in _failed(model, run, name)]
            cycles = [cycles[index] for index in spaced(len(cycles), _MOST_CYCLES)]
            apart = np.array([_apart(cycle, cycles) for cycle in cycles])
            groups = optics_groups(apart, params.reach, params.least_cycles)
            model["named"] += [tuple(cycles[group[n]]) for group in groups for n in spaced(len(group), _KEPT_CYCLES)]
            model["notes"].append(
                f"The failure {name!r} is known from {sum(map(len, groups))} cycles."
                if groups
                else f"The failure {name!r} was not learnt: it needs {params.least_cycles} like cycles of a known "
                f"program that are over the limit, and {len(cycles)} were over it."
            )
        return model

    def start(self) -> None:
        self.episodes = _Failures(self.params, 1.0, 1 - self.params.hysteresis)
        self.merger = _merger()

    @cached_property
    def met(self) -> _Met:
        """Not made by `start`, since it outlasts breaks in the data."""
        return _Met(self.params)

    def process(self, port: str, item: Table) -> Iterable[Output]:
        return self._sort(self.merger.push(port, item))

    def interrupt(self) -> Iterable[Output]:
        return [*self._sort(self.merger.flush()), *super().interrupt()]

    def _sort(self, matches: list[Matched]) -> Iterator[Output]:
        for scores, cycle in _cycles(self.model, matches):
            if cycle is not None:
                named = _nearest(cycle, [_Cycle(*kept) for kept in self.model["named"]], self.params.reach)
                if group := named or self.met.place(cycle, int(scores.times[0])):
                    self.episodes.count(group, bool(named))
                yield "groups", replace(scores, label=group)
            yield from self.decide(scores)


class _Cycle(NamedTuple):
    group: str
    program: str
    pattern: Floats
    """Of length 1, or all 0 if no feature left its range."""


def _merger() -> Merger:
    return Merger(("in", "features"), 0.0, _WAIT_SECONDS)


def _cycles(model: Model, matches: list[Matched]) -> Iterator[tuple[Table, _Cycle | None]]:
    """Each score, and what its cycle was like if it was over the limit."""
    for scores, others in matches:
        centre, spread = model_for(model["programs"], scores.label)
        for row in (slice(index, index + 1) for index in range(len(scores))):
            if not scores.values[row, 0] > 1 or scores.label == UNKNOWN or not others:
                yield scores.rows(row), None
                continue
            change = np.nan_to_num(ratio(others["features"].rows(row).columns(model["channels"])[0] - centre, spread))
            pattern = np.sign(change) * np.log1p(np.maximum(np.abs(change) - _USUAL_SPREADS, 0))
            yield scores.rows(row), _Cycle("", scores.label, ratio(pattern, np.linalg.norm(pattern)).astype(np.float32))


def _failed(model: Model, run: Run, name: str) -> list[_Cycle]:
    merger, calls = _merger(), [(port, table) for port in run.items for table in run.tables(port) if len(table)]
    matches = [match for call in sorted(calls, key=lambda call: int(call[1].times[0])) for match in merger.push(*call)]
    return [cycle._replace(group=name) for _, cycle in _cycles(model, matches + merger.flush()) if cycle]


def _apart(cycle: _Cycle, others: list[_Cycle]) -> Floats:
    """The cosine distance, or the greatest there is for a cycle of another program."""
    alike = [float(cycle.pattern @ other.pattern) if other.program == cycle.program else -1.0 for other in others]
    apart: Floats = np.maximum(1 - np.array(alike), 0)
    return apart


def _nearest(cycle: _Cycle, kept: list[_Cycle], reach: float) -> str:
    apart = _apart(cycle, kept)
    return kept[apart.argmin()].group if kept and apart.min() <= reach else ""


class _Met(Stateful):
    """The failures without a name that this robot has had: the cycles that founded each group, and lone ones."""

    remembers = ("cycles",)

    def __init__(self, params: OpticsFailuresParameters) -> None:
        self._params = params
        self.cycles: list[tuple[Any, ...]] = []

    def place(self, cycle: _Cycle, time_ns: int) -> str:
        """The cycle's group, which it may found; or "" while too few are like it."""
        cycles, reach = [_Cycle(*kept) for kept in self.cycles], self._params.reach
        if group := _nearest(cycle, [kept for kept in cycles if kept.group], reach):
            return group
        near = np.flatnonzero(_apart(cycle, cycles) <= reach).tolist()
        if len(near) + 1 >= self._params.least_cycles:
            # A count would give the same name to another failure after a new baseline.
            group = f"group {hashlib.sha256(str(time_ns).encode()).hexdigest()[:4]}"
            cycles = [kept._replace(group=group) if index in near else kept for index, kept in enumerate(cycles)]
        if len(cycles) >= _MOST_REMEMBERED:
            del cycles[next((index for index, kept in enumerate(cycles) if not kept.group), 0)]
        self.cycles = [tuple(kept) for kept in (*cycles, cycle._replace(group=group))]
        return group


class _Failures(Episodes):
    remembers = (*Episodes.remembers, "tally")

    def _forget(self) -> None:
        super()._forget()
        self.tally: dict[str, int] = {}

    def count(self, group: str, named: bool) -> None:
        words = f"the failure {group[:100]!r}" if named else f"{group}, a failure with no name yet"
        self.tally[words] = self.tally.get(words, 0) + 1

    def wording(self, channels: tuple[str, ...]) -> dict[str, Any]:
        fields = super().wording(channels)
        if groups := [words for words, _ in Counter(self.tally).most_common(2)]:
            fields["message"] = (
                f"Like {', and at times like '.join(groups)}{mostly_in(channels)}: the score reached {self.worst:.3g} "
                "times its limit"
            )
        if not groups or groups[0].startswith("group"):
            fields["advice"] += f" To name this failure, learn again with this stretch labelled {FAULT}NAME."
        return fields
